package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"flashjudge/internal/atomicfile"
	"flashjudge/internal/history"
	"flashjudge/internal/launcher"
	"flashjudge/report"
)

const (
	resultsFolder = "judge-results"
	historyFile   = "history"
)

// makeFolder makes the folder for a command's files, by default a new one. It may hold an earlier
// run, which is then replaced, but no file of someone else's under one of the given names.
func makeFolder(out string, ours func(dir string) bool, names ...string) (string, error) {
	if out == "" {
		if err := os.MkdirAll(resultsFolder, 0o750); err != nil {
			return "", fmt.Errorf("%w; choose another folder with --out", err)
		}
		stamp := filepath.Join(resultsFolder, time.Now().Format("20060102-150405"))
		for n, dir := 2, stamp; ; n, dir = n+1, fmt.Sprintf("%s-%d", stamp, n) {
			if err := os.Mkdir(dir, 0o750); !errors.Is(err, fs.ErrExist) {
				return dir, err
			}
		}
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(out, name)); err == nil && !ours(out) {
			return "", fmt.Errorf("%s already holds a %s that is not from this command; choose another --out", out, name)
		}
	}
	// Logs are appended to, so those of the run that is replaced would pass for the new one's.
	if ours(out) {
		if err := launcher.RemoveLogs(out); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return "", fmt.Errorf("%w; choose another folder with --out", err)
	}
	// Found out now, and not after the sale has been spent.
	probe, err := os.CreateTemp(out, ".probe-")
	if err != nil {
		return "", fmt.Errorf("cannot write in %s: %w", out, errors.Unwrap(err))
	}
	return out, errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func makeRunFolder(out string) (string, error) {
	return makeFolder(out, holdsRun, historyFile, report.JSONFile, report.HTMLFile, report.JUnitFile, report.MarkdownFile)
}

func holdsRun(dir string) bool {
	if _, err := report.Load(dir); err == nil {
		return true
	}
	_, err := loadHistory(dir)
	return err == nil
}

func saveHistory(dir string, h *history.History) error {
	return atomicfile.Write(filepath.Join(dir, historyFile), func(w io.Writer) error { return history.Write(w, h) })
}

func loadHistory(dir string) (*history.History, error) {
	path := filepath.Join(dir, historyFile)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := history.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

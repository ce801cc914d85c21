// Package results manages the folder that a command saves its history, reports and logs in.
package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"flashjudge/history"
	"flashjudge/internal/atomicfile"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

const lockFile = ".judge.lock"

// Claim makes the folder at path, locks it against other judges, and moves earlier results aside. Call
// it before anything else can fail, so that an earlier run's reports are never taken for this one's.
// writesLogs says that logs of started servers will go in it. An empty path claims nothing.
//
// Call release even after an error. It unlocks the folder, and removes it if it is new and still empty.
func (k *Kind) Claim(path string, writesLogs bool, messages io.Writer) (release func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	var created []string
	for dir := filepath.Clean(path); dir != filepath.Dir(dir) && !exists(dir); dir = filepath.Dir(dir) {
		created = append(created, dir)
	}
	var unlock func()
	err = os.MkdirAll(path, 0o750)
	if err == nil {
		unlock, err = Lock(path)
	}
	if err != nil {
		return func() {}, fmt.Errorf("%w; choose another folder with --out", err)
	}
	moved, err := k.moveAside(path, writesLogs)
	if moved != "" && messages != nil {
		fmt.Fprintf(messages, "The earlier results in %s were moved to %s\n", path, moved)
	}
	return func() {
		unlock()
		for _, dir := range created {
			_ = os.Remove(dir) // fails unless it is empty
		}
	}, err
}

// MakeDated makes a new folder in parent, named by the prefix and the time.
func MakeDated(parent, prefix string) (string, error) {
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return "", err
	}
	first := filepath.Join(parent, prefix+time.Now().Format("20060102-150405"))
	dir := first
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o750); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprintf("%s-%d", first, n)
	}
}

// Lock keeps other judges from writing in dir, until unlock is called or the process ends.
// It fails if dir cannot be written in.
func Lock(dir string) (unlock func(), err error) {
	path := filepath.Join(dir, lockFile)
	lock := flock.New(path, flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	switch {
	case errors.Is(err, errors.ErrUnsupported): // a file system without locks can still be used
	case err != nil:
		return nil, fmt.Errorf("cannot write in %s: %w", dir, err)
	case !locked || !stillInPlace(lock):
		return nil, errors.Join(fmt.Errorf("another judge is writing in %s", dir), lock.Unlock())
	}
	return func() {
		// Unix must remove the file while it is locked, and Windows cannot until it is closed.
		err := os.Remove(path)
		_ = lock.Unlock()
		if err != nil {
			_ = os.Remove(path)
		}
	}, nil
}

// stillInPlace reports whether the locked file is the one at its path. The last holder may have
// removed it between our opening and locking it.
func stillInPlace(lock *flock.Flock) bool {
	held, err := lock.Stat()
	return err == nil && isFile(lock.Path(), held)
}

func isFile(path string, file fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, file)
}

const (
	// HistoryFile is the name of a run's history in its folder.
	HistoryFile = "history"
	// MaxRuns is the limit on --runs.
	MaxRuns = 100
)

// SaveHistory writes h in dir.
func SaveHistory(dir string, h *history.History) error {
	return atomicfile.Write(filepath.Join(dir, HistoryFile), func(w io.Writer) error { return history.Write(w, h) })
}

// LoadHistory reads the history in dir.
func LoadHistory(dir string) (*history.History, error) {
	path := filepath.Join(dir, HistoryFile)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := history.Read(file, sales.APIs())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// SaveCriteria writes the gates and flags that r was judged by. oneOfSeveral marks a run of --runs.
func SaveCriteria(dir string, r *report.Report, oneOfSeveral bool) error {
	criteria := r.Criteria()
	criteria.OneOfSeveral = oneOfSeveral
	return criteria.Save(dir)
}

func holdsRun(dir string) bool {
	if exists(filepath.Join(dir, report.CriteriaFile)) {
		_, err := report.LoadCriteria(dir)
		return err == nil
	}
	if _, err := report.Load(dir); err == nil {
		return true
	}
	if _, err := report.LoadNotStarted(dir); err == nil {
		return true
	}
	_, err := LoadHistory(dir)
	return err == nil
}

// RunSubfolder returns the name of the folder of one run of --runs, counted from 1.
func RunSubfolder(number int) string { return fmt.Sprintf("run-%d", number) }

// runSubfolders returns the folders in dir that --runs made, even if it never wrote their summary.
// A folder of such a name that was the --out of a run of its own is not one of them.
func runSubfolders(dir string) (names []string) {
	var listed []report.Run
	if summary, err := report.Load(dir); err == nil {
		listed = summary.Runs
	}
	for i := range MaxRuns {
		name := RunSubfolder(i + 1)
		criteria, err := report.LoadCriteria(filepath.Join(dir, name))
		isListed := slices.ContainsFunc(listed, func(run report.Run) bool { return run.Folder == name })
		if criteria.OneOfSeveral || err != nil && isListed {
			names = append(names, name)
		}
	}
	return present(dir, names)
}

// RefuseBaselineInside returns an error if a run into out could move or replace its own baseline.
func RefuseBaselineInside(out, baseline string) error {
	if out == "" || baseline == "" {
		return nil
	}
	if isInside(out, baseline) || isInside(out, filepath.Join(baseline, report.JSONFile)) {
		return fmt.Errorf("the baseline %s is in the --out folder %s, where this run could replace it: use separate folders", baseline, out)
	}
	for _, run := range runSubfolders(baseline) {
		if isInside(filepath.Join(baseline, run), out) {
			return fmt.Errorf("the --out folder %s is one of the runs of the baseline %s: use separate folders", out, baseline)
		}
	}
	return nil
}

// isInside reports whether path is dir or lies in it, following symbolic links. It need not exist.
func isInside(dir, path string) bool {
	folder, err := os.Stat(dir)
	if err != nil {
		return false
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return false
	}
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if isFile(path, folder) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
}

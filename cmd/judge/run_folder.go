package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"flashjudge/history"
	"flashjudge/internal/atomicfile"
	"flashjudge/report"
)

const historyFile = "history"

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

// saveReports writes a run's reports and the criteria that they were judged by.
func saveReports(dir string, r *report.Report, oneOfSeveral bool) error {
	return errors.Join(saveCriteria(dir, r, oneOfSeveral), r.Save(dir))
}

func saveCriteria(dir string, r *report.Report, oneOfSeveral bool) error {
	criteria := r.Criteria()
	criteria.OneOfSeveral = oneOfSeveral
	return criteria.Save(dir)
}

func holdsRun(dir string) bool {
	if _, err := report.LoadCriteria(dir); err == nil {
		return true
	}
	if len(present(dir, []string{report.CriteriaFile})) > 0 {
		return false
	}
	if _, err := report.Load(dir); err == nil {
		return true
	}
	_, err := loadHistory(dir)
	return err == nil
}

func runSubfolder(number int) string { return fmt.Sprintf("run-%d", number) }

// runSubfolders returns the folders in dir that --runs made, even if it never wrote their summary.
// A folder of such a name that was the --out of a run of its own is not one of them.
func runSubfolders(dir string) (names []string) {
	var listed []report.Run
	if summary, err := report.Load(dir); err == nil {
		listed = summary.Runs
	}
	for i := range maxRuns {
		name := runSubfolder(i + 1)
		criteria, err := report.LoadCriteria(filepath.Join(dir, name))
		isListed := slices.ContainsFunc(listed, func(run report.Run) bool { return run.Folder == name })
		if criteria.OneOfSeveral || err != nil && isListed {
			names = append(names, name)
		}
	}
	return present(dir, names)
}

// refuseBaselineInside returns an error if a run into out could move or replace its own baseline.
func refuseBaselineInside(out, baseline string) error {
	if baseline != "" && (isInside(out, baseline) || isInside(out, filepath.Join(baseline, report.JSONFile))) {
		return fmt.Errorf("the baseline %s is in the --out folder %s, where this run could replace it: use separate folders", baseline, out)
	}
	if baseline == "" {
		return nil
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
	if path, err = filepath.Abs(path); err != nil {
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

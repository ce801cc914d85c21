package results

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"flashjudge/history"
	"flashjudge/internal/atomicfile"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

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
	if _, err := report.LoadCriteria(dir); err == nil {
		return true
	}
	if len(present(dir, []string{report.CriteriaFile})) > 0 {
		return false
	}
	if _, err := report.Load(dir); err == nil {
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

package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"flashjudge/checker"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// CheckConfig says how Check departs from the run's own settings. Its zero value keeps them all.
type CheckConfig struct {
	Strict   *bool
	Waive    []string // nil keeps the run's list, and an empty list waives nothing
	Gates    Gates
	Write    bool      // rewrite the folder's reports, and save these settings as the run's
	Progress io.Writer // gets warnings, if set
}

// Check judges the run that is saved in dir again, as `judge report` does. It returns both a report
// and an error if the folder could not be rewritten.
func Check(ctx context.Context, dir string, c CheckConfig) (*report.Report, error) {
	if err := sales.ValidateRules(c.Waive); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder: name the one that `judge run` wrote", dir)
	}
	if c.Write {
		unlock, err := results.Lock(dir)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	saved, err := c.judgeFolder(ctx, dir)
	if err != nil {
		return nil, err
	}
	sale := saved.sale
	gates, err := savedGates(dir, defaultGates(sale, saved.report.Settings), cmp.Or(c.Progress, io.Discard))
	if err == nil {
		gates, err = c.Gates.override(gates, sale, saved.report.Conditions())
	}
	if err != nil {
		return nil, err
	}
	saved.report.ApplyGates(gates)
	if c.Write {
		err = saved.save()
	}
	return saved.report, err
}

// judged is a saved run, or the summary of several, judged again.
type judged struct {
	dir          string
	sale         *sales.Scenario
	report       *report.Report
	runs         []judged // of a summary
	oneOfSeveral bool     // a run of --runs
}

// savedGates returns the gates in a folder's criteria, or else those in its report, or else the defaults.
func savedGates(dir string, defaults report.Gates, messages io.Writer) (report.Gates, error) {
	criteria, err := report.LoadCriteria(dir)
	if err == nil {
		return *criteria.Gates, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return defaults, err
	}
	saved, err := report.Load(dir)
	if err == nil {
		return saved.RecordedGates(), nil
	}
	path := filepath.Join(dir, report.JSONFile)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(messages, "warning: the run's gates cannot be read from %s, so the default ones apply\n", path)
	}
	return defaults, nil
}

func (c CheckConfig) judgeFolder(ctx context.Context, dir string) (judged, error) {
	if err := results.RefuseUnfinished(dir); err != nil {
		return judged{}, err
	}
	j, err := c.judgeRun(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return j, err
	}
	saved, err := report.Load(dir)
	if err != nil || len(saved.Runs) == 0 {
		return j, fmt.Errorf("%s has no %s: name the folder that `judge run` wrote", dir, results.HistoryFile)
	}
	return c.judgeRuns(ctx, dir, saved)
}

func (c CheckConfig) judgeRun(dir string) (judged, error) {
	h, err := results.LoadHistory(dir)
	if err != nil {
		return judged{}, err
	}
	criteria, err := report.LoadCriteria(dir)
	if err == nil {
		h.Settings.Strict, h.Settings.Waive = criteria.Strict, criteria.Waive
	} else if !errors.Is(err, fs.ErrNotExist) {
		return judged{}, err
	}
	h.Settings.Strict = valueOr(c.Strict, h.Settings.Strict)
	if c.Waive != nil {
		h.Settings.Waive = c.Waive
	}
	sale, err := sales.OfHistory(h)
	if err != nil {
		return judged{}, err
	}
	return judged{dir: dir, sale: sale, report: report.Build(h, checker.Check(h, sale.Rules), sale.Report), oneOfSeveral: criteria.OneOfSeveral}, nil
}

// judgeRuns judges each run that a saved summary lists.
func (c CheckConfig) judgeRuns(ctx context.Context, dir string, saved *report.Report) (judged, error) {
	all := judged{dir: dir}
	var reports []*report.Report
	var folders []string
	for _, run := range saved.Runs {
		folder, err := runFolder(dir, run)
		if err != nil {
			return all, err
		}
		one, err := c.judgeRun(folder)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return all, err
		}
		one.oneOfSeveral = true
		all.sale = one.sale
		all.runs = append(all.runs, one)
		reports = append(reports, one.report)
		folders = append(folders, run.Folder)
	}
	all.report = report.Aggregate(reports, folders)
	all.report.KeepDoubts(saved)
	return all, nil
}

// runFolder returns the folder of one of the runs that the report in dir summarises.
func runFolder(dir string, run report.Run) (string, error) {
	if !filepath.IsLocal(run.Folder) {
		return "", fmt.Errorf("%s lists the run %q, which is outside it: name one run's folder", dir, run.Folder)
	}
	return filepath.Join(dir, run.Folder), nil
}

func (j judged) save() error {
	err := errors.Join(results.SaveCriteria(j.dir, j.report, j.oneOfSeveral), j.report.Save(j.dir))
	for _, run := range j.runs {
		err = errors.Join(err, run.save())
	}
	return err
}

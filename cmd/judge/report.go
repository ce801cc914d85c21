package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"flashjudge/history"
	"flashjudge/report"
)

func reportCommand() command {
	return command{
		name: "report", args: "DIR", summary: "judge a saved run again and print its report",
		examples: `
judge report judge-results/mine
judge report judge-results/mine --min-score 5000 --format markdown
judge report judge-results/mine --waive cart-limit --write
judge report judge-results/mine --format vegeta | vegeta plot > plot.html`,
		flags: reportFlags,
	}
}

// reporter is `judge report` with its flags parsed.
type reporter struct {
	fs     *pflag.FlagSet
	format *formatFlag
	gates  *gateFlags
	strict bool
	waive  []string
	write  bool
}

func reportFlags(fs *pflag.FlagSet) action {
	r := &reporter{fs: fs, format: addFormatFlag(fs, "text", "json", "junit", "markdown", "html", "vegeta")}
	fs.BoolVar(&r.strict, "strict", false, "fail on warnings too (default as in the run)")
	fs.StringSliceVar(&r.waive, "waive", nil, "make this `rule` a warning; may be repeated (default as in the run)")
	r.gates = addGateFlags(fs)
	for _, name := range []string{"min-score", "min-accuracy", "max-p99", "baseline", "max-regression"} {
		fs.Lookup(name).Usage += " (default as in the run)"
	}
	fs.Lookup("min-accuracy").DefValue, fs.Lookup("max-regression").DefValue = "", ""
	fs.BoolVar(&r.write, "write", false, "also rewrite the folder's reports, and save these flags as the run's")
	return r.run
}

// judged is a saved run, or the summary of several, judged again.
type judged struct {
	dir     string
	report  *report.Report
	history *history.History // nil for a summary and its runs, which may not all fit in memory
	runs    []judged
	// oneOfSeveral marks a run of --runs.
	oneOfSeveral bool
}

func (r *reporter) run(ctx context.Context, std streams, args []string) (int, error) {
	if len(args) != 1 || args[0] == "" {
		return 0, errors.New("name the folder of one run, as in `judge report judge-results/mine`")
	}
	if err := checkRules(r.waive); err != nil {
		return 0, err
	}
	dir := args[0]
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return 0, fmt.Errorf("%s is not a folder: name the one that `judge run` wrote", dir)
	}
	if r.write {
		unlock, err := lockFolder(dir)
		if err != nil {
			return 0, err
		}
		defer unlock()
	}
	j, err := r.judgeFolder(ctx, dir)
	if err != nil {
		return 0, err
	}
	if err := r.applyGates(j, std.err); err != nil {
		return 0, err
	}
	// Saving comes first, since a closed pipe ends the process.
	if r.write {
		if err := j.save(); err != nil {
			return j.report.ExitCode(), err
		}
	}
	return j.report.ExitCode(), j.print(std.out, r.format.chosen)
}

// applyGates holds the run to its saved gates, and to those that the flags put in their place.
func (r *reporter) applyGates(j judged, messages io.Writer) error {
	s, err := findSale(j.report.Scenario)
	if err != nil {
		return err
	}
	gates, err := savedGates(j.dir, defaultGates(s.passLine), messages)
	if err != nil {
		return err
	}
	if gates, err = r.gates.apply(gates, j.report.Terms(), s.steps); err != nil {
		return err
	}
	j.report.ApplyGates(gates)
	return nil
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
	if len(present(dir, []string{report.JSONFile})) > 0 {
		fmt.Fprintf(messages, "warning: the run's gates cannot be read from %s, so the default ones apply\n", filepath.Join(dir, report.JSONFile))
	}
	return defaults, nil
}

func (r *reporter) judgeFolder(ctx context.Context, dir string) (judged, error) {
	if err := refuseUnfinished(dir); err != nil {
		return judged{}, err
	}
	j, err := r.judgeRun(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return j, err
	}
	saved, err := report.Load(dir)
	if err != nil || len(saved.Runs) == 0 {
		return j, fmt.Errorf("%s has no %s: name the folder that `judge run` wrote", dir, historyFile)
	}
	if r.format.chosen == "vegeta" {
		return j, fmt.Errorf("%s holds several runs: for vegeta name one, such as %q", dir, filepath.Join(dir, saved.Runs[0].Folder))
	}
	return r.judgeRuns(ctx, dir, saved)
}

func (r *reporter) judgeRun(dir string) (judged, error) {
	h, err := loadHistory(dir)
	if err != nil {
		return judged{}, err
	}
	criteria, err := report.LoadCriteria(dir)
	if err == nil {
		h.Settings.Strict, h.Settings.Waive = criteria.Strict, criteria.Waive
	} else if !errors.Is(err, fs.ErrNotExist) {
		return judged{}, err
	}
	if r.fs.Changed("strict") {
		h.Settings.Strict = r.strict
	}
	if r.fs.Changed("waive") {
		h.Settings.Waive = r.waive
	}
	result, err := judgeHistory(h)
	if err != nil {
		return judged{}, err
	}
	return judged{dir: dir, report: report.Build(h, result), history: h, oneOfSeveral: criteria.OneOfSeveral}, nil
}

// judgeRuns judges each run that a saved summary lists.
func (r *reporter) judgeRuns(ctx context.Context, dir string, saved *report.Report) (judged, error) {
	all := judged{dir: dir}
	var reports []*report.Report
	var folders []string
	for _, run := range saved.Runs {
		if !filepath.IsLocal(run.Folder) {
			return all, fmt.Errorf("%s lists the run %q, which is outside it: name one run's folder", dir, run.Folder)
		}
		one, err := r.judgeRun(filepath.Join(dir, run.Folder))
		if err = errors.Join(err, ctx.Err()); err != nil {
			return all, err
		}
		one.history, one.oneOfSeveral = nil, true
		all.runs, reports, folders = append(all.runs, one), append(reports, one.report), append(folders, run.Folder)
	}
	all.report = report.Aggregate(reports, folders)
	all.report.KeepDoubts(saved)
	return all, nil
}

func (j judged) save() error {
	err := saveReports(j.dir, j.report, j.oneOfSeveral)
	for _, run := range j.runs {
		err = errors.Join(err, run.save())
	}
	return err
}

func (j judged) print(w io.Writer, format string) error {
	writers := pageWriters(j.report.Page())
	writers["json"], writers["junit"] = j.report.WriteJSON, j.report.WriteJUnit
	writers["vegeta"] = func(w io.Writer) error { return report.WriteVegeta(w, j.history) }
	return writers[format](w)
}

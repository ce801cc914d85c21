package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/pflag"

	"flashjudge/internal/history"
	"flashjudge/report"
)

func reportCommand() command {
	return command{
		name: "report", args: "DIR", summary: "judge a saved run again, rewrite its reports and print one",
		examples: `
judge report judge-results/mine
judge report judge-results/mine --min-score 5000 --format markdown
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
}

func reportFlags(fs *pflag.FlagSet) action {
	r := &reporter{fs: fs, format: addFormatFlag(fs, "text", "json", "junit", "markdown", "html", "vegeta")}
	fs.BoolVar(&r.strict, "strict", false, "fail on warnings too (default as in the run)")
	fs.StringSliceVar(&r.waive, "waive", nil, "make this `rule` a warning; may be repeated (default as in the run)")
	r.gates = addGateFlags(fs)
	return r.run
}

// judged is a saved run, or the summary of several, judged again.
type judged struct {
	dir     string
	report  *report.Report
	history *history.History // nil for a summary and its runs, which may not all fit in memory
	runs    []judged
}

func (r *reporter) run(ctx context.Context, std streams, args []string) (int, error) {
	if len(args) != 1 || args[0] == "" {
		return 0, errors.New("name the folder of one run, as in `judge report judge-results/mine`")
	}
	if err := checkRules(r.waive); err != nil {
		return 0, err
	}
	// By default the heap may double, and a large history is most of it. Its requests hold no
	// pointers, so collecting often costs little.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	j, err := r.judgeFolder(ctx, args[0])
	if err != nil {
		return 0, err
	}
	s, err := findSale(j.report.Scenario)
	if err != nil {
		return 0, err
	}
	gates, err := r.gates.gates(j.report.Terms(), s.steps, s.passLine)
	if err != nil {
		return 0, err
	}
	j.report.ApplyGates(gates)
	// Saving comes first, since a closed pipe ends the process.
	err = errors.Join(j.save(), j.print(std.out, r.format.chosen))
	return j.report.ExitCode(), err
}

func (r *reporter) judgeFolder(ctx context.Context, dir string) (judged, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return judged{}, fmt.Errorf("%s is not a folder: name the one that `judge run` wrote", dir)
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
	return judged{dir: dir, report: report.Build(h, result), history: h}, nil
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
		one.history = nil
		all.runs, reports, folders = append(all.runs, one), append(reports, one.report), append(folders, run.Folder)
	}
	all.report = report.Aggregate(reports, folders)
	all.report.KeepDoubts(saved)
	return all, nil
}

func (j judged) save() error {
	err := j.report.Save(j.dir)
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

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/pace"
	"flashjudge/report"
	"flashjudge/scenario"
)

func runCommand() command {
	return command{
		name:    "run",
		summary: "flood a server, check every reply and order, and score it",
		examples: `judge run --reference
judge run --reference --fault oversell
judge run --target http://a:8080,http://b:8080 --data ./data
judge run --target http://a:8080 --workers 4 --nats-listen 10.0.0.5:4722
judge run --app ./my-entry --min-score 4000 --runs 3
judge run --target http://a:8080 --scenario seat --rate spike:50/s --duration 20s`,
		flags: runFlags, results: runResults,
	}
}

const (
	maxRuns = 100
	// pacedDuration is the default --duration with --rate.
	pacedDuration = 10 * time.Second
)

// runner is `judge run` with its flags parsed.
type runner struct {
	setup
	gates *gateFlags
	rate  string
	out   string
	runs  int

	due []time.Duration
	// saveErr is why a history or a report could not be saved.
	saveErr error
}

func runFlags(fs *pflag.FlagSet) action {
	r := &runner{setup: setup{target: addTargetFlags(fs)}}
	fs.BoolVar(&r.target.killNode, "kill-node", false, "kill one started node in mid-rush; its orders must still be listed")
	r.flags = addSaleFlags(fs, 30*time.Second)
	r.flags.addJudgingFlags()
	fs.StringVar(&r.rate, "rate", "", "let buyers arrive at this `rate`, whatever the server does: "+pace.Forms)
	fs.DurationVar(&r.flags.settings.Duration, "duration", 0, "how long buyers keep arriving (default until the users run out; with --rate, 10s)")
	r.fleet = addFleetFlags(fs)
	r.gates = addGateFlags(fs)
	fs.IntVar(&r.runs, "runs", 1, "repeat this many `times` on fresh state, and gate on the median")
	fs.StringVar(&r.flags.settings.Name, "name", "", "the entry's `name` on a leaderboard")
	fs.StringVar(&r.out, "out", "", "the `folder` for the history and reports (default a new one under "+resultsFolder+"/)")
	return func(ctx context.Context, std streams, _ []string) (int, error) {
		r.std = std
		return r.run(ctx)
	}
}

func (r *runner) run(ctx context.Context) (int, error) {
	if err := refuseBaselineInside(r.out, r.gates.baseline); err != nil {
		return 0, err
	}
	folder := r.folder(r.out)
	defer folder.release()
	if err := folder.claimIfPresent(); err != nil {
		return 0, err
	}
	if err := r.prepare(ctx); err != nil {
		return 0, err
	}
	data := history.Data{Users: len(r.config.Data.Users), Goods: r.config.Data.Goods}
	gates, err := r.gates.apply(defaultGates(r.sale.passLine), report.TermsOf(r.config.Settings, data), r.sale.steps)
	if err != nil {
		return 0, err
	}
	if err := folder.claim(); err != nil {
		return 0, err
	}
	var result *report.Report
	if err = r.fleet.open(ctx, r.std.err, &r.config); err == nil {
		result, err = r.repeat(ctx, folder.path, gates)
	}
	r.fleet.close(r.std.err)
	if err != nil {
		return 0, err
	}
	return r.publish(folder.path, result)
}

func (r *runner) folder(path string) *outFolder {
	return &outFolder{path: path, kind: runResults, writesLogs: r.target.launches(), messages: r.std.err}
}

// publish saves and prints the reports. A run whose files could not all be saved does not pass.
func (r *runner) publish(dir string, result *report.Report) (int, error) {
	saveErr := errors.Join(r.saveErr, result.Save(dir))
	if saveErr != nil && result.Result() == checker.Pass {
		result.AddDoubt(notSaved)
		saveErr = errors.Join(saveErr, runResults.removeReports(dir))
	}
	err := errors.Join(saveErr, result.WriteText(r.std.out))
	if saveErr == nil {
		fmt.Fprintf(r.std.err, "\nThe history and reports are in %s\n", dir)
	}
	return result.ExitCode(), err
}

// prepare does all that can go wrong before anything is started.
func (r *runner) prepare(ctx context.Context) error {
	if err := r.configure(); err != nil {
		return err
	}
	if r.runs < 1 || r.runs > maxRuns || r.config.Settings.Duration < 0 {
		return fmt.Errorf("--runs is from 1 to %d, and --duration cannot be below zero", maxRuns)
	}
	if err := r.loadData(ctx); err != nil {
		return err
	}
	if r.flags.fs.Changed("rate") {
		return r.schedule()
	}
	return nil
}

func (r *runner) schedule() error {
	s := &r.config.Settings
	if !r.flags.fs.Changed("duration") {
		s.Duration = pacedDuration
	}
	r.widenForPace()
	p, err := pace.Parse(r.rate, s.Duration)
	if err != nil {
		return fmt.Errorf("--rate: %w", err)
	}
	have := scenario.RushUsers(len(r.config.Data.Users))
	due, buyers := p.Schedule(have)
	switch {
	case due == nil:
		return fmt.Errorf("%s for %v takes %d buyers, and the dataset has %d for the rush: shorten --duration, "+
			"or make a larger dataset with `judge data --users %d`", p, s.Duration, buyers, have, scenario.UsersFor(buyers))
	case buyers == 0:
		return fmt.Errorf("at %s no buyer arrives in %v: raise --rate or --duration", p, s.Duration)
	}
	s.Pace, r.due = p.String(), due
	return nil
}

// repeat makes every run, and holds the outcome to the gates. It returns an error only if the first
// run could not be made.
func (r *runner) repeat(ctx context.Context, dir string, gates report.Gates) (*report.Report, error) {
	if r.runs == 1 {
		return r.once(ctx, r.config, dir, gates)
	}
	var reports []*report.Report
	var folders []string
	for config := r.config; len(reports) < r.runs; {
		folder := runSubfolder(len(reports) + 1)
		fmt.Fprintf(r.std.err, "run %d of %d\n", len(reports)+1, r.runs)
		one, err := r.oneOfSeveral(ctx, config, filepath.Join(dir, folder))
		if err != nil && reports == nil {
			return nil, err
		}
		if err != nil {
			fmt.Fprintf(r.std.err, "%s could not be made: %v\n", folder, err)
			break
		}
		reports, folders = append(reports, one), append(folders, folder)
		lostWorker := slices.ContainsFunc(one.Workers, func(w report.Worker) bool { return w.Lost })
		if lostWorker || r.saveErr != nil || ctx.Err() != nil {
			break // no later run could make the whole conclusive
		}
		config.Settings.Seed++
		if r.generates() {
			config.Data = r.freshData(config.Settings.Seed)
		}
	}
	all := report.Aggregate(reports, folders)
	if len(reports) < r.runs {
		all.AddDoubt(fmt.Sprintf("Only %d of the %d runs were made.", len(reports), r.runs))
	}
	all.ApplyGates(gates)
	r.saveErr = errors.Join(r.saveErr, saveCriteria(dir, all, false))
	return all, nil
}

// oneOfSeveral makes one run of --runs, with its own folder and reports but no gates.
func (r *runner) oneOfSeveral(ctx context.Context, config scenario.Config, dir string) (*report.Report, error) {
	folder := r.folder(dir)
	defer folder.release()
	if err := folder.claim(); err != nil {
		return nil, err
	}
	one, err := r.once(ctx, config, dir, report.Gates{})
	if err == nil {
		r.saveErr = errors.Join(r.saveErr, one.Save(dir))
	}
	return one, err
}

// once makes one run, and saves its criteria and its history.
func (r *runner) once(ctx context.Context, config scenario.Config, dir string, gates report.Gates) (*report.Report, error) {
	t, err := r.start(ctx, config, dir)
	if err != nil {
		return nil, err
	}
	h, err := r.drive(ctx, config, t)
	stopErr := t.stop()
	if err != nil {
		return nil, errors.Join(err, stopErr)
	}
	if stopErr != nil {
		fmt.Fprintf(r.std.err, "warning: could not clean up after the started servers: %v\n", stopErr)
	}
	result := report.Build(h, checker.Check(h, r.sale.rules))
	result.ApplyGates(gates)
	// The criteria come first: judged without them, the history could pass a run that missed a gate.
	if r.saveErr = saveCriteria(dir, result, r.runs > 1); r.saveErr == nil {
		r.saveErr = saveHistory(dir, h)
	}
	return result, nil
}

func (r *runner) drive(ctx context.Context, config scenario.Config, t *target) (*history.History, error) {
	t.attach(&config)
	config.DuringRush = t.duringRush
	run, err := scenario.NewRun(config)
	if err != nil {
		return nil, err
	}
	if err := r.fleet.enlist(ctx, run); err != nil {
		return nil, t.explain(err)
	}
	stop := showProgress(r.std.err, &run.Progress)
	err = run.All(ctx, run.Plan(r.due))
	stop()
	if err != nil && ctx.Err() == nil {
		return nil, t.explain(err)
	}
	return run.Finish(ctx, t.processes()), nil
}

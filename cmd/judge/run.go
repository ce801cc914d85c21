package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/checker"
	"flashjudge/internal/history"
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
		flags: runFlags,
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
	if err := r.prepare(ctx); err != nil {
		return 0, err
	}
	data := history.Data{Users: len(r.config.Data.Users), Goods: r.config.Data.Goods}
	gates, err := r.gates.gates(report.TermsOf(r.config.Settings, data), r.sale.steps, r.sale.passLine)
	if err != nil {
		return 0, err
	}
	dir, err := makeRunFolder(r.out)
	if err != nil {
		return 0, err
	}
	var result *report.Report
	if err = r.fleet.open(ctx, r.std.err, &r.config); err == nil {
		result, err = r.repeat(ctx, dir)
	}
	r.fleet.close(r.std.err)
	if result == nil {
		_ = os.Remove(dir) // only if nothing was written in it
		return 0, err
	}
	result.ApplyGates(gates)
	err = errors.Join(err, result.Save(dir), result.WriteText(r.std.out))
	fmt.Fprintf(r.std.err, "\nThe history and reports are in %s\n", dir)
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

// repeat makes every run. If a later one cannot be set up, it returns the error with what there is.
func (r *runner) repeat(ctx context.Context, dir string) (*report.Report, error) {
	if r.runs == 1 {
		return r.once(ctx, r.config, dir)
	}
	var reports []*report.Report
	var folders []string
	var err error
	for config := r.config; len(reports) < r.runs && err == nil && (ctx.Err() == nil || reports == nil); {
		folder := fmt.Sprintf("run-%d", len(reports)+1)
		fmt.Fprintf(r.std.err, "run %d of %d\n", len(reports)+1, r.runs)
		var one *report.Report
		if _, err = makeRunFolder(filepath.Join(dir, folder)); err == nil {
			one, err = r.once(ctx, config, filepath.Join(dir, folder))
		}
		if one != nil {
			reports, folders = append(reports, one), append(folders, folder)
			err = errors.Join(err, one.Save(filepath.Join(dir, folder)))
			if slices.ContainsFunc(one.Workers, func(w report.Worker) bool { return w.Lost }) {
				break // no later run could make the whole conclusive
			}
		}
		if config.Settings.Seed++; r.generates() {
			config.Data = r.freshData(config.Settings.Seed)
		}
	}
	if reports == nil {
		return nil, err
	}
	all := report.Aggregate(reports, folders)
	if len(reports) < r.runs && all.Verdict == checker.Pass {
		all.Verdict = checker.Inconclusive
		all.Doubts = append(all.Doubts, fmt.Sprintf("Only %d of the %d runs were made.", len(reports), r.runs))
	}
	// A history left here by an earlier single run would be taken for this one's.
	if stale := os.Remove(filepath.Join(dir, historyFile)); !os.IsNotExist(stale) {
		err = errors.Join(err, stale)
	}
	return all, err
}

// once makes one run and saves its history.
func (r *runner) once(ctx context.Context, config scenario.Config, dir string) (*report.Report, error) {
	t, err := r.start(ctx, config, dir)
	if err != nil {
		return nil, err
	}
	h, err := r.drive(ctx, config, t)
	if err = errors.Join(err, t.stop()); h == nil {
		return nil, err
	}
	return report.Build(h, checker.Check(h, r.sale.rules)), errors.Join(err, saveHistory(dir, h))
}

func (r *runner) drive(ctx context.Context, config scenario.Config, t *target) (*history.History, error) {
	config.Settings.Targets, config.DuringRush = t.urls, t.duringRush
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

package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/internal/pace"
	"flashjudge/internal/results"
	"flashjudge/report"
	"flashjudge/scenario"
)

// Run floods a server, checks every reply and order, and scores it, as `judge run` does. A server
// that breaks a rule is not an error: see the report's Result. If ctx ends during the load, the
// buyers under way finish and the report covers what was sent.
//
// Run returns both a report and an error if the results could not be saved. That report does not pass.
func Run(ctx context.Context, c Config) (*report.Report, error) {
	if err := results.RefuseBaselineInside(c.Out, c.Gates.Baseline); err != nil {
		return nil, err
	}
	release, err := results.Run.Claim(c.Out, c.startsNodes(), c.Progress)
	defer release()
	if err != nil {
		return nil, err
	}
	if c.App != "" {
		c.Name = report.EntryName(c.Name, c.App)
	}
	r, err := newRunner(c)
	if err != nil {
		return nil, err
	}
	defer r.closeWorkers()
	if err := r.awaitWorkers(ctx); err != nil {
		return nil, err
	}
	var result *report.Report
	if c.Runs > 1 {
		result, err = r.repeat(ctx)
	} else {
		result, err = r.once(ctx, c.Out, r.gates)
	}
	if reason := launcher.AppFailure(err); reason != "" && c.App != "" && c.Out != "" && ctx.Err() == nil {
		err = errors.Join(err, report.SaveNotStarted(c.Out, c.Name, reason))
	}
	if err != nil || c.Out == "" {
		return result, err
	}
	err = errors.Join(r.saveErr, result.Save(c.Out))
	if err != nil && result.Result() == checker.Pass {
		result.AddDoubt(results.NotSaved)
		err = errors.Join(err, results.Run.RemoveReports(c.Out))
	}
	return result, err
}

// runner is the state of one call of Run.
type runner struct {
	*session
	gates   report.Gates
	due     []time.Duration // when each buyer arrives, with Rate
	saveErr error           // why a history or a report could not be saved
}

func newRunner(c Config) (*runner, error) {
	s, err := newSession(c, c.Rate != "")
	if err != nil {
		return nil, err
	}
	if err := s.selectOnly(); err != nil {
		return nil, err
	}
	r := &runner{session: s}
	if c.Rate != "" {
		if err := r.schedule(); err != nil {
			return nil, err
		}
	}
	data := history.Data{Users: len(s.nextRun.Data.Users), Catalog: s.nextRun.Data.Catalog}
	r.gates, err = c.Gates.override(defaultGates(s.sale, s.nextRun.Settings), s.sale, report.ConditionsOf(s.sale.API, s.nextRun.Settings, data))
	return r, err
}

func (r *runner) schedule() error {
	s := &r.nextRun.Settings
	s.Duration = cmp.Or(s.Duration, DefaultPacedDuration)
	p, err := pace.Parse(r.Rate, s.Duration)
	if err != nil {
		return fmt.Errorf("--rate: %w", err)
	}
	have := scenario.RushUsers(len(r.nextRun.Data.Users))
	due, buyers := p.Schedule(have)
	switch {
	case due == nil && r.API != "":
		return fmt.Errorf("%s for %v takes %d buyers, and %s has %d for the rush: shorten --duration, or give it %d users",
			p, s.Duration, buyers, r.API, have, scenario.UsersFor(buyers))
	case due == nil:
		return fmt.Errorf("%s for %v takes %d buyers, and the dataset has %d for the rush: shorten --duration, "+
			"or make a larger dataset with `judge data --users %d`", p, s.Duration, buyers, have, scenario.UsersFor(buyers))
	case buyers == 0:
		return fmt.Errorf("at %s no buyer arrives in %v: raise --rate or --duration", p, s.Duration)
	}
	s.Pace = p.String()
	r.due = due
	return nil
}

// repeat makes several runs and applies the gates to their summary. It returns an error only if the
// first run could not be made.
func (r *runner) repeat(ctx context.Context) (*report.Report, error) {
	var reports []*report.Report
	var folders []string
	for number := 1; number <= r.Runs; number++ {
		folder := results.RunSubfolder(number)
		fmt.Fprintf(r.Progress, "run %d of %d\n", number, r.Runs)
		one, err := r.oneOfSeveral(ctx, folder)
		if err != nil && number == 1 {
			return nil, err
		}
		if err != nil {
			fmt.Fprintf(r.Progress, "%s could not be made: %v\n", folder, err)
			break
		}
		reports = append(reports, one)
		folders = append(folders, folder)
		lostWorker := slices.ContainsFunc(one.Workers, func(w report.Worker) bool { return w.Lost })
		if lostWorker || r.saveErr != nil || ctx.Err() != nil {
			break // no later run could make the summary conclusive
		}
		r.setSeed(r.nextRun.Settings.Seed + 1)
	}
	all := report.Aggregate(reports, folders)
	if len(reports) < r.Runs {
		all.AddDoubt(fmt.Sprintf("Only %d of the %d runs were made.", len(reports), r.Runs))
	}
	all.ApplyGates(r.gates)
	if r.Out != "" {
		r.saveErr = errors.Join(r.saveErr, results.SaveCriteria(r.Out, all, false))
	}
	return all, nil
}

// oneOfSeveral makes one of the runs of repeat, with its own folder and reports but no gates.
func (r *runner) oneOfSeveral(ctx context.Context, subfolder string) (*report.Report, error) {
	if r.Out == "" {
		return r.once(ctx, "", report.Gates{})
	}
	dir := filepath.Join(r.Out, subfolder)
	release, err := results.Run.Claim(dir, r.startsNodes(), r.Progress)
	defer release()
	if err != nil {
		return nil, err
	}
	one, err := r.once(ctx, dir, report.Gates{})
	if err == nil {
		r.saveErr = errors.Join(r.saveErr, one.Save(dir))
	}
	return one, err
}

// once makes one run, and saves its criteria and its history in dir unless that is empty.
func (r *runner) once(ctx context.Context, dir string, gates report.Gates) (*report.Report, error) {
	h, err := r.record(ctx, dir, r.due)
	if err != nil {
		return nil, err
	}
	runtime.GC() // the checker can then reuse the buyers' memory, which lowers the peak
	result := report.Build(h, checker.Check(h, r.sale.Rules), r.sale.Report)
	result.ApplyGates(gates)
	if dir != "" {
		// The criteria come first: judged without them, the history could pass a run that missed a gate.
		r.saveErr = results.SaveCriteria(dir, result, r.Runs > 1)
		if r.saveErr == nil {
			r.saveErr = results.SaveHistory(dir, h)
		}
	}
	return result, nil
}

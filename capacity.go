package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"flashjudge/capacity"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/pace"
	"flashjudge/internal/results"
	"flashjudge/internal/sleep"
	"flashjudge/report"
	"flashjudge/scenario"
	"flashjudge/scenario/check"
	"flashjudge/scenario/load"
)

// Capacity finds the highest rate of buyers that a server keeps up with, and sizes the planned sale
// if there is one, as `judge capacity` does. It returns errors as Run does.
func Capacity(ctx context.Context, c Config) (*report.Capacity, error) {
	release, err := results.Capacity.Claim(c.Out, c.startsNodes(), c.Progress)
	defer release()
	if err != nil {
		return nil, err
	}
	demand, err := c.demand()
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(c)
	if err != nil {
		return nil, err
	}
	defer p.closeWorkers()
	if err := p.awaitWorkers(ctx); err != nil {
		return nil, err
	}
	err = p.find(ctx)
	ended := err == nil && p.result.Verdict == checker.Pass
	if err != nil && len(p.result.Trials) == 0 && p.result.Verdict != checker.Fail {
		return nil, err
	}
	if err != nil && p.result.Verdict == checker.Pass {
		p.addDoubt("The search could not go on: " + err.Error())
	}
	p.result.Conclude(p.search.Result(ended), demand)
	if p.result.Bound == capacity.Dataset {
		p.result.Dataset = p.dataCommand()
	}
	if c.Out == "" {
		return p.result, nil
	}
	err = p.result.Save(c.Out)
	if err != nil && p.result.ExitCode() == report.ExitPassed {
		p.addDoubt(results.NotSaved)
		err = errors.Join(err, results.Capacity.RemoveReports(c.Out))
	}
	return p.result, err
}

// demand returns the planned sale, or nil if there is none.
func (c *Config) demand() (*capacity.Demand, error) {
	const maxExpected = 1_000_000_000
	switch {
	case c.Expect == 0:
		return nil, onlyWith("--expect", map[string]bool{"within": c.Within != 0, "headroom": c.Headroom != nil})
	case c.Expect < 0 || c.Expect > maxExpected:
		return nil, fmt.Errorf("--expect runs from 1 to %d", maxExpected)
	case c.Within < time.Millisecond:
		return nil, errors.New("--expect needs --within, of 1ms or more, as in --expect 50000 --within 30s")
	}
	demand := &capacity.Demand{Buyers: c.Expect, Within: c.Within, Headroom: valueOr(c.Headroom, DefaultHeadroom)}
	return demand, validateShare("--headroom", demand.Headroom)
}

// planner is the state of one call of Capacity.
type planner struct {
	*session
	search capacity.Search
	result *report.Capacity
}

func newPlanner(c Config) (*planner, error) {
	const maxTrial = 10 * time.Minute
	c.KillNode = false
	s, err := newSession(c, true)
	if err != nil {
		return nil, err
	}
	gates, err := c.Gates.overrideLimits(report.Gates{MinAccuracy: DefaultCapacityMinAccuracy, MaxP99: DefaultCapacityMaxP99}, s.sale)
	if err != nil {
		return nil, err
	}
	p := &planner{session: s, search: capacity.Search{Length: cmp.Or(c.Trial, DefaultTrial)}, result: report.NewCapacity(s.sale.API, gates)}
	switch {
	case s.sale.File != nil && !s.sale.File.HasNewItem:
		return nil, fmt.Errorf("a search needs new_item in %s, as each trial sells out an item", c.API)
	case gates.MaxP99 == 0:
		return nil, errors.New("--max-p99 needs a limit above zero, such as 100ms")
	case p.search.Length < capacity.MinTrial || p.search.Length > maxTrial:
		return nil, fmt.Errorf("--trial runs from %v to %v", capacity.MinTrial, maxTrial)
	}
	if _, possible := p.search.Next(capacity.Budget{Buyers: p.wholeBudget()}); !possible {
		if c.API != "" {
			return nil, fmt.Errorf("%s has users for only %d buyers: set `%s`", c.API, p.wholeBudget(), p.dataCommand())
		}
		return nil, fmt.Errorf("the dataset has users and items for only %d buyers: make a larger one with `%s`", p.wholeBudget(), p.dataCommand())
	}
	return p, nil
}

func (p *planner) addDoubt(doubt string) {
	p.result.Verdict = checker.Inconclusive
	p.result.Doubts = append(p.result.Doubts, doubt)
}

// wholeBudget returns how many buyers the unused dataset can serve.
func (p *planner) wholeBudget() int {
	return p.buyersLeft(scenario.RushUsers(len(p.nextRun.Data.Users)), nil)
}

// buyersLeft returns how many of that many users can still buy. sold has the units sold so far, by item.
func (p *planner) buyersLeft(users int, sold map[int32]int64) int {
	if p.API != "" { // each trial gets a new item
		return users
	}
	return min(users, capacity.BuyersLeft(p.nextRun.Data.Items(), p.sale.API.Policy, sold))
}

func (p *planner) dataCommand() string {
	buyers := max(2*p.wholeBudget(), p.search.BuyersNeeded(p.startsNodes()))
	if p.API != "" {
		return fmt.Sprintf("users: {count: %d}", scenario.UsersFor(buyers))
	}
	return p.nextRun.Data.Command(scenario.UsersFor(buyers), capacity.StockFor(buyers, p.sale.API.Policy))
}

// find makes trials until the search ends, and restarts the server whenever its data is used up.
func (p *planner) find(ctx context.Context) error {
	for {
		again, err := p.searchOnFreshData(ctx)
		if !again || err != nil || p.result.Verdict != checker.Pass {
			return err
		}
		fmt.Fprintln(p.Progress, "too few users or items are left: restarting the server")
	}
}

// trials is the part of a search that runs on one start of the server.
type trials struct {
	*planner
	run    *scenario.Run
	users  []dataset.User  // those that no trial has used
	judged *checker.Result // the checker's result after the last trial
	// audit is the latest. Only it is recorded, as the checker expects a list to have every order of the rush.
	audit    *history.Audit
	restarts int // how often the server was restarted before this start
	began    time.Time
}

// searchOnFreshData starts the server if the judge runs it, and makes trials. again reports that
// the search needs more data than is left.
func (p *planner) searchOnFreshData(ctx context.Context) (again bool, err error) {
	var trialErr error
	h, err := p.withRun(ctx, p.Out, func(run *scenario.Run) error {
		up, err := run.RunPreflight(ctx)
		if err != nil || !up {
			return err
		}
		t := &trials{planner: p, run: run, users: slices.Clone(run.RushUsers), judged: &checker.Result{}, began: time.Now()}
		if n := len(p.search.Trials); n > 0 {
			t.restarts = p.search.Trials[n-1].Restarts + 1
		}
		// A restarted server has passed the checks already.
		if t.restarts > 0 || p.check(ctx, run) {
			again, trialErr = t.all(ctx)
		}
		if t.audit != nil {
			run.Recorder.AddAudit(*t.audit)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	p.result.AddHistory(h, checker.CheckPartOfRun(h, p.sale.Rules))
	return again, trialErr
}

// check runs the functional checks, and reports whether to go on. They come back to back, which may
// exceed the server's rate limit, so those that it sheds are skipped. After a violation the first
// trial is still made if buyers can buy, as it may show a worse one.
func (p *planner) check(ctx context.Context, run *scenario.Run) bool {
	run.Checks.SkipShed = true
	goOn := run.RunChecks(ctx)
	h := run.History()
	shed := slices.DeleteFunc(slices.Clone(h.Checks), func(c history.Check) bool { return c.Detail != check.Shed })
	if len(shed) > 0 {
		p.result.Notes = append(p.result.Notes,
			fmt.Sprintf("%d of the %d functional checks got no answer to judge, and are left out.", len(shed), len(h.Checks)))
	}
	return goOn || checker.CheckPartOfRun(h, p.sale.Rules).Verdict != checker.Fail
}

func (t *trials) all(ctx context.Context) (again bool, err error) {
	for fresh := true; ctx.Err() == nil && (fresh || t.judged.Verdict == checker.Pass); fresh = false {
		left := t.buyersLeft(len(t.users), t.judged.Sold)
		budget := capacity.Budget{Buyers: left, Left: left, Renews: t.startsNodes()}
		if budget.Renews {
			budget.Buyers = t.wholeBudget()
		}
		next, more := t.search.Step(budget, t.uptime())
		if !more || next.Buyers() > left {
			return more, nil
		}
		if err := t.try(ctx, next); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (t *trials) uptime() capacity.Uptime {
	return capacity.Uptime{Restarts: t.restarts, Age: time.Since(t.began)}
}

// try makes one trial or warm-up, and judges it.
func (t *trials) try(ctx context.Context, attempt capacity.Attempt) error {
	schedule, err := pace.Parse(fmt.Sprintf("%d/s", attempt.Rate), attempt.Length)
	if err != nil {
		return err
	}
	due, _ := schedule.Schedule(2 * attempt.Buyers()) // rounding may add a few
	due = due[:min(len(due), attempt.Buyers())]
	first := len(t.run.History().Ops)

	e := capacity.Evidence{Uptime: t.uptime()}
	rush, stop := context.WithCancel(ctx)
	abandoned := make(chan bool)
	watch := capacity.Watch{Attempt: attempt, MinAccuracy: t.result.MinAccuracy, MaxVisit: t.maxVisit()}
	go func(left, failed int64) {
		hopeless := t.awaitHopeless(rush, watch, left, failed)
		stop()
		abandoned <- hopeless
	}(t.run.Progress.Buyers.Load(), t.run.Progress.Errors.Load())
	e.Load, err = t.run.Rush(rush, load.Plan{Users: t.users[:len(due)], Concurrency: t.nextRun.Settings.Concurrency, Due: due, Duration: attempt.Length})
	stop()
	e.Abandoned = <-abandoned
	if err != nil {
		return err
	}

	// The audit waits for the list to stop changing, which also lets the server work off its queue.
	t.audit = t.run.Auditor.Read(ctx, history.Rush)
	h := t.run.History()
	if t.audit != nil {
		h.Audits = []history.Audit{*t.audit}
	}
	before := t.judged
	t.judged = checker.CheckPartOfRun(h, t.sale.Rules)
	e.Ops = h.Ops[first:]
	if ctx.Err() != nil || t.run.LostWorker() {
		return nil
	}
	if len(e.Load.Workers) == 0 {
		return errors.New("the trial could not be sent")
	}
	e.Buyers, e.Right = t.judged.Buyers-before.Buyers, t.judged.Right-before.Right
	e.Violated = t.judged.Verdict == checker.Fail
	trial := t.result.Judge(attempt, e)
	t.users = slices.DeleteFunc(t.users, func(u dataset.User) bool {
		_, started := slices.BinarySearch(trial.Users, u.ID)
		return started
	})
	t.search.Trials = append(t.search.Trials, trial)
	fmt.Fprintln(t.Progress, t.result.AddTrial(trial))
	return nil
}

// maxVisit returns how long a buyer takes if every request is just within its limit.
func (t *trials) maxVisit() (sum time.Duration) {
	const repeated = 2 // a buyer takes some steps more than once
	for _, step := range t.sale.API.Steps(history.Login, history.Browse, history.Reserve, history.Amend, history.Release, history.Order, history.Poll, history.Pay) {
		sum += t.result.StepLimit(step)
	}
	return sum + repeated*t.result.MaxP99
}

// awaitHopeless returns true once the trial cannot pass, or false when ctx ends. left and failed
// are the counts of the run's progress before it.
func (t *trials) awaitHopeless(ctx context.Context, watch capacity.Watch, left, failed int64) bool {
	progress := &t.run.Progress
	began := time.Now()
	for sleep.For(ctx, 20*time.Millisecond) {
		gone := int(progress.Buyers.Load() - left)
		if gone == 0 {
			began = time.Now() // workers start after a countdown
		} else if watch.Hopeless(time.Since(began), gone, int(progress.Errors.Load()-failed)) {
			return true
		}
	}
	return false
}

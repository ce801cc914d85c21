// Package race sends requests that compete with each other, all at the same instant. It has the
// means to write a race, and the races that fit every API.
package race

import (
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/health"
)

// The usual pauses between preparing a round's requests and releasing them.
const (
	// ShortPause lets the server read what was sent ahead.
	ShortPause = 2 * time.Millisecond
	// LongPause also lets its caches catch up.
	LongPause = 60 * time.Millisecond
)

// A race is given up once the weights of its unanswered rounds in a row add up to maxFailureWeight. A
// quick round of up to smallRound buyers weighs 1, since one lost request is enough to leave it
// unanswered. Any other weighs heavyFailure.
const (
	smallRound       = 8
	heavyFailure     = 6
	maxFailureWeight = 4 * heavyFailure
)

// Prefix begins the name under which a race is recorded.
const Prefix = "race: "

// Runner runs races and records them.
type Runner struct {
	*buyer.Env
	Monitor *health.Monitor
	Supply  buyer.Supply
	// TimeLimit bounds each race against a slow server.
	TimeLimit time.Duration

	hold         engine.Withhold
	holdChosen   bool
	unresponsive bool
}

// Begin starts the phase of the races. It must come before any race.
func (r *Runner) Begin() {
	r.SetPhase(history.Races)
	r.unresponsive = !r.responds()
	if r.unresponsive || r.holdChosen {
		return
	}
	r.holdChosen = true
	r.hold = engine.WithholdLastByte
	if slices.ContainsFunc(r.Nodes(), r.rejectsSplitRequests) {
		r.hold = engine.WithholdAll
		r.Recorder.AddNote("A node did not take a request split before its last byte, so the races sent whole ones.")
	}
}

func (r *Runner) responds() bool {
	admin := r.AdminOn(buyer.AnyNode)
	defer admin.Close()
	return admin.LoginWithRetry()
}

// rejectsSplitRequests reports whether a node fails a request whose last byte comes late.
func (r *Runner) rejectsSplitRequests(node int) bool {
	const tries = 3
	admin := r.AdminOn(node)
	defer admin.Close()
	for range tries {
		op := buyer.Together(engine.WithholdLastByte, LongPause, []*buyer.Buyer{admin}, func(int) history.Op { return admin.Ping() })[0]
		if op.OK() || op.Reason == history.Timeout {
			return !op.OK()
		}
	}
	return true
}

// Race is one race, which is run in rounds.
type Race struct {
	*Runner
	ctx context.Context
	// deadline is when its time is up. Waiting for the server, or for a hold to expire, moves it.
	deadline time.Duration
	// answered counts the rounds that were. unanswered counts those since, which weigh failureWeight.
	answered, unanswered, failureWeight int
	remarks                             []string

	// When the current round began, the most buyers that it prepared at once, and the run's errors before it.
	roundStart   time.Duration
	roundSize    int
	errorsBefore int64
}

func (r *Runner) newRace(ctx context.Context) *Race {
	x := &Race{Runner: r, ctx: ctx, deadline: r.Now() + r.TimeLimit}
	x.beginRound()
	return x
}

// Run runs a race, and records how many of its rounds were answered. What they prove is for the checker to say.
func (r *Runner) Run(ctx context.Context, name string, rounds func(*Race)) {
	if !r.Monitor.Await(ctx) {
		return
	}
	x := r.newRace(ctx)
	result := history.Check{Name: Prefix + name, Status: history.CheckPassed, Race: true, Start: r.Now()}
	if !r.unresponsive {
		rounds(x)
	}
	result.End, result.Rounds = r.Now(), x.answered
	x.RemarkIf(x.OutOfTime(), x.TimeLimitText())
	switch {
	case x.answered > 0:
		result.Detail = fmt.Sprintf("rounds answered: %d", x.answered)
		x.RemarkIf(x.failureWeight >= maxFailureWeight, "stopped, as the later ones went unanswered")
	case !r.Monitor.Await(ctx):
		return
	case x.failureWeight >= heavyFailure || r.unresponsive:
		result.Status, result.Detail = history.CheckUnanswered, "no round got two answers"
		r.unresponsive = r.unresponsive || !r.responds()
	default:
		result.Status, result.Detail = history.CheckSkipped, "no round could be run"
		x.RemarkIf(x.unanswered > 0, fmt.Sprintf("rounds lost to a failed request: %d", x.unanswered))
	}
	for _, remark := range x.remarks {
		result.Detail += "; " + remark
	}
	r.RecordCheck(result)
}

// Do gives other work a Race's buyers and time limit, and records no race.
func (r *Runner) Do(ctx context.Context, work func(*Race)) {
	if r.Monitor.Await(ctx) && !r.unresponsive {
		work(r.newRace(ctx))
	}
}

// Context ends when the run is interrupted.
func (x *Race) Context() context.Context { return x.ctx }

// CanContinue reports whether another round may start.
func (x *Race) CanContinue() bool {
	return x.ctx.Err() == nil && !x.OutOfTime() && x.failureWeight < maxFailureWeight && x.Monitor.IsLive(buyer.AnyNode)
}

// NeedsRound reports whether to start another round, if n answered ones are enough.
func (x *Race) NeedsRound(n int) bool { return x.answered < n && x.CanContinue() }

// OutOfTime reports whether the race has used up its time.
func (x *Race) OutOfTime() bool { return x.Now() > x.deadline }

// TimeLimitText says that a race has used up its time.
func (r *Runner) TimeLimitText() string {
	return fmt.Sprintf("the judge's own time limit of %v ran out", r.TimeLimit)
}

// Wait is Env.WaitFor, but does not use up the race's time.
func (x *Race) Wait(what string, until time.Duration) bool {
	x.deadline += max(0, until-x.Now())
	return x.WaitFor(x.ctx, what, until)
}

// RemarkIf returns the condition. If that is true, the report says what the race did not cover, and why.
func (x *Race) RemarkIf(condition bool, remark string) bool {
	if condition && !slices.Contains(x.remarks, remark) {
		x.remarks = append(x.remarks, remark)
	}
	return condition
}

// LacksUsers reports, and remarks, that fewer than n users are left for the races.
func (x *Race) LacksUsers(n int) bool {
	return x.RemarkIf(x.Pool.Spare() < n, "the dataset has too few users for more")
}

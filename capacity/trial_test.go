package capacity

import (
	"testing"
	"time"

	"flashjudge/api/food"
	"flashjudge/history"
)

// steadyEvidence is 100 buyers, 10 ms apart, who log in within 1 ms.
func steadyEvidence() Evidence {
	e := Evidence{Buyers: 100, Right: 100}
	for user := range int32(100) {
		at := time.Duration(user) * 10 * ms
		e.Ops = append(e.Ops, history.Op{User: user, Phase: history.Rush, Start: at, End: at + ms})
	}
	return e
}

func TestWhyATrialMisses(t *testing.T) {
	eachOp := func(change func(op *history.Op)) func(*Evidence) {
		return func(e *Evidence) {
			for i := range e.Ops {
				change(&e.Ops[i])
			}
		}
	}
	busyWorker := history.Load{Missed: 1, Workers: []history.Worker{{Busy: 0.95}}}
	for name, c := range map[string]struct {
		change       func(*Evidence)
		miss         Miss
		judgeLimited bool
	}{
		"accuracy just met":      {func(e *Evidence) { e.Right = 99 }, 0, false},
		"p99 just met":           {eachOp(func(op *history.Op) { op.End = op.Start + testLimit }), 0, false},
		"a violation":            {func(e *Evidence) { *e = Evidence{Violated: true, Load: busyWorker} }, RuleBroken, false},
		"low accuracy":           {func(e *Evidence) { e.Right = 98 }, Inaccurate, false},
		"a high p99":             {eachOp(func(op *history.Op) { op.End += testLimit }), TooSlow, false},
		"timeouts":               {eachOp(func(op *history.Op) { op.Reason = history.Timeout }), TooSlow, false},
		"a growing backlog":      {eachOp(func(op *history.Op) { op.End += op.Start / 20 }), BacklogGrew, false},
		"stopped early":          {func(e *Evidence) { e.Abandoned = true }, FellBehind, false},
		"an unsent request":      {func(e *Evidence) { e.Ops[0].Reason = history.JudgeLimit }, NotSent, true},
		"a busy worker":          {func(e *Evidence) { e.Load = busyWorker }, FellBehind, true},
		"buyers that start late": {eachOp(func(op *history.Op) { op.WaitMicros = 200_000 }), TooSlow, true},
	} {
		e := steadyEvidence()
		c.change(&e)
		got := Limits{API: food.API, MaxP99: testLimit, MinAccuracy: 0.99}.Judge(Attempt{Rate: 100}, e)
		if got.Miss != c.miss || got.Passed != (c.miss == 0) || got.JudgeLimited != c.judgeLimited {
			t.Errorf("%s: miss %d, passed %v, judge-limited %v", name, got.Miss, got.Passed, got.JudgeLimited)
		}
	}
}

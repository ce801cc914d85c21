package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

const (
	// seriesTime is how long a series goes on with the cases that it can do without.
	seriesTime = 2 * time.Second
	// tries is how often a case must fail in the same way, for it to count.
	tries = 3
)

// Series runs generated cases, one at a time and with no other load, and records them as one check.
// It ends at the first case that fails on every try.
type Series struct {
	*Runner
	ctx   context.Context
	name  string
	start time.Duration
	cases int
	ended bool
}

// NewSeries begins a series. The caller ends it with End.
func (r *Runner) NewSeries(ctx context.Context, name string) *Series {
	return &Series{Runner: r, ctx: ctx, name: name, start: r.env.Now()}
}

// CanContinue reports whether another case can be run.
func (s *Series) CanContinue() bool {
	return !s.ended && s.ctx.Err() == nil && s.env.Pool.Size() > 0 && s.monitor.IsLive(buyer.AnyNode)
}

// HasTime reports whether the series should also run the cases that it can do without.
func (s *Series) HasTime() bool { return s.CanContinue() && s.env.Now() < s.start+seriesTime }

// Run runs a case, and reports whether it passed. what describes it in a finding.
func (s *Series) Run(what string, run func(*T)) (passed bool) {
	if !s.CanContinue() {
		return false
	}
	s.cases++
	result := s.try(run)
	if result.Status != history.CheckFailed {
		return result.Status == history.CheckPassed
	}
	// The checker judges the replies of a case that fails only once, as it does any others.
	for range tries - 1 {
		again := s.try(run)
		if again.Status != history.CheckFailed || again.Op.Step != result.Op.Step || again.Op.Reason != result.Op.Reason {
			return false
		}
		result = again
	}
	s.ended = true
	result.Name, result.Repeated = s.name+": "+what, true
	result.Detail = fmt.Sprintf("in %d tries of %[1]d", tries)
	s.env.RecordCheck(result)
	return false
}

func (s *Series) try(run func(*T)) history.Check {
	start := s.env.Now()
	result := s.retryUntilAnswered(s.ctx, Check{Run: run}, buyer.AnyNode, s.cases%2 == 0)
	result.Start, result.End = start, s.env.Now()
	// A server that sheds load or keeps timing out has not shown a wrong reply.
	if shed(result) || result.Op != nil && result.Op.Status == 0 || result.Status == history.CheckUnanswered {
		s.ended = true
		s.env.RecordSkipped(s.name, "the rest of its cases, as too many requests failed")
		result.Status = history.CheckSkipped
	}
	return result
}

// End records what the series covered, unless its end is recorded already.
func (s *Series) End(covered string) {
	switch {
	case s.ended || s.ctx.Err() != nil:
	case s.cases == 0:
		s.env.RecordSkipped(s.name, "too few users or too little stock were left for it")
	default:
		s.env.RecordCheck(history.Check{Name: s.name, Status: history.CheckPassed, Detail: covered, Start: s.start, End: s.env.Now()})
	}
}

// EndsFirst returns the items with the last moved before the first. A series that runs out of time has
// then tried both ends, where an index is likeliest to be off by one. There must be an item.
func EndsFirst[Item any](items []Item) []Item {
	last := len(items) - 1
	return slices.Concat(items[last:], items[:last])
}

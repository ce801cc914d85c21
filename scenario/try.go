package scenario

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"flashjudge/history"
)

// A check has gone unanswered when the same request of it has, this many times.
const (
	mostUnknowns = 20
	mostTimeouts = 4
	maxLapses    = 4
	// mostTries bounds a check that keeps failing, but never for long at the same request.
	mostTries  = 300
	longestGap = 40 * time.Millisecond
)

// Try runs a check in every variant until one fails, records it, and returns the record.
func (r *Run) Try(ctx context.Context, c Check) history.Check {
	nodes, ways := r.Nodes(), []bool{false, true}
	if c.Once || c.Sells && r.sale.Room() < r.shape.Plenty*len(nodes) {
		nodes, ways = []int{AnyNode}, ways[:1]
	}
	result, start := history.Check{Status: history.CheckPassed}, r.Now()
	for i := 0; i < len(nodes)*len(ways) && result.Status == history.CheckPassed; i++ {
		result = r.tryUntilAnswered(ctx, c, nodes[i/len(ways)], ways[i%len(ways)])
	}
	result.Name, result.Start, result.End = c.Name, start, r.Now()
	r.Record(result)
	return result
}

// Record adds the result of a check to the history.
func (r *Run) Record(c history.Check) {
	c.Phase = r.phase()
	r.Recorder.With(func(h *history.History) { h.Checks = append(h.Checks, c) })
}

// tryUntilAnswered starts over with fresh users whenever an outcome is unknown.
func (r *Run) tryUntilAnswered(ctx context.Context, c Check, node int, inHeader bool) history.Check {
	var stuck history.Check
	var gap time.Duration
	furthest, unknowns, timeouts, lapses := 0, 0, 0, 0
	for range mostTries {
		if !Pause(ctx, time.Duration(unknowns)*5*time.Millisecond) {
			return history.Check{Status: history.CheckSkipped, Detail: "the run was stopped"}
		}
		r.AwaitServer(ctx)
		if !r.isLive(node) {
			return history.Check{Status: history.CheckSkipped, Detail: "the node had stopped answering"}
		}
		t := &Trial{Run: r, node: node, inHeader: inHeader, gap: gap}
		// Slow is not wrong, so the last try gets much longer, and so do all once one has needed that.
		if timeouts == mostTimeouts-1 || r.slowReply.Load() > 0 {
			t.timeout = r.patience() + r.backlog()
		}
		t.run(c)
		if t.throttled() {
			gap = min(2*gap+time.Millisecond, longestGap)
		}
		if t.timeout > 0 && !t.unknown && t.slowest > r.Settings.Timeout {
			r.slowReply.Store(int64(t.slowest))
		}
		switch {
		case !t.Over():
			return history.Check{Status: history.CheckPassed}
		case t.last.Status == history.CheckSkipped && unknowns > 0:
			return history.Check{Status: history.CheckUnanswered, Detail: t.last.Detail + " to try again after: " + stuck.Actual}
		case !t.unknown:
			return t.last
		case t.last.Op.Failure == history.JudgeLimit:
			return history.Check{Status: history.CheckUnanswered, Detail: t.last.Actual}
		case t.lapsed:
			lapses++
			if lapses == maxLapses || r.holdAdvice.Load() != nil {
				return history.Check{Status: history.CheckUnanswered, Detail: r.adviseLongerHold(t.slowest)}
			}
			continue
		case t.requests < furthest:
			continue
		case t.requests > furthest:
			furthest, unknowns, timeouts = t.requests, 0, 0
		}
		stuck = t.last
		unknowns++
		if r.timedOut(stuck.Op) {
			timeouts++
		}
		if unknowns == mostUnknowns || timeouts == mostTimeouts {
			return r.failIfLive(ctx, stuck, unknowns)
		}
	}
	return history.Check{Status: history.CheckUnanswered, Detail: "too many requests failed, such as: " + stuck.Actual}
}

// failIfLive returns a check that kept failing at one request, unless the last try was the node's end.
func (r *Run) failIfLive(ctx context.Context, stuck history.Check, tries int) history.Check {
	r.AwaitServer(ctx)
	if !r.isLive(int(stuck.Op.Node)) {
		return history.Check{Status: history.CheckSkipped, Detail: "the node had stopped answering"}
	}
	stuck.Detail = fmt.Sprintf("tried %d times", tries)
	return stuck
}

// adviseLongerHold gives the same advice for every check whose holds expired before it was done.
func (r *Run) adviseLongerHold(latency time.Duration) string {
	const requestsPerHold = 15 // more than any check sends while it has a hold
	enough := max(requestsPerHold*latency, 2*r.Settings.Hold).Truncate(time.Second) + time.Second
	advice := fmt.Sprintf("the holds expired first, as requests take up to %v. Give the server and the judge a longer --hold, such as %v",
		latency.Round(time.Millisecond), enough)
	r.holdAdvice.CompareAndSwap(nil, &advice)
	return *r.holdAdvice.Load()
}

func (t *Trial) throttled() bool {
	return t.unknown && (t.last.Op.Status == http.StatusTooManyRequests || t.last.Op.Status == http.StatusServiceUnavailable)
}

func (t *Trial) run(c Check) {
	t.client = t.Engine.NewClient()
	c.Run(t)
	for _, b := range t.buyers {
		b.finish()
	}
	t.client.Hangup()
}

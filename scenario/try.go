package scenario

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"flashjudge/internal/history"
)

// A check has gone unanswered when the same request of it has, this many times.
const (
	mostUnknowns = 20
	mostTimeouts = 4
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
	result := history.Check{Status: history.Passed}
	for i := 0; i < len(nodes)*len(ways) && result.Status == history.Passed; i++ {
		result = r.tryUntilAnswered(ctx, c, nodes[i/len(ways)], ways[i%len(ways)])
	}
	result.Name = c.Name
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
	furthest, unknowns, timeouts := 0, 0, 0
	for range mostTries {
		if !Pause(ctx, time.Duration(unknowns)*5*time.Millisecond) {
			return history.Check{Status: history.Skipped, Detail: "the run was stopped"}
		}
		t := &Trial{Run: r, node: node, inHeader: inHeader, gap: gap}
		if t.run(c); t.throttled() {
			gap = min(2*gap+time.Millisecond, longestGap)
		}
		switch {
		case !t.Over():
			return history.Check{Status: history.Passed}
		case t.last.Status == history.Skipped && unknowns > 0:
			return history.Check{Status: history.Unanswered, Detail: t.last.Detail + " to try again after: " + stuck.Actual}
		case !t.unknown:
			return t.last
		case t.last.Op.Failure == history.JudgeLimit:
			return history.Check{Status: history.Unanswered, Detail: t.last.Actual}
		case t.requests < furthest:
			continue
		case t.requests > furthest:
			furthest, unknowns, timeouts = t.requests, 0, 0
		}
		stuck = t.last
		if unknowns++; stuck.Op.Failure == history.Timeout {
			timeouts++
		}
		if t.late() && unknowns >= mostTimeouts {
			return history.Check{Status: history.Unanswered, Detail: "its holds lapsed before it was done; use a longer --hold"}
		}
		if unknowns == mostUnknowns || timeouts == mostTimeouts {
			stuck.Detail = fmt.Sprintf("tried %d times", unknowns)
			return stuck
		}
	}
	return history.Check{Status: history.Unanswered, Detail: "too many requests failed, such as: " + stuck.Actual}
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

package capacity

import (
	"slices"
	"time"

	"flashjudge/history"
)

// Limiter describes a rate limiter that let a burst through, and then steadily rejected or queued
// buyers. Its burst allowance can let a short trial pass at a rate that a long sale would not.
type Limiter struct {
	// Sustained is the buyers a second that it served once the allowance was used up.
	Sustained float64 `json:"sustained"`
	// Allowance is how many buyers it took beyond that rate.
	Allowance float64 `json:"allowance"`
	// Queued says that it delayed buyers, and did not reject them.
	Queued bool `json:"queued,omitempty"`
}

const (
	minServed    = 40
	minAllowance = 0.15 // in seconds of the sustained rate
)

// queueingLimiter returns nil unless the server kept up until the given visit, and then served
// buyers more slowly than they came without failing any.
func (l *load) queueingLimiter(first int) *Limiter {
	after := load{visits: l.visits[first:]}
	if len(after.visits) < minServed || growth(after.visits) == 0 || slices.ContainsFunc(after.visits, func(v visit) bool { return v.failed }) {
		return nil
	}
	limiter := &Limiter{Sustained: after.throughput(), Queued: true}
	limiter.Allowance = float64(first) - limiter.Sustained*(l.visits[first].end-l.visits[0].end).Seconds()
	if limiter.Allowance < 2*minAllowance*limiter.Sustained { // any server absorbs a short queue
		return nil
	}
	return limiter
}

// rejectingLimiter returns nil unless the trial clearly shows a limiter that rejects buyers.
func (l *load) rejectingLimiter(ops []history.Op) *Limiter {
	const (
		minWindow = 150 * time.Millisecond
		// A server whose visits slow down by more is rejecting buyers because its queue is full.
		maxSlowdown = 50 * time.Millisecond
	)
	first := slices.IndexFunc(l.visits, func(v visit) bool { return v.failed })
	if first < 1 {
		return nil
	}
	began := l.visits[0].due
	from, to := l.visits[first].end, l.visits[len(l.visits)-1].due
	before, after := l.visits[:first], l.visits[first:]
	if to-from < minWindow || quantile(after, 0.5, visit.length) > quantile(before, 0.25, visit.length)+maxSlowdown {
		return nil
	}
	var answered, failed [3]int
	limited := l.limitedSteps()
	for i := range ops {
		if op := &ops[i]; inVisit(op) && limited(op.Step) && op.End >= from && op.End < to {
			third := 3 * (op.End - from) / (to - from)
			if op.Answered() {
				answered[third]++
			} else {
				failed[third]++
			}
		}
	}
	if slices.Min(answered[:]) == 0 || slices.Min(failed[:]) == 0 { // an outage, which is not steady
		return nil
	}
	served := float64(answered[0]+answered[1]+answered[2]) * l.visitsPerRequest(before)
	limiter := &Limiter{Sustained: served / (to - from).Seconds()}
	limiter.Allowance = float64(len(before)) - limiter.Sustained*(from-began).Seconds()
	if served < minServed || limiter.Allowance < minAllowance*limiter.Sustained {
		return nil
	}
	return limiter
}

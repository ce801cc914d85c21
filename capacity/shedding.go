package capacity

import (
	"slices"
	"time"

	"flashjudge/history"
)

// Shedding describes a rate limiter that let a burst through, and then turned buyers away steadily
// or made them queue. A short trial can pass on such an allowance at a rate that a long sale
// could not keep up.
type Shedding struct {
	// Sustained is the buyers a second that it served once the allowance was spent.
	Sustained float64 `json:"sustained"`
	// Allowance is how many buyers it took beyond that rate.
	Allowance float64 `json:"allowance"`
	// Queued says that it delayed buyers, and did not turn them away.
	Queued bool `json:"queued,omitempty"`
}

const (
	leastServed    = 40
	leastAllowance = 0.15 // in seconds of the sustained rate
)

// queueing returns nil unless the server kept up until the visit given, and from then on served
// buyers more slowly than they came while it failed none.
func (c *crowd) queueing(first int) *Shedding {
	after := crowd{visits: c.visits[first:]}
	if len(after.visits) < leastServed || growth(after.visits) == 0 || slices.ContainsFunc(after.visits, func(v visit) bool { return v.failed }) {
		return nil
	}
	s := &Shedding{Sustained: after.throughput(), Queued: true}
	s.Allowance = float64(first) - s.Sustained*(c.visits[first].end-c.visits[0].end).Seconds()
	if s.Allowance < 2*leastAllowance*s.Sustained { // any server absorbs a short queue
		return nil
	}
	return s
}

// shedding returns nil unless the trial shows a limiter beyond doubt.
func (c *crowd) shedding(ops []history.Op) *Shedding {
	const (
		leastWindow = 150 * time.Millisecond
		// A server that sheds because its queue is full has grown slower, and serves less for it.
		mostSlowing = 50 * time.Millisecond
	)
	first := slices.IndexFunc(c.visits, func(v visit) bool { return v.failed })
	if first < 1 {
		return nil
	}
	began, from, to := c.visits[0].due, c.visits[first].end, c.visits[len(c.visits)-1].due
	before, after := c.visits[:first], c.visits[first:]
	if to-from < leastWindow || quantile(after, 0.5, visit.length) > quantile(before, 0.25, visit.length)+mostSlowing {
		return nil
	}
	var answered, failed [3]int
	limited := c.limited()
	for i := range ops {
		if op := &ops[i]; ofVisit(op) && limited(op.Step) && op.End >= from && op.End < to {
			if third := 3 * (op.End - from) / (to - from); op.Answered() {
				answered[third]++
			} else {
				failed[third]++
			}
		}
	}
	if slices.Min(answered[:]) == 0 || slices.Min(failed[:]) == 0 { // an outage, which is not steady
		return nil
	}
	served := float64(answered[0]+answered[1]+answered[2]) * c.worth(before)
	s := &Shedding{Sustained: served / (to - from).Seconds()}
	s.Allowance = float64(len(before)) - s.Sustained*(from-began).Seconds()
	if served < leastServed || s.Allowance < leastAllowance*s.Sustained {
		return nil
	}
	return s
}

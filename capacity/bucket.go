package capacity

import (
	"math"
	"slices"
	"time"
)

// slowerBucketFits reports whether bucketFits holds for any refill rate up to the one given. If
// there are several misses, one of them may have had another cause.
func (s *Search) slowerBucketFits(maxRefill float64, misses []Trial) bool {
	const steps = 30
	for i := range misses {
		emptied := misses
		if len(misses) > 1 {
			emptied = slices.Concat(misses[:i], misses[i+1:])
		}
		for step := steps; step > 0; step-- {
			if s.bucketFits(maxRefill*float64(step)/steps, emptied) {
				return true
			}
		}
	}
	return false
}

// bucketFits reports whether a token bucket that gains refill buyers a second could have let every
// passed trial through, and yet have run out in the emptied trials.
func (s *Search) bucketFits(refill float64, emptied []Trial) bool {
	const measuringError = 1.2
	// An empty bucket lets buyers through no faster than it refills.
	if slices.ContainsFunc(emptied, func(t Trial) bool { return t.overloadThroughput() > measuringError*refill }) {
		return false
	}
	ranOut := func(t Trial) bool {
		return slices.ContainsFunc(emptied, func(e Trial) bool { return e.Uptime == t.Uptime })
	}
	// The bucket holds no more than had been taken from it when it ran out.
	size := math.Inf(1)
	b := bucket{refill: refill}
	for _, t := range s.Trials {
		b.begin(t)
		if ranOut(t) {
			size = min(size, measuringError*b.taken)
		}
		b.finish(t)
	}
	b = bucket{refill: refill}
	for _, t := range s.Trials {
		b.begin(t)
		if t.Passed && b.taken > size {
			return false
		}
		b.finish(t)
		if ranOut(t) || b.taken > size {
			b.taken = size
		}
	}
	return true
}

// bucket simulates a token bucket from trial to trial. It is full at each start of the server.
type bucket struct {
	refill float64 // buyers a second
	taken  float64 // how many buyers it is short of full
	now    Uptime
}

// begin advances to the end of the part of a trial that the server kept up with.
func (b *bucket) begin(t Trial) {
	if t.Restarts != b.now.Restarts {
		b.taken = 0
	}
	b.serve(0, t.Age-b.now.Age)
	b.now = t.Uptime
	b.serve(float64(t.Rate), t.keptUpFor())
}

// finish advances through the rest of the trial, in which the bucket gains nothing.
func (b *bucket) finish(t Trial) { b.serve(max(t.Throughput, b.refill), t.Took-t.keptUpFor()) }

func (b *bucket) serve(rate float64, d time.Duration) {
	d = max(0, d)
	b.taken = max(0, b.taken+(rate-b.refill)*d.Seconds())
	b.now.Age += d
}

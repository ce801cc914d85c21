package capacity

import "slices"

const (
	// passesPerMiss is how many full trials must pass to outweigh one miss at the same rate or a lower one.
	passesPerMiss = 2
	// minSustained is the share of a claimed rate that the server must be shown to keep up without
	// the help of a burst allowance.
	minSustained = 0.9
)

// support says whether the trials support a rate, or else what they lack.
type support uint8

const (
	supported support = iota
	needsMorePasses
	mayBeBurst
	aboveLimiter
)

// supports is the rule for what is claimed. The search reports the highest rate that passed and
// meets both of these conditions:
//
//  1. Each of the server's misses at this rate or a lower one is outweighed by two full trials that
//     passed at this rate or a higher one.
//  2. The passes do not depend on a rate limiter's burst allowance. This rate is no higher than a
//     limiter was measured to sustain. Unless two trials agree on that measurement, no token bucket
//     that refills at under 90% of this rate could have produced the passes and the misses above
//     it, even if one of those misses was chance. A server that never missed at a higher rate has
//     shown no limiter.
func (s *Search) supports(rate int) support {
	var passes, misses int
	var higherMisses []Trial
	for _, t := range s.counted() {
		switch {
		case t.Passed && !t.Short && t.Rate >= rate:
			passes++
		case t.serverMissed() && t.Rate <= rate:
			misses++
		case t.serverMissed():
			higherMisses = append(higherMisses, t)
		}
	}
	ceiling, agreed := s.ceiling()
	switch {
	case ceiling > 0 && rate >= ceiling:
		return aboveLimiter
	case passes < passesPerMiss*misses:
		return needsMorePasses
	case !agreed && len(higherMisses) > 0 && s.slowerBucketFits(minSustained*float64(rate), higherMisses):
		return mayBeBurst
	}
	return supported
}

// claim returns the highest rate that passed and that the trials support, or zero.
func (s *Search) claim() (rate int) {
	for _, t := range s.counted() {
		if t.Passed && t.Rate > rate && s.supports(t.Rate) == supported {
			rate = t.Rate
		}
	}
	return rate
}

// ceiling returns the lowest rate that a limiter was measured not to sustain, or zero, and whether
// a second trial agrees. A measurement is ignored if a limiter of that rate could not have let the
// other trials pass.
func (s *Search) ceiling() (rate int, agreed bool) {
	const measuringError = 1.1
	misses := slices.DeleteFunc(s.counted(), func(t Trial) bool {
		// A slow judge can look like a queue, but only the server rejects buyers.
		rejected := !t.Passed && t.Limiter != nil && !t.Limiter.Queued
		return !t.overloaded() || !t.serverMissed() && !rejected
	})
	var single, repeated []int
	for _, t := range misses {
		if t.Limiter == nil || !s.bucketFits(measuringError*t.Limiter.Sustained, []Trial{t}) {
			continue
		}
		agrees := func(other Trial) bool {
			ratio := other.overloadThroughput() / t.Limiter.Sustained
			return other.Uptime != t.Uptime && ratio <= measuringError && ratio >= 1/measuringError
		}
		above := int(t.Limiter.Sustained) + 1
		switch {
		case slices.ContainsFunc(misses, agrees):
			repeated = append(repeated, above)
		case !t.Limiter.Queued: // one queue may have been a brief slowdown
			single = append(single, above)
		}
	}
	switch {
	case len(repeated) > 0:
		return slices.Max(repeated), true
	case len(single) > 0:
		return slices.Min(single), false
	}
	return 0, false
}

// Bound is what kept a search from claiming a higher rate.
type Bound string

// The bounds. With any but Server, the server's limit is at least the rate found.
const (
	Server  Bound = "server"
	Judge   Bound = "judge"
	Dataset Bound = "dataset"
	// Unsettled is a search that was stopped, or whose trials kept contradicting each other.
	Unsettled Bound = "unsettled"
)

// Result is where a search ended.
type Result struct {
	// Rate is the highest that passed and that the trials support, and Missed the lowest above it
	// that did not pass. Zero means none.
	Rate   int   `json:"rate"`
	Missed int   `json:"missed_rate"`
	Bound  Bound `json:"bound"`
	// Brief says that only a short trial passed at Rate or above.
	Brief bool `json:"brief,omitempty"`
	// Limiter says that Missed is what a rate limiter sustained once its burst allowance was used up.
	Limiter bool `json:"limiter,omitempty"`
	// SlowStart says that the server missed a rate soon after a start, and kept up with it later.
	SlowStart bool `json:"slow_start,omitempty"`
}

// Result summarises the trials. ended says that Step asked for no more.
func (s *Search) Result(ended bool) Result {
	b := s.bracket()
	r := Result{Rate: s.claim(), Missed: b.missed, Bound: Dataset, Limiter: b.limiter, SlowStart: s.startsSlowly()}
	r.Brief = r.Rate > 0
	for _, t := range s.counted() {
		switch {
		case t.Passed && !t.Short && t.Rate >= r.Rate:
			r.Brief = false
		case !t.Passed && t.Rate > r.Rate && !r.Limiter && (r.Missed == 0 || t.Rate < r.Missed):
			r.Missed = t.Rate
		}
	}
	closed := b.missed > r.Rate && (adjacent(r.Rate, b.missed) || float64(b.missed) <= near*float64(r.Rate))
	switch {
	case !ended:
		r.Bound = Unsettled
	case closed && b.byServer == 0:
		r.Bound = Judge
	case closed && b.whenWarm:
		r.Bound = Server
	case s.outOfTrials() || s.maxPassLength(b.proven) >= maxStretch*s.Length:
		r.Bound = Unsettled
	}
	return r
}

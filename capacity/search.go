// Package capacity finds the highest rate of buyers that a server keeps up with, and what a sale
// then needs. It sends no requests: Search picks the next trial, and Limits judges its result.
package capacity

import (
	"math"
	"slices"
	"time"
)

const (
	firstRate = 25
	// The search ends when the rates of a pass and a miss differ by no more than the factor resolution.
	resolution = 1.06
	// A miss confirms the lowest miss if its rate is at most near times as high.
	near = 1.1
	// margin aims a trial just under the throughput of an overloaded server.
	margin = 0.96
	// The remaining buyers are shared among trialsAhead trials.
	trialsAhead = 4
	maxTrials   = 40
	// To outlast a burst allowance, a trial may run for maxStretch times its set length.
	maxStretch = 8

	lengthUnit  = 100 * time.Millisecond
	shortLength = 500 * time.Millisecond
	// MinTrial is the least time in which a growing backlog can be told from noise.
	MinTrial = time.Second
)

// Budget is how many buyers the test data can serve.
type Budget struct {
	Buyers int
	// Renews says that the server can be restarted, and can then serve Buyers again.
	Renews bool
	// Left is how many buyers it can serve without a restart.
	Left int
}

// Search raises the rate with short trials until one misses, then narrows the range with full ones.
type Search struct {
	// Length is that of a full trial, where the budget allows.
	Length time.Duration
	Trials []Trial
}

// bracket is the range in which the limit seems to lie. It only guides the search: see supports for
// what is claimed. A rate of zero means none.
type bracket struct {
	missed int // the lowest rate that missed, unless a later full trial passed at or above it
	proven int // the highest full trial that passed, below missed
	passed int // the highest trial of any length that passed, below missed
	// misses counts the misses at or near missed, and byServer those that were not the judge's.
	misses, byServer int
	// whenWarm says that one of these misses came after WarmAge.
	whenWarm bool
	// limiter says that missed is the measured rate of a rate limiter, and not the rate of a trial.
	limiter bool
}

func (s *Search) bracket() (b bracket) {
	trials := s.counted()
	ceiling, _ := s.ceiling()
	var misses []Trial
	b.missed = ceiling
	for i, t := range trials {
		overrules := func(later Trial) bool { return later.Passed && !later.Short && later.Rate >= t.Rate }
		if t.Passed || slices.ContainsFunc(trials[i:], overrules) {
			continue
		}
		misses = append(misses, t)
		if b.missed == 0 || t.Rate < b.missed {
			b.missed = t.Rate
		}
	}
	for _, t := range trials {
		if t.Passed && (b.missed == 0 || t.Rate < b.missed) {
			b.passed = max(b.passed, t.Rate)
			if !t.Short {
				b.proven = max(b.proven, t.Rate)
			}
		}
	}
	for _, t := range misses {
		if float64(t.Rate) <= near*float64(b.missed) {
			b.misses++
			b.whenWarm = b.whenWarm || t.Age >= WarmAge
			if !t.JudgeLimited {
				b.byServer++
			}
		}
	}
	if ceiling > 0 && b.missed == ceiling {
		// A measured limiter settles the limit, as two misses of a warm server do.
		b.limiter, b.whenWarm = true, true
		b.misses += 2
		b.byServer += 2
	}
	return b
}

// adjacent reports whether no rate between the two is worth a trial.
func adjacent(low, high int) bool { return high <= max(low+1, int(math.Ceil(float64(low)*resolution))) }

// Step returns the warm-up or the trial to run now, or false if the search is over. If it needs
// more buyers than are left, the caller must restart the server and call Step again.
func (s *Search) Step(budget Budget, now Uptime) (Attempt, bool) {
	next, more := s.Next(budget)
	if !more {
		return next, false
	}
	if warm, needed := s.warmUp(next, budget, now); needed {
		return warm, true
	}
	// Warm-ups may have used more stock than expected, and would do so again after a restart.
	tried := slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.Restarts == now.Restarts && !t.WarmUp })
	if next.Buyers() > budget.Left && now.Restarts > 0 && !tried {
		next.Length = time.Duration(budget.Left) * time.Second / time.Duration(next.Rate)
		return next, next.Length >= shortLength
	}
	return next, true
}

// Next returns the next trial, ignoring warm-ups, or false if the search is over.
func (s *Search) Next(budget Budget) (Attempt, bool) {
	if budget.Renews {
		budget.Buyers -= int(warmUpShare * float64(budget.Buyers))
	}
	if s.outOfTrials() {
		return Attempt{}, false
	}
	b := s.bracket()
	affordable := func(a Attempt) bool { return a.Rate > 0 && a.Buyers() <= budget.Buyers }
	if next := s.explore(b, budget); affordable(next) {
		return next, true
	}
	next := s.confirm(b, budget)
	return next, affordable(next)
}

func (s *Search) outOfTrials() bool {
	n := 0
	for _, t := range s.Trials {
		if !t.WarmUp {
			n++
		}
	}
	return n >= maxTrials
}

// explore returns a trial that narrows the bracket or settles it. Its rate is zero if none does.
func (s *Search) explore(b bracket, budget Budget) Attempt {
	switch {
	case b.missed == 0:
		return s.climb(b, budget)
	case adjacent(b.proven, b.missed):
		if b.misses >= 2 && (b.whenWarm || b.byServer == 0) {
			return Attempt{}
		}
		// One miss may be chance, and a miss soon after a start may be due to a cold server.
		again := s.full(b.missed, budget)
		again.needsWarm = b.byServer > 0 && !b.whenWarm
		return again
	case adjacent(b.passed, b.missed):
		return s.full(b.passed, budget)
	}
	// With too few buyers for the best guess, any rate above what has passed is still informative.
	rate := s.narrow(b)
	if highest := maxRate(budget); rate > highest && !adjacent(b.passed, highest) {
		rate = highest
	}
	return s.full(rate, budget)
}

// confirm returns a trial that gives the best full pass the support that it lacks. Its rate is zero
// if none does.
func (s *Search) confirm(b bracket, budget Budget) Attempt {
	rate := b.proven
	switch s.supports(rate) {
	case needsMorePasses:
		return s.full(rate, budget)
	case mayBeBurst:
		// A server with no burst allowance misses at once at twice the rate. Showing that twice
		// takes fewer buyers than a longer trial.
		overload := Attempt{Rate: 2 * rate, Length: shortLength, Short: true}
		if b.limiter { // measure it again
			overload = s.full(3*rate, budget)
		}
		made := slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return t.Rate != overload.Rate })
		if overload.Buyers() <= budget.Buyers && (len(made) == 0 || len(made) == 1 && !made[0].Passed) {
			return overload
		}
		longest := s.maxPassLength(rate)
		length := min(2*longest, maxStretch*s.Length, lengthFor(budget.Buyers, rate))
		if length > longest {
			return Attempt{Rate: rate, Length: length}
		}
	case supported, aboveLimiter:
	}
	return Attempt{}
}

// maxPassLength returns the length of the longest trial that passed at a rate.
func (s *Search) maxPassLength(rate int) (length time.Duration) {
	for _, t := range s.counted() {
		if t.Passed && t.Rate == rate {
			length = max(length, t.Length)
		}
	}
	return length
}

func maxRate(budget Budget) int { return int(float64(budget.Buyers) / MinTrial.Seconds()) }

// climb raises the rate, by a smaller factor once a trial uses a large part of the budget.
func (s *Search) climb(b bracket, budget Budget) Attempt {
	const cheap = 25 // a trial is cheap if the budget covers this many
	next := Attempt{Rate: max(firstRate, 4*b.passed), Length: shortLength, Short: true}
	if b.passed > 0 && next.Buyers()*cheap > budget.Buyers {
		next.Rate = 2 * b.passed
	}
	left := budget
	if !budget.Renews {
		left.Buyers -= next.Buyers()
	}
	if next.Rate <= maxRate(left) {
		return next
	}
	// A short trial would leave too few buyers to confirm it, so the rest go to a full trial.
	rate := min(next.Rate, maxRate(budget))
	if b.proven > 0 && adjacent(b.proven, rate) || rate < b.passed {
		return Attempt{}
	}
	return s.full(rate, budget)
}

// narrow picks a rate inside the bracket. Bisection would need too many buyers, so it starts from
// the throughput under overload, and moves from there by a factor that is squared each time.
func (s *Search) narrow(b bracket) int {
	trials := s.counted()
	last := trials[len(trials)-1]
	stride := resolution
	for i := len(trials) - 2; i >= 0 && trials[i].Passed == last.Passed && !trials[i].Short; i-- {
		stride *= stride
	}
	middle := math.Sqrt(float64(b.passed) * float64(b.missed))
	guess := margin * last.Throughput
	var rate float64
	switch overloaded := last.overloaded(); {
	case b.limiter:
		rate = max(margin*float64(b.missed), float64(b.passed)*resolution)
	case last.Passed:
		rate = min(float64(b.passed)*stride, max(middle, float64(b.passed)*resolution))
	case overloaded && guess > float64(b.passed):
		rate = min(guess, float64(b.missed)/stride)
	case b.passed == 0:
		rate = float64(b.missed) / 4
	case overloaded && guess*near*near < float64(b.passed): // throughput collapsed, so it is no guide
		rate = middle
	case overloaded:
		rate = min(float64(b.passed)*resolution, middle)
	default:
		rate = max(float64(b.missed)/stride, middle)
	}
	return max(b.passed+1, min(int(math.Ceil(rate)), b.missed-1))
}

// full returns a trial of the set length, where the budget allows. Once a longer trial has missed,
// later ones are as long, since a shorter pass would not overrule that miss.
func (s *Search) full(rate int, budget Budget) Attempt {
	buyers, length := budget.Buyers, s.Length
	if !budget.Renews {
		buyers /= trialsAhead
	}
	for _, t := range s.counted() {
		if t.serverMissed() {
			length = max(length, t.Length)
		}
	}
	return Attempt{Rate: rate, Length: max(MinTrial, min(length.Truncate(lengthUnit), lengthFor(buyers, rate)))}
}

// lengthFor returns how long that many buyers last at a rate.
func lengthFor(buyers, rate int) time.Duration {
	return (time.Duration(buyers) * time.Second / time.Duration(max(1, rate))).Truncate(lengthUnit)
}

// BuyersNeeded returns a budget in which a search would most likely get past where this one ended.
func (s *Search) BuyersNeeded(renews bool) int {
	const factorIfNoMiss, trials = 4, 2 * trialsAhead
	b := s.bracket()
	rate := b.missed
	if rate == 0 {
		rate = max(firstRate, factorIfNoMiss*b.passed)
	}
	one := Attempt{Rate: rate, Length: s.Length}.Buyers()
	if renews {
		return 2 * one // enough for a longer trial, and for warm-ups
	}
	return trials * one
}

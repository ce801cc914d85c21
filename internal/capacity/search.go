// Package capacity finds the highest rate of buyers that a server keeps up with, and what a sale
// then needs. It sends nothing: it says which trial to make next, and reads what came of one.
package capacity

import (
	"math"
	"slices"
	"time"
)

const (
	firstRate = 25
	// step is how close a pass and a miss must lie for the search to end.
	step = 1.06
	// near is how far above the lowest miss another miss still bears it out.
	near = 1.1
	// margin aims a trial just under the throughput that an overloaded server showed.
	margin = 0.96
	// trialsAhead is how many trials the buyers that are left are shared among.
	trialsAhead = 4
	mostTrials  = 30

	scoutLength = 500 * time.Millisecond
	// ShortestTrial is the least time in which a growing backlog can be told from noise.
	ShortestTrial = time.Second
)

// Attempt is a trial to make.
type Attempt struct {
	Rate   int           `json:"rate"` // buyers a second
	Length time.Duration `json:"length_ns"`
	// Scout marks a brief trial, which looks for the limit's whereabouts at a low cost in buyers.
	Scout bool `json:"scout"`
}

// Buyers returns how many buyers the attempt takes.
func (a Attempt) Buyers() int { return int(float64(a.Rate) * a.Length.Seconds()) }

// Outcome is what the search needs to know of a trial.
type Outcome struct {
	Attempt
	Passed bool `json:"passed"`
	// Throughput is the buyers a second that the server got through.
	Throughput float64 `json:"throughput"`
	// JudgeLimited says that a miss may be the judge's own slowness.
	JudgeLimited bool      `json:"judge_limited"`
	Shedding     *Shedding `json:"shedding,omitempty"`
}

// Budget is how many buyers there are users and goods for.
type Budget struct {
	Buyers int
	// Renews says that every trial can have them all, as the server can be started afresh.
	Renews bool
}

// Search climbs with brief trials until one misses, then closes in with full ones.
type Search struct {
	// Length is that of a full trial, where the budget allows.
	Length time.Duration
	Trials []Outcome
}

// bracket is what the trials show so far. A rate of zero is none.
type bracket struct {
	proven int // the highest full trial that passed
	passed int // the highest trial of any length that passed, below missed
	missed int // the lowest miss above proven; one below it was a hiccup
	// misses counts those at or near missed, and byServer the ones that were not the judge's.
	misses, byServer int
	// limiter says that missed is a ceiling, and no trial's rate.
	limiter bool
}

// ceiling returns the least rate that a limiter was seen not to sustain, or zero. A reading that
// some pass contradicts is ignored.
func (s *Search) ceiling() (rate int) {
	for _, t := range s.Trials {
		if t.Passed || t.Shedding == nil {
			continue
		}
		if !slices.ContainsFunc(s.Trials, func(o Outcome) bool { return o.Passed && !t.Shedding.explains(o.Attempt) }) {
			rate = max(rate, int(t.Shedding.Sustained)+1)
		}
	}
	return rate
}

func (s *Search) bracket() (b bracket) {
	ceiling := s.ceiling()
	b.missed = ceiling
	for _, t := range s.Trials {
		if t.Passed && !t.Scout && (ceiling == 0 || t.Rate < ceiling) {
			b.proven = max(b.proven, t.Rate)
		}
	}
	for _, t := range s.Trials {
		if !t.Passed && t.Rate > b.proven && (b.missed == 0 || t.Rate < b.missed) {
			b.missed = t.Rate
		}
	}
	for _, t := range s.Trials {
		switch {
		case t.Passed && (b.missed == 0 || t.Rate < b.missed):
			b.passed = max(b.passed, t.Rate)
		case !t.Passed && t.Rate > b.proven && float64(t.Rate) <= near*float64(b.missed):
			if b.misses++; !t.JudgeLimited {
				b.byServer++
			}
		}
	}
	if b.limiter = ceiling > 0 && b.missed == ceiling; b.limiter {
		b.misses, b.byServer = b.misses+2, b.byServer+2
	}
	return b
}

// adjacent reports whether no rate between the two is worth a trial.
func adjacent(low, high int) bool { return high <= max(low+1, int(math.Ceil(float64(low)*step))) }

// Next returns the trial to make, or false if the search is over.
func (s *Search) Next(budget Budget) (Attempt, bool) {
	var next Attempt
	switch b := s.bracket(); {
	case len(s.Trials) >= mostTrials:
	case b.missed == 0:
		next = s.climb(b, budget)
	case adjacent(b.proven, b.missed):
		if b.misses < 2 { // one miss may be a hiccup
			next = s.full(b.missed, budget)
		}
	case adjacent(b.passed, b.missed):
		next = s.full(b.passed, budget)
	default:
		// With too few buyers for the best guess, any rate above what has passed still tells more.
		rate := s.narrow(b)
		if most := mostRate(budget); rate > most && !adjacent(b.passed, most) {
			rate = most
		}
		next = s.full(rate, budget)
	}
	return next, next.Rate > 0 && next.Buyers() <= budget.Buyers
}

func mostRate(budget Budget) int { return int(float64(budget.Buyers) / ShortestTrial.Seconds()) }

// climb takes smaller strides as overshooting gets dear.
func (s *Search) climb(b bracket, budget Budget) Attempt {
	const cheap = 25 // a trial is cheap if the budget has room for this many
	next := Attempt{Rate: max(firstRate, 4*b.passed), Length: scoutLength, Scout: true}
	if b.passed > 0 && next.Buyers()*cheap > budget.Buyers {
		next.Rate = 2 * b.passed
	}
	left := budget
	if !budget.Renews {
		left.Buyers -= next.Buyers()
	}
	if next.Rate <= mostRate(left) {
		return next
	}
	// A scout would leave too few buyers to bear it out, so the last go to a full trial.
	rate := min(next.Rate, mostRate(budget))
	if b.proven > 0 && adjacent(b.proven, rate) || rate < b.passed {
		return Attempt{}
	}
	return s.full(rate, budget)
}

// narrow picks a rate inside the bracket. Halving it would cost more buyers than there are, so it
// starts from the throughput under overload, and moves from there in strides that double.
func (s *Search) narrow(b bracket) int {
	last, stride := s.Trials[len(s.Trials)-1], step
	for i := len(s.Trials) - 2; i >= 0 && s.Trials[i].Passed == last.Passed && !s.Trials[i].Scout; i-- {
		stride *= stride
	}
	middle := math.Sqrt(float64(b.passed) * float64(b.missed))
	guess := margin * last.Throughput
	var rate float64
	switch overloaded := last.Throughput*step < float64(last.Rate); {
	case b.limiter:
		rate = max(margin*float64(b.missed), float64(b.passed)*step)
	case last.Passed:
		rate = min(float64(b.passed)*stride, max(middle, float64(b.passed)*step))
	case overloaded && guess > float64(b.passed):
		rate = min(guess, float64(b.missed)/stride)
	case b.passed == 0:
		rate = float64(b.missed) / 4
	case overloaded && guess*near*near < float64(b.passed): // it collapsed, which says little
		rate = middle
	case overloaded:
		rate = min(float64(b.passed)*step, middle)
	default:
		rate = max(float64(b.missed)/stride, middle)
	}
	return max(b.passed+1, min(int(math.Ceil(rate)), b.missed-1))
}

func (s *Search) full(rate int, budget Budget) Attempt {
	buyers := budget.Buyers
	if !budget.Renews {
		buyers /= trialsAhead
	}
	affordable := time.Duration(buyers) * time.Second / time.Duration(max(1, rate))
	return Attempt{Rate: rate, Length: max(ShortestTrial, min(s.Length, affordable).Truncate(100*time.Millisecond))}
}

// Bound is what kept a search from a higher rate.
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
	// Rate is the highest that passed, and Missed the lowest above it that did not. Zero is none.
	Rate   int   `json:"rate"`
	Missed int   `json:"missed_rate"`
	Bound  Bound `json:"bound"`
	// Brief says that only a scout passed at Rate.
	Brief bool `json:"brief,omitempty"`
	// Limiter says that Missed is what a rate limiter sustained once its allowance for bursts was spent.
	Limiter bool `json:"limiter,omitempty"`
}

// Result sums up the trials. ended says that Next had no more to ask for.
func (s *Search) Result(ended bool) Result {
	b := s.bracket()
	r := Result{Rate: b.passed, Missed: b.missed, Bound: Dataset, Brief: b.passed > b.proven, Limiter: b.limiter}
	closed := b.missed > 0 && (adjacent(b.passed, b.missed) || float64(b.missed) <= near*float64(b.passed))
	switch {
	case !ended:
		r.Bound = Unsettled
	case closed && b.byServer == 0:
		r.Bound = Judge
	case closed:
		r.Bound = Server
	case len(s.Trials) >= mostTrials:
		r.Bound = Unsettled
	}
	return r
}

// BuyersNeeded returns a budget in which a search would most likely get past where this one ended.
func (s *Search) BuyersNeeded(renews bool) int {
	const unknownStretch, trials = 4, 2 * trialsAhead
	b := s.bracket()
	rate := b.missed
	if rate == 0 {
		rate = max(firstRate, unknownStretch*b.passed)
	}
	one := Attempt{Rate: rate, Length: s.Length}.Buyers()
	if renews {
		return one
	}
	return trials * one
}

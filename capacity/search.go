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
	mostTrials  = 40
	// maxStretch is how many times its set length a trial may last, to outlast a burst allowance.
	maxStretch = 8

	lengthUnit  = 100 * time.Millisecond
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
	// WarmUp marks load that only prepares the server for a trial.
	WarmUp bool `json:"warm_up,omitempty"`

	// needsWarm marks a trial that must wait until the server has reached WarmAge.
	needsWarm bool
}

// Buyers returns how many buyers the attempt takes.
func (a Attempt) Buyers() int { return int(float64(a.Rate) * a.Length.Seconds()) }

// Outcome is what the search needs to know of a trial.
type Outcome struct {
	Attempt
	// Uptime is when the trial began.
	Uptime
	Passed bool `json:"passed"`
	// Took and OverloadedAt are as in Flow.
	Took         time.Duration  `json:"took_ns"`
	OverloadedAt *time.Duration `json:"overloaded_at_ns,omitempty"`
	// Throughput is the buyers a second that the server got through.
	Throughput float64 `json:"throughput"`
	// JudgeLimited says that a miss may be the judge's own slowness.
	JudgeLimited bool      `json:"judge_limited"`
	Shedding     *Shedding `json:"shedding,omitempty"`
}

func (o Outcome) serverMissed() bool { return !o.Passed && !o.JudgeLimited }

func (o Outcome) overloaded() bool { return o.Throughput*step < float64(o.Rate) }

// held returns how long the server kept up with the trial.
func (o Outcome) held() time.Duration {
	if o.Passed || o.OverloadedAt == nil {
		return min(o.Length, o.Took)
	}
	return *o.OverloadedAt
}

// overloadThroughput returns the buyers a second that the server got through once it no longer
// kept up, or zero if that was too short a time to tell.
func (o Outcome) overloadThroughput() float64 {
	rest := o.Took - o.held()
	switch {
	case o.Shedding != nil:
		return o.Shedding.Sustained
	case o.OverloadedAt == nil || rest < scoutLength/2:
		return 0
	}
	return (o.Throughput*o.Took.Seconds() - float64(o.Rate)*o.held().Seconds()) / rest.Seconds()
}

// Budget is how many buyers there are users and goods for.
type Budget struct {
	Buyers int
	// Renews says that the server can be started afresh, and then has room for Buyers again.
	Renews bool
	// Left is how many buyers the server has room for now.
	Left int
}

// Search climbs with brief trials until one misses, then closes in with full ones.
type Search struct {
	// Length is that of a full trial, where the budget allows.
	Length time.Duration
	Trials []Outcome
}

// bracket is where the limit seems to lie. It guides the search, and claims nothing. A rate of zero is none.
type bracket struct {
	missed int // the lowest miss that no later full trial has made good
	proven int // the highest full trial that passed, below missed
	passed int // the highest trial of any length that passed, below missed
	// misses counts those at or near missed, and byServer the ones that were not the judge's.
	misses, byServer int
	// whenWarm says that one of these misses came after WarmAge.
	whenWarm bool
	// limiter says that missed is a ceiling, and no trial's rate.
	limiter bool
}

func (s *Search) bracket() (b bracket) {
	trials := s.counted()
	ceiling, _ := s.ceiling()
	var misses []Outcome
	b.missed = ceiling
	for i, t := range trials {
		madeGood := func(later Outcome) bool { return later.Passed && !later.Scout && later.Rate >= t.Rate }
		if t.Passed || slices.ContainsFunc(trials[i:], madeGood) {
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
			if !t.Scout {
				b.proven = max(b.proven, t.Rate)
			}
		}
	}
	for _, t := range misses {
		if float64(t.Rate) <= near*float64(b.missed) {
			b.misses, b.whenWarm = b.misses+1, b.whenWarm || t.Age >= WarmAge
			if !t.JudgeLimited {
				b.byServer++
			}
		}
	}
	if ceiling > 0 && b.missed == ceiling {
		b.limiter, b.whenWarm, b.misses, b.byServer = true, true, b.misses+2, b.byServer+2
	}
	return b
}

// adjacent reports whether no rate between the two is worth a trial.
func adjacent(low, high int) bool { return high <= max(low+1, int(math.Ceil(float64(low)*step))) }

// Step returns the warm-up or the trial to make now, or false if the search is over. If it takes
// more buyers than are left, the server must be started afresh and Step called again.
func (s *Search) Step(budget Budget, now Uptime) (Attempt, bool) {
	next, more := s.Next(budget)
	if !more {
		return next, false
	}
	if warm, needed := s.warmUp(next, budget, now); needed {
		return warm, true
	}
	// Warm-ups may have taken more goods than expected, and would do so again after a restart.
	tried := slices.ContainsFunc(s.Trials, func(t Outcome) bool { return t.Restarts == now.Restarts && !t.WarmUp })
	if next.Buyers() > budget.Left && now.Restarts > 0 && !tried {
		next.Length = time.Duration(budget.Left) * time.Second / time.Duration(next.Rate)
		return next, next.Length >= scoutLength
	}
	return next, true
}

// Next returns the next trial, warm-ups aside, or false if the search is over.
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
	return n >= mostTrials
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
		// One miss may be a hiccup, and misses soon after a start may be a cold server's.
		again := s.full(b.missed, budget)
		again.needsWarm = b.byServer > 0 && !b.whenWarm
		return again
	case adjacent(b.passed, b.missed):
		return s.full(b.passed, budget)
	}
	// With too few buyers for the best guess, any rate above what has passed still tells more.
	rate := s.narrow(b)
	if most := mostRate(budget); rate > most && !adjacent(b.passed, most) {
		rate = most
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
		// A server with no allowance gives way at once to twice the rate. It takes few buyers to show
		// that twice, where a longer trial takes many.
		overload := Attempt{Rate: 2 * rate, Length: scoutLength, Scout: true}
		if b.limiter { // measure it again
			overload = s.full(3*rate, budget)
		}
		made := slices.DeleteFunc(slices.Clone(s.Trials), func(t Outcome) bool { return t.Rate != overload.Rate })
		if overload.Buyers() <= budget.Buyers && (len(made) == 0 || len(made) == 1 && !made[0].Passed) {
			return overload
		}
		longest := s.longestPass(rate)
		length := min(2*longest, maxStretch*s.Length, lengthFor(budget.Buyers, rate))
		if length > longest {
			return Attempt{Rate: rate, Length: length}
		}
	case supported, aboveLimiter:
	}
	return Attempt{}
}

// longestPass returns the length of the longest trial that passed at a rate.
func (s *Search) longestPass(rate int) (length time.Duration) {
	for _, t := range s.counted() {
		if t.Passed && t.Rate == rate {
			length = max(length, t.Length)
		}
	}
	return length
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
	trials := s.counted()
	last, stride := trials[len(trials)-1], step
	for i := len(trials) - 2; i >= 0 && trials[i].Passed == last.Passed && !trials[i].Scout; i-- {
		stride *= stride
	}
	middle := math.Sqrt(float64(b.passed) * float64(b.missed))
	guess := margin * last.Throughput
	var rate float64
	switch overloaded := last.overloaded(); {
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

// full returns a trial of the set length, where the budget allows. Once a longer trial has missed,
// later ones are as long, since a shorter pass would not make that miss good.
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
	return Attempt{Rate: rate, Length: max(ShortestTrial, min(length.Truncate(lengthUnit), lengthFor(buyers, rate)))}
}

// lengthFor returns how long so many buyers last at a rate.
func lengthFor(buyers, rate int) time.Duration {
	return (time.Duration(buyers) * time.Second / time.Duration(max(1, rate))).Truncate(lengthUnit)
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
		return 2 * one // room for a longer trial, and for warm-ups
	}
	return trials * one
}

package capacity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/history"
)

// model is a simulated server that sustains limit buyers a second. Each buyer makes one request.
type model struct {
	limit float64
	// burst is a token bucket's size, in seconds of the limit.
	burst float64
	// sheds rejects the buyers who would have to queue.
	sheds bool
	// For coldFor after each start, the limit is multiplied by coldShare and replies take coldDelay longer.
	coldFor, coldDelay time.Duration
	coldShare          float64
	// pauseChance is the share of trials in which the server stops for 300 ms.
	pauseChance float64

	random   *rand.Rand
	restarts int
	free     time.Duration // the age at which the bucket is full again
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// serve returns how long a buyer waits who comes at that age of the server, and whether it is served.
func (m *model) serve(at time.Duration) (wait time.Duration, served bool) {
	limit, delay := m.limit, ms
	if at < m.coldFor {
		limit *= m.coldShare
		delay += m.coldDelay
	}
	queue := max(0, m.free-at-seconds(m.burst))
	if m.sheds && queue > 20*ms {
		return ms, false
	}
	m.free = max(m.free, at) + seconds(1/limit)
	return queue + delay, true
}

// try runs a trial that requires a p99 of testLimit, an accuracy of 99% and a backlog that does not grow.
func (m *model) try(a Attempt, now Uptime) Trial {
	if now.Restarts != m.restarts {
		m.restarts = now.Restarts
		m.free = 0
	}
	pauseEnd := time.Duration(0)
	if m.random.Float64() < m.pauseChance {
		pauseEnd = 300*ms + time.Duration(m.random.Int64N(int64(a.Length)))
	}
	ops, affected := make([]history.Op, a.Buyers()), 0
	for i := range ops {
		at := time.Duration(i) * time.Second / time.Duration(a.Rate)
		wait, served := m.serve(now.Age + at)
		if at < pauseEnd && at >= pauseEnd-300*ms {
			wait += pauseEnd - at
		}
		ops[i] = history.Op{User: int32(i + 1), Phase: history.Rush, Start: at, End: at + wait}
		if !served {
			ops[i].Reason = history.BadStatus
		}
		if !served || wait > testLimit {
			affected++
		}
	}
	trial := measured(ops)
	trial.Passed = 100*affected <= len(ops) && trial.Growth == 0
	return trial
}

func describe(s *Search) string {
	var text strings.Builder
	for _, t := range s.Trials {
		fmt.Fprintf(&text, "\n%d/s for %v at %+v: passed %v, counts %v, kept up for %v, served %.0f/s, limiter %+v",
			t.Rate, t.Length, t.Uptime, t.Passed, t.Counts(s.startsSlowly()), t.keptUpFor(), t.Throughput, t.Limiter)
	}
	return text.String()
}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

// budget returns ample buyers, so few that the server must be restarted, or too few for a full search.
func (m *model) budget(seed uint64) (b Budget, scarce bool) {
	lasting := func(seconds float64) int { return int(m.limit * seconds) }
	switch {
	case seed%8 >= 6:
		return Budget{Buyers: lasting(between(m.random, 6, 20) + 4*m.burst), Renews: seed%16 >= 8}, true
	case seed%8 >= 3:
		return Budget{Buyers: lasting(between(m.random, 8, 30) + 8*m.burst), Renews: true}, false
	}
	return Budget{Buyers: lasting(400 + 40*m.burst)}, false
}

func passesAboveAndMissesBelow(s *Search, rate int) (passes, misses int) {
	for _, t := range s.counted() {
		if t.Passed && t.Rate >= rate {
			passes++
		} else if !t.Passed && t.Rate <= rate {
			misses++
		}
	}
	return passes, misses
}

func TestOnlySupportedRatesAreClaimed(t *testing.T) {
	const seeds, maxShare = 48, 1.12
	kinds := map[string]struct {
		vary func(*model)
		// minShare is the smallest part of the true limit that must be claimed, given enough buyers.
		minShare float64
		// overclaims is how many seeds may claim too much. Two pauses at the wrong moments can hide a limiter.
		overclaims int
	}{
		"steady":        {vary: func(*model) {}, minShare: 0.9},
		"cold and slow": {vary: func(m *model) { m.coldFor, m.coldShare, m.coldDelay = seconds(between(m.random, 1, 25)), 1, 200*ms }, minShare: 0.9},
		"cold and weak": {vary: func(m *model) {
			m.coldFor, m.coldShare = seconds(between(m.random, 1, 15)), between(m.random, 0.1, 0.7)
		}, minShare: 0.9},
		"burst of 0.5 s":    {vary: func(m *model) { m.burst = 0.5 }, minShare: 0.85},
		"burst of 2 s":      {vary: func(m *model) { m.burst = 2 }, minShare: 0.85},
		"burst of 5 s":      {vary: func(m *model) { m.burst = 5 }, minShare: 0.85},
		"burst of 20 s":     {vary: func(m *model) { m.burst = 20 }, minShare: 0.5},
		"noisy":             {vary: func(m *model) { m.pauseChance = 0.15 }},
		"noisy with bursts": {vary: func(m *model) { m.pauseChance, m.burst = 0.1, 2 }, overclaims: 1},
	}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			var shares []float64
			for seed := range uint64(seeds) {
				m := &model{random: rand.New(rand.NewPCG(seed, 0)), sheds: seed%2 == 0}
				m.limit = between(m.random, 30, 120)
				kind.vary(m)
				budget, scarce := m.budget(seed)
				s := drive(budget, m.try)
				r := s.Result(true)
				passes, misses := passesAboveAndMissesBelow(s, r.Rate)
				share := float64(r.Rate) / m.limit
				shares = append(shares, share)
				// If the buyers run out before any miss, a limiter has had no chance to show.
				unseen := scarce && r.Missed == 0 && r.Bound == Dataset
				over := share > maxShare && !unseen
				if over {
					kind.overclaims--
				}
				if over && kind.overclaims < 0 || !scarce && share < kind.minShare || passes < 2*misses {
					t.Errorf("seed %d, %+v: claimed %.2f of the limit, with %d passes above and %d misses below\n%+v\n%+v%s",
						seed, budget, share, passes, misses, *m, r, describe(s))
				}
			}
			slices.Sort(shares)
			t.Logf("claimed %.2f to %.2f of the limit, with a median of %.2f", shares[0], shares[seeds-1], shares[seeds/2])
			if shares[seeds/2] < 0.85 {
				t.Error("the median is too low")
			}
		})
	}
}

func TestOneHighMeasurementOfALimiterIsNotTrusted(t *testing.T) {
	m, misread := &model{limit: 60, burst: 2, sheds: true, random: rand.New(rand.NewPCG(1, 0))}, false
	s := drive(Budget{Buyers: 20_000}, func(a Attempt, now Uptime) Trial {
		o := m.try(a, now)
		if o.Limiter != nil && !misread {
			o.Limiter.Sustained = 84
			o.Throughput = 84
			misread = true
		}
		return o
	})
	if r := s.Result(true); !misread || !within(float64(r.Rate), m.limit, 0.1) {
		t.Errorf("got %+v from%s", r, describe(s))
	}
}

func TestABusyJudgeDoesNotHideALimiter(t *testing.T) {
	m := &model{limit: 60, burst: 2, sheds: true, random: rand.New(rand.NewPCG(1, 0))}
	s := drive(Budget{Buyers: 20_000}, func(a Attempt, now Uptime) Trial {
		o := m.try(a, now)
		o.JudgeLimited = !o.Passed
		return o
	})
	if r := s.Result(true); !within(float64(r.Rate), m.limit, 0.1) {
		t.Errorf("got %+v from%s", r, describe(s))
	}
}

func TestOnePassDoesNotOutweighSixMissesBelowIt(t *testing.T) {
	s := &Search{Length: 3 * time.Second}
	for i, rate := range []int{400, 1000, 500, 600, 700, 800, 900, 950} {
		s.Trials = append(s.Trials, Trial{Attempt: Attempt{Rate: rate, Length: s.Length}, Passed: i < 2, Took: s.Length,
			Uptime: Uptime{Restarts: i, Age: WarmAge}, OverloadedAt: new(time.Duration(0))})
	}
	if r := s.Result(true); r.Rate != 400 || r.Missed != 500 {
		t.Errorf("got %+v, want a rate of 400 and a miss at 500", r)
	}
}

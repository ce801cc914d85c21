package capacity

import (
	"slices"
	"time"
)

const (
	// WarmAge is how long after its start a server is assumed to have reached its full speed.
	WarmAge = 15 * time.Second
	// maxWarmUp is how long after a start a warm-up that misses is repeated.
	maxWarmUp = 30 * time.Second
	// warmUpShare is the part of a restarted server's buyers that trials leave for warm-ups.
	warmUpShare = 0.1
)

// Uptime says how long the server has been running.
type Uptime struct {
	// Restarts is how often the judge has restarted the server.
	Restarts int `json:"restarts"`
	// Age is the time since the latest start, or since the judge first reached the server.
	Age time.Duration `json:"server_age_ns"`
}

// Counts reports whether a trial is evidence of the server's capacity. A warm-up is not. Nor is a
// miss before WarmAge, if the server starts slowly, unless it shows a rate limiter.
func (t Trial) Counts(slowStart bool) bool {
	return !t.WarmUp && (t.Passed || t.Age >= WarmAge || !slowStart || t.Limiter != nil)
}

func (s *Search) counted() []Trial {
	slowStart := s.startsSlowly()
	return slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return !t.Counts(slowStart) })
}

// startsSlowly reports whether the server twice missed before WarmAge, and passed as hard a trial
// when it was older. One such miss may be chance.
func (s *Search) startsSlowly() bool {
	coldMisses := 0
	for _, miss := range s.Trials {
		passedOlder := func(t Trial) bool {
			return t.Passed && t.Age > miss.Age && t.Rate >= miss.Rate && t.Length >= miss.Length
		}
		if miss.serverMissed() && miss.Age < WarmAge && slices.ContainsFunc(s.Trials, passedOlder) {
			coldMisses++
		}
	}
	return coldMisses >= 2
}

// warmUp returns the load that the server needs before the next trial, or false if it is ready.
// Every start is followed by warm-ups until one passes. They go on until WarmAge if the server
// starts slowly, or if the trial is to settle the limit.
func (s *Search) warmUp(next Attempt, budget Budget, now Uptime) (Attempt, bool) {
	var last *Trial
	if n := len(s.Trials); n > 0 && s.Trials[n-1].Restarts == now.Restarts {
		last = &s.Trials[n-1]
	}
	missed := last != nil && last.WarmUp && !last.Passed
	var wait time.Duration
	if next.needsWarm || s.startsSlowly() {
		wait = WarmAge - now.Age
	}
	if last != nil && wait <= 0 && (!missed || now.Age >= maxWarmUp) {
		return Attempt{}, false
	}
	warm := Attempt{Rate: max(min(firstRate, next.Rate), s.bracket().passed/2), Length: max(shortLength, wait), WarmUp: true}
	if missed {
		warm.Rate = last.Rate
		warm.Length = max(wait, min(2*last.Length, maxWarmUp/10))
		if last.Throughput > 0 && last.overloaded() {
			warm.Rate = int(last.Throughput / 2)
		}
	}
	warm.Length = (warm.Length + shortLength - 1).Truncate(shortLength)
	// Half of the spare buyers are kept for any further warm-up.
	spare := budget.Buyers / trialsAhead
	if budget.Renews {
		spare = budget.Left - next.Buyers()
	}
	const minRate = 2 // one buyer in the shortest warm-up
	warm.Rate = max(minRate, min(warm.Rate, int(float64(spare/2)/warm.Length.Seconds())))
	return warm, warm.Buyers() <= min(spare, budget.Left-next.Buyers())
}

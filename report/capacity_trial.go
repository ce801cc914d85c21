package report

import (
	"fmt"

	"flashjudge/capacity"
)

// Trial is a trial of a capacity search, as the report shows it.
type Trial struct {
	capacity.Trial
	Started int `json:"buyers"`
	// Counted is false for a warm-up, and for an early miss of a server that starts slowly.
	Counted bool `json:"counted"`
	// Why is Miss in words.
	Why string `json:"miss,omitempty"`
}

// AddTrial records a trial that the search has judged.
func (c *Capacity) AddTrial(judged capacity.Trial) Trial {
	t := Trial{Trial: judged, Started: len(judged.Users), Counted: !judged.WarmUp}
	switch t.Miss {
	case capacity.RuleBroken:
		t.Why = "a rule was broken"
	case capacity.NotSent:
		t.Why = "the judge ran out of ports, file handles or memory"
	case capacity.Inaccurate:
		t.Why = "accuracy is under " + percent(c.MinAccuracy) +
			when(t.Bottleneck.ErrorCount() > 0, " ("+t.Bottleneck.Name+": "+listCounts(t.Bottleneck.Errors)+")")
	case capacity.TooSlow:
		t.Why = "p99 is over " + duration(c.P99(t.Steps[c.OverLimit(t.Steps)].Name))
	case capacity.BacklogGrew:
		t.Why = "the backlog grew by " + duration(t.Growth)
	case capacity.FellBehind:
		t.Why = "buyers arrived faster than they were served"
	}
	c.Trials = append(c.Trials, t)
	return t
}

// String returns the trial as a line of progress.
func (t Trial) String() string {
	return fmt.Sprintf("%s buyers/s for %v: p99 %s, %s", number(t.Rate), t.Length, duration(t.Slowest.P99), t.result())
}

// The states of a trial.
const (
	trialPassed = "passed"
	trialMissed = "missed"
	trialWarmUp = "warm-up"
	trialCold   = "missed soon after start"
)

func (t Trial) state() string {
	switch {
	case t.WarmUp:
		return trialWarmUp
	case t.Passed:
		return trialPassed
	case !t.Counted:
		return trialCold
	}
	return trialMissed
}

func (t Trial) result() string {
	return t.state() + when(!t.Passed, ": "+t.Why) + when(t.JudgeLimited, "; the judge was the bottleneck")
}

// stepsAreAlike reports whether most steps did nearly as badly as the bottleneck, as when they share a queue.
func (t Trial) stepsAreAlike() bool {
	errors := t.Bottleneck.ErrorCount()
	alike := 0
	for _, s := range t.Steps {
		if errors > 0 && 4*s.ErrorCount() >= errors || errors == 0 && 2*s.P90 >= t.Bottleneck.P90 {
			alike++
		}
	}
	return 2*alike > len(t.Steps)
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/capacity"
	"flashjudge/history"
)

// Trial is one rate that was tried.
type Trial struct {
	capacity.Outcome
	Started  int     `json:"buyers"`
	Accuracy float64 `json:"accuracy"`
	// Counted is false for a warm-up, and for a miss while a server that starts slowly was cold.
	Counted bool `json:"counted"`
	// Miss says why it did not pass.
	Miss  string `json:"miss,omitempty"`
	Steps []Step `json:"steps"`

	// slowest is the step nearest its limit on p99, or furthest over it. weakest is the same,
	// unless errors cost the trial its accuracy; then it is the step with most.
	slowest, weakest Step
}

// Evidence is what a trial left behind.
type Evidence struct {
	Ops  []history.Op
	Load history.Load
	Flow capacity.Flow
	// Uptime is when the trial began.
	Uptime capacity.Uptime
	// Of the Buyers that the checker counted, Right got the right outcome.
	Buyers, Right int
	// Violated says that a rule was broken, and Abandoned that the trial was cut short as hopeless.
	Violated, Abandoned bool
}

// AddTrial holds a trial to the limits, and records how it fared.
func (c *Capacity) AddTrial(a capacity.Attempt, e Evidence) Trial {
	t := Trial{Outcome: capacity.Outcome{Attempt: a, Uptime: e.Uptime, Took: e.Flow.Took,
		Throughput: e.Flow.Throughput, OverloadedAt: e.Flow.OverloadedAt, Shedding: e.Flow.Shedding},
		Started: len(e.Flow.Users), Counted: !a.WarmUp, Accuracy: max(0, min(1, ratio(e.Right, e.Buyers)))}
	t.Steps = slices.DeleteFunc(Measure(c.api, e.Ops, nil).Steps, func(s Step) bool { return s.kind == history.ListAll })
	inaccurate := t.Accuracy < c.MinAccuracy
	t.slowest, t.weakest = c.worst(t.Steps, false), c.worst(t.Steps, inaccurate)
	slow := slices.IndexFunc(t.Steps, func(s Step) bool { return !s.Gate(c.limit(s)).Passed })
	unsent := slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Unsent > 0 })
	switch {
	case e.Violated:
		t.Miss = "a rule was broken"
	case unsent:
		t.Miss = "the judge ran out of ports, file handles or memory"
	case inaccurate:
		t.Miss = "accuracy is under " + percent(c.MinAccuracy) + when(t.weakest.ErrorCount() > 0, " ("+t.weakest.Name+": "+kinds(t.weakest.Errors)+")")
	case slow >= 0:
		t.Miss = "p99 is over " + span(c.limit(t.Steps[slow]))
	case e.Flow.Growth > 0:
		t.Miss = "the backlog grew by " + span(e.Flow.Growth)
	case e.Abandoned || e.Load.Missed > 0:
		t.Miss = "buyers were served more slowly than they came"
	}
	if t.Passed = t.Miss == ""; !t.Passed && !e.Violated {
		t.JudgeLimited = unsent || e.Flow.Lateness > c.StepLimit(c.api.Step(history.Login))/2 ||
			slices.ContainsFunc(e.Load.Workers, limitedByJudge)
	}
	c.Trials = append(c.Trials, t)
	return t
}

// StepLimit returns the limit on a step's p99.
func (c *Capacity) StepLimit(step history.Step) time.Duration {
	return c.limit(Step{Name: c.api.Endpoint(step).Name})
}

func (c *Capacity) limit(s Step) time.Duration { return cmp.Or(c.StepP99[s.Name], c.MaxP99) }

func (c *Capacity) worst(steps []Step, byErrors bool) Step {
	if len(steps) == 0 {
		return Step{}
	}
	strain := func(s Step) float64 {
		const rare = 5 // a step that so few take has a p99 of chance, which counts only if it misses
		if s.Requests*rare < steps[0].Requests && s.P99 <= c.limit(s) {
			return 0
		}
		return float64(s.P99) / float64(c.limit(s))
	}
	return slices.MaxFunc(steps, func(a, b Step) int {
		if byErrors && a.ErrorCount() != b.ErrorCount() {
			return cmp.Compare(a.ErrorCount(), b.ErrorCount())
		}
		return cmp.Compare(strain(a), strain(b))
	})
}

// String gives the trial as a line of progress.
func (t Trial) String() string {
	return fmt.Sprintf("%s buyers/s for %v: p99 %s, %s", count(t.Rate), t.Length, span(t.slowest.P99), t.result())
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
	return t.state() + when(!t.Passed, ": "+t.Miss) + when(t.JudgeLimited, "; the judge was the limit")
}

// alike reports whether most steps fared nearly as badly as the weakest, as when they share one queue.
func (t Trial) alike() bool {
	n, byErrors := 0, t.weakest.ErrorCount() > 0
	for _, s := range t.Steps {
		if byErrors && 4*s.ErrorCount() >= t.weakest.ErrorCount() || !byErrors && 2*s.P90 >= t.weakest.P90 {
			n++
		}
	}
	return 2*n > len(t.Steps)
}

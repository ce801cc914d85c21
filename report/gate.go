package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// Gates are what a run must reach beyond being correct.
type Gates struct {
	MinScore    *int    `json:"min_score,omitempty"`    // nil for no gate
	MinAccuracy float64 `json:"min_accuracy,omitempty"` // zero for no gate
	// MaxP99 holds for every step that has no limit of its own in StepP99. Zero is no gate.
	MaxP99  time.Duration            `json:"max_p99_ns,omitempty"`
	StepP99 map[string]time.Duration `json:"step_p99_ns,omitempty"`
	// The score may fall short of Baseline's by the share MaxRegression. Nil is no gate.
	Baseline      *Baseline `json:"baseline,omitempty"`
	MaxRegression float64   `json:"max_regression,omitempty"`
}

// Gate is how a run fared at one gate. Limit and Actual are in orders a second, a share, or
// milliseconds.
type Gate struct {
	Name    string  `json:"name"`
	Passed  bool    `json:"passed"`
	Step    string  `json:"step,omitempty"`
	Limit   float64 `json:"limit"`
	Actual  float64 `json:"actual"`
	Summary string  `json:"summary"`
	// Inconclusive marks a miss that may be due to the judge's own slowness, or to an unsteady baseline.
	Inconclusive bool `json:"inconclusive,omitempty"`
}

// The names of the gates.
const (
	scoreGate      = "min-score"
	accuracyGate   = "min-accuracy"
	regressionGate = "max-regression"
	latencyGate    = "max-p99"
)

// ApplyGates holds the run to the gates and records how it fared.
func (r *Report) ApplyGates(g Gates) {
	r.Gates, r.applied = []Gate{}, g
	if g.MinScore != nil {
		r.Gates = append(r.Gates, r.scoreGate(scoreGate, *g.MinScore, ""))
	}
	if g.MinAccuracy > 0 {
		r.Gates = append(r.Gates, r.accuracyGate(g.MinAccuracy))
	}
	if g.Baseline != nil {
		r.Gates = append(r.Gates, r.regressionGate(g.Baseline, g.MaxRegression))
	}
	r.Gates = append(r.Gates, r.latencyGates(g)...)
	for i := range r.Gates {
		switch gate := &r.Gates[i]; {
		case r.Rush.Orders == 0:
			gate.Passed, gate.Summary = false, "nothing to measure: the rush has no confirmed order"
		case !gate.Passed && !gate.Inconclusive && r.judgeMayExplain(*gate) && r.Verdict != checker.Fail:
			gate.Inconclusive = true
			gate.Summary += "; inconclusive, as the judge was the limit"
		}
	}
}

func (r *Report) scoreGate(name string, least int, origin string) Gate {
	g := Gate{Name: name, Passed: r.Score >= least, Limit: float64(least), Actual: float64(r.Score)}
	g.Summary = fmt.Sprintf("score %s reaches %s%s", count(r.Score), count(least), origin)
	if !g.Passed {
		g.Summary = fmt.Sprintf("score %s is %s short of %s%s", count(r.Score), count(least-r.Score), count(least), origin)
	}
	return g
}

func (r *Report) accuracyGate(least float64) Gate {
	g := Gate{Name: accuracyGate, Passed: r.Accuracy >= least, Limit: least, Actual: r.Accuracy}
	g.Summary = fmt.Sprintf("accuracy %s reaches %s", percent(r.Accuracy), percent(least))
	if !g.Passed {
		g.Summary = fmt.Sprintf("accuracy %s is %.3g points short of %s", percent(r.Accuracy), 100*(least-r.Accuracy), percent(least))
	}
	return g
}

func (r *Report) latencyGates(g Gates) []Gate {
	var gates []Gate
	unmet := maps.Clone(g.StepP99)
	for _, s := range r.Steps {
		// The administrator's list is no buyer's step: the rush asks for it a few times, to be refused.
		if limit := cmp.Or(g.StepP99[s.Name], g.MaxP99); limit > 0 && s.kind != history.ListAll {
			gates = append(gates, s.Gate(limit))
			delete(unmet, s.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unmet)) {
		gates = append(gates, Step{Name: name}.Gate(unmet[name]))
	}
	if len(gates) == 0 && g.MaxP99 > 0 {
		gates = append(gates, Step{}.Gate(g.MaxP99))
	}
	return gates
}

// Gate holds the step's p99 to a limit. A request that timed out is over any limit, however short
// the timeout.
func (s Step) Gate(limit time.Duration) Gate {
	g := Gate{Name: latencyGate, Step: s.Name, Limit: milliseconds(limit), Actual: milliseconds(s.P99)}
	switch {
	case s.Requests == 0:
		g.Summary = "nothing to measure: the rush sent no such request"
	case s.timesOut():
		g.Summary = fmt.Sprintf("p99 is a timeout, so not within %s: %s of %s timed out",
			span(limit), count(s.Timeouts()), counted(s.Requests, "request"))
	case s.P99 > limit:
		g.Summary = fmt.Sprintf("p99 %s is %s over %s", span(s.P99), span(s.P99-limit), span(limit))
	default:
		g.Passed, g.Summary = true, fmt.Sprintf("p99 %s is within %s", span(s.P99), span(limit))
	}
	return g
}

// timesOut reports whether too few requests ended in time to have a p99.
func (s Step) timesOut() bool { return s.Requests-s.Timeouts() < rankOf(s.Requests, 99) }

func (g Gate) title() string {
	if g.Step == "" {
		return g.Name
	}
	return g.Name + " " + g.Step
}

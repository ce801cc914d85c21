package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/report/traffic"
)

// Gates are what a run must reach beyond being correct.
type Gates struct {
	MinScore    *int    `json:"min_score,omitempty"`    // nil for no gate
	MinAccuracy float64 `json:"min_accuracy,omitempty"` // zero for no gate
	// MaxP99 applies to every step that has no limit of its own in StepP99. Zero means no gate.
	MaxP99  time.Duration            `json:"max_p99_ns,omitempty"`
	StepP99 map[string]time.Duration `json:"step_p99_ns,omitempty"`
	// The score may fall short of Baseline's by the share MaxRegression. Nil means no gate.
	Baseline      *Baseline `json:"baseline,omitempty"`
	MaxRegression float64   `json:"max_regression,omitempty"`
}

// Gate is the result of one gate. Limit and Actual are in orders a second, a share, or
// milliseconds.
type Gate struct {
	Name    string  `json:"name"`
	Passed  bool    `json:"passed"`
	Step    string  `json:"step,omitempty"`
	Limit   float64 `json:"limit"`
	Actual  float64 `json:"actual"`
	Summary string  `json:"summary"`
	// Inconclusive marks a miss that may be due to the judge's own slowness, or to variation between the baseline's runs.
	Inconclusive bool `json:"inconclusive,omitempty"`
}

// The names of the gates.
const (
	scoreGate      = "min-score"
	accuracyGate   = "min-accuracy"
	regressionGate = "max-regression"
	latencyGate    = "max-p99"
)

// ApplyGates compares the run with the gates, and replaces r.Gates with the results.
func (r *Report) ApplyGates(g Gates) {
	r.applied = g
	r.Gates = []Gate{}
	if g.MinScore != nil {
		r.Gates = append(r.Gates, r.scoreGate(scoreGate, *g.MinScore, ""))
	}
	// The races may use up a shop's given items or its users, and that is not its fault.
	isShop := r.Shop != nil
	if g.MinAccuracy > 0 && (!isShop || r.Rush.Buyers > 0) {
		r.Gates = append(r.Gates, r.accuracyGate(g.MinAccuracy))
	}
	if g.Baseline != nil {
		r.Gates = append(r.Gates, r.regressionGate(g.Baseline, g.MaxRegression))
	}
	r.Gates = append(r.Gates, r.latencyGates(g)...)
	for i := range r.Gates {
		switch gate := &r.Gates[i]; {
		case r.Rush.Orders == 0 && (!isShop || gate.Name != accuracyGate):
			gate.Passed = false
			gate.Inconclusive = isShop
			gate.Summary = "nothing to measure: the rush has no confirmed order"
		case !gate.Passed && !gate.Inconclusive && r.Verdict != checker.Fail && r.judgeMayExplain(*gate):
			gate.Inconclusive = true
			gate.Summary += "; inconclusive, because the judge was the bottleneck"
		}
	}
}

func (r *Report) scoreGate(name string, minScore int, origin string) Gate {
	g := Gate{Name: name, Passed: r.Score >= minScore, Limit: float64(minScore), Actual: float64(r.Score)}
	g.Summary = fmt.Sprintf("score %s %s %s%s", number(r.Score), g.comparison(number(minScore-r.Score)), number(minScore), origin)
	return g
}

func (r *Report) accuracyGate(minAccuracy float64) Gate {
	g := Gate{Name: accuracyGate, Passed: r.Accuracy >= minAccuracy, Limit: minAccuracy, Actual: r.Accuracy}
	shortfall := fmt.Sprintf("%.3g points", 100*(minAccuracy-r.Accuracy))
	g.Summary = fmt.Sprintf("accuracy %s %s %s", percent(r.Accuracy), g.comparison(shortfall), percent(minAccuracy))
	return g
}

func (g Gate) comparison(shortfall string) string {
	if g.Passed {
		return "reaches"
	}
	return "is " + shortfall + " short of"
}

func (r *Report) latencyGates(g Gates) []Gate {
	var gates []Gate
	notCalled := maps.Clone(g.StepP99)
	for _, s := range r.Steps {
		// The rush asks for the list of all orders only as a probe, so that step has no gate.
		if limit := cmp.Or(g.StepP99[s.Name], g.MaxP99); limit > 0 && s.Kind != history.ListAll {
			gates = append(gates, p99Gate(s, limit))
			delete(notCalled, s.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(notCalled)) {
		gates = append(gates, p99Gate(traffic.Step{Name: name}, notCalled[name]))
	}
	if len(gates) == 0 && g.MaxP99 > 0 {
		gates = append(gates, p99Gate(traffic.Step{}, g.MaxP99))
	}
	return gates
}

func p99Gate(s traffic.Step, limit time.Duration) Gate {
	g := Gate{Name: latencyGate, Passed: s.Within(limit), Step: s.Name, Limit: traffic.Milliseconds(limit), Actual: traffic.Milliseconds(s.P99)}
	switch {
	case s.Requests == 0:
		g.Summary = "nothing to measure: the rush sent no such request"
	case s.P99TimedOut():
		g.Summary = fmt.Sprintf("p99 is not within %s: %s of %s timed out",
			duration(limit), number(s.Timeouts()), Count(s.Requests, "request"))
	case s.P99 > limit:
		g.Summary = fmt.Sprintf("p99 %s is %s over %s", duration(s.P99), duration(s.P99-limit), duration(limit))
	default:
		g.Summary = fmt.Sprintf("p99 %s is within %s", duration(s.P99), duration(limit))
	}
	return g
}

func (g Gate) p99Limit() time.Duration {
	return time.Duration(math.Round(g.Limit * float64(time.Millisecond)))
}

func (g Gate) title() string { return strings.TrimSpace(g.Name + " " + g.Step) }

// outcome returns how the gate ended, as a word and a colour.
func (g Gate) outcome() (string, Tone) {
	switch {
	case g.Passed:
		return "passed", Good
	case g.Inconclusive:
		return "inconclusive", Warn
	}
	return "missed", Bad
}

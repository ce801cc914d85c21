package report

import (
	"fmt"
	"math"
)

// Baseline is the figures of the earlier run that a score is compared with.
type Baseline struct {
	Score int `json:"score"`
	// Lowest and Highest are the extremes of its runs' scores, if it had several.
	Lowest  int `json:"lowest,omitempty"`
	Highest int `json:"highest,omitempty"`
}

// Baseline returns the run's figures, for later runs to be compared with.
func (r *Report) Baseline() *Baseline {
	b := &Baseline{Score: r.Score}
	if len(r.Runs) > 1 {
		b.Lowest, b.Highest = r.scoreRange()
	}
	return b
}

// reduced returns the lowest score that is at most that share below the given one.
func reduced(score int, share float64) int { return int(math.Ceil(float64(score)*(1-share) - 1e-6)) }

// regressionGate compares the score with a baseline's. A miss is inconclusive if the baseline's own
// runs differ by more than the gate allows, and the score would pass against the slowest of them.
func (r *Report) regressionGate(b *Baseline, allowed float64) Gate {
	origin := fmt.Sprintf(" (the baseline's %s less %s)", number(b.Score), percent(allowed))
	g := r.scoreGate(regressionGate, reduced(b.Score, allowed), origin)
	spread := ratio(b.Highest-b.Lowest, b.Score)
	if !g.Passed && spread > allowed && r.Score > 0 && r.Score >= reduced(b.Lowest, allowed) {
		g.Inconclusive = true
		g.Summary += fmt.Sprintf("; inconclusive, because the baseline's own runs vary by %s, from %s to %s."+
			" Measure the baseline again on a quieter machine, or raise --max-regression", percent(spread), number(b.Lowest), number(b.Highest))
	}
	return g
}

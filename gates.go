package flashjudge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// The defaults of Gates.
const (
	DefaultMinAccuracy         = 0.9
	DefaultMaxRegression       = 0.1
	DefaultCapacityMinAccuracy = 0.99
	DefaultCapacityMaxP99      = 100 * time.Millisecond
)

// Gates are what a correct server must also reach to pass. A nil field keeps the default, or in
// Check the run's own gate. Capacity reads only MinAccuracy, MaxP99 and StepP99.
type Gates struct {
	MinScore      *int
	MinAccuracy   *float64                 // the share of buyers who get the right outcome; 0 for no gate
	MaxP99        *time.Duration           // for every step; 0 for no gate
	StepP99       map[string]time.Duration // for single steps, in place of MaxP99; 0 removes a step's limit
	Baseline      string                   // the folder of an earlier run
	MaxRegression *float64                 // the share of the baseline's score that may be lost
}

func defaultGates(sale *sales.Scenario) report.Gates {
	return report.Gates{MinAccuracy: DefaultMinAccuracy, MaxP99: sale.MaxP99}
}

// override returns base with each gate that g sets replaced. It validates g for a run under the given conditions.
func (g Gates) override(base report.Gates, sale *sales.Scenario, conditions report.Conditions) (report.Gates, error) {
	gates, err := g.overrideLimits(base, sale)
	if err != nil {
		return gates, err
	}
	gates.MinScore = cmp.Or(g.MinScore, base.MinScore)
	if base.Baseline == nil {
		base.MaxRegression = DefaultMaxRegression
	}
	switch {
	case valueOr(g.MinScore, 0) < 0:
		return gates, errors.New("--min-score cannot be below 0")
	case g.Baseline != "":
		gates.Baseline, err = loadBaseline(g.Baseline, conditions)
	case base.Baseline == nil && g.MaxRegression != nil:
		return gates, errors.New("--max-regression needs --baseline, the folder of the run to compare with")
	case base.Baseline == nil:
		return gates, nil
	}
	gates.MaxRegression = valueOr(g.MaxRegression, base.MaxRegression)
	return gates, cmp.Or(validateShare("--max-regression", gates.MaxRegression), err)
}

// overrideLimits is override for the gates on accuracy and latency alone.
func (g Gates) overrideLimits(gates report.Gates, sale *sales.Scenario) (report.Gates, error) {
	var steps []string
	for _, endpoint := range sale.API.Endpoints {
		if endpoint.Kind != history.ListAll {
			steps = append(steps, endpoint.Name)
		}
	}
	gates.MinAccuracy = valueOr(g.MinAccuracy, gates.MinAccuracy)
	gates.MaxP99 = valueOr(g.MaxP99, gates.MaxP99)
	gates.StepP99 = maps.Collect(maps.All(gates.StepP99)) // a copy that is never nil
	lowest := gates.MaxP99
	for step, limit := range g.StepP99 {
		if !slices.Contains(steps, step) {
			return gates, fmt.Errorf("--max-p99 %q: this sale has no such step; its steps are %s", step, strings.Join(steps, ", "))
		}
		gates.StepP99[step] = limit
		lowest = min(lowest, limit)
	}
	if lowest < 0 {
		return gates, errors.New("--max-p99 takes a limit above zero, or 0 for none")
	}
	maps.DeleteFunc(gates.StepP99, func(_ string, limit time.Duration) bool { return limit == 0 })
	return gates, validateShare("--min-accuracy", gates.MinAccuracy)
}

func validateShare(flag string, share float64) error {
	if share >= 0 && share <= 1 { // false for NaN
		return nil
	}
	return fmt.Errorf("%s takes a share from 0 to 1, or a percentage from 0%% to 100%%", flag)
}

func loadBaseline(dir string, conditions report.Conditions) (*report.Baseline, error) {
	baseline, err := report.Load(dir)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", cmp.Or(results.RefuseUnfinished(dir), err))
	}
	if differences := conditions.Differences(baseline.Conditions(), "the baseline"); differences != "" {
		return nil, fmt.Errorf("this run is not comparable with the baseline %s: %s. Use the same settings, or make a new baseline", dir, differences)
	}
	// Any score would pass against such a baseline.
	if baseline.Verdict != checker.Pass || baseline.Score == 0 {
		return nil, fmt.Errorf("the baseline %s has verdict %s and score %d: use a run that passed with a score", dir, baseline.Verdict, baseline.Score)
	}
	return baseline.Baseline(), nil
}

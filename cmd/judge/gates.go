package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/checker"
	"flashjudge/internal/wire"
	"flashjudge/report"
)

const (
	defaultMinAccuracy   = 0.9
	defaultMaxRegression = 0.1
)

// defaultGates returns the gates of a run with no gate flag. passLine is the sale's limit on every
// p99, or zero.
func defaultGates(passLine time.Duration) report.Gates {
	return report.Gates{MinAccuracy: defaultMinAccuracy, MaxP99: passLine}
}

// gateFlags are the flags that `run` and `report` share.
type gateFlags struct {
	fs            *pflag.FlagSet
	minScore      int
	minAccuracy   string
	maxP99        []string
	baseline      string
	maxRegression string
}

func addGateFlags(fs *pflag.FlagSet) *gateFlags {
	f := &gateFlags{fs: fs}
	fs.IntVar(&f.minScore, "min-score", 0, "fail below this `score`")
	fs.StringVar(&f.minAccuracy, "min-accuracy", fmt.Sprint(defaultMinAccuracy), "fail if a smaller `share` of buyers gets the right outcome; 0 for no gate")
	fs.StringSliceVar(&f.maxP99, "max-p99", nil,
		"fail if a p99 is over this `limit`: 100ms for every step, or order=50ms for one; repeatable; 0 lifts the sale's pass line")
	fs.StringVar(&f.baseline, "baseline", "", "fail if the score is too far below that of the run in this `folder`")
	fs.StringVar(&f.maxRegression, "max-regression", fmt.Sprintf("%.0f%%", 100*defaultMaxRegression), "the `share` of the baseline's score that may be lost")
	return f
}

// apply returns g with each gate that a flag gives replaced. It checks the flags against the run
// that they are for, and needs no load to have been sent. steps are those of a buyer's journey.
func (f *gateFlags) apply(g report.Gates, terms report.Terms, steps []wire.Step) (report.Gates, error) {
	latency, err := latencyGates(f.fs, f.maxP99, steps, g.MaxP99)
	if err != nil {
		return g, err
	}
	stepLimits := map[string]time.Duration{}
	maps.Copy(stepLimits, g.StepP99)
	maps.Copy(stepLimits, latency.StepP99)
	maps.DeleteFunc(stepLimits, func(_ string, limit time.Duration) bool { return limit == 0 })
	g.MaxP99, g.StepP99 = latency.MaxP99, stepLimits
	if f.fs.Changed("min-score") {
		if f.minScore < 0 {
			return g, errors.New("--min-score cannot be below 0")
		}
		g.MinScore = &f.minScore
	}
	if f.fs.Changed("min-accuracy") {
		if g.MinAccuracy, err = parseShare("--min-accuracy", f.minAccuracy); err != nil {
			return g, err
		}
	}
	return f.applyBaseline(g, terms)
}

func (f *gateFlags) applyBaseline(g report.Gates, terms report.Terms) (_ report.Gates, err error) {
	if f.fs.Changed("max-regression") || g.Baseline == nil {
		if g.MaxRegression, err = parseShare("--max-regression", f.maxRegression); err != nil {
			return g, err
		}
	}
	switch {
	case f.fs.Changed("baseline"):
		g.Baseline, err = loadBaseline(f.baseline, terms)
	case g.Baseline != nil:
	case f.fs.Changed("max-regression"):
		err = errors.New("--max-regression needs --baseline, the folder of the run to compare with")
	default:
		g.MaxRegression = 0
	}
	return g, err
}

// parseShare reads "0.9" or "90%".
func parseShare(flag, text string) (float64, error) {
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		// Dividing by 100 would round twice, and 99.9% would not be 0.999.
		text = number + "e-2"
	}
	share, err := strconv.ParseFloat(text, 64)
	if err == nil && share >= 0 && share <= 1 {
		return share, nil
	}
	return 0, fmt.Errorf("%s takes a share from 0 to 1, or a percentage from 0%% to 100%%", flag)
}

// latencyGates reads --max-p99. general is the limit on every step unless the flag gives one.
func latencyGates(fs *pflag.FlagSet, limits []string, steps []wire.Step, general time.Duration) (report.Gates, error) {
	g := report.Gates{MaxP99: general, StepP99: map[string]time.Duration{}}
	for _, limit := range limits {
		if err := addLatencyLimit(&g, limit, steps); err != nil {
			return g, fmt.Errorf("--max-p99 %q: %w", limit, err)
		}
	}
	if fs.Changed("max-p99") && len(limits) == 0 {
		return g, errors.New("--max-p99 is empty: give a limit such as 100ms")
	}
	return g, nil
}

func addLatencyLimit(g *report.Gates, text string, steps []wire.Step) error {
	step, value, forOne := strings.Cut(text, "=")
	if !forOne {
		value = text
	}
	limit, err := time.ParseDuration(value)
	if err != nil || limit < 0 {
		return errors.New("write a limit above zero with its unit, as in 100ms or order=50ms, or 0 for none")
	}
	if !forOne {
		g.MaxP99 = limit
		return nil
	}
	var names []string
	for s := range wire.StepCount {
		// In every sale, some buyers also read their order back.
		if slices.Contains(steps, s) || s == wire.Orders {
			names = append(names, s.String())
		}
	}
	if !slices.Contains(names, step) {
		return fmt.Errorf("this sale has no such step; its steps are %s", strings.Join(names, ", "))
	}
	g.StepP99[step] = limit
	return nil
}

func loadBaseline(dir string, terms report.Terms) (*report.Baseline, error) {
	if dir == "" {
		return nil, errors.New("--baseline is empty: name the folder of an earlier run")
	}
	baseline, err := report.Load(dir)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", cmp.Or(refuseUnfinished(dir), err))
	}
	if differences := terms.Differences(baseline.Terms()); differences != "" {
		return nil, fmt.Errorf("the baseline %s is not comparable with this run: it has %s. Use the same settings, or make a new baseline", dir, differences)
	}
	// Any score would clear such a baseline.
	if baseline.Verdict != checker.Pass || baseline.Score == 0 {
		return nil, fmt.Errorf("the baseline %s has verdict %s and score %d: use a run that passed with a score", dir, baseline.Verdict, baseline.Score)
	}
	return baseline.Baseline(), nil
}

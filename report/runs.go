package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/report/traffic"
)

// Run is one of several runs of a server.
type Run struct {
	Folder   string          `json:"folder"` // inside the folder of all the runs
	Seed     uint64          `json:"seed"`
	Verdict  checker.Verdict `json:"verdict"`
	Score    int             `json:"score"`
	Accuracy float64         `json:"accuracy"`
	Rush     Rush            `json:"rush"`
}

// Aggregate summarises one or more runs of a server, saved in the named subfolders. Score, accuracy
// and rates are medians, and the verdict is the worst. What has no median, such as the charts, comes
// from the run with the median peak. The report has no gates until ApplyGates.
func Aggregate(runs []*Report, folders []string) *Report {
	all := *middle(runs, func(a, b *Report) int { return cmp.Compare(b.Rush.Peak, a.Rush.Peak) })
	all.parts = runs
	all.Began = runs[0].Began
	all.Requests = sum(runs, func(r *Report) int { return r.Requests })
	all.Doubts, all.Notes = nil, nil
	all.Shop = all.Shop.withUnmatchedOf(runs)
	all.Findings, all.Gates, all.Checks = []Finding{}, []Gate{}, []Check{}
	for i, r := range runs {
		all.addRun(r, folders[i])
	}
	all.Accuracy = median(runs, func(r *Report) float64 { return r.Accuracy })
	all.Rush.Peak = median(runs, func(r *Report) int { return r.Rush.Peak })
	all.Rush.Sustained = median(runs, func(r *Report) int { return r.Rush.Sustained })
	all.Steps = each(all.Steps, func(s traffic.Step) traffic.Step { return medianStep(runs, s.Name) })
	all.Score = all.Rush.Peak
	if all.Verdict == checker.Fail {
		all.Score = 0
	}
	return &all
}

// scoreRange returns the lowest and highest measured score of the runs.
func (r *Report) scoreRange() (low, high int) {
	low, high = r.Rush.Peak, r.Rush.Peak
	for _, run := range r.Runs {
		low, high = min(low, run.Rush.Peak), max(high, run.Rush.Peak)
	}
	return low, high
}

// KeepDoubts copies, from an earlier summary of the same runs, the doubts that belong to no single
// run, such as that fewer runs were made than asked for.
func (r *Report) KeepDoubts(earlier *Report) {
	for _, doubt := range earlier.Doubts {
		if !slices.ContainsFunc(r.Runs, func(run Run) bool { return strings.HasPrefix(doubt, run.Folder+": ") }) {
			r.AddDoubt(doubt)
		}
	}
}

// addRun adds the verdict, findings, checks and remarks of one run to a summary.
func (r *Report) addRun(run *Report, folder string) {
	r.Runs = append(r.Runs, Run{folder, run.Settings.Seed, run.Verdict, run.Score, run.Accuracy, run.Rush})
	r.Coverage = r.Coverage.merge(run.Coverage)
	r.Rush.JudgeLimited = r.Rush.JudgeLimited || run.Rush.JudgeLimited
	r.Verdict = worse(r.Verdict, run.Verdict)
	r.Notes = distinct(r.Notes, run.Notes)
	for _, p := range run.Processes {
		if p.Exit != "" {
			r.Notes = append(r.Notes, folder+": "+p.Name+" "+p.Exit+". That run's report has the end of its log.")
		}
	}
	for _, doubt := range run.Doubts {
		r.Doubts = append(r.Doubts, folder+": "+doubt)
	}
	for _, c := range run.Checks {
		// The summary's findings quote only the first run that broke each rule.
		c.quoted = c.quoted && !slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(c.Rules, f.Rule) })
		switch i := slices.IndexFunc(r.Checks, func(d Check) bool { return d.Name == c.Name }); {
		case i < 0:
			r.Checks = append(r.Checks, c)
		case r.Checks[i].Status == history.CheckPassed, c.Status == history.CheckFailed && r.Checks[i].Status != c.Status:
			r.Checks[i] = c
		}
	}
	r.Findings = addFindings(r.Findings, run.Findings, folder)
}

// medianStep returns a step as it was in the run where its p99 was the median.
func medianStep(runs []*Report, name string) traffic.Step {
	p99 := func(s traffic.Step) time.Duration {
		if s.P99TimedOut() {
			return math.MaxInt64
		}
		return s.P99
	}
	steps := each(runs, func(r *Report) traffic.Step { return r.Step(name) })
	steps = slices.DeleteFunc(steps, func(s traffic.Step) bool { return s.Requests+s.Unsent == 0 })
	return middle(steps, func(a, b traffic.Step) int { return cmp.Compare(p99(a), p99(b)) })
}

// middle returns the middle value in an order from best to worst, or the worse of the middle two.
func middle[T *Report | traffic.Step](values []T, order func(a, b T) int) T {
	return slices.SortedStableFunc(slices.Values(values), order)[len(values)/2]
}

func median[N int | float64](runs []*Report, of func(*Report) N) N {
	values := each(runs, of)
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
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

// Aggregate sums up one or more runs of a server, saved in the named subfolders. Score, accuracy
// and rates are medians, and the verdict is the worst. What has no median, such as the charts, is
// that of the run with the middle peak. The report has no gates until ApplyGates.
func Aggregate(runs []*Report, folders []string) *Report {
	all := *middle(runs, func(a, b *Report) int { return cmp.Compare(b.Rush.Peak, a.Rush.Peak) })
	all.Began, all.Requests, all.Doubts, all.Notes = runs[0].Began, 0, nil, nil
	all.Findings, all.Gates, all.Checks = []Finding{}, []Gate{}, slices.Clone(all.Checks)
	all.parts = runs
	for i, r := range runs {
		all.absorb(r, folders[i])
	}
	sortFindings(all.Findings)
	all.Accuracy = median(runs, func(r *Report) float64 { return r.Accuracy })
	all.Rush.Peak = median(runs, func(r *Report) int { return r.Rush.Peak })
	all.Rush.Sustained = median(runs, func(r *Report) int { return r.Rush.Sustained })
	all.Steps = medianSteps(runs, all.Steps)
	if all.Score = all.Rush.Peak; all.Verdict == checker.Fail {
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

// KeepDoubts carries over from an earlier summary of the same runs the doubts that none of them
// holds, such as that fewer were made than asked for.
func (r *Report) KeepDoubts(earlier *Report) {
	for _, doubt := range earlier.Doubts {
		if !slices.ContainsFunc(r.Runs, func(run Run) bool { return strings.HasPrefix(doubt, run.Folder+": ") }) {
			r.AddDoubt(doubt)
		}
	}
}

// absorb takes in all that one run holds against the server.
func (r *Report) absorb(run *Report, folder string) {
	r.Runs = append(r.Runs, Run{folder, run.Settings.Seed, run.Verdict, run.Score, run.Accuracy, run.Rush})
	r.Requests += run.Requests
	r.Coverage = r.Coverage.merge(run.Coverage)
	r.Rush.JudgeLimited = r.Rush.JudgeLimited || run.Rush.JudgeLimited
	if run.Verdict != checker.Pass && r.Verdict != checker.Fail {
		r.Verdict = run.Verdict
	}
	r.Notes = distinct(r.Notes, run.Notes)
	for _, p := range run.Processes {
		if p.Exit != "" {
			r.Notes = append(r.Notes, folder+": "+p.Name+" "+p.Exit+". That run's report has its last lines.")
		}
	}
	for _, doubt := range run.Doubts {
		r.Doubts = append(r.Doubts, folder+": "+doubt)
	}
	for _, f := range run.Findings {
		f.Run = folder
		// One fault is one finding, with the evidence of the first run that showed it.
		if i := slices.IndexFunc(r.Findings, func(g Finding) bool { return g.Rule == f.Rule }); i >= 0 {
			r.Findings[i].Count += f.Count
			r.Findings[i].Run += ", " + folder
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	for _, c := range run.Checks {
		switch i := slices.IndexFunc(r.Checks, func(d Check) bool { return d.Name == c.Name }); {
		case i < 0:
			r.Checks = append(r.Checks, c)
		case c.Status == history.CheckFailed, r.Checks[i].Status == history.CheckPassed:
			r.Checks[i] = c
		}
	}
}

// medianSteps gives each step as it was in the run where its p99 was the middle one.
func medianSteps(runs []*Report, steps []Step) []Step {
	steps = slices.Clone(steps)
	slowness := func(s Step) time.Duration {
		if s.timesOut() {
			return math.MaxInt64
		}
		return s.P99
	}
	for i := range steps {
		var same []Step
		for _, r := range runs {
			if j := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Name == steps[i].Name }); j >= 0 {
				same = append(same, r.Steps[j])
			}
		}
		steps[i] = middle(same, func(a, b Step) int { return cmp.Compare(slowness(a), slowness(b)) })
	}
	return steps
}

// middle returns the middle value in an order from best to worst, or the worse of the middle two.
func middle[T *Report | Step](values []T, order func(a, b T) int) T {
	return slices.SortedStableFunc(slices.Values(values), order)[len(values)/2]
}

func median[N int | float64](runs []*Report, of func(*Report) N) N {
	values := make([]N, len(runs))
	for i, r := range runs {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

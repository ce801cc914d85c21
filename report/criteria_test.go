package report

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGatesAreSavedAndCanBeReadFromTheirResults(t *testing.T) {
	type limits = map[string]time.Duration
	for name, gates := range map[string]Gates{
		"none":                  {},
		"score":                 {MinScore: new(0), MinAccuracy: 0.999},
		"every step":            {MaxP99: 1234567 * time.Nanosecond},
		"one step":              {StepP99: limits{"order": time.Second}},
		"both":                  {MaxP99: time.Hour, StepP99: limits{"order": time.Second, "orders": time.Hour}},
		"a baseline":            {Baseline: &Baseline{Score: 12_345}, MaxRegression: 0.075},
		"no regression allowed": {Baseline: &Baseline{Score: 1}},
	} {
		r, dir := passing(), t.TempDir()
		r.ApplyGates(gates)
		if err := r.Criteria().Save(dir); err != nil {
			t.Fatal(err)
		}
		if saved, err := LoadCriteria(dir); err != nil || !reflect.DeepEqual(*saved.Gates, gates) {
			t.Errorf("%s came back as %+v, %v", name, saved.Gates, err)
		}
		recorded := r.RecordedGates()
		if len(recorded.StepP99) == 0 {
			recorded.StepP99 = nil
		}
		if !reflect.DeepEqual(recorded, gates) {
			t.Errorf("%s was read as %+v", name, recorded)
		}
	}
}

func TestARegressionWithinTheBaselinesSpreadIsInconclusive(t *testing.T) {
	for _, c := range []struct {
		baseline    []int
		score, exit int
		says        string
	}{
		{[]int{700, 1000, 1210}, 900, 0, "reaches 900"},
		{[]int{700, 1000, 1210}, 800, 3, "own runs vary by 51%, from 700 to 1,210"},
		{[]int{700, 1000, 1210}, 630, 3, "vary by 51%"},
		{[]int{700, 1000, 1210}, 629, 1, "271 short"},
		{[]int{950, 1000, 1040}, 880, 1, "20 short"},
		{[]int{1000}, 880, 1, "20 short"},
	} {
		var runs []*Report
		for _, score := range c.baseline {
			run := passing()
			run.Score, run.Rush.Peak = score, score
			runs = append(runs, run)
		}
		r := passing()
		r.Score = c.score
		r.ApplyGates(Gates{Baseline: Aggregate(runs, threeFolders).Baseline(), MaxRegression: 0.1})
		if r.ExitCode() != c.exit || !strings.Contains(r.Gates[0].Summary, c.says) {
			t.Errorf("%d against %v: exit %d, %q", c.score, c.baseline, r.ExitCode(), r.Gates[0].Summary)
		}
	}
}

func TestAScoreBelowTheSustainedRateIsExplained(t *testing.T) {
	s := foodSale(100).withProblems("text")
	s.Rush.Start = 0
	s.Rush.End = 8 * time.Second
	s.result.Confirmed = make([]time.Duration, 60)
	for i := range 40 {
		s.result.Confirmed = append(s.result.Confirmed, time.Second+time.Duration(i)*175*ms)
	}
	r := s.report()
	for _, page := range []*Page{r.Page(), Aggregate([]*Report{r, r}, threeFolders).Page()} {
		text := written(t, page.WriteText)
		if r.Rush.Peak >= r.Rush.Sustained || strings.Contains(text, "peak") || !strings.Contains(text, "best window, which held 60% of the orders") {
			t.Errorf("with %+v:\n%s", r.Rush, text)
		}
	}
	if text := written(t, (Leaderboard{r.Entry("bunched")}).Page().WriteText); strings.Contains(text, "peak") {
		t.Errorf("the leaderboard is:\n%s", text)
	}
}

func FuzzSavedGates(f *testing.F) {
	f.Add(`{"schema": 1, "gates": {"min_score": 5, "baseline": {"score": 0, "highest": 9}}}`, "score 1 is 8 short of 9 (the baseline's 10 less 10%)", 9)
	f.Fuzz(func(t *testing.T, criteria, summary string, limit int) {
		r := passing()
		if c, err := decodeCriteria([]byte(criteria)); err == nil {
			r.ApplyGates(*c.Gates)
		}
		r.Gates = []Gate{{Name: regressionGate, Limit: float64(limit % 1e9), Summary: summary}}
		r.ApplyGates(r.RecordedGates())
		if !slices.ContainsFunc(r.Gates, func(g Gate) bool { return g.Limit == float64(limit%1e9) }) {
			t.Errorf("the limit %d became %+v", limit%1e9, r.Gates)
		}
	})
}

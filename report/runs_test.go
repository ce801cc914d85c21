package report

import (
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

var threeFolders = []string{"run-1", "run-2", "run-3"}

func threeRuns() []*Report {
	runs := []*Report{passing(), passing(), passing()}
	for i, r := range runs {
		r.Rush.Peak = []int{1000, 100, 900}[i]
		r.Score = r.Rush.Peak
		r.Accuracy = []float64{0.5, 0.97, 1}[i]
		r.Steps[1].P99 = []time.Duration{80 * ms, 10 * ms, 900 * ms}[i]
		r.Checks = []Check{{Name: "login", Status: history.CheckPassed}}
	}
	return runs
}

func TestRunsAreGatedOnTheirMedians(t *testing.T) {
	all := Aggregate(threeRuns(), threeFolders)
	all.ApplyGates(Gates{MinScore: new(900), MinAccuracy: 0.97, MaxP99: 80 * ms})
	if all.Score != 900 || all.Accuracy != 0.97 || all.Steps[1].P99 != 80*ms || all.ExitCode() != 0 {
		t.Errorf("the aggregate is %+v", all)
	}
	if text := written(t, all.WriteText); !strings.Contains(text, "Spread: 100 to 1,000 orders/s") {
		t.Errorf("no spread in:\n%s", text)
	}
	if two := Aggregate(threeRuns()[:2], threeFolders); two.Score != 550 || two.Steps[1].P99 != 80*ms {
		t.Errorf("two runs have score %d and p99 %v, want 550 and the slower", two.Score, two.Steps[1].P99)
	}
}

func TestTheWorstRunDecidesTheVerdict(t *testing.T) {
	for bad := range 3 {
		runs := threeRuns()
		runs[(bad+1)%3].Verdict, runs[(bad+1)%3].Doubts = checker.Inconclusive, []string{"interrupted"}
		if all := Aggregate(runs, threeFolders); all.ExitCode() != 3 || len(all.Doubts) != 1 {
			t.Errorf("with an inconclusive run: exit %d, doubts %q", all.ExitCode(), all.Doubts)
		}
		runs[bad].Verdict = checker.Fail
		runs[bad].Score = 0
		runs[bad].Checks[0].Status = history.CheckFailed
		runs[bad].Findings = []Finding{{Rule: "weak-token", Severity: checker.Warning}, {Rule: "oversold", Severity: checker.Violation}}
		all := Aggregate(runs, threeFolders)
		if f := all.Findings[0]; all.ExitCode() != 1 || all.Score != 0 || f.Rule != "oversold" || f.Run != threeFolders[bad] ||
			all.Checks[0].Status != history.CheckFailed {
			t.Errorf("with a violation in run %d: %+v", bad+1, all)
		}
	}
}

func TestASummaryShowsTheRequestOfAFailedCheckOnce(t *testing.T) {
	first, second := foodSale(10).withProblems("first"), foodSale(10).withProblems("second")
	text := written(t, Aggregate([]*Report{first.report(), second.report()}, threeFolders).WriteText)
	if strings.Contains(text, "request:  first") || !strings.Contains(text, "request:  second") {
		t.Errorf("the finding quotes the first run's check, so only the second run's needs its request:\n%s", text)
	}
}

func TestOneJudgeLimitedRunDoesNotExcuseTheMedian(t *testing.T) {
	for limited, want := range []int{ExitFailed, ExitFailed, ExitInconclusive, ExitInconclusive} {
		runs := make([]*Report, 3)
		for i := range runs {
			s := foodSale(100)
			if i < limited {
				s.Rush.Workers[0].Busy = 1
			}
			runs[i] = s.report()
		}
		all := Aggregate(runs, []string{"run-1", "run-2", "run-3"})
		all.ApplyGates(Gates{MinScore: new(1_000_000)})
		if got := all.ExitCode(); got != want {
			t.Errorf("with %d of 3 runs judge-limited: exit %d, want %d", limited, got, want)
		}
	}
}

package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/report/traffic"

	"flashjudge/checker"
	"flashjudge/history"
)

// passing is a small report with round figures.
func passing() *Report {
	return &Report{Verdict: checker.Pass, Score: 900, Accuracy: 0.95, Rush: Rush{Orders: 1000, Peak: 900}, Steps: []traffic.Step{
		{Name: "login", Counts: traffic.Counts{Requests: 1000}, Latency: traffic.Latency{P99: 20 * ms}},
		{Name: "order", Counts: traffic.Counts{Requests: 1000}, Latency: traffic.Latency{P99: 150 * ms}},
		{Name: "admin", Kind: history.ListAll, Counts: traffic.Counts{Requests: 3, Probes: 3}, Latency: traffic.Latency{P99: 2 * time.Hour}},
	}}
}

func TestGatesAndExitCodes(t *testing.T) {
	type limits = map[string]time.Duration
	limited := func(r *Report) { r.Workers = []Worker{{Worker: history.Worker{Busy: 1}}} }
	timeouts := func(n int) func(*Report) { return func(r *Report) { r.Steps[0].Errors = map[string]int{"timeout": n} } }
	for name, c := range map[string]struct {
		change func(*Report)
		gates  Gates
		exit   int
		says   string
	}{
		"limits just met":      {nil, Gates{MinScore: new(900), MinAccuracy: 0.95, MaxP99: 150 * ms}, 0, "score 900 reaches 900"},
		"score":                {nil, Gates{MinScore: new(1000)}, 1, "900 is 100 short of 1,000"},
		"accuracy":             {nil, Gates{MinAccuracy: 0.99}, 1, "95% is 4 points short of 99%"},
		"every step":           {nil, Gates{MaxP99: 100 * ms}, 1, "150 ms is 50.0 ms over 100 ms"},
		"a step's own limit":   {nil, Gates{MaxP99: 100 * ms, StepP99: limits{"order": 200 * ms}}, 0, "within 200 ms"},
		"a step never called":  {nil, Gates{StepP99: limits{"orders": time.Hour}}, 1, "nothing to measure"},
		"a p99 that timed out": {timeouts(11), Gates{MaxP99: time.Hour}, 1, "11 of 1,000 requests timed out"},
		"timeouts past p99":    {timeouts(10), Gates{MaxP99: time.Hour}, 0, "within"},
		"regression allowed":   {nil, Gates{Baseline: &Baseline{Score: 1000}, MaxRegression: 0.1}, 0, "reaches 900"},
		"regression":           {nil, Gates{Baseline: &Baseline{Score: 1001}, MaxRegression: 0.1}, 1, "1 short of 901 (the baseline's 1,001 less 10%)"},
		"no orders":            {func(r *Report) { r.Rush.Orders = 0 }, Gates{MinScore: new(0)}, 1, "nothing to measure"},
		"no steps":             {func(r *Report) { r.Rush.Orders, r.Steps = 0, nil }, Gates{MaxP99: time.Hour}, 1, "nothing to measure"},
		"limited, on speed":    {limited, Gates{MinScore: new(1000), MaxP99: ms}, 3, "the judge was the bottleneck"},
		"limited, yet fast":    {limited, Gates{MinScore: new(900)}, 0, "reaches"},
		"limited, on accuracy": {limited, Gates{MinScore: new(1000), MinAccuracy: 1}, 1, "5 points short"},
		"inconclusive":         {func(r *Report) { r.Verdict = checker.Inconclusive }, Gates{MinAccuracy: 1}, 3, "short"},
		"a violation":          {func(r *Report) { limited(r); r.Verdict = checker.Fail }, Gates{MinAccuracy: 0.5, MaxP99: ms}, 1, "reaches"},
	} {
		r := passing()
		if c.change != nil {
			c.change(r)
		}
		verdict := r.Verdict
		r.ApplyGates(c.gates)
		said := slices.ContainsFunc(r.Gates, func(g Gate) bool { return strings.Contains(g.Summary, c.says) })
		if r.ExitCode() != c.exit || !said || r.Verdict != verdict {
			t.Errorf("%s: exit %d, verdict %s, gates %+v; want exit %d and %q", name, r.ExitCode(), r.Verdict, r.Gates, c.exit, c.says)
		}
	}
}

func TestAnyBusyWorkerLimitsTheRun(t *testing.T) {
	s := foodSale(10)
	for busy, want := range map[float64]bool{0.9: false, 0.91: true} {
		s.Rush.Workers = []history.Worker{{Busy: busy, CPU: time.Second}, {Busy: 0.1, CPU: 2 * time.Second}}
		if r := s.report(); r.Rush.JudgeLimited != want || r.Workers[0].Limited != want || r.Workers[1].Limited || r.Rush.JudgeCPUSeconds != 3 {
			t.Errorf("busy %v: %+v, %+v", busy, r.Rush, r.Workers)
		}
	}
}

func TestWhatIsComparable(t *testing.T) {
	for want, change := range map[string]func(*Report){
		"": func(r *Report) {
			r.Settings.Seed = 7
			r.Settings.Name = "other"
			r.Settings.Targets = nil
			r.Data.Hash = "other"
			r.Version = "v9"
			r.Settings.Waive = []string{"oversold", "api", "api"}
		},
		"--scenario seat, and the baseline with --scenario food":       func(r *Report) { r.Settings.Scenario = "seat" },
		"it ran with --timeout 1s, and the baseline with --timeout 3s": func(r *Report) { r.Settings.Timeout = time.Second },
		"--duration 1s, and the baseline with no --duration":           func(r *Report) { r.Settings.Duration = time.Second },

		"scoring version 2":        func(r *Report) { r.Scoring++ },
		"a dataset of 12 users":    func(r *Report) { r.Data.Users++ },
		"100,001 units":            func(r *Report) { r.Data.Stock++ },
		"101 foods":                func(r *Report) { r.Data.Items++ },
		"100 seats":                func(r *Report) { r.Data.ItemNoun = "seat" },
		"--concurrency 10,":        func(r *Report) { r.Settings.Concurrency = 10 },
		"with --rate 100/s":        func(r *Report) { r.Settings.Pace = "100/s" },
		"with --reuse-connections": func(r *Report) { r.Settings.ReuseConnections = true },
		"with --close normal":      func(r *Report) { r.Settings.CloseNormally = true },
		"with no --waive":          func(r *Report) { r.Settings.Waive = nil },
	} {
		s := foodSale(10)
		s.Settings.Waive = []string{"api", "oversold"}
		r := s.report()
		change(r)
		if got := r.Conditions().Differences(ConditionsOf(s.API, s.Settings, s.Data), "the baseline"); !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("the differences are %q, want %q", got, want)
		}
	}
}

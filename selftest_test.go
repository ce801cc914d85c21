package flashjudge

import (
	"net"
	"slices"
	"strings"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/internal/sales"
	"flashjudge/reference"
)

func TestEveryFaultIsCaughtAndEveryValidVariantPasses(t *testing.T) {
	tests, err := chooseModes("", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range sales.Rules() {
		if !slices.ContainsFunc(tests, func(s *modeTest) bool { return s.mode.Rule == rule.Name }) {
			t.Errorf("no fault is there to fire %s", rule.Name)
		}
	}
	if testing.Short() {
		const oneIn = 5
		var sample []*modeTest
		for some := range slices.Chunk(tests, oneIn) {
			sample = append(sample, some[0])
		}
		tests = sample
	}
	// A race can be lost on a busy machine, so a fault gets three runs. A false alarm gets no second.
	for seed := uint64(1); seed <= 3; seed++ {
		if err := runModeTests(t.Context(), tests, 1, seed); err != nil {
			t.Fatal(err)
		}
		tests = slices.DeleteFunc(tests, func(s *modeTest) bool {
			if s.mode.Rule == "" && len(s.fired) > 0 {
				t.Errorf("%s %s: %s", s.sale.Name, s.mode.Name, s.firstMiss)
			}
			return s.right > 0
		})
	}
	for _, s := range tests {
		t.Errorf("%s %s: %s", s.sale.Name, s.mode.Name, s.firstMiss)
	}
}

func TestAMissFailsTheSelftest(t *testing.T) {
	missed := &modeTest{sale: sales.All[0], mode: reference.Mode{Name: "oversell", Rule: "oversold"}, fired: map[string]int{}}
	missed.add(&checker.Result{Verdict: checker.Fail, Findings: []checker.Finding{{Rule: checker.API}}}, 7)
	if page, passed := selfTestPage([]*modeTest{missed}, 1); passed || !strings.Contains(page.Lead[0].Text, "seed 7") {
		t.Fatalf("passed is %v, %+v", passed, page)
	}
}

func TestAWarningOnAValidServerFailsTheSelftest(t *testing.T) {
	valid := &modeTest{sale: sales.All[0], mode: reference.Mode{Name: "chunked"}, fired: map[string]int{}}
	valid.add(&checker.Result{Verdict: checker.Pass, Findings: []checker.Finding{{Rule: checker.Fragile, Severity: checker.Warning}}}, 7)
	if _, passed := selfTestPage([]*modeTest{valid}, 1); passed {
		t.Fatal("the self-test passed")
	}
}

func TestRacesStillRunWhenTheRushSellsEverything(t *testing.T) {
	scarce := *sales.All[0]
	scarce.SmallData = dataset.Spec{Users: 2000, Foods: 5, Stock: 200}
	for fault, rule := range map[string]string{"double-order": "double-order", "oversell-add-race": "oversold", plainReference: ""} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			_, result, err := judgeMode(t.Context(), &scarce, reference.Mode{Name: fault}, 1, nil)
			if err != nil {
				t.Fatal(err)
			}
			caught := slices.ContainsFunc(result.Findings, func(f checker.Finding) bool { return f.Rule.Name == rule })
			if rule == "" && (result.Verdict != checker.Pass || len(result.Findings) > 0 || result.Right != result.Buyers || result.SoldOut == 0) || rule != "" && !caught {
				t.Fatalf("%s, %d of %d right, sold out in %v: %+v %s", result.Verdict, result.Right, result.Buyers, result.SoldOut, result.Findings, result.Doubts)
			}
		})
	}
}

// toxics each affect a share of the connections.
var toxics = []string{
	`{"name":"a","type":"reset_peer","stream":"downstream","toxicity":0.04,"attributes":{"timeout":0}}`,
	`{"name":"b","type":"limit_data","stream":"downstream","toxicity":0.06,"attributes":{"bytes":330}}`,
	`{"name":"c","type":"limit_data","stream":"upstream","toxicity":0.04,"attributes":{"bytes":420}}`,
	`{"name":"d","type":"latency","stream":"upstream","toxicity":0.05,"attributes":{"latency":20,"jitter":20}}`,
	`{"name":"e","type":"slicer","stream":"downstream","toxicity":0.03,"attributes":{"average_size":500,"size_variation":400,"delay":10}}`,
}

func behindToxics(t *testing.T, url string, toxics []string) string {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "node", net.JoinHostPort("127.0.0.1", "0"), strings.TrimPrefix(url, "http://"))
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Stop)
	for _, toxic := range toxics {
		if _, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
			t.Fatal(err)
		}
	}
	return "http://" + proxy.Listen
}

func TestAFaultyNetworkCostsAccuracyAndNothingElse(t *testing.T) {
	for _, s := range sales.All {
		t.Run(s.Name, func(t *testing.T) {
			_, result, err := judgeMode(t.Context(), s, reference.Mode{Name: plainReference}, 1, func(s *session) {
				s.nextRun.Settings.Concurrency = 50
				for i, url := range s.Targets {
					s.Targets[i] = behindToxics(t, url, toxics)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%d of %d buyers got the right outcome; verdict %s %s", result.Right, result.Buyers, result.Verdict, result.Doubts)
			if result.Verdict == checker.Fail || result.Right == result.Buyers || result.Right == 0 {
				t.Fatalf("%+v", result.Findings)
			}
		})
	}
}

package main

import (
	"net"
	"slices"
	"strings"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/reference"
	"flashjudge/scenario"
)

func TestEveryFaultIsCaughtAndEveryLawfulServerCleared(t *testing.T) {
	specimens, err := chooseSpecimens("", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range catalogue() {
		if !slices.ContainsFunc(specimens, func(s *specimen) bool { return s.mode.Rule == rule.Name }) {
			t.Errorf("no fault is there to fire %s", rule.Name)
		}
	}
	// A race can be lost on a busy machine, so a fault gets three runs. A false alarm gets no second.
	for seed := uint64(1); seed <= 3; seed++ {
		if err := examineAll(t.Context(), specimens, 1, seed); err != nil {
			t.Fatal(err)
		}
		specimens = slices.DeleteFunc(specimens, func(s *specimen) bool {
			if s.mode.Rule == "" && len(s.fired) > 0 {
				t.Errorf("%s %s: %s", s.sale.name, s.mode.Name, s.wrong)
			}
			return s.right > 0
		})
	}
	for _, s := range specimens {
		t.Errorf("%s %s: %s", s.sale.name, s.mode.Name, s.wrong)
	}
}

func TestAMissFailsTheSelftest(t *testing.T) {
	missed := &specimen{sale: sales[0], mode: reference.Mode{Name: "oversell", Rule: "oversold"}, fired: map[string]int{}}
	missed.note(&checker.Result{Verdict: checker.Fail, Findings: []checker.Finding{{Rule: checker.API}}}, 7)
	if page, code := selftestPage([]*specimen{missed}, 1); code != exitFailed || !strings.Contains(page.Lead[0].Text, "seed 7") {
		t.Fatalf("exit %d, %+v", code, page)
	}
}

func TestAWarningOnAValidServerFailsTheSelftest(t *testing.T) {
	valid := &specimen{sale: sales[0], mode: reference.Mode{Name: "chunked"}, fired: map[string]int{}}
	valid.note(&checker.Result{Verdict: checker.Pass, Findings: []checker.Finding{{Rule: checker.Fragile, Severity: checker.Warning}}}, 7)
	if _, code := selftestPage([]*specimen{valid}, 1); code != exitFailed {
		t.Fatalf("exit %d", code)
	}
}

func TestRacesStillRunWhenTheRushSellsEverything(t *testing.T) {
	scarce := *sales[0]
	scarce.small = dataset.Spec{Users: 2000, Foods: 5, Stock: 200}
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

// toxics each strike a share of the connections.
var toxics = []string{
	`{"name":"a","type":"reset_peer","stream":"downstream","toxicity":0.04,"attributes":{"timeout":0}}`,
	`{"name":"b","type":"limit_data","stream":"downstream","toxicity":0.06,"attributes":{"bytes":330}}`,
	`{"name":"c","type":"limit_data","stream":"upstream","toxicity":0.04,"attributes":{"bytes":420}}`,
	`{"name":"d","type":"latency","stream":"upstream","toxicity":0.05,"attributes":{"latency":20,"jitter":20}}`,
	`{"name":"e","type":"slicer","stream":"downstream","toxicity":0.03,"attributes":{"average_size":500,"size_variation":400,"delay":10}}`,
}

func poisoned(t *testing.T, url string) string {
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
	for _, s := range sales {
		t.Run(s.name, func(t *testing.T) {
			_, result, err := judgeMode(t.Context(), s, reference.Mode{Name: plainReference}, 1, func(c *scenario.Config) {
				c.Settings.Concurrency = 50
				for i, url := range c.Settings.Targets {
					c.Settings.Targets[i] = poisoned(t, url)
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

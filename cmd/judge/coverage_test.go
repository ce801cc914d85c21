package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/report"
)

// junitResult returns how junit.xml rates the case whose name starts so: "failure", "error",
// "skipped" or "passed".
func (o outcome) junitResult(t *testing.T, name string) string {
	t.Helper()
	var suites struct {
		Cases []struct {
			Name     string `xml:"name,attr"`
			Children []struct {
				XMLName xml.Name
			} `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	text, err := os.ReadFile(filepath.Join(o.dir, report.JUnitFile))
	if err == nil {
		err = xml.Unmarshal(text, &suites)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range suites.Cases {
		if !strings.HasPrefix(c.Name, name) {
			continue
		}
		if len(c.Children) == 0 || c.Children[0].XMLName.Local == "system-out" {
			return "passed"
		}
		return c.Children[0].XMLName.Local
	}
	t.Fatalf("junit.xml has no case %q", name)
	return ""
}

func (o outcome) wantJUnit(t *testing.T, results map[string]string) {
	t.Helper()
	for name, want := range results {
		if got := o.junitResult(t, name); got != want {
			t.Errorf("in junit.xml, %q is %s and not %s:\n%s", name, got, want, o.output)
		}
	}
}

// wantRules insists on the rules of the findings, in order.
func (o outcome) wantRules(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, f := range o.Findings {
		got = append(got, f.Rule)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got the findings %q, want %q:\n%s", got, want, o.output)
	}
}

func TestADatasetThatCannotSellOutIsRefusedWithOneThatCan(t *testing.T) {
	t.Parallel()
	s := openShopOf(t, dataset.Spec{Users: 2000, Foods: 10, Stock: 10000}, "oversell")
	var requests atomic.Int32
	s.behind(t, func(e *exchange) {
		requests.Add(1)
		e.pass()
	})
	o := s.judge(t.Context(), t, "--strict")
	o.want(t, exitUsage, "overselling cannot be tested")
	if requests.Load() > 0 {
		t.Errorf("%d requests were sent first", requests.Load())
	}

	suggested := regexp.MustCompile("`judge (data .*) --to DIR`").FindStringSubmatch(o.output)
	if suggested == nil {
		t.Fatalf("no dataset is suggested:\n%s", o.output)
	}
	data := filepath.Join(t.TempDir(), "data")
	printed(t, append(strings.Fields(suggested[1]), "--to", data)...)
	better, err := dataset.Open(t.Context(), data, "food")
	if err != nil {
		t.Fatal(err)
	}
	serveShop(t, better, better, "oversell").judge(t.Context(), t).want(t, exitFailed, "violation: oversold")
}

// Each of these once left no room for a race for the last units, and so passed any server.
func TestOversellingIsTestedWhateverTheRushLeaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		data  dataset.Spec
		flags []string
	}{
		"one food":                      {dataset.Spec{Users: 600, Foods: 1, Stock: 800}, nil},
		"a short rush":                  {dataset.Spec{Users: 1000, Foods: 2, Stock: 2000}, []string{"--rate", "100/s", "--duration", "200ms"}},
		"one food, bought up in turn":   {dataset.Spec{Users: 600, Foods: 1, Stock: 150}, []string{"--concurrency", "2"}},
		"one food, bought up at a rate": {dataset.Spec{Users: 600, Foods: 1, Stock: 150}, []string{"--rate", "200/s", "--duration", "1s"}},
		"one buyer at a time buys up":   {dataset.Spec{Users: 600, Foods: 4, Stock: 60}, []string{"--concurrency", "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := append(c.flags, "--timeout", "20s")
			openShopOf(t, c.data, "oversell").judge(t.Context(), t, flags...).want(t, exitFailed, "violation: oversold")
			correct := openShopOf(t, c.data).judge(t.Context(), t, flags...)
			correct.want(t, exitPassed)
			correct.wantJUnit(t, map[string]string{"oversold": "passed", "double-order": "passed", "lost-order": "passed"})
		})
	}
}

func TestSkippedRacesAreNamedBesideTheVerdict(t *testing.T) {
	t.Parallel()
	o := openShopOf(t, dataset.Spec{Users: 600, Foods: 1, Stock: 800}).judge(t.Context(), t, "--timeout", "20s")
	lead, _, _ := strings.Cut(o.output, "\n\n")
	if !strings.Contains(lead, `Skipped: "race: an add against an order"`) {
		t.Fatal(o.output)
	}
}

func TestWaivingTheAuditIsNoPass(t *testing.T) {
	t.Parallel()
	o := openShop(t, "broken-list").judge(t.Context(), t, "--waive", "no-audit", "--timeout", "20s")
	o.want(t, exitInconclusive, "lost-order was not tested")
	o.wantJUnit(t, map[string]string{"conclusive": "error", "lost-order": "skipped", "phantom-order": "skipped", "oversold": "passed"})
	if o.Verdict != checker.Inconclusive {
		t.Fatal(o.Verdict)
	}
}

func TestARaceThatCatchesAViolationHasFailed(t *testing.T) {
	t.Parallel()
	o := openShop(t, "double-order").judge(t.Context(), t, "--timeout", "20s")
	o.want(t, exitFailed, "caught double-order")
	o.wantJUnit(t, map[string]string{"race: one user orders twice": "failure", "race: adds to a nearly full cart": "passed"})
}

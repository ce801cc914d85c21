package flashjudge

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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

// wantRules checks the rules of the findings, in order.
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

// Each of these leaves little room for a race for the last units, without which any server would pass.
func TestOversellingIsTestedWhateverTheRushLeaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		data   dataset.Spec
		config Config
	}{
		"one food":                      {dataset.Spec{Users: 600, Foods: 1, Stock: 800}, Config{}},
		"a short rush":                  {dataset.Spec{Users: 1000, Foods: 2, Stock: 2000}, Config{Rate: "100/s", Duration: 200 * time.Millisecond}},
		"one food, bought up in turn":   {dataset.Spec{Users: 600, Foods: 1, Stock: 150}, Config{Concurrency: 2}},
		"one food, bought up at a rate": {dataset.Spec{Users: 600, Foods: 1, Stock: 150}, Config{Rate: "200/s", Duration: time.Second}},
		"one buyer at a time buys up":   {dataset.Spec{Users: 600, Foods: 4, Stock: 60}, Config{Concurrency: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.config.Timeout = 20 * time.Second
			openShopOf(t, c.data, "oversell").judge(t.Context(), t, c.config).want(t, report.ExitFailed, "violation: oversold")
			correct := openShopOf(t, c.data).judge(t.Context(), t, c.config)
			correct.want(t, report.ExitPassed)
			correct.wantJUnit(t, map[string]string{"oversold": "passed", "double-order": "passed", "lost-order": "passed"})
		})
	}
}

func TestSkippedRacesAreNamedBesideTheVerdict(t *testing.T) {
	t.Parallel()
	o := openShopOf(t, dataset.Spec{Users: 600, Foods: 1, Stock: 800}).judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	lead, _, _ := strings.Cut(o.output, "\n\n")
	if !strings.Contains(lead, `Skipped: "race: an add against an order"`) {
		t.Fatal(o.output)
	}
}

func TestWaivingTheAuditIsNoPass(t *testing.T) {
	t.Parallel()
	o := openShop(t, "broken-list").judge(t.Context(), t, Config{Waive: []string{"no-audit"}, Timeout: 20 * time.Second})
	o.want(t, report.ExitInconclusive, "lost-order was not tested")
	o.wantJUnit(t, map[string]string{"conclusive": "error", "lost-order": "skipped", "phantom-order": "skipped", "oversold": "passed"})
	if o.Verdict != checker.Inconclusive {
		t.Fatal(o.Verdict)
	}
}

func TestARaceThatCatchesAViolationHasFailed(t *testing.T) {
	t.Parallel()
	o := openShop(t, "double-order").judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "caught double-order")
	o.wantJUnit(t, map[string]string{"race: one user orders twice": "failure", "race: adds to a nearly full cart": "passed"})
}

package report

import (
	"cmp"
	"encoding/xml"
	"regexp"
	"strings"
	"testing"

	"flashjudge/checker"
)

func TestJUnitFailsWhenTheExitCodeDoes(t *testing.T) {
	waived := foodSale(100).withProblems("text")
	waived.result.Verdict = checker.Pass
	waived.result.Findings[0].Severity, waived.result.Findings[0].Waived = checker.Warning, true
	unsure := foodSale(100)
	unsure.result.Verdict = checker.Inconclusive
	for name, c := range map[string]struct {
		sale                      sale
		minScore                  int
		failures, errors, skipped int
	}{
		"a pass":        {foodSale(100), 0, 0, 0, 0},
		"a missed gate": {foodSale(100), 1e6, 1, 0, 0},
		"a violation":   {foodSale(100).withProblems("text"), 0, 2, 0, 1},
		"a waiver":      {waived, 0, 0, 0, 3},
		"inconclusive":  {unsure, 1e6, 0, 2, 0},
	} {
		r := c.sale.report()
		r.ApplyGates(Gates{MinScore: &c.minScore})
		var got junitSuites
		if err := xml.Unmarshal([]byte(written(t, r.WriteJUnit)), &got); err != nil {
			t.Fatal(err)
		}
		skipped := 0
		for _, suite := range got.Suites {
			skipped += suite.Skipped
		}
		want := junitCounts{got.Name, 1 + len(r.Checks) + len(checker.Common) + 1, c.failures, c.errors, got.Time}
		if got.junitCounts != want || skipped != c.skipped || (r.ExitCode() == 0) != (got.Failures+got.Errors == 0) {
			t.Errorf("%s: got %+v with exit %d, want %+v", name, got.junitCounts, r.ExitCode(), want)
		}
	}
}

func TestJUnitWorksInGitLabAndJenkins(t *testing.T) {
	s := foodSale(100).withProblems("what went wrong")
	s.result.Coverage[0].Tested = false
	r := s.report()
	r.ApplyGates(Gates{MinScore: new(1_000_000)})
	text := written(t, r.WriteJUnit)

	// The schema of Jenkins's xUnit plugin allows no other attribute on the root.
	if !regexp.MustCompile(`<testsuites name="[^"]*" tests="\d+" failures="\d+" errors="\d+" time="\d+\.\d{3}">`).MatchString(text) {
		t.Errorf("the root element is wrong:\n%.200s", text)
	}
	for _, element := range regexp.MustCompile(`<test(suite|case) [^>]*>`).FindAllString(text, -1) {
		if !strings.Contains(element, ` time="`) {
			t.Errorf("%s has no time", element)
		}
	}
	var got junitSuites
	if err := xml.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	// GitLab shows an element's text, and not its message.
	messages := 0
	for _, suite := range got.Suites {
		for _, c := range suite.Cases {
			m := cmp.Or(c.Failure, c.Error, c.Skipped)
			if m == nil {
				continue
			}
			messages++
			for part := range strings.SplitSeq(m.Message, ": ") {
				if !strings.Contains(m.Text, part) {
					t.Errorf("%s: the text %q lacks %q", c.Name, m.Text, part)
				}
			}
		}
	}
	if messages != 5 { // two checks, two rules and a gate
		t.Errorf("%d cases have a message", messages)
	}
}

package report

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/internal/history"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

// junitCase has a failure when the server is at fault, and an error when the run cannot tell.
type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for the run as a whole and for each check, rule and gate.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := junitSuites{junitCounts: junitCounts{Name: plain("judge: " + r.title())}}
	all.add("run", []junitCase{r.runCase()})
	all.add("checks", r.checkCases())
	all.add("rules", r.ruleCases())
	all.add("gates", r.gateCases())
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

func (s *junitSuites) add(name string, cases []junitCase) {
	suite := junitSuite{junitCounts{Name: name}, cases}
	for i := range cases {
		cases[i].Name, cases[i].Class = plain(cases[i].Name), "judge."+name
		suite.count(cases[i])
		s.count(cases[i])
	}
	s.Suites = append(s.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// inText gives blocks as the terminal shows them.
func inText(blocks ...Block) string {
	var t terminal
	t.blocks("", blocks)
	return t.String()
}

func (r *Report) runCase() junitCase {
	c := junitCase{Name: "conclusive", Output: inText(slices.Concat(
		[]Block{{Label: string(r.Verdict), Text: joinFigures(r.figures())}}, r.reasons(), r.caveats(), r.deaths(), r.setUpBlocks())...)}
	if r.Verdict == checker.Inconclusive {
		c.Error = &junitMessage{Message: plain("inconclusive: " + strings.Join(r.Doubts, "; "))}
	}
	return c
}

func (r *Report) checkCases() []junitCase {
	// The rules decide the verdict, so a check that failed with only a warning is no failure here.
	var cases []junitCase
	for _, check := range r.Checks {
		c := junitCase{Name: check.Name}
		message := &junitMessage{plain(strings.TrimSuffix(string(check.Status)+": "+check.Detail, ": ")), inText(Block{Code: check.exchange()})}
		switch {
		case check.Status == history.Passed:
			c.Output = plain(check.Detail)
		case check.Status == history.Failed && r.Verdict == checker.Fail:
			c.Failure = message
		case check.Status == history.Unanswered:
			c.Error = message
		default:
			c.Skipped = message
		}
		cases = append(cases, c)
	}
	return cases
}

func (r *Report) ruleCases() []junitCase {
	var cases []junitCase
	for _, f := range r.Findings {
		c := junitCase{Name: f.Rule}
		message := &junitMessage{plain(f.title() + ": " + f.Summary), inText(f.blocks()...)}
		switch {
		case f.Severity == checker.Violation:
			c.Failure = message
		case f.Waived:
			c.Skipped = message
		default:
			c.Output = plain(f.title()) + "\n" + message.Text
		}
		cases = append(cases, c)
	}
	for _, rule := range r.rules {
		if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == rule.Name }) {
			continue
		}
		c := junitCase{Name: rule.Name}
		if r.Rush.Requests == 0 {
			c.Skipped = &junitMessage{Message: "the run ended before the rush"}
		}
		cases = append(cases, c)
	}
	return cases
}

func (r *Report) gateCases() []junitCase {
	var cases []junitCase
	for _, g := range r.Gates {
		c := junitCase{Name: g.title()}
		switch message := (&junitMessage{Message: plain(g.Summary)}); {
		case g.Passed:
			c.Output = message.Message
		case g.Inconclusive || r.Verdict == checker.Inconclusive:
			c.Error = message
		default:
			c.Failure = message
		}
		cases = append(cases, c)
	}
	return cases
}

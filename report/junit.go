package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/history"
)

// The elements and attributes are those of the schema that Jenkins's xUnit plugin validates against.
type junitCounts struct {
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

// junitSeconds is written to the millisecond, and never with an exponent.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

// junitCase has a failure when the server is at fault, and an error when the run cannot tell.
type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    junitSeconds  `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// newJUnitMessage repeats the message in the element's text, which is all that GitLab shows.
func newJUnitMessage(message string, details ...Block) *junitMessage {
	return &junitMessage{printable(message), inText(append([]Block{{Text: message}}, details...)...)}
}

// WriteJUnit writes a test case for the run as a whole and for each check, rule and gate.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := junitSuites{junitCounts: junitCounts{Name: printable("judge: " + r.title())}}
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
	suite := junitSuite{junitCounts: junitCounts{Name: name}, Cases: cases}
	for i := range cases {
		cases[i].Name = printable(cases[i].Name)
		cases[i].Class = "judge." + name
		suite.include(cases[i])
		s.include(cases[i])
		if cases[i].Skipped != nil {
			suite.Skipped++
		}
	}
	s.Suites = append(s.Suites, suite)
}

func (n *junitCounts) include(c junitCase) {
	n.Tests++
	n.Time += c.Time
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	}
}

// inText returns blocks as the terminal shows them.
func inText(blocks ...Block) string {
	var t terminal
	t.blocks("", blocks)
	return t.String()
}

func (r *Report) runCase() junitCase {
	c := junitCase{Name: "conclusive", Time: junitSeconds(r.Rush.Seconds), Output: inText(slices.Concat(
		[]Block{{Label: string(r.Result()), Text: joinFigures(r.figures())}}, r.reasons(), r.caveats(), r.unmatchedBlocks(), r.exitBlocks(), r.setUpBlocks())...)}
	if r.Verdict == checker.Inconclusive {
		c.Error = newJUnitMessage("inconclusive: " + strings.Join(r.Doubts, " "))
	}
	return c
}

// violated reports whether one of the rules fails the run.
func (r *Report) violated(rules []string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == checker.Violation && slices.Contains(rules, f.Rule) })
}

func (r *Report) checkCases() []junitCase {
	var cases []junitCase
	for _, check := range r.Checks {
		c := junitCase{Name: check.Name, Time: junitSeconds(check.took.Seconds())}
		message := newJUnitMessage(string(check.Status)+when(check.Detail != "", ": "+check.Detail), Block{Code: check.exchange()})
		switch {
		case r.violated(check.Rules):
			c.Failure = message
		case check.Status == history.CheckPassed:
			c.Output = printable(check.Detail)
		case check.Status == history.CheckUnanswered:
			c.Error = message
		default: // it was skipped, or it failed with only a warning or a waived rule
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
		message := &junitMessage{printable(f.title() + ": " + f.Summary), printable(f.title()) + "\n" + inText(f.blocks()...)}
		switch {
		case f.Severity == checker.Violation:
			c.Failure = message
		case f.Waived:
			c.Skipped = message
		default:
			c.Output = message.Text
		}
		cases = append(cases, c)
	}
	for _, rule := range r.Coverage {
		if indexOfRule(r.Findings, rule.Rule) >= 0 {
			continue
		}
		c := junitCase{Name: rule.Rule}
		if rule.Tested {
			c.Output = "tested in: " + strings.Join(rule.Phases, ", ")
		} else {
			c.Skipped = newJUnitMessage("not tested: " + rule.Why)
		}
		cases = append(cases, c)
	}
	return cases
}

func (r *Report) gateCases() []junitCase {
	var cases []junitCase
	for _, g := range r.Gates {
		c := junitCase{Name: g.title()}
		switch {
		case g.Passed:
			c.Output = printable(g.Summary)
		case g.Inconclusive || r.Verdict == checker.Inconclusive:
			c.Error = newJUnitMessage(g.Summary)
		default:
			c.Failure = newJUnitMessage(g.Summary)
		}
		cases = append(cases, c)
	}
	return cases
}

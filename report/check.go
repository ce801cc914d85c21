package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// Check is the result of a functional check, or of a kind of race.
type Check struct {
	Name     string              `json:"name"`
	Phase    string              `json:"phase"`
	Race     bool                `json:"race,omitempty"`
	Rounds   int                 `json:"rounds,omitempty"`
	Status   history.CheckStatus `json:"status"`
	Detail   string              `json:"detail,omitempty"`
	Request  string              `json:"request,omitempty"`
	Expected string              `json:"expected,omitempty"`
	Actual   string              `json:"actual,omitempty"`
	// Rules are those that it showed to be broken.
	Rules []string `json:"rules,omitempty"`

	took   time.Duration
	quoted bool // a finding shows the request already
}

var statusTones = map[history.CheckStatus]Tone{history.CheckFailed: Bad, history.CheckSkipped: Warn, history.CheckUnanswered: Warn}

// checksOf counts a race as failed if it caught a violation.
func checksOf(h *history.History, result *checker.Result) []Check {
	checks := make([]Check, len(h.Checks))
	for i, c := range h.Checks {
		checks[i] = Check{Name: c.Name, Phase: c.Phase.String(), Race: c.Race, Rounds: c.Rounds, Status: c.Status, Detail: c.Detail,
			Request: c.Request, Expected: c.Expected, Actual: c.Actual, took: c.End - c.Start}
	}
	for i, broken := range result.Broken {
		check := &checks[i]
		check.quoted = result.Quoted[i]
		for _, f := range result.Findings {
			if !slices.Contains(broken, f.Rule) {
				continue
			}
			check.Rules = append(check.Rules, f.Rule.Name)
			if f.Severity == checker.Violation {
				check.Status = history.CheckFailed
			}
		}
		if check.Race && len(check.Rules) > 0 {
			check.Detail = "caught " + strings.Join(check.Rules, " and ") + "; " + check.Detail
		}
	}
	return checks
}

// result says "ran" for a race, and not "passed": only the rules can tell what a race showed.
func (c Check) result() string {
	if c.Status == history.CheckPassed && (c.Race || c.Phase == history.Exploration.String()) {
		return "ran"
	}
	return string(c.Status)
}

// exchange returns the request that failed the check and its reply, if there is one.
func (c Check) exchange() []string {
	return nonEmpty(when(c.Request != "", "request:  "+c.Request), when(c.Expected != "", "expected: "+c.Expected),
		when(c.Actual != "", "actual:   "+c.Actual))
}

// checkBlocks lists the checks that did not pass, and those that say how much they covered.
func (r *Report) checkBlocks() []Block {
	if len(r.Checks) == 0 {
		return nil
	}
	var blocks []Block
	all := NewTable("check", "phase", "result")
	for _, c := range r.Checks {
		all.addToned(statusTones[c.Status], c.Name, c.Phase, c.result())
		if c.Status == history.CheckPassed && c.Detail == "" {
			continue
		}
		block := Block{Label: c.result(), Tone: statusTones[c.Status], Text: c.Name + when(c.Detail != "", " ("+c.Detail+")")}
		if !c.quoted {
			block.Code = c.exchange()
		}
		blocks = append(blocks, block)
	}
	return slices.Concat([]Block{{Text: r.checkTotals()}}, blocks, []Block{
		{Label: "Every check", Table: all, Folded: true},
		{Label: "Where each rule was tested", Table: r.Coverage.table(), Folded: true},
	})
}

// checkTotals returns sentences such as "29 checks passed. 8 races ran."
func (r *Report) checkTotals() string {
	type group struct{ noun, result string }
	totals := map[group]int{}
	for _, c := range r.Checks {
		if c.Phase != history.Exploration.String() {
			totals[group{cmp.Or(when(c.Race, "race"), "check"), c.result()}]++
		}
	}
	var sentences []string
	for _, noun := range []string{"check", "race"} {
		for _, result := range []string{"passed", "ran", "failed", "unanswered", "skipped"} {
			if n := totals[group{noun, result}]; n > 0 {
				sentences = append(sentences, Count(n, noun)+" "+result+".")
			}
		}
	}
	return strings.Join(sentences, " ")
}

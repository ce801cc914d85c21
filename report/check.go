package report

import (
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
	Status   history.CheckStatus `json:"status"`
	Detail   string              `json:"detail,omitempty"`
	Request  string              `json:"request,omitempty"`
	Expected string              `json:"expected,omitempty"`
	Actual   string              `json:"actual,omitempty"`
	// Rules are those that it showed to be broken.
	Rules []string `json:"rules,omitempty"`

	took time.Duration
}

var statusTones = map[history.CheckStatus]Tone{history.CheckFailed: Bad, history.CheckSkipped: Warn, history.CheckUnanswered: Warn}

// checksOf counts a race as failed if it caught a violation.
func checksOf(h *history.History, result *checker.Result) []Check {
	checks := make([]Check, len(h.Checks))
	for i, c := range h.Checks {
		checks[i] = Check{Name: c.Name, Phase: c.Phase.String(), Status: c.Status, Detail: c.Detail,
			Request: c.Request, Expected: c.Expected, Actual: c.Actual, took: c.End - c.Start}
	}
	for i, broken := range result.Broken {
		check := &checks[i]
		for _, f := range result.Findings {
			if !slices.Contains(broken, f.Rule) {
				continue
			}
			check.Rules = append(check.Rules, f.Rule.Name)
			if f.Severity == checker.Violation {
				check.Status = history.CheckFailed
			}
		}
		if h.Checks[i].Race && len(check.Rules) > 0 {
			check.Detail = "caught " + strings.Join(check.Rules, " and ") + "; " + check.Detail
		}
	}
	return checks
}

// result does not say of a race that it passed: only the rules can tell what it showed.
func (c Check) result() string {
	if c.Status == history.CheckPassed && c.Phase != history.Checks.String() {
		return "ran"
	}
	return string(c.Status)
}

// exchange gives the request that failed the check, if one did.
func (c Check) exchange() []string {
	lines := []string{
		when(c.Request != "", "request:  "+c.Request), when(c.Expected != "", "expected: "+c.Expected), when(c.Actual != "", "actual:   "+c.Actual),
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// checkBlocks names every check that did not pass, and every one that says how much it covered.
func (r *Report) checkBlocks() []Block {
	if len(r.Checks) == 0 {
		return nil
	}
	var blocks []Block
	results := map[string]int{}
	all := NewTable("check", "phase", "result")
	for _, c := range r.Checks {
		results[c.result()]++
		all.AddToned(statusTones[c.Status], c.Name, c.Phase, c.result())
		if c.Status == history.CheckPassed && c.Detail == "" {
			continue
		}
		block := Block{Label: c.result(), Tone: statusTones[c.Status], Text: c.Name + when(c.Detail != "", " ("+c.Detail+")")}
		if !r.quotes(c) {
			block.Code = c.exchange()
		}
		blocks = append(blocks, block)
	}
	return slices.Concat([]Block{{Text: kinds(results) + "."}}, blocks, []Block{
		{Label: "Every check", Table: all, Folded: true},
		{Label: "What tested each rule", Table: r.Coverage.table(), Folded: true},
	})
}

// quotes reports whether a finding already shows the check.
func (r *Report) quotes(c Check) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		details := strings.Join(f.Details, "\n")
		return strings.Contains(details, c.Name) && strings.Contains(details, c.Request) && strings.Contains(details, c.Actual)
	})
}

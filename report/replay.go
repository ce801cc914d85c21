package report

import (
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/history"
)

// Replay is the outcome of trying a saved run's findings again.
type Replay struct {
	Folder string   // of the saved run
	Rules  []string // of its findings that were tried
	Run    *Report  // of the partial run that tried them
}

// ShowedAgain reports whether a rule was broken again, as a violation or as a warning.
func (r *Replay) ShowedAgain(rule string) bool { return indexOfRule(r.Run.Findings, rule) >= 0 }

func (r *Replay) wasNotTested(rule string) bool {
	return !slices.ContainsFunc(r.Run.Coverage, func(c RuleCoverage) bool { return c.Rule == rule && c.Tested })
}

// Result is a failure if a finding showed again, and a pass if all were tested and none did. Other rules do not count.
func (r *Replay) Result() checker.Verdict {
	switch {
	case slices.ContainsFunc(r.Rules, r.ShowedAgain):
		return checker.Fail
	case len(r.Run.Doubts) > 0 || slices.ContainsFunc(r.Rules, r.wasNotTested):
		return checker.Inconclusive
	}
	return checker.Pass
}

// ExitCode returns 0 if the result is a pass, 1 if it is a failure, and 3 if it is inconclusive.
func (r *Replay) ExitCode() int { return exitCodes[r.Result()] }

// Page says what became of each finding. verbose adds the whole report of the partial run.
func (r *Replay) Page(verbose bool) *Page {
	p := resultPage(r.Result(), "replay of "+r.Folder)
	var again, untested, gone, others []string
	for _, rule := range r.Rules {
		switch {
		case r.ShowedAgain(rule):
			again = append(again, rule)
		case r.wasNotTested(rule):
			untested = append(untested, rule)
		default:
			gone = append(gone, rule)
		}
	}
	for _, f := range r.Run.Findings {
		if !slices.Contains(r.Rules, f.Rule) {
			others = append(others, f.Rule)
		}
	}
	list := func(label string, tone Tone, rules []string) {
		if len(rules) > 0 {
			p.Lead = append(p.Lead, Block{Label: label, Tone: tone, Text: strings.Join(rules, ", ")})
		}
	}
	list("Showed again", Bad, again)
	list("Did not show again", Good, gone)
	list("Could not be tested", Warn, untested)
	list("Also broken, but not replayed", Warn, others)
	for _, doubt := range r.Run.Doubts {
		p.Lead = append(p.Lead, warning("In doubt", doubt))
	}
	p.Lead = append(p.Lead, r.triedBlocks()...)
	p.Sections = each(r.Run.Findings, Finding.shortSection)
	if verbose {
		p.Sections = r.Run.Page().Sections
	}
	return p
}

// triedBlocks count what the replay sent, and list its races. Those that did not run may explain an inconclusive result.
func (r *Replay) triedBlocks() []Block {
	var races []string
	rounds, checks := 0, 0
	for _, c := range r.Run.Checks {
		switch {
		case c.Rounds > 0:
			rounds += c.Rounds
			races = append(races, c.Name+" ("+c.Detail+")")
		case c.Race && c.Status != history.CheckPassed && r.Result() == checker.Inconclusive:
			races = append(races, c.result()+" "+c.Name+" ("+c.Detail+")")
		case c.Status != history.CheckSkipped && !c.Race:
			checks++
		}
	}
	buyers := r.Run.Rush.Buyers
	tried := nonEmpty(Count(rounds, "round")+" of races", when(checks > 0, Count(checks, "check")), when(buyers > 0, "a rush of "+Count(buyers, "buyer")))
	return []Block{{Label: "Tried", Text: strings.Join(tried, ", "), Code: races}}
}

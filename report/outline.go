package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
)

// Page puts the report into words: the result first, then what to fix, then the measurements.
func (r *Report) Page() *Page {
	p := resultPage(r.Result(), r.title())
	p.Figures, p.Lead = r.figures(), slices.Concat(r.reasons(), r.caveats(), r.scoreBlocks())
	for _, f := range r.Findings {
		p.Sections = append(p.Sections, Section{f.title(), severityTones[f.Severity], f.blocks()})
	}
	p.Add("Processes that ended", r.deaths()...)
	p.Add("Runs", r.runBlocks()...)
	p.Add("Rush", r.rushBlocks()...)
	p.Add("Steps", r.stepBlocks()...)
	p.Add("Errors", r.errorBlocks()...)
	p.Add("Gates", r.gateBlocks()...)
	p.Add("Seats", r.seatBlocks()...)
	p.Add("Checks", r.checkBlocks()...)
	p.Add("Workers", r.workerBlocks()...)
	p.Add("Server CPU in the rush", r.processBlocks()...)
	p.Add("Set-up", r.setUpBlocks()...)
	return p
}

var severityTones = map[checker.Severity]Tone{checker.Warning: Warn, checker.Violation: Bad}

func (r *Report) title() string {
	title := r.Scenario + " sale"
	if r.Settings.Name != "" {
		title = r.Settings.Name + ", " + title
	}
	if len(r.Runs) > 0 {
		title += ", median of " + counted(len(r.Runs), "run")
	}
	switch r.Result() {
	case r.Verdict:
		return title
	case checker.Fail:
		return title + ": no rule was broken, but a gate was missed"
	default:
		return title + ": no rule was broken, but a gate is inconclusive"
	}
}

func (r *Report) figures() []Figure {
	const rate = "orders/s"
	figures := []Figure{{"score", count(r.Score), rate}}
	if r.Rush.Requests == 0 {
		return figures
	}
	if r.Verdict == checker.Fail {
		figures = []Figure{{"score", count(r.Score), ""}, {"measured " + rateLabel(r.Rush.belowSustained()), count(r.Rush.Peak), rate}}
	}
	figures = append(figures, Figure{"sustained", count(r.Rush.Sustained), rate}, Figure{"accuracy", percent(r.Accuracy), ""})
	if r.Rush.SoldOutSeconds > 0 {
		figures = append(figures, Figure{"sold out in", seconds(r.Rush.SoldOutSeconds), ""})
	}
	return figures
}

// rulesAt names the rules that fired with a severity.
func rulesAt(findings []Finding, severity checker.Severity) string {
	var rules []string
	for _, f := range findings {
		if f.Severity == severity {
			rules = append(rules, f.Rule)
		}
	}
	return strings.Join(rules, ", ")
}

// reasons say in a line each why the run did not simply pass.
func (r *Report) reasons() []Block {
	var blocks []Block
	if rules := rulesAt(r.Findings, checker.Violation); rules != "" {
		blocks = append(blocks, Block{Label: "Violated", Tone: Bad, Text: rules})
	}
	if rules := rulesAt(r.Findings, checker.Warning); rules != "" {
		blocks = append(blocks, Block{Label: "Warnings", Tone: Warn, Text: rules})
	}
	for _, doubt := range r.Doubts {
		blocks = append(blocks, Block{Label: "In doubt", Tone: Warn, Text: doubt})
	}
	for _, g := range r.Gates {
		if !g.Passed && r.Verdict == checker.Pass {
			blocks = append(blocks, Block{Label: "Missed " + g.title(), Tone: g.tone(), Text: g.Summary})
		}
	}
	return append(blocks, r.coverageBlocks()...)
}

// caveats say what the verdict and the score must be read with.
func (r *Report) caveats() []Block {
	blocks := r.judgeLimitBlocks()
	add := func(label, text string) { blocks = append(blocks, Block{Label: label, Tone: Warn, Text: text}) }
	if len(r.Settings.Waive) > 0 {
		add("Waived", strings.Join(r.Settings.Waive, ", ")+" (--waive): breaking these does not fail the run.")
	}
	if r.Settings.Strict {
		add("Strict", "warnings fail the run (--strict).")
	}
	if r.Settings.Pace != "" {
		add("Paced", "buyers arrived at "+r.Settings.Pace+", so the score is not ranked against the contest's rush.")
	}
	for _, note := range r.Notes {
		blocks = append(blocks, Block{Label: "Note", Text: note})
	}
	return blocks
}

func (r *Report) deaths() []Block {
	var blocks []Block
	for _, p := range r.Processes {
		if p.Exit != "" && !p.inFinding {
			blocks = append(blocks, Block{Label: p.Name, Tone: Bad, Text: p.Exit, Code: p.LastLines})
		}
	}
	return blocks
}

func (g Gate) tone() Tone {
	switch {
	case g.Passed:
		return Good
	case g.Inconclusive:
		return Warn
	}
	return Bad
}

func (r *Report) gateBlocks() []Block {
	if len(r.Gates) == 0 {
		return nil
	}
	t := NewTable("gate", "result", "measured")
	for _, g := range r.Gates {
		result := "missed"
		if g.Passed {
			result = "passed"
		} else if g.Inconclusive {
			result = "inconclusive"
		}
		t.AddToned(g.tone(), g.title(), result, g.Summary)
	}
	return []Block{{Table: t}}
}

func (r *Report) runBlocks() []Block {
	if len(r.Runs) == 0 {
		return nil
	}
	label := rateLabel(slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Rush.belowSustained() }))
	t := NewTable("run", "verdict", ">"+label, ">sustained", ">accuracy", ">seed", "limit")
	low, high := r.scoreRange()
	for _, run := range r.Runs {
		t.AddToned(verdictTones[run.Verdict], run.Folder, string(run.Verdict), count(run.Rush.Peak), count(run.Rush.Sustained),
			percent(run.Accuracy), fmt.Sprint(run.Seed), when(run.Rush.JudgeLimited, "judge-limited"))
	}
	return []Block{{Table: t}, {Label: "Spread", Text: fmt.Sprintf("%s to %s orders/s, which is %s of the median, %s.",
		count(low), count(high), percent(ratio(high-low, r.Rush.Peak)), count(r.Rush.Peak))},
		{Text: "Below, each step is from the run with its middle p99, and the rest from the run with the middle " + label + "."}}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (r *Report) setUpBlocks() []Block {
	s := r.Settings
	terms := r.Terms().String() + "; settle " + s.Settle.String() + when(s.Hold > 0, "; hold "+s.Hold.String())
	return []Block{
		{Label: "Targets", Text: strings.Join(s.Targets, ", ")},
		{Label: "Settings", Text: terms},
		{Label: "Run", Text: fmt.Sprintf("judge %s; began %s; seed %d; dataset hash %s; %s in all",
			cmp.Or(r.Version, "of unknown version"), r.Began.UTC().Format(time.RFC3339), s.Seed, r.Data.Hash, counted(r.Requests, "request"))},
	}
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// Page lays out the report: the result first, then what to fix, then the measurements.
func (r *Report) Page() *Page {
	p := resultPage(r.Result(), r.title())
	p.Figures = r.figures()
	p.Lead = slices.Concat(r.reasons(), r.caveats(), r.scoreBlocks())
	p.Sections = each(r.Findings, Finding.section)
	p.Add(unmatchedTitle, r.unmatchedBlocks()...)
	p.Add("Processes that exited", r.exitBlocks()...)
	p.Add("Runs", r.runBlocks()...)
	p.Add("Whole run", wholeRunBlocks(r.overTime)...)
	p.Add("Rush", r.rushBlocks()...)
	p.Add("Steps", r.stepBlocks()...)
	p.Add("Errors", r.errorBlocks()...)
	p.Add("Gates", r.gateBlocks()...)
	if r.Extra.Section != nil {
		p.Sections = append(p.Sections, r.Extra.Section(r))
	}
	p.Add("Items", r.Shop.itemBlocks()...)
	p.Add("Checks", r.checkBlocks()...)
	p.Add("Workers", r.workerBlocks()...)
	p.Add("Server CPU in the rush", r.processBlocks()...)
	p.Add("Set-up", r.setUpBlocks()...)
	return p
}

// subjectOf names what was judged.
func subjectOf(scenario string, s history.Settings) string {
	if s.APIFile != nil {
		return s.APIFile.Name
	}
	return scenario + " sale"
}

func (r *Report) title() string {
	title := when(r.Settings.Name != "", r.Settings.Name+", ") + subjectOf(r.Scenario, r.Settings) + when(len(r.Runs) > 0, ", median of "+Count(len(r.Runs), "run")) +
		when(r.Settings.IsPartial(), ", partial run (--only "+strings.Join(r.Settings.Only, ",")+")")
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
	figures := []Figure{{"score", number(r.Score), rate}}
	if r.Rush.Requests == 0 && r.Settings.IsPartial() {
		return nil
	}
	if r.Rush.Requests == 0 {
		return figures
	}
	if r.Verdict == checker.Fail {
		figures = []Figure{{"score", number(r.Score), ""}, {"measured " + rateLabel(r.Rush.belowSustained()), number(r.Rush.Peak), rate}}
	}
	figures = append(figures, Figure{"sustained", number(r.Rush.Sustained), rate}, Figure{"accuracy", percent(r.Accuracy), ""})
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

// reasons are the problems, and what an API file kept the run from checking.
func (r *Report) reasons() []Block { return append(r.problems(), r.Shop.gapBlocks()...) }

// problems list, one line each, why the run failed, is in doubt or has warnings.
func (r *Report) problems() []Block {
	var blocks []Block
	if rules := rulesAt(r.Findings, checker.Violation); rules != "" {
		blocks = append(blocks, Block{Label: "Violated", Tone: Bad, Text: rules})
	}
	if rules := rulesAt(r.Findings, checker.Warning); rules != "" {
		blocks = append(blocks, warning("Warnings", rules))
	}
	for _, doubt := range r.Doubts {
		blocks = append(blocks, warning("In doubt", doubt))
	}
	for _, g := range r.Gates {
		if !g.Passed && r.Verdict == checker.Pass {
			_, tone := g.outcome()
			blocks = append(blocks, Block{Label: "Missed " + g.title(), Tone: tone, Text: g.Summary})
		}
	}
	return append(blocks, r.coverageBlocks()...)
}

// caveats say what to keep in mind about the verdict and the score.
func (r *Report) caveats() []Block {
	blocks := r.judgeLimitBlocks()
	if len(r.Settings.Waive) > 0 {
		blocks = append(blocks, warning("Waived", strings.Join(r.Settings.Waive, ", ")+" (--waive): breaking these does not fail the run."))
	}
	if r.Settings.Strict {
		blocks = append(blocks, warning("Strict", "warnings fail the run (--strict)."))
	}
	if r.Settings.Pace != "" {
		blocks = append(blocks, warning("Paced", "buyers arrived at "+r.Settings.Pace+" (--rate), so the score is comparable only with runs at that rate."))
	}
	for _, note := range r.Notes {
		blocks = append(blocks, Block{Label: "Note", Text: note})
	}
	return blocks
}

func (r *Report) exitBlocks() []Block {
	var blocks []Block
	for _, p := range r.Processes {
		if p.Exit != "" && !p.inFinding {
			blocks = append(blocks, Block{Label: p.Name, Tone: Bad, Text: p.Exit, Code: p.LastLines})
		}
	}
	return blocks
}

func (r *Report) gateBlocks() []Block {
	if len(r.Gates) == 0 {
		return nil
	}
	t := NewTable("gate", "result", "measured")
	for _, g := range r.Gates {
		result, tone := g.outcome()
		t.addToned(tone, g.title(), result, g.Summary)
	}
	return []Block{{Table: t}}
}

func (r *Report) runBlocks() []Block {
	if len(r.Runs) == 0 {
		return nil
	}
	label := rateLabel(slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Rush.belowSustained() }))
	t := NewTable("run", "verdict", ">"+label, ">sustained", ">accuracy", ">seed", "remarks")
	low, high := r.scoreRange()
	for _, run := range r.Runs {
		t.addToned(verdictTones[run.Verdict], run.Folder, string(run.Verdict), number(run.Rush.Peak), number(run.Rush.Sustained),
			percent(run.Accuracy), fmt.Sprint(run.Seed), when(run.Rush.JudgeLimited, "judge-limited"))
	}
	return []Block{{Table: t}, {Label: "Spread", Text: fmt.Sprintf("%s to %s orders/s, which is %s of the median, %s.",
		number(low), number(high), percent(ratio(high-low, r.Rush.Peak)), number(r.Rush.Peak))},
		{Text: "Below, each step is taken from the run with its median p99, and the rest from the run with the median " + label + "."}}
}

func (r *Report) setUpBlocks() []Block {
	s := r.Settings
	return []Block{
		{Label: "Targets", Text: strings.Join(s.Targets, ", ")},
		{Label: "Settings", Text: r.Conditions().String() + "; --settle " + s.Settle.String() + when(s.Hold > 0, "; --hold "+s.Hold.String()) + chosenSettings(s)},
		{Label: "Run", Text: r.origin() + "; " + Count(r.Requests, "request") + " in all"},
	}
}

func (r *Report) origin() string {
	return fmt.Sprintf("judge %s; began %s; seed %d", cmp.Or(r.Version, "of unknown version"), r.Began.UTC().Format(time.RFC3339), r.Settings.Seed) +
		when(r.Settings.APIFile == nil, "; dataset hash "+r.Data.Hash)
}

package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"flashjudge/capacity"
	"flashjudge/checker"
)

// Page lays out the search: the rate first, then the plan, then how it was found.
func (c *Capacity) Page() *Page {
	p := resultPage(c.overall(), "capacity of "+when(c.Settings.APIFile == nil, "the ")+subjectOf(c.Scenario, c.Settings))
	// These parts are worded as in the report of a run.
	run := &Report{Findings: c.Findings, Doubts: c.Doubts, Notes: c.Notes, Processes: c.Processes,
		Settings: c.Settings, Version: c.Version, Began: c.Began, Data: c.Data}
	p.Lead = slices.Concat(run.reasons(), c.bounds(), run.caveats())
	if c.Rate > 0 {
		p.Figures = []Figure{
			{"capacity", when(c.AtLeast, "at least ") + number(c.Rate), "buyers/s on " + Count(len(c.Settings.Targets), "node")},
			{"load", rounded(c.allSteps().PerSecond), "requests/s"},
		}
	}
	p.Sections = each(c.Findings, Finding.section)
	p.Add("Processes that exited", run.exitBlocks()...)
	p.Add("Plan", c.planBlocks()...)
	p.Add("Steps at "+number(c.Rate)+" buyers/s", c.loadBlocks()...)
	if len(c.Trials) > 0 {
		p.Add("Latency against rate", c.plot(), c.latencyChart(), c.trialChart())
		p.Add("Trials", Block{Table: c.trialTable()})
	}
	p.Add("Set-up", Block{Label: "Targets", Text: strings.Join(c.Settings.Targets, ", ")}, Block{Label: "Limits", Text: c.limitsText()},
		Block{Label: "Run", Text: run.origin()})
	return p
}

// rounded keeps about three digits of a small number, and the whole part of a large one.
func rounded(n float64) string {
	switch {
	case n >= 100:
		return humanize.Comma(int64(math.Round(n)))
	case n >= 10:
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.2f", n)
}

func (c *Capacity) limitsText() string {
	text := "p99 " + duration(c.MaxP99)
	for _, step := range slices.Sorted(maps.Keys(c.StepP99)) {
		text += ", " + step + " " + duration(c.StepP99[step])
	}
	return text + "; accuracy " + percent(c.MinAccuracy) + "; no growing backlog; no violation"
}

// bounds say what ended the search.
func (c *Capacity) bounds() (blocks []Block) {
	if c.Verdict == checker.Fail {
		return []Block{{Text: "A server that breaks a rule has no capacity. `judge run` also runs races against it."}}
	}
	warn := func(label, text string) { blocks = append(blocks, warning(label, text)) }
	if c.Rate == 0 && !c.AtLeast {
		blocks = append(blocks, Block{Label: "No rate passed", Tone: Bad, Text: "the server misses the limits even with one buyer a second."})
	}
	if missed := c.lowestMiss(); missed != nil {
		blocks = append(blocks, Block{Label: "Bottleneck", Text: fmt.Sprintf("%s%s; at %s buyers/s, %s.",
			c.Bottleneck, when(missed.stepsAreAlike(), ", with the other steps close behind"), number(missed.Rate), missed.Why)})
	}
	if c.Rate == 0 && c.AtLeast && c.Verdict == checker.Pass {
		warn("No rate found", "the trials do not support any rate.")
	}
	blocks = append(blocks, c.conflictingTrials()...)
	if c.SlowStart {
		warn("Slow after a start", fmt.Sprintf("soon after starting, the server missed rates that it passed later, so misses in its first %v "+
			"do not count. Warm it up before the sale.", capacity.WarmAge))
	}
	if c.Limiter {
		warn("Rate limiter", "the server lets a burst through and then serves about "+number(c.Missed)+
			" buyers/s, so trials that passed above that do not count.")
	}
	judgeMissed := slices.ContainsFunc(c.Trials, func(t Trial) bool { return t.Rate == c.Missed && t.JudgeLimited })
	if c.Bound == capacity.Judge || c.AtLeast && judgeMissed {
		warn("Judge-limited", "the judge was the bottleneck at "+number(c.Missed)+" buyers/s, so the server may handle more. "+
			"Give the judge more cores or a higher --concurrency, or add workers.")
	}
	if file := c.Settings.APIFile; c.Bound == capacity.Dataset && file != nil {
		warn("Too few users", "the trials used up the users or their stock before the limit was found. Set `"+c.Dataset+"` in "+file.Name+".")
	} else if c.Bound == capacity.Dataset {
		warn("Dataset too small", "the trials used up the test data before the limit was found. Make a larger dataset with `"+
			c.Dataset+"`, and give it to the judge and the server with --data DIR."+
			when(c.Rate > 0 && c.Missed == 0, " No higher rate missed, so a rate limiter with a large burst allowance would have gone unnoticed."))
	}
	if c.Bound == capacity.Unsettled {
		warn("Unsettled", "the search ended before its trials agreed on a limit.")
	}
	if c.Brief {
		warn("Short trial", "no full-length trial passed at this rate.")
	}
	return blocks
}

// conflictingTrials names the trials that seem to contradict the rate found.
func (c *Capacity) conflictingTrials() (blocks []Block) {
	var missedBelow, passedAbove []string
	passes := 0
	for _, t := range c.byRate() {
		if t.state() == trialMissed && t.Rate <= c.Rate && !t.JudgeLimited {
			missedBelow = append(missedBelow, number(t.Rate))
		}
		if t.state() == trialPassed && !t.Short && t.Rate >= c.Rate {
			passes++
			if t.Rate > c.Rate {
				passedAbove = append(passedAbove, number(t.Rate))
			}
		}
	}
	if len(missedBelow) > 0 {
		blocks = append(blocks, warning("Not steady", fmt.Sprintf("%s missed at or below this rate (%s buyers/s), and %d passed at or above it.",
			Count(len(missedBelow), "trial"), strings.Join(missedBelow, "; "), passes)))
	}
	if len(passedAbove) > 0 && !c.Limiter {
		blocks = append(blocks, Block{Label: "Not claimed", Text: "trials also passed at up to " + passedAbove[len(passedAbove)-1] +
			" buyers/s, but others missed below that, or a burst allowance could explain the passes."})
	}
	return blocks
}

func (c *Capacity) planBlocks() []Block {
	s := c.Plan
	if s == nil {
		return nil
	}
	perNode := float64(c.Rate) / float64(len(c.Settings.Targets))
	return []Block{
		{Label: "Expected", Text: fmt.Sprintf("%s within %v; with %s headroom, %s buyers/s.",
			Count(s.Buyers, "buyer"), s.Within, percent(s.Headroom), rounded(s.PerSecond))},
		{Label: "Nodes", Text: fmt.Sprintf("%s%s, each serving %s%s buyers/s.",
			when(c.AtLeast && s.Nodes > 1, "at most "), number(s.Nodes), when(c.AtLeast, "at least "), rounded(perNode))},
		{Label: "Bandwidth", Text: fmt.Sprintf("%s Mbit/s of replies and %s of requests, without TCP and TLS overhead; for each node, %s and %s.",
			rounded(s.MbitIn), rounded(s.MbitOut), rounded(s.MbitIn/float64(s.Nodes)), rounded(s.MbitOut/float64(s.Nodes)))},
		{Label: "Assumptions", Tone: Warn, Text: s.Assumes + "." +
			when(s.Nodes != len(c.Settings.Targets), " Measure again with that many nodes.")},
	}
}

func (c *Capacity) loadBlocks() []Block {
	if len(c.Steps) == 0 {
		return nil
	}
	t := NewTable("step", ">per buyer", ">request bytes", ">reply bytes", ">requests/s", ">request Mbit/s", ">reply Mbit/s", ">p99", "")
	for _, s := range c.Steps {
		bottleneck := s.Name == c.Bottleneck
		t.addToned(when(bottleneck, Warn), s.Name, rounded(s.PerBuyer), number(int(math.Round(s.BytesOut))), number(int(math.Round(s.BytesIn))),
			rounded(s.PerSecond), rounded(s.MbitOut), rounded(s.MbitIn), duration(s.P99), when(bottleneck, "bottleneck"))
	}
	all := c.allSteps()
	t.Add("all", rounded(all.PerBuyer), "", "", rounded(all.PerSecond), rounded(all.MbitOut), rounded(all.MbitIn), "", "")
	return []Block{{Table: t}}
}

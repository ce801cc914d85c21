package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"flashjudge/capacity"
	"flashjudge/checker"
)

// Page puts the search into words: the rate first, then the plan, then how it was found.
func (c *Capacity) Page() *Page {
	p := resultPage(c.overall(), "capacity of the "+c.Scenario+" sale")
	run := &Report{Findings: c.Findings, Doubts: c.Doubts, Notes: c.Notes, Processes: c.Processes, Settings: c.Settings}
	p.Lead = slices.Concat(run.reasons(), c.bounds(), run.caveats())
	if c.Rate > 0 {
		p.Figures = []Figure{
			{"capacity", when(c.AtLeast, "at least ") + count(c.Rate), "buyers/s on " + counted(len(c.Settings.Targets), "node")},
			{"making", rounded(c.allSteps().PerSecond), "requests/s"},
		}
	}
	for _, f := range c.Findings {
		p.Sections = append(p.Sections, Section{f.title(), severityTones[f.Severity], f.blocks()})
	}
	p.Add("Processes that ended", run.deaths()...)
	p.Add("Plan", c.planBlocks()...)
	p.Add("Steps at "+count(c.Rate)+" buyers/s", c.loadBlocks()...)
	if len(c.Trials) > 0 {
		p.Add("Latency against rate", c.plot(), c.latencyChart(), c.trialChart())
		p.Add("Trials", Block{Table: c.trialTable()})
	}
	p.Add("Set-up", Block{Label: "Targets", Text: strings.Join(c.Settings.Targets, ", ")}, Block{Label: "Limits", Text: c.limits()},
		Block{Label: "Run", Text: fmt.Sprintf("judge %s; began %s; seed %d; dataset hash %s",
			c.Version, c.Began.UTC().Format(time.RFC3339), c.Settings.Seed, c.Data.Hash)})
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

func (c *Capacity) limits() string {
	text := "p99 " + span(c.MaxP99)
	for _, step := range slices.Sorted(maps.Keys(c.StepP99)) {
		text += ", " + step + " " + span(c.StepP99[step])
	}
	return text + "; accuracy " + percent(c.MinAccuracy) + "; no growing backlog; no violation"
}

// bounds say what ended the search.
func (c *Capacity) bounds() (blocks []Block) {
	if c.Verdict == checker.Fail {
		return []Block{{Text: "A server that breaks a rule has no capacity. `judge run` also tries it with races."}}
	}
	warn := func(label, text string) { blocks = append(blocks, Block{Label: label, Tone: Warn, Text: text}) }
	if c.Rate == 0 && !c.AtLeast {
		blocks = append(blocks, Block{Label: "No rate passed", Tone: Bad, Text: "the server misses the limits even with one buyer a second."})
	}
	if missed := c.lowestMiss(); missed != nil {
		blocks = append(blocks, Block{Label: "Gives out first", Text: fmt.Sprintf("%s%s; at %s buyers/s, %s.",
			c.GivesOut, when(missed.alike(), ", with the other steps close behind"), count(missed.Rate), missed.Miss)})
	}
	if c.Rate == 0 && c.AtLeast && c.Verdict == checker.Pass {
		warn("No rate found", "the trials do not support any rate.")
	}
	blocks = append(blocks, c.contraryTrials()...)
	if c.SlowStart {
		warn("Slow after a start", fmt.Sprintf("the server missed rates soon after a start that it kept up with later, so misses in its first %v "+
			"do not count. Warm it up before the sale.", capacity.WarmAge))
	}
	if c.Limiter {
		warn("Rate limiter", "the server lets a burst through and then serves about "+count(c.Missed)+
			" buyers/s, so trials that passed above that do not count.")
	}
	judgeMissed := slices.ContainsFunc(c.Trials, func(t Trial) bool { return t.Rate == c.Missed && t.JudgeLimited })
	if c.Bound == capacity.Judge || c.AtLeast && judgeMissed {
		warn("Judge-limited", "the judge gave out at "+count(c.Missed)+" buyers/s, so the server may take more. "+
			"Give the judge more cores or a higher --concurrency, or add workers.")
	}
	if c.Bound == capacity.Dataset {
		warn("Dataset too small", "users or goods ran out before the limit was found. Make a larger dataset with `"+
			c.Dataset+"`, and give it to the judge and the server with --data DIR."+
			when(c.Rate > 0 && c.Missed == 0, " No higher rate missed, so a rate limiter with a large burst allowance would not have shown."))
	}
	if c.Bound == capacity.Unsettled {
		warn("Unsettled", "the search ended before its trials agreed on a limit.")
	}
	if c.Brief {
		warn("Brief", "only a trial of half a second passed at this rate.")
	}
	return blocks
}

// contraryTrials names the trials that seem to contradict the rate found.
func (c *Capacity) contraryTrials() (blocks []Block) {
	var missedBelow, passedAbove []string
	passes := 0
	for _, t := range c.byRate() {
		if t.state() == trialMissed && t.Rate <= c.Rate && !t.JudgeLimited {
			missedBelow = append(missedBelow, count(t.Rate))
		}
		if t.state() == trialPassed && !t.Scout && t.Rate >= c.Rate {
			passes++
			if t.Rate > c.Rate {
				passedAbove = append(passedAbove, count(t.Rate))
			}
		}
	}
	if len(missedBelow) > 0 {
		blocks = append(blocks, Block{Label: "Not steady", Tone: Warn, Text: fmt.Sprintf("%s missed at or below this rate (%s buyers/s), against %d that passed at or above it.",
			counted(len(missedBelow), "trial"), strings.Join(missedBelow, "; "), passes)})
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
			counted(s.Buyers, "buyer"), s.Within, percent(s.Headroom), rounded(s.PerSecond))},
		{Label: "Nodes", Text: fmt.Sprintf("%s%s, each serving %s%s buyers/s.",
			when(c.AtLeast && s.Nodes > 1, "at most "), count(s.Nodes), when(c.AtLeast, "at least "), rounded(perNode))},
		{Label: "Bandwidth", Text: fmt.Sprintf("%s Mbit/s of replies and %s of requests, before TCP and TLS add theirs; for each node, %s and %s.",
			rounded(s.MbitIn), rounded(s.MbitOut), rounded(s.MbitIn/float64(s.Nodes)), rounded(s.MbitOut/float64(s.Nodes)))},
		{Label: "This assumes", Tone: Warn, Text: "that " + s.Assumes + "." +
			when(s.Nodes != len(c.Settings.Targets), " Measure again with that many nodes.")},
	}
}

func (c *Capacity) loadBlocks() []Block {
	if len(c.Steps) == 0 {
		return nil
	}
	t := NewTable("step", ">per buyer", ">bytes up", ">bytes down", ">requests/s", ">Mbit/s up", ">Mbit/s down", ">p99", "")
	for _, s := range c.Steps {
		first := s.Name == c.GivesOut
		t.AddToned(Tone(when(first, string(Warn))), s.Name, rounded(s.PerBuyer), count(int(math.Round(s.BytesOut))), count(int(math.Round(s.BytesIn))),
			rounded(s.PerSecond), rounded(s.MbitOut), rounded(s.MbitIn), span(s.P99), when(first, "gives out first"))
	}
	all := c.allSteps()
	t.Add("all", rounded(all.PerBuyer), "", "", rounded(all.PerSecond), rounded(all.MbitOut), rounded(all.MbitIn), "", "")
	return []Block{{Table: t}}
}

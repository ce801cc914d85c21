package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

func (r *Report) rushBlocks() []Block {
	rush := r.Rush
	if rush.Requests == 0 {
		return []Block{{Text: "The run ended before the rush, so nothing was measured."}}
	}
	blocks := []Block{{Text: fmt.Sprintf("%s, %s and %s in %s. The judge used %s of CPU.", counted(rush.Buyers, "buyer"),
		counted(rush.Orders, "confirmed order"), counted(rush.Requests, "request"), seconds(rush.Seconds), seconds(rush.JudgeCPUSeconds))}}
	if p := rush.Pace; p != nil {
		blocks = append(blocks, Block{Label: "Arrivals", Text: fmt.Sprintf(
			"asked %.1f buyers/s on average, achieved %.1f; %s missed, being due but unable to start.",
			p.Asked, p.Achieved, counted(p.Missed, "buyer"))})
	}
	return slices.Concat(blocks, r.drawings.score.chart(), r.drawings.stockChart())
}

// StepTable lays out the steps' counts and latencies.
func StepTable(steps []Step) *Table {
	t := NewTable("step", ">requests", ">refused", ">p50", ">p75", ">p90", ">p99", ">max", "errors")
	for _, s := range steps {
		t.AddToned(s.tone(), s.Name, count(s.Requests), count(total(s.Refusals)),
			span(s.P50), span(s.P75), span(s.P90), span(s.P99), span(s.Max), cmp.Or(kinds(s.Errors), "0"))
	}
	return t
}

func (t Tally) tone() Tone { return Tone(when(t.ErrorCount() > 0, string(Warn))) }

func (r *Report) stepBlocks() []Block {
	if len(r.Steps) == 0 {
		return nil
	}
	blocks := []Block{{Table: StepTable(r.Steps)}}
	probes := 0
	for _, s := range r.Steps {
		probes += s.Probes
		if len(s.Refusals) > 0 {
			blocks = append(blocks, Block{Label: "Refused at " + s.Name, Text: kinds(s.Refusals)})
		}
	}
	if probes > 0 {
		blocks = append(blocks, Block{Label: "Probes", Text: count(probes) +
			" of the requests were wrong on purpose, and do not count as refused. A few buyers also try to pass the sale's limits."})
	}
	return append(blocks, r.latencyCharts()...)
}

func (r *Report) errorBlocks() []Block {
	t := NewTable("node", ">requests", ">errors", "by kind")
	errors := 0
	for _, n := range r.Nodes {
		errors += n.ErrorCount()
		t.AddToned(n.tone(), n.Target, count(n.Requests), count(n.ErrorCount()), kinds(n.Errors))
	}
	if r.Rush.Requests == 0 {
		return nil
	}
	if errors == 0 && len(r.Samples) == 0 {
		return []Block{{Label: "None, on any node", Table: t, Folded: true}}
	}
	blocks := []Block{{Table: t}}
	if len(r.Samples) > 0 {
		blocks = append(blocks, Block{Label: "Examples", Table: eventTable(firstOfEachKind(r.Samples))})
	}
	return append(blocks, r.errorChart()...)
}

// firstOfEachKind keeps one sample for each step and kind of error; report.json has the rest.
func firstOfEachKind(samples []Event) []Event {
	var firsts []Event
	seen := map[[2]string]bool{}
	for _, s := range samples {
		kind, _, _ := strings.Cut(s.Reply, ":")
		if key := [2]string{s.Request, kind}; !seen[key] {
			seen[key] = true
			firsts = append(firsts, s)
		}
	}
	return firsts
}

func (r *Report) processBlocks() []Block {
	if len(r.Processes) == 0 || r.Rush.Orders == 0 {
		return nil
	}
	t := NewTable("process", "role", ">CPU", ">per order")
	var cpu time.Duration
	perOrder := 0.0
	for _, p := range r.Processes {
		cpu += p.RushCPU
		perOrder += p.MicrosPerOrder
		t.Add(p.Name, p.Role, span(p.RushCPU), microseconds(p.MicrosPerOrder))
	}
	if len(r.Processes) > 1 {
		t.Add("all", "", span(cpu), microseconds(perOrder))
	}
	return []Block{{Table: t}}
}

func microseconds(n float64) string { return fmt.Sprintf("%.1f µs", n) }

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/report/traffic"
)

func (r *Report) rushBlocks() []Block {
	rush := r.Rush
	if rush.Requests == 0 && r.Settings.IsPartial() {
		return r.stockCharts
	}
	if rush.Requests == 0 {
		return []Block{{Text: "The run ended before the rush, so nothing was measured."}}
	}
	blocks := []Block{{Text: fmt.Sprintf("%s, %s and %s in %s. The judge used %s of CPU.", Count(rush.Buyers, "buyer"),
		Count(rush.Orders, "confirmed order"), Count(rush.Requests, "request"), seconds(rush.Seconds), seconds(rush.JudgeCPUSeconds))}}
	if p := rush.Pace; p != nil {
		blocks = append(blocks, Block{Label: "Arrivals", Text: fmt.Sprintf(
			"asked for %.1f buyers/s on average, and achieved %.1f. %s could not start in time.",
			p.Asked, p.Achieved, Count(p.Missed, "buyer"))})
	}
	return slices.Concat(blocks, r.score.chart(), r.stockCharts)
}

func (r *Report) stepBlocks() []Block {
	if len(r.Steps) == 0 {
		return nil
	}
	t := NewTable("step", ">requests", ">refused", ">p50", ">p75", ">p90", ">p99", ">max", "errors")
	blocks := []Block{{Table: t}}
	for _, s := range r.Steps {
		t.addToned(when(s.ErrorCount() > 0, Warn), s.Name, number(s.Requests), number(s.RefusalCount()),
			duration(s.P50), duration(s.P75), duration(s.P90), duration(s.P99), duration(s.Max), cmp.Or(listCounts(s.Errors), "0"))
		if len(s.Refusals) > 0 {
			blocks = append(blocks, Block{Label: "Refused at " + s.Name, Text: listCounts(s.Refusals)})
		}
		if s.Pending > 0 {
			blocks = append(blocks, Block{Label: "Pending at " + s.Name, Text: number(s.Pending) + " of the replies said that the request was queued."})
		}
	}
	if probes := sum(r.Steps, func(s traffic.Step) int { return s.Probes }); probes > 0 {
		blocks = append(blocks, Block{Label: "Probes", Text: number(probes) +
			" of the requests were invalid on purpose, and are not counted as refused. 1% of buyers also try to exceed a limit, which must be refused."})
	}
	return append(blocks, r.latencyCharts()...)
}

func (r *Report) errorBlocks() []Block {
	if r.Rush.Requests == 0 {
		return nil
	}
	t := NewTable("node", ">requests", ">errors", "by kind")
	errors := 0
	for _, n := range r.Nodes {
		errors += n.ErrorCount()
		t.addToned(when(n.ErrorCount() > 0, Warn), n.Target, number(n.Requests), number(n.ErrorCount()), listCounts(n.Errors))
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
	for _, p := range r.Processes {
		t.Add(p.Name, p.Role, duration(p.RushCPU), microseconds(p.MicrosPerOrder))
	}
	if len(r.Processes) > 1 {
		t.Add("all", "", duration(r.serverCPU()), microseconds(ratio(int(r.serverCPU().Microseconds()), r.Rush.Orders)))
	}
	return []Block{{Table: t}}
}

func (r *Report) serverCPU() time.Duration {
	return sum(r.Processes, func(p Process) time.Duration { return p.RushCPU })
}

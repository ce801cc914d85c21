package report

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/report/traffic"
)

// Worker is one load generator's share of the rush. Its stalls are totalled, and not listed.
type Worker struct {
	history.Worker
	Limited      bool          `json:"limited"`
	StallTime    time.Duration `json:"stall_time_ns,omitempty"`
	LongestStall time.Duration `json:"longest_stall_ns,omitempty"`
}

// measureJudge records what the load generators used, and whether any was the bottleneck.
func (r *Report) measureJudge(h *history.History) {
	for _, w := range h.Rush.Workers {
		worker := Worker{Worker: w, Limited: traffic.JudgeLimited(w)}
		worker.StallTime, worker.LongestStall = w.Stalls.Total()
		worker.Stalls = nil
		r.Workers = append(r.Workers, worker)
		r.Rush.JudgeLimited = r.Rush.JudgeLimited || worker.Limited
		r.Rush.JudgeCPUSeconds += w.CPU.Seconds()
	}
	if slices.ContainsFunc(h.Rush.Workers, func(w history.Worker) bool { return len(w.Stalls) > 0 }) {
		const roundingError = 1e-9
		best := traffic.WithoutStalls(h)
		r.bestCase = &Report{Steps: best.Steps, Score: scoreRush(best.Orders, h.Rush.Start, h.Rush.End).peak,
			Accuracy: r.Accuracy + ratio(best.Excused, r.Rush.Buyers) + roundingError}
	}
}

// judgeMayExplain reports whether the judge's own slowness may be why a gate was missed. A saturated
// judge may explain any miss on speed. Stalls explain only a miss that goes away without them. For
// a summary, most runs must have met the gate or have such an explanation.
func (r *Report) judgeMayExplain(missed Gate) bool {
	if len(r.parts) > 0 {
		failing := slices.DeleteFunc(slices.Clone(r.parts), func(run *Report) bool { return run.meets(missed) || run.judgeMayExplain(missed) })
		return 2*len(failing) < len(r.parts)
	}
	if missed.Name != accuracyGate && slices.ContainsFunc(r.Workers, Worker.saturated) {
		return true
	}
	return r.bestCase != nil && r.bestCase.meets(missed)
}

// meets reports whether the run's figures are within the limit of a gate that was applied to others.
func (r *Report) meets(g Gate) bool {
	switch g.Name {
	case accuracyGate:
		return r.Accuracy >= g.Limit
	case latencyGate:
		return r.Step(g.Step).Within(g.p99Limit())
	}
	return float64(r.Score) >= g.Limit
}

func (w Worker) saturated() bool { return traffic.Saturated(w.Worker) }

// saturationText says why a saturated worker had no idle time.
func (r *Report) saturationText(w Worker) string {
	// A worker that got less than this share of its cores spent much of the rush waiting for one.
	const starved = 0.75
	const effect = " The server may be faster than the score and the latencies show. "
	serverCPU := r.serverCPU()
	available := r.Rush.Seconds * float64(w.Cores)
	share := func(cpu time.Duration) string {
		if available == 0 { // older histories do not record the cores
			return duration(cpu)
		}
		return fmt.Sprintf("%.0f%%", 100*cpu.Seconds()/available)
	}
	cores := when(w.Cores > 0, " of "+Count(w.Cores, "core"))
	switch {
	case len(r.Workers) == 1 && w.Name == "local" && serverCPU > 0:
		return "the judge and the server shared this machine. In the rush the judge used " + share(w.CPU) + cores + " and the server " +
			share(serverCPU) + ", and the judge had no idle time." + effect + "Use more cores, or run the server on another machine."
	case w.CPU.Seconds() < starved*available:
		return "the judge used " + share(w.CPU) + cores + " in the rush, and had no idle time: it shared the machine with other programs," +
			" or had a CPU limit." + effect + "Give the judge cores of its own, or add workers."
	}
	return "the judge was busy for over " + percent(traffic.MaxBusy) + " of the rush." + effect + "Give the judge more cores, or add workers."
}

func (r *Report) stallText(w Worker) string {
	who := "the judge"
	if len(r.Workers) > 1 {
		who = "worker " + w.Name
	}
	return fmt.Sprintf("%s was stalled (stopped, throttled or waiting for a core) for %s, or %.0f%% of the rush; the longest stall took %s."+
		" That time counts in the score and the latencies, but not towards timeouts. A gate that was missed only because of it is inconclusive.",
		who, duration(w.StallTime), 100*w.StalledShare, duration(w.LongestStall))
}

// judgeLimitBlocks say where the judge, and not the server, was the bottleneck.
func (r *Report) judgeLimitBlocks() (blocks []Block) {
	const noticeableStall = 100 * time.Millisecond
	if i := slices.IndexFunc(r.Workers, Worker.saturated); i >= 0 {
		blocks = append(blocks, warning("Judge-limited", r.saturationText(r.Workers[i])))
	} else if r.Rush.JudgeLimited && !slices.ContainsFunc(r.Workers, func(w Worker) bool { return w.Limited }) {
		// A summary has the workers of only one of its runs.
		blocks = append(blocks, warning("Judge-limited", "the judge was the bottleneck in at least one run. That run's report says why."))
	}
	explained := slices.ContainsFunc(r.Gates, func(g Gate) bool { return g.Inconclusive && r.judgeMayExplain(g) })
	for _, w := range r.Workers {
		switch {
		case w.Limited && !w.saturated():
			blocks = append(blocks, warning("Judge-limited", r.stallText(w)))
		case w.LongestStall >= noticeableStall, w.StallTime > 0 && explained:
			blocks = append(blocks, warning("Judge stalled", r.stallText(w)))
		}
	}
	if unsent := sum(r.Steps, func(s traffic.Step) int { return s.Unsent }); unsent > 0 {
		blocks = append(blocks, warning("Not sent", Count(unsent, "request")+", because the judge ran out of ports, file handles or memory."+
			" They do not count against the server. Raise `ulimit -n` or the range of local ports, or use --reuse-connections."))
	}
	return blocks
}

func (r *Report) workerBlocks() []Block {
	if len(r.Workers) == 0 {
		return nil
	}
	buyers := sum(r.Workers, func(w Worker) int { return w.Buyers })
	t := NewTable("worker", ">buyers", ">share", ">requests", ">CPU", ">per request", ">busy", ">clock error", "state")
	for _, w := range r.Workers {
		tone, state := Tone(""), "ok"
		switch {
		case w.Lost:
			tone, state = Bad, fmt.Sprintf("lost, with users %d to %d", w.FirstUser, w.LastUser)
		case w.Limited:
			tone, state = Warn, "bottleneck"
		}
		t.addToned(tone, w.Name, number(w.Buyers), percent(ratio(w.Buyers, buyers)), number(w.Requests), duration(w.CPU),
			microseconds(ratio(int(w.CPU.Microseconds()), w.Requests)), fmt.Sprintf("%.0f%%", 100*w.Busy), duration(w.ClockError), state)
	}
	if len(r.Workers) == 1 && !r.Workers[0].Lost {
		return []Block{{Label: "One worker", Table: t, Folded: true}}
	}
	return []Block{{Table: t}}
}

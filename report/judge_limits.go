package report

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

const (
	// busyLimit is the share of the rush above which a worker, not the server, set the pace.
	busyLimit = 0.9
	// A worker was also the limit if it was stalled for over stalledLimit of the rush, or for
	// stallLengthLimit at a stretch.
	stalledLimit     = 0.25
	stallLengthLimit = time.Second
	// noticeableStall is the shortest stall that a report mentions when the judge was not the limit.
	noticeableStall = 100 * time.Millisecond
)

// Worker is one load generator's share of the rush. Its stalls are summed up, and not listed.
type Worker struct {
	history.Worker
	Limited      bool          `json:"limited"`
	StallTime    time.Duration `json:"stall_time_ns,omitempty"`
	LongestStall time.Duration `json:"longest_stall_ns,omitempty"`

	// best is for the whole rush, so all workers share it. It is nil if none of them stalled.
	best *bestCase
}

// saturated reports whether a worker had no time to spare. Buyers who failed are discounted: a dead
// server refuses connections at once, which keeps a worker busy but does not make it the limit.
func saturated(w history.Worker) bool { return w.Busy*(1-ratio(w.Failed, w.Buyers)) > busyLimit }

// limitedByJudge reports whether a worker's own slowness shaped what it measured.
func limitedByJudge(w history.Worker) bool {
	_, longest := w.Stalls.Total()
	return saturated(w) || w.StalledShare*(1-ratio(w.Failed, w.Buyers)) > stalledLimit || longest >= stallLengthLimit
}

// measureJudge records what the load generators used, and whether any was the limit.
func (r *Report) measureJudge(h *history.History) {
	best := bestCaseOf(h)
	for _, w := range h.Rush.Workers {
		worker := Worker{Worker: w, Limited: limitedByJudge(w), best: best}
		worker.StallTime, worker.LongestStall = w.Stalls.Total()
		worker.Stalls = nil
		r.Workers = append(r.Workers, worker)
		r.Rush.JudgeLimited = r.Rush.JudgeLimited || worker.Limited
		r.Rush.JudgeCPUSeconds += w.CPU.Seconds()
	}
}

// judgeMayExplain reports whether a gate may have been missed because of the judge's own slowness.
// A saturated judge may explain any miss on speed. Stalls explain only a miss that goes away when
// they are taken out of the measurements.
func (r *Report) judgeMayExplain(missed Gate) bool {
	if len(r.parts) > 0 {
		return r.judgeMayExplainMedian(missed)
	}
	if missed.Name != accuracyGate && slices.ContainsFunc(r.Workers, Worker.saturated) {
		return true
	}
	return len(r.Workers) > 0 && r.Workers[0].best != nil && r.Workers[0].best.passes(missed, r)
}

// judgeMayExplainMedian reports whether most of several runs passed a gate, or may have but for the judge.
func (r *Report) judgeMayExplainMedian(missed Gate) bool {
	passing := 0
	for _, run := range r.parts {
		if run.reaches(missed) || run.judgeMayExplain(missed) {
			passing++
		}
	}
	return 2*passing > len(r.parts)
}

// reaches reports whether one run is within the limit of a gate on the median of several.
func (r *Report) reaches(g Gate) bool {
	switch g.Name {
	case accuracyGate:
		return r.Accuracy >= g.Limit
	case latencyGate:
		return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Name == g.Step && !s.timesOut() && milliseconds(s.P99) <= g.Limit })
	}
	return float64(r.Score) >= g.Limit
}

func (w Worker) saturated() bool { return saturated(w.Worker) }

// limitedInAnotherRun is for a summary of several runs, which has the workers of only one.
func (r *Report) limitedInAnotherRun() bool {
	return r.Rush.JudgeLimited && !slices.ContainsFunc(r.Workers, func(w Worker) bool { return w.Limited })
}

// saturationText says why a saturated worker had no time to spare.
func (r *Report) saturationText(w Worker) string {
	// A worker that got less than this share of its cores spent much of the rush waiting for one.
	const starved = 0.75
	const effect = " So the score is a lower bound and latencies an upper one. "
	var serverCPU time.Duration
	for _, p := range r.Processes {
		serverCPU += p.RushCPU
	}
	available := r.Rush.Seconds * float64(w.Cores)
	share := func(cpu time.Duration) string {
		if available == 0 { // older histories do not record the cores
			return span(cpu)
		}
		return fmt.Sprintf("%.0f%%", 100*cpu.Seconds()/available)
	}
	cores := when(w.Cores > 0, " of "+counted(w.Cores, "core"))
	switch {
	case len(r.Workers) == 1 && w.Name == "local" && serverCPU > 0:
		return "the judge and the server shared this machine. In the rush the judge used " + share(w.CPU) + cores + " and the server " +
			share(serverCPU) + ", and the judge had no time to spare." + effect + "Use more cores, or run the server on another machine."
	case w.CPU.Seconds() < starved*available:
		return "the judge used " + share(w.CPU) + cores + " in the rush, and had no time to spare: it shared the machine with other programs," +
			" or had a CPU limit." + effect + "Give the judge cores of its own, or add workers."
	}
	return "the judge was busy for over " + percent(busyLimit) + " of the rush." + effect + "Give the judge more cores, or add workers."
}

func (r *Report) stallText(w Worker) string {
	who := "the judge"
	if len(r.Workers) > 1 {
		who = "worker " + w.Name
	}
	return fmt.Sprintf("%s was stalled (stopped, throttled or waiting for a core) for %s, or %.0f%% of the rush; the longest stall took %s."+
		" The score and latencies include that time, but timeouts do not, and a gate that was missed only because of it is inconclusive.",
		who, span(w.StallTime), 100*w.StalledShare, span(w.LongestStall))
}

// judgeLimitBlocks say where the judge, and not the server, was the limit.
func (r *Report) judgeLimitBlocks() []Block {
	var blocks []Block
	add := func(label, text string) { blocks = append(blocks, Block{Label: label, Tone: Warn, Text: text}) }
	if i := slices.IndexFunc(r.Workers, Worker.saturated); i >= 0 {
		add("Judge-limited", r.saturationText(r.Workers[i]))
	} else if r.limitedInAnotherRun() {
		add("Judge-limited", "the judge was the limit in at least one of the runs. That run's report says why.")
	}
	explained := slices.ContainsFunc(r.Gates, func(g Gate) bool { return g.Inconclusive && r.judgeMayExplain(g) })
	for _, w := range r.Workers {
		switch {
		case w.Limited && !w.saturated():
			add("Judge-limited", r.stallText(w))
		case w.LongestStall >= noticeableStall, w.StallTime > 0 && explained:
			add("Judge stalled", r.stallText(w))
		}
	}
	unsent := 0
	for _, s := range r.Steps {
		unsent += s.Unsent
	}
	if unsent > 0 {
		add("Not sent", counted(unsent, "request")+", as the judge ran out of ports, file handles or memory; the server is not charged."+
			" Raise `ulimit -n` or the range of local ports, or use --reuse-connections.")
	}
	return blocks
}

func (r *Report) workerBlocks() []Block {
	if len(r.Workers) == 0 {
		return nil
	}
	buyers, lost := 0, false
	for _, w := range r.Workers {
		buyers += w.Buyers
		lost = lost || w.Lost
	}
	t := NewTable("worker", ">buyers", ">share", ">requests", ">CPU", ">per request", ">busy", ">clock error", "state")
	for _, w := range r.Workers {
		tone, state := Tone(""), "had room"
		switch {
		case w.Lost:
			tone, state = Bad, fmt.Sprintf("lost, with users %d to %d", w.FirstUser, w.LastUser)
		case w.Limited:
			tone, state = Warn, "was the limit"
		}
		t.AddToned(tone, w.Name, count(w.Buyers), percent(ratio(w.Buyers, buyers)), count(w.Requests), span(w.CPU),
			microseconds(ratio(int(w.CPU.Microseconds()), w.Requests)), fmt.Sprintf("%.0f%%", 100*w.Busy), span(w.ClockError), state)
	}
	if len(r.Workers) == 1 && !lost {
		return []Block{{Label: "One worker", Table: t, Folded: true}}
	}
	return []Block{{Table: t}}
}

package report

import (
	"fmt"

	"flashjudge/internal/history"
)

// busyLimit is the share of the rush above which a worker, not the server, set the pace.
const busyLimit = 0.9

// Worker is one load generator's share of the rush.
type Worker struct {
	history.Worker
	Limited bool `json:"limited"`
}

// limitedByJudge reports whether a worker's own slowness shaped what it measured.
func limitedByJudge(w history.Worker) bool { return w.Busy > busyLimit }

// measureJudge records what the load generators used, and whether any was the limit.
func (r *Report) measureJudge(h *history.History) {
	for _, w := range h.Rush.Workers {
		limited := limitedByJudge(w)
		r.Workers = append(r.Workers, Worker{w, limited})
		r.Rush.JudgeLimited = r.Rush.JudgeLimited || limited
		r.Rush.JudgeCPUSeconds += w.CPU.Seconds()
	}
}

// judgeMayExplain reports whether a gate may have been missed because of the judge's own slowness.
func (r *Report) judgeMayExplain(missed Gate) bool {
	return missed.Name != accuracyGate && r.Rush.JudgeLimited
}

// judgeLimitBlocks say where the judge, and not the server, was the limit.
func (r *Report) judgeLimitBlocks() []Block {
	var blocks []Block
	add := func(label, text string) { blocks = append(blocks, Block{Label: label, Tone: Warn, Text: text}) }
	if r.Rush.JudgeLimited {
		add("Judge-limited", "the judge was busy for over "+percent(busyLimit)+" of the rush, so the score is a lower bound"+
			" and latencies an upper one. Give the judge more cores, or add workers.")
	}
	unsent := 0
	for _, s := range r.Steps {
		unsent += s.Unsent
	}
	if unsent > 0 {
		add("Not sent", counted(unsent, "request")+", as the judge ran out of ports or file handles; the server is not charged."+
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

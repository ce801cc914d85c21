// Package report turns a history and the checker's result into a score, holds it to gates, ranks
// runs, and writes all that in every output format.
//
// Build makes a Report, which is also the model of report.json. Formats meant for people go
// through a Page, so that each fact is worded once and each format escapes text in one place.
package report

import (
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

const (
	// Schema is the version of report.json.
	Schema = 1
	// Scoring is the version of the score's definition. Scores of different versions do not compare.
	Scoring = 1
)

// Report is the outcome of a run, or of several runs of one server.
type Report struct {
	Schema   int             `json:"schema"`
	Scenario string          `json:"scenario"`
	Verdict  checker.Verdict `json:"verdict"`
	Score    int             `json:"score"`
	Accuracy float64         `json:"accuracy"`
	Requests int             `json:"requests"` // of the whole run
	Rush     Rush            `json:"rush"`
	Findings []Finding       `json:"findings"`
	Gates    []Gate          `json:"gates"`
	Doubts   []string        `json:"doubts,omitempty"`
	Notes    []string        `json:"notes,omitempty"`
	Runs     []Run           `json:"runs,omitempty"`

	Version  string           `json:"version"` // of the judge
	Scoring  int              `json:"scoring"`
	Began    time.Time        `json:"began"`
	Settings history.Settings `json:"settings"`
	Data     Data             `json:"data"`

	Steps     []Step    `json:"steps"`
	Nodes     []Node    `json:"nodes"`
	Samples   []Event   `json:"samples,omitempty"`
	Workers   []Worker  `json:"workers,omitempty"`
	Processes []Process `json:"processes,omitempty"`
	SeatMap   *SeatMap  `json:"seat_map,omitempty"`
	Checks    []Check   `json:"checks"`
	Coverage  Coverage  `json:"coverage,omitempty"`

	drawings drawings
	// parts are the runs that a summary sums up.
	parts   []*Report
	applied Gates
}

// Rush sums up the scored phase.
type Rush struct {
	Buyers          int     `json:"buyers"`
	Orders          int     `json:"orders"` // confirmed by the audit
	Requests        int     `json:"requests"`
	Seconds         float64 `json:"seconds"`
	Peak            int     `json:"peak"` // the score, but kept when the run fails
	Sustained       int     `json:"sustained"`
	JudgeCPUSeconds float64 `json:"judge_cpu_seconds"`
	JudgeLimited    bool    `json:"judge_limited"`
	WindowSeconds   float64 `json:"window_seconds"`
	BestWindowShare float64 `json:"best_window_share,omitempty"` // of the orders
	SoldOutSeconds  float64 `json:"sold_out_seconds,omitempty"`
	Pace            *Pace   `json:"pace,omitempty"`
}

// Pace compares the arrivals that a paced run asked for with those it achieved. The rates are
// means, in buyers a second.
type Pace struct {
	Asked    float64 `json:"asked"`
	Achieved float64 `json:"achieved"`
	Missed   int     `json:"missed"`
}

// Data identifies the dataset.
type Data struct {
	Hash  string `json:"hash"`
	Users int    `json:"users"`
	Foods int    `json:"foods,omitempty"`
	Stock int64  `json:"stock,omitempty"`
	Seats int    `json:"seats,omitempty"`
}

// Process is a server that the judge started.
type Process struct {
	history.Process
	MicrosPerOrder float64 `json:"cpu_us_per_order"`

	// inFinding says that the finding of a crash shows how it ended.
	inFinding bool
}

// Build scores a run. The report has no gates until ApplyGates.
func Build(h *history.History, result *checker.Result) *Report {
	score := scoreRush(result.Confirmed, h.Rush.Start, h.Rush.End)
	traffic := Measure(h.API, h.Ops, h.Settings.Targets)
	r := &Report{
		Schema: Schema, Scenario: h.Settings.Scenario, Verdict: result.Verdict,
		Accuracy: ratio(result.Right, result.Buyers), Requests: len(h.Ops),
		Rush: Rush{
			Buyers: result.Buyers, Orders: len(result.Confirmed), Requests: traffic.Requests,
			Seconds: (h.Rush.End - h.Rush.Start).Seconds(), Peak: score.peak, Sustained: score.sustained,
			WindowSeconds: score.window.Seconds(), SoldOutSeconds: result.SoldOut.Seconds(),
			BestWindowShare: ratio(score.bestOrders(), len(result.Confirmed)), Pace: paceOf(h, result.Buyers),
		},
		Findings: findingsOf(h, result), Gates: []Gate{},
		Doubts: distinct(result.Doubts, h.Doubts), Notes: h.Notes,
		Version: h.Version, Scoring: Scoring, Began: h.Began, Settings: h.Settings, Data: DataOf(h.Data),
		Steps: traffic.Steps, Nodes: traffic.Nodes, Samples: samplesOf(h),
		SeatMap: seatMapOf(h.Data.Areas), Checks: checksOf(h, result), Coverage: coverageOf(result),
		drawings: drawings{score: score, latency: traffic.course, goods: h.Data.Catalog, sold: result.Sold},
	}
	if r.Verdict != checker.Fail {
		r.Score = score.peak
	}
	r.measureJudge(h)
	for _, p := range h.Processes {
		inFinding := len(h.Crashes) > 0 && p.Name == history.NodeName(int(h.Crashes[0].Probe.Node))
		r.Processes = append(r.Processes, Process{p, ratio(int(p.RushCPU.Microseconds()), r.Rush.Orders), inFinding})
	}
	return r
}

// DataOf returns the sizes of a dataset.
func DataOf(d history.Data) Data {
	sizes := Data{Hash: d.Hash, Users: d.Users, Foods: len(d.Foods), Seats: d.SeatCount()}
	for _, f := range d.Foods {
		sizes.Stock += int64(f.Stock)
	}
	return sizes
}

func paceOf(h *history.History, started int) *Pace {
	if h.Settings.Pace == "" {
		return nil
	}
	pace := &Pace{Missed: h.Rush.Missed}
	if due, began := arrivalTimes(h); due > 0 {
		pace.Asked = float64(started+pace.Missed) / due.Seconds()
		pace.Achieved = float64(started) / began.Seconds()
	}
	return pace
}

// arrivalTimes returns how long buyers kept falling due, and how long they took to begin.
func arrivalTimes(h *history.History) (due, began time.Duration) {
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Phase == history.Rush && op.Kind == history.Login && op.Probe == 0 {
			began = max(began, op.Start-h.Rush.Start)
			due = max(due, op.End-op.Latency()-h.Rush.Start)
		}
	}
	// A rush that ran its course is measured against all of it, even if its last buyer came early.
	if d := h.Settings.Duration; d <= h.Rush.End-h.Rush.Start {
		due = max(due, d)
	}
	return due, max(due, began)
}

// ratio is part over whole, and zero of nothing.
func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// distinct joins lists, keeping the first of equal lines.
func distinct(lists ...[]string) []string {
	var lines []string
	for _, line := range slices.Concat(lists...) {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

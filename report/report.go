// Package report turns a history and the checker's result into a score, applies gates to it, ranks
// runs, and writes the results in every output format.
//
// Build makes a Report, which is also the model of report.json. The formats for people all render
// a Page, so that each fact is worded once and each format escapes text in one place.
package report

import (
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/report/traffic"
)

const (
	// Schema is the version of report.json.
	Schema = 1
	// Scoring is the version of the score's definition. Scores of different versions are not comparable.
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

	Steps     []traffic.Step  `json:"steps"`
	Nodes     []traffic.Node  `json:"nodes"`
	Samples   []Event         `json:"samples,omitempty"`
	Workers   []Worker        `json:"workers,omitempty"`
	Processes []Process       `json:"processes,omitempty"`
	Checks    []Check         `json:"checks"`
	Bursts    []history.Burst `json:"bursts,omitempty"`
	Coverage  Coverage        `json:"coverage,omitempty"`
	Shop      *Shop           `json:"shop,omitempty"`
	Extra     Extra           `json:"-"`

	// These are for the charts.
	score       score
	traffic     traffic.Summary
	overTime    traffic.OverTime
	stockCharts []Block

	// bestCase has the figures without the judge's stalls. It is nil if the judge did not stall.
	bestCase *Report
	parts    []*Report // the runs of a summary
	applied  Gates
}

// Rush summarises the scored phase.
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

// Process is a server that the judge started.
type Process struct {
	history.Process
	MicrosPerOrder float64 `json:"cpu_us_per_order"`

	// inFinding says that a crash finding already shows how it ended.
	inFinding bool
}

// Extension returns what only one scenario can add to a report.
type Extension func(*history.History, *checker.Result) Extra

// Extra is a scenario's own part of a report.
type Extra struct {
	// Fields go at the top level of report.json.
	Fields Fields
	// Section, if set, is shown in place of the stock chart. It gets the finished report, which may
	// summarise several runs.
	Section func(*Report) Section
}

// Build scores a run. extend may be nil. The report has no gates until ApplyGates.
func Build(h *history.History, result *checker.Result, extend Extension) *Report {
	score := scoreRush(result.Confirmed, h.Rush.Start, h.Rush.End)
	measured := traffic.Measure(h.API, h.Ops, h.Settings.Targets)
	r := &Report{
		Schema: Schema, Scenario: h.Settings.Scenario, Verdict: result.Verdict,
		Accuracy: ratio(result.Right+result.Busy, result.Buyers), Requests: len(h.Ops),
		Rush: Rush{
			Buyers: result.Buyers, Orders: len(result.Confirmed), Requests: measured.Requests,
			Seconds: (h.Rush.End - h.Rush.Start).Seconds(), Peak: score.peak, Sustained: score.sustained,
			WindowSeconds: score.window.Seconds(), SoldOutSeconds: result.SoldOut.Seconds(),
			BestWindowShare: ratio(score.dropped, len(result.Confirmed)), Pace: paceOf(h, result.Buyers),
		},
		Findings: findingsOf(h, result), Gates: []Gate{},
		Doubts: distinct(result.Doubts, h.Doubts), Notes: distinct(h.Notes, result.Notes),
		Version: h.Version, Scoring: Scoring, Began: h.Began, Settings: h.Settings, Data: dataOf(h.API, h.Data),
		Steps: measured.Steps, Nodes: measured.Nodes, Samples: samplesOf(h),
		Checks: checksOf(h, result), Bursts: h.Bursts, Coverage: coverageOf(result), Shop: shopOf(h),
		score: score, traffic: measured, overTime: traffic.MeasureOverTime(h.Ops),
	}
	if extend != nil {
		r.Extra = extend(h, result)
	}
	if r.Extra.Section == nil {
		r.stockCharts = slices.Concat(unitsChart(result.Units), stockChart(h, r.Data.ItemNoun, result.Sold))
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

// Step returns the traffic of the named step. It has no requests if the rush did not call it.
func (r *Report) Step(name string) traffic.Step {
	if i := slices.IndexFunc(r.Steps, func(s traffic.Step) bool { return s.Name == name }); i >= 0 {
		return r.Steps[i]
	}
	return traffic.Step{Name: name}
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

// arrivalTimes returns the time until the last buyer was due, and the time until the last one began.
func arrivalTimes(h *history.History) (due, began time.Duration) {
	const firstStep = 0
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Phase == history.Rush && op.Step == firstStep && op.Probe == 0 {
			began = max(began, op.Start-h.Rush.Start)
			due = max(due, op.End-op.Latency()-h.Rush.Start)
		}
	}
	// If the rush lasted its whole duration, the rate is over that, even if the last buyer came earlier.
	if d := h.Settings.Duration; d <= h.Rush.End-h.Rush.Start {
		due = max(due, d)
	}
	return due, max(due, began)
}

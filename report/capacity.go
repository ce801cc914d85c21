package report

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"flashjudge/capacity"
	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/atomicfile"
)

// The files that Capacity.Save writes.
const (
	CapacityJSONFile = "capacity.json"
	CapacityHTMLFile = "capacity.html"
)

// Capacity is the outcome of a search for a server's limit, and the model of capacity.json.
type Capacity struct {
	Schema   int             `json:"schema"`
	Scenario string          `json:"scenario"`
	Verdict  checker.Verdict `json:"verdict"`
	capacity.Result
	AtLeast bool `json:"at_least"`
	// Bottleneck is the step that did worst at the lowest rate that missed.
	Bottleneck string `json:"gives_out_first,omitempty"`
	// Dataset is the command that makes a dataset large enough, if this one was not. With an API file,
	// it is the setting of users.
	Dataset  string     `json:"dataset_needed,omitempty"`
	Steps    []StepLoad `json:"steps"`
	Plan     *Sizing    `json:"plan,omitempty"`
	Trials   []Trial    `json:"trials"`
	Findings []Finding  `json:"findings"`
	Doubts   []string   `json:"doubts,omitempty"`
	Notes    []string   `json:"notes,omitempty"`

	capacity.Limits
	Version   string           `json:"version"` // of the judge
	Began     time.Time        `json:"began"`
	Settings  history.Settings `json:"settings"`
	Data      Data             `json:"data"`
	Processes []Process        `json:"ended_processes,omitempty"`
}

// StepLoad is what one step costs at the rate found. Out is requests, and In is replies.
type StepLoad struct {
	Name      string        `json:"name"`
	PerBuyer  float64       `json:"requests_per_buyer"`
	BytesOut  float64       `json:"request_bytes"`
	BytesIn   float64       `json:"reply_bytes"`
	PerSecond float64       `json:"requests_per_second"`
	MbitOut   float64       `json:"request_mbit_per_second"`
	MbitIn    float64       `json:"reply_mbit_per_second"`
	P99       time.Duration `json:"p99_ns"`
}

// Sizing is what a planned sale needs, headroom included.
type Sizing struct {
	capacity.Demand
	PerSecond float64 `json:"rate"`
	Nodes     int     `json:"nodes"`
	MbitOut   float64 `json:"request_mbit_per_second"`
	MbitIn    float64 `json:"reply_mbit_per_second"`
	Assumes   string  `json:"assumes"`
}

// NewCapacity starts the report of a search whose Limits are the gates on accuracy and p99.
func NewCapacity(api *history.API, g Gates) *Capacity {
	return &Capacity{Schema: Schema, Verdict: checker.Pass, Steps: []StepLoad{}, Trials: []Trial{}, Findings: []Finding{}, Began: time.Now(),
		Limits: capacity.Limits{API: api, MaxP99: g.MaxP99, StepP99: g.StepP99, MinAccuracy: g.MinAccuracy}}
}

// AddHistory adds the checker's result for one start of the server.
func (c *Capacity) AddHistory(h *history.History, result *checker.Result) {
	c.Scenario = h.Settings.Scenario
	c.Version = h.Version
	c.Settings = h.Settings
	c.Data = dataOf(h.API, h.Data)
	c.Verdict = worse(c.Verdict, result.Verdict)
	c.Doubts = distinct(c.Doubts, result.Doubts)
	c.Findings = addFindings(c.Findings, findingsOf(h, result), "")
	for _, p := range h.Processes {
		if p.Exit != "" {
			c.Processes = append(c.Processes, Process{Process: p})
		}
	}
}

// Conclude records where the search ended, and sizes the sale if one is planned. A server that
// broke a rule has no capacity.
func (c *Capacity) Conclude(result capacity.Result, demand *capacity.Demand) {
	if c.Verdict == checker.Fail {
		c.Result = capacity.Result{Bound: capacity.Server}
		return
	}
	for i, t := range c.Trials {
		c.Trials[i].Counted = t.Counts(result.SlowStart)
	}
	c.Result = result
	c.AtLeast = result.Bound != capacity.Server
	if missed := c.lowestMiss(); missed != nil {
		c.Bottleneck = missed.Bottleneck.Name
	}
	best := c.bestPass()
	if best == nil {
		return
	}
	for _, s := range best.Steps {
		load := StepLoad{Name: s.Name, PerBuyer: ratio(s.Requests, best.Started), P99: s.P99,
			BytesOut: ratio(int(s.BytesOut), s.Requests), BytesIn: ratio(int(s.BytesIn), s.Requests)}
		load.PerSecond = load.PerBuyer * float64(c.Rate)
		load.MbitOut, load.MbitIn = capacity.Mbit(load.PerSecond*load.BytesOut), capacity.Mbit(load.PerSecond*load.BytesIn)
		c.Steps = append(c.Steps, load)
	}
	if demand != nil {
		all := c.allSteps()
		scale := demand.Rate() / float64(c.Rate)
		c.Plan = &Sizing{Demand: *demand, PerSecond: demand.Rate(), Nodes: demand.Nodes(len(c.Settings.Targets), c.Rate),
			MbitOut: all.MbitOut * scale, MbitIn: all.MbitIn * scale,
			Assumes: "the shared store scales with the nodes, and buyers arrive evenly over " + demand.Within.String()}
	}
}

// bestPass returns the last trial that passed at the rate found, or nil.
func (c *Capacity) bestPass() *Trial {
	for i, t := range slices.Backward(c.Trials) {
		if t.Counted && t.Passed && t.Rate == c.Rate {
			return &c.Trials[i]
		}
	}
	return nil
}

// lowestMiss returns the first trial above the rate found at which the server missed, or nil.
func (c *Capacity) lowestMiss() *Trial {
	for _, t := range c.byRate() {
		if t.Counted && !t.Passed && t.Rate > c.Rate && !t.JudgeLimited && c.Bound != capacity.Judge {
			return &t
		}
	}
	return nil
}

func (c *Capacity) allSteps() (all StepLoad) {
	for _, s := range c.Steps {
		all.PerBuyer += s.PerBuyer
		all.PerSecond += s.PerSecond
		all.MbitOut += s.MbitOut
		all.MbitIn += s.MbitIn
	}
	return all
}

// overall is the verdict, which is about correctness alone, combined with whether a rate was found.
// The exit code, the headline and `result` in capacity.json all come from it.
func (c *Capacity) overall() checker.Verdict {
	switch {
	case c.Verdict != checker.Pass || c.Rate > 0:
		return c.Verdict
	case c.AtLeast:
		return checker.Inconclusive
	}
	return checker.Fail
}

// ExitCode returns 0 if a rate was found, 1 if the server broke a rule or kept up with no rate,
// and 3 if the search cannot tell.
func (c *Capacity) ExitCode() int { return exitCodes[c.overall()] }

// WriteJSON writes capacity.json.
func (c *Capacity) WriteJSON(w io.Writer) error {
	return writeJSON(w, struct {
		Overall checker.Verdict `json:"result"`
		*Capacity
	}{c.overall(), c})
}

// Save writes the report's files into dir, which must exist.
func (c *Capacity) Save(dir string) error {
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, CapacityJSONFile), c.WriteJSON),
		atomicfile.Write(filepath.Join(dir, CapacityHTMLFile), c.Page().WriteHTML),
	)
}

// HoldsCapacity reports whether dir has a capacity report.
func HoldsCapacity(dir string) bool {
	var c Capacity
	text, err := readFile(filepath.Join(dir, CapacityJSONFile))
	return err == nil && json.Unmarshal(text, &c) == nil && c.Schema == Schema && c.Bound != ""
}

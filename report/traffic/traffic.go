// Package traffic measures requests: their counts, their latencies, and how far the judge's own
// slowness affected them. Reports and the capacity search share these measurements.
package traffic

import (
	"math"
	"time"

	"flashjudge/history"
)

// Summary describes the requests of a rush.
type Summary struct {
	Requests int
	Steps    []Step // those that were called, in the API's order
	Nodes    []Node
	// P99s has, for each of Steps, the p99 in milliseconds of the requests that were sent in each
	// Interval of the rush. It is NaN where none was.
	P99s     [][]float64
	Interval time.Duration
}

// Counts says how requests ended.
type Counts struct {
	Requests int `json:"requests"`
	// Errors are requests that got no reply that the API defines, by kind.
	Errors map[string]int `json:"errors,omitempty"`
	// Refusals are the API's own, by code. They are not errors.
	Refusals map[string]int `json:"refusals,omitempty"`
	// Pending requests were queued by the server.
	Pending int `json:"pending,omitempty"`
	// Probes are requests that were invalid on purpose, and were answered.
	Probes int `json:"probes,omitempty"`
	// Unsent requests hit a limit of the judge's machine. No other figure includes them.
	Unsent int `json:"unsent,omitempty"`
}

// Step is the traffic of one endpoint.
type Step struct {
	Name string       `json:"name"`
	Kind history.Kind `json:"-"`
	Counts
	Latency
	BytesOut int64 `json:"bytes_out"`
	BytesIn  int64 `json:"bytes_in"`
}

// Node is the traffic of one target.
type Node struct {
	Target string `json:"target"`
	Counts
}

// ErrorCount returns the number of errors of all kinds.
func (c Counts) ErrorCount() int { return total(c.Errors) }

// RefusalCount returns the number of refusals of all codes.
func (c Counts) RefusalCount() int { return total(c.Refusals) }

// Timeouts returns the number of requests that timed out.
func (c Counts) Timeouts() int { return c.Errors[history.Timeout.String()] }

func total(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// P99TimedOut reports whether over 1% of the step's requests timed out.
func (s Step) P99TimedOut() bool { return s.Requests-s.Timeouts() < Rank(s.Requests, 99) }

// Within reports whether the step has a p99 and it meets the limit. A timeout exceeds any limit.
func (s Step) Within(limit time.Duration) bool {
	return s.Requests > 0 && !s.P99TimedOut() && s.P99 <= limit
}

// counter accumulates Counts. It has no maps, as it is updated for every request.
type counter struct {
	requests, probes  int
	bytesOut, bytesIn int64
	reasons           [history.ReasonCount]int
}

func (c *counter) add(op *history.Op) {
	c.requests++
	c.bytesOut += int64(op.BytesOut)
	c.bytesIn += int64(op.BytesIn)
	if op.Probe != 0 && op.Answered() {
		c.probes++
	} else {
		c.reasons[op.Reason]++
	}
}

func (c *counter) counts(api *history.API) Counts {
	counts := Counts{Requests: c.requests, Probes: c.probes, Errors: map[string]int{}, Refusals: map[string]int{}}
	for reason := range history.ReasonCount {
		switch n := c.reasons[reason]; {
		case n == 0:
		case reason == history.JudgeLimit:
			counts.Unsent = n
			counts.Requests -= n
		case reason == history.Pending:
			counts.Pending = n
		case reason.IsError():
			counts.Errors[reason.String()] = n
		case reason.IsRefusal():
			counts.Refusals[api.Refusal(reason).Code] += n
		}
	}
	return counts
}

// Measure summarises the ops that belong to a rush, in linear time. It returns a Node for each target.
func Measure(api *history.API, ops []history.Op, targets []string) Summary {
	return measure(api, ops, targets, (*history.Op).Latency)
}

// measure calls latency once for each request of the rush that was sent, in the order of ops.
func measure(api *history.API, ops []history.Op, targets []string, latency func(*history.Op) time.Duration) Summary {
	const maxIntervals, requestsPerInterval = 60, 100
	var steps [history.MaxSteps]counter
	nodes := make([]counter, max(len(targets), math.MaxUint8+1))
	first, last := time.Duration(math.MaxInt64), time.Duration(0)
	summary := Summary{Steps: []Step{}, Nodes: []Node{}}
	for i := range ops {
		if op := &ops[i]; op.Phase == history.Rush {
			summary.Requests++
			steps[op.Step].add(op)
			nodes[op.Node].add(op)
			first, last = min(first, op.Start), max(last, op.Start)
		}
	}
	for i, target := range targets {
		summary.Nodes = append(summary.Nodes, Node{target, nodes[i].counts(api)})
	}
	intervals := min(maxIntervals, 1+summary.Requests/requestsPerInterval)
	summary.Interval = max(last-first, 0)/time.Duration(intervals) + 1

	var samples [history.MaxSteps][]sample
	maxRequests := 0
	for s := range steps {
		samples[s] = make([]sample, 0, steps[s].requests)
		maxRequests = max(maxRequests, steps[s].requests)
	}
	for i := range ops {
		if op := &ops[i]; op.Phase == history.Rush && op.Reason != history.JudgeLimit {
			samples[op.Step] = append(samples[op.Step], newSample(latency(op), int((op.Start-first)/summary.Interval)))
		}
	}
	scratch := make([]sample, maxRequests)
	for s := range steps {
		if c := &steps[s]; c.requests > 0 {
			endpoint := api.Endpoints[s]
			sortSamples(samples[s], scratch)
			summary.Steps = append(summary.Steps, Step{endpoint.Name, endpoint.Kind, c.counts(api), latencyOf(samples[s]), c.bytesOut, c.bytesIn})
			summary.P99s = append(summary.P99s, p99ByInterval(samples[s], intervals))
		}
	}
	return summary
}

package report

import (
	"math"
	"time"

	"flashjudge/history"
)

// Traffic is what the requests of a rush came to.
type Traffic struct {
	Requests int
	Steps    []Step // those that were called, in the API's order
	Nodes    []Node
	course   course
}

// Tally counts requests by how they ended.
type Tally struct {
	Requests int `json:"requests"`
	// Errors are requests that got no reply that the API defines, by kind.
	Errors map[string]int `json:"errors,omitempty"`
	// Refusals are the API's own, by code. They are not errors.
	Refusals map[string]int `json:"refusals,omitempty"`
	// Probes are requests that were meant to be refused, and were answered.
	Probes int `json:"probes,omitempty"`
	// Unsent requests met a limit of the judge's machine. They are in no other figure.
	Unsent int `json:"unsent,omitempty"`
}

// Step is the traffic of one endpoint.
type Step struct {
	Name string `json:"name"`
	Tally
	Latency
	BytesOut int64 `json:"bytes_out"`
	BytesIn  int64 `json:"bytes_in"`

	kind history.Kind // not known in a loaded report
}

// Node is the traffic of one target.
type Node struct {
	Target string `json:"target"`
	Tally
}

// ErrorCount returns the number of errors of all kinds.
func (t Tally) ErrorCount() int { return total(t.Errors) }

// Timeouts returns the number of requests that timed out.
func (t Tally) Timeouts() int { return t.Errors[history.Timeout.String()] }

func total(counts map[string]int) int {
	sum := 0
	for _, n := range counts {
		sum += n
	}
	return sum
}

// counter is a Tally in the making, without maps so that it is quick.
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

func (c *counter) tally(api *history.API) Tally {
	unsent := c.reasons[history.JudgeLimit]
	t := Tally{Requests: c.requests - unsent, Probes: c.probes, Unsent: unsent,
		Errors: map[string]int{}, Refusals: map[string]int{}}
	for reason := range history.ReasonCount {
		switch n := c.reasons[reason]; {
		case n == 0 || reason == history.JudgeLimit:
		case reason.IsError():
			t.Errors[reason.String()] = n
		case reason.IsRefusal():
			t.Refusals[api.Refusal(reason).Code] += n
		}
	}
	return t
}

// Measure sums up those of the ops that belong to a rush, in time linear in their number. It gives
// a Node for each of the targets.
func Measure(api *history.API, ops []history.Op, targets []string) Traffic {
	var steps [history.MaxSteps]counter
	nodes := make([]counter, max(len(targets), math.MaxUint8+1))
	first, last := time.Duration(math.MaxInt64), time.Duration(0)
	traffic := Traffic{Steps: []Step{}, Nodes: []Node{}}
	for i := range ops {
		if op := &ops[i]; op.Phase == history.Rush {
			traffic.Requests++
			steps[op.Step].add(op)
			nodes[op.Node].add(op)
			first, last = min(first, op.Start), max(last, op.Start)
		}
	}
	for i, target := range targets {
		traffic.Nodes = append(traffic.Nodes, Node{target, nodes[i].tally(api)})
	}
	traffic.course = newCourse(last-first, traffic.Requests)

	var waits [history.MaxSteps][]wait
	longest := 0
	for s := range steps {
		waits[s] = make([]wait, 0, steps[s].requests)
		longest = max(longest, steps[s].requests)
	}
	for i := range ops {
		if op := &ops[i]; op.Phase == history.Rush && op.Reason != history.JudgeLimit {
			waits[op.Step] = append(waits[op.Step], newWait(op.Latency(), int((op.Start-first)/traffic.course.slot)))
		}
	}
	scratch := make([]wait, longest)
	for s := range history.Step(history.MaxSteps) {
		if c := &steps[s]; c.requests > 0 {
			endpoint := api.Endpoint(s)
			sortWaits(waits[s], scratch)
			traffic.Steps = append(traffic.Steps, Step{endpoint.Name, c.tally(api), latencyOf(waits[s]), c.bytesOut, c.bytesIn, endpoint.Kind})
			traffic.course.add(endpoint.Name, waits[s])
		}
	}
	return traffic
}

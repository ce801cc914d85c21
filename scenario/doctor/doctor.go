// Package doctor looks over a set-up before a sale. It places no order, so a run can follow.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/capacity"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/checklist"
	"flashjudge/scenario/preflight"
)

// exam is the state of one run of the checklist.
type exam struct {
	*scenario.Run
	demand capacity.Demand
	// bytesPerBuyer is about how much a buyer is sent.
	bytesPerBuyer float64
	// buyers are logged in, one on each node that answers.
	buyers []*buyer.Buyer
	// ofNode has each node's lines, so that all nodes can be examined at once.
	ofNode [][]checklist.Line
	ofAll  []checklist.Line
}

// Examine goes through the checklist for a planned sale, giving the nodes wait to come up. It
// returns an error only if ctx ends, the dataset is too small or the nodes are too many.
func Examine(ctx context.Context, run *scenario.Run, demand capacity.Demand, wait time.Duration) ([]checklist.Line, error) {
	ready, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	addresses, err := run.Preflight.FindNodes(ready)
	if err != nil {
		return nil, err
	}
	nodes := len(run.Nodes())
	if need := nodes + pairsAtOnce; run.Pool.Spare() < need {
		return nil, fmt.Errorf("the dataset has too few users: make one with `judge data --users %d`", 2*need+2)
	}
	e := &exam{Run: run, demand: demand, buyers: make([]*buyer.Buyer, nodes), ofNode: make([][]checklist.Line, nodes)}
	defer e.close()
	machine := e.machine()
	if e.reach(ready) {
		for _, part := range []func(context.Context){e.data, e.sharing, e.keepAlive, e.routes, e.links, e.bursts} {
			if ctx.Err() == nil {
				part(ctx)
			}
		}
	}
	return slices.Concat(machine, addresses, slices.Concat(e.ofNode...), e.ofAll), ctx.Err()
}

func (e *exam) machine() []checklist.Line {
	return append(e.Preflight.Limits(e.Settings.Concurrency), cores(runtime.GOMAXPROCS(0)), clock(clockStep()))
}

func (e *exam) close() {
	for _, b := range e.buyers {
		if b != nil {
			b.Close()
		}
	}
}

func (e *exam) url(node int) string { return e.Settings.Targets[node] }

func (e *exam) add(node int, lines ...checklist.Line) {
	e.ofNode[node] = append(e.ofNode[node], lines...)
}

// together calls fn for each of the items, at most limit at once.
func together[T any](items []T, limit int, fn func(T)) {
	var group errgroup.Group
	group.SetLimit(max(1, limit))
	for _, item := range items {
		group.Go(func() error {
			fn(item)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func (e *exam) onAllNodes(fn func(node int)) { together(e.Nodes(), len(e.Nodes()), fn) }

func cores(n int) checklist.Line {
	return checklist.Passed(checklist.Machine, "cores", fmt.Sprintf("%d to send load with", n)).
		Unless(n > 1, checklist.Warn, "With one core the judge may be the bottleneck: use a larger machine, or --workers.")
}

func clock(step time.Duration) checklist.Line {
	return checklist.Passed(checklist.Machine, "clock", fmt.Sprintf("reads to %v", step)).
		Unless(step <= time.Millisecond, checklist.Warn, "Latencies are rounded to that: use a machine with a finer clock source.")
}

// clockStep returns the smallest difference that the clock shows.
func clockStep() time.Duration {
	steps := make([]time.Duration, 8)
	for i := range steps {
		for began := time.Now(); steps[i] == 0; {
			steps[i] = time.Since(began)
		}
	}
	return slices.Min(steps)
}

// reach logs in on every node and drops those that fail. It reports whether any is left.
func (e *exam) reach(ready context.Context) bool {
	e.onAllNodes(func(node int) {
		e.add(node, e.Preflight.Reach(ready, node)...)
		if checklist.FirstFailure(e.ofNode[node]...) != nil {
			return
		}
		e.Preflight.DetectSilentClose(node)
		b := e.Buyer()
		b.Node = node
		if b.LoginWithRetry() {
			e.buyers[node] = b
			return
		}
		e.add(node, e.Preflight.LoginFailure(b))
		b.Close()
	})
	return e.dropNodes(func(node int) bool { return e.buyers[node] == nil })
}

// dropNodes drops the nodes that failed, unless all did. It reports whether any did not.
func (e *exam) dropNodes(failed func(node int) bool) bool {
	if !slices.ContainsFunc(e.Nodes(), func(node int) bool { return !failed(node) }) {
		return false
	}
	for _, node := range e.Nodes() {
		if failed(node) {
			e.DropNode(node)
		}
	}
	return true
}

// data runs the preflight's checks, one node at a time, as a new login may end the administrator's previous one.
func (e *exam) data(context.Context) {
	agreeing := map[string]int{}
	for _, node := range e.Nodes() {
		lines, answered := e.CheckData(node)
		if !answered {
			lines = []checklist.Line{{Subject: e.url(node), Name: "users", Level: checklist.Fail,
				Figure: "the administrator's login got no answer", Remedy: preflight.SeeRun}}
		}
		e.add(node, lines...)
		var differences string
		for _, l := range lines {
			if l.Level == checklist.Fail {
				differences += l.Figure
			}
		}
		agreeing[differences]++
	}
	if len(e.Nodes()) > 1 {
		same := len(agreeing) == 1
		e.ofAll = append(e.ofAll, checklist.Passed(checklist.AllNodes, "same data",
			cmp.Or(when(same, "the nodes agree"), fmt.Sprintf("the nodes differ: %d of %d have the dataset, unsold", agreeing[""], len(e.Nodes())))).
			Unless(same, checklist.Fail, "Start every node on the same data and the same store."))
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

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
	"flashjudge/scenario/checklist"
)

// exam is a checklist in the making.
type exam struct {
	*scenario.Run
	demand capacity.Demand
	// bytesPerBuyer is about how much a buyer is sent.
	bytesPerBuyer float64
	// visitors are logged in, one on each node that answers.
	visitors []*scenario.Buyer
	// ofNode has each node's lines, so that all nodes can be examined at once.
	ofNode [][]checklist.Line
	ofAll  []checklist.Line
}

// Examine goes through the checklist for a planned sale, giving the nodes wait to come up. It
// returns an error only if ctx ends, the dataset is too small or the nodes are too many.
func Examine(ctx context.Context, run *scenario.Run, demand capacity.Demand, wait time.Duration) ([]checklist.Line, error) {
	ready, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	addresses, err := run.FindNodes(ready)
	if err != nil {
		return nil, err
	}
	nodes := len(run.Nodes())
	if need := nodes + pairsAtOnce; run.Spare() < need {
		return nil, fmt.Errorf("the dataset has too few users: make one with `judge data --users %d`", 2*need+2)
	}
	e := &exam{Run: run, demand: demand, visitors: make([]*scenario.Buyer, nodes), ofNode: make([][]checklist.Line, nodes)}
	defer e.leave()
	machine := append(run.Limits(run.Settings.Concurrency), cores(runtime.GOMAXPROCS(0)), clock(clockStep()))
	if e.reach(ready) {
		for _, part := range []func(context.Context){e.data, e.sharing, e.keepAlive, e.routes, e.links, e.bursts} {
			if ctx.Err() == nil {
				part(ctx)
			}
		}
	}
	return slices.Concat(machine, addresses, slices.Concat(e.ofNode...), e.ofAll), ctx.Err()
}

func (e *exam) leave() {
	for _, b := range e.visitors {
		if b != nil {
			b.Leave()
		}
	}
}

func (e *exam) url(node int) string { return e.Settings.Targets[node] }

func (e *exam) add(node int, lines ...checklist.Line) {
	e.ofNode[node] = append(e.ofNode[node], lines...)
}

// together calls fn for each of the items, at most so many at once.
func together[T any](items []T, most int, fn func(T)) {
	var group errgroup.Group
	group.SetLimit(max(1, most))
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
		Unless(n > 1, checklist.Warn, "With one core the judge may give out before the server: use a larger machine, or --workers.")
}

func clock(step time.Duration) checklist.Line {
	return checklist.Passed(checklist.Machine, "clock", fmt.Sprintf("reads to %v", step)).
		Unless(step <= time.Millisecond, checklist.Warn, "Latencies are rounded to that: use a machine with a finer clock source.")
}

// clockStep returns the least difference that the clock shows.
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
		if e.add(node, e.Reach(ready, node)...); checklist.FirstFailure(e.ofNode[node]...) != nil {
			return
		}
		e.DetectSilentClose(node)
		b := e.Buyer()
		if b.Node = node; b.Persist() {
			e.visitors[node] = b
			return
		}
		e.add(node, e.LoginFailure(b))
		b.Leave()
	})
	if !slices.ContainsFunc(e.visitors, func(b *scenario.Buyer) bool { return b != nil }) {
		return false
	}
	for node, b := range e.visitors {
		if b == nil {
			e.DropNode(node)
		}
	}
	return true
}

// data runs the preflight's checks, one node at a time, as a login may end the administrator's last.
func (e *exam) data(context.Context) {
	agreeing := map[string]int{}
	for _, node := range e.Nodes() {
		lines, answered := e.DataLines(node)
		if !answered {
			lines = []checklist.Line{{Subject: e.url(node), Name: "users", Level: checklist.Fail,
				Figure: "the administrator's login got no answer", Remedy: "`judge run` shows what is wrong with the reply."}}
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

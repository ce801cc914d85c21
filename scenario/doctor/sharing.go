package doctor

import (
	"context"
	"fmt"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/checklist"
)

const (
	// anchors is how many nodes every other is tried against, beside its neighbour. All pairs
	// would take time that grows with the square of the nodes.
	anchors     = 3
	pairsAtOnce = 12
)

// crossing is a token or a reservation from one node, tried on another.
type crossing struct {
	from, to int
	// tested is false if there was no answer to go by.
	tested bool
	// refusal is how the other node answered, if not with success.
	refusal string
}

// crossings returns the pairs of nodes to try, each both ways.
func crossings(nodes []int) (all []crossing) {
	for i, a := range nodes {
		for j, b := range nodes[:i] {
			if j < anchors || j == i-1 {
				all = append(all, crossing{from: a, to: b}, crossing{from: b, to: a})
			}
		}
	}
	return all
}

// sharing checks that a token and a reservation from one node work on the others.
func (e *exam) sharing(ctx context.Context) {
	tokens, reservations := crossings(e.Nodes()), crossings(e.Nodes())
	pairs := make([]int, len(tokens))
	for i := range pairs {
		pairs[i] = i
	}
	together(pairs, min(pairsAtOnce, e.Sale.Supply.Available(ctx)), func(i int) {
		if ctx.Err() == nil {
			e.cross(&tokens[i], &reservations[i])
		}
	})
	if len(pairs) > 0 {
		e.addSharingLines("token", tokens, "Keep tokens in the store that the other nodes use, or sign them with the same key.")
		e.addSharingLines(e.API.ReservationNoun, reservations, "Point it at the same Redis or database as the other nodes.")
	}
}

func (e *exam) cross(token, reservation *crossing) {
	b := e.Buyer()
	defer b.Close()
	b.Node = token.from
	if !b.LoginWithRetry() {
		return
	}
	// b stays on its node, so that on closing it can release a hold that the other node did not know.
	there := b.Clone()
	there.Node = token.to
	token.try(e.API, func() history.Op {
		_, op := there.ListOwn()
		return op
	})
	began := e.Now()
	filled, ok := e.Sale.Supply.Reserve(b)
	if !ok || token.refusal != "" && !there.LoginWithRetry() {
		return
	}
	reservation.try(e.API, func() history.Op { return there.Call(e.API.StepsUsing(history.VarReservation)[0], filled) })
	if hold := e.Settings.Hold; hold > 0 && reservation.refusal != "" && e.Now()-began > hold-history.ExpiryGrace {
		reservation.tested, reservation.refusal = false, "" // it may simply have expired
	}
}

// try sends the request, and once more if there was no answer that the API defines. A refusal
// then proves nothing, as the first may have taken effect.
func (c *crossing) try(description *history.API, send func() history.Op) {
	op := send()
	if !op.Answered() && op.Reason != history.Timeout {
		first := op
		op = send()
		if !op.OK() && (op.Reason != history.BadStatus || first.Reason != history.BadStatus) {
			return
		}
	}
	c.tested = op.Answered() || op.Reason == history.BadStatus
	if c.tested && !op.OK() {
		c.refusal = description.OutcomeText(&op)
	}
}

// outliers returns the nodes that are outside the largest group that shares, or none if
// no group has most of the nodes.
func outliers(nodes []int, tried []crossing) []int {
	group, refused := map[int]int{}, map[[2]int]bool{}
	for _, node := range nodes {
		group[node] = node
	}
	for _, c := range tried {
		if c.refusal != "" {
			refused[[2]int{c.from, c.to}], refused[[2]int{c.to, c.from}] = true, true
		}
	}
	for _, c := range tried {
		if old, joined := group[c.from], group[c.to]; c.tested && !refused[[2]int{c.from, c.to}] && old != joined {
			for node := range group {
				if group[node] == old {
					group[node] = joined
				}
			}
		}
	}
	sizes := map[int]int{}
	for _, node := range nodes {
		sizes[group[node]]++
	}
	for main, size := range sizes {
		if 2*size > len(nodes) {
			return slices.DeleteFunc(slices.Clone(nodes), func(node int) bool { return group[node] == main })
		}
	}
	return nil
}

// addSharingLines adds the lines on whether the nodes share a thing.
func (e *exam) addSharingLines(thing string, tried []crossing, remedy string) {
	name := "shared " + thing + "s"
	example := func(c crossing) string {
		return fmt.Sprintf("a %s from %s got %s on %s", thing, e.url(c.from), c.refusal, e.url(c.to))
	}
	apart := outliers(e.Nodes(), tried)
	blamed := false
	for _, node := range apart {
		i := slices.IndexFunc(tried, func(c crossing) bool { return c.refusal != "" && c.to == node })
		if i < 0 {
			i = slices.IndexFunc(tried, func(c crossing) bool { return c.refusal != "" && c.from == node })
		}
		if i >= 0 {
			blamed = true
			e.add(node, checklist.Line{Subject: e.url(node), Name: name, Level: checklist.Fail, Remedy: remedy,
				Figure: fmt.Sprintf("it has state of its own: %ss do not carry between it and the other nodes (%s)", thing, tried[i].refusal)})
		}
	}
	line := checklist.Passed(checklist.AllNodes, name, "a "+thing+" from one node works on the others")
	switch refused := slices.IndexFunc(tried, func(c crossing) bool { return c.refusal != "" }); {
	case blamed:
		return
	case refused >= 0:
		line.Figure = "the nodes have state of their own: " + example(tried[refused])
		line = line.Unless(false, checklist.Fail, "Give every node the same store, and keep "+thing+"s in it.")
	case slices.ContainsFunc(tried, func(c crossing) bool { return !c.tested }):
		line.Figure = "could not be tried between all nodes, as some requests failed or were too slow"
		line = line.Unless(false, checklist.Warn, "Fix what the other lines show, and try again.")
	}
	e.ofAll = append(e.ofAll, line)
}

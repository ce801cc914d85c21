package checker

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/history"
)

const (
	mostEvidence = 10
	// mostAlike is how many requests are shown that repeat one another, such as a race's orders.
	mostAlike = 3
)

// Proof is one instance of a rule's firing.
type Proof struct {
	Summary string
	Details []string
	Ops     []*history.Op
	Items   []int32
	// Advice, if set, replaces the rule's.
	Advice Advice
}

func (p Proof) with(ops ...*history.Op) Proof {
	p.Ops = append(p.Ops, ops...)
	return p
}

// Proof tells the story of the user's orders: those that may have been placed, or else the last
// that was refused, and what was done to their baskets.
func (u *User) Proof(format string, args ...any) Proof {
	tried := u.Orders
	if len(tried) == 0 {
		tried = u.Where(func(op *history.Op) bool { return op.Kind == history.Order && op.Probe == 0 })
		tried = tried[max(0, len(tried)-1):]
	}
	return Proof{Summary: fmt.Sprintf(format, args...), Ops: u.Where(func(op *history.Op) bool {
		return op.Probe == 0 && (op.Kind != history.Order || len(tried) == 1 || op.Outcome() != history.Failed) &&
			slices.ContainsFunc(tried, func(o *history.Op) bool { return o.Purchase == op.Purchase })
	})}
}

// Story returns what the user did with the basket of a request, up to that request.
func (u *User) Story(upTo *history.Op) []*history.Op {
	return u.Where(func(op *history.Op) bool {
		return op == upTo || op.Purchase == upTo.Purchase && op.Probe == 0 && op.Start <= upTo.End
	})
}

// present makes a proof the one that its finding shows.
func (c *Case) present(f *Finding, proof Proof) {
	ops := slices.Clone(proof.Ops)
	slices.SortStableFunc(ops, ByStart)
	seen := map[history.Op]bool{}
	ops = slices.DeleteFunc(ops, func(op *history.Op) (again bool) {
		again, seen[*op] = seen[*op], true
		return again
	})
	f.Summary, f.Details, f.Items = proof.Summary, proof.Details, proof.Items[:min(len(proof.Items), mostItems)]
	f.Advice = cmp.Or(proof.Advice, Advice{f.Rule.Cause, f.Rule.Cure})
	f.Evidence, f.Replay = nil, c.replay(ops)
	shown := abridge(ops)
	if len(shown) < len(ops) {
		f.Details = append(f.Details, fmt.Sprintf("%d of the %d requests are shown.", len(shown), len(ops)))
	}
	for _, op := range shown {
		f.Evidence = append(f.Evidence, Event{Op: *op, Request: c.describe(op) + c.orderedItems(op, shown), Reply: c.API.OutcomeText(op)})
	}
}

// abridge cuts a long story down: first by its repetitions, then by its middle.
func abridge(ops []*history.Op) []*history.Op {
	if len(ops) <= mostEvidence {
		return ops
	}
	alike := map[history.Op]int{}
	ops = slices.DeleteFunc(slices.Clone(ops), func(op *history.Op) bool {
		kind := history.Op{User: op.User, Step: op.Step, Purchase: op.Purchase, Args: op.Args, Reason: op.Reason}
		alike[kind]++
		return alike[kind] > mostAlike
	})
	if len(ops) <= mostEvidence {
		return ops
	}
	return slices.Delete(ops, mostEvidence/2, len(ops)-mostEvidence/2)
}

// orderedItems says what was in an order's basket, unless the evidence shows it being filled. It
// is the buyer's own idea, which odd counts put out of step.
func (c *Case) orderedItems(order *history.Op, evidence []*history.Op) string {
	if order.Kind != history.Order || order.Probe != 0 || order.Item() == 0 || order.Phase == history.Exploration ||
		slices.ContainsFunc(evidence, func(op *history.Op) bool {
			return op.Kind == history.Reserve && op.User == order.User && op.Purchase == order.Purchase
		}) {
		return ""
	}
	var items []history.OrderLine
	for _, id := range order.Items() {
		items = append(items, history.OrderLine{Item: id, Count: 1})
	}
	return " of " + c.Contents(items)
}

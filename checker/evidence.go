package checker

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/history"
)

const (
	maxEvidence = 10
	maxItems    = 100
	// maxRepeats is how many identical requests are shown, such as the orders of a race.
	maxRepeats = 3
)

// Proof is the evidence for one instance of a broken rule.
type Proof struct {
	Summary string
	Details []string
	Ops     []*history.Op
	Items   []int32
	// Advice, if set, replaces the rule's.
	Advice Advice
	// Severity, if set, replaces the rule's.
	Severity Severity
}

func (p Proof) with(ops ...*history.Op) Proof {
	p.Ops = append(p.Ops, ops...)
	return p
}

// related reports whether an order belongs in the evidence about another, which may be nil. Under a
// limit, all of a user's orders affect each other.
func (u *User) related(order, subject *history.Op) bool {
	return u.orderLimit > 0 || subject == nil || order.Purchase == subject.Purchase || order.OK() && order.ID == subject.ID && order.ID != 0
}

// Proof shows the purchases that led to an order, which may be nil: those whose orders may have been
// placed, or else the last one that was refused.
func (u *User) Proof(order *history.Op, format string, args ...any) Proof {
	tried := slices.DeleteFunc(slices.Clone(u.Orders), func(op *history.Op) bool { return !u.related(op, order) })
	if len(tried) == 0 {
		tried = u.Where(isOrder)
		tried = tried[max(0, len(tried)-1):]
	}
	return Proof{Summary: fmt.Sprintf(format, args...), Ops: u.Where(func(op *history.Op) bool {
		return op.Probe == 0 && (op.Kind != history.Order || len(tried) == 1 || op.Outcome() != history.Failed) &&
			slices.ContainsFunc(tried, func(o *history.Op) bool { return o.Purchase == op.Purchase })
	})}
}

// PurchaseUpTo returns the requests of a request's purchase, up to that request.
func (u *User) PurchaseUpTo(last *history.Op) []*history.Op {
	return u.Where(func(op *history.Op) bool {
		return op == last || op.Purchase == last.Purchase && op.Probe == 0 && op.Start <= last.End
	})
}

// setProof makes a proof the one that its finding shows.
func (a *Analysis) setProof(f *Finding, proof Proof) {
	var replay []string
	if a.summarizer != nil {
		proof, replay = a.summarizer.Explain(f.Rule, proof)
	}
	seen := map[history.Op]bool{}
	var ops []*history.Op
	for _, op := range proof.Ops {
		if !seen[*op] && !isUnrecorded(op) {
			seen[*op] = true
			ops = append(ops, op)
		}
	}
	slices.SortStableFunc(ops, byStart)
	if a.summarizer == nil {
		replay = a.replay(ops)
	}
	*f = Finding{Rule: f.Rule, Severity: cmp.Or(proof.Severity, f.Rule.Severity), Count: f.Count, Summary: proof.Summary, Details: proof.Details, Replay: replay,
		Items: proof.Items[:min(len(proof.Items), maxItems)], Advice: cmp.Or(proof.Advice, Advice{f.Rule.Cause, f.Rule.Fix})}
	shown := shorten(ops)
	if len(shown) < len(ops) {
		f.Details = append(f.Details, fmt.Sprintf("%d of the %d requests are shown.", len(shown), len(ops)))
	}
	for _, op := range shown {
		f.Evidence = append(f.Evidence, Event{Op: *op, Request: a.Describe(op) + a.orderedItems(op, shown), Reply: a.API.OutcomeText(op)})
	}
}

// shorten cuts long evidence down: first its repeated requests, then its middle.
func shorten(ops []*history.Op) []*history.Op {
	if len(ops) <= maxEvidence {
		return ops
	}
	repeats := map[history.Op]int{}
	ops = slices.DeleteFunc(slices.Clone(ops), func(op *history.Op) bool {
		key := history.Op{User: op.User, Step: op.Step, Purchase: op.Purchase, Args: op.Args, Reason: op.Reason}
		repeats[key]++
		return repeats[key] > maxRepeats
	})
	if len(ops) <= maxEvidence {
		return ops
	}
	return slices.Delete(ops, maxEvidence/2, len(ops)-maxEvidence/2)
}

// orderedItems says what an order's reservation contained, unless the evidence shows that already.
// It is what the buyer believed, which the odd counts of exploration make unreliable.
func (a *Analysis) orderedItems(order *history.Op, evidence []*history.Op) string {
	if !isOrder(order) || order.Item() == 0 || order.IsCounted() || order.Phase == history.Exploration ||
		slices.ContainsFunc(evidence, func(op *history.Op) bool {
			return op.Kind == history.Reserve && op.User == order.User && op.Purchase == order.Purchase
		}) {
		return ""
	}
	var lines []history.OrderLine
	for _, id := range order.Items() {
		lines = append(lines, history.OrderLine{Item: id, Count: 1})
	}
	return " of " + a.DescribeLines(lines)
}

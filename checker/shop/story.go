package shop

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// countChange is a moment at which the units that were certainly in an item's live orders changed.
type countChange struct {
	at       time.Duration
	purchase *purchase
	// op is the request that took units, or nil if the order ended.
	op          *history.Op
	delta, held int64
}

func (m *model) countChanges(item *checker.Item, until time.Duration) (timeline []countChange) {
	for _, c := range item.Claims {
		p := m.purchaseOf(c.Op)
		if p == nil || c.Certain <= 0 || c.Op.End > until || c.Until <= c.Op.End {
			continue
		}
		timeline = append(timeline, countChange{at: c.Op.End, purchase: p, op: c.Op, delta: int64(c.Certain)})
		if c.Until <= until {
			timeline = append(timeline, countChange{at: c.Until, purchase: p, delta: -int64(c.Certain)})
		}
	}
	slices.SortStableFunc(timeline, func(a, b countChange) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.delta, b.delta)) })
	var held int64
	for i := range timeline {
		held += timeline[i].delta
		timeline[i].held = held
	}
	return timeline
}

// tellStory adds to a proof about an item's count what became of the order that most likely made it go
// wrong, in order of time. It does nothing unless an order had ended by then.
func (m *model) tellStory(rule *checker.Rule, proof *checker.Proof, item *checker.Item) (told bool) {
	const maxOthers = 4
	moment := proof.Ops[0]
	if rule == checker.Oversold {
		x := m.excess(item.Claims, int(item.Stock))
		if x == nil {
			return false
		}
		moment = x.Over[0].Op
	}
	timeline := m.countChanges(item, moment.End)
	subject := chooseSubject(timeline, moment)
	if subject == nil {
		return false
	}
	first := slices.IndexFunc(timeline, func(c countChange) bool { return c.purchase == subject })
	lines := []string{fmt.Sprintf("What became of user %d's order, with the units in live orders after each step:", subject.user)}
	addLine := func(at time.Duration, held int64, text string) {
		lines = append(lines, fmt.Sprintf("  %8.3f s  %d of %d  %s", at.Seconds(), held, item.Stock, text))
	}
	ops := append([]*history.Op{subject.summary}, subject.allChanges()...)
	skipped := 0
	for i, c := range timeline[first:] {
		if c.purchase != subject && first+i < len(timeline)-maxOthers {
			skipped++
			continue
		}
		if skipped > 0 {
			lines = append(lines, fmt.Sprintf("  ... steps of other orders that are left out: %d", skipped))
			skipped = 0
		}
		text := m.describeChange(c)
		if c.op == moment {
			text += ". The count went wrong here"
		}
		addLine(c.at, c.held, text)
		if c.op != nil && c.purchase != subject {
			ops = append(ops, c.op)
		}
	}
	switch held := timeline[len(timeline)-1].held; rule {
	case checker.Undersold:
		addLine(moment.End, held, fmt.Sprintf(`user %d is told "sold out". The count had gone wrong by then`, moment.User))
	case WrongStock:
		addLine(moment.End, held, "the stock is read. The count had gone wrong by then")
	}
	proof.Details = lines
	proof.Ops = append(ops, moment)
	proof.Advice = adviceOnEnded[rule]
	return true
}

// chooseSubject returns the purchase whose late payment came at the moment. Failing that, it returns the
// ended order that got the most payments and cancellations, and of those the last to end.
func chooseSubject(timeline []countChange, moment *history.Op) (subject *purchase) {
	maxRequests := 0
	for _, c := range timeline {
		if c.op == moment && moment.Kind == history.Pay {
			return c.purchase
		}
		if requests := len(c.purchase.allChanges()); c.op == nil && requests >= maxRequests {
			subject, maxRequests = c.purchase, requests
		}
	}
	return subject
}

func (m *model) describeChange(c countChange) string {
	p := c.purchase
	switch {
	case c.op != nil && c.op.Kind == history.Pay:
		return fmt.Sprintf("user %d's payment succeeds, after the order's time limit", p.user)
	case c.op != nil:
		return fmt.Sprintf("user %d orders %d", p.user, c.delta)
	case !startsBy(p.cancels.first, c.at) && !startsBy(p.foreignCancels.first, c.at):
		return fmt.Sprintf("user %d's order may expire from here on%s", p.user, describeRequests(p))
	}
	return fmt.Sprintf("user %d's order is cancelled%s", p.user, describeRequests(p))
}

// describeRequests sums up the payments and cancellations that were sent for an order.
func describeRequests(p *purchase) (text string) {
	for _, kind := range []struct {
		name string
		ops  []*history.Op
	}{{"cancel", slices.Concat(p.cancels.ops, p.foreignCancels.ops)}, {"pay", p.payments.ops}} {
		if len(kind.ops) > 0 {
			succeeded := len(slices.DeleteFunc(slices.Clone(kind.ops), func(op *history.Op) bool { return !op.OK() }))
			text += fmt.Sprintf(" (%s: %d sent, %d ok)", kind.name, len(kind.ops), succeeded)
		}
	}
	return text
}

// adviceOnEnded replaces a rule's advice when the count went wrong after an order had ended.
var adviceOnEnded = map[*checker.Rule]checker.Advice{
	checker.Oversold: {
		Cause: "A cancellation or an expiry returns an order's units more than once, or an order is paid after its units were returned.",
		Fix:   "Change an order's state with one conditional update, such as WHERE state = 'unpaid', and move the stock only if that changed the row, in the same transaction.",
	},
	checker.Undersold: {
		Cause: `An order that ends does not return all its units, or a cached counter or "sold out" flag is not put right when it does.`,
		Fix:   "Return the order's whole count to every copy of the stock, clear any such flag, and never let a refusal lower a counter.",
	},
	WrongStock: {
		Cause: "An order that ends returns too few or too many units, or the stock is read and written back in separate steps.",
		Fix:   "Return the order's count once, by a relative update, in the transaction that ends the order.",
	},
}

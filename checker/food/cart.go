package food

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// mayBeClosed reports whether an order may have emptied or closed a request's cart before that request ended.
func mayBeClosed(u *checker.User, request *history.Op) bool {
	return slices.ContainsFunc(u.Ops, func(op *history.Op) bool {
		return op != request && op.Kind == history.Order && op.Probe == 0 && checker.MayPrecede(op, request) &&
			(op.Purchase == request.Purchase || op.Outcome() != history.Failed)
	})
}

// overfilled returns the fewest units that a cart can have contained after a successful add, and
// whether that is certainly too many.
func (m *model) overfilled(u *checker.User, add *history.Op) (units int64, tooMany bool) {
	units = count(add)
	for _, op := range u.Ops {
		if changes(op, add) && (count(op) < 0 || op.OK() && op.End <= add.End) {
			units += count(op)
		}
	}
	return units, units > m.maxUnits && count(add) > 0 && !mayBeClosed(u, add)
}

func (m *model) checkCartLimit(u *checker.User, add *history.Op) {
	units, tooMany := m.overfilled(u, add)
	if !tooMany {
		return
	}
	m.ReportOnce(CartLimit, u, add, func() checker.Proof {
		summary := fmt.Sprintf("User %d's cart accepted %d units.", u.ID, units)
		if add.Count() > m.maxUnits {
			summary = fmt.Sprintf("User %d's cart accepted a count of %d.", u.ID, add.Count())
		}
		return checker.Proof{Summary: summary, Ops: u.PurchaseUpTo(add)}
	})
}

// checkRefusal reports the refusal of an ordinary add that the cart had room for, or of an ordinary order.
func (m *model) checkRefusal(u *checker.User, op *history.Op) {
	cart := m.Contents(u, op)
	_, maxUnits := unitRange(cart)
	if mayBeClosed(u, op) || op.Kind == history.Order && !cart.Orderable() ||
		op.Kind == history.Amend && (count(op) < 1 || maxUnits+count(op) > m.maxUnits) {
		return
	}
	switch op.Reason { //nolint:exhaustive // the others are not about the cart
	case history.UnknownReservation:
		m.ReportFalseRefusal(u, op, "a cart that exists")
	case history.NotOwner:
		m.ReportFalseRefusal(u, op, "the user's own cart")
	case history.UnknownItem:
		m.ReportFalseRefusal(u, op, "a food that exists")
	case history.TooManyUnits:
		// Adds that overlap may count against each other for a moment, even if all are then refused.
		if op.Kind == history.Amend && !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
			return o != op && o.Kind == history.Amend && o.Refused() && checker.MayPrecede(o, op) && !checker.Precedes(o, op)
		}) {
			m.ReportFalseRefusal(u, op, "a cart with room")
		}
	}
}

func (m *model) reportOddOrder(u *checker.User, order *history.Op, what string) {
	m.ReportOnce(checker.OddOrder, u, order, func() checker.Proof {
		return checker.Proof{Summary: fmt.Sprintf("User %d ordered %s.", u.ID, what), Ops: u.PurchaseUpTo(order)}
	})
}

// Compare adds two diagnoses to the shared comparison: an overflow, and a lost update.
func (m *model) Compare(u *checker.User, order *history.Op, lines []history.OrderLine) checker.Mismatch {
	mismatch := m.CountedModel.Compare(u, order, lines)
	if mismatch.Text == "" {
		return mismatch
	}
	adds := u.Where(func(op *history.Op) bool { return changes(op, order) && op.OK() })
	raced := false
	for i, add := range adds {
		if _, tooMany := m.overfilled(u, add); tooMany && count(add) > m.maxUnits {
			return checker.Mismatch{} // a count that overflowed is one bug, and CartLimit reports it
		}
		raced = raced || i > 0 && !checker.Precedes(adds[i-1], add)
	}
	if minUnits, _ := unitRange(m.Contents(u, order)); raced && checker.TotalUnits(lines) < minUnits {
		mismatch.Advice = checker.Advice{
			Cause: "A lost update: adds that ran at the same time each read the cart and wrote it back, so one overwrote another.",
			Fix:   "Change the cart in one atomic step (HINCRBY, one Lua script, or a lock on the cart).",
		}
	}
	return mismatch
}

// CheckListed reports an order that has too many units, none, or a negative count.
func (m *model) CheckListed(u *checker.User, order *history.Op, listed *history.ListedOrder) {
	if units := checker.TotalUnits(listed.Lines); units > m.maxUnits {
		m.ReportOnce(CartLimit, u, nil, func() checker.Proof { return u.Proof(order, "User %d's order contains %d units.", u.ID, units) })
	}
	if len(listed.Lines) > 0 && !slices.ContainsFunc(listed.Lines, func(line history.OrderLine) bool { return line.Count <= 0 }) {
		return
	}
	net := checker.Net(listed.Lines, nil)
	odd := len(net) == 0 || slices.ContainsFunc(net, func(units checker.Units) bool { return units.Count < 0 })
	if odd && order != nil && !u.Tampered && m.CountedModel.Compare(u, order, listed.Lines).Text == "" {
		m.reportOddOrder(u, order, m.DescribeLines(listed.Lines))
	}
}

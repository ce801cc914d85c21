package checker

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/history"
)

// maxExtraOrders bounds how many more orders than requests are examined for one user. Even one
// more is a violation.
const maxExtraOrders = 16

// order is one of a user's orders, known from an acknowledgement, from a list, or from both.
type order struct {
	id uint64 // zero if it was acknowledged with none
	// request placed it. Unless acknowledged is set, it is only one that can have, or nil.
	request      *history.Op
	acknowledged bool
	lifetime

	// listed is how read showed it, or nil. If it changed between reads, this is the largest form.
	listed *history.ListedOrder
	read   *history.Op
	// net and units sum up listed. They are computed on first use.
	net   []Units
	units int64
	// lastRead is the last read to show it.
	lastRead *history.Op
	// correct says that it is listed as it was ordered, and confirmed that the first audit agrees on every node.
	correct, confirmed bool
}

func (u *User) addOrder(o order) *order {
	u.orders = append(u.orders, o)
	added := &u.orders[len(u.orders)-1]
	if u.byID != nil && (o.id != 0 || !o.acknowledged) {
		u.byID[o.id] = added
	}
	return added
}

// findOrder returns the user's order with an id, or nil.
func (u *User) findOrder(id uint64) *order {
	if u.byID != nil {
		return u.byID[id]
	}
	for i := range u.orders {
		if o := &u.orders[i]; o.id == id && (id != 0 || !o.acknowledged) {
			return o
		}
	}
	return nil
}

// Confirmed reports whether an order was acknowledged to the user, and the audit agrees.
func (u *User) Confirmed(id uint64) bool {
	o := u.findOrder(id)
	return o != nil && o.acknowledged && o.confirmed
}

// checkAcknowledged records the orders that replies told a user of, and reports any that are too many.
func (a *Analysis) checkAcknowledged(u *User) {
	u.orders = slices.Grow(u.orders, len(u.Orders)+maxExtraOrders) // so that pointers into it stay valid
	if len(u.Orders) > maxScanned {
		u.byID = map[uint64]*order{}
	}
	for _, op := range u.Orders {
		if !op.OK() {
			continue
		}
		o := order{id: op.ID, request: op, acknowledged: true, lifetime: a.lifetime(u, op, op.ID),
			confirmed: a.hasNoList() || a.scoredAudit != nil && len(a.scoredAudit.Lists) > 0}
		if a.summarizer != nil && o.lifetime == uncertain && a.users.states[op.ID].cancelled {
			o.confirmed = false // no one asked for that, so it is not a sale
		}
		_, first := u.firstOf(history.Order, op)
		repeated := first != op
		sameID := u.findOrder(op.ID)
		switch {
		case sameID != nil && !repeated && !sameID.certainDuring(op, 0):
			// A server may reuse the id of an order that has ended. Lists then cannot tell the two apart.
			u.Tampered, u.tamperedFrom = true, -Forever
			o.lifetime, sameID.lifetime = uncertain, uncertain
			sameID = nil
		case a.policy.IdempotentOrders && (sameID != nil || repeated && (op.ID == 0 || first.ID == 0)):
			continue
		case sameID != nil || repeated || u.overLimit(&o):
			u.doubled = true
			a.ReportOnce(DoubleOrder, u, op, func() Proof {
				placed := u.Where(func(other *history.Op) bool { return isOrder(other) && other.OK() && u.related(other, op) })
				return u.Proof(op, "User %d was told %d times that an order had been placed.", u.ID, len(placed))
			})
		}
		if sameID == nil {
			u.addOrder(o)
		}
	}
}

// overLimit reports whether a newly acknowledged order was certainly live together with as many as the user may have.
func (u *User) overLimit(o *order) bool {
	if u.orderLimit <= 0 {
		return false
	}
	live := 0
	for i := range u.orders {
		other := &u.orders[i]
		// Count those that were live when the new one was acknowledged, or from their own reply to the end.
		if other.request.End <= o.request.End && other.certainDuring(o.request, 0) && o.certainDuring(o.request, 0) ||
			other.request.End > o.request.End && o.certainUntil == Forever && other.certainUntil == Forever {
			live++
		}
	}
	return live >= u.orderLimit
}

// checkShown checks an order that a read showed as the user's, and returns its record. It returns
// nil if the user already has too many to examine.
func (a *Analysis) checkShown(u *User, listed *history.ListedOrder, read *history.Op) *order {
	o := u.findOrder(listed.ID)
	switch {
	case o != nil && o.listed != nil:
		a.checkUnchanged(u, o, listed, read)
		return o
	case o == nil && len(u.orders) >= len(u.Orders)+maxExtraOrders:
		return nil
	case o == nil:
		o = u.addOrder(order{id: listed.ID})
	}
	o.listed, o.read = listed, read
	// The preflight logs in as some users whose worker is later lost.
	afterPreflight := func(op *history.Op) bool { return op.Phase != history.Preflight }
	if u.Tampered || a.Partial && !slices.ContainsFunc(u.Ops, afterPreflight) {
		o.correct = true
	} else if o.acknowledged || a.findRequest(u, o) {
		o.correct = a.checkContents(u, o)
	}
	if !o.acknowledged {
		u.unexplained = u.unexplained || o.request == nil
		o.lifetime = a.lifetime(u, cmp.Or(o.request, unrecorded(u)), o.id)
	}
	return o
}

// checkUnchanged compares an order with how it was shown before. A change to the cart that raced
// the order may be in it or not, but not first one and then the other.
func (a *Analysis) checkUnchanged(u *User, o *order, listed *history.ListedOrder, read *history.Op) {
	if o.listed.Total == listed.Total && slices.Equal(o.listed.Lines, listed.Lines) {
		return
	}
	if o.net == nil {
		o.net = Net(o.listed.Lines, []Units{})
		o.units = TotalUnits(o.listed.Lines)
	}
	net := Net(listed.Lines, nil)
	if o.listed.Total == listed.Total && slices.Equal(o.net, net) {
		return
	}
	if !u.Tampered && !u.doubled { // a second order may have overwritten the first
		o.correct = false
		a.ReportOnce(WrongOrder, u, read, func() Proof {
			return u.Proof(o.request, "User %d's order changed: it is shown both as %s (total %d) and as %s (total %d).",
				u.ID, a.DescribeLines(o.listed.Lines), o.listed.Total, a.DescribeLines(listed.Lines), listed.Total).with(o.read, read)
		})
	}
	if units := TotalUnits(listed.Lines); units > o.units {
		o.listed, o.read = listed, read
		o.net, o.units = net, units
	}
}

// findRequest ties a listed order, whose id no reply gave, to a request that can have placed it. If
// there is none, it reports a finding and returns false.
func (a *Analysis) findRequest(u *User, o *order) bool {
	if u.byPurchase == nil {
		u.byPurchase = map[uint16]*order{}
	}
	others := 0
	for i := range u.orders {
		other := &u.orders[i]
		if other.acknowledged && other.id != 0 {
			u.byPurchase[other.request.Purchase] = other
		}
		if other != o && other.id != 0 && other.certainUntil == Forever {
			others++
		}
	}
	atLimit := u.orderLimit > 0 && others >= u.orderLimit && o.listed.State != history.Cancelled && !a.users.ordersCanEnd
	candidates := slices.DeleteFunc(slices.Clone(u.Orders), func(op *history.Op) bool { return op.OK() && op.ID != 0 })
	// A request that succeeded with no id certainly has an order, so try those first.
	slices.SortStableFunc(candidates, func(x, y *history.Op) int { return cmp.Compare(x.Outcome(), y.Outcome()) })
	fits := func(op *history.Op) bool { return isOrder(op) && a.model.Compare(u, op, o.listed.Lines).Text == "" }
	hasNoOrder := func(op *history.Op) bool { return u.byPurchase[op.Purchase] == nil }
	rule, why := PhantomOrder, "never ordered that"
	switch first := a.firstListed(o.id); {
	case len(candidates) == 0 && !u.doubled && a.hasUnlisted(u):
		rule, why = WrongOrder, "was told another id for it"
	case atLimit && len(u.Orders) > 0:
		rule, why = DoubleOrder, "already has another"
	case len(candidates) > 0 && first != nil && first.User != u.ID:
		rule, why = DuplicateID, fmt.Sprintf("user %d's order has the same id", first.User)
	case a.match(u, o, candidates, map[uint16]bool{}):
		return true
	case slices.ContainsFunc(u.Ops, func(op *history.Op) bool {
		return isOrder(op) && op.Outcome() == history.Failed && hasNoOrder(op) && (len(u.Orders) == 0 || len(candidates) == 0 && fits(op))
	}):
		why = "was refused"
	case slices.ContainsFunc(u.Orders, fits):
		rule, why = DoubleOrder, "that purchase already has another"
	case slices.ContainsFunc(candidates, hasNoOrder):
		o.request = candidates[slices.IndexFunc(candidates, hasNoOrder)] // checkContents reports the difference
		u.byPurchase[o.request.Purchase] = o
		return true
	}
	a.ReportOnce(rule, u, o.read, func() Proof {
		return u.Proof(nil, "User %d is shown with an order of %s, but %s.", u.ID, a.DescribeLines(o.listed.Lines), why).with(o.read)
	})
	return false
}

// match gives an order a request with the same contents, whose purchase has no other order. If all
// such requests are taken, it tries to move one of their orders to another request.
func (a *Analysis) match(u *User, o *order, requests []*history.Op, visited map[uint16]bool) bool {
	for _, wantTaken := range []bool{false, true} {
		for _, op := range requests {
			other := u.byPurchase[op.Purchase]
			if (other != nil) != wantTaken || wantTaken && (other.acknowledged || visited[op.Purchase]) ||
				a.model.Compare(u, op, o.listed.Lines).Text != "" {
				continue
			}
			visited[op.Purchase] = true
			if other == nil || a.match(u, other, requests, visited) {
				o.request = op
				u.byPurchase[op.Purchase] = o
				return true
			}
		}
	}
	return false
}

// hasUnlisted reports whether the user has an acknowledged order that never ended, and whose id
// none of the administrator's lists has for the user.
func (a *Analysis) hasUnlisted(u *User) bool {
	listed := map[uint64]bool{}
	for _, row := range u.rows {
		listed[a.users.row(row).ID] = true
	}
	return slices.ContainsFunc(u.orders, func(o order) bool { return o.acknowledged && o.certainUntil == Forever && !listed[o.id] })
}

// checkContents reports whether an order is listed with the right items and total.
func (a *Analysis) checkContents(u *User, o *order) bool {
	mismatch := a.model.Compare(u, o.request, o.listed.Lines)
	// If several requests were given this id, any of them may be the one that was stored.
	for i := 0; mismatch.Text != "" && o.acknowledged && i < len(u.Orders); i++ {
		if op := u.Orders[i]; op.OK() && op.ID == o.id {
			o.request = op
			mismatch = a.model.Compare(u, op, o.listed.Lines)
		}
	}
	var total int64
	for _, line := range o.listed.Lines {
		if item := a.Item(line.Item); item != nil {
			total += int64(item.Price) * int64(line.Count)
		}
	}
	if mismatch.Text == "" && total != o.listed.Total {
		mismatch = Mismatch{fmt.Sprintf("its total is %d and not %d", o.listed.Total, total), Advice{
			Cause: "The total is computed from other prices or other items than those that the order stores.",
			Fix:   "Add up the price times the count of each stored item, in the step that stores them.",
		}}
	}
	if mismatch.Text != "" {
		a.ReportOnce(WrongOrder, u, o.read, func() Proof {
			proof := u.Proof(o.request, "User %d's order is shown as %s, but %s.", u.ID, a.DescribeLines(o.listed.Lines), mismatch.Text)
			proof.Advice = mismatch.Advice
			return proof.with(o.read)
		})
	}
	return mismatch.Text == ""
}

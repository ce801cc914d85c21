package checker

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

// lifetime says how long an order held its units.
type lifetime struct {
	certainUntil, possibleUntil time.Duration
	// latePayment is a payment that may have come after the order expired. From then on, the order
	// is certain again until paidUntil.
	latePayment *history.Op
	paidUntil   time.Duration
}

var (
	endless   = lifetime{certainUntil: Forever, possibleUntil: Forever}
	uncertain = lifetime{certainUntil: -Forever, possibleUntil: Forever}
)

// certainDuring reports whether an order that had been placed was certainly live throughout a request.
func (l *lifetime) certainDuring(op *history.Op, skew time.Duration) bool {
	return op.End+skew < l.certainUntil || l.latePayment != nil && l.latePayment.End+skew <= op.Start && op.End+skew < l.paidUntil
}

// lifetime works out how long an order lasted, given its request and the id that it is known by.
// Stock may take the settling time to come back after a cancellation or an expiry.
func (a *Analysis) lifetime(u *User, request *history.Op, id uint64) lifetime {
	l := endless
	state, hasState := a.users.states[id]
	if !a.users.ordersCanEnd && !hasState {
		return l
	}
	sent, _ := u.firstOf(history.Order, request)
	pay, payment := u.firstOf(history.Pay, request)
	cancel, cancellation := u.firstOf(history.Cancel, request)
	if cancel != nil {
		l.certainUntil = cancel.Start
	}
	if cancellation != nil {
		l.possibleUntil = cancellation.End + a.Settings.Settle
	}
	if within := a.policy.PayWithin; within > 0 {
		if request.OK() && pay == nil && !state.paid {
			l.possibleUntil = min(l.possibleUntil, request.End+within+history.ExpiryGrace+a.Settings.Settle)
		}
		deadline := min(cmp.Or(sent, request).Start, request.Start) + a.policy.MinLifetime()
		if deadline <= a.end+a.Skew && deadline < l.certainUntil && (payment == nil || payment.End > deadline) {
			if payment == nil && state.paid && request.ID == id {
				payment = unrecorded(u) // only a list shows it
			}
			if payment != nil {
				l.latePayment, l.paidUntil = payment, l.certainUntil
			}
			l.certainUntil = deadline
		}
	}
	if state.cancelled && request.ID == id {
		l.possibleUntil = min(l.possibleUntil, state.cancelledBy+a.Settings.Settle)
	}
	if a.summarizer != nil && a.summarizer.MayStillHold(request) {
		l.possibleUntil = Forever
	}
	// If something that the history lacks may have ended the order, there is no telling when.
	if u.Tampered || a.Partial && a.API.Has(history.Cancel) || a.summarizer != nil && a.summarizer.MayEndAnyTime(request) ||
		state.cancelled && state.cancelledBy < max(l.certainUntil, l.paidUntil) {
		return uncertain
	}
	return l
}

// firstOf returns the first request of a kind that may have acted on an order, and the first that
// certainly did. Either may be nil. An order that was not acknowledged may be that of any purchase.
func (u *User) firstOf(kind history.Kind, order *history.Op) (maybe, certainly *history.Op) {
	ops := u.Ops
	if order.OK() {
		ops = u.purchaseOps(order)
	}
	for _, op := range ops {
		if op.Kind == kind && op.Probe == 0 && op.Outcome() != history.Failed && (op.Purchase == order.Purchase || !order.OK()) {
			maybe = cmp.Or(maybe, op)
			if op.OK() && order.OK() {
				return maybe, op
			}
		}
	}
	return maybe, nil
}

// unrecorded stands in for a request that the history lacks, though a list shows its effect. It may
// have acted at any time.
func unrecorded(u *User) *history.Op {
	return &history.Op{User: u.ID, Kind: history.Order, Start: -Forever, End: Forever - 1,
		Phase: history.Exploration, Probe: history.Unchecked, Reason: history.Timeout}
}

func isUnrecorded(op *history.Op) bool { return op.Start == -Forever }

// claimOrders enters each of a user's orders in the inventory once: as it was listed, or else as it
// was requested.
func (a *Analysis) claimOrders(u *User) {
	for i := range u.orders {
		o := &u.orders[i]
		if o.listed == nil {
			// An unexplained order in a list may be this one under another id.
			a.claimRequested(u, o.request, o.lifetime, !u.unexplained && !u.Tampered)
			continue
		}
		a.model.CheckListed(u, o.request, o.listed)
		request := o.request
		if request == nil {
			request = unrecorded(u)
		} else if request.OK() && !o.acknowledged {
			continue // it was acknowledged with no id, and so is claimed as requested
		}
		a.net = Net(o.listed.Lines, a.net)
		for _, units := range a.net {
			amount := Amount{units.Item, units.Count, units.Count}
			if o.listed.State == history.Cancelled && request.IsCounted() { // its count may have grown only as it ended
				amount.Min = min(amount.Min, request.Count())
			}
			a.claimOrder(u, request, amount, o.lifetime)
		}
	}
	for _, op := range u.Orders {
		if o := u.byPurchase[op.Purchase]; !op.OK() && (o == nil || o.request != op) {
			a.claimRequested(u, op, endless, false)
		}
	}
}

func (a *Analysis) claimRequested(u *User, request *history.Op, life lifetime, isCertain bool) {
	for _, amount := range a.model.Contents(u, request) {
		if !isCertain {
			amount.Min = min(amount.Min, 0)
		}
		a.claimOrder(u, request, amount, life)
	}
}

func (a *Analysis) claimOrder(u *User, request *history.Op, amount Amount, life lifetime) {
	item := a.Item(amount.Item)
	if item == nil {
		return
	}
	item.orderedFrom = min(item.orderedFrom, request.Start)
	if a.policy.ReservationsHoldStock && u.HoldOf(request) != nil {
		amount.Max = 0 // the hold's possible claim lasts as long as the order's would
	}
	if n := len(item.Claims); a.sale.UniqueItems && (u.doubled || u.unexplained) && n > 0 && item.Claims[n-1].Op.User == u.ID {
		amount.Min = 0 // one user has the unit twice, which is a double order and not a second sale
	}
	if amount.Min < 0 {
		life = endless // the stock that it added may have stayed
	}
	a.claim(item, request, amount, life.certainUntil, life.possibleUntil)
	if life.latePayment != nil {
		a.claim(item, life.latePayment, Amount{Min: amount.Min}, life.paidUntil, life.paidUntil)
	}
}

// claimHolds enters a user's holds in the inventory. Even one that was refused may have had its
// units while the request was in flight.
func (a *Analysis) claimHolds(u *User) {
	if !a.policy.ReservationsHoldStock {
		return
	}
	for _, hold := range u.Ops {
		if hold.Kind != history.Reserve || hold.Probe == history.BadBody || hold.Reason.Unsent() {
			continue
		}
		certainUntil, possibleUntil := -Forever, Forever
		orderedFrom := Forever
		switch {
		case hold.Refused():
			possibleUntil = hold.End
		case hold.Probe == history.OddBody:
			a.anyHeldFrom = min(a.anyHeldFrom, hold.Start)
		case !hold.OK() || hold.Probe != 0: // its id is not known, and it may have acted at any later time
		case !u.IntactAt(a.latestExpiry(hold)):
			orderedFrom = hold.Start // a probe may have ordered it
		default:
			possibleUntil, orderedFrom = a.holdEnd(u, hold)
			certainUntil = a.earliestExpiry(hold)
			if i := slices.IndexFunc(u.Ops, func(op *history.Op) bool { return mayEndHold(op, hold) }); i >= 0 {
				certainUntil = min(certainUntil, u.Ops[i].Start)
			}
		}
		for _, amount := range a.model.Contents(u, hold) {
			if item := a.Item(amount.Item); item != nil {
				a.claim(item, hold, amount, certainUntil, possibleUntil)
				item.orderedFrom = min(item.orderedFrom, orderedFrom)
			}
		}
	}
}

func (a *Analysis) earliestExpiry(hold *history.Op) time.Duration {
	return hold.Start + a.Settings.Hold - history.ExpiryGrace
}

func (a *Analysis) latestExpiry(hold *history.Op) time.Duration {
	return min(Forever, hold.End+cmp.Or(a.Settings.Hold, Forever)+history.ExpiryGrace)
}

// mayEndHold reports whether a request can have ended one of its user's holds. A server may end a
// hold when the user asks for another, or when any order of the user's fails.
func mayEndHold(op, hold *history.Op) bool {
	return op != hold && op.Probe == 0 && !op.Reason.Unsent() && !Precedes(op, hold) &&
		(op.Kind == history.Reserve || op.Kind == history.Order || op.Kind == history.Release && op.Purchase == hold.Purchase)
}

// holdEnd returns when a granted hold, and any order made from it, was certainly over. It also
// returns the earliest time at which the hold can have been ordered.
func (a *Analysis) holdEnd(u *User, hold *history.Op) (end, orderedFrom time.Duration) {
	end = a.latestExpiry(hold)
	orderedFrom = Forever
	orderEnd := -Forever
	for _, op := range u.purchaseOps(hold) {
		switch {
		case op.Purchase != hold.Purchase || op.Probe != 0 || op.Outcome() == history.Failed:
		case op.Kind == history.Release && op.OK():
			end = min(end, op.End)
		case op.Kind == history.Order:
			orderedFrom = min(orderedFrom, op.Start)
			orderEnd = max(orderEnd, a.lifetime(u, op, op.ID).possibleUntil)
		}
	}
	if orderedFrom < Forever {
		end = orderEnd
	}
	return end, orderedFrom
}

// refusalsHaveClaims reports whether a request that was refused as sold out has a claim of its own.
func (a *Analysis) refusalsHaveClaims() bool {
	return a.policy.ReservationsHoldStock || a.summarizer != nil
}

// ClaimForOthers records that people outside the run may have held units of an item at any time.
func (a *Analysis) ClaimForOthers(item *Item, units int64) {
	a.claim(item, unrecorded(&User{ID: history.OtherUser}), Amount{Max: units}, Forever, Forever)
}

// LiveHold returns the hold that an order or a release named, if that hold was certainly live
// throughout the request. Otherwise it returns nil.
func (a *Analysis) LiveHold(u *User, op *history.Op) *history.Op {
	hold := u.HoldOf(op)
	if hold == nil || !hold.OK() || !mayEndHold(op, hold) || op.End >= a.earliestExpiry(hold) || !u.IntactAt(a.latestExpiry(hold)) ||
		slices.ContainsFunc(u.Ops, func(other *history.Op) bool { return other != op && mayEndHold(other, hold) && MayPrecede(other, op) }) {
		return nil
	}
	return hold
}

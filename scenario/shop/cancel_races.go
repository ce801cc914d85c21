package shop

import (
	"cmp"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

// changeRaces returns the races of payment, cancellation and expiry.
func (s *shop) changeRaces() []shopRace {
	d := s.driver
	lacksCancel := unless(len(s.cancel) > 0, "it needs the section cancel")
	lacksExpiry := cmp.Or(unless(d.PayWithin > 0, "it needs `pay_within`"), unless(s.expiresSoon(), "it needs a `pay_within` of at most "+maxExpiryWait.String()))
	return []shopRace{
		{"one order cancelled 8 times", lacksCancel, 2, s.repeatedCancelRound},
		{"refusals, a cancellation, then a buyer", lacksCancel, 1, s.refusalsRound},
		{"another buyer's cancellation", cmp.Or(lacksCancel, unless(d.CancelNamesOrder(), "it needs {{order}} or {{seat}} in cancel"),
			unless(!d.CancelMayBeStaffs(), "cancel sends credentials that are not the buyer's own")), 1, s.foreignCancelRound},
		{"pay and cancel in turn", cmp.Or(lacksCancel, unless(len(s.pay) > 0, "it needs the section pay")), 1, s.payAndCancelRound},
		{"pay against cancel", cmp.Or(lacksCancel, unless(len(s.pay) > 0, "it needs the section pay")), 3, s.payAgainstCancelRound},
		{"cancel against new buyers", lacksCancel, 2, s.cancelAgainstBuyersRound},
		{"pay and cancel around expiry", lacksExpiry, 1, s.expiryRound},
		{"random sequences", cmp.Or(unless(len(s.cancel) > 0 || s.canWaitAgain(), "it needs the section cancel, or a `pay_within` of at most "+maxRepeatedWait.String()),
			unless(d.NewItemSetsStock, "it needs a new_item that sets the stock"), unless(!s.speed.isSlow(), "the shop is too slow for it")), 1, s.sequencesRound},
	}
}

// ordersAtOnce is how many orders a round races side by side, so that a narrow window is hit in few rounds.
const ordersAtOnce = 4

// withBystander returns the counts of some orders, and of one more that stays. A shop that never
// raises the stock above its start would otherwise hide a second restock.
func withBystander(counts ...int64) []int64 { return append(counts, 1) }

func (s *shop) repeatedCancelRound(x *race.Race, n int) string {
	ctx := x.Context()
	// The first round has one order, for evidence that is easy to read.
	counts := []int64{s.maxCount}
	if n > 0 {
		counts = slices.Repeat([]int64{1}, ordersAtOnce)
	}
	it, orders, obstacle := s.unpaidOrders(ctx, withBystander(counts...)...)
	if it == nil {
		return obstacle
	}
	s.cancelRepeatedly(x, orders[:max(1, len(orders)-1)]...)
	s.endRound(ctx, it, orders)
	return ""
}

// cancelRepeatedly cancels each order 8 times at once, and the first once more.
func (s *shop) cancelRepeatedly(x *race.Race, orders ...*purchase) {
	var changes []pendingChange
	for _, p := range orders {
		if c, ok := p.prepareChange(x.Context(), s.cancel); ok {
			changes = append(changes, c.copies(copies)...)
		}
	}
	s.raceChanges(x, changes, nil)
	if len(changes) > 0 {
		changes[0].send(x.Context())
	}
}

// refusalsRound finds a counter that refusals take below zero, and a "sold out" flag that is never cleared.
func (s *shop) refusalsRound(x *race.Race, _ int) string {
	const refusals = 2
	ctx := x.Context()
	it, orders, obstacle := s.unpaidOrders(ctx, 1)
	if it == nil {
		return obstacle
	}
	var ops []history.Op
	for range refusals {
		ops = append(ops, s.buy(ctx, it, 1).last)
	}
	x.EndRound(append(ops, orders[0].change(ctx, s.cancel)))
	s.endRound(ctx, it, orders)
	return ""
}

// foreignCancelRound has the buyer of the older of two orders try to cancel the other.
func (s *shop) foreignCancelRound(x *race.Race, _ int) string {
	ctx := x.Context()
	it, orders, obstacle := s.unpaidOrders(ctx, 1, 1)
	if it == nil {
		return obstacle
	}
	defer s.endRound(ctx, it, orders)
	if len(orders) < 2 {
		return "it needs the orders of two users"
	}
	stranger, owner := orders[0].copy(), orders[1]
	if stranger.User.ID == owner.User.ID || !stranger.session.IsAnotherBuyer(owner.session) {
		return "buyers have no credentials of their own"
	}
	stranger.session.TakeOrderOf(owner.session)
	stranger.Purchase = owner.Purchase
	stranger.Owner = owner.User.ID
	op := stranger.change(ctx, s.cancel)
	x.EndRound([]history.Op{owner.last, asRefusal(op)})
	for _, token := range editedTokens(stranger, owner) {
		if op.OK() {
			break
		}
		stranger.session.SetToken(token)
		op = stranger.change(ctx, s.cancel)
		if op.OK() {
			s.Recorder.AddNote("A buyer cancelled another's order with a token that was decoded, given the other's name or id, and encoded again.")
		}
	}
	if op.Outcome() != history.Failed && s.hasList() { // the list must be read before the order can expire
		s.WaitFor(ctx, changeShows, s.Now()+s.changeLag)
		s.recordList(ctx)
	}
	return ""
}

// asRefusal counts a reply that matches nothing as an answer, for a request whose refusal a file need not describe.
func asRefusal(op history.Op) history.Op {
	if op.Reason == history.Unmatched {
		op.Reason = history.Rejected
	}
	return op
}

// payAndCancelRound cancels a paid order, and pays for a cancelled one. It also repeats both requests.
func (s *shop) payAndCancelRound(x *race.Race, _ int) string {
	ctx := x.Context()
	it, orders, obstacle := s.unpaidOrders(ctx, withBystander(1, s.maxCount, 1)...)
	if it == nil {
		return obstacle
	}
	var ops []history.Op
	// A payment that was begun in time is the one that is most likely to be accepted too late.
	if payment, ok := orders[0].prepareChange(ctx, s.pay); ok {
		ops = append(ops, orders[0].change(ctx, s.cancel), asRefusal(payment.send(ctx)), orders[0].change(ctx, s.cancel))
	}
	if len(orders) > 1 {
		for _, steps := range [][]history.Step{s.pay, s.pay, s.cancel, s.cancel} {
			ops = append(ops, asRefusal(orders[1].change(ctx, steps)))
		}
	}
	if len(orders) > 2 {
		if op := orders[2].change(ctx, s.cancel); op.Reason == history.Pending { // only the list can show when it is done
			s.WaitFor(ctx, changeShows, s.Now()+s.changeLag)
			s.recordList(ctx)
		}
		ops = append(ops, asRefusal(orders[2].change(ctx, s.pay)))
	}
	x.EndRound(ops)
	s.endRound(ctx, it, orders)
	return ""
}

// payAgainstCancelRound races a payment and a cancellation for each of several orders. They are
// released in random order, so some payments arrive first and some cancellations.
func (s *shop) payAgainstCancelRound(x *race.Race, _ int) string {
	ctx := x.Context()
	pairs := s.speed.fit(roundTime/3, ordersAtOnce, copies)
	if !s.driver.HasNewItem { // a paid order is of no use to later races
		pairs = 1
	}
	it, orders, obstacle := s.unpaidOrders(ctx, slices.Repeat([]int64{1}, pairs)...)
	if it == nil {
		return obstacle
	}
	var changes []pendingChange
	for _, p := range orders {
		for _, steps := range [][]history.Step{s.pay, s.cancel} {
			if c, ok := p.copy().prepareChange(ctx, steps); ok {
				changes = append(changes, c)
			}
		}
	}
	s.raceChanges(x, changes, nil)
	s.endRound(ctx, it, orders)
	return ""
}

// cancelAgainstBuyersRound races the cancellations of several orders with buyers who want their units.
func (s *shop) cancelAgainstBuyersRound(x *race.Race, _ int) string {
	ctx := x.Context()
	cancels := s.speed.fit(roundTime/4, 2, ordersAtOnce)
	it, orders, obstacle := s.unpaidOrders(ctx, slices.Repeat([]int64{1}, cancels)...)
	if it == nil {
		return obstacle
	}
	var changes []pendingChange
	for _, p := range orders {
		if c, ok := p.prepareChange(ctx, s.cancel); ok {
			changes = append(changes, c)
		}
	}
	// If the shop refuses a cart for an item that has run out, the buyers race from their first step.
	buyers := s.crowd(it, 2*cancels, one)
	var ready []*purchase
	if len(buyers) > 0 && buyers[0].prepare(ctx) {
		ready = append(s.prepareAll(ctx, buyers[1:]), buyers[0])
	} else if len(buyers) > 0 {
		ready = keep(buyers[1:], func(p *purchase) bool { return p.begin(ctx) })
	}
	s.raceChanges(x, changes, ready)
	endAll(buyers)
	s.review(ctx, it, buyers)
	s.endRound(ctx, it, orders)
	return ""
}

// rebuyRound has a user who is at the limit cancel one unit several times, and then try for more than one.
func (s *shop) rebuyRound(x *race.Race, _ int) string {
	ctx := x.Context()
	it, user, obstacle := s.userBelowLimit(ctx)
	if it == nil {
		return obstacle
	}
	p := s.purchaseBy(user, it, 1)
	p.staysUnpaid = true
	if p.complete(ctx) {
		s.cancelRepeatedly(x, p)
	}
	p.end()
	s.raceForLastOfLimit(x, it, user)
	if it.Fresh && s.canSell(s.unitsLeft(it)) {
		s.endRound(ctx, it, nil)
	}
	return ""
}

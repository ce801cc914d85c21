package shop

import (
	"context"
	"fmt"

	"flashjudge/api/apifile"
	"flashjudge/history"
)

// The checks in this file follow validation's first purchase, which each is given.

// checkOwnList finds out whether a buyer's own list follows the user into another session.
func (s *shop) checkOwnList(ctx context.Context, first *purchase) error {
	if !s.hasList() || !s.driver.Orders.AsBuyer {
		return nil
	}
	items := []*apifile.Item{first.item.Item}
	want, err := s.office.OrdersOf(ctx, first.session, items)
	if err != nil {
		return err
	}
	session, err := s.newSessionOf(ctx, first.User.ID, first.item)
	if err != nil {
		return err
	}
	got, err := s.office.OrdersOf(ctx, session, items)
	s.list.followsUser = err == nil && len(got) >= len(want)
	if s.list.followsUser {
		s.list.keep(first.User.ID, session)
	}
	return nil
}

// checkSecondPurchase confirms that another user's purchase is an order of its own.
func (s *shop) checkSecondPurchase(ctx context.Context, first *purchase) error {
	const name = "a second purchase is another order"
	it := first.item
	if left := s.unitsLeft(it); left == 0 || !it.Fresh && left < 3 && !s.mayReplayAsNew() {
		s.skipped(name, "too few units are left")
		return nil
	}
	second, err := s.validPurchase(ctx, it, 1)
	if second == nil {
		return err
	}
	// The only user may be at the limit, and other people may have bought the rest of a given item.
	if reason := second.last.Reason; reason == history.OverLimit && s.users.count() == 1 || reason == history.SoldOut && !it.Fresh {
		s.skipped(name, "the shop refused it as "+second.trace.Outcome)
		return nil
	}
	// A purchase that is tied to the first also adds no row, and this says more about why.
	if second.last.ID != 0 && second.last.ID == first.last.ID {
		return s.errorAt(captureLine(second.trace, "order"), second.trace, "two purchases captured the same order; "+
			"capture the order's own id, and make sure that each buyer has a session and a cart of their own")
	}
	switch {
	case err != nil:
		return err
	case s.mayHaveComeBack(it) > 0: // the first order's seat may be free again
	case second.seat != "" && second.seat == first.seat:
		return s.errorAt(captureLine(second.trace, "seat"), second.trace, "two purchases in turn captured the same seat; capture what names one unit of the item")
	case second.listedSeat != "" && second.listedSeat == first.listedSeat:
		return s.errorAt(s.keyLine("seat"), s.list.lastTrace, "two purchases in turn are listed with the same seat; make `seat` give what names one unit of the item")
	case second.seat != "" && second.listedSeat != "" && second.seat != second.listedSeat:
		return s.errorAt(s.keyLine("seat"), second.trace, "the purchase captured the seat %s, and is listed with %s; make the two name a seat in the same way",
			s.quote(second.seat), s.quote(second.listedSeat))
	}
	s.measure(second)
	s.passed(name, "")
	if err := s.checkPrivateList(ctx, first, second); err != nil {
		return err
	}
	return s.checkReplay(ctx, second)
}

func captureLine(t *apifile.Trace, name string) int {
	for _, c := range t.Captures {
		if c.Name == name {
			return c.Line
		}
	}
	return t.Line
}

// checkPrivateList confirms that a list with `as: buyer` has only the buyer's own orders.
func (s *shop) checkPrivateList(ctx context.Context, first, second *purchase) error {
	if !s.hasList() || !s.driver.Orders.AsBuyer || first.User.ID == second.User.ID {
		return nil
	}
	v, err := s.look(ctx, first.item)
	t := s.ledger.tally(first.Item)
	if err == nil && v.sold(first.item) > t.maxListed() {
		return s.errorAt(s.keyLine("as"), s.list.lastTrace, "a buyer's list also shows another buyer's order; remove `as: buyer`, or ask for the buyer's own orders")
	}
	return err
}

// mayReplayAsNew reports whether replay is only assumed, of a last step that reads like a whole purchase.
// A step that checks out a cart does not, and to order that cart twice is the shop's fault.
func (s *shop) mayReplayAsNew() bool {
	return s.driver.Replay && s.driver.Line("replay") == 0 && s.driver.NamesPurchase(s.lastStep())
}

// checkReplay confirms that such a step, sent again, makes no second order.
func (s *shop) checkReplay(ctx context.Context, p *purchase) error {
	if !s.mayReplayAsNew() {
		return nil
	}
	before, err := s.look(ctx, p.item)
	if err != nil {
		return err
	}
	again := p.replay()
	again.maxBusy = maxBusyAlone
	defer p.Close()
	op := again.order(ctx)
	isNew := op.ID != 0 && p.last.ID != 0 && op.ID != p.last.ID
	if op.ID == 0 && !op.Refused() && (s.hasList() || s.driver.HasStock && p.item.Fresh) {
		isNew = s.await(ctx, purchaseShows, s.Now()+2*s.list.lag, func() bool {
			after, err := s.look(ctx, p.item)
			return err == nil && after.sold(p.item) > before.sold(p.item)
		})
	}
	if isNew {
		return s.errorAt(s.driver.StepLine(s.lastStep()), again.trace, "sending the last step of buy again made another order; add `replay: false` if that is a new purchase, "+
			"check that the step sends {{key}} as the shop expects it, or add `replay: true` to have the judge report it")
	}
	s.passed("a replay makes no second order", "")
	return nil
}

// checkSellOut confirms what the file calls the replies for an item that has run out: at the last
// step, and at whichever step a whole purchase is refused.
func (s *shop) checkSellOut(ctx context.Context, first *purchase) error {
	const name, maxUnits = "an item that has run out is sold_out", 20
	it := first.item
	if !it.Fresh || s.unitsLeft(it) > maxUnits || !s.canSell(s.unitsLeft(it)) {
		s.skipped(name, "it needs a small item from the section new_item, so the races confirm it")
		return nil
	}
	s.drain(ctx, it, 1)
	late := s.newPurchase(it, 1)
	defer late.end()
	if len(s.driver.Buy) > 1 && s.usersAtOnce() > 1 && s.unitsLeft(it) == 1 && late.prepare(ctx) {
		last := s.buy(ctx, it, 1)
		s.review(ctx, it, []*purchase{last})
		before, err := s.settledView(ctx, it)
		if err != nil {
			return err
		}
		late.order(ctx)
		late.isSuspect = s.hasList() && last.succeeded()
		s.review(ctx, it, []*purchase{late})
		if err := s.reviewRefusal(ctx, late, before); err != nil {
			return err
		}
	}
	purchases := s.sellOut(ctx, it)
	if len(purchases) == 0 || !s.canContinue() {
		return nil
	}
	switch last := purchases[len(purchases)-1]; {
	case last.last.Reason == history.SoldOut:
		t := s.ledger.tally(it.Number)
		if t.maxListed() < it.Stock {
			if shown, _ := s.awaitUnits(ctx, it, func() int64 { return t.maxListed() + 1 }); shown > t.maxListed() {
				return s.errorAt(last.trace.OutcomeLine, last.trace, "this reply matches `sold_out`, but the item had units left, and the %s shows "+
					"more sold than the replies do; make `sold_out` match only a refusal", s.evidenceName())
			}
		}
		s.freshStockKnown = s.freshStockKnown || t.sold == it.Stock
		s.passed(name, "")
	case last.last.Reason == history.OverLimit && s.users.unused() > 0:
		return s.errorAt(last.trace.OutcomeLine, last.trace, "the reply to a new user for an item that has run out matches over_limit; it belongs under sold_out")
	case last.trace == nil:
		s.skipped(name, "no user without a cart was left")
	case last.succeeded():
		s.skipped(name, "the shop sold more than it had")
	default:
		s.skipped(name, fmt.Sprintf("the reply was %s; add `sold_out` to the step on line %d", s.API.OutcomeText(&last.last), last.trace.Line))
	}
	return nil
}

// settledView returns a view of an item once it shows all that was sold, or the settling time has passed.
func (s *shop) settledView(ctx context.Context, it *item) (v view, err error) {
	s.await(ctx, shopAgrees, s.Now()+min(s.Settings.Settle, 2*s.list.lag+shortWait), func() bool {
		v, err = s.look(ctx, it)
		return err != nil || (v.listing == nil || s.missing(v.listing, it) == 0) && (v.stock == nil || s.stockAgrees(v.listing, it, int64(v.stock[0].Value)))
	})
	return v, err
}

// checkSharedCart finds out whether a user's sessions share one cart, as they do in many shops. Two
// purchases at once would then merge, which is not the shop's fault.
func (s *shop) checkSharedCart(ctx context.Context, _ *purchase) error {
	const plenty = 1000
	d := s.driver
	if len(d.Buy) == 1 || d.NamesPurchase(s.lastStep()) || d.Limit == 1 {
		return nil // no cart, or no room to merge
	}
	isNotWorthIt := d.Limit == 0 && s.users.count() >= plenty && s.speed.isSlow()
	if isNotWorthIt || !d.HasNewItem || !s.hasList() && !d.HasStock {
		s.setSharesCart(!d.UsesPurchaseCapture(s.lastStep()))
		return nil
	}
	const stock = 4
	it, err := s.newItem(ctx, stock)
	if err != nil {
		return err
	}
	it.isScratch = true
	left := s.newPurchase(it, 1)
	bought := s.purchaseBy(left.User.ID, it, 1)
	defer endAll([]*purchase{left, bought})
	left.Unchecked, bought.Unchecked = true, true
	if !left.prepare(ctx) || !bought.complete(ctx) {
		return nil
	}
	shown, _ := s.awaitUnits(ctx, it, func() int64 { return 1 })
	s.setSharesCart(shown > 1 && (s.hasList() || !s.cartsHoldStock))
	if s.sharesCart {
		s.Recorder.AddNote("A user's sessions share one cart, so no user made two purchases at once.")
	}
	return nil
}

func (s *shop) setSharesCart(shares bool) {
	s.sharesCart = shares
	if shares {
		s.users.leaveRushAlone()
	}
}

// checkLimit confirms what the file calls the reply to a user who is at the limit.
func (s *shop) checkLimit(ctx context.Context, _ *purchase) error {
	const name, maxPurchases = "a user at the limit is refused", 10
	limit := int64(s.driver.Limit)
	switch {
	case limit == 0:
		return nil
	case !s.driver.HasNewItem || s.purchasesToSell(limit) > maxPurchases:
		s.skipped(name, "it needs a small limit and the section new_item, so the races confirm it")
		return nil
	}
	it, err := s.newItem(ctx, limit+2)
	if err != nil {
		return err
	}
	user := s.users.next(s.sharesCart)
	if it.Stock <= limit || !s.buyUpTo(ctx, user, it, limit) {
		s.skipped(name, "no user could buy up to it")
		return nil
	}
	before, err := s.settledView(ctx, it)
	if err != nil {
		return err
	}
	p := s.buyBeyondLimit(ctx, user, it)
	if p.last.Refused() {
		s.passed(name, "as "+p.trace.Outcome)
	}
	return s.reviewRefusal(ctx, p, before)
}

// buyUpTo has a user buy that many units in turn, and reports whether that worked.
func (s *shop) buyUpTo(ctx context.Context, user int32, it *item, units int64) bool {
	var lastID uint64
	for units > 0 {
		p := s.purchaseBy(user, it, min(units, s.maxCount))
		ok := p.complete(ctx)
		p.end()
		if ok && p.isWatched && p.last.Kind == history.Order && lastID != 0 && p.last.ID == lastID {
			s.mistake = s.errorAt(captureLine(p.trace, "order"), p.trace, "two purchases of one user captured the same order; "+
				"capture the order's own id, and check that any {{key}} is sent as the shop expects it")
		}
		lastID = p.last.ID
		s.review(ctx, it, []*purchase{p})
		if !ok || !s.canContinue() {
			return false
		}
		units -= p.Count
	}
	return true
}

// buyBeyondLimit has a user who is at the limit try for one more unit.
func (s *shop) buyBeyondLimit(ctx context.Context, user int32, it *item) *purchase {
	sold := s.ledger.tally(it.Number).sold
	p := s.purchaseBy(user, it, 1)
	p.isWatched = true
	p.complete(ctx)
	p.end()
	p.isSuspect = s.ledger.tally(it.Number).sold > sold // a poll may answer with the user's earlier order
	s.review(ctx, it, []*purchase{p})
	return p
}

package shop

import (
	"cmp"
	"context"
	"fmt"

	"flashjudge/api/apifile"
	"flashjudge/api/apifile/backoffice"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// Validate uses each section of the file, one request at a time, and confirms what the file says of
// the shop. It returns an *apifile.Error for what the shop does not bear out.
func (s *shop) Validate(ctx context.Context) (goOn bool, err error) {
	s.SetPhase(history.Checks)
	s.office = backoffice.New(s.driver, s.Engine)
	s.office.Reveal = s.reveal
	s.office.Observe = func(t *apifile.Trace) {
		s.list.lastTrace = t
		if s.observe != nil {
			s.observe(t)
		}
	}
	err = s.validate(ctx)
	s.office.Observe = nil
	s.list.lastTrace = nil
	if err = cmp.Or(ctx.Err(), err, s.mistake); err != nil {
		s.Close()
		return false, err
	}
	return s.canContinue(), nil
}

func (s *shop) validate(ctx context.Context) error {
	d := s.driver
	if d.HasNewItem && !d.NewItemSetsStock && !d.NewItemCapturesStock {
		return s.errorAt(d.Line("new_item"), nil, "new_item does not say how many units an item gets; pass {{stock}} on, or capture the `stock` that the shop gives it")
	}
	if err := s.office.Start(ctx); err != nil {
		return err
	}
	for _, given := range d.Items() {
		s.addItem(given)
	}
	if d.Orders != nil && d.Orders.AsBuyer {
		s.keepSession = s.list.keep
	}
	s.freshStockKnown = d.NewItemCapturesStock
	s.maxCount = 1
	if d.UsesCount {
		s.maxCount = int64(min(d.MaxCount, cmp.Or(d.Limit, d.MaxCount)))
	}
	it, count, err := s.itemToValidate(ctx)
	if err != nil {
		return err
	}
	first, err := s.validPurchase(ctx, it, count)
	if err != nil {
		return err
	}
	s.measure(first)
	s.adaptPing()
	s.passed("a purchase succeeds", s.describeEvidence(first))
	for _, check := range []func(context.Context, *purchase) error{s.checkOwnList, s.checkSecondPurchase, s.checkSellOut, s.checkSharedCart, s.checkLimit} {
		if !s.canContinue() || ctx.Err() != nil {
			break
		}
		if err := check(ctx, first); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) passed(name, detail string) {
	s.RecordCheck(history.Check{Name: "validation: " + name, Status: history.CheckPassed, Detail: detail})
}

func (s *shop) skipped(name, why string) { s.RecordSkipped("validation: "+name, why) }

func (s *shop) describeEvidence(p *purchase) string {
	text := fmt.Sprintf("with a count of %d", p.Count)
	if s.hasList() {
		text += "; the list shows it"
	}
	if s.driver.HasStock {
		text += "; the stock starts as stated, and falls by its count"
	}
	return text
}

// itemToValidate returns the item to buy first, and how many units.
func (s *shop) itemToValidate(ctx context.Context) (*item, int64, error) {
	const laterPurchases, minShare = 3, 3
	if s.driver.HasNewItem {
		it, err := s.newItem(ctx, s.maxCount+laterPurchases)
		if err != nil {
			return nil, 0, err
		}
		if it.Stock == 0 {
			return nil, 0, s.errorAt(s.driver.Line("new_item"), s.list.lastTrace, "new_item made an item with no units; correct the capture `stock`")
		}
		return it, min(s.maxCount, it.Stock), nil
	}
	given := s.givenByUnitsLeft()
	it := given[len(given)-1]
	if it.Stock == 0 {
		return nil, 0, s.errorAt(s.driver.Line("items"), nil, "no item has any stock; restock one, or add the section new_item")
	}
	// The races take the smallest items, and the rush the largest.
	const maxConfirmed = 20
	for i, other := range given {
		if i < maxConfirmed || i >= len(given)-maxConfirmed {
			if err := s.confirmStock(ctx, other); err != nil {
				return nil, 0, err
			}
		}
	}
	return it, max(1, min(s.maxCount, it.Stock/minShare)), s.use(ctx, it)
}

// validPurchase makes a purchase that must succeed, and confirms it. It tries other users if one is
// over the limit, or gets a reply that may be the shop's passing failure. The purchase is ended.
func (s *shop) validPurchase(ctx context.Context, it *item, count int64) (*purchase, error) {
	const maxErrors, maxOverLimit = 3, 25
	for failed, overLimit := 0, 0; ; {
		before, err := s.look(ctx, it)
		if err != nil {
			return nil, err
		}
		p := s.newPurchase(it, count)
		if p.prepare(ctx) {
			s.noteHeldStock(ctx, p, before)
			p.order(ctx)
		}
		p.end()
		switch op := &p.last; {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case p.succeeded() || p.isQueued() && len(s.driver.Poll) == 0:
			return p, s.confirm(ctx, p, before)
		case op.Reason == history.OverLimit:
			if err := s.reviewRefusal(ctx, p, before); err != nil {
				return nil, err
			}
			if overLimit++; overLimit < min(maxOverLimit, s.users.count()) {
				continue
			}
		case op.Reason.IsError() && op.Reason != history.Timeout && (op.Status == 0 || op.Status >= 500):
			if failed++; failed < maxErrors && s.unitsLeft(it) >= count {
				continue
			}
		}
		return p, s.explain(p)
	}
}

// noteHeldStock finds out whether a cart holds its units.
func (s *shop) noteHeldStock(ctx context.Context, p *purchase, before view) {
	if s.driver.HasStock && p.done > 0 && s.speed.alone == 0 {
		units, err := s.readStock(ctx, p.item)
		s.cartsHoldStock = err == nil && units < int64(before.stock[0].Value)
	}
}

// explain says why a purchase that should have succeeded did not, at the line to change.
func (s *shop) explain(p *purchase) error {
	t := p.trace
	fail := func(line int, format string, args ...any) error {
		return s.errorAt(cmp.Or(line, t.Line), t, "%s: %s", t.Step, fmt.Sprintf(format, args...))
	}
	for _, c := range t.Captures {
		if !c.Found {
			return fail(c.Line, "%s finds nothing in the reply to capture as %s; correct it, or make `%s` match only replies that have it", c.Source, c.Name, t.Outcome)
		}
	}
	switch reason := p.last.Reason; {
	case reason == history.Unmatched:
		return fail(t.MissLine, "the reply matches no outcome: %s; correct the request or that match", t.Miss)
	case reason.IsError():
		return fail(0, "the request failed (%s); check its path and the target", reason)
	case reason == history.Pending && p.last.Kind != history.Poll:
		return fail(t.OutcomeLine, "the reply is pending, which only the last step of buy may be; call it `ok`")
	case reason == history.Pending:
		return fail(t.OutcomeLine, "the purchase is still pending after %v; correct `pending` and `ok` in poll, or raise `within`", s.driver.PollWithin)
	case reason == history.SoldOut:
		return fail(t.OutcomeLine, "the reply is sold_out, although item %q should have %d units; restock it, or correct its stock or this match", p.item.name, s.unitsLeft(p.item))
	case reason == history.OverLimit:
		return fail(t.OutcomeLine, "the reply is over_limit for each user that was tried; give users who have not bought yet, lower max_count, or correct this match")
	}
	return fail(t.OutcomeLine, "the reply is %s, and a purchase must succeed; correct the request or this match", t.Outcome)
}

// measure takes the shop's speed from a purchase that had it to itself.
func (s *shop) measure(p *purchase) {
	var alone speed
	for _, op := range p.Ops() {
		alone.alone += op.End - op.Start
		alone.slowest = max(alone.slowest, op.End-op.Start)
	}
	alone.cost = alone.alone
	// The first purchase may have found the shop's caches cold.
	if s.speed.alone == 0 || alone.alone < s.speed.alone {
		s.speed = alone
	}
}

// adaptPing keeps a shop that sells, but whose / is an error, from being taken for a dead one.
func (s *shop) adaptPing() {
	admin := s.AdminOn(buyer.AnyNode)
	defer admin.Close()
	if op := admin.Ping(); !op.OK() {
		s.driver.AcceptAnyPing()
	}
}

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
	if s.list.followsUser = err == nil && len(got) >= len(want); s.list.followsUser {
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
	if err != nil && second != nil && (second.last.Reason == history.OverLimit && s.users.count() == 1 || second.last.Reason == history.SoldOut && !it.Fresh) {
		s.skipped(name, "the shop refused it as "+second.trace.Outcome)
		return nil
	}
	// A purchase that is tied to the first also adds no row, and this says more about why.
	if second != nil && second.last.ID != 0 && second.last.ID == first.last.ID {
		return s.errorAt(captureLine(second.trace, "order"), second.trace, "two purchases captured the same order; "+
			"capture the order's own id, and make sure that each buyer has a session and a cart of their own")
	}
	switch {
	case err != nil:
		return err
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
	if err == nil && v.sold(first.item) > t.sold+t.unknown {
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
	defer p.Close()
	op := again.order(ctx)
	isNew := op.ID != 0 && p.last.ID != 0 && op.ID != p.last.ID
	if op.ID == 0 && !op.Refused() && (s.hasList() || s.driver.HasStock && p.item.Fresh) {
		isNew = s.await(ctx, s.Now()+2*s.list.lag, func() bool {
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
	if len(s.driver.Buy) > 1 && s.users.count() > 1 && s.unitsLeft(it) == 1 && late.prepare(ctx) {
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
		s.freshStockKnown = s.freshStockKnown || s.ledger.tally(it.Number).sold == it.Stock
		s.passed(name, "")
	case last.last.Reason == history.OverLimit && s.users.unused() > 0:
		return s.errorAt(last.trace.OutcomeLine, last.trace, "the reply to a new user for an item that has run out matches over_limit; it belongs under sold_out")
	case last.succeeded():
		s.skipped(name, "the shop sold more than it had")
	default:
		s.skipped(name, fmt.Sprintf("the reply was %s; add `sold_out` to the step on line %d", s.API.OutcomeText(&last.last), last.trace.Line))
	}
	return nil
}

// settledView returns a view of an item once it shows all that was sold, or the settling time has passed.
func (s *shop) settledView(ctx context.Context, it *item) (v view, err error) {
	s.await(ctx, s.Now()+min(s.Settings.Settle, 2*s.list.lag+shortWait), func() bool {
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
	if len(d.Buy) == 1 || d.NamesPurchase(s.lastStep()) || d.Limit == 1 || d.Limit == 0 && s.users.count() >= plenty {
		return nil // no cart, no room to merge, or no need to use a user twice
	}
	if !d.HasNewItem || !s.hasList() && !d.HasStock {
		s.sharesCart = !d.UsesPurchaseCapture(s.lastStep())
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
	shown, _ := s.awaitUnits(ctx, it, 1)
	if s.sharesCart = shown > 1 && (s.hasList() || !s.cartsHoldStock); s.sharesCart {
		s.Recorder.AddNote("A user's sessions share one cart, so no user made two purchases at once.")
	}
	return nil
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

package shop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// changedOrder is an order that validation has paid for or cancelled, with what came before.
type changedOrder struct {
	*purchase
	// rowsBefore are the list's rows before the purchase. stockBefore is the stock just before the change.
	rowsBefore  []row
	stockBefore int64
	// wasListed says that the list had shown the order before the change.
	wasListed bool
	changedAt time.Duration
}

// mustChange places an order and makes a change to it, which must succeed. If a reply is lost or
// the order expires first, it starts again with another. It returns nil with no error if the run must do without the change.
func (s *shop) mustChange(ctx context.Context, name string, steps []history.Step) (*changedOrder, error) {
	const maxTries = 4
	for tries := 1; ; tries++ {
		o, err := s.orderToChange(ctx)
		if o == nil {
			if err == nil {
				s.skipped(name, "no unit is left to buy")
			}
			return nil, err
		}
		op := o.change(ctx, steps)
		o.Close()
		o.changedAt = s.Now()
		mayHaveExpired := op.Refused() && s.Now() > s.certainUntil(o.purchase)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case op.OK():
			s.driver.RequireWording(op.Step, o.changeWording)
			return o, nil
		case op.Reason == history.Pending && op.Step == lastOf(steps):
			return o, nil
		case (isTransient(&op) || mayHaveExpired) && tries < maxTries:
		case mayHaveExpired:
			s.doubtTooLate(name)
			return nil, nil
		default:
			return nil, s.explainStep(o.changeTrace, &op, "it must succeed for an order that was just placed")
		}
	}
}

func (s *shop) doubtTooLate(name string) {
	s.Recorder.AddDoubt(fmt.Sprintf("Validation could not show that %s, as the order may have expired first. Give the shop a longer `pay_within`.", name))
}

// orderToChange places an order, or returns nil if no unit is left. It waits for the list to show the
// order, unless the order might expire meanwhile.
func (s *shop) orderToChange(ctx context.Context) (o *changedOrder, err error) {
	it := s.validationItem
	if s.driver.HasNewItem {
		it, err = s.newItem(ctx, 2)
	}
	if err != nil || s.unitsLeft(it) == 0 {
		return nil, err
	}
	p, before, err := s.mustBuy(ctx, it, 1)
	if err != nil {
		return nil, err
	}
	o = &changedOrder{purchase: p}
	if before.listing != nil {
		o.rowsBefore = before.listing.rows
	}
	if before.stock != nil {
		o.stockBefore = int64(before.stock[0].Value) - 1
	}
	if s.Now()+2*(s.list.lag+s.speed.alone) < s.certainUntil(p) {
		o.wasListed = true
		err = s.confirm(ctx, p, before)
	}
	return o, err
}

// certainUntil returns the earliest time at which a purchase's order may expire.
func (s *shop) certainUntil(p *purchase) time.Duration {
	s.ledger.update()
	return s.ledger.earliestExpiry(s.ledger.find(p.last.PurchaseID()))
}

// checkPayment confirms the section pay. Only then does the run use it.
func (s *shop) checkPayment(ctx context.Context, _ *purchase) error {
	const name = "a payment succeeds"
	if len(s.driver.Pay) == 0 {
		return nil
	}
	o, err := s.mustChange(ctx, name, s.driver.Pay)
	if o == nil {
		return err
	}
	detail := "the file has no `paid` states to confirm it with"
	if s.hasList() && len(s.driver.Orders.Paid) > 0 {
		rows, isPaid, err := s.awaitRows(ctx, o, func(rows []row) bool { return len(rows) > 0 && s.stateOf(rows[0].State) == history.Paid })
		if err != nil {
			return err
		}
		if !isPaid {
			return s.errorAt(s.keyLine("paid"), s.list.lastTrace, "%v after a payment that was `%s` by line %d, %s; add the state of a paid order to `paid`, "+
				"or correct the section pay", s.Settings.Settle, o.changeTrace.Outcome, o.changeTrace.OutcomeLine, s.describeRows(rows))
		}
		s.list.showsPaid = true
		detail = "the list shows it"
	}
	s.pay = s.driver.Pay
	s.passed(name, detail)
	return nil
}

// checkCancellation confirms the section cancel. Only then does the run use it.
func (s *shop) checkCancellation(ctx context.Context, _ *purchase) error {
	const name = "a cancellation succeeds"
	if len(s.driver.Cancel) == 0 {
		return nil
	}
	o, err := s.mustChange(ctx, name, s.driver.Cancel)
	if o == nil {
		return err
	}
	detail := "the file has no section orders or stock to confirm it with"
	switch {
	case s.hasList():
		detail = "the list shows it"
		err = s.confirmEnded(ctx, o)
	case s.driver.HasStock:
		detail = "the stock comes back"
		if !s.awaitRestock(ctx, o, s.Settings.Settle) && ctx.Err() == nil {
			err = s.errorAt(s.driver.Line("cancel"), o.changeTrace, "a cancellation did not raise the stock; "+
				"correct the section cancel, or add the section orders, so that the judge can tell whether the shop is at fault")
		}
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	// The end of an order that has had time to expire does not show that the cancellation worked.
	if s.Now() > s.certainUntil(o.purchase)+2*s.list.lag+s.speed.slowest {
		s.doubtTooLate(name)
		return nil
	}
	if s.hasList() && s.driver.HasStock {
		s.awaitRestock(ctx, o, min(s.Settings.Settle, shortWait)) // the races find out whether units that stay away are lost
	}
	s.cancel = s.driver.Cancel
	s.passed(name, detail)
	return nil
}

func (s *shop) confirmEnded(ctx context.Context, o *changedOrder) error {
	rows, hasEnded, err := s.awaitRows(ctx, o, func(rows []row) bool {
		if len(rows) == 0 { // it has left the list, unless it has yet to come
			return o.wasListed || s.Now() > o.last.End+2*s.list.lag
		}
		return s.stateOf(rows[0].State) == history.Cancelled
	})
	if err == nil && !hasEnded {
		return s.errorAt(s.keyLine("cancelled"), s.list.lastTrace, "%v after a cancellation that was `%s` by line %d, %s; add `state`, and the state of a "+
			"cancelled order to `cancelled`, or correct the section cancel", s.Settings.Settle, o.changeTrace.Outcome, o.changeTrace.OutcomeLine, s.describeRows(rows))
	}
	s.list.showsEnded = hasEnded
	return err
}

// awaitRows reads an order's rows until they show its change, for up to the settling time.
func (s *shop) awaitRows(ctx context.Context, o *changedOrder, showChange func([]row) bool) (rows []row, isShown bool, err error) {
	s.await(ctx, changeShows, o.changedAt+s.Settings.Settle, func() bool {
		var r reading
		if r, err = s.readList(ctx, []*item{o.item}); err != nil {
			return true
		}
		rows = keep(addedRows(o.rowsBefore, r.rows), o.mayOwn)
		if !s.list.hasIDs && len(rows) > 0 { // among equal rows, any may be the order's
			rows = keep(r.rows, func(other row) bool { return other.key() == rows[0].key() })
			if i := slices.IndexFunc(rows, func(r row) bool { return showChange([]row{r}) }); i >= 0 {
				rows = rows[i:]
			}
		}
		isShown = showChange(rows)
		return isShown
	})
	if isShown {
		s.changeLag = max(s.changeLag, s.Now()-o.changedAt)
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return rows, isShown, err
}

// mayOwn reports whether a new row of the list can be that of the purchase.
func (p *purchase) mayOwn(r row) bool {
	s := p.shop
	if s.list.tiesByID && p.last.ID != 0 {
		return s.HashID([]byte(r.ID)) == p.last.ID
	}
	user := s.userOf(r)
	return (user == 0 || user == p.User.ID) && (r.Item == p.item.ID || !s.list.hasItems)
}

func (s *shop) describeRows(rows []row) string {
	if len(rows) == 0 {
		return "the order is not in the list"
	}
	return "the list has the order in the state " + s.quote(rows[0].State)
}

// awaitRestock reports whether the stock rose within some time of a cancellation.
func (s *shop) awaitRestock(ctx context.Context, o *changedOrder, within time.Duration) bool {
	// If the stock has yet to show the purchase, it looks restocked.
	s.WaitFor(ctx, purchaseShows, o.last.End+s.list.lag)
	isBack := s.await(ctx, unitsReturn, o.changedAt+within, func() bool {
		units, err := s.readStock(ctx, o.item)
		return err == nil && units > o.stockBefore
	})
	if isBack {
		s.changeLag = max(s.changeLag, s.Now()-o.changedAt)
	}
	return isBack
}

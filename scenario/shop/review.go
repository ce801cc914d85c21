package shop

import (
	"context"
	"fmt"
	"slices"

	"flashjudge/history"
)

func (s *shop) isConfirmed(wording string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wordings[wording]
}

func (s *shop) confirmWordings(purchases ...*purchase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range purchases {
		s.wordings[p.wording] = true
	}
}

// canContinue reports whether the file can still be believed.
func (s *shop) canContinue() bool { return s.mistake == nil && len(s.distrusted) == 0 }

// review looks again at the successes that are suspect, or worded unlike any confirmed one, since the
// file's `ok` may also match a refusal. If the list or the stock shows that they made no order, that
// is a mistake in the file. If nothing can show it, and they would prove a fault, they are distrusted.
func (s *shop) review(ctx context.Context, it *item, purchases []*purchase) {
	var odd []*purchase
	var oddUnits int64
	for _, p := range purchases {
		// A new id shows that an order was made, unless the list can say otherwise.
		isSuspect := p.isSuspect && (p.last.ID == 0 || s.hasList())
		if p.succeeded() && !p.isReplay && p.Count > 0 && (isSuspect || !s.isConfirmed(p.wording)) {
			odd = append(odd, p)
			oddUnits += p.Count
		}
	}
	if len(odd) == 0 || !s.canContinue() {
		return
	}
	t := s.ledger.tally(it.Number)
	shown, canTell := s.awaitUnits(ctx, it, func() int64 {
		t = s.ledger.tally(it.Number)
		return t.sold
	})
	example := odd[len(odd)-1]
	line := s.driver.StepLine(example.last.Step)
	if example.trace != nil {
		line = example.trace.OutcomeLine
	}
	switch {
	case canTell && shown >= t.sold:
		s.confirmWordings(odd...)
	case canTell && shown != it.Stock && s.hasList() && isPageSize(s.list.longest):
		s.distrust(odd, "Some replies match `ok` on line %d, but their orders are not in the list, which has stopped at %d orders. "+
			"Either `ok` also matches a refusal, or the list lacks its paging.", line, s.list.longest)
	case canTell && shown < t.sold-oddUnits && s.isConfirmed(example.wording): // other orders are missing too, which is for the audit
	case canTell && shown <= t.sold-oddUnits+t.unknown && ctx.Err() == nil:
		s.mistake = s.errorAt(line, example.trace, "this reply matches `ok`, but made no order: item %q has %d units, `ok` replies add up to %d, and the %s shows %d sold; "+
			"make `ok` match only a success, and add `sold_out` or `over_limit` for this reply, or `pending` if the shop decides later",
			it.name, it.Stock, t.sold, s.evidenceName(), shown)
	case canTell || s.breaksBounds(it, t):
		s.distrust(odd, "Some replies match `ok` on line %d, but may be refusals: nothing confirms that they made orders, and they exceed the stock or the limit, "+
			"or are missing from the list. Make `ok` match only a success, add `sold_out` and `over_limit`, or add the section orders.", line)
	}
}

func (s *shop) evidenceName() string {
	if s.hasList() {
		return "list"
	}
	return "stock"
}

// awaitUnits waits until the list, or else the stock, shows enough units of an item in live orders, and
// returns how many it shows. It asks for the number wanted after each read, as orders may expire.
func (s *shop) awaitUnits(ctx context.Context, it *item, wanted func() int64) (shown int64, canTell bool) {
	if !s.hasList() && !s.driver.HasStock {
		return 0, false
	}
	s.await(ctx, purchaseShows, s.Now()+s.Settings.Settle, func() bool {
		v, err := s.look(ctx, it)
		canTell = err == nil
		switch {
		case canTell && v.listing != nil:
			shown = v.listing.units[it.Number].oursLive
		case canTell:
			shown = v.sold(it)
		}
		return shown >= wanted()
	})
	return shown, canTell
}

// sold returns how many units the run may have bought, in a view of that one item.
func (v view) sold(it *item) int64 {
	if v.listing != nil {
		return v.listing.units[it.Number].ours
	}
	return it.Stock - int64(v.stock[0].Value)
}

// breaksBounds reports whether the successes for an item exceed its stock, or a user's limit.
func (s *shop) breaksBounds(it *item, t tally) bool {
	limit := int64(s.driver.Limit)
	held := map[int32]int64{}
	for _, e := range s.ledger.orders(it.Number) {
		if s.ledger.statusAt(e, s.Now()) == live {
			held[e.user] += e.count
		}
		if limit > 0 && held[e.user] > limit {
			return true
		}
	}
	return t.sold > it.Stock
}

// distrust turns the purchases' successes into unknown outcomes, and ends the run as inconclusive.
func (s *shop) distrust(purchases []*purchase, format string, args ...any) {
	for _, p := range purchases {
		s.distrusted[p.last.PurchaseID()] = true
	}
	s.Recorder.AddDoubt(fmt.Sprintf(format, args...))
}

// reviewRefusal makes sure that a refused purchase made no order. before is a view from before it.
// A row alone, in the state of an order, is for the checker to report.
func (s *shop) reviewRefusal(ctx context.Context, p *purchase, before view) error {
	if !p.last.Refused() || !isPlacing(&p.last) || p.trace == nil || !s.hasList() && !s.driver.HasStock {
		return nil
	}
	var after view
	var err error
	hasEffect := s.await(ctx, purchaseShows, s.Now()+2*s.list.lag, func() bool {
		after, err = s.look(ctx, p.item)
		return err != nil || after.sold(p.item) > before.sold(p.item)
	})
	switch {
	case err != nil || !hasEffect:
		return err
	case after.listing != nil && after.listing.oddState != "" && len(s.list.unpaidStates) > 0:
		return s.errorAt(s.driver.Line("orders"), p.trace, "a purchase that was refused is listed in the state %s; add that to `cancelled`, or leave such rows out",
			s.quote(after.listing.oddState))
	case p.item.Fresh && after.stock != nil && int64(before.stock[0].Value-after.stock[0].Value) == p.Count && after.listing != nil,
		p.last.Reason != history.SoldOut && after.listing != nil && after.stock == nil && s.hasRowOf(after, p) && !s.hasRowOf(before, p):
		return s.errorAt(p.trace.OutcomeLine, p.trace, "this reply matches `%s`, but it made an order; make `%s` match only a refusal", p.trace.Outcome, p.trace.Outcome)
	}
	return nil
}

func (s *shop) hasRowOf(v view, p *purchase) bool {
	return slices.ContainsFunc(v.listing.orders, func(o history.ListedOrder) bool { return o.User == p.User.ID })
}

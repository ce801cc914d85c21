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
	s.office.Reveal, s.office.FirstPageOnly = s.reveal, s.observe == nil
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
	s.rush.AsksFirst = len(d.Poll) > 0 && !d.UsesPurchaseCapture(d.Poll[0]) && (d.Orders == nil || d.Orders.AsBuyer)
	s.freshStockKnown = d.NewItemCapturesStock
	s.maxCount = 1
	if d.UsesCount {
		s.maxCount = int64(min(d.MaxCount, cmp.Or(d.Limit, d.MaxCount)))
	}
	it, count, err := s.itemToValidate(ctx)
	if err != nil {
		return err
	}
	s.validationItem = it
	first, err := s.validPurchase(ctx, it, count)
	if err != nil {
		return err
	}
	s.measure(first)
	s.adaptPing()
	s.passed("a purchase succeeds", s.describeEvidence(first))
	for _, check := range []func(context.Context, *purchase) error{
		s.checkOwnList, s.checkSecondPurchase, s.checkSharedCart, s.checkSellOut, s.checkLimit, s.checkCancellation, s.checkPayment,
	} {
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

// validPurchase is mustBuy, and confirms the purchase.
func (s *shop) validPurchase(ctx context.Context, it *item, count int64) (*purchase, error) {
	p, before, err := s.mustBuy(ctx, it, count)
	if err == nil {
		err = s.confirm(ctx, p, before)
	}
	return p, err
}

// mustBuy makes a purchase that must succeed, and returns it with a view from before it. It tries other
// users if one is over the limit, or after a transient failure. The purchase is ended.
func (s *shop) mustBuy(ctx context.Context, it *item, count int64) (*purchase, view, error) {
	const maxErrors, maxOverLimit = 3, 25
	for failed, overLimit := 0, 0; ; {
		before, err := s.look(ctx, it)
		if err != nil {
			return nil, before, err
		}
		p := s.newPurchase(it, count)
		if p.prepare(ctx) {
			s.noteHeldStock(ctx, p, before)
			p.order(ctx)
		}
		p.end()
		switch op := &p.last; {
		case ctx.Err() != nil:
			return nil, before, ctx.Err()
		case p.succeeded() || p.isQueued() && len(s.driver.Poll) == 0:
			return p, before, nil
		case op.Reason == history.OverLimit:
			if err := s.reviewRefusal(ctx, p, before); err != nil {
				return nil, before, err
			}
			overLimit++
			if overLimit < min(maxOverLimit, s.users.count()) {
				continue
			}
		case isTransient(op):
			failed++
			if failed < maxErrors && s.unitsLeft(it) >= count {
				continue
			}
		}
		return p, before, s.explain(p)
	}
}

// isTransient reports whether a request failed in a way that may not happen again.
func isTransient(op *history.Op) bool {
	return op.Reason.IsError() && op.Reason != history.Timeout && (op.Status == 0 || op.Status >= 500 || op.Reason == history.Cut)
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
	switch reason := p.last.Reason; {
	case reason == history.Pending && p.last.Kind != history.Poll:
		return s.errorIn(t, t.OutcomeLine, "the reply is pending, which only the last step of buy may be; call it `ok`")
	case reason == history.Pending:
		return s.errorIn(t, t.OutcomeLine, "the purchase is still pending after %v; correct `pending` and `ok` in poll, or raise `within`", s.driver.PollWithin)
	case reason == history.SoldOut:
		return s.errorIn(t, t.OutcomeLine, "the reply is sold_out, although item %q should have %d units; restock it, or correct its stock or this match", p.item.name, s.unitsLeft(p.item))
	case reason == history.OverLimit:
		return s.errorIn(t, t.OutcomeLine, "the reply is over_limit for each user that was tried; give users who have not bought yet, lower max_count, or correct this match")
	}
	return s.explainStep(t, &p.last, "a purchase must succeed")
}

// explainStep says why any step did not succeed. need says why it must.
func (s *shop) explainStep(t *apifile.Trace, op *history.Op, need string) error {
	for _, c := range t.Captures {
		if !c.Found {
			return s.errorIn(t, c.Line, "%s finds nothing in the reply to capture as %s; correct it, or make `%s` match only replies that have it", c.Source, c.Name, t.Outcome)
		}
	}
	switch {
	case op.Reason == history.Unmatched && len(s.Nodes()) > 1:
		return s.errorIn(t, t.MissLine, "the reply matches no outcome: %s; correct the request or that match, or use one node if the nodes do not share their data", t.Miss)
	case op.Reason == history.Unmatched:
		return s.errorIn(t, t.MissLine, "the reply matches no outcome: %s; correct the request or that match", t.Miss)
	case op.Reason.IsError():
		return s.errorIn(t, 0, "the request failed (%s); check its path and the target", op.Reason)
	}
	return s.errorIn(t, t.OutcomeLine, "the reply is %s, and %s; correct the request or this match", t.Outcome, need)
}

// errorIn returns a mistake in an exchange, at a line or else at that of its step.
func (s *shop) errorIn(t *apifile.Trace, line int, format string, args ...any) error {
	return s.errorAt(cmp.Or(line, t.Line), t, "%s: %s", t.Step, fmt.Sprintf(format, args...))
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

// adaptPing keeps a shop that sells, but answers a ping with an error, from being taken for a dead one.
func (s *shop) adaptPing() {
	admin := s.AdminOn(buyer.AnyNode)
	defer admin.Close()
	if op := admin.Ping(); !op.OK() {
		s.driver.AcceptAnyPing()
	}
}

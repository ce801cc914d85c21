package shop

import (
	"context"
	"fmt"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/check"
)

// firstPurchases are made before the races, on an item of their own, and tried again after the rush.
type firstPurchases struct {
	item *item
	// The purchases may be nil, and the user zero.
	toReplay, cancelled *purchase
	userAtLimit         int32
	madeAt              time.Duration
}

// makeFirstPurchases needs orders that last until the end of the run.
func (s *shop) makeFirstPurchases(ctx context.Context) {
	const spareUnits, maxPurchases = 5, 10
	d := s.driver
	limit := int64(d.Limit)
	if s.purchasesToSell(limit) > maxPurchases {
		limit = 0
	}
	ordersLast := d.PayWithin == 0 || d.PayWithin > assumedRunTime || len(s.pay) > 0
	if !d.HasNewItem || !ordersLast || s.users.count() < spareUnits || !d.Replay && limit == 0 && len(s.cancel) == 0 {
		return
	}
	it, err := s.newItem(ctx, limit+spareUnits)
	if err != nil { // the races report it
		return
	}
	first := &s.first
	first.item = it
	buy := func(staysUnpaid bool) *purchase {
		p := s.newPurchase(it, 1)
		defer p.end()
		p.staysUnpaid = staysUnpaid
		if !p.complete(ctx) {
			return nil
		}
		s.review(ctx, it, []*purchase{p})
		return p
	}
	if d.Replay {
		first.toReplay = buy(false)
	}
	if len(s.cancel) > 0 {
		if first.cancelled = buy(true); first.cancelled != nil {
			first.cancelled.change(ctx, s.cancel)
			first.cancelled.Close()
		}
	}
	if user := s.users.next(s.sharesCart); limit > 0 && s.buyUpTo(ctx, user, it, limit) {
		first.userAtLimit = user
	}
	first.madeAt = s.Now()
}

// AfterRush tries again what must stay refused, and then what the rush has left untried.
func (s *shop) AfterRush(ctx context.Context) {
	if !s.canContinue() {
		return
	}
	s.SetPhase(history.Races)
	if s.run.Wants(history.Races) {
		s.tryFirstPurchasesAgain(ctx)
		s.buyUntouched(ctx)
	}
	if s.run.Wants(history.Checks) {
		s.tryNearMisses(ctx) // last, as wrong passwords may trip a rate limit
	}
}

func (s *shop) tryFirstPurchasesAgain(ctx context.Context) {
	first := &s.first
	if first.item == nil {
		return
	}
	s.WaitFor(ctx, check.FirstOrdersAge, first.madeAt+check.MinAge)
	if ctx.Err() != nil {
		return
	}
	start := s.Now()
	if p := first.toReplay; p != nil {
		p.replay().order(ctx)
		p.Close()
	}
	if p := first.cancelled; p != nil {
		p.change(ctx, s.cancel)
		p.change(ctx, s.pay)
		p.Close()
	}
	if first.userAtLimit != 0 {
		s.buyBeyondLimit(ctx, first.userAtLimit, first.item)
	}
	if !s.speed.isSlow() && s.canSell(s.unitsLeft(first.item)) {
		s.sellOut(ctx, first.item)
	}
	s.RecordCheck(history.Check{Name: "race: the first users try again", Status: history.CheckPassed, Race: true, Start: start, End: s.Now(),
		Detail: fmt.Sprintf("%v after their orders", (start - first.madeAt).Round(100*time.Millisecond))})
}

// buyUntouched buys one unit of each given item that no one has bought, the last and the first before the others.
func (s *shop) buyUntouched(ctx context.Context) {
	const minItems, maxItems = 2, 100
	untouched := keep(s.items, func(it *item) bool { return !it.isUsed && it.Stock > 0 })
	if s.driver.HasNewItem || len(untouched) == 0 {
		return
	}
	untouched = check.EndsFirst(untouched)
	start := s.Now()
	for i, it := range untouched[:min(len(untouched), maxItems)] {
		if i >= minItems && s.Now() > start+time.Second || ctx.Err() != nil || !s.canContinue() || s.use(ctx, it) != nil {
			break
		}
		s.review(ctx, it, []*purchase{s.buy(ctx, it, 1)})
	}
	s.RecordCheck(history.Check{Name: "race: one unit of each other item", Status: history.CheckPassed, Race: true, Start: start, End: s.Now(),
		Detail: fmt.Sprintf("%d of %d items were bought", len(s.usedItems()), len(s.items))})
}

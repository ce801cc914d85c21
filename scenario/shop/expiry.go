package shop

import (
	"context"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

// timedChange is what is done to one order of the expiry race.
type timedChange struct {
	steps []history.Step // nil leaves the order alone
	// offset is when the last step is sent, counted from the order's time limit.
	offset time.Duration
}

// afterResale is the offset of a change that waits until the order has expired and its units were sold again.
const afterResale = time.Hour

// expiryPlans returns the changes for the orders of each item, the most telling first.
func (s *shop) expiryPlans() [][]timedChange {
	const maxAround = 48
	within := s.driver.PayWithin
	var (
		leftAlone         = timedChange{}
		payAfterResale    = timedChange{s.pay, afterResale}
		cancelAfterResale = timedChange{s.cancel, afterResale}
		payAtOnce         = timedChange{s.pay, -within}
		payJustBefore     = timedChange{s.pay, -history.ExpiryGrace}
	)
	plans := [][]timedChange{{leftAlone, payAfterResale, cancelAfterResale, payAtOnce, payJustBefore}}
	plans[0] = slices.DeleteFunc(plans[0], func(c timedChange) bool { return c.offset != 0 && len(c.steps) == 0 })
	for _, steps := range [][]history.Step{s.pay, s.cancel} {
		if len(steps) > 0 {
			plans = append(plans, aroundExpiry(steps, s.speed.fit(within/8, 1, maxAround)))
		}
	}
	if !s.driver.HasNewItem {
		return [][]timedChange{slices.Concat(plans...)}
	}
	return plans
}

// aroundExpiry spreads n changes over the moments at which an order may expire. Most are close to its
// time limit, when a timer would fire, and the rest cover the next run of a job that sweeps each second.
func aroundExpiry(steps []history.Step, n int) (changes []timedChange) {
	const first, span = -10 * time.Millisecond, time.Second
	for i := range n {
		changes = append(changes, timedChange{steps, first + span*time.Duration(i*i)/time.Duration(n*n)})
	}
	return changes
}

// expiryRound pays for and cancels orders before, at and after their time limit. All share one wait.
func (s *shop) expiryRound(x *race.Race, _ int) string {
	ctx := x.Context()
	var items []*item
	var orders []*purchase
	var late []pendingChange
	var timers sync.WaitGroup
	for _, plan := range s.expiryPlans() {
		counts := slices.Repeat([]int64{1}, len(plan))
		isFirst := len(items) == 0
		if isFirst {
			counts[0] = s.maxCount
		}
		it, placed, obstacle := s.unpaidOrders(ctx, counts...)
		if it == nil && isFirst {
			return obstacle
		}
		if it == nil {
			break
		}
		items = append(items, it)
		orders = append(orders, placed...)
		for i, p := range placed {
			late = append(late, s.schedule(ctx, &timers, p, plan[i])...)
		}
	}
	s.checkNoEarlyExpiry(x, orders[0])
	timers.Wait()
	if !x.Wait(ordersExpire, s.lastExpiry(items)) {
		return ""
	}
	due := s.Now()
	items[0].isSoldOut = false
	s.awaitResale(ctx, items[:1])
	if s.unitsToComeBack(items[0]) <= 0 {
		s.expiryLag = s.Now() - due
	}
	s.WaitFor(ctx, changeShows, s.Now()+s.list.lag)
	s.recordList(ctx)
	ops := lastOps(orders)
	for _, c := range late {
		ops = append(ops, asRefusal(c.send(ctx)))
	}
	x.EndRound(append(ops, s.buy(ctx, items[0], 1).last))
	for _, it := range items {
		s.endRound(ctx, it, orders)
	}
	return ""
}

// schedule starts a timer for an order's change, or returns the change if it must wait for the resale.
func (s *shop) schedule(ctx context.Context, timers *sync.WaitGroup, p *purchase, c timedChange) (late []pendingChange) {
	if len(c.steps) == 0 {
		return nil
	}
	pending, ok := p.prepareChange(ctx, c.steps)
	switch {
	case !ok:
	case c.offset == afterResale:
		return []pendingChange{pending}
	default:
		timers.Go(func() {
			s.WaitFor(ctx, ordersExpire, p.last.End+s.driver.PayWithin+c.offset)
			if ctx.Err() == nil {
				pending.send(ctx)
			}
		})
	}
	return nil
}

// lastExpiry returns when the last unpaid order of the items is due to expire.
func (s *shop) lastExpiry(items []*item) (last time.Duration) {
	for _, it := range items {
		last = max(last, s.ledger.lastExpiryBy(it.Number, never))
	}
	return last
}

// checkNoEarlyExpiry looks at an unpaid order shortly before its time limit. If it has already expired,
// pay_within is too long, and every unit that the shop resells in that time would look oversold.
func (s *shop) checkNoEarlyExpiry(x *race.Race, p *purchase) {
	until := s.certainUntil(p)
	if !x.Wait(ordersExpire, until-history.ExpiryGrace) || !s.list.tiesByID || !s.hasList() {
		return
	}
	l, err := s.readListing(x.Context(), []*item{p.item})
	if err != nil || s.Now() > until {
		return
	}
	if i, isListed := l.byID[p.last.ID]; isListed && l.orders[i].State == history.Cancelled {
		s.mistake = s.errorAt(s.driver.Line("pay_within"), nil, "the shop had cancelled an unpaid order %v after it was placed; make pay_within the shop's own time limit",
			(s.Now() - p.last.End).Round(100*time.Millisecond))
	}
}

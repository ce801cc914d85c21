package shop

import (
	"context"
	"slices"
	"time"

	"flashjudge/history"
)

// The races of payment, cancellation and expiry start from unpaid orders on an item that has no units
// left. Each ends by selling the item out again, which shows whether units were made or lost.

// unpaidOrders returns an item with no units left, and up to one unpaid order of it for each of the
// counts. If there is none, it says why. The caller ends the orders.
func (s *shop) unpaidOrders(ctx context.Context, counts ...int64) (it *item, orders []*purchase, obstacle string) {
	if !s.driver.HasNewItem {
		return s.earlierOrders(ctx, len(counts))
	}
	var units int64
	for _, count := range counts {
		units += count
	}
	it, obstacle = s.itemToSellOut(ctx, units, 0, 0)
	if it == nil {
		return nil, nil, obstacle
	}
	left := s.unitsLeft(it)
	for _, count := range counts[:min(len(counts), s.usersAtOnce())] {
		if count = min(count, left); count > 0 {
			p := s.newPurchase(it, count)
			p.staysUnpaid = true
			orders = append(orders, p)
			left -= count
		}
	}
	s.concurrently(len(orders), func(i int) { orders[i].complete(ctx) })
	s.review(ctx, it, orders)
	s.drain(ctx, it, 0)
	endAll(orders)
	if orders = keep(orders, (*purchase).succeeded); len(orders) == 0 {
		return nil, nil, "no purchase succeeded"
	}
	return it, orders, ""
}

// earlierOrders is unpaidOrders for a file with no new_item. It takes the orders with which earlier
// races sold a given item out, or buys again once those have expired.
func (s *shop) earlierOrders(ctx context.Context, n int) (it *item, orders []*purchase, obstacle string) {
	it = s.lastSoldOut
	if it == nil {
		return nil, nil, needsItems
	}
	orders = s.usableOrders(it)
	if len(orders) < min(n, 2) && s.canWaitAgain() {
		s.WaitFor(ctx, ordersExpire, s.lastExpiry([]*item{it}))
		s.awaitResale(ctx, []*item{it})
		orders = s.usableOrders(it)
	}
	if len(orders) == 0 {
		return nil, nil, needsItems
	}
	return it, orders[max(0, len(orders)-n):], ""
}

// usableOrders returns an item's kept orders that are unpaid, and have over half their time left.
func (s *shop) usableOrders(it *item) []*purchase {
	orders := s.ledger.orders(it.Number)
	return keep(it.kept, func(p *purchase) bool {
		e := s.ledger.find(p.last.PurchaseID())
		isYoung := s.Now()-e.began < s.ledger.earliestExpiry(e)-s.Now()
		return isYoung && e.payment == notDone && e.cancellation == notDone && slices.Contains(orders, e)
	})
}

// keepOrder remembers a successful purchase of a given item, for earlierOrders.
func (s *shop) keepOrder(p *purchase) {
	const maxKept = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := p.item.kept
	p.item.kept = append(kept[max(0, len(kept)-maxKept):], p)
}

// endRound ends the orders of a round. Their item is sold out again when the race is over, or at once
// if the next round needs its new orders.
func (s *shop) endRound(ctx context.Context, it *item, orders []*purchase) {
	endAll(orders)
	it.isSoldOut = false
	if !slices.Contains(s.toSellOut, it) {
		s.toSellOut = append(s.toSellOut, it)
	}
	if !it.Fresh {
		s.sellOutAfterRace(ctx)
	}
}

// sellOutAfterRace sells what a race has freed. Units may come back late, so the items are tried again
// when all races are over.
func (s *shop) sellOutAfterRace(ctx context.Context) {
	if len(s.toSellOut) == 0 {
		return
	}
	s.WaitFor(ctx, changeShows, s.Now()+min(s.changeLag, shortWait/4))
	s.sellOutAll(ctx, s.toSellOut)
	for _, it := range s.toSellOut {
		if !slices.Contains(s.toResell, it) && (!s.speed.isSlow() || s.unitsToComeBack(it) > 0) {
			s.toResell = append(s.toResell, it)
		}
	}
	s.toSellOut = nil
}

// sellOutAll buys all that should be left of the items at once, and then one more of each until it is
// refused, or has sold a few too many.
func (s *shop) sellOutAll(ctx context.Context, items []*item) {
	const maxWaves = 5
	for wave := 0; wave < maxWaves && len(items) > 0 && ctx.Err() == nil && s.canContinue(); wave++ {
		byItem := map[*item][]*purchase{}
		var all []*purchase
		for _, it := range items {
			// An item that was sold out at the last try counts as having none left, and so gets one buyer.
			byItem[it] = s.crowd(it, int(max(1, min(s.unitsLeft(it), int64(s.usersAtOnce()/len(items))))), one)
			all = append(all, byItem[it]...)
		}
		s.concurrently(len(all), func(i int) {
			all[i].complete(ctx)
			all[i].end()
		})
		items = keep(items, func(it *item) bool {
			s.review(ctx, it, byItem[it])
			it.isSoldOut = false
			if slices.ContainsFunc(byItem[it], func(p *purchase) bool { return p.last.Reason == history.SoldOut }) {
				s.noteSoldOut(it)
			}
			return !it.isSoldOut && slices.ContainsFunc(byItem[it], (*purchase).succeeded)
		})
	}
}

// unitsToComeBack returns how many units should be on sale, of an item that the shop calls sold out.
func (s *shop) unitsToComeBack(it *item) int64 {
	t := s.ledger.tally(it.Number)
	return min(t.ended, it.Stock+it.returned-it.takenByOthers-t.sold-t.unknown)
}

// awaitResale sells the items out, and again with growing pauses while units of ended orders are missing.
// It gives an item up after a try that began later than the settling time, which proves that they are lost.
func (s *shop) awaitResale(ctx context.Context, items []*item) {
	const margin = 10 * time.Millisecond
	s.ledger.update()
	start := s.Now()
	deadlines := map[*item]time.Duration{}
	last := start
	for _, it := range items {
		deadlines[it] = max(s.ledger.lastChange[it.Number], s.ledger.lastExpiryBy(it.Number, start)) + s.Settings.Settle + margin
		last = max(last, deadlines[it])
	}
	s.await(ctx, unitsReturn, last, func() bool {
		triedAt := s.Now()
		s.sellOutAll(ctx, items)
		items = keep(items, func(it *item) bool {
			isMissing, isLate := s.unitsToComeBack(it) > 0, triedAt >= deadlines[it]
			s.hasWaitedLong = s.hasWaitedLong || isMissing && isLate
			return isMissing && !isLate
		})
		s.noteProven()
		return len(items) == 0 || s.isProven("undersold") || s.isProven("wrong-state") || !s.canContinue() || !s.run.Monitor.Await(ctx)
	})
}

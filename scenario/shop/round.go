package shop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

const needsItems = "the given items have too few units left: add items, or the section new_item"

// itemToSellOut returns an item with about that many units left, or else why there is none. A given
// item that has no more than slack units left is not drained.
func (s *shop) itemToSellOut(ctx context.Context, level, slack int64, round int) (it *item, obstacle string) {
	const reservedItems, spareUsers = 4, 200 // for the first rounds of other races, and the rush
	if s.driver.HasNewItem {
		it, err := s.newItem(ctx, level)
		if err != nil {
			return nil, err.Error()
		}
		return s.drained(ctx, it, level, slack)
	}
	given := keep(s.givenByUnitsLeft(), func(it *item) bool { return s.unitsLeft(it) > 0 })
	// The first sell-out is worth any item. After it, the rush keeps the largest.
	switch {
	case len(given) == 0 || round > 0 && len(given) <= reservedItems:
		return nil, needsItems
	case s.hasSoldOut && len(given) == 1 && s.unitsLeft(given[0]) > slack:
		return nil, "the last of the given items is kept for the rush: add items, or the section new_item"
	case s.hasSoldOut && s.driver.Limit > 0 && s.purchasesToSell(s.unitsLeft(given[0])) > int64(s.users.unused()-spareUsers):
		return nil, "too few users are left to sell another item out: add users"
	}
	if err := s.use(ctx, given[0]); err != nil {
		return nil, err.Error()
	}
	return s.drained(ctx, given[0], level, slack)
}

func (s *shop) drained(ctx context.Context, it *item, level, slack int64) (*item, string) {
	if left := s.unitsLeft(it); left > max(level, slack) {
		if !s.canSell(left) {
			return nil, fmt.Sprintf("the run lacks the time or the users to sell out the %d units of item %q: give it an item with fewer, or more users", left, it.name)
		}
		s.drain(ctx, it, level)
	}
	s.hasSoldOut = true
	return it, ""
}

// itemWithRoom returns an item of which a race may take that many units, or else why there is none.
func (s *shop) itemWithRoom(ctx context.Context, units, spare int64) (it *item, obstacle string) {
	const minItems = 3 // for the race to take the last units of one
	var err error
	if s.driver.HasNewItem {
		it, err = s.newItem(ctx, units+spare)
	} else {
		given := s.givenByUnitsLeft()
		it = given[len(given)-1]
		err = s.use(ctx, it)
	}
	switch {
	case err != nil:
		return nil, err.Error()
	case it.Fresh && s.unitsLeft(it) >= units, s.unitsLeft(it) >= 2*units+2:
	case s.unitsLeft(it) < units || len(keep(s.items, func(other *item) bool { return s.unitsLeft(other) > 0 })) < minItems:
		return nil, needsItems
	}
	return it, ""
}

// crowdSize returns how many buyers a round of a sell-out has.
func (s *shop) crowdSize() int {
	const minCrowd, maxCrowd = 8, 64
	return s.speed.fit(roundTime, minCrowd, maxCrowd)
}

// crowd returns purchases of up to n users. It has several for one user only if there are too few
// users, and the shop keeps their carts apart.
func (s *shop) crowd(it *item, n int, count func(i int) int64) (purchases []*purchase) {
	if s.sharesCart {
		const minCrowd, rounds = 4, 6 // a refused buyer leaves a cart, and cannot be used again
		n = min(n, s.users.withoutCart(), max(minCrowd, s.users.withoutCart()/rounds))
	}
	for i := range n {
		purchases = append(purchases, s.newPurchase(it, count(i)))
	}
	return purchases
}

func one(int) int64 { return 1 }

// prepareAll returns the purchases that got as far as the last step.
func (s *shop) prepareAll(ctx context.Context, purchases []*purchase) (ready []*purchase) {
	ok := make([]bool, len(purchases))
	s.concurrently(len(purchases), func(i int) { ok[i] = purchases[i].prepare(ctx) })
	for i, p := range purchases {
		if ok[i] {
			ready = append(ready, p)
		}
	}
	return ready
}

// burst releases the last step of the ready purchases together. refused are those that were turned
// away earlier, which is how a shop whose carts hold stock settles a race.
func (s *shop) burst(x *race.Race, ready, all []*purchase) {
	if len(ready) < 2 {
		var ops []history.Op
		for _, p := range ready {
			p.order(x.Context())
		}
		for _, p := range all {
			ops = append(ops, p.last)
		}
		x.EndRound(ops)
		return
	}
	racers := make([]race.Racer, len(ready))
	for i, p := range ready {
		racers[i].Buyer = p.Buyer
	}
	x.Round(s.pause, racers, func(i int, _ race.Racer) history.Op { return ready[i].order(x.Context()) })
}

// compete races purchases for an item, and then sells it out.
func (s *shop) compete(x *race.Race, it *item, purchases []*purchase) {
	ctx := x.Context()
	start := s.Now()
	var ready []*purchase
	if s.cartsHoldStock {
		ready = s.prepareTogether(x, purchases)
	} else {
		ready = s.prepareAll(ctx, purchases)
	}
	s.burst(x, ready, purchases)
	s.measureCrowd(purchases, start)
	endAll(purchases)
	s.review(ctx, it, purchases)
	s.sellOut(ctx, it)
}

// prepareTogether releases the purchases' first steps together, for a shop in which a cart takes stock.
func (s *shop) prepareTogether(x *race.Race, purchases []*purchase) []*purchase {
	ctx := x.Context()
	begun := make([]bool, len(purchases))
	s.concurrently(len(purchases), func(i int) { begun[i] = purchases[i].begin(ctx) })
	var racers []race.Racer
	var racing []*purchase
	for i, p := range purchases {
		if begun[i] {
			racers = append(racers, race.Racer{Buyer: p.Buyer})
			racing = append(racing, p)
		}
	}
	x.Round(s.pause, racers, func(i int, _ race.Racer) history.Op {
		racing[i].advanceToLast(ctx)
		return racing[i].last
	})
	return keep(racing, (*purchase).isReady)
}

// measureCrowd takes the cost of a purchase from the first crowd, leaving out the time in which
// buyers only waited.
func (s *shop) measureCrowd(purchases []*purchase, start time.Duration) {
	if s.speed.cost != s.speed.alone || len(purchases) == 0 {
		return
	}
	var ops []history.Op
	for _, p := range purchases {
		ops = append(ops, p.Ops()...)
	}
	slices.SortFunc(ops, func(a, b history.Op) int { return cmp.Compare(a.Start, b.Start) })
	var busy time.Duration
	until := start
	for _, op := range ops {
		busy += max(0, op.End-max(until, op.Start))
		until = max(until, op.End)
	}
	s.speed.cost = busy / time.Duration(len(purchases))
}

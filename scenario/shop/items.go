package shop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/api/apifile"
	"flashjudge/history"
)

// item is a thing on sale.
type item struct {
	*apifile.Item
	// name is its id, if that holds no secret.
	name string
	// isUsed says that the run has begun to buy it, and isSoldOut that a buyer of one unit was told so.
	isUsed, isSoldOut bool
	// isScratch is set for an item on which the run only learned how the shop behaves. The history leaves its purchases out.
	isScratch bool
	// takenByOthers is how many units other people were last seen to have bought.
	takenByOthers int64
	// returned is how many units went on sale again during the run, from orders that are older than it.
	returned int64
	// nudges counts the times that an audit has tried to buy it, and lastNudge is when it last did.
	nudges    int
	lastNudge time.Duration
	// kept are its latest orders in the races, if it is a given item.
	kept []*purchase
}

func (s *shop) addItem(of *apifile.Item) *item {
	it := &item{Item: of, name: of.ID}
	if s.driver.IsSecret(of.ID) {
		it.name = fmt.Sprintf("#%d", of.Number)
	}
	s.items = append(s.items, it)
	return it
}

// newItem creates an item. The shop may give it another stock.
func (s *shop) newItem(ctx context.Context, stock int64) (*item, error) {
	s.office.Node = s.Nodes()[0]
	created, err := s.office.NewItem(ctx, stock)
	if err != nil {
		return nil, err
	}
	it := s.addItem(created)
	return it, s.use(ctx, it)
}

// use must come before the first purchase of an item. It confirms the stated stock, and notes the
// item's old orders.
func (s *shop) use(ctx context.Context, it *item) error {
	if it.isUsed {
		return nil
	}
	if err := s.confirmStock(ctx, it); err != nil {
		return err
	}
	if err := s.readOldOrders(ctx, it); err != nil {
		return err
	}
	if s.driver.HasStock && !it.Fresh { // an old order may have ended since the stock was first read
		if units, err := s.readStock(ctx, it); err == nil {
			it.returned = max(it.returned, units-it.Stock)
		}
	}
	it.isUsed = true
	return nil
}

// confirmStock compares an item's stated stock with the section stock.
func (s *shop) confirmStock(ctx context.Context, it *item) error {
	// After validation, other people may have bought a given item.
	if !s.driver.HasStock || !it.Fresh && s.Phase() != history.Checks {
		return nil
	}
	var units int64
	var err error
	agrees := func() bool {
		units, err = s.readStock(ctx, it)
		return err == nil && units == it.Stock
	}
	// A new item may take a moment to show.
	switch {
	case agrees() || it.Fresh && s.await(ctx, itemShows, s.Now()+min(s.Settings.Settle, shortWait), agrees):
		return nil
	case err != nil:
		return err
	case it.Fresh:
		return s.errorAt(s.driver.Line("new_item"), s.list.lastTrace, "new_item was to make an item with %d units, and the section stock on line %d reads %d; "+
			"pass {{stock}} on, capture the `stock` that the shop gave it, or correct the section stock", it.Stock, s.driver.Line("stock"), units)
	}
	return s.errorAt(s.driver.Line("items"), s.list.lastTrace, "item %q is said to have %d units, and the section stock on line %d reads %d; "+
		"restock it, correct either, or leave its `stock` out so that the run reads it", it.name, it.Stock, s.driver.Line("stock"), units)
}

func (s *shop) readStock(ctx context.Context, it *item) (int64, error) {
	s.office.Node = s.Nodes()[0]
	return s.office.Stock(ctx, it.Item)
}

// unitsLeft returns about how many units of an item are on sale.
func (s *shop) unitsLeft(it *item) int64 {
	if it.isSoldOut {
		return 0
	}
	if !it.isUsed {
		return it.Stock
	}
	t := s.ledger.tally(it.Number)
	return max(0, it.Stock+it.returned-t.sold-t.unknown-it.takenByOthers)
}

// givenByUnitsLeft returns the file's own items, from the fewest units left to the most.
func (s *shop) givenByUnitsLeft() []*item {
	left := map[*item]int64{}
	var given []*item
	for _, it := range s.items {
		if !it.Fresh {
			given = append(given, it)
			left[it] = s.unitsLeft(it)
		}
	}
	slices.SortStableFunc(given, func(a, b *item) int { return cmp.Compare(left[a], left[b]) })
	return given
}

// purchasesToSell returns how many purchases it takes to sell that many units.
func (s *shop) purchasesToSell(units int64) int64 {
	return (max(0, units) + s.maxCount - 1) / s.maxCount
}

// canSell reports whether the run has the time and the users to buy that many units of one item.
func (s *shop) canSell(units int64) bool {
	const maxTime, maxPurchases = 20 * time.Second, 20_000
	limit := int64(s.driver.Limit)
	return s.purchasesToSell(units) <= int64(s.speed.fit(maxTime, 1, maxPurchases)) && (limit == 0 || units < limit*int64(s.users.count()))
}

// usersAtOnce returns how many different users can buy at the same time.
func (s *shop) usersAtOnce() int {
	if s.sharesCart {
		return s.users.withoutCart()
	}
	return s.users.count()
}

// drain buys an item until about level units are left. It stops early if purchases keep failing.
func (s *shop) drain(ctx context.Context, it *item, level int64) {
	for ctx.Err() == nil && s.canContinue() {
		if s.driver.HasStock && !it.Fresh && it != s.lastSoldOut {
			if units, err := s.readStock(ctx, it); err == nil {
				it.takenByOthers = max(0, it.takenByOthers+s.unitsLeft(it)-units)
			}
		}
		before := s.unitsLeft(it)
		if before <= level {
			return
		}
		// Half at a time, as other people may be buying too.
		count := min(s.maxCount, before-level)
		purchases := make([]*purchase, max(1, min(int64(s.usersAtOnce()), (before-level)/count/2)))
		if s.Phase() == history.Checks {
			purchases = purchases[:1]
		}
		s.concurrently(len(purchases), func(i int) { purchases[i] = s.buy(ctx, it, count) })
		s.review(ctx, it, purchases)
		if s.unitsLeft(it) == before {
			return
		}
	}
}

func (s *shop) noteSoldOut(it *item) {
	s.knowsSoldOut = true
	if t := s.ledger.tally(it.Number); !it.Fresh && t.ended == 0 {
		short := s.unitsLeft(it)
		it.takenByOthers += short
		if short > 0 && !s.driver.HasStock {
			s.Recorder.AddNote(fmt.Sprintf("Item %q sold out with %d of the units that line %d states unsold. If `judge try` or an earlier run bought them, "+
				"restock it or correct that line: a stock that is stated too high can hide overselling.", it.name, short, s.driver.Line("items")))
		}
	}
	if !it.Fresh {
		s.lastSoldOut = it
	}
	it.isSoldOut = true
}

// sellOut buys one unit at a time until the shop refuses, or has sold a few more than it had. It
// returns the purchases.
func (s *shop) sellOut(ctx context.Context, it *item) (purchases []*purchase) {
	const maxBeyond, maxFailures, maxInTurn = 3, 3, 30
	s.drain(ctx, it, maxInTurn)
	var beyond []*purchase
	for failures := 0; failures < maxFailures && len(beyond) < maxBeyond && ctx.Err() == nil && s.canContinue(); {
		t := s.ledger.tally(it.Number)
		p := s.newPurchase(it, 1)
		p.isWatched = p.isWatched || t.sold >= it.Stock
		p.complete(ctx)
		p.end()
		purchases = append(purchases, p)
		switch after := s.ledger.tally(it.Number); {
		case p.last.Reason == history.SoldOut:
			s.noteSoldOut(it)
			failures = maxFailures
		case p.succeeded() && t.sold >= it.Stock+it.returned:
			beyond = append(beyond, p)
		case after.sold > t.sold || p.isQueued() && t.sold+t.unknown < it.Stock:
		case t.sold+t.unknown >= it.Stock && (p.isQueued() || s.speed.isSlow()):
			failures = maxFailures
		default:
			failures++
		}
	}
	for _, p := range beyond {
		p.isSuspect = !s.knowsSoldOut
	}
	s.review(ctx, it, purchases)
	return purchases
}

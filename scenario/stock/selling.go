package stock

import (
	"cmp"
	"context"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/race"
)

// ordersDownTo returns the orders that take an item down to a level.
func (t *Tracker) ordersDownTo(item int32, level int64) (orders [][]int32) {
	for over := t.Left(item).Min - level; over > 0; over -= t.maxUnits() {
		orders = append(orders, Units(item, min(over, t.maxUnits())))
	}
	return orders
}

// sellDown has a few buyers at a time take an item down to a level.
func (t *Tracker) sellDown(x *race.Race, item int32, level int64) {
	orders := t.ordersDownTo(item, level)
	race.Close(x.Prepare(len(orders), func(i int, b *buyer.Buyer) (buyer.Reservation, bool) {
		r, ok := b.Reserve(orders[i]...)
		if ok {
			op := b.Order(r)
			ok = op.Answered()
		}
		return r, ok
	}))
}

// SellDownToBoundary gets items ready for ExploreBoundaries.
func (t *Tracker) SellDownToBoundary(x *race.Race, items []int32) {
	for _, item := range items {
		t.sellDown(x, item, BoundaryLevel)
	}
}

// Buy has one buyer order some units. The op is zero if the buyer did not get as far as ordering.
func Buy(x *race.Race, units ...int32) (op history.Op) {
	race.Close(x.Prepare(1, func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) {
		r, ok := b.Reserve(units...)
		if ok {
			op = b.Order(r)
		}
		return r, ok
	}))
	return op
}

// SellOut buys an item until an order for a single unit is refused, and reports whether one was. It
// stops sooner if the server sells more than there was, or does not answer.
func (t *Tracker) SellOut(x *race.Race, item int32) (refused bool) {
	const (
		inTurn      = 30 // how many last units are sold to one buyer at a time
		maxFailures = 12 // in a row
	)
	t.sellDown(x, item, inTurn)
	size := t.maxUnits()
	for failures := 0; failures < maxFailures && x.CanContinue() && x.Pool.Spare() > 0; {
		left := t.Left(item)
		if left.Max < 0 {
			break
		}
		n := max(1, min(size, left.Max))
		switch op := Buy(x, Units(item, n)...); {
		case op.Reason == history.SoldOut && n == 1:
			return true
		case op.Reason == history.SoldOut:
			size = 1
		case op.Kind == history.Order && op.OK():
			failures = 0
		case op.Reason == history.Timeout:
			failures += maxFailures / 3
		default:
			failures++
		}
	}
	return false
}

// SellInTurn checks that the item InTurn sells down to nothing and no further, with no contention.
// If the plan has no such item, it uses one that is already sold out.
func (p *Plan) SellInTurn(ctx context.Context, races *race.Runner, checks *check.Runner) {
	env := p.env
	name := "stock: one buyer at a time, a " + env.API.ItemNoun + " sells to its last unit and no further"
	item := cmp.Or(p.InTurn, cmp.Or(p.SoldOutItems()...))
	start := env.Now()
	var refused, outOfTime bool
	races.Do(ctx, func(x *race.Race) {
		refused = item != 0 && p.SellOut(x, item)
		outOfTime = x.OutOfTime()
	})
	if !races.Monitor.Await(ctx) {
		return
	}
	switch left := p.Left(item); {
	case !refused && (item == 0 || env.Pool.Spare() == 0):
		env.RecordSkipped(name, "the dataset has too few users to sell a "+env.API.ItemNoun+" out")
	case !refused && outOfTime:
		env.RecordSkipped(name, races.TimeLimitText()+" before the "+env.API.ItemNoun+" was sold out")
	case !refused && left.Max > 0:
		env.RecordCheck(history.Check{Name: name, Status: history.CheckUnanswered, Detail: "too many of its orders got no answer"})
	case left.Min > 0:
		p.recordSettledStock(ctx, item)
		env.RecordCheck(history.Check{Name: name, Status: history.CheckPassed, Race: true, Start: start, End: env.Now()})
	default:
		checks.RunCheck(ctx, check.Check{Name: name, Once: true, Run: func(t *check.T) {
			b := t.Buyer()
			r, _ := b.Reserve(item)
			if left.Max > 0 {
				b.ExpectAnyAnswer().Order(r)
			} else {
				b.Expect(history.SoldOut).Order(r)
			}
		}})
	}
}

// recordSettledStock records the stock that the server still shows after the settling time, if any.
// With it, the checker can tell a server that will not sell its last units from one that lost them.
func (t *Tracker) recordSettledStock(ctx context.Context, item int32) {
	b := t.env.Buyer()
	if b == nil {
		return
	}
	defer b.Close()
	settled := t.env.Now() + t.env.Settings.Settle
	defer t.env.BeginWait("an item to show as sold out (--settle)", settled)()
	for ok := b.Login(); ok; ok = sleep.For(ctx, 100*time.Millisecond) {
		shown, op := b.ReadStock()
		if !op.OK() || shown[t.index[item]] <= 0 {
			return
		}
		if op.Start > settled {
			t.env.Recorder.AddItemRead(history.ItemRead{Op: op, Item: item, Value: int32(shown[t.index[item]])})
			return
		}
	}
}

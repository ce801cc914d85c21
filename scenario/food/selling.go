package food

import (
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

const (
	// oneByOne is how many last units of a food are sold to one buyer at a time.
	oneByOne = 30
	// mostMishaps is how many buyers in a row may fail before selling a food is given up.
	mostMishaps = 12
)

// buyers returns how many full carts it takes to buy that many units.
func buyers(units int64) int { return int(max(0, units+wire.CartLimit-1) / wire.CartLimit) }

// cartsDownTo returns the carts that take a food down to a level.
func (s *sale) cartsDownTo(food int32, level int64) (carts [][]int32) {
	for over := s.ledger.left(food).least - level; over > 0; over -= wire.CartLimit {
		carts = append(carts, units(food, min(over, wire.CartLimit)))
	}
	return carts
}

// sellDown has a few buyers at a time take a food down to a level.
func (s *sale) sellDown(x *scenario.Race, food int32, level int64) {
	carts := s.cartsDownTo(food, level)
	scenario.Leave(x.Ready(len(carts), func(i int, b *buyer) (cart, bool) {
		c, ok := fill(b, carts[i]...)
		if ok {
			op := b.Order(c)
			ok = op.Answered()
		}
		return c, ok
	}))
}

// buy has one buyer order some units. The op is zero if it did not get as far as ordering.
func buy(x *scenario.Race, foods []int32) (op history.Op) {
	scenario.Leave(x.Ready(1, func(_ int, b *buyer) (cart, bool) {
		c, ok := fill(b, foods...)
		if ok {
			op = b.Order(c)
		}
		return c, ok
	}))
	return op
}

// sellOut buys a food until a single unit is refused, and returns that refusal. It returns nil if
// the server sold more than there was, or would not answer.
func (s *sale) sellOut(x *scenario.Race, food int32) *history.Op {
	s.sellDown(x, food, oneByOne)
	most := int64(wire.CartLimit)
	for mishaps := 0; mishaps < mostMishaps && x.Going() && x.Spare() > 0; {
		left := s.ledger.left(food)
		if left.most < 0 {
			break
		}
		n := max(1, min(most, left.most))
		switch op := buy(x, units(food, n)); {
		case op.Refusal == wire.FoodOutOfStock && n == 1:
			return &op
		case op.Refusal == wire.FoodOutOfStock:
			most = 1
		case op.Step == wire.Order && op.OK():
			mishaps = 0
		case op.Failure == history.Timeout:
			mishaps += mostMishaps / 3
		default:
			mishaps++
		}
	}
	return nil
}

// lastUnit is the functional check that a food sells down to nothing, and no further.
func (s *sale) lastUnit(ctx context.Context, r *scenario.Run, food int32) {
	const name = "stock: one buyer at a time, a food sells to its last unit and no further"
	var refusal *history.Op
	var timeLimit string
	r.Prepare(ctx, func(x *scenario.Race) {
		if food != 0 {
			refusal = s.sellOut(x, food)
		}
		if x.OutOfTime() {
			timeLimit = x.TimeLimit()
		}
	})
	switch {
	case !r.AwaitServer(ctx):
		return
	case refusal != nil:
	case food == 0 || r.Spare() == 0:
		r.Record(history.Check{Name: name, Status: history.CheckSkipped, Detail: "the dataset has too few users to sell a food out"})
		return
	case timeLimit != "":
		r.Record(history.Check{Name: name, Status: history.CheckSkipped, Detail: timeLimit + " before the food was sold out"})
		return
	}
	left := s.ledger.left(food)
	switch {
	case refusal == nil && left.most > 0:
		r.Record(history.Check{Name: name, Status: history.CheckUnanswered, Detail: "too many of its orders got no answer"})
	case left.least > 0 && s.keepsShowing(ctx, r, food, left.most):
		r.Record(history.Check{Name: name, Status: history.CheckFailed, Op: refusal,
			Request:  fmt.Sprintf("POST /orders for one unit of food %d, with no other buyer about", food),
			Expected: fmt.Sprintf("200: %d are left, and /foods too shows some", left.least), Actual: "403 FOOD_OUT_OF_STOCK"})
	default:
		r.Try(ctx, scenario.Check{Name: name, Once: true, Run: func(t *scenario.Trial) {
			b := t.Buyer()
			c, _ := fill(b, food)
			if left.most > 0 {
				b.Allowing().Order(c)
			} else {
				b.Expecting(wire.FoodOutOfStock).Order(c)
			}
		}})
	}
}

// keepsShowing tells a server that will not sell its last units from one that lost them under
// contention, which is only a warning: the first still shows them once /foods has settled.
func (s *sale) keepsShowing(ctx context.Context, r *scenario.Run, food int32, most int64) bool {
	b := r.Buyer()
	if b == nil {
		return false
	}
	defer b.Leave()
	settled := s.Now() + s.Settings.Settle
	for ok := b.Login(); ok; ok = scenario.Pause(ctx, 100*time.Millisecond) {
		shown, op := s.readMenu(b)
		if !op.OK() || shown[s.index[food]] <= 0 {
			return false
		}
		if op.Start > settled {
			return shown[s.index[food]] <= most
		}
	}
	return false
}

// temptLeaks does what makes servers lose stock: it abandons a full cart of a food, and orders the
// food together with one that is sold out. Selling it out then shows whether any is gone.
func (s *sale) temptLeaks(x *scenario.Race, food int32, soldOut []int32) {
	scenario.Leave(x.Ready(1, func(_ int, b *buyer) (cart, bool) { return fill(b, units(food, wire.CartLimit)...) }))
	soldOut = slices.DeleteFunc(slices.Clone(soldOut), func(gone int32) bool { return gone == 0 || s.ledger.left(gone).most > 0 })
	if len(soldOut) > 0 {
		// A server may go through a cart in the order of its adds, or of its ids.
		buy(x, []int32{food, slices.Max(soldOut)})
		buy(x, []int32{slices.Min(soldOut), food})
	}
}

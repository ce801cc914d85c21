package stock

import (
	"context"
	"fmt"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
)

// BoundaryLevel is how many units an item has left when its exploration begins.
const BoundaryLevel = 4

// pair is a state and a call: how many units are left, and the cart that is then ordered.
type pair struct {
	level int64
	shape int // an index into walk.shapes
}

// walk takes items down to nothing, one order at a time, and chooses the orders that cover new pairs.
// A refused order leaves the level as it is, so all of those can be covered. Each accepted one uses a level up.
type walk struct {
	*Tracker
	series  *check.Series
	shapes  []shape
	covered map[pair]bool
	// item is being walked. Refused carts also have some of next, whose own walk then shows if they took any.
	item, next int32
}

// ExploreBoundaries orders carts of every shape at the last units of the items, and sends each refusal there.
func (t *Tracker) ExploreBoundaries(ctx context.Context, checks *check.Runner, items []int32, refusals []check.Refusal) {
	noun := t.env.API.ItemNoun
	w := &walk{Tracker: t, series: checks.NewSeries(ctx, "carts at the last units"), shapes: allShapes(t.maxUnits()), covered: map[pair]bool{}}
	for i, item := range items {
		if i > 0 && !w.series.HasTime() {
			break
		}
		w.item, w.next = item, items[(i+1)%len(items)]
		if i == len(items)-1 {
			w.next = w.otherItem()
		}
		if i == 1 || len(items) == 1 {
			w.refuseEach(refusals)
		}
		w.descend(i)
	}
	w.retrySoldOut()
	refused := 0
	for p := range w.covered {
		if w.shapes[p.shape].units(true) > p.level {
			refused++
		}
	}
	w.series.End(fmt.Sprintf("%d of the %d pairs of level and cart that must be refused, and %d that must not; %d of %d %ss were sold out",
		refused, w.countRefusedPairs(), len(w.covered)-refused, len(t.SoldOutItems()), len(t.levels), noun))
}

func (w *walk) countRefusedPairs() (n int64) {
	for _, s := range w.shapes {
		n += s.units(true) // it is refused at each level below that
	}
	return n
}

// descend sells the item out. The first item stops at every level, and later ones take larger steps.
func (w *walk) descend(nth int) {
	const maxSteps = 2 * BoundaryLevel
	for range maxSteps {
		left := w.Left(w.item)
		if left.Min > BoundaryLevel {
			return
		}
		w.refuseShapes(left.Max)
		accepted := w.pick(left.Min, func(s shape) bool {
			wanted := min(left.Min, 1+int64(nth)%w.maxUnits())
			return s.units(true) == wanted && (s.units(false) == 0 || w.otherItem() != 0)
		})
		if accepted < 0 || !w.series.Run(w.describe(left.Min, accepted), func(t *check.T) { w.order(t, t.Buyer(), accepted) }) {
			return
		}
	}
}

// pick returns a shape that fits, if possible one that is new at that level, or else -1.
func (w *walk) pick(level int64, fits func(shape) bool) int {
	// The search starts at another shape each time, so that the few accepted orders differ.
	for i := range w.shapes {
		if s := (i + len(w.covered)) % len(w.shapes); fits(w.shapes[s]) && !w.covered[pair{level, s}] {
			return s
		}
	}
	return slices.IndexFunc(w.shapes, fits)
}

// refuseShapes orders the carts that ask for more than is left. After some, the user orders something else.
func (w *walk) refuseShapes(level int64) {
	const minShapes, followUpEvery = 2, 8
	n := 0
	for i, s := range w.shapes {
		isWanted := !w.covered[pair{level, i}] || n == 0 // each item gets at least one
		if level < 0 || s.units(true) <= level || !isWanted || n >= minShapes && !w.series.HasTime() {
			continue
		}
		followUp := n%followUpEvery == 0
		n++
		w.series.Run(w.describe(level, i), func(t *check.T) {
			b := t.Buyer()
			w.order(t, b, i)
			if other := w.otherItem(); followUp && other != 0 && !b.MayHaveOrdered() {
				cart, _ := b.Reserve(other)
				t.RequireOrder(b, b.Order(cart), cart)
			}
		})
	}
}

// order fills a cart and orders it, and expects what the stock then calls for.
func (w *walk) order(t *check.T, b *buyer.Buyer, shapeIndex int) {
	s, left := w.shapes[shapeIndex], w.Left(w.item)
	wanted := s.units(true)
	other := w.otherItem()
	if wanted > left.Max && w.next != 0 {
		other = w.next
	}
	if other == 0 && slices.ContainsFunc(s, func(a add) bool { return !a.scarce }) {
		t.Skip("there is no other item")
	}
	cart, _ := b.Open()
	for _, a := range s {
		item := other
		if a.scarce {
			item = w.item
		}
		if op := b.Allow(history.SoldOut).Add(&cart, item, a.count); !op.OK() {
			t.Skip("the server checks the stock on an add")
		}
	}
	switch {
	case wanted > left.Max:
		b.Expect(history.SoldOut).Order(cart)
	case wanted <= left.Min:
		t.RequireOrder(b, b.Order(cart), cart)
	default:
		t.Skip("an order of unknown outcome may have taken the units")
	}
	if !t.Ended() {
		w.covered[pair{max(left.Min, 0), shapeIndex}] = true
	}
}

// refuseEach sends each refusal with the item in the cart, and then a second order for it. The walk shows whether any took stock.
func (w *walk) refuseEach(refusals []check.Refusal) {
	for _, refusal := range refusals {
		if w.series.HasTime() && w.Left(w.item).Min > 0 {
			w.series.Run(refusal.Name, func(t *check.T) {
				b := t.Buyer()
				cart, _ := b.Reserve(w.item)
				refusal.Send(t, b, cart)
			})
		}
	}
	if other := w.otherItem(); other != 0 && w.Left(w.item).Min > 0 {
		w.series.Run("a second order", func(t *check.T) {
			b := t.Buyer()
			second, _ := b.Reserve(w.item)
			first, _ := b.Reserve(other)
			b.Order(first)
			b.Expect(history.OverLimit, history.UnknownReservation).Order(second)
		})
	}
}

// retrySoldOut tries for one unit of each item that the server has called sold out. One that is must
// stay so, and one that is not must be sold.
func (w *walk) retrySoldOut() {
	single := slices.IndexFunc(w.shapes, func(s shape) bool { return slices.Equal(s, shape{{true, 1}}) })
	for i, item := range append(w.wronglyRefused(), w.SoldOutItems()...) {
		if i == 0 || w.series.HasTime() {
			w.item = item
			w.series.Run(w.describe(max(0, w.Left(item).Min), single), func(t *check.T) { w.order(t, t.Buyer(), single) })
		}
	}
}

// otherItem returns an item of which a cart can have all the rest of its units, or zero.
func (w *walk) otherItem() int32 {
	defer w.lock()()
	fullest := Level{Min: BoundaryLevel + 1}
	for _, l := range w.levels {
		if l.Item != w.item && l.Min >= fullest.Min {
			fullest = l
		}
	}
	return fullest.Item
}

func (w *walk) describe(level int64, shapeIndex int) string {
	return fmt.Sprintf("%s %d has %d left, and a cart gets %s", w.env.API.ItemNoun, w.item, level, w.shapes[shapeIndex])
}

// OrderUntouched orders one unit of each item that no one has ordered, the first and the last before the others.
func (t *Tracker) OrderUntouched(ctx context.Context, checks *check.Runner, maxUsers int) {
	items := t.untouched()
	if len(items) == 0 {
		return
	}
	series := checks.NewSeries(ctx, "each "+t.env.API.ItemNoun+" can be ordered")
	for units := range slices.Chunk(check.EndsFirst(items), int(t.maxUnits())) {
		series.Run(t.env.API.ItemNoun+"s "+history.JoinIDs(units), func(c *check.T) {
			if slices.ContainsFunc(units, func(item int32) bool { return t.Left(item).Min < 1 }) {
				c.Skip("an earlier try may have taken the last unit")
			}
			b := c.Buyer()
			cart, _ := b.Reserve(units...)
			c.RequireOrder(b, b.Order(cart), cart)
		})
		maxUsers--
		if maxUsers <= 0 || !series.HasTime() {
			break
		}
	}
	series.End(fmt.Sprintf("%d of %d were", len(t.levels)-len(t.untouched()), len(t.levels)))
}

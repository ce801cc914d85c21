// Package food is the contest's sale: buyers put up to three units in a cart, and order it.
package food

import (
	"sync/atomic"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

type (
	buyer = scenario.Buyer
	cart  = scenario.Basket
)

type sale struct {
	*scenario.Stage
	foods []dataset.Food
	index map[int32]int
	// menus holds, for each node, the last body of /foods that was found right.
	menus      []atomic.Pointer[stencil]
	ledger     *ledger
	racedEarly bool
}

// New returns the food sale.
func New(stage *scenario.Stage) scenario.Sale {
	s := &sale{Stage: stage, foods: stage.Goods.Foods, index: map[int32]int{},
		menus: make([]atomic.Pointer[stencil], len(stage.Settings.Targets))}
	for i, f := range s.foods {
		s.index[f.ID] = i
	}
	s.ledger = newLedger(stage)
	return s
}

// Journey is the contest's buyer. One whose step fails goes no further.
func (s *sale) Journey(b *buyer) {
	if !b.Login() || !s.checkMenu(b) {
		return
	}
	var decoy cart
	if b.Probing {
		decoy, _ = fill(b, s.anyFood(b))
	}
	c, ok := open(b)
	for n := 1 + b.Rand.IntN(wire.CartLimit); ok && n > 0; n-- {
		ok = added(b, &c, s.anyFood(b), 1)
	}
	if !ok || b.Probing && !s.probe(b, c, decoy) {
		return
	}
	if op := b.Order(c); op.OK() && b.Probing {
		b.ProbeOrdered(c)
	}
}

// probe tries what must be refused, and reports whether all was.
func (s *sale) probe(b *buyer, c, decoy cart) bool {
	return b.ProbeAccess(c, decoy) &&
		!addedUnknown(b, &c, s.unknownFood(), 1) &&
		!added(b, &c, s.anyFood(b), int64(wire.CartLimit+1-c.Size()))
}

func (s *sale) anyFood(b *buyer) int32 { return s.foods[b.Rand.IntN(len(s.foods))].ID }

// unknownFood returns the id just past the last food's.
func (s *sale) unknownFood() int32 { return s.foods[len(s.foods)-1].ID + 1 }

var itemKeys = []string{"food_id", "count"}

func (*sale) Shape() *scenario.Shape {
	return &scenario.Shape{
		Steps: []wire.Step{wire.Foods, wire.Cart, wire.Add}, BodyStep: wire.Add, BasketStep: wire.Add,
		Basket: "cart", NotYours: wire.NotYourCart, NotFound: wire.CartNotFound, SoldOut: wire.FoodOutOfStock,
		Plenty: 300, Requests: 7, OversellRule: "oversold",
		ItemsKey: "items",
		ReadItem: func(d *jx.Decoder) (item history.OrderLine, err error) {
			err = scenario.Object(d, itemKeys, len(itemKeys), func(d *jx.Decoder, key int) (err error) {
				if key == 0 {
					item.Item, err = scenario.Int32(d)
				} else {
					item.Count, err = scenario.Int32(d)
				}
				return err
			})
			return item, err
		},
	}
}

func (s *sale) Price(food int32) int64 { return int64(s.foods[s.index[food]].Price) }

func (s *sale) Room() int { return int(s.ledger.total()) }

func (s *sale) Fill(b *buyer) (cart, bool) { return fill(b, s.ledger.plentiful(b.Rand)) }

func (s *sale) Call(b *buyer, step wire.Step, c cart) history.Op {
	switch step {
	case wire.Foods:
		_, op := s.readMenu(b)
		return op
	case wire.Cart:
		_, op := openCart(b)
		return op
	}
	return add(b, &c, s.anyFood(b), 1)
}

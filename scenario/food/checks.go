package food

import (
	"slices"

	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

func (s *sale) Checks() []scenario.Check {
	return []scenario.Check{
		{Name: "foods: lists every food at its price, the same on two reads", Run: s.menuIsSteady},
		{Name: "cart: two carts differ", Run: cartsDiffer},
		{Name: "add: takes three units and refuses a fourth", Run: s.cartHoldsThree},
		{Name: "add: refuses a count that would pass three", Run: s.countsAddUp},
		{Name: "add: a negative count takes a unit out", Run: s.unitsComeOut},
		{Name: "add: refuses an unknown food", Run: s.unknownFoods},
		{Name: "cart: an older cart still works", Run: s.olderCart, Sells: true},
		{Name: "order: the same cart cannot be ordered again, and the order stays", Run: s.sameCartAgain, Sells: true},
	}
}

func (s *sale) menuIsSteady(t *scenario.Trial) {
	b := t.Buyer()
	first, _ := s.readMenu(b)
	second, _ := s.readMenu(b)
	t.Require(slices.Equal(first, second), "the same stock as in the read before, since nothing has been sold")
}

func cartsDiffer(t *scenario.Trial) {
	b := t.Buyer()
	first, _ := open(b)
	second, _ := open(b)
	t.Require(first.ID != second.ID, "a cart_id other than the one just before")
}

// spare picks a food that the server has no reason to refuse, should it look at stock on an add.
func (s *sale) spare(b *buyer) int32 { return s.ledger.plentiful(b.Rand) }

func (s *sale) cartHoldsThree(t *scenario.Trial) {
	b := t.Buyer()
	c, _ := open(b)
	for range wire.CartLimit {
		add(b, &c, s.spare(b), 1)
	}
	add(b.Expecting(wire.FoodOutOfLimit), &c, s.spare(b), 1)
}

func (s *sale) countsAddUp(t *scenario.Trial) {
	b := t.Buyer()
	c, _ := open(b)
	food := s.spare(b)
	add(b.Expecting(wire.FoodOutOfLimit), &c, food, wire.CartLimit+1)
	add(b, &c, food, 2)
	add(b.Expecting(wire.FoodOutOfLimit), &c, food, 2)
	add(b, &c, food, 1)
}

func (s *sale) unitsComeOut(t *scenario.Trial) {
	b := t.Buyer()
	food := s.spare(b)
	c, _ := fill(b, units(food, wire.CartLimit)...)
	add(b, &c, food, -1)
	add(b, &c, s.spare(b), 1)
}

func (s *sale) unknownFoods(t *scenario.Trial) {
	b := t.Buyer()
	c, _ := open(b)
	addedUnknown(b, &c, -1, 2)
	addedUnknown(b, &c, 0, 1)
	addedUnknown(b, &c, s.unknownFood(), 1)
}

func (s *sale) olderCart(t *scenario.Trial) {
	if s.Room() == 0 {
		t.Skip("there is too little on sale")
	}
	b := t.Buyer()
	older, _ := open(b)
	t.Basket(b)
	add(b, &older, s.spare(b), 1)
	t.RequireOrder(b, b.Order(older), older)
}

func (s *sale) sameCartAgain(t *scenario.Trial) {
	b := t.Buyer()
	c := t.Basket(b)
	if t.Over() {
		return
	}
	food, refusals := c.Items[0], []wire.Refusal{wire.OrderOutOfLimit}
	if s.ledger.left(food).least > 2*wire.CartLimit {
		add(b, &c, food, 1)
	} else {
		refusals = append(refusals, wire.FoodOutOfStock)
	}
	placed, ordered := b.Order(c), c
	add(b.Allowing(), &c, food, 1)
	b.Expecting(refusals...).Order(c)
	t.RequireOrder(b, placed, ordered)
}

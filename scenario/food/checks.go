package food

import (
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/check"
	"flashjudge/scenario/stock"
)

func (s *sale) checks() []check.Check {
	return []check.Check{
		{Name: "foods: lists every food at its price, the same on two reads", Run: s.menuIsSteady},
		{Name: "cart: two carts differ", Run: cartsDiffer},
		{Name: "add: takes three units and refuses a fourth", Run: s.cartHoldsThree},
		{Name: "add: refuses a count that would pass three", Run: s.countsAddUp},
		{Name: "add: a negative count takes a unit out", Run: s.unitsComeOut},
		{Name: "add: refuses an unknown food", Run: s.unknownFoods},
		{Name: "cart: an older cart still works", Run: s.olderCart, Orders: true},
		{Name: "order: the same cart cannot be ordered again, and the order stays", Run: s.sameCartAgain, Orders: true},
	}
}

func (s *sale) menuIsSteady(t *check.T) {
	b := t.Buyer()
	first, _ := b.ReadStock()
	second, _ := b.ReadStock()
	// On a used server, the stock may still be catching up.
	t.Require(slices.Equal(first, second) || s.EarlierOrders > 0, "the same stock as in the read before, since nothing has been sold")
}

func cartsDiffer(t *check.T) {
	b := t.Buyer()
	first, _ := b.Open()
	second, _ := b.Open()
	t.Require(first.ID != second.ID, "a cart_id other than the one just before")
}

func (s *sale) cartHoldsThree(t *check.T) {
	b := t.Buyer()
	cart, _ := b.Open()
	for range cartLimit {
		b.Add(&cart, s.plentifulFood(b), 1)
	}
	b.Expect(history.TooManyUnits).Add(&cart, s.plentifulFood(b), 1)
}

func (s *sale) countsAddUp(t *check.T) {
	b := t.Buyer()
	cart, _ := b.Open()
	food := s.plentifulFood(b)
	b.Expect(history.TooManyUnits).Add(&cart, food, cartLimit+1)
	b.Add(&cart, food, 2)
	b.Expect(history.TooManyUnits).Add(&cart, food, 2)
	b.Add(&cart, food, 1)
}

func (s *sale) unitsComeOut(t *check.T) {
	b := t.Buyer()
	food := s.plentifulFood(b)
	cart, _ := b.Reserve(stock.Units(food, cartLimit)...)
	b.Add(&cart, food, -1)
	b.Add(&cart, s.plentifulFood(b), 1)
}

func (s *sale) unknownFoods(t *check.T) {
	b := t.Buyer()
	cart, _ := b.Open()
	addUnknown(b, &cart, -1, 2)
	addUnknown(b, &cart, 0, 1)
	addUnknown(b, &cart, s.unknownFood(), 1)
}

func (s *sale) olderCart(t *check.T) {
	t.SkipIfSoldOut()
	b := t.Buyer()
	older, _ := b.Open()
	t.Reserve(b)
	b.Add(&older, s.plentifulFood(b), 1)
	t.RequireOrder(b, b.Order(older), older)
}

func (s *sale) sameCartAgain(t *check.T) {
	b := t.Buyer()
	cart := t.Reserve(b)
	if t.Ended() {
		return
	}
	food := cart.Items[0]
	refusals := []history.Reason{history.OverLimit}
	if s.stock.Left(food).Min > 2*cartLimit {
		b.Add(&cart, food, 1)
	} else {
		refusals = append(refusals, history.SoldOut)
	}
	placed := b.Order(cart)
	ordered := cart
	b.ExpectAnyAnswer().Add(&cart, food, 1)
	b.Expect(refusals...).Order(cart)
	t.RequireOrder(b, placed, ordered)
}

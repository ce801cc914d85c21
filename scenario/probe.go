package scenario

import (
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// probeEvery is how many buyers of the rush there are to each one who probes.
const probeEvery = 100

// ProbeAccess tries, in the rush, what the server must refuse: a wrong password, a forged token on
// every step, and baskets that are another's or no one's. The buyer leaves a decoy for the next to
// try. It reports whether the buyer should go on, which it should not once something got through.
func (b *Buyer) ProbeAccess(own, decoy Basket) bool {
	s, first := b.stage, len(b.ops)
	b.login(b.User.Name, b.User.Password+"x", history.BadLogin, nil)
	for _, step := range s.steps() {
		if step != wire.Admin {
			s.call(b.withToken(b.forgery()), step, own)
		}
	}
	other := s.decoy.Load()
	if decoy.Size() > 0 {
		s.decoy.Store(&decoy)
	}
	if other != nil {
		s.call(b, s.shape.BasketStep, *other)
		b.Order(*other)
	}
	for i := range b.ops[first:] {
		if b.ops[first+i].OK() {
			return false
		}
	}
	return true
}

// ProbeOrdered reads the buyer's order back, and tries to place it again.
func (b *Buyer) ProbeOrdered(basket Basket) {
	b.Order(basket)
	b.ReadBack()
	// A server may build the whole list before it looks at who asks, so only a few do.
	if n := b.stage.probes.Add(1); n == 3 || n == 10 || n == 30 {
		b.peekAtAllOrders()
	}
}

// steps returns every step that needs a token.
func (s *Stage) steps() []wire.Step {
	return append(s.shape.Steps[:len(s.shape.Steps):len(s.shape.Steps)], wire.Order, wire.Orders, wire.Admin)
}

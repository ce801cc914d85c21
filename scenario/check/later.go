package check

import (
	"context"
	"fmt"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

const (
	// MinAge is how old the first orders must be before they are tried again, so that a short-lived key has expired.
	MinAge = 2500 * time.Millisecond
	// FirstOrdersAge is what a run waits for until then.
	FirstOrdersAge = "the first orders to age"
	// maxSessionAge is how long a token and a cart must last.
	maxSessionAge = time.Minute
)

// Order is one that a check placed and read back.
type Order struct {
	Buyer       *buyer.Buyer
	Placed      history.Op
	Reservation buyer.Reservation
}

// rememberOrder keeps the first orders of the checks phase, in which one check runs at a time.
func (r *Runner) rememberOrder(o Order) {
	const maxKept = 3
	if r.env.Phase() == history.Checks && len(r.firstOrders) < maxKept {
		r.firstOrders = append(r.firstOrders, o)
	}
}

// LeaveCart has a user fill a cart, which RunLater orders. It does nothing if the API has no carts.
func (r *Runner) LeaveCart() {
	if !r.env.API.Has(history.Amend) || r.env.Pool.Size() == 0 {
		return
	}
	b := r.env.Buyer()
	if b.Login() {
		if cart, ok := r.supply.Reserve(b); ok {
			r.firstCart = Order{Buyer: b, Reservation: cart}
			b.Client().Disconnect() // the user stays out of the pool
			return
		}
	}
	b.Close()
}

// RunLater has the first users of the run try again what must stay refused, and read what must stay true.
func (r *Runner) RunLater(ctx context.Context) {
	if len(r.firstOrders) == 0 {
		return
	}
	first := r.firstOrders[0].Placed
	r.env.WaitFor(ctx, FirstOrdersAge, first.End+MinAge)
	age := r.env.Now() - first.End
	// After an error, a node may have restarted and forgotten its tokens.
	sessionsLast := age < maxSessionAge && r.env.Progress.Errors.Load() == 0

	s := r.NewSeries(ctx, "the first users try again")
	for i, o := range r.firstOrders {
		if sessionsLast && (i == 0 || s.HasTime()) {
			s.Run("with the old token", func(t *T) { t.stillOrdered(t.Resume(o.Buyer), o) })
		}
	}
	if sessionsLast && r.firstCart.Buyer != nil {
		s.Run("with an old cart", func(t *T) { t.orderOldCart(r.firstCart) })
	}
	s.Run("after a new login", func(t *T) {
		o := r.firstOrders[0]
		b := t.Resume(o.Buyer)
		b.WithWrongPassword().SendLogin()
		b.Login()
		t.stillOrdered(b, o)
	})
	s.End(fmt.Sprintf("%v after their orders", age.Round(100*time.Millisecond)))
}

// stillOrdered checks that a user's order is unchanged, and is the only one that the user can have.
func (t *T) stillOrdered(b *buyer.Buyer, o Order) {
	b.ExpectAnyRefusal().Order(o.Reservation)
	t.RequireTaken(o.Reservation)
	t.RequireOrder(b, o.Placed, o.Reservation)
	second := t.reserveAfterOrder(b)
	b.Expect(history.OverLimit, history.SoldOut).Order(second)
}

func (t *T) orderOldCart(o Order) {
	if o.Buyer.MayHaveOrdered() {
		t.Skip("an earlier try may have ordered it")
	}
	b := t.Resume(o.Buyer)
	t.Buyer().Expect(history.NotOwner).Order(o.Reservation)
	// The sale may have sold its item out since.
	if placed := b.Allow(history.SoldOut).Order(o.Reservation); placed.OK() {
		t.RequireOrder(b, placed, o.Reservation)
	}
}

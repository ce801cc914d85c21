package check

import (
	"context"
	"fmt"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// Refusal is a request that must be refused, while a buyer has a reservation of one unit.
type Refusal struct {
	Name string
	Send func(t *T, b *buyer.Buyer, r buyer.Reservation)
}

// Refusals returns a scenario's own refusals, followed by those of every API.
func Refusals(api *history.API, own ...Refusal) []Refusal {
	all := slices.Clone(own)
	add := func(step history.Step, what string, send func(*T, *buyer.Buyer, buyer.Reservation)) {
		all = append(all, Refusal{api.Endpoint(step).Name + " with " + what, send})
	}
	for _, step := range slices.Backward(api.StepsUsing(history.VarReservation)) {
		add(step, "another user's token", func(t *T, _ *buyer.Buyer, r buyer.Reservation) {
			t.Buyer().Expect(history.NotOwner).Call(step, r)
		})
		add(step, "an unknown "+api.ReservationNoun, func(_ *T, b *buyer.Buyer, _ buyer.Reservation) {
			b.ExpectAnyRefusal().Call(step, buyer.NoReservation)
		})
		add(step, "a forged token", func(_ *T, b *buyer.Buyer, r buyer.Reservation) { b.WithToken(b.ForgeToken()).Call(step, r) })
	}
	for step, endpoint := range api.Endpoints {
		if endpoint.Body != "" {
			add(history.Step(step), "a malformed body", func(_ *T, b *buyer.Buyer, r buyer.Reservation) {
				b.WithBadBody(len(api.BadBodies)-1).ExpectAnyRefusal().Call(history.Step(step), r)
			})
		}
	}
	add(api.Step(history.Login), "a wrong password", func(_ *T, b *buyer.Buyer, _ buyer.Reservation) {
		b.WithWrongPassword().SendLogin()
	})
	return all
}

// RunRefusals sends each refusal, and verifies that it changed nothing.
func (r *Runner) RunRefusals(ctx context.Context, refusals []Refusal) {
	const minCases = 5 // on a slow server
	cases := []Check{
		{Name: "a second order", Run: (*T).afterSecondOrder},
		{Name: "an order of another user's " + r.env.API.ReservationNoun, Run: (*T).afterForeignOrder},
	}
	for _, refusal := range refusals {
		cases = append(cases, Check{Name: refusal.Name, Run: func(t *T) { t.afterRefusal(refusal) }})
	}
	s := r.NewSeries(ctx, "a refusal has no effect")
	passed := 0
	for i, c := range cases {
		if (i < minCases || s.HasTime()) && s.Run(c.Name, c.Run) {
			passed++
		}
	}
	s.End(fmt.Sprintf("%d of %d kinds", passed, len(cases)))
}

// afterRefusal verifies the token, the reservation and the user's right to order.
func (t *T) afterRefusal(refusal Refusal) {
	b := t.Buyer()
	r := t.Reserve(b)
	refusal.Send(t, b, r)
	t.RequireTaken(r)
	t.requireRoom(b, r)
	t.RequireOrder(b, b.Order(r), r)
}

// afterForeignOrder verifies that the user who was refused may still order.
func (t *T) afterForeignOrder() {
	b := t.Buyer()
	b.Expect(history.NotOwner).Order(t.Reserve(t.Buyer()))
	r := t.Reserve(b)
	t.RequireOrder(b, b.Order(r), r)
}

// afterSecondOrder verifies the first order, and a reservation that was made after it and refused.
func (t *T) afterSecondOrder() {
	b := t.Buyer()
	first := t.Reserve(b)
	placed := b.Order(first)
	second := t.reserveAfterOrder(b)
	requireNoSecondOrder(b, second)
	if t.env.API.Has(history.Release) {
		t.RequireTaken(second)
		b.Release(second)
	}
	t.RequireTaken(first)
	t.RequireOrder(b, placed, first)
}

// reserveAfterOrder skips the check if the server refuses reservations to a user who has ordered.
func (t *T) reserveAfterOrder(b *buyer.Buyer) buyer.Reservation {
	t.mayDecline = true
	defer func() { t.mayDecline = false }()
	return t.Reserve(b)
}

// RequireTaken checks that no one else can hold the items of a hold or an order. It does nothing for a cart.
func (t *T) RequireTaken(r buyer.Reservation) {
	if t.env.API.Policy.ReservationsHoldStock && !t.Ended() {
		t.Buyer().Expect(history.SoldOut).Open(r.Items[:r.Size()]...)
	}
}

// requireRoom checks that a cart has exactly the room that it should, and leaves it as it was. It does nothing for a hold.
func (t *T) requireRoom(b *buyer.Buyer, cart buyer.Reservation) {
	if !t.env.API.Has(history.Amend) {
		return
	}
	item, room := cart.Items[0], int64(t.env.API.Policy.MaxUnits-cart.Size())
	if op := b.Allow(history.SoldOut).Add(&cart, item, room); op.OK() { // a server may check the stock on an add
		b.Expect(history.TooManyUnits, history.SoldOut).Add(&cart, item, 1)
		b.Add(&cart, item, -room)
	}
}

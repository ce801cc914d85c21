package check

import (
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// CanLogIn checks that a login gives a token.
var CanLogIn = Check{Name: "login: gives the user's id, name and a token", Run: func(t *T) { t.Buyer() }}

// ListIsPrivate checks that a buyer cannot read the administrator's list.
var ListIsPrivate = Check{Name: "admin: shows a buyer no orders", Run: func(t *T) { requireNoOrdersShown(t, t.Buyer()) }}

// ListStaysPrivate repeats it after an audit, as a list that lags may have been empty the first time.
var ListStaysPrivate = Check{Name: ListIsPrivate.Name + " after the sale", Run: ListIsPrivate.Run}

// All returns the checks of every API, with a scenario's own among them. Those that order come
// last, since some others need a server that has sold nothing.
func All(api *history.API, own []Check) []Check {
	checks := append([]Check{
		CanLogIn,
		{Name: "login: refuses a wrong name or password", Run: wrongCredentials},
		{Name: "login: refuses a password that is nearly right", Run: nearMissPasswords, Once: true},
		{Name: "login: tokens cannot be guessed", Run: guessableTokens},
		{Name: "token: a part of one is refused, and so is an id", Run: partsOfTokens, Once: true},
		{Name: "token: one that is edited to name another user is refused", Run: editedTokens, Once: true},
	}, own...)
	add := func(step history.Step, name string, run func(*T, history.Step)) {
		checks = append(checks, Check{Name: api.Endpoint(step).Name + ": " + name, Run: func(t *T) { run(t, step) }})
	}
	for step, endpoint := range api.Endpoints {
		if endpoint.Body != "" {
			add(history.Step(step), "refuses an empty or malformed body", badBodies)
		}
	}
	for step, endpoint := range api.Endpoints {
		if endpoint.Kind != history.Login {
			add(history.Step(step), "refuses a missing or forged token", badTokens)
		}
	}
	for _, step := range api.StepsUsing(history.VarReservation) {
		add(step, "refuses an unknown "+api.ReservationNoun, unknownReservation)
		add(step, "refuses another user's "+api.ReservationNoun, foreignReservation)
	}
	return append(checks,
		Check{Name: "order: reads back with its id, items and total", Run: orderReadsBack, Orders: true},
		Check{Name: "bodies: their keys may come in any order, with spaces", Run: reformattedBodies, Once: true},
		Check{Name: "order: refuses a user's second", Run: secondOrder, Orders: true},
		Check{Name: "orders: a new user has none", Run: noOrdersYet},
		Check{Name: "nodes: share tokens, " + api.ReservationNoun + "s and orders", Run: acrossNodes, Orders: true},
		ListIsPrivate)
}

func badBodies(t *T, step history.Step) {
	b := t.Buyer()
	r := t.Reserve(b)
	for i := range t.env.API.BadBodies {
		b.WithBadBody(i).Call(step, r)
	}
}

func badTokens(t *T, step history.Step) {
	b := t.Buyer()
	r := t.Reserve(b)
	for _, token := range []string{"", b.ForgeToken()} {
		b.WithToken(token)
		if t.env.API.Endpoint(step).Kind == history.ListAll {
			requireNoOrdersShown(t, b)
		} else {
			b.Call(step, r)
		}
	}
}

// requireNoOrdersShown asks for the administrator's list. Anyone else may get any reply that has no orders.
func requireNoOrdersShown(t *T, b *buyer.Buyer) {
	orders, _ := b.ExpectAnything().ProbeListAll()
	t.Require(len(orders) == 0, "a reply that shows no orders")
}

func unknownReservation(t *T, step history.Step) {
	t.Buyer().Expect(history.UnknownReservation).Call(step, buyer.NoReservation)
}

func foreignReservation(t *T, step history.Step) {
	other := t.Buyer()
	theirs := t.Reserve(t.Buyer())
	other.Expect(history.NotOwner).Call(step, theirs)
}

func noOrdersYet(t *T) {
	orders, _ := t.Buyer().ListOwn()
	t.Require(len(orders) == 0, "an empty list")
}

func orderReadsBack(t *T) {
	b := t.Buyer()
	r := t.Reserve(b)
	b.ListOwn() // a server may cache the empty list
	t.RequireOrder(b, b.Order(r), r)
}

func reformattedBodies(t *T) {
	b := t.guest()
	b.Reformat = true
	b.Login()
	r := t.Reserve(b)
	placed := b.Order(r)
	b.Reformat = false
	t.RequireOrder(b, placed, r)
}

func secondOrder(t *T) {
	b := t.Buyer()
	older, newer := t.Reserve(b), t.Reserve(b)
	placed := b.Order(newer)
	requireNoSecondOrder(b, older)
	t.RequireTaken(newer)
	t.RequireOrder(b, placed, newer)
}

// requireNoSecondOrder tries twice, as the first refusal may give the user back the right to order.
func requireNoSecondOrder(b *buyer.Buyer, second buyer.Reservation) {
	for range 2 {
		// The first order may have ended this reservation, or taken the last unit.
		b.Expect(history.OverLimit, history.UnknownReservation, history.Expired, history.SoldOut).Order(second)
	}
}

func acrossNodes(t *T) {
	nodes := t.env.Nodes()
	b := t.Buyer()
	nextNode := func() { b.Node = nodes[(slices.Index(nodes, b.Node)+1)%len(nodes)] }
	nextNode()
	r := t.Reserve(b)
	nextNode()
	placed := b.Order(r)
	nextNode()
	t.RequireOrder(b, placed, r)
}

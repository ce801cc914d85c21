package check

import (
	"bytes"
	"slices"
	"strconv"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// CanLogIn checks that a login gives a token.
var CanLogIn = Check{Name: "login: gives the user's id, name and a token", Run: func(t *T) { t.Buyer() }}

// ListIsPrivate checks that a buyer cannot read the administrator's list.
var ListIsPrivate = Check{Name: "admin: shows a buyer no orders", Run: func(t *T) { requireNoOrdersShown(t, t.Buyer()) }}

// All returns the checks of every API, with a scenario's own among them. Those that order come
// last, since some others need a server that has sold nothing.
func All(api *history.API, own []Check) []Check {
	checks := append([]Check{
		CanLogIn,
		{Name: "login: refuses a wrong name or password", Run: wrongCredentials},
		{Name: "login: tokens cannot be guessed", Run: guessableTokens},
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
		Check{Name: "order: refuses a user's second", Run: secondOrder, Orders: true},
		Check{Name: "orders: a new user has none", Run: noOrdersYet},
		Check{Name: "nodes: share tokens, " + api.ReservationNoun + "s and orders", Run: acrossNodes, Orders: true},
		ListIsPrivate)
}

func wrongCredentials(t *T) {
	b := t.guest()
	name, password := b.User.Name, b.User.Password
	b.AsProbe(history.BadLogin).WithCredentials(name, password+"x").Expect(history.WrongPassword).SendLogin()
	b.AsProbe(history.BadLogin).WithCredentials(name+"_nobody", password).Expect(history.WrongPassword).SendLogin()
}

func guessableTokens(t *T) {
	const (
		sample = 5
		// minLength is the shortest name or password that a random token does not hold by chance.
		minLength = 4
	)
	var buyers []*buyer.Buyer
	var token []byte
	allHaveName, allHavePassword, allHaveID := true, true, true
	for range sample {
		b := t.guest()
		b.ComparingToken(token).Login()
		buyers = append(buyers, b)
		token = b.Session.Token()
		name, password := b.User.Name, b.User.Password
		t.Require(!slices.Contains([]string{string(userID(b)), name, password}, string(token)), "a token that is not the user's id, name or password")
		allHaveName = allHaveName && len(name) >= minLength && bytes.Contains(token, []byte(name))
		allHavePassword = allHavePassword && len(password) >= minLength && bytes.Contains(token, []byte(password))
		allHaveID = allHaveID && bytes.Contains(token, userID(b))
	}
	t.Require(!allHaveName && !allHavePassword, "tokens that do not contain the user's name or password")
	if !allHaveID { // a random token holds a short id now and then
		return
	}
	for i, b := range buyers[1:] {
		swapped := bytes.ReplaceAll(b.Session.Token(), userID(b), userID(buyers[i]))
		op := b.WithToken(string(swapped)).AsProbe(history.Unchecked).ExpectAnything().Call(t.env.API.Step(history.Browse), buyer.Reservation{})
		t.Require(!op.OK(), "a refusal: the token is another user's, with this user's id swapped in")
	}
}

func userID(b *buyer.Buyer) []byte { return strconv.AppendInt(nil, int64(b.User.ID), 10) }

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
	t.RequireOrder(b, b.Order(r), r)
}

func secondOrder(t *T) {
	b := t.Buyer()
	older, newer := t.Reserve(b), t.Reserve(b)
	placed := b.Order(newer)
	// That order may have ended the other reservation, or taken the last unit.
	b.Expect(history.OverLimit, history.UnknownReservation, history.SoldOut).Order(older)
	t.RequireOrder(b, placed, newer)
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

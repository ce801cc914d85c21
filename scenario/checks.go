package scenario

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

// Checks runs the functional checks, and reports whether the run should go on. By default it goes
// on after failed checks, if a buyer can still buy: the races may find something worse.
func (r *Run) Checks(ctx context.Context) bool {
	r.enter(history.Checks)
	defer r.recordWrongMessages()
	failed, buyingWorks := false, false
	for _, c := range r.allChecks() {
		if !r.AwaitServer(ctx) {
			return false
		}
		result := r.Try(ctx, c)
		failed = failed || result.Status == history.CheckFailed
		// If ordinary requests time out, each further check would take as long and tell nothing new.
		hung := result.Status == history.CheckFailed && r.timedOut(result.Op)
		if !buyingWorks && (hung || r.slowReply.Load() > 0) {
			if !r.canBuy(ctx) {
				return false
			}
			buyingWorks = true
		}
	}
	r.recordWrongMessages()
	if !r.Settings.KeepGoing && r.violated() {
		r.Note("The run ended at the failed checks, as --keep-going=false asks.")
		return false
	}
	if failed && r.Progress.Orders.Load() == 0 && !r.canBuy(ctx) {
		return false
	}
	return r.AwaitServer(ctx)
}

// canBuy reports whether one of a few buyers gets an order. If none does, it records why the run ends.
func (r *Run) canBuy(ctx context.Context) bool {
	const tries = 3
	for range tries {
		if !r.AwaitServer(ctx) {
			return false
		}
		if r.buyOne() {
			return true
		}
	}
	if slow := time.Duration(r.slowReply.Load()); slow > 0 {
		r.doubt(fmt.Sprintf("A request took %v with no load, so no buyer can buy within the --timeout of %v. Raise it.",
			slow.Round(100*time.Millisecond), r.Settings.Timeout))
	} else {
		r.Note("The run ended at the failed checks, as no buyer can place an order.")
	}
	return false
}

func (r *Run) buyOne() bool {
	b := r.Buyer()
	if b == nil {
		return false
	}
	defer b.Leave()
	if !b.Login() {
		return false
	}
	basket, filled := r.sale.Fill(b)
	if !filled {
		return false
	}
	op := b.Order(basket)
	return op.OK()
}

func (r *Run) violated() (yes bool) {
	r.Recorder.With(func(h *history.History) {
		yes = slices.ContainsFunc(r.config.Oracle(h), func(b Breach) bool { return b.Violation })
	})
	return yes
}

// allChecks puts those that order last, as some of the sale's own need a shop that has sold nothing.
func (r *Run) allChecks() []Check {
	basket := r.shape.Basket
	checks := []Check{
		{Name: "login: gives the user's id, name and a token", Run: func(t *Trial) { t.Buyer() }},
		{Name: "login: refuses a wrong name or password", Run: wrongCredentials},
		{Name: "login: tokens cannot be guessed", Run: guessableTokens},
	}
	checks = append(checks, r.sale.Checks()...)
	for _, step := range []wire.Step{wire.Login, r.shape.BodyStep, wire.Order} {
		checks = append(checks, Check{Name: step.String() + ": refuses an empty or malformed body", Run: badBodies(step)})
	}
	for _, step := range r.steps() {
		checks = append(checks, Check{Name: step.String() + ": refuses a missing or forged token", Run: badTokens(step)})
	}
	for _, step := range []wire.Step{r.shape.BasketStep, wire.Order} {
		checks = append(checks,
			Check{Name: step.String() + ": refuses an unknown " + basket, Run: unknownBasket(step)},
			Check{Name: step.String() + ": refuses another user's " + basket, Run: foreignBasket(step)})
	}
	return append(checks,
		Check{Name: "order: reads back with its id, items and total", Run: orderReadsBack, Sells: true},
		Check{Name: "order: refuses a user's second", Run: secondOrder, Sells: true},
		Check{Name: "orders: a new user has none", Run: noOrdersYet},
		Check{Name: "nodes: share tokens, " + basket + "s and orders", Run: acrossNodes, Sells: true},
		listIsPrivate)
}

func wrongCredentials(t *Trial) {
	b := t.Stranger()
	name, password := b.User.Name, b.User.Password
	b.Expecting(wire.AuthFail).login(name, password+"x", history.BadLogin, nil)
	b.Expecting(wire.AuthFail).login(name+"_nobody", password, history.BadLogin, nil)
}

func guessableTokens(t *Trial) {
	const sample = 5
	var buyers []*Buyer
	var neighbour []byte
	withName, withPassword, withID := 0, 0, 0
	for range sample {
		b := t.Stranger()
		b.login(b.User.Name, b.User.Password, 0, neighbour)
		id := strconv.Itoa(int(b.User.ID))
		t.Require(!slices.Contains([]string{id, b.User.Name, b.User.Password}, string(b.token)),
			"a token that is not the user's id, name or password")
		for count, part := range map[*int]string{&withName: b.User.Name, &withPassword: b.User.Password, &withID: id} {
			// Any random token may hold a name or a password of a letter or two.
			if bytes.Contains(b.token, []byte(part)) && (len(part) >= shortestSecret || count == &withID) {
				*count++
			}
		}
		buyers, neighbour = append(buyers, b), b.token
	}
	t.Require(withName < sample && withPassword < sample, "tokens that do not contain the user's name or password")
	// A random token holds a short id now and then. Only ones that always do are built from it.
	for i := 1; i < sample && withID == sample; i++ {
		b, own, other := buyers[i], strconv.Itoa(int(buyers[i].User.ID)), strconv.Itoa(int(buyers[i-1].User.ID))
		b.Unspecified().next.probe, b.next.token = history.Unchecked, string(bytes.ReplaceAll(b.token, []byte(own), []byte(other)))
		op := t.call(b, t.shape.Steps[0], Basket{})
		t.Require(!op.OK(), "a refusal: the token is another user's, with this user's id swapped in")
	}
}

func badBodies(step wire.Step) func(*Trial) {
	return func(t *Trial) {
		b := t.Buyer()
		basket := t.Basket(b)
		for i := range wire.BadBodies {
			t.call(b.withBadBody(i), step, basket)
		}
	}
}

func badTokens(step wire.Step) func(*Trial) {
	return func(t *Trial) {
		b := t.Buyer()
		basket := t.Basket(b)
		for _, token := range []string{"", b.forgery()} {
			b.withToken(token)
			if step != wire.Admin {
				t.call(b, step, basket)
				continue
			}
			// What anyone but the administrator gets there is open, so long as it is no order.
			orders, _ := b.Unspecified().peekAtAllOrders()
			t.Require(len(orders) == 0, "a reply that shows no orders")
		}
	}
}

func unknownBasket(step wire.Step) func(*Trial) {
	return func(t *Trial) { t.call(t.Buyer().Expecting(t.shape.NotFound), step, NoBasket) }
}

func foreignBasket(step wire.Step) func(*Trial) {
	return func(t *Trial) {
		thief := t.Buyer()
		theirs := t.Basket(t.Buyer())
		t.call(thief.Expecting(t.shape.NotYours), step, theirs)
	}
}

func noOrdersYet(t *Trial) {
	orders, _ := t.Buyer().Orders()
	t.Require(len(orders) == 0, "an empty list")
}

func orderReadsBack(t *Trial) {
	b := t.Buyer()
	basket := t.Basket(b)
	t.RequireOrder(b, b.Order(basket), basket)
}

// RequireOrder reads the buyer's orders, and fails the trial unless they are just the one given.
func (t *Trial) RequireOrder(b *Buyer, placed history.Op, basket Basket) {
	want, total := map[int32]int32{}, int64(0)
	for _, item := range basket.Items[:basket.Size()] {
		want[item]++
		total += t.sale.Price(item)
	}
	orders := b.ReadBack()
	right := len(orders) == 1 && orders[0].ID == placed.ID && orders[0].Total == total
	if right {
		got := map[int32]int32{}
		for _, item := range orders[0].Lines {
			got[item.Item] += item.Count
		}
		maps.DeleteFunc(got, func(_, count int32) bool { return count == 0 })
		right = maps.Equal(got, want)
	}
	t.Require(right, fmt.Sprintf("one order, with the id that was acknowledged, one unit each of %v and a total of %d",
		basket.Items[:basket.Size()], total))
}

func secondOrder(t *Trial) {
	b := t.Buyer()
	first, second := t.Basket(b), t.Basket(b)
	placed := b.Order(second)
	// The first order may have ended the other basket, or taken the last unit.
	b.Expecting(wire.OrderOutOfLimit, t.shape.NotFound, t.shape.SoldOut).Order(first)
	t.RequireOrder(b, placed, second)
}

func acrossNodes(t *Trial) {
	nodes := t.Nodes()
	b := t.Buyer()
	hop := func() { b.Node = nodes[(slices.Index(nodes, b.Node)+1)%len(nodes)] }
	hop()
	basket := t.Basket(b)
	hop()
	placed := b.Order(basket)
	hop()
	t.RequireOrder(b, placed, basket)
}

// listIsPrivate runs again after the audit, when even a lagging list has orders to give away.
var listIsPrivate = Check{Name: "admin: shows a buyer no orders", Run: func(t *Trial) {
	orders, _ := t.Buyer().Unspecified().peekAtAllOrders()
	t.Require(len(orders) == 0, "a reply that shows no orders")
}}

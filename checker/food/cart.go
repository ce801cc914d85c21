package food

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// story returns what was done to a cart, up to the end of a request.
func story(u *checker.User, upTo *history.Op) []*history.Op {
	return u.Where(func(op *history.Op) bool { return op.Ref == upTo.Ref && op.Probe == 0 && op.Start <= upTo.End })
}

// touchedByOrder reports whether an order may have emptied or closed the cart before op ended.
func touchedByOrder(u *checker.User, op *history.Op) bool {
	return slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
		return o != op && o.Step == wire.Order && o.Probe == 0 && o.Start <= op.End &&
			(o.Ref == op.Ref || o.Outcome() != history.Refused)
	})
}

// overfilled fires CartLimit if, once an add was acknowledged, its cart certainly held too much.
func (r *referee) overfilled(u *checker.User, add *history.Op) {
	units := count(add)
	for _, op := range u.Ops {
		if changes(op, add) && (count(op) < 0 || op.Done() && op.End <= add.End) {
			units += count(op)
		}
	}
	if units <= wire.CartLimit || count(add) <= 0 || touchedByOrder(u, add) {
		return
	}
	r.Accuse(CartLimit, u, add, func() checker.Proof {
		summary := fmt.Sprintf("User %d's cart accepted %d units.", u.ID, units)
		if add.Count() > wire.CartLimit {
			summary = fmt.Sprintf("User %d's cart accepted a count of %d.", u.ID, add.Count())
		}
		return checker.Proof{Summary: summary, Ops: story(u, add)}
	})
}

// refused fires FalseRefusal for a plain add or order that the cart had room for.
func (r *referee) refused(u *checker.User, op *history.Op) {
	if op.Step != wire.Add && op.Step != wire.Order || touchedByOrder(u, op) {
		return
	}
	held := r.contents(u, op)
	if op.Step == wire.Add && (count(op) < 1 || held.mostUnits()+count(op) > wire.CartLimit) || op.Step == wire.Order && !held.plain() {
		return
	}
	switch op.Refusal { //nolint:exhaustive // the rest are not about the cart
	case wire.CartNotFound:
		r.FalselyRefused(u, op, "a cart that exists")
	case wire.FoodNotFound:
		r.FalselyRefused(u, op, "a food that exists")
	case wire.FoodOutOfLimit:
		// Adds that overlap may count against each other for a moment, even if all are then refused.
		if held.mostUnits() <= wire.CartLimit && !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
			return o != op && o.Step == wire.Add && o.Refusal != 0 && o.Start <= op.End && o.End >= op.Start
		}) {
			r.FalselyRefused(u, op, "a cart with room")
		}
	}
}

func (r *referee) odd(u *checker.User, order *history.Op, what string) {
	r.Accuse(checker.OddOrder, u, order, func() checker.Proof {
		return checker.Proof{Summary: fmt.Sprintf("User %d ordered %s.", u.ID, what), Ops: story(u, order)}
	})
}

// Mismatch holds the net count of each food to what the cart can have held.
func (r *referee) Mismatch(u *checker.User, order *history.Op, items []history.Item) string {
	var buffer [4]amount
	shown, held := net(items, buffer[:0]), r.contents(u, order)
	for _, a := range held {
		n := int64(0)
		if i := slices.IndexFunc(shown, func(s amount) bool { return s.food == a.food }); i >= 0 {
			n = shown[i].least
		}
		switch {
		case n >= a.least && n <= a.most:
		case a.least == a.most:
			return fmt.Sprintf("the cart held %d of food %d", a.least, a.food)
		default:
			return fmt.Sprintf("the cart held from %d to %d of food %d", a.least, a.most, a.food)
		}
	}
	for _, s := range shown {
		if s.least != 0 && !slices.ContainsFunc(held, func(a amount) bool { return a.food == s.food }) {
			return fmt.Sprintf("food %d was never in the cart", s.food)
		}
	}
	if !shown.plain() {
		r.odd(u, order, r.Contents(items))
	}
	return ""
}

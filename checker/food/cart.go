package food

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// touchedByOrder reports whether an order may have emptied or closed the cart before op ended.
func touchedByOrder(u *checker.User, op *history.Op) bool {
	return slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
		return o != op && o.Kind == history.Order && o.Probe == 0 && checker.MayPrecede(o, op) &&
			(o.Purchase == op.Purchase || o.Outcome() != history.Failed)
	})
}

// leastAfter returns the fewest units that a cart can have held once an add was acknowledged.
func leastAfter(u *checker.User, add *history.Op) int64 {
	units := count(add)
	for _, op := range u.Ops {
		if changes(op, add) && (count(op) < 0 || op.OK() && op.End <= add.End) {
			units += count(op)
		}
	}
	return units
}

// overfilled fires CartLimit if, once an add was acknowledged, its cart certainly held too much.
func (r *referee) overfilled(u *checker.User, add *history.Op) {
	units := leastAfter(u, add)
	if units <= maxUnits || count(add) <= 0 || touchedByOrder(u, add) {
		return
	}
	r.Accuse(CartLimit, u, add, func() checker.Proof {
		summary := fmt.Sprintf("User %d's cart accepted %d units.", u.ID, units)
		if add.Count() > maxUnits {
			summary = fmt.Sprintf("User %d's cart accepted a count of %d.", u.ID, add.Count())
		}
		return checker.Proof{Summary: summary, Ops: u.Story(add)}
	})
}

// refused fires FalseRefusal for a plain add or order that the cart had room for.
func (r *referee) refused(u *checker.User, op *history.Op) {
	if touchedByOrder(u, op) {
		return
	}
	held := r.contents(u, op)
	if op.Kind == history.Amend && (count(op) < 1 || held.mostUnits()+count(op) > maxUnits) || op.Kind == history.Order && !held.plain() {
		return
	}
	switch op.Reason { //nolint:exhaustive // the rest are not about the cart
	case history.UnknownReservation:
		r.FalselyRefused(u, op, "a cart that exists")
	case history.NotOwner:
		r.FalselyRefused(u, op, "the user's own cart")
	case history.UnknownItem:
		r.FalselyRefused(u, op, "a food that exists")
	case history.TooManyUnits:
		// Adds that overlap may count against each other for a moment, even if all are then refused.
		if op.Kind == history.Amend && !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
			return o != op && o.Kind == history.Amend && o.Refused() && checker.MayPrecede(o, op) && !checker.Precedes(o, op)
		}) {
			r.FalselyRefused(u, op, "a cart with room")
		}
	}
}

func (r *referee) odd(u *checker.User, order *history.Op, what string) {
	r.Accuse(checker.OddOrder, u, order, func() checker.Proof {
		return checker.Proof{Summary: fmt.Sprintf("User %d ordered %s.", u.ID, what), Ops: u.Story(order)}
	})
}

// Mismatch holds the net count of each food to what the cart can have held.
func (r *referee) Mismatch(u *checker.User, order *history.Op, items []history.OrderLine) checker.Flaw {
	r.net = checker.Net(items, r.net)
	flaw := r.contents(u, order).mismatch(r.net)
	if flaw == "" || slices.ContainsFunc(u.Ops, func(op *history.Op) bool {
		// A count that overflowed is one fault, which CartLimit has reported.
		return changes(op, order) && op.OK() && count(op) > maxUnits && leastAfter(u, op) > maxUnits && !touchedByOrder(u, op)
	}) {
		return checker.Flaw{}
	}
	if unitsIn(r.net) < r.held.leastUnits() && addsRaced(u, order) {
		return checker.Flaw{Text: flaw, Advice: lostUpdate}
	}
	return checker.Flaw{Text: flaw}
}

var lostUpdate = checker.Advice{
	Cause: "A lost update: adds that ran at the same time each read the cart and wrote it back, so one overwrote another.",
	Cure:  "Change the cart in one atomic step (HINCRBY, one Lua script, or a lock on the cart).",
}

// addsRaced reports whether two adds to an order's cart were in flight together, and both succeeded.
func addsRaced(u *checker.User, order *history.Op) bool {
	adds := u.Where(func(op *history.Op) bool { return changes(op, order) && op.OK() })
	for i := 1; i < len(adds); i++ {
		if !checker.Precedes(adds[i-1], adds[i]) {
			return true
		}
	}
	return false
}

func unitsIn(net []checker.Units) (units int64) {
	for _, row := range net {
		units += row.Count
	}
	return units
}

func (c contents) mismatch(shown []checker.Units) string {
	for _, a := range c {
		n := int64(0)
		if i := slices.IndexFunc(shown, func(s checker.Units) bool { return s.ID == a.food }); i >= 0 {
			n = shown[i].Count
		}
		switch {
		case n >= a.least && n <= a.most:
		case a.least == a.most:
			return fmt.Sprintf("the cart held %d × food %d", a.least, a.food)
		default:
			return fmt.Sprintf("the cart held from %d to %d × food %d", a.least, a.most, a.food)
		}
	}
	for _, s := range shown {
		if !slices.ContainsFunc(c, func(a amount) bool { return a.food == s.ID }) {
			return fmt.Sprintf("food %d was not in the cart", s.ID)
		}
	}
	return ""
}

// inspect fires the rules that an order's own rows can break. The request may be nil.
func (r *referee) inspect(u *checker.User, order *history.Op, listed *history.ListedOrder, net []checker.Units) {
	units := unitsIn(net)
	odd := len(net) == 0 || slices.ContainsFunc(net, func(row checker.Units) bool { return row.Count < 0 })
	if units > maxUnits {
		r.Accuse(CartLimit, u, nil, func() checker.Proof { return u.Proof("User %d's order holds %d units.", u.ID, units) })
	}
	if odd && order != nil && !u.Tainted && r.contents(u, order).mismatch(net) == "" {
		r.odd(u, order, r.Contents(listed.Lines))
	}
}

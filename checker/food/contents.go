package food

import (
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// amount is the fewest and the most units of a food that a cart can have held.
type amount struct {
	food        int32
	least, most int64
}

// contents is all that a cart can have held at some moment.
type contents []amount

// count returns an add's count, cut to a size at which sums cannot overflow.
func count(add *history.Op) int64 { return max(-1<<40, min(add.Count(), 1<<40)) }

func (c *contents) of(food int32) *amount {
	for i := range *c {
		if (*c)[i].food == food {
			return &(*c)[i]
		}
	}
	*c = append(*c, amount{food: food})
	return &(*c)[len(*c)-1]
}

// changes reports whether op is an add that may have changed the cart before `at` took effect.
func changes(op, at *history.Op) bool {
	return op != at && op.Kind == history.Amend && op.Purchase == at.Purchase && op.Probe == 0 && op.Outcome() != history.Failed &&
		checker.MayPrecede(op, at)
}

// contents works out what a cart held when a request to it took effect. The result is valid until
// the next call.
//
// An add is in it for certain if it was acknowledged beforehand; one that is unknown or overlaps
// may be. Taking out more than is there may have been ignored, stopped at zero or counted below it.
func (r *referee) contents(u *checker.User, at *history.Op) contents {
	emptied := lastToEmpty(u, at)
	certain := func(op *history.Op) bool {
		return checker.Precedes(op, at) && (emptied == nil || checker.Precedes(emptied, op))
	}
	c := r.held[:0]
	for _, op := range u.Ops {
		if changes(op, at) && !certain(op) {
			a := c.of(op.Item())
			a.least, a.most = a.least+min(0, count(op)), a.most+max(0, count(op))
		}
	}
	for _, op := range u.Ops {
		if !changes(op, at) || !certain(op) {
			continue
		}
		a, n := c.of(op.Item()), count(op)
		if a.least += n; n > 0 || a.least >= 0 && alone(u, op) {
			a.most += n
		}
	}
	r.held = c
	return c
}

// lastToEmpty returns the last other order that may have emptied the cart before a request, or nil.
// The API does not say whether an order that fails leaves the cart as it was.
func lastToEmpty(u *checker.User, at *history.Op) (last *history.Op) {
	for _, o := range u.Ops {
		switch {
		case o == at || o.Kind != history.Order || o.Purchase != at.Purchase || o.Probe != 0 || !checker.MayPrecede(o, at):
		case o.Outcome() == history.Unknown:
			return o
		case o.Reason != history.SoldOut && o.Phase != history.Exploration:
		case last == nil || o.End >= last.End:
			last = o
		}
	}
	return last
}

// alone reports whether no other add to the cart can have acted while this one was under way.
func alone(u *checker.User, add *history.Op) bool {
	return !slices.ContainsFunc(u.Ops, func(o *history.Op) bool { return changes(o, add) && o.OK() && !checker.Precedes(o, add) })
}

func (c contents) certainlyEmpty() bool {
	return !slices.ContainsFunc(c, func(a amount) bool { return a.most > 0 })
}

// plain reports whether the cart certainly held something, and nothing below zero.
func (c contents) plain() bool {
	return !slices.ContainsFunc(c, func(a amount) bool { return a.least < 0 }) &&
		slices.ContainsFunc(c, func(a amount) bool { return a.least > 0 })
}

func (c contents) leastUnits() (units int64) {
	for _, a := range c {
		units += a.least
	}
	return units
}

func (c contents) mostUnits() (units int64) {
	for _, a := range c {
		units += max(0, a.most)
	}
	return units
}

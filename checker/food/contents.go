package food

import (
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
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
	return op != at && op.Step == wire.Add && op.Ref == at.Ref && op.Probe == 0 && op.Outcome() != history.Refused &&
		(op.Start <= at.End || at.Outcome() == history.Unknown)
}

// contents works out what a cart held when a request to it took effect. The result is valid until
// the next call.
//
// An add is in it for certain if it was acknowledged beforehand; one that is unknown or overlaps
// may be. Taking out more than is there may have been ignored, stopped at zero or counted below it.
func (r *referee) contents(u *checker.User, at *history.Op) contents {
	// The API does not say whether an order that fails leaves the cart as it was.
	kept := !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
		return o != at && o.Step == wire.Order && o.Ref == at.Ref && o.Probe == 0 && o.Start <= at.End &&
			(o.Refusal == wire.FoodOutOfStock || o.Outcome() == history.Unknown || o.Phase == history.Exploration)
	})
	certain := func(op *history.Op) bool { return kept && op.Done() && op.End <= at.Start }
	c := r.scratch[:0]
	for _, op := range u.Ops {
		if changes(op, at) && !certain(op) {
			a := c.of(op.Args[0])
			a.least, a.most = a.least+min(0, count(op)), a.most+max(0, count(op))
		}
	}
	var settled time.Duration
	for i, op := range u.Ops {
		if !changes(op, at) || !certain(op) {
			continue
		}
		a, n := c.of(op.Args[0]), count(op)
		alone := op.Start >= settled && (i+1 == len(u.Ops) || u.Ops[i+1].Start >= op.End)
		if a.least += n; n > 0 || alone && a.least >= 0 {
			a.most += n
		}
		settled = max(settled, op.End)
	}
	r.scratch = c
	return c
}

func (c contents) certainlyEmpty() bool {
	return !slices.ContainsFunc(c, func(a amount) bool { return a.most > 0 })
}

// plain reports whether the cart certainly held something, and nothing below zero.
func (c contents) plain() bool {
	return !slices.ContainsFunc(c, func(a amount) bool { return a.least < 0 }) &&
		slices.ContainsFunc(c, func(a amount) bool { return a.least > 0 })
}

func (c contents) mostUnits() (units int64) {
	for _, a := range c {
		units += max(0, a.most)
	}
	return units
}

// net sums the rows of an order by food. Its amounts are exact.
func net(items []history.Item, c contents) contents {
	const fewRows = 16
	if len(items) > fewRows {
		// Sorted, the rows of a food lie together, and a hostile list costs no more than its size.
		items = slices.SortedFunc(slices.Values(items), func(a, b history.Item) int { return int(int64(a.ID) - int64(b.ID)) })
	}
	for _, item := range items {
		tail := c[max(0, len(c)-fewRows):]
		i := slices.IndexFunc(tail, func(a amount) bool { return a.food == item.ID })
		if i < 0 {
			c = append(c, amount{item.ID, int64(item.Count), int64(item.Count)})
		} else {
			tail[i].least += int64(item.Count)
			tail[i].most += int64(item.Count)
		}
	}
	return c
}

package checker

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/history"
)

// mostKnown bounds how many of one user's orders are looked into. A second is already a violation.
const mostKnown = 16

// knownOrder is one of a user's orders, as it was shown. If it changed, the largest form is kept.
type knownOrder struct {
	*history.ListedOrder
	read    *history.Op
	request *history.Op // nil if none accounts for it
	right   bool
	// These are made when first needed.
	net   []Units
	units int64
}

// Units is the net count of one food or seat in an order.
type Units struct {
	ID    int32
	Count int64
}

// Net sums an order's rows by id, in order of id, and drops the sums of zero. It overwrites buffer.
func Net(items []history.OrderLine, buffer []Units) []Units {
	rows := buffer[:0]
	for _, item := range items {
		rows = append(rows, Units{item.Item, int64(item.Count)})
	}
	slices.SortFunc(rows, func(a, b Units) int { return cmp.Compare(a.ID, b.ID) })
	sums := rows[:0]
	for _, row := range rows {
		if last := len(sums) - 1; last >= 0 && sums[last].ID == row.ID {
			sums[last].Count += row.Count
		} else {
			sums = append(sums, row)
		}
	}
	return slices.DeleteFunc(sums, func(s Units) bool { return s.Count == 0 })
}

// afterPreflight leaves out the logins that the preflight tries, some as users of a worker that is later lost.
func afterPreflight(op *history.Op) bool { return op.Phase != history.Preflight }

// shown checks an order that a reply showed as the user's, and reports whether it is right.
func (c *Case) shown(u *User, o *history.ListedOrder, read *history.Op) bool {
	if k := u.knows(o.ID); k != nil {
		c.unchanged(u, k, o, read)
		return k.right
	}
	if len(u.known) == mostKnown {
		return false
	}
	k := knownOrder{ListedOrder: o, read: read, request: u.given(o.ID), right: true}
	switch {
	case u.Tainted || c.Partial && !slices.ContainsFunc(u.Ops, afterPreflight):
	case k.request == nil && !c.mayBeUnanswered(u, o, read):
		k.right = false
	default:
		k.request, k.right = c.asOrdered(u, o, read, k.request != nil)
	}
	u.known = append(u.known, k)
	return k.right
}

func (u *User) knows(id uint64) *knownOrder {
	for i := range u.known {
		if u.known[i].ID == id {
			return &u.known[i]
		}
	}
	return nil
}

// unchanged holds an order to how it was shown before. An add that raced it may be in it or not,
// but not first one and then the other.
func (c *Case) unchanged(u *User, k *knownOrder, o *history.ListedOrder, read *history.Op) {
	if k.Total == o.Total && slices.Equal(k.Lines, o.Lines) {
		return
	}
	if k.net == nil {
		k.net, k.units = Net(k.Lines, []Units{}), unitsIn(k.Lines)
	}
	net := Net(o.Lines, nil)
	if k.Total == o.Total && slices.Equal(k.net, net) {
		return
	}
	if !u.Tainted && !u.twice { // a second order may have been stored over the first
		k.right = false
		c.Accuse(WrongOrder, u, read, func() Proof {
			return u.Proof("User %d's order changed: it is shown both as %s (total %d) and as %s (total %d).",
				u.ID, c.Contents(k.Lines), k.Total, c.Contents(o.Lines), o.Total).with(k.read, read)
		})
	}
	if units := unitsIn(o.Lines); units > k.units {
		k.ListedOrder, k.read, k.net, k.units = o, read, net, units
	}
}

func unitsIn(items []history.OrderLine) (units int64) {
	for _, item := range items {
		units += int64(item.Count)
	}
	return units
}

// mayBeUnanswered judges an order whose id the user was never told. It reports whether a request
// that got no answer can have placed it.
func (c *Case) mayBeUnanswered(u *User, o *history.ListedOrder, read *history.Op) bool {
	rule, what := PhantomOrder, "never ordered"
	switch {
	case len(u.Orders) == 0:
		if slices.ContainsFunc(u.Ops, func(op *history.Op) bool { return op.Kind == history.Order && op.Probe == 0 }) {
			what = "was refused"
		}
	case u.acked != nil && len(u.Orders) == 1 && !c.lists(u, u.acked.ID):
		rule, what = WrongOrder, "was told another id for it"
	case u.acked != nil || len(u.known) > 0:
		rule, what = DoubleOrder, "already has another"
	default:
		first := c.firstListed(o.ID)
		if first == nil || first.User == u.ID {
			return true
		}
		rule, what = DuplicateID, fmt.Sprintf("user %d's order has the same id", first.User)
	}
	c.Accuse(rule, u, read, func() Proof {
		return u.Proof("User %d is shown with an order of %s, but %s.", u.ID, c.Contents(o.Lines), what).with(read)
	})
	return false
}

// lists reports whether some list of the administrator's has an id among the user's orders.
func (c *Case) lists(u *User, id uint64) bool {
	return slices.ContainsFunc(u.rows, func(row int32) bool { return c.users.row(row).ID == id })
}

// asOrdered holds an order's items and total to the requests that can have placed it, and returns
// the first that fits.
func (c *Case) asOrdered(u *User, o *history.ListedOrder, read *history.Op, given bool) (request *history.Op, right bool) {
	var flaw Flaw
	for _, op := range u.Orders {
		if given && (!op.OK() || op.ID != o.ID) {
			continue
		}
		request, flaw = op, c.referee.Mismatch(u, op, o.Lines)
		if flaw.Text == "" {
			break
		}
	}
	flaw = cmp.Or(flaw, c.wrongTotal(o))
	if flaw.Text != "" {
		c.Accuse(WrongOrder, u, read, func() Proof {
			proof := u.Proof("User %d's order is shown as %s, but %s.", u.ID, c.Contents(o.Lines), flaw.Text).with(read)
			proof.Advice = flaw.Advice
			return proof
		})
	}
	return request, flaw.Text == ""
}

// Flaw says how an order differs from what was ordered.
type Flaw struct {
	Text string
	// Advice is set if the difference points at a cause other than the usual one.
	Advice Advice
}

func (c *Case) wrongTotal(o *history.ListedOrder) Flaw {
	var total int64
	for _, item := range o.Lines {
		total += c.referee.Price(item.Item) * int64(item.Count)
	}
	if total == o.Total {
		return Flaw{}
	}
	return Flaw{fmt.Sprintf("its total is %d and not %d", o.Total, total), Advice{
		Cause: "The total is worked out from other prices or other items than those that the order stores.",
		Cure:  "Add up the price times the count of each stored item, in the step that stores them.",
	}}
}

// sell hands the referee each order once: as it was shown, or else as it was asked for.
func (c *Case) sell(u *User) {
	renamed := false
	for _, k := range u.known {
		c.referee.Sell(u, k.request, k.ListedOrder)
		renamed = renamed || u.given(k.ID) == nil
	}
	if renamed {
		return // an order whose id no reply told may be that of any request
	}
	for _, op := range u.Orders {
		if !op.OK() || u.knows(op.ID) == nil && u.given(op.ID) == op {
			c.referee.Sell(u, op, nil)
		}
	}
}

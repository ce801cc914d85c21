package checker

import (
	"fmt"
	"slices"

	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// orders holds a user's requests against the administrator's lists and the user's own. It returns
// the request, if the user ordered in the rush and the first audit confirms it.
func (c *Case) orders(u *User) (confirmed *history.Op) {
	var acked *history.Op
	twice := false
	for _, op := range u.Orders {
		if op.Done() && acked != nil {
			twice = true
			c.Accuse(DoubleOrder, u, op, func() Proof { return u.Proof("User %d was told twice that an order had been placed.", u.ID) })
		} else if op.Done() {
			acked = op
		}
	}
	rows, sound := u.rows, true
	for _, l := range c.users.lists {
		n := 0
		for n < len(rows) && rows[n].list == l {
			n++
		}
		if ok := c.listing(u, l, rows[:n], acked, twice); l.first {
			sound = sound && ok && n > 0
		}
		rows = rows[n:]
	}
	for _, v := range u.views {
		c.view(u, v, acked, twice)
	}
	c.sell(u)
	if acked != nil && acked.Phase == history.Rush && sound && len(c.users.lists) > 0 && c.users.lists[0].first {
		return acked
	}
	return nil
}

// Proof tells the story of the user's orders: each try, and what was done to its basket.
func (u *User) Proof(format string, args ...any) Proof {
	tried := u.Where(func(op *history.Op) bool { return op.Step == wire.Order && op.Probe == 0 })
	if len(u.Orders) > 0 {
		tried = u.Orders
	}
	return Proof{Summary: fmt.Sprintf(format, args...), Ops: u.Where(func(op *history.Op) bool {
		return op.Probe == 0 && (op.Step != wire.Order || slices.Contains(tried, op) || len(tried) == 1) &&
			slices.ContainsFunc(tried, func(o *history.Op) bool { return o.Ref == op.Ref })
	})}
}

func (p Proof) with(op *history.Op) Proof {
	p.Ops = append(p.Ops, op)
	return p
}

// listing checks the rows that one list has for the user, and reports whether they are right.
func (c *Case) listing(u *User, l *list, rows []row, acked *history.Op, twice bool) bool {
	read, ok := &l.Reads[0], true
	if len(rows) > 1 {
		ok = false
		c.Accuse(DoubleOrder, u, nil, func() Proof { return u.Proof("User %d has %d orders in the list.", u.ID, len(rows)).with(read) })
	}
	for _, r := range rows {
		ok = c.shown(u, r.Order, read) && ok
	}
	if len(rows) == 0 && acked != nil && !twice && acked.Phase <= l.audit.After && !l.audit.Hasty {
		c.missing(u, acked, read)
	}
	return ok
}

func (c *Case) missing(u *User, acked, read *history.Op) {
	if owner := c.ownerInLists(acked.ID); owner != u.ID && owner != 0 && !c.User(owner).wasGiven(acked.ID) {
		c.Accuse(WrongOrder, u, nil, func() Proof { return u.Proof("User %d's order is listed as user %d's.", u.ID, owner).with(read) })
		return
	}
	c.Accuse(LostOrder, u, nil, func() Proof {
		return u.Proof("User %d's order was acknowledged in the %s, and %v later it is not in the administrator's list.",
			u.ID, acked.Phase, (read.Start - acked.End).Round(1e8)).with(read)
	})
}

func (u *User) wasGiven(id uint64) bool {
	return slices.ContainsFunc(u.Ops, func(op *history.Op) bool { return op.Step == wire.Order && op.ID == id })
}

// behind returns the requests that may have placed an order: those given its id, or else those
// that were not answered.
func (u *User) behind(o *history.Order, buffer []*history.Op) []*history.Op {
	for _, op := range u.Orders {
		if op.ID == o.ID || !op.Done() {
			buffer = append(buffer, op)
		}
	}
	return buffer
}

// afterPreflight leaves out the logins that the preflight tries, some as users of a worker that is later lost.
func afterPreflight(op *history.Op) bool { return op.Phase != history.Preflight }

// shown checks an order that a reply showed as the user's, and reports whether it is right.
func (c *Case) shown(u *User, o *history.Order, read *history.Op) bool {
	if u.Tainted || c.Partial && !slices.ContainsFunc(u.Ops, afterPreflight) {
		return true
	}
	var buffer [4]*history.Op
	requests := u.behind(o, buffer[:0])
	if len(requests) == 0 {
		c.unasked(u, o, read)
		return false
	}
	if other := c.listedTwice(u, o); other != 0 {
		c.Accuse(DuplicateID, u, nil, func() Proof {
			return u.Proof("The orders of users %d and %d have the same id.", other, u.ID).with(read)
		})
		return false
	}
	var flaw string
	for _, op := range requests {
		if flaw = c.referee.Mismatch(u, op, o.Items); flaw == "" {
			flaw = c.wrongTotal(o)
			break
		}
	}
	if flaw != "" {
		c.Accuse(WrongOrder, u, read, func() Proof {
			return u.Proof("User %d's order is shown as %s, but %s.", u.ID, c.Contents(o.Items), flaw).with(read)
		})
	}
	return flaw == ""
}

// listedTwice returns another user who has the id of an order that was never acknowledged, or zero.
func (c *Case) listedTwice(u *User, o *history.Order) int32 {
	if u.wasGiven(o.ID) {
		return 0
	}
	if first := c.orderIDs[o.ID]; first != nil {
		return first.User
	}
	if owner := c.ownerInLists(o.ID); owner != u.ID {
		return owner
	}
	return 0
}

func (c *Case) unasked(u *User, o *history.Order, read *history.Op) {
	rule, what := PhantomOrder, "never ordered"
	switch first := c.orderIDs[o.ID]; {
	case first != nil:
		rule, what = WrongOrder, fmt.Sprintf("it was placed by user %d", first.User)
	case len(u.Orders) > 0 && !u.listed(u.Orders[0].ID):
		rule, what = WrongOrder, "was told another id for it"
	case len(u.Orders) > 0:
		rule, what = DoubleOrder, "already has another"
	case slices.ContainsFunc(u.Ops, func(op *history.Op) bool { return op.Step == wire.Order }):
		what = "was refused"
	}
	c.Accuse(rule, u, read, func() Proof {
		return u.Proof("User %d is shown with an order of %s, but %s.", u.ID, c.Contents(o.Items), what).with(read)
	})
}

func (u *User) listed(id uint64) bool {
	return slices.ContainsFunc(u.rows, func(r row) bool { return r.ID == id })
}

func (c *Case) wrongTotal(o *history.Order) string {
	var total int64
	for _, item := range o.Items {
		price, _ := c.referee.Price(item.ID)
		total += price * int64(item.Count)
	}
	if total == o.Total {
		return ""
	}
	return fmt.Sprintf("its total is %d and not %d", o.Total, total)
}

// view checks what the user was shown.
func (c *Case) view(u *User, v *history.View, acked *history.Op, twice bool) {
	own := 0
	for i := range v.Orders {
		o := &v.Orders[i]
		first := c.orderIDs[o.ID]
		another := o.User != 0 && o.User != u.ID || first != nil && !u.wasGiven(o.ID)
		if another || v.Op.Probe == history.BadToken {
			c.Accuse(Access, u, &v.Op, func() Proof {
				return Proof{Summary: fmt.Sprintf("%s showed user %d the orders of others.", c.describe(&v.Op), u.ID), Ops: []*history.Op{&v.Op}}
			})
			return
		}
		if own++; v.Op.Probe == 0 {
			c.shown(u, o, &v.Op)
		}
	}
	switch {
	case v.Op.Probe != 0 || twice || u.Tainted:
	case own > 1:
		c.Accuse(DoubleOrder, u, &v.Op, func() Proof { return u.Proof("User %d was shown %d orders.", u.ID, own).with(&v.Op) })
	case own == 0 && acked != nil && v.Op.Start > acked.End+wire.ReadBackGrace:
		c.Accuse(LostOrder, u, &v.Op, func() Proof {
			return u.Proof("User %d's order was acknowledged in the %s, and %v later it was not in the user's own list.",
				u.ID, acked.Phase, (v.Op.Start - acked.End).Round(1e8)).with(&v.Op)
		})
	}
}

// sell hands the referee each order once: as the last list has it, or else as it was asked for.
func (c *Case) sell(u *User) {
	for i, r := range u.rows {
		if slices.ContainsFunc(u.rows[i+1:], func(later row) bool { return later.ID == r.ID }) {
			continue
		}
		if first := c.orderIDs[r.ID]; first != nil && !u.wasGiven(r.ID) {
			continue // listed under the wrong user, and counted for the right one
		}
		var buffer [4]*history.Op
		var request *history.Op
		for _, op := range u.behind(r.Order, buffer[:0]) {
			if request == nil || op.Done() && !request.Done() {
				request = op
			}
		}
		c.referee.Sell(u, request, r.Order)
	}
	// A row that no request accounts for may be an acknowledged order under another id.
	renamed := slices.ContainsFunc(u.rows, func(r row) bool { return !u.wasGiven(r.ID) })
	for i, op := range u.Orders {
		counted := u.listed(op.ID) || op.Done() && slices.ContainsFunc(u.Orders[:i], func(o *history.Op) bool { return o.ID == op.ID })
		if !counted && !renamed {
			c.referee.Sell(u, op, nil)
		}
	}
}

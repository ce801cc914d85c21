package checker

import (
	"fmt"
	"time"

	"flashjudge/history"
)

// orders holds a user's requests against the user's own lists and the administrator's. It reports
// whether the first audit confirms the order that was acknowledged.
func (c *Case) orders(u *User) (confirmed bool) {
	for _, op := range u.Orders {
		if op.OK() && u.acked != nil {
			u.twice = true
			c.Accuse(DoubleOrder, u, op, func() Proof {
				placed := u.Where(func(op *history.Op) bool { return op.Kind == history.Order && op.Probe == 0 && op.OK() })
				return u.Proof("User %d was told %d times that an order had been placed.", u.ID, len(placed))
			})
		} else if op.OK() {
			u.acked = op
		}
	}
	for _, i := range u.views {
		c.view(u, &c.OrderReads[i])
	}
	confirmed = u.acked != nil && len(c.Audits) > 0 && len(c.Audits[0].Lists) > 0
	rows := u.rows
	for i := 0; i < len(c.users.lists) && (len(rows) > 0 || u.acked != nil); i++ {
		l, n := &c.users.lists[i], 0
		for n < len(rows) && rows[n] < l.end() {
			n++
		}
		if right := c.listing(u, l, rows[:n]); !right && l.audit == &c.Audits[0] {
			confirmed = false
		}
		rows = rows[n:]
	}
	c.sell(u)
	return confirmed
}

// listing checks the rows that one list has for the user. It reports whether they are one right order.
func (c *Case) listing(u *User, l *list, rows []int32) (right bool) {
	read, own := &l.Reads[0], 0
	for _, row := range rows {
		o := &l.Orders[row-l.first]
		if placed := c.anothers(u, o.ID); placed != nil {
			c.misplaced(u, placed, read)
		} else {
			own, right = own+1, c.shown(u, o, read)
		}
	}
	switch acked := u.acked; {
	case own > 1:
		c.Accuse(DoubleOrder, u, nil, func() Proof { return u.Proof("User %d has %d orders in the list.", u.ID, own).with(read) })
	case own == 0 && acked != nil && acked.Phase <= l.audit.After && acked.End <= read.Start && !l.audit.Interrupted:
		c.missing(u, read)
	}
	return right && len(rows) == 1
}

func (c *Case) missing(u *User, read *history.Op) {
	if o := c.firstListed(u.acked.ID); o != nil && o.User != u.ID && !c.sharedIDs[o.ID] {
		return // it is listed under another user, whose rows are checked in turn
	}
	c.Accuse(LostOrder, u, nil, func() Proof { return u.lost(read, "the administrator's list") })
}

func (u *User) lost(read *history.Op, where string) Proof {
	return u.Proof("User %d's order was acknowledged in the %s, and %v later it was not in %s.",
		u.ID, u.acked.Phase, (read.Start - u.acked.End).Round(100*time.Millisecond), where).with(read)
}

// misplaced judges an order that is listed as the user's, under an id that another was given.
func (c *Case) misplaced(u *User, placed, read *history.Op) {
	rule, format := WrongOrder, "User %d's order is listed as user %d's."
	if u.acked == nil && len(u.Orders) > 0 && c.listsOwn(placed) {
		rule, format = DuplicateID, "The orders of users %d and %d are listed with the same id."
	}
	c.Accuse(rule, u, nil, func() Proof { return Proof{Summary: fmt.Sprintf(format, placed.User, u.ID)}.with(placed, read) })
}

// listsOwn reports whether the first row that the lists have for a request's user is its order.
func (c *Case) listsOwn(placed *history.Op) bool {
	rows := c.users.rows.Of(c.users.slot(placed.User))
	return len(rows) > 0 && c.users.row(rows[0]).ID == placed.ID
}

// view checks what one reply showed to the user.
func (c *Case) view(u *User, v *history.OrderRead) {
	read := &v.Op
	for i := range v.Orders {
		if o := &v.Orders[i]; c.leaked(u, o, read) {
			c.Accuse(Access, u, read, func() Proof {
				return Proof{Summary: fmt.Sprintf("%s showed user %d the orders of others.", c.describe(read), u.ID)}.with(read)
			})
			return
		} else if read.Probe == 0 {
			c.shown(u, o, read)
		}
	}
	switch {
	case read.Probe != 0 || u.twice || u.Tainted:
	case len(v.Orders) > 1:
		c.Accuse(DoubleOrder, u, read, func() Proof { return u.Proof("User %d was shown more than one order.", u.ID).with(read) })
	case len(v.Orders) == 0 && u.acked != nil && read.Start > u.acked.End+history.ReadBackGrace:
		c.Accuse(LostOrder, u, read, func() Proof { return u.lost(read, "the user's own list") })
	}
}

// leaked reports whether an order that the user was shown is one that the user may not see.
func (c *Case) leaked(u *User, o *history.ListedOrder, read *history.Op) bool {
	return o.User != 0 && o.User != u.ID || c.anothers(u, o.ID) != nil || read.Probe == history.ForgedToken ||
		read.Probe == history.NotAdmin && len(u.Orders) == 0 && !u.Tainted
}

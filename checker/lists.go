package checker

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// checkLists compares a user's orders with the user's own lists and the administrator's.
func (a *Analysis) checkLists(u *User) {
	for _, i := range u.reads {
		a.checkOwnList(u, &a.OrderReads[i])
	}
	rows := u.rows
	for i := 0; i < len(a.users.lists) && len(rows)+len(u.orders) > 0; i++ {
		l := &a.users.lists[i]
		n, _ := slices.BinarySearch(rows, l.end())
		a.checkAdminList(u, l, rows[:n])
		rows = rows[n:]
	}
}

// listing sums up what one read showed of a user's orders.
type listing struct {
	read *history.Op
	// rows counts them all, live those that were certainly live, and withoutID those whose id no reply gave.
	rows, live, withoutID int
	repeatsID             bool
}

func (a *Analysis) addRow(u *User, l *listing, listed *history.ListedOrder) {
	l.rows++
	o := a.checkShown(u, listed, l.read)
	if o == nil {
		l.live++
		return
	}
	if o.certainDuring(l.read, a.Skew) {
		l.live++
		l.repeatsID = l.repeatsID || o.lastRead == l.read
	}
	if !o.acknowledged {
		l.withoutID++
	}
	o.lastRead = l.read
}

func (l *listing) hasTooMany(u *User) bool {
	return l.repeatsID || u.orderLimit > 0 && l.live > u.orderLimit
}

// lacks reports whether the read should have shown an acknowledged order, and did not. An order that
// may have been cancelled or have expired may leave the list. Call it once for each order.
func (l *listing) lacks(o *order, skew time.Duration) bool {
	if !o.acknowledged || o.lastRead == l.read || !o.certainDuring(l.read, skew) {
		return false
	}
	if o.id == 0 && l.withoutID > 0 {
		l.withoutID-- // one of those rows may be this order
		return false
	}
	return true
}

// checkAdminList checks the rows that one of the administrator's lists has for the user.
func (a *Analysis) checkAdminList(u *User, list *adminList, rows []int32) {
	l := listing{read: &list.Reads[0]}
	for _, row := range rows {
		listed := &list.Orders[row-list.first]
		if placed := a.placedByOther(u, listed.ID); placed != nil {
			a.reportWrongOwner(u, placed, l.read)
		} else {
			a.addRow(u, &l, listed)
		}
	}
	if l.hasTooMany(u) {
		a.ReportOnce(DoubleOrder, u, nil, func() Proof { return u.Proof(nil, "User %d has %d orders in the list.", u.ID, l.rows).with(l.read) })
	}
	consistent := l.rows == len(rows) && !l.hasTooMany(u) && (!u.doubled || l.rows == 1)
	// If the user's orders do not match the requests, any row may stand for a missing one.
	mayBeReplaced := l.rows > 0 && (u.doubled || u.unexplained || u.Tampered)
	for i := range u.orders {
		o := &u.orders[i]
		missing := l.lacks(o, a.Skew)
		if list.audit == a.scoredAudit && (!consistent || missing || o.listed != nil && !o.correct) {
			o.confirmed = false
		}
		if !missing || mayBeReplaced || list.audit.Interrupted || o.request.Phase > list.audit.After || o.request.End > l.read.Start {
			continue
		}
		// An order that is listed under another user is reported with that user's rows.
		if other := a.firstListed(o.id); other == nil || other.User == u.ID || a.sharedIDs[o.id] {
			a.reportLost(u, o, nil, l.read, "the administrator's list")
		}
	}
}

// checkOwnList checks what one reply showed to the user.
func (a *Analysis) checkOwnList(u *User, reply *history.OrderRead) {
	l := listing{read: &reply.Op}
	isOwnList := l.read.Kind == history.ListOwn && l.read.Probe == 0 && l.read.OK()
	for i := range reply.Orders {
		listed := &reply.Orders[i]
		if a.leaked(u, listed, l.read) {
			a.ReportOnce(Access, u, l.read, func() Proof {
				return Proof{Summary: fmt.Sprintf("%s showed user %d the orders of others.", a.Describe(l.read), u.ID)}.with(l.read)
			})
			return
		}
		if isOwnList {
			a.addRow(u, &l, listed)
		}
	}
	if !isOwnList || u.doubled || u.Tampered {
		return
	}
	if l.hasTooMany(u) {
		a.ReportOnce(DoubleOrder, u, l.read, func() Proof { return u.Proof(nil, "User %d was shown %d orders.", u.ID, l.rows).with(l.read) })
	}
	if l.rows > 0 && u.unexplained {
		return // an unexplained row may stand for a missing order
	}
	for i := range u.orders {
		if o := &u.orders[i]; o.acknowledged && l.read.Start > o.request.End+history.ReadBackGrace && l.lacks(o, 0) {
			a.reportLost(u, o, l.read, l.read, "the user's own list")
		}
	}
}

// leaked reports whether a user was shown an order that the user may not see.
func (a *Analysis) leaked(u *User, listed *history.ListedOrder, read *history.Op) bool {
	return listed.User != 0 && listed.User != u.ID || a.placedByOther(u, listed.ID) != nil || read.Probe == history.ForgedToken ||
		read.Probe == history.NotAdmin && len(u.Orders) == 0 && !u.Tampered
}

func (a *Analysis) reportLost(u *User, o *order, blamed, read *history.Op, where string) {
	a.ReportOnce(LostOrder, u, blamed, func() Proof {
		return u.Proof(o.request, "User %d's order was acknowledged in the %s, and %v later it was not in %s.",
			u.ID, o.request.Phase, (read.Start - o.request.End).Round(100*time.Millisecond), where).with(read)
	})
}

// reportWrongOwner reports an order that is listed as the user's, with an id that another user was given.
func (a *Analysis) reportWrongOwner(u *User, placed, read *history.Op) {
	rule, summary := WrongOrder, fmt.Sprintf("User %d's order is listed as user %d's.", placed.User, u.ID)
	if u.ID == history.OtherUser && a.Shop != nil {
		summary = fmt.Sprintf("User %d's order is listed under a user who is not one of the run's.", placed.User)
	}
	// If the other user's order is listed too, this row may be from a request that got no answer.
	otherRows := a.users.rows.of(a.users.slot(placed.User))
	if slices.ContainsFunc(u.Orders, func(op *history.Op) bool { return !op.OK() }) &&
		slices.ContainsFunc(otherRows[:min(len(otherRows), maxScanned)], func(row int32) bool { return a.users.row(row).ID == placed.ID }) {
		rule, summary = DuplicateID, fmt.Sprintf("The orders of users %d and %d are listed with the same id.", placed.User, u.ID)
	}
	a.ReportOnce(rule, u, nil, func() Proof { return Proof{Summary: summary}.with(placed, read) })
}

package checker

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

// User is all that a history has on one user. It is reused for the next.
type User struct {
	ID  int32
	Ops []*history.Op // in order of start
	// Orders are the user's honest orders that were not refused.
	Orders []*history.Op
	// Tainted says that a probe by or against the user got through, or may have done anything, so
	// that nothing can be said of what the user ordered.
	Tainted bool

	slot        int32
	taintedFrom time.Duration
	rows, views []int32
	acked       *history.Op // the first order to be acknowledged
	twice       bool        // there was a second
	known       []knownOrder
}

func (x *index) load(u *User, slot int32) {
	*u = User{ID: slot, slot: slot, Ops: u.Ops[:0], Orders: u.Orders[:0], known: u.known[:0],
		rows: x.rows.Of(slot), views: x.views.Of(slot)}
	if slot >= x.dense {
		u.ID = x.others[slot-x.dense]
	}
	u.taintedFrom, u.Tainted = x.tainted[u.ID]
	for _, i := range x.ops.Of(slot) {
		u.Ops = append(u.Ops, &x.h.Ops[i])
	}
	slices.SortStableFunc(u.Ops, ByStart)
	for _, op := range u.Ops {
		if op.Kind == history.Order && op.Probe == 0 && op.Outcome() != history.Failed {
			u.Orders = append(u.Orders, op)
		}
	}
}

// User returns the records of any user, for evidence.
func (c *Case) User(id int32) *User {
	u := &User{ID: id}
	if slot, known := c.users.find(id); known {
		c.users.load(u, slot)
	}
	return u
}

// Where returns the user's requests for which keep is true.
func (u *User) Where(keep func(*history.Op) bool) []*history.Op {
	return slices.DeleteFunc(slices.Clone(u.Ops), func(op *history.Op) bool { return !keep(op) })
}

// CleanAt reports whether the user was not yet Tainted at a moment. Users who have not ordered are
// used again, and a late probe must not wipe out what an earlier visit proved.
func (u *User) CleanAt(moment time.Duration) bool { return !u.Tainted || moment < u.taintedFrom }

// MayHaveOrdered reports whether, during a request, the user may have had another order, or one under way.
func (u *User) MayHaveOrdered(during *history.Op) bool {
	return slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
		return o != during && o.Kind == history.Order && o.Probe == 0 && MayPrecede(o, during) &&
			(o.Outcome() != history.Failed || !Precedes(o, during))
	})
}

// given returns the first request that was told an order's id, or nil.
func (u *User) given(id uint64) *history.Op {
	if i := slices.IndexFunc(u.Orders, func(op *history.Op) bool { return op.OK() && op.ID == id }); i >= 0 {
		return u.Orders[i]
	}
	return nil
}

// ByStart orders requests by when they were sent. On a coarse clock, of two that start together
// the one that ended first may have gone before the other.
func ByStart(a, b *history.Op) int {
	if a.Start == b.Start {
		return cmp.Compare(a.End, b.End)
	}
	return cmp.Compare(a.Start, b.Start)
}

// Precedes reports whether one of a user's requests was certainly over before another began. A
// coarse clock gives ties; they settle nothing in the races, where a user has several clients.
func Precedes(a, b *history.Op) bool {
	return a.Outcome() != history.Unknown &&
		(a.End < b.Start || a.End == b.Start && a.Phase != history.Races && a.Start < b.End)
}

// MayPrecede reports whether one of a user's requests can have acted before another did.
func MayPrecede(a, b *history.Op) bool { return !a.Reason.Unsent() && !Precedes(b, a) }

// writes reports whether a step changes a basket or places an order.
func writes(op *history.Op) bool {
	// A reservation of no items is an empty cart, unless it is a probe that may have taken some.
	reservesItems := op.Kind == history.Reserve && (op.Item() != 0 || op.Probe == history.OddBody || op.Probe == history.BadBody || op.Probe == history.WrongSize)
	return reservesItems || op.Kind == history.Amend || op.Kind == history.Release || op.Kind == history.Order
}

func taints(op *history.Op) bool {
	return op.Probe != 0 && writes(op) &&
		(op.OK() || op.Reason == history.BadReply || op.Probe == history.OddBody && op.Outcome() == history.Unknown)
}

// The rules compare a user's requests pair by pair, so these bound the time that a history can
// take. A run stays far below both.
const (
	mostDealings  = 5000 // requests on baskets, and refusals, other than a taken seat
	mostPerBasket = 100
)

func (u *User) tooBusy() bool {
	if len(u.Ops) <= mostPerBasket {
		return false
	}
	dealings, perBasket := 0, map[uint16]int{}
	for _, op := range u.Ops {
		if op.Kind == history.Reserve && op.Reason == history.SoldOut || !writes(op) && !op.Refused() {
			continue
		}
		if dealings++; op.Probe == 0 && writes(op) {
			perBasket[op.Purchase]++
		}
		if dealings > mostDealings || perBasket[op.Purchase] > mostPerBasket {
			return true
		}
	}
	return false
}

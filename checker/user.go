package checker

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

// User is all that a history has on one user. The checker reuses it for the next user.
type User struct {
	ID  int32
	Ops []*history.Op // in order of start
	// Orders are the order requests that succeeded or may have. Probes are left out.
	Orders []*history.Op
	// Tampered says that a probe by or against the user got through, or may have, so that the
	// history does not show what the user ordered.
	Tampered bool

	slot         int32
	tamperedFrom time.Duration
	orderLimit   int
	// rows are the user's orders in the administrator's lists, and reads index History.OrderReads.
	rows, reads []int32

	// orders has those that were acknowledged, followed by those that only a list shows.
	orders []order
	// doubled says that too many orders were acknowledged, and unexplained that a listed order fits no request.
	doubled, unexplained bool
	// These maps are nil until they are needed.
	byID          map[uint64]*order
	byPurchase    map[uint16]*order
	opsByPurchase map[uint16][]*history.Op
}

// maxScanned is the most of a user's records that are searched one by one. More get a map.
const maxScanned = 32

func (x *index) load(u *User, slot int32) {
	*u = User{ID: slot, slot: slot, Ops: u.Ops[:0], Orders: u.Orders[:0], orders: u.orders[:0],
		orderLimit: x.h.API.Policy.OrdersPerUser, rows: x.rows.of(slot), reads: x.reads.of(slot)}
	if slot >= x.dense {
		u.ID = x.others[slot-x.dense]
	}
	u.tamperedFrom, u.Tampered = x.tamperedFrom[u.ID]
	for _, i := range x.ops.of(slot) {
		u.Ops = append(u.Ops, &x.h.Ops[i])
	}
	slices.SortStableFunc(u.Ops, byStart)
	for _, op := range u.Ops {
		if isOrder(op) && op.Outcome() != history.Failed {
			u.Orders = append(u.Orders, op)
		}
	}
}

// User returns the requests of any user, for evidence.
func (a *Analysis) User(id int32) *User {
	u := &User{ID: id}
	if slot, known := a.users.find(id); known {
		a.users.load(u, slot)
	}
	return u
}

// Where returns the user's requests for which keep is true.
func (u *User) Where(keep func(*history.Op) bool) []*history.Op {
	return slices.DeleteFunc(slices.Clone(u.Ops), func(op *history.Op) bool { return !keep(op) })
}

// purchaseOps narrows u.Ops down to a request's purchase if there are many. Callers must still
// compare Op.Purchase.
func (u *User) purchaseOps(of *history.Op) []*history.Op {
	if len(u.Ops) <= maxScanned {
		return u.Ops
	}
	if u.opsByPurchase == nil {
		u.opsByPurchase = map[uint16][]*history.Op{}
		for _, op := range u.Ops {
			u.opsByPurchase[op.Purchase] = append(u.opsByPurchase[op.Purchase], op)
		}
	}
	return u.opsByPurchase[of.Purchase]
}

// HoldOf returns the request that made the hold which an order or a release names, or nil.
func (u *User) HoldOf(of *history.Op) *history.Op {
	for _, op := range u.purchaseOps(of) {
		if op.Kind == history.Reserve && op.Purchase == of.Purchase && op.Probe == 0 && of.Probe == 0 {
			return op
		}
	}
	return nil
}

// IntactAt reports whether a time is before any probe that made the user Tampered. The judge reuses
// users who have not ordered, and a late probe must not undo what their earlier requests proved.
func (u *User) IntactAt(t time.Duration) bool { return !u.Tampered || t < u.tamperedFrom }

// MayHaveOrdered reports whether other orders, placed or in flight, can explain why a request was
// refused: they were of the same purchase, or were enough to reach the user's limit.
func (u *User) MayHaveOrdered(during *history.Op) bool {
	ops := u.Ops
	if u.orderLimit == 0 {
		ops = u.purchaseOps(during)
	}
	others := 0
	for _, op := range ops {
		if op != during && isOrder(op) && MayPrecede(op, during) && (op.Outcome() != history.Failed || !Precedes(op, during)) {
			others++
			if op.Purchase == during.Purchase || others == u.orderLimit {
				return true
			}
		}
	}
	return false
}

// rushPurchases counts the user's purchases in the rush, and those of them that ended in "sold out".
// A user who began none counts as one.
func (u *User) rushPurchases() (all, soldOut int) {
	outcomes := map[uint16]history.Reason{}
	for _, op := range u.Ops {
		if op.Phase == history.Rush && op.Probe == 0 && (op.Kind == history.Order || op.Reason == history.SoldOut) {
			// One attempt that was not refused decides the purchase.
			if earlier, tried := outcomes[op.Purchase]; !tried || earlier.IsRefusal() {
				outcomes[op.Purchase] = op.Reason
			}
		}
	}
	for _, reason := range outcomes {
		if reason == history.SoldOut && !u.unexplained {
			soldOut++
		}
	}
	return max(1, len(outcomes)), soldOut
}

// byStart orders requests by when they were sent. On a coarse clock, of two that start together
// the one that ended first may have gone before the other.
func byStart(a, b *history.Op) int {
	if a.Start == b.Start {
		return cmp.Compare(a.End, b.End)
	}
	return cmp.Compare(a.Start, b.Start)
}

// Precedes reports whether one of a user's requests was certainly over before another began. A
// coarse clock gives ties, which prove nothing in the races, where a user has several connections.
func Precedes(a, b *history.Op) bool {
	return a.Outcome() != history.Unknown &&
		(a.End < b.Start || a.End == b.Start && a.Phase != history.Races && a.Start < b.End)
}

// MayPrecede reports whether one of a user's requests can have taken effect before another did.
func MayPrecede(a, b *history.Op) bool { return !a.Reason.Unsent() && !Precedes(b, a) }

// isOrder reports whether a request is an order, and not a probe.
func isOrder(op *history.Op) bool { return op.Kind == history.Order && op.Probe == 0 }

// writes reports whether a request changes a reservation or an order.
func writes(op *history.Op) bool {
	if op.Kind == history.Reserve { // one of no items opens an empty cart, unless it is a probe that may have taken some
		return op.Item() != 0 || op.Probe == history.OddBody || op.Probe == history.BadBody || op.Probe == history.WrongSize
	}
	return op.Kind == history.Amend || op.Kind == history.Release || op.Kind == history.Order || op.Kind == history.Pay || op.Kind == history.Cancel
}

// tampers reports whether a probe may have changed something.
func tampers(op *history.Op) bool {
	return op.Probe != 0 && writes(op) &&
		(op.OK() || op.Reason == history.BadReply || op.Probe == history.OddBody && op.Outcome() == history.Unknown)
}

// Some rules compare a user's requests in pairs, so these limits bound the time that a check can
// take. A normal run stays far below both.
const (
	maxRequestsPerUser     = 5000 // writes and refusals, except holds that were refused as sold out
	maxRequestsPerPurchase = 100
)

func (u *User) tooManyRequests() bool {
	if len(u.Ops) <= maxRequestsPerPurchase {
		return false
	}
	requests, perPurchase := 0, map[uint16]int{}
	for _, op := range u.Ops {
		if op.Kind == history.Reserve && op.Reason == history.SoldOut || !writes(op) && !op.Refused() {
			continue
		}
		requests++
		if op.Probe == 0 && writes(op) {
			perPurchase[op.Purchase]++
		}
		if requests > maxRequestsPerUser || perPurchase[op.Purchase] > maxRequestsPerPurchase {
			return true
		}
	}
	return false
}

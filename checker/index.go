package checker

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/internal/history"
	"flashjudge/internal/wire"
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

	rows  []row
	views []*history.View
}

// row is an order in one of the administrator's lists.
type row struct {
	*history.Order
	list *list
}

// list is one of the administrator's lists, with the audit that it is from.
type list struct {
	*history.List
	audit *history.Audit
	first bool
}

// Groups sorts the numbers below some bound into groups, keeping their order.
type Groups struct{ starts, members []int32 }

// Group sorts the numbers below n into groups, in time linear in both counts.
func Group(n, groups int, groupOf func(i int) int32) Groups {
	g := Groups{starts: make([]int32, groups+2), members: make([]int32, n)}
	for i := range n {
		g.starts[groupOf(i)+2]++
	}
	for i := 2; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	for i := range n {
		next := &g.starts[groupOf(i)+1]
		g.members[*next] = int32(i)
		*next++
	}
	return g
}

// Of returns the members of a group.
func (g Groups) Of(group int32) []int32 { return g.members[g.starts[group]:g.starts[group+1]] }

// index finds the records of each user.
type index struct {
	h       *history.History
	ids     []int32
	slots   map[int32]int32
	last    int32
	tainted map[int32]bool

	lists              []*list
	rows               []row
	ops, listed, views Groups
}

func newIndex(h *history.History) *index {
	x := &index{h: h, slots: make(map[int32]int32, len(h.Ops)/6), tainted: map[int32]bool{}}
	for i := range h.Ops {
		op := &h.Ops[i]
		if x.slot(op.User); taints(op) {
			x.tainted[op.User] = true
			if op.Probe == history.Foreign {
				x.tainted[op.Args[3]] = true
			}
		}
	}
	for a := range h.Audits {
		for i := range h.Audits[a].Lists {
			l := &list{&h.Audits[a].Lists[i], &h.Audits[a], a == 0}
			x.lists, x.rows = append(x.lists, l), slices.Grow(x.rows, len(l.Orders))
			for j := range l.Orders {
				x.rows = append(x.rows, row{&l.Orders[j], l})
			}
		}
	}
	rowSlots := make([]int32, len(x.rows))
	for i, r := range x.rows {
		rowSlots[i] = x.slot(r.User)
	}
	for i := range h.Views {
		x.slot(h.Views[i].Op.User)
	}
	x.ops = Group(len(h.Ops), len(x.ids), func(i int) int32 { return x.slot(h.Ops[i].User) })
	x.listed = Group(len(x.rows), len(x.ids), func(i int) int32 { return rowSlots[i] })
	x.views = Group(len(h.Views), len(x.ids), func(i int) int32 { return x.slot(h.Views[i].Op.User) })
	return x
}

func taints(op *history.Op) bool {
	if op.Probe == 0 || op.Step != wire.Add && op.Step != wire.Hold && op.Step != wire.Release && op.Step != wire.Order {
		return false
	}
	return op.Done() || op.Failure == history.BadReply || op.Probe == history.Odd && op.Outcome() == history.Unknown
}

// slot numbers users in the order that they appear. A buyer's requests mostly lie together, so
// the last slot or the next one is usually right, and spares a look-up.
func (x *index) slot(id int32) int32 {
	for s := x.last; s < x.last+2 && int(s) < len(x.ids); s++ {
		if x.ids[s] == id {
			x.last = s
			return s
		}
	}
	s, known := x.slots[id]
	if !known {
		s = int32(len(x.ids))
		x.ids, x.slots[id] = append(x.ids, id), s
	}
	x.last = s
	return s
}

func (x *index) each(visit func(*User)) {
	u := new(User)
	for slot := range x.ids {
		x.load(u, int32(slot))
		visit(u)
	}
}

func (x *index) load(u *User, slot int32) {
	*u = User{ID: x.ids[slot], Ops: u.Ops[:0], Orders: u.Orders[:0], rows: u.rows[:0], views: u.views[:0]}
	u.Tainted = x.tainted[u.ID]
	for _, i := range x.ops.Of(slot) {
		u.Ops = append(u.Ops, &x.h.Ops[i])
	}
	slices.SortStableFunc(u.Ops, ByStart)
	for _, op := range u.Ops {
		if op.Step == wire.Order && op.Probe == 0 && op.Outcome() != history.Refused {
			u.Orders = append(u.Orders, op)
		}
	}
	for _, i := range x.listed.Of(slot) {
		u.rows = append(u.rows, x.rows[i])
	}
	for _, i := range x.views.Of(slot) {
		u.views = append(u.views, &x.h.Views[i])
	}
}

// User returns the records of any user, for evidence.
func (c *Case) User(id int32) *User {
	u := &User{ID: id}
	if slot, known := c.users.slots[id]; known {
		c.users.load(u, slot)
	}
	return u
}

// ByStart orders requests by when they were sent.
func ByStart(a, b *history.Op) int { return cmp.Compare(a.Start, b.Start) }

// Where returns the user's requests for which keep is true.
func (u *User) Where(keep func(*history.Op) bool) []*history.Op {
	return slices.DeleteFunc(slices.Clone(u.Ops), func(op *history.Op) bool { return !keep(op) })
}

// Skew is how far the stored times of two users' requests may be out, one against the other. It
// is zero unless workers with clocks of their own took part. A user's own requests share a clock.
func (c *Case) Skew() time.Duration { return c.skew }

func skewOf(h *history.History) (skew time.Duration) {
	for _, w := range h.Rush.Workers {
		skew = max(skew, 2*w.ClockError)
	}
	return skew
}

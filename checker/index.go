package checker

import (
	"sort"
	"time"

	"flashjudge/history"
)

// Groups sorts the numbers below some bound into groups, keeping their order.
type Groups struct{ starts, members []int32 }

// Group sorts the numbers below n into groups, in time linear in both counts. It asks twice for
// the group of each, in order.
func Group(n, groups int, groupOf func(i int) int32) Groups {
	if n == 0 {
		return Groups{}
	}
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
func (g Groups) Of(group int32) []int32 {
	if g.members == nil {
		return nil
	}
	return g.members[g.starts[group]:g.starts[group+1]]
}

// list is one of the administrator's lists. The orders of all lists are numbered in a row, and
// this one's run from first.
type list struct {
	*history.OrderList
	audit *history.Audit
	first int32
}

func (l *list) end() int32 { return l.first + int32(len(l.Orders)) }

// index finds the records of each user. A user's slot is its id if that is below dense, as it is
// in any dataset without gaps; the others get the slots after those.
type index struct {
	h       *history.History
	dense   int32
	others  []int32
	slots   map[int32]int32
	tainted map[int32]time.Duration // from when

	lists            []list
	rowCount         int32
	ops, rows, views Groups
}

func newIndex(h *history.History) *index {
	x := &index{h: h, dense: int32(min(max(0, h.Data.Users), len(h.Ops))) + 1,
		slots: map[int32]int32{}, tainted: map[int32]time.Duration{}}
	for i := range h.Ops {
		if op := &h.Ops[i]; taints(op) {
			x.taint(op.User, op.Start)
			if op.Probe == history.ForeignID {
				x.taint(op.Owner(), op.Start)
			}
		}
		x.slot(h.Ops[i].User)
	}
	for a := range h.Audits {
		for i := range h.Audits[a].Lists {
			l := list{&h.Audits[a].Lists[i], &h.Audits[a], x.rowCount}
			x.lists, x.rowCount = append(x.lists, l), l.end()
			for j := range l.Orders {
				x.slot(l.Orders[j].User)
			}
		}
	}
	for i := range h.OrderReads {
		x.slot(h.OrderReads[i].Op.User)
	}
	x.ops = Group(len(h.Ops), x.size(), func(i int) int32 { return x.slot(h.Ops[i].User) })
	x.rows = Group(int(x.rowCount), x.size(), func(i int) int32 { return x.slot(x.row(int32(i)).User) })
	x.views = Group(len(h.OrderReads), x.size(), func(i int) int32 { return x.slot(h.OrderReads[i].Op.User) })
	return x
}

func (x *index) taint(user int32, from time.Duration) {
	if earlier, known := x.tainted[user]; !known || from < earlier {
		x.tainted[user] = from
	}
}

func (x *index) size() int { return int(x.dense) + len(x.others) }

// slot gives a new one to a user who has none.
func (x *index) slot(id int32) int32 {
	s, known := x.find(id)
	if !known {
		s = int32(x.size())
		x.others, x.slots[id] = append(x.others, id), s
	}
	return s
}

func (x *index) find(id int32) (slot int32, known bool) {
	if id >= 0 && id < x.dense {
		return id, true
	}
	slot, known = x.slots[id]
	return slot, known
}

func (x *index) row(number int32) *history.ListedOrder {
	l := &x.lists[sort.Search(len(x.lists), func(i int) bool { return x.lists[i].end() > number })]
	return &l.Orders[number-l.first]
}

func (x *index) each(visit func(*User)) {
	u := new(User)
	for slot := range int32(x.size()) {
		if x.load(u, slot); len(u.Ops)+len(u.rows)+len(u.views) > 0 {
			visit(u)
		}
	}
}

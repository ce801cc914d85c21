package checker

import (
	"sort"
	"time"

	"flashjudge/history"
)

// groups is the indexes of a slice, divided into groups. Each group is in ascending order.
type groups struct{ starts, members []int32 }

// groupBy divides the indexes below n into count groups, with a counting sort.
func groupBy(n, count int, groupOf func(i int) int32) groups {
	if n == 0 {
		return groups{}
	}
	g := groups{starts: make([]int32, count+2), members: make([]int32, n)}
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

// of returns the members of a group.
func (g groups) of(group int32) []int32 {
	if g.members == nil {
		return nil
	}
	return g.members[g.starts[group]:g.starts[group+1]]
}

// adminList is one of the administrator's lists. The rows of all lists are numbered consecutively,
// and this one's start at first.
type adminList struct {
	*history.OrderList
	audit *history.Audit
	first int32
}

func (l *adminList) end() int32 { return l.first + int32(len(l.Orders)) }

// index finds the records of each user. A user's slot is its id if that is below dense, as it is
// in any dataset without gaps. Other users get the slots from dense on.
type index struct {
	h      *history.History
	dense  int32
	others []int32
	slots  map[int32]int32
	// tamperedFrom has, by user, when the first probe was sent that may have changed something.
	tamperedFrom map[int32]time.Duration
	// ordersCanEnd says that the API has cancellation or expiry.
	ordersCanEnd bool
	// states has, by id, the orders that some list shows as paid or cancelled.
	states map[uint64]listedState

	lists            []adminList
	idCounts         [history.KindCount]int // of the replies that gave a token or an id
	rowCount         int32
	ops, rows, reads groups
}

func newIndex(h *history.History) *index {
	x := &index{h: h, dense: int32(min(max(0, h.Data.Users), len(h.Ops))) + 1,
		slots: map[int32]int32{}, tamperedFrom: map[int32]time.Duration{}, states: map[uint64]listedState{},
		ordersCanEnd: h.API.Has(history.Cancel) || h.API.Policy.PayWithin > 0}
	for i := range h.Ops {
		op := &h.Ops[i]
		if givesID(op) {
			x.idCounts[op.Kind]++
		}
		if tampers(op) {
			x.markTampered(op.User, op.Start)
			if op.Probe == history.ForeignID {
				x.markTampered(op.Owner(), op.Start)
			}
		}
		x.slot(op.User)
	}
	for a := range h.Audits {
		for i := range h.Audits[a].Lists {
			l := adminList{&h.Audits[a].Lists[i], &h.Audits[a], x.rowCount}
			x.lists = append(x.lists, l)
			x.rowCount = l.end()
			x.addStates(l.Orders, &l.Reads[0])
			for j := range l.Orders {
				x.slot(l.Orders[j].User)
			}
		}
	}
	for i := range h.OrderReads {
		x.slot(h.OrderReads[i].Op.User)
		x.addStates(h.OrderReads[i].Orders, &h.OrderReads[i].Op)
	}
	x.ops = groupBy(len(h.Ops), x.size(), func(i int) int32 { return x.slot(h.Ops[i].User) })
	x.rows = groupBy(int(x.rowCount), x.size(), func(i int) int32 { return x.slot(x.row(int32(i)).User) })
	x.reads = groupBy(len(h.OrderReads), x.size(), func(i int) int32 { return x.slot(h.OrderReads[i].Op.User) })
	return x
}

// listedState is what all the lists together say of an order.
type listedState struct {
	paid, cancelled bool
	cancelledBy     time.Duration // the end of the first read that showed it cancelled
}

func (x *index) addStates(orders []history.ListedOrder, read *history.Op) {
	for i := range orders {
		o := &orders[i]
		if o.State == history.Placed {
			continue
		}
		state := x.states[o.ID]
		state.paid = state.paid || o.State == history.Paid
		if o.State == history.Cancelled && (!state.cancelled || read.End < state.cancelledBy) {
			state.cancelled, state.cancelledBy = true, read.End
		}
		x.states[o.ID] = state
	}
}

func (x *index) markTampered(user int32, from time.Duration) {
	if earlier, known := x.tamperedFrom[user]; !known || from < earlier {
		x.tamperedFrom[user] = from
	}
}

func (x *index) size() int { return int(x.dense) + len(x.others) }

// slot returns a user's slot, and assigns one if there is none.
func (x *index) slot(id int32) int32 {
	s, known := x.find(id)
	if !known {
		s = int32(x.size())
		x.others = append(x.others, id)
		x.slots[id] = s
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

package seat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/checker"
	"flashjudge/history"
)

// sale is an order that certainly has a seat.
type sale struct {
	user  int32
	order *history.Op // nil if no request accounts for it
	twice bool        // another user's order has the seat too
}

// holdOf returns the hold that an order named, or nil.
func holdOf(u *checker.User, order *history.Op) *history.Op {
	i := slices.IndexFunc(u.Ops, func(op *history.Op) bool {
		return op.Kind == history.Reserve && op.Purchase == order.Purchase && op.Probe == 0
	})
	if i < 0 {
		return nil
	}
	return u.Ops[i]
}

// Mismatch compares sets: a hold that named a seat twice may list it once.
func (r *referee) Mismatch(u *checker.User, order *history.Op, items []history.OrderLine) checker.Flaw {
	held := cmp.Or(holdOf(u, order), order).Items()
	same := len(items) <= len(held)
	for _, item := range items {
		same = same && slices.Contains(held, item.Item)
	}
	for _, id := range held {
		same = same && slices.Contains(items, history.OrderLine{Item: id, Count: 1})
	}
	if !same {
		return checker.Flaw{Text: "the hold was on seats " + history.JoinIDs(held)}
	}
	return checker.Flaw{}
}

func (r *referee) Sell(u *checker.User, order *history.Op, listed *history.ListedOrder) {
	if listed == nil {
		if hold := holdOf(u, order); hold != nil && order.OK() {
			r.eachSeat(hold, func(s *seat) { r.sold(s, u, order) })
		}
		return
	}
	for _, units := range checker.Net(listed.Lines, nil) {
		if s := r.seats[units.ID]; s != nil {
			r.sold(s, u, order)
		}
		if units.Count > 1 && order != nil && order.Phase == history.Exploration {
			r.Accuse(checker.OddOrder, u, order, func() checker.Proof { return u.Proof("User %d paid twice for seat %d.", u.ID, units.ID) })
		}
	}
}

// sold notes that an order has a seat, and fires SoldTwice if another user's has it too. One
// user's two orders are a double order.
func (r *referee) sold(s *seat, u *checker.User, order *history.Op) {
	if order == nil {
		s.soldFrom = -forever
	} else {
		s.soldFrom = min(s.soldFrom, order.Start)
	}
	r.Result.Sold[s.id]++
	first := s.sale
	if first == nil {
		s.sale = &sale{user: u.ID, order: order}
	}
	if first == nil || first.user == u.ID {
		return
	}
	r.Blame(SoldTwice, first.order)
	if r.Blame(SoldTwice, order); first.twice {
		return
	}
	first.twice = true
	r.Fire(SoldTwice, 2, func() checker.Proof {
		return checker.Proof{Items: []int32{s.id}, Ops: slices.Concat(r.story(first.order), r.story(order)),
			Summary: fmt.Sprintf("Seat %d was sold to users %d and %d.", s.id, first.user, u.ID)}
	})
}

func (r *referee) timeToSellOut() {
	sold, last := 0, time.Duration(0)
	for _, s := range r.seats {
		if s.sale != nil && s.sale.order != nil && s.sale.order.Phase == history.Rush {
			sold, last = sold+1, max(last, s.sale.order.End)
		}
	}
	if sold > 0 && sold >= len(r.seats)-r.HeldBack {
		r.Result.SoldOut = last - r.Rush.Start
	}
}

// wrongMap judges what a map said of a seat. A map may lag by the settling time, but never runs ahead.
func (r *referee) wrongMap(seen *history.ItemRead) {
	s := r.seats[seen.Item]
	read, state := &seen.Op, seatmap.State(seen.Value)
	if s == nil || state > seatmap.Sold {
		return
	}
	settled, by := read.Start-r.Settings.Settle-r.Skew(), read.End+r.Skew()
	proof := checker.Proof{Items: []int32{s.id}, Ops: []*history.Op{read}}
	switch sale := s.sale; {
	case state != seatmap.Sold && sale != nil && sale.order != nil && sale.order.OK() && sale.order.End < settled:
		proof.Summary = fmt.Sprintf("A map showed seat %d %s more than %v after it was sold.", s.id, state, r.Settings.Settle)
		proof.Ops = append(proof.Ops, r.story(sale.order)...)
	case r.Partial || r.wildFrom <= by:
		return
	case state == seatmap.Sold && s.soldFrom > by:
		proof.Summary = fmt.Sprintf("A map showed seat %d sold when no one had ordered it.", s.id)
	case state == seatmap.Held && !s.possible.covers(settled, by, nil) && !r.stuck(s, read):
		proof.Summary = fmt.Sprintf("A map showed seat %d held more than %v after any hold on it was over.", s.id, r.Settings.Settle)
	default:
		return
	}
	r.Fire(WrongMap, len(proof.Ops), func() checker.Proof { return proof })
}

package seat

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/internal/history"
	"flashjudge/internal/seatmap"
	"flashjudge/internal/wire"
)

// sale is an order that has a seat, or may have.
type sale struct {
	user    int32
	order   *history.Op // nil if no request accounts for it
	certain bool
}

// seatsOf returns the seats of the hold that an order named.
func seatsOf(u *checker.User, order *history.Op) []int32 {
	i := slices.IndexFunc(u.Ops, func(op *history.Op) bool { return op.Step == wire.Hold && op.Ref == order.Ref && op.Probe == 0 })
	if i < 0 {
		return nil
	}
	return checker.Items(u.Ops[i])
}

// Mismatch compares sets: a hold that named a seat twice may list it once.
func (r *referee) Mismatch(u *checker.User, order *history.Op, items []history.Item) string {
	held := seatsOf(u, order)
	same := len(items) <= len(held)
	for _, item := range items {
		same = same && slices.Contains(held, item.ID)
	}
	for _, id := range held {
		same = same && slices.Contains(items, history.Item{ID: id, Count: 1})
	}
	if !same {
		return "the hold was on seats " + checker.List(held)
	}
	for i, item := range items {
		if slices.Contains(items[:i], item) {
			r.Accuse(checker.OddOrder, u, order, func() checker.Proof { return u.Proof("User %d paid twice for seat %d.", u.ID, item.ID) })
		}
	}
	return ""
}

func (r *referee) Sell(u *checker.User, order *history.Op, listed *history.Order) {
	var ids []int32
	if listed == nil {
		ids = slices.Clone(seatsOf(u, order))
	} else {
		for _, item := range listed.Items {
			ids = append(ids, item.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if s := r.seats[id]; s != nil {
			s.sales = append(s.sales, sale{u.ID, order, listed != nil || order.Done()})
		}
	}
}

func (r *referee) soldTwice(s *seat) {
	var first *sale
	for i := range s.sales {
		next := &s.sales[i]
		if !next.certain {
			continue
		}
		if r.Result.Sold[s.id]++; first == nil {
			first = next
		} else if next.user != first.user { // one user's two orders are a double order
			r.Blame(SoldTwice, next.order)
			r.Fire(SoldTwice, 2, func() checker.Proof {
				proof := checker.Proof{Items: []int32{s.id}, Summary: fmt.Sprintf("Seat %d was sold to users %d and %d.", s.id, first.user, next.user)}
				for _, order := range []*history.Op{first.order, next.order} {
					if order != nil {
						proof.Ops = append(proof.Ops, r.story(order)...)
					}
				}
				return proof
			})
			return
		}
	}
}

func (r *referee) timeToSellOut() {
	sold, last := 0, time.Duration(0)
	for _, s := range r.seats {
		if i := slices.IndexFunc(s.sales, func(s sale) bool { return s.certain && s.order != nil && s.order.Phase == history.Rush }); i >= 0 {
			sold, last = sold+1, max(last, s.sales[i].order.End)
		}
	}
	if sold > 0 && sold >= len(r.seats)-r.Withheld {
		r.Result.SoldOut = last - r.Rush.Start
	}
}

// wrongMap judges what a map said of a seat. A map may lag by the settling time, but never runs ahead.
func (r *referee) wrongMap(seen *history.Sighting) {
	s := r.seats[seen.Item]
	if s == nil || s.stuck {
		return
	}
	read, state := &seen.Op, seatmap.State(seen.Value)
	settled := read.Start - r.Settings.Settle - r.Skew()
	proof := checker.Proof{Items: []int32{s.id}, Ops: []*history.Op{read}}
	i := slices.IndexFunc(s.sales, func(s sale) bool { return s.order != nil && s.order.Done() && s.order.End < settled })
	switch {
	case state == seatmap.Sold:
		if r.mayBeSold(s, read.End+r.Skew()) {
			return
		}
		proof.Summary = fmt.Sprintf("A map showed seat %d sold when no one had ordered it.", s.id)
	case i >= 0:
		proof.Summary = fmt.Sprintf("A map showed seat %d %s more than %v after it was sold.", s.id, state, r.Settings.Settle)
		proof.Ops = append(proof.Ops, s.sales[i].order)
	case state == seatmap.Held && !s.covered(settled, read.End+r.Skew(), nil):
		proof.Summary = fmt.Sprintf("A map showed seat %d held more than %v after any hold on it was over.", s.id, r.Settings.Settle)
	default:
		return
	}
	r.Fire(WrongMap, len(proof.Ops), func() checker.Proof { return proof })
}

// mayBeSold reports whether an order for a seat can have taken effect by a moment.
func (r *referee) mayBeSold(s *seat, by time.Duration) bool {
	if slices.ContainsFunc(s.sales, func(s sale) bool { return s.order == nil || s.order.Start <= by }) {
		return true
	}
	// The order that Sell was given may not be the first that its user sent for the hold.
	return slices.ContainsFunc(s.possible, func(p span) bool {
		if p.until != forever {
			return false
		}
		u := r.User(p.op.User)
		return u.Tainted || slices.ContainsFunc(u.Orders, func(o *history.Op) bool { return o.Ref == p.op.Ref && o.Start <= by })
	})
}

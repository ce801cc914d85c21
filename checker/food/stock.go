package food

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// sale is the units of one food in one order. They are a range where the order is not listed.
type sale struct {
	order       *history.Op // nil if no request accounts for it
	food        int32       // an index into the dataset
	least, most int32
}

// shelf is the totals of one food.
type shelf struct {
	sold [history.PhaseCount]int64 // at least
	most int64
	// shortFrom[n] is the earliest moment at which n or fewer units can have been left.
	shortFrom [maxUnits]time.Duration
}

// units returns how many were certainly sold. A negative order in exploration must not hide what
// was oversold before it.
func (s *shelf) units() int64 {
	before := s.sold[history.Checks] + s.sold[history.Rush] + s.sold[history.Races]
	return max(before, before+s.sold[history.Exploration])
}

func narrow(n int64) int32 { return int32(max(-1<<31, min(n, 1<<31-1))) }

// Sell counts an order against the stock: as listed if it is, and otherwise as it was asked for.
func (r *referee) Sell(u *checker.User, order *history.Op, listed *history.ListedOrder) {
	if listed != nil {
		r.net = checker.Net(listed.Lines, r.net)
		r.inspect(u, order, listed, r.net)
		for _, s := range r.net {
			r.take(order, amount{s.ID, s.Count, s.Count})
		}
		return
	}
	for _, a := range r.contents(u, order) {
		if !order.OK() || u.Tainted {
			a.least = min(a.least, 0)
		}
		r.take(order, a)
	}
}

func (r *referee) take(order *history.Op, a amount) {
	food, known := r.index[a.food]
	if !known {
		return
	}
	s, phase := sale{order, food, narrow(a.least), narrow(max(0, a.most))}, history.Exploration
	if order != nil {
		phase = order.Phase
	}
	if phase == history.Races && order.End < r.Rush.Start {
		phase = history.Checks // it too was sold before the rush
	}
	if phase == history.Rush && s.least > 0 {
		r.lastInRush = max(r.lastInRush, order.End)
	}
	r.sales = append(r.sales, s)
	r.shelves[food].sold[phase] += int64(s.least)
	r.shelves[food].most += int64(s.most)
}

func (r *referee) Finish() {
	foods := r.Data.Foods
	sales := checker.Group(len(r.sales), len(foods), func(i int) int32 { return r.sales[i].food })
	var oversold []int32
	unsold := false
	for i, f := range foods {
		s := &r.shelves[i]
		if unsold = unsold || s.sold[history.Checks]+s.sold[history.Rush] < int64(f.Stock); s.units() != 0 {
			r.Result.Sold[f.ID] = s.units()
		}
		if s.units() > int64(f.Stock) {
			oversold = append(oversold, f.ID)
		}
	}
	if !unsold && r.lastInRush > 0 {
		r.Result.SoldOut = r.lastInRush - r.Rush.Start
	}
	for _, food := range oversold {
		r.oversold(r.index[food], sales, oversold)
	}
	if !r.Partial {
		r.falseDenials(sales)
		r.coverOversold(sales)
	}
	r.staleStock(sales)
	if r.Settings.Strict && len(r.Audits) > 0 && len(r.Audits[0].Lists) > 0 {
		r.Tested(history.AuditPhase, StaleStock)
	}
}

// oversold fires for a food, with the orders around the one that took the count past its stock.
func (r *referee) oversold(food int32, sales checker.Groups, all []int32) {
	const shown = 8
	f, sold := r.Data.Foods[food], r.shelves[food].units()
	line := r.timeline(sales.Of(food), acknowledged)
	past := line.firstOver(int64(f.Stock))
	for _, late := range line[past:] {
		r.Blame(Oversold, r.sales[late.sale].order)
	}
	// The food that is most oversold makes the plainest case.
	r.Fire(Oversold, int(int64(f.Stock)-sold), func() checker.Proof {
		proof := checker.Proof{Summary: fmt.Sprintf("Food %d had a stock of %d, and %d were sold.", f.ID, f.Stock, sold), Items: all}
		for _, step := range line[max(0, past-shown/2):min(len(line), past+shown/2)] {
			proof.Ops = append(proof.Ops, r.sales[step.sale].order)
		}
		if past < len(line) {
			s := r.sales[line[past].sale]
			proof.Details = []string{fmt.Sprintf("User %d's order, in the %s, took %d with %d left. Orders accepted after it: %d.",
				s.order.User, s.order.Phase, s.least, int64(f.Stock)-line[past].total+int64(s.least), len(line)-past-1)}
		}
		return r.withGrown(proof, f.ID, line)
	})
}

// withGrown adds to a proof that orders are listed with more of a food than their buyers had put
// in, since the fault then lies with those and not with the last to be accepted.
func (r *referee) withGrown(proof checker.Proof, food int32, line timeline) checker.Proof {
	grown := slices.DeleteFunc(slices.Clone(line), func(st step) bool {
		s := r.sales[st.sale]
		asked := slices.DeleteFunc(slices.Clone(s.order.Items()), func(id int32) bool { return id != food })
		return s.order.Phase == history.Exploration || len(asked) == 0 || int(s.least) <= len(asked)
	})
	if len(grown) > 0 {
		order := r.sales[grown[0].sale].order
		proof.Details = append(proof.Details, fmt.Sprintf(
			"Orders listed with more of it than their cart held when they were sent: %d, such as user %d's.", len(grown), order.User))
		proof.Ops = slices.Concat(r.User(order.User).Proof("").Ops, proof.Ops[len(proof.Ops)/4:len(proof.Ops)*3/4])
	}
	return proof
}

// staleStock fires if /foods showed units whose sale was acknowledged over the settling time before.
func (r *referee) staleStock(sales checker.Groups) {
	sightings := slices.SortedStableFunc(slices.Values(r.ItemReads), func(a, b history.ItemRead) int { return cmp.Compare(a.Item, b.Item) })
	var line timeline
	for i := range sightings {
		seen := &sightings[i]
		food, known := r.index[seen.Item]
		if !known {
			continue
		}
		if i == 0 || sightings[i-1].Item != seen.Item {
			line = r.timeline(sales.Of(food), func(s sale) (time.Duration, int32, bool) {
				end, units, ok := acknowledged(s)
				return end, units, ok && s.order.OK()
			})
		}
		left := max(0, int64(r.Data.Foods[food].Stock)-line.before(seen.Op.Start-r.Settings.Settle-r.Skew()))
		if int64(seen.Value) > left {
			r.Fire(StaleStock, 1, func() checker.Proof {
				return checker.Proof{Items: []int32{seen.Item}, Ops: []*history.Op{&seen.Op}, Summary: fmt.Sprintf(
					"/foods showed %d of food %d, though at most %d had been left for over %v.", seen.Value, seen.Item, left, r.Settings.Settle)}
			})
		}
	}
}

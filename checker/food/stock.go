package food

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// sale is the units of one food in one order. They are a range where the order is not listed.
type sale struct {
	order       *history.Op // nil if no request accounts for it
	food        int32       // an index into the dataset
	least, most int32
}

// denial is a sold-out refusal, with the most that the cart can have held.
type denial struct {
	order  *history.Op
	wanted []amount
}

func narrow(n int64) int32 { return int32(max(-1<<30, min(n, 1<<30))) }

// Sell counts an order against the stock: as listed if it is, and otherwise as it was asked for.
func (r *referee) Sell(u *checker.User, order *history.Op, listed *history.Order) {
	var buffer [4]amount
	var held contents
	if listed != nil {
		held = net(listed.Items, buffer[:0])
		r.overlarge(u, order, held)
	} else {
		held = r.contents(u, order)
	}
	for _, a := range held {
		if listed == nil && (!order.Done() || u.Tainted) {
			a.least = min(a.least, 0)
		}
		if food, known := r.index[a.food]; known {
			r.sales = append(r.sales, sale{order, food, narrow(a.least), narrow(max(0, a.most))})
		}
	}
}

func (r *referee) overlarge(u *checker.User, order *history.Op, held contents) {
	var units int64
	for _, a := range held {
		units += a.least
	}
	if units > wire.CartLimit {
		r.Accuse(CartLimit, u, nil, func() checker.Proof {
			proof := checker.Proof{Summary: fmt.Sprintf("User %d's order holds %d units.", u.ID, units)}
			if order != nil {
				proof.Ops = story(u, order)
			}
			return proof
		})
	}
}

// soldOut notes a refusal for Finish to judge. It reports whether it was the outcome of the rush.
func (r *referee) soldOut(u *checker.User, order *history.Op) bool {
	if held := r.contents(u, order); order.Phase < history.Exploration && held.plain() && !u.MayHaveOrdered(order) {
		r.denials = append(r.denials, denial{order, slices.Clone(held)})
	}
	return order.Phase == history.Rush && len(u.Orders) == 0
}

func (s sale) start() time.Duration {
	if s.order == nil {
		return 0
	}
	return s.order.Start
}

// shelf is the sales of one food.
type shelf struct {
	sales []sale
	// taken[i] is the most that the sales up to i can have taken. It is made on first use, when
	// the sales are put in order of start.
	taken []int64
	most  int64
}

// takenBy returns the most units that requests sent by a moment can have taken.
func (s *shelf) takenBy(moment time.Duration) int64 {
	if s.taken == nil {
		slices.SortFunc(s.sales, func(a, b sale) int { return cmp.Compare(a.start(), b.start()) })
		s.taken = make([]int64, len(s.sales)+1)
		for i, sale := range s.sales {
			s.taken[i+1] = s.taken[i] + int64(sale.most)
		}
	}
	n, _ := slices.BinarySearchFunc(s.sales, moment+1, func(s sale, t time.Duration) int { return cmp.Compare(s.start(), t) })
	return s.taken[n]
}

func (r *referee) shelves() []shelf {
	groups := checker.Group(len(r.sales), len(r.Data.Foods), func(i int) int32 { return r.sales[i].food })
	shelves, sorted := make([]shelf, len(r.Data.Foods)), make([]sale, 0, len(r.sales))
	for food := range shelves {
		first := len(sorted)
		for _, i := range groups.Of(int32(food)) {
			sorted = append(sorted, r.sales[i])
			shelves[food].most += int64(r.sales[i].most)
		}
		shelves[food].sales = sorted[first:]
	}
	return shelves
}

func (r *referee) Finish() {
	shelves := r.shelves()
	var oversold []int32
	var lastInRush time.Duration
	unsold := false
	for i, f := range r.Data.Foods {
		// A negative order in exploration must not hide what was oversold before it.
		var sold [history.PhaseCount]int64
		for _, s := range shelves[i].sales {
			phase := history.Races
			if s.order != nil {
				phase = s.order.Phase
			}
			if sold[phase] += int64(s.least); phase == history.Rush {
				lastInRush = max(lastInRush, s.order.End)
			}
		}
		inRush := sold[history.Checks] + sold[history.Rush]
		before := inRush + sold[history.Races]
		units := max(before, before+sold[history.Exploration])
		if unsold = unsold || inRush < int64(f.Stock); units != 0 {
			r.Result.Sold[f.ID] = units
		}
		if units > int64(f.Stock) {
			oversold = append(oversold, f.ID)
		}
	}
	if !unsold && lastInRush > 0 {
		r.Result.SoldOut = lastInRush - r.Rush.Start
	}
	for _, food := range oversold {
		r.oversold(food, &shelves[r.index[food]], oversold)
	}
	for i := 0; !r.Partial && i < len(r.denials); i++ {
		r.undersold(r.denials[i], shelves)
	}
	for i := range r.Sightings {
		r.staleStock(&r.Sightings[i], shelves)
	}
}

func (r *referee) oversold(food int32, s *shelf, all []int32) {
	const shown = 8
	stock, sold := int64(r.Data.Foods[r.index[food]].Stock), r.Result.Sold[food]
	sales := slices.DeleteFunc(slices.Clone(s.sales), func(s sale) bool { return s.order == nil })
	slices.SortFunc(sales, func(a, b sale) int { return cmp.Compare(a.order.End, b.order.End) })
	// Find the order that took the count past the stock. It and those before it are the evidence.
	counted, last := int64(0), 0
	for ; last < len(sales) && counted <= stock; last++ {
		counted += int64(sales[last].least)
	}
	for _, late := range sales[max(0, last-1):] {
		r.Blame(Oversold, late.order)
	}
	// The food that is most oversold makes the plainest case.
	r.Fire(Oversold, int(stock-sold), func() checker.Proof {
		proof := checker.Proof{Summary: fmt.Sprintf("Food %d had %d units, and %d were sold.", food, stock, sold), Items: all}
		for _, sale := range sales[max(0, last-shown/2):min(len(sales), last+shown/2)] {
			proof.Ops = append(proof.Ops, sale.order)
		}
		if counted > stock {
			past := sales[last-1]
			proof.Details = []string{fmt.Sprintf("User %d's order, in the %s, took %d with %d left. %d more orders were accepted after it.",
				past.order.User, past.order.Phase, past.least, stock-counted+int64(past.least), len(sales)-last)}
		}
		return proof
	})
}

// undersold fires if every food in a refused cart had enough left, even had every request sent
// by then taken all that it could.
func (r *referee) undersold(d denial, shelves []shelf) {
	var foods []int32
	var least amount
	for _, a := range d.wanted {
		i, known := r.index[a.food]
		if !known {
			return
		}
		left := int64(r.Data.Foods[i].Stock) - shelves[i].most
		if left < a.most {
			left = int64(r.Data.Foods[i].Stock) - shelves[i].takenBy(d.order.End+r.Skew())
		}
		if left < a.most {
			return
		}
		if foods = append(foods, a.food); len(foods) == 1 || left < least.least {
			least = amount{a.food, left, a.most}
		}
	}
	if d.order.Phase == history.Rush {
		r.Result.Right--
	}
	r.Fire(Undersold, len(foods), func() checker.Proof {
		return checker.Proof{Items: foods, Ops: r.rivals(d.order, least.food),
			Summary: fmt.Sprintf("User %d asked for %d of food %d in the %s, and was told that it was sold out with at least %d left.",
				d.order.User, least.most, least.food, d.order.Phase, least.least)}
	})
}

// rivals returns an order with a few that were under way for the same food.
func (r *referee) rivals(order *history.Op, food int32) []*history.Op {
	const shown = 6
	ops := []*history.Op{order}
	for i := 0; i < len(r.Ops) && len(ops) < shown; i++ {
		if o := &r.Ops[i]; o != order && o.Step == wire.Order && o.Start <= order.End && o.End >= order.Start && slices.Contains(o.Args[:], food) {
			ops = append(ops, o)
		}
	}
	return ops
}

func (r *referee) staleStock(seen *history.Sighting, shelves []shelf) {
	i, known := r.index[seen.Item]
	if !known {
		return
	}
	left := int64(r.Data.Foods[i].Stock)
	for _, s := range shelves[i].sales {
		if s.order != nil && s.order.Done() && s.order.End+r.Skew()+r.Settings.Settle < seen.Op.Start {
			left -= int64(s.least)
		}
	}
	if int64(seen.Value) > max(0, left) {
		r.Fire(StaleStock, 1, func() checker.Proof {
			return checker.Proof{Items: []int32{seen.Item}, Ops: []*history.Op{&seen.Op},
				Summary: fmt.Sprintf("/foods showed %d of food %d, %v after all but %d had been sold.", seen.Value, seen.Item, r.Settings.Settle, max(0, left))}
		})
	}
}

package food

import (
	"fmt"
	"math"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// denial is a sold-out refusal, with the most of each food that the cart can have held.
type denial struct {
	order  *history.Op
	foods  [maxUnits]int32 // indexes into the dataset
	wanted [maxUnits]uint8
	size   uint8
}

// soldOut notes a refusal for Finish to judge, unless something other than stock may explain it.
func (r *referee) soldOut(u *checker.User, order *history.Op) {
	held := r.contents(u, order)
	if order.Phase == history.Exploration || !held.plain() || len(held) > maxUnits || u.MayHaveOrdered(order) {
		return
	}
	d := denial{order: order, size: uint8(len(held))}
	for i, a := range held {
		food, known := r.index[a.food]
		if !known {
			return
		}
		// A server may look at the stock of a food that was taken out again.
		d.foods[i], d.wanted[i] = food, uint8(max(1, min(a.most, maxUnits)))
	}
	r.denials = append(r.denials, d)
}

// falseDenials fires Undersold if every food in a refused cart had enough left, even had every
// request sent by then taken all that it could.
func (r *referee) falseDenials(sales checker.Groups) {
	for food := 0; food < len(r.shelves) && len(r.denials) > 0; food++ {
		r.findShortage(int32(food), sales)
	}
	for i := range r.denials {
		d, mayBeTrue := &r.denials[i], false
		for j, food := range d.foods[:d.size] {
			mayBeTrue = mayBeTrue || r.mayBeShort(food, d.wanted[j], d.order)
		}
		if !mayBeTrue {
			r.Untrue(d.order)
			r.Blame(Undersold, d.order)
			r.Fire(Undersold, int(d.size), func() checker.Proof { return r.undersold(d, sales) })
		}
	}
}

// mayBeShort reports whether fewer units than an order wanted can have been left when it was answered.
func (r *referee) mayBeShort(food int32, wanted uint8, order *history.Op) bool {
	return r.shelves[food].shortFrom[wanted-1] <= order.End+r.Skew()
}

func (r *referee) findShortage(food int32, sales checker.Groups) {
	s, stock := &r.shelves[food], int64(r.Data.Foods[food].Stock)
	var line timeline
	if stock-s.most < maxUnits {
		line = r.timeline(sales.Of(food), attempted)
	}
	for left := range int64(maxUnits) {
		switch i := line.firstOver(stock - left - 1); {
		case stock <= left:
			s.shortFrom[left] = -forever
		case i < len(line):
			s.shortFrom[left] = line[i].at
		default:
			s.shortFrom[left] = forever
		}
	}
}

// undersold tells of the cart's scarcest food, and of a few orders for it that were under way.
func (r *referee) undersold(d *denial, sales checker.Groups) (proof checker.Proof) {
	const shown = 6
	order, scarcest, fewest := d.order, int32(0), int64(math.MaxInt64)
	for j, food := range d.foods[:d.size] {
		f := r.Data.Foods[food]
		proof.Items = append(proof.Items, f.ID)
		if left := int64(f.Stock) - r.timeline(sales.Of(food), attempted).before(order.End+r.Skew()+1); left < fewest {
			scarcest, fewest = f.ID, left
			proof.Summary = fmt.Sprintf("User %d asked for %d of food %d in the %s, and was told that it was sold out with at least %d left.",
				order.User, d.wanted[j], f.ID, order.Phase, left)
		}
	}
	proof.Ops = []*history.Op{order}
	for i := 0; i < len(r.Ops) && len(proof.Ops) < shown; i++ {
		if o := &r.Ops[i]; o != order && o.Kind == history.Order && o.Probe == 0 && o.Start <= order.End && o.End >= order.Start &&
			slices.Contains(o.Items(), scarcest) {
			proof.Ops = append(proof.Ops, o)
		}
	}
	if len(proof.Ops) == 1 {
		proof.Details = []string{"No other order for it was under way, so the units were lost earlier."}
	}
	return proof
}

package food

import (
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// coverOversold looks for orders that raced for the last units of a food.
func (r *referee) coverOversold(sales checker.Groups) {
	lastSale := make([]time.Duration, len(r.shelves))
	for _, s := range r.sales {
		if s.acknowledged() {
			lastSale[s.food] = max(lastSale[s.food], s.order.End)
		}
	}
	// Most orders are far from that moment, and leaving them out saves sorting them.
	rivals := map[int32][]*history.Op{}
	for i := range r.denials {
		d := &r.denials[i]
		for j, food := range d.foods[:d.size] {
			refusedForIt := d.size == 1 || r.mayBeShort(food, d.wanted[j], d.order)
			if refusedForIt && d.order.Start < lastSale[food] {
				rivals[food] = append(rivals[food], d.order)
			}
		}
	}
	for food, orders := range rivals {
		firstRefusal := forever
		for _, order := range orders {
			firstRefusal = min(firstRefusal, order.Start)
		}
		for _, i := range sales.Of(food) {
			if s := r.sales[i]; s.acknowledged() && s.order.End > firstRefusal {
				orders = append(orders, s.order)
			}
		}
		r.TestedIfRaced(orders, Oversold)
	}
}

func (s sale) acknowledged() bool { return s.order != nil && s.order.OK() && s.least > 0 }

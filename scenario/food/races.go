package food

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

const (
	noStock         = "the rush left too little stock, or the dataset has too few users"
	addAgainstOrder = "an add against an order"
)

// Early spends about a twentieth of the stock on each race that needs an order to succeed. The rush
// is then a race for the last units in its own right, and sells out what these have miscounted.
func (s *sale) Early(ctx context.Context, r *scenario.Run, buyers int) {
	const share, fewest = 20, 3
	// Chance may add a few times the square root to what the buyers want.
	stock, demand := s.Room(), unitsEach*buyers+4*int(math.Sqrt(float64(buyers)))
	s.racedEarly = stock < demand+scenario.TwiceRounds
	if !s.racedEarly {
		return
	}
	r.Note("The rush was likely to sell everything, so some races ran before it.")
	r.BeginRaces()
	r.OrderTwice(ctx, max(min(fewest, stock/4), min(scenario.TwiceRounds, stock/share)))
	var foods []int32
	for _, left := range slices.Backward(s.ledger.scarcestFirst()) {
		foods = append(foods, left.food)
	}
	r.Race(ctx, addAgainstOrder, func(x *scenario.Race) {
		s.raceAddAndOrder(x, foods, max(1, min(addRaces, stock/share/wire.CartLimit)))
	})
}

func (s *sale) Races(ctx context.Context, r *scenario.Run) {
	if !s.racedEarly {
		r.OrderTwice(ctx, scenario.TwiceRounds)
	}
	r.Race(ctx, "adds to a nearly full cart", s.raceAdds)

	p := newPlan(s.ledger.scarcestFirst(), r.Spare())
	if p.lastUnit != 0 {
		s.lastUnit(ctx, r, p.lastUnit)
	}
	r.Race(ctx, "a thousand orders at once", func(x *scenario.Race) { s.raceThousand(x, p) })
	r.Race(ctx, "more demand than is left", func(x *scenario.Race) { s.raceLadder(x, p) })

	var raced []int32
	for _, rung := range p.rungs {
		raced = append(raced, rung.foods...)
	}
	r.Race(ctx, "a small order among large ones", func(x *scenario.Race) { s.raceForCrumbs(x, raced, 2) })
	r.Race(ctx, "the last unit", func(x *scenario.Race) { s.raceForCrumbs(x, raced, 1) })
	if !s.racedEarly {
		r.Race(ctx, addAgainstOrder, func(x *scenario.Race) { s.raceAddAndOrder(x, p.addRace, addRaces) })
	}

	// A wrong count shows only once a food is sold out.
	r.Prepare(ctx, func(x *scenario.Race) {
		for _, food := range raced {
			s.sellOut(x, food)
		}
		for _, food := range p.addRace {
			s.temptLeaks(x, food, append(raced, p.lastUnit))
			s.sellOut(x, food)
		}
	})
	if p.lastUnit == 0 {
		s.lastUnit(ctx, r, s.soldOutFood())
	}
}

func (s *sale) soldOutFood() int32 {
	for _, f := range s.foods {
		if s.ledger.left(f.ID).least <= 0 {
			return f.ID
		}
	}
	return 0
}

// raceAdds sends adds together of which only some fit. Where all fit, the order must hold them all.
func (s *sale) raceAdds(x *scenario.Race) {
	const rounds = 32
	shapes := []struct {
		held, count int64
		adds        int
	}{{0, 2, 2}, {2, 1, 6}, {1, 2, 4}, {0, 1, 3}}
	for round := 0; x.Wants(rounds) && !x.LacksUsers(1); round++ {
		shape, oneFood := shapes[round%len(shapes)], round/len(shapes)%2 == 0
		var foods []int32
		entrants := x.Ready(1, func(_ int, b *buyer) (cart, bool) {
			for foods = []int32{s.spare(b)}; !oneFood && len(foods) < shape.adds; {
				foods = append(foods, s.spare(b))
			}
			return fill(b, units(foods[0], shape.held)...)
		})
		if len(entrants) == 1 {
			entrants = entrants[0].Twins(shape.adds)
		}
		ops := x.Together(scenario.Brief, entrants, func(i int, e scenario.Entrant) history.Op {
			return add(e.Buyer, &e.Basket, foods[i%len(foods)], shape.count)
		})
		if len(ops) == wire.CartLimit && !slices.ContainsFunc(ops, func(op history.Op) bool { return !op.OK() }) {
			e := entrants[0]
			e.Basket.Items = [4]int32{ops[0].Args[0], ops[1].Args[0], ops[2].Args[0]}
			s.proveFull(x, e)
		}
		scenario.Leave(entrants)
	}
}

// proveFull shows whether a cart lost an add: by its order, or, where no order can be had, by its
// taking a fourth unit.
func (s *sale) proveFull(x *scenario.Race, e scenario.Entrant) {
	inStock := !slices.ContainsFunc(e.Basket.Items[:wire.CartLimit], func(food int32) bool {
		return s.ledger.left(food).least < wire.CartLimit
	})
	if inStock && x.Spare() > scenario.Burst/4 {
		e.Order(e.Basket)
	} else {
		add(e.Buyer, &e.Basket, e.Basket.Items[0], 1)
	}
}

// raceThousand finds servers that drop orders in a burst. Its orders also take the ladder's foods
// down to their levels, so that they cost no users of their own.
func (s *sale) raceThousand(x *scenario.Race, p *plan) {
	for size := p.burst; x.Wants(1); size /= 4 {
		var carts [][]int32
		for _, rung := range p.rungs {
			level := rung.level
			if rung.pause == 0 {
				level += lastMoment
			}
			for _, food := range rung.foods {
				carts = append(carts, s.cartsDownTo(food, level)...)
			}
		}
		for _, spare := range p.spare {
			// Exploration needs a little of each.
			for n := s.ledger.left(spare.food).least - 2*wire.CartLimit; n > 0 && len(carts) < size; n-- {
				carts = append(carts, []int32{spare.food})
			}
		}
		n := min(size, len(carts), x.Spare())
		if x.Lacks(n < 2, noStock) {
			return
		}
		x.Lacks(size < p.burst, "smaller bursts followed one that went unanswered")
		x.Lacks(size == p.burst && n < scenario.Burst, fmt.Sprintf("there was room for %d orders", n))
		x.OrderTogether(scenario.Brief, x.Ready(n, func(i int, b *buyer) (cart, bool) { return fill(b, carts[i]...) }))
	}
}

func (s *sale) raceLadder(x *scenario.Race, p *plan) {
	unfit := slices.DeleteFunc(p.unfit, func(level int64) bool {
		return level == everything || slices.ContainsFunc(p.rungs, func(r rung) bool { return r.level == level })
	})
	slices.Sort(unfit)
	var levels []string
	for _, level := range slices.Compact(unfit) {
		levels = append(levels, strconv.FormatInt(level, 10))
	}
	if x.Lacks(len(p.rungs) == 0, noStock) {
		return
	}
	x.Lacks(len(unfit) > 0, "no burst with "+strings.Join(levels, ", ")+" units left, as "+noStock)
	// The highest go first, while there are users to spare for their surplus.
	slices.SortStableFunc(p.rungs, func(a, b rung) int { return cmp.Compare(b.level, a.level) })
	for _, rung := range p.rungs {
		for tries := 0; tries < 2 && x.Going(); tries++ {
			if s.climb(x, rung) {
				break
			}
		}
	}
}

// climb runs one rung, and reports whether demand outran the stock.
func (s *sale) climb(x *scenario.Race, r rung) bool {
	demand := surplus(r.level)
	for _, food := range r.foods {
		s.sellDown(x, food, r.level+lastMoment)
		left := s.ledger.left(food)
		demand += buyers(min(r.level, left.least) + left.most - left.least)
	}
	a, z := r.foods[0], r.foods[len(r.foods)-1]
	carts := [][]int32{{a, a, z}, {z, z, a}, {z, a, a}, {a, z, z}}
	entrants := x.Ready(min(demand, scenario.Burst, x.Spare()-len(r.foods)*buyers(lastMoment)), func(i int, b *buyer) (cart, bool) {
		return fill(b, carts[i%len(carts)]...)
	})
	for _, food := range r.foods {
		s.sellDown(x, food, r.level)
	}
	return slices.ContainsFunc(x.OrderTogether(r.pause, entrants), func(op history.Op) bool {
		return op.Refusal == wire.FoodOutOfStock
	}) || s.ledger.left(a).most < wire.CartLimit
}

// raceForCrumbs races on each food that may be down to its last unit or two. With two left, one
// order for a single unit runs among orders for three; with one left, all want it.
func (s *sale) raceForCrumbs(x *scenario.Race, foods []int32, left int64) {
	const atOnce = 16
	x.Lacks(len(foods) == 0, noStock)
	for _, food := range foods {
		if !x.Going() || x.LacksUsers(atOnce) {
			return
		}
		if s.ledger.left(food).most < left {
			continue
		}
		x.OrderTogether(scenario.Brief, x.Ready(atOnce, func(i int, b *buyer) (cart, bool) {
			if i == 0 || left == 1 {
				return fill(b, food)
			}
			return fill(b, units(food, wire.CartLimit)...)
		}))
	}
}

// raceAddAndOrder sends an order together with an add to its cart. A server that counts the cart
// at one moment and stores it at another lists units that it never took from the stock.
func (s *sale) raceAddAndOrder(x *scenario.Race, foods []int32, rounds int) {
	const extra = wire.CartLimit - 1
	for _, food := range foods {
		// Some stock is left over, for temptLeaks.
		for x.Wants(rounds) && s.ledger.left(food).least > 3*wire.CartLimit && !x.LacksUsers(1) {
			entrants := x.Ready(1, func(_ int, b *buyer) (cart, bool) { return fill(b, food) })
			if len(entrants) == 1 {
				entrants = entrants[0].Twins(2)
				s.ledger.doubt(food, extra)
			}
			x.Together(0, entrants, func(i int, e scenario.Entrant) history.Op {
				if i == 0 {
					return e.Order(e.Basket)
				}
				return add(e.Buyer, &e.Basket, food, extra)
			})
			scenario.Leave(entrants)
		}
	}
	x.Lacks(x.Wants(rounds), "no more rounds, as "+noStock)
}

package food

import (
	"context"
	"math"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/race"
	"flashjudge/scenario/stock"
)

const (
	// addsRounds is how often adds race each other, and addAndOrderRounds how often one races an order.
	addsRounds, addAndOrderRounds = 32, 100

	addsRace = "adds to a nearly full cart"
)

// earlyRaces runs the races that need an order to succeed, if the rush is likely to sell everything.
// Each uses about a twentieth of the stock. The rush then sells out whatever they made the server miscount.
func (s *sale) earlyRaces(ctx context.Context, r *scenario.Run, rushBuyers int) {
	const share, minRounds = 20, 3
	units := s.stock.Total()
	// Chance may add a few times the square root to what the buyers want.
	demand := unitsPerBuyer*rushBuyers + 4*int(math.Sqrt(float64(rushBuyers)))
	s.racedEarly = units < demand+race.OrderTwiceRounds
	if !s.racedEarly {
		return
	}
	s.Recorder.AddNote("The rush was likely to sell everything, so some races ran before it.")
	r.BeginRaces()
	r.Races.OrderTwice(ctx, max(min(minRounds, units/4), min(race.OrderTwiceRounds, units/share)))
	var foods []int32
	for _, left := range slices.Backward(s.stock.InStock()) {
		foods = append(foods, left.Item)
	}
	s.raceAddAndOrder(ctx, r.Races, foods, max(1, min(addAndOrderRounds, units/share/cartLimit)))
	s.exploreEarly(ctx, r)
}

func (s *sale) races(ctx context.Context, r *scenario.Run) {
	if s.raceForRules(ctx, r, r.Only().Phases[history.Races]) {
		return
	}
	if !s.racedEarly {
		r.Races.OrderTwice(ctx, race.OrderTwiceRounds)
	}
	s.raceAdds(ctx, r.Races, addsRounds)

	plan := s.stock.Plan(s.Pool.Spare(), addAndOrderRounds)
	if plan.InTurn != 0 {
		plan.SellInTurn(ctx, r.Races, r.Checks)
	}
	plan.Run(ctx, r.Races)
	if !s.racedEarly {
		s.raceAddAndOrder(ctx, r.Races, plan.SetAside, addAndOrderRounds)
	}
	// A wrong count shows only once a food is sold out.
	r.Races.Do(ctx, func(x *race.Race) {
		for _, food := range plan.Raced() {
			s.stock.SellOut(x, food)
		}
		for _, food := range plan.SetAside {
			s.provokeLeaks(x, food, append(plan.Raced(), plan.InTurn))
			s.stock.SellOut(x, food)
		}
		s.stock.SellDownToBoundary(x, plan.Boundary)
	})
	s.boundary = plan.Boundary
	if plan.InTurn == 0 {
		plan.SellInTurn(ctx, r.Races, r.Checks)
	}
	const minRounds, unitsToLeave = 20, 200 // for exploration
	r.Races.RunExtras(ctx, time.Second, minRounds, plan.MoreLastUnits(), race.MoreOrderTwice(unitsToLeave),
		race.Extra{Name: addsRace, Round: func(x *race.Race, round int) bool {
			if x.Pool.Spare() == 0 || s.stock.Total() <= unitsToLeave {
				return false
			}
			s.addsRound(x, round)
			return true
		}})
}

func (s *sale) raceAdds(ctx context.Context, r *race.Runner, rounds int) {
	r.Run(ctx, addsRace, func(x *race.Race) {
		for round := 0; x.NeedsRound(rounds) && !x.LacksUsers(1); round++ {
			s.addsRound(x, round)
		}
	})
}

// addsRound sends adds to one cart at once, of which only some fit. If all fit, the order must have them all.
func (s *sale) addsRound(x *race.Race, round int) {
	shapes := []struct {
		inCart, count int64
		adds          int
	}{{0, 2, 2}, {2, 1, 6}, {1, 2, 4}, {0, 1, 3}}
	shape := shapes[round%len(shapes)]
	sameFood := round/len(shapes)%2 == 0
	var foods []int32
	racers := x.PrepareClones(shape.adds, func(b *buyer.Buyer) (buyer.Reservation, bool) {
		foods = []int32{s.plentifulFood(b)}
		for !sameFood && len(foods) < shape.adds {
			foods = append(foods, s.plentifulFood(b))
		}
		return b.Reserve(stock.Units(foods[0], shape.inCart)...)
	})
	defer race.Close(racers)
	ops := x.Round(race.ShortPause, racers, func(i int, r race.Racer) history.Op {
		return r.Add(&r.Reservation, foods[i%len(foods)], shape.count)
	})
	if len(ops) == cartLimit && !slices.ContainsFunc(ops, func(op history.Op) bool { return !op.OK() }) {
		cart := racers[0].Reservation
		cart.Items = [history.MaxItems]int32{ops[0].Item(), ops[1].Item(), ops[2].Item()}
		s.showCartIsFull(racers[0].Buyer, cart)
	}
}

// showCartIsFull shows whether a cart lost an add. It orders the cart or, if stock or users are short,
// tries to add a fourth unit.
func (s *sale) showCartIsFull(b *buyer.Buyer, cart buyer.Reservation) {
	scarce := slices.ContainsFunc(cart.Items[:cartLimit], func(food int32) bool { return s.stock.Left(food).Min < cartLimit })
	if !scarce && s.Pool.Spare() > race.MaxBurst/4 {
		b.Order(cart)
	} else {
		b.Add(&cart, cart.Items[0], 1)
	}
}

// raceAddAndOrder sends an order together with an add to its cart. A server that counts the cart
// at one moment and stores it at another lists units that it never took from the stock.
func (s *sale) raceAddAndOrder(ctx context.Context, r *race.Runner, foods []int32, rounds int) {
	const added = cartLimit - 1
	r.Run(ctx, "an add against an order", func(x *race.Race) {
		for _, food := range foods {
			// Some stock is left over, for provokeLeaks.
			for x.NeedsRound(rounds) && s.stock.Left(food).Min > 3*cartLimit && !x.LacksUsers(1) {
				racers := x.PrepareClones(2, func(b *buyer.Buyer) (buyer.Reservation, bool) { return b.Reserve(food) })
				if len(racers) > 0 {
					s.stock.MayHaveSold(food, added)
				}
				x.Round(0, racers, func(i int, r race.Racer) history.Op {
					if i == 0 {
						return r.Order(r.Reservation)
					}
					return r.Add(&r.Reservation, food, added)
				})
				race.Close(racers)
			}
		}
		x.RemarkIf(x.NeedsRound(rounds), "no more rounds, as "+stock.TooLittle)
	})
}

// provokeLeaks does what makes servers lose stock: it abandons a full cart of a food, and orders the
// food together with one that is sold out. Selling it out then shows whether any units are gone.
func (s *sale) provokeLeaks(x *race.Race, food int32, mayBeSoldOut []int32) {
	race.Close(x.Prepare(1, func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) {
		return b.Reserve(stock.Units(food, cartLimit)...)
	}))
	soldOut := slices.DeleteFunc(mayBeSoldOut, func(other int32) bool { return other == 0 || s.stock.Left(other).Max > 0 })
	if len(soldOut) > 0 {
		// A server may go through a cart in the order of its adds, or of its ids.
		stock.Buy(x, food, slices.Max(soldOut))
		stock.Buy(x, slices.Min(soldOut), food)
	}
}

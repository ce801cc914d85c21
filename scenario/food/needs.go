package food

import (
	"context"
	"fmt"
	"math"
	"slices"

	"flashjudge/scenario"
)

// unitsEach is what a buyer of the rush orders on average.
const unitsEach = 2

// demandFor returns how many units of each food that many buyers of the rush order on average.
func (s *sale) demandFor(rushBuyers int) int64 { return int64(unitsEach * rushBuyers / len(s.foods)) }

func (s *sale) Needs(rushBuyers int) scenario.Needs {
	const minStock = 12 // the checks sell 7 units
	needs := scenario.Needs{Users: usersForABurst, TooFewOnSale: s.Room() < minStock, DataFlags: func(users int) string {
		foods := min(len(s.foods), users/minStock)
		return fmt.Sprintf("--users %d --foods %d --stock %d", users, foods, unitsEach*users/foods)
	}}
	if left := s.ledger.scarcestFirst(); len(left) > 0 {
		needs.Users += buyers(left[0].most - s.demandFor(rushBuyers))
	}
	return needs
}

// safetyMargin is more than chance adds to the sales of a food with that stock, and leaves some over.
func safetyMargin(stock int64) int64 { return lowestBurst + 3*int64(math.Sqrt(float64(stock))) }

func (s *sale) LastUnits(rushBuyers, spareUsers int) *scenario.LastUnits {
	foods := s.ledger.scarcestFirst()
	canBuyUp := func(units int64) bool { return buyers(units)+usersForABurst <= spareUsers }
	outlastsRush := func(f stock) bool {
		left := f.least - s.demandFor(rushBuyers)
		return left >= safetyMargin(f.least) && canBuyUp(left)
	}
	if len(foods) == 0 || slices.ContainsFunc(foods, outlastsRush) {
		return nil
	}
	last := &scenario.LastUnits{Race: func(ctx context.Context, r *scenario.Run) {
		p := planOneBurst(s.ledger.scarcestFirst(), r.Spare())
		r.Race(ctx, "more demand than is left, before the rush sells out", func(x *scenario.Race) {
			s.raceLadder(x, p)
			// None is left for the rest of the rush, whose late orders would stretch the score's windows.
			for _, burst := range p.rungs {
				s.raceForCrumbs(x, burst.foods, 2)
				s.raceForCrumbs(x, burst.foods, 1)
			}
		})
	}}
	// If the rush has other foods to buy, it need not pause: the race can come first.
	if scarcest := foods[0].least; len(foods) == 1 || !canBuyUp(scarcest) {
		toSell := scarcest - min(safetyMargin(scarcest), scarcest/2)
		last.AfterBuyers = int(toSell) * len(s.foods) / unitsEach
	}
	return last
}

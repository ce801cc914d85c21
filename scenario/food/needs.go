package food

import (
	"context"
	"fmt"
	"math"
	"slices"

	"flashjudge/scenario"
	"flashjudge/scenario/race"
	"flashjudge/scenario/stock"
)

// unitsPerBuyer is what a buyer of the rush orders on average.
const unitsPerBuyer = 2

// demandPerFood returns how many units of each food that many buyers of the rush order on average.
func (s *sale) demandPerFood(rushBuyers int) int64 {
	return int64(unitsPerBuyer * rushBuyers / len(s.foods))
}

func (s *sale) needs(rushBuyers int) scenario.Needs {
	const minStock = 12 // the checks sell 8 units
	needs := scenario.Needs{Rule: "oversold", Users: stock.SingleBurstUsers, TooFewOnSale: s.stock.Total() < minStock}
	needs.DataFlags = func(users int) string {
		foods := min(len(s.foods), users/minStock)
		return fmt.Sprintf("--users %d --foods %d --stock %d", users, foods, unitsPerBuyer*users/foods)
	}
	if left := s.stock.InStock(); len(left) > 0 {
		needs.Users += s.stock.Orders(left[0].Max - s.demandPerFood(rushBuyers))
	}
	return needs
}

// safetyMargin is more than chance adds to the sales of a food with that stock, plus enough for a burst.
func safetyMargin(units int64) int64 {
	return stock.SingleBurstLevel + 3*int64(math.Sqrt(float64(units)))
}

// lastUnits returns nil if the rush will leave some food that the spare users can sell out.
func (s *sale) lastUnits(rushBuyers, spareUsers int) *scenario.LastUnits {
	foods := s.stock.InStock()
	canSellOut := func(units int64) bool { return s.stock.Orders(units)+stock.SingleBurstUsers <= spareUsers }
	outlastsRush := func(food stock.Level) bool {
		left := food.Min - s.demandPerFood(rushBuyers)
		return left >= safetyMargin(food.Min) && canSellOut(left)
	}
	if len(foods) == 0 || slices.ContainsFunc(foods, outlastsRush) {
		return nil
	}
	last := &scenario.LastUnits{Race: s.raceBeforeSellOut}
	// If the rush has other foods to buy, it need not pause, and the race can come first.
	if scarcest := foods[0].Min; len(foods) == 1 || !canSellOut(scarcest) {
		toSell := scarcest - min(safetyMargin(scarcest), scarcest/2)
		last.AfterBuyers = int(toSell) * len(s.foods) / unitsPerBuyer
	}
	return last
}

func (s *sale) raceBeforeSellOut(ctx context.Context, r *scenario.Run) {
	plan := s.stock.PlanSingleBurst(s.Pool.Spare())
	r.Races.Run(ctx, "more demand than is left, before the rush sells out", func(x *race.Race) {
		plan.RaceAtLevels(x)
		// Leave none for the rest of the rush, whose few late orders would stretch the score's windows.
		plan.RaceForLastUnits(x, 2)
		plan.RaceForLastUnits(x, 1)
	})
}

package food

import (
	"context"

	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/race"
)

func (s *sale) refusals() []check.Refusal {
	return check.Refusals(s.API,
		check.Refusal{Name: "add of too many units", Send: func(_ *check.T, b *buyer.Buyer, cart buyer.Reservation) {
			b.Expect(history.TooManyUnits, history.SoldOut).Add(&cart, cart.Items[0], cartLimit)
		}},
		check.Refusal{Name: "add of an unknown food", Send: func(_ *check.T, b *buyer.Buyer, cart buyer.Reservation) {
			addUnknown(b, &cart, s.unknownFood(), 1)
		}})
}

func (s *sale) exploreBoundaries(ctx context.Context, r *scenario.Run) {
	if s.Settings.IsPartial() && len(s.boundary) == 0 { // no race has sold any down
		const foods = 2
		left := s.stock.InStock()
		for _, level := range left[:min(foods, len(left)/2)] {
			s.boundary = append(s.boundary, level.Item)
		}
		r.Races.Do(ctx, func(x *race.Race) { s.stock.SellDownToBoundary(x, s.boundary) })
	}
	if !s.racedEarly {
		s.exploreWith(ctx, r, s.boundary)
	}
	s.stock.OrderUntouched(ctx, r.Checks, s.Pool.Spare()/2)
}

func (s *sale) exploreWith(ctx context.Context, r *scenario.Run, foods []int32) {
	s.stock.ExploreBoundaries(ctx, r.Checks, foods, s.refusals())
	r.Checks.RunRefusals(ctx, s.refusals())
	r.Checks.RunRepeats(ctx)
}

// exploreEarly explores the boundaries before a rush that would leave no stock for it. It sells out the
// last food, if that takes a small part of the stock and of the users.
func (s *sale) exploreEarly(ctx context.Context, r *scenario.Run) {
	const stockShare, userShare, minUnits = 20, 4, 200
	total := int64(s.stock.Total())
	if total < minUnits {
		return
	}
	var foods []int32
	last := s.stock.Left(s.foods[len(s.foods)-1].ID)
	if last.Max <= total/stockShare && s.stock.Orders(last.Max) <= s.Pool.Spare()/userShare {
		foods = []int32{last.Item}
	}
	r.Races.Do(ctx, func(x *race.Race) { s.stock.SellDownToBoundary(x, foods) })
	s.SetPhase(history.Exploration)
	s.exploreWith(ctx, r, foods)
}

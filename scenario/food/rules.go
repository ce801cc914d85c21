package food

import (
	"context"
	"maps"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/race"
	"flashjudge/scenario/stock"
)

// oneUserRounds is how many rounds a race of one user gets when it is asked for. Each takes milliseconds.
const oneUserRounds = 200

// raceOfRules is a race that can run on its own, with the rules that it tests.
type raceOfRules struct {
	rules []string
	run   func(context.Context, *scenario.Run)
}

func (s *sale) racesByRule() []raceOfRules {
	return []raceOfRules{
		{[]string{"oversold", "undersold"}, s.raceAtLevels},
		{[]string{"double-order"}, func(ctx context.Context, r *scenario.Run) { r.Races.OrderTwice(ctx, oneUserRounds) }},
		{[]string{"cart-limit", "wrong-order"}, func(ctx context.Context, r *scenario.Run) { s.raceAdds(ctx, r.Races, oneUserRounds) }},
		{[]string{"oversold", "undersold", "wrong-order"}, s.raceForMiscounts},
		{[]string{"lost-order", "phantom-order", "duplicate-id", "wrong-order"}, s.raceInOneBurst},
	}
}

// raceForRules runs only the races that test some rules, until those are broken. It reports false, and
// runs none, if there are no rules, or one of them has no race of its own.
func (s *sale) raceForRules(ctx context.Context, r *scenario.Run, rules []string) bool {
	untested := map[string]bool{}
	for _, rule := range rules {
		untested[rule] = true
	}
	races := slices.DeleteFunc(s.racesByRule(), func(one raceOfRules) bool {
		maps.DeleteFunc(untested, func(rule string, _ bool) bool { return slices.Contains(one.rules, rule) })
		return !slices.ContainsFunc(one.rules, func(rule string) bool { return slices.Contains(rules, rule) })
	})
	if len(rules) == 0 || len(untested) > 0 {
		return false
	}
	for _, one := range races {
		if r.Wants(history.Races) {
			one.run(ctx, r)
		}
	}
	return true
}

func (s *sale) raceAtLevels(ctx context.Context, r *scenario.Run) {
	bursts := r.Only().Bursts
	if len(bursts) == 0 {
		bursts = stock.UsualBursts()
	}
	r.Races.Run(ctx, stock.LevelsRace, func(x *race.Race) {
		for _, like := range bursts {
			if !x.CanContinue() || s.stock.RaceAgain(x, like) && !r.Wants(history.Races) {
				return
			}
		}
	})
}

// raceForMiscounts does to one food what makes servers miscount, and then sells it out.
func (s *sale) raceForMiscounts(ctx context.Context, r *scenario.Run) {
	const enough = addAndOrderRounds * cartLimit
	left := s.stock.InStock()
	if len(left) == 0 {
		return
	}
	food := left[len(left)-1].Item
	if i := slices.IndexFunc(left, func(l stock.Level) bool { return l.Min >= enough }); i >= 0 {
		food = left[i].Item
	}
	s.raceAddAndOrder(ctx, r.Races, []int32{food}, addAndOrderRounds)
	r.Races.Do(ctx, func(x *race.Race) {
		s.provokeLeaks(x, food, s.stock.SoldOutItems())
		s.stock.SellOut(x, food)
	})
}

func (s *sale) raceInOneBurst(ctx context.Context, r *scenario.Run) {
	r.Races.OrderBurst(ctx, race.MaxBurst, stock.TooLittle, func(int) (int, race.Setup) {
		return s.stock.Total() / 2, func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) { return s.stock.Reserve(b) }
	})
}

// sellOutScarcest sells a few foods out, as a wrong count shows only then.
func (s *sale) sellOutScarcest(ctx context.Context, r *scenario.Run) {
	const maxFoods, share = 3, 4
	left := s.stock.InStock()
	r.Races.Do(ctx, func(x *race.Race) {
		for _, food := range left[:min(maxFoods, len(left)/share)] {
			s.stock.SellOut(x, food.Item)
		}
	})
}

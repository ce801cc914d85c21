package food

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func evenStock(foods int, left, step int64) (stocks []stock) {
	for i := range int64(foods) {
		stocks = append(stocks, stock{int32(i + 1), left + i*step, left + i*step})
	}
	return stocks
}

// The contest's dumps have 10,000 users, whose rush leaves about 900 of each food.
func TestADumpsUsersAreEnoughForEveryRace(t *testing.T) {
	p := newPlan(evenStock(100, 870, 1), 4600)
	var levels []int64
	for _, r := range p.rungs {
		levels = append(levels, r.level)
	}
	slices.Sort(levels)
	if p.lastUnit == 0 || len(p.addRace) == 0 || p.burst != 1000 || levels[0] > 14 || levels[len(levels)-1] < 900 ||
		!slices.ContainsFunc(p.rungs, func(r rung) bool { return r.mixed }) ||
		!slices.ContainsFunc(p.rungs, func(r rung) bool { return r.pause == 0 && !r.mixed }) {
		t.Fatalf("%+v", p)
	}
	for i := 1; i < len(levels); i++ {
		if levels[i] > 5*levels[i-1]/2 {
			t.Errorf("a threshold could hide between the levels %v", levels)
		}
	}
}

func TestPlansKeepToTheirUsersAndFoods(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		stocks, users := evenStock(random.IntN(60), 1+random.Int64N(1200), random.Int64N(9)), random.IntN(5000)
		p := newPlan(slices.Clone(stocks), users)
		foods := slices.Clone(p.addRace)
		if p.lastUnit != 0 {
			foods = append(foods, p.lastUnit)
		}
		for _, r := range p.rungs {
			foods = append(foods, r.foods...)
			if slices.ContainsFunc(r.foods, func(f int32) bool { return stocks[f-1].least < r.level }) {
				t.Fatalf("a rung is above its stock: %+v", r)
			}
		}
		spent := 0
		for _, f := range foods {
			spent += buyers(stocks[f-1].most)
		}
		if slices.Sort(foods); spent > users || len(slices.Compact(slices.Clone(foods))) != len(foods) {
			t.Fatalf("selling out %v takes %d users of %d", foods, spent, users)
		}
	}
}

package stock

import (
	"math/rand/v2"
	"slices"
	"testing"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// trackerOf returns a tracker of items whose stocks rise in even steps.
func trackerOf(items int, first, step int64) *Tracker {
	env := &buyer.Env{API: &history.API{Policy: history.Policy{MaxUnits: 3}}, Recorder: history.NewRecorder()}
	for i := range int64(items) {
		env.Catalog.Foods = append(env.Catalog.Foods, dataset.Food{ID: int32(i + 1), Stock: int32(first + i*step)})
	}
	return NewTracker(env)
}

// The contest's dumps have 10,000 users, whose rush leaves about 900 of each food.
func TestADumpsUsersAreEnoughForEveryRace(t *testing.T) {
	p := trackerOf(100, 870, 1).Plan(4600, 100)
	var levels []int64
	for _, r := range p.bursts {
		levels = append(levels, r.level)
	}
	slices.Sort(levels)
	if p.InTurn == 0 || len(p.SetAside) == 0 || p.maxBurst != 1000 || levels[0] > 14 || levels[len(levels)-1] < 900 ||
		!slices.ContainsFunc(p.bursts, func(r burst) bool { return r.mixed }) ||
		!slices.ContainsFunc(p.bursts, func(r burst) bool { return r.pause == 0 && !r.mixed }) {
		t.Fatalf("%+v", p)
	}
	for i := 1; i < len(levels); i++ {
		if levels[i] > 5*levels[i-1]/2 {
			t.Errorf("a threshold could hide between the levels %v", levels)
		}
	}
}

func TestTheFirstAndLastFoodsAreSoldToTheirLastUnits(t *testing.T) {
	p := trackerOf(100, 90, 1).Plan(4600, 100)
	if soldOut := append(slices.Concat(p.Boundary, p.SetAside, p.Raced()), p.InTurn); !slices.Contains(soldOut, 1) || !slices.Contains(p.Boundary, 100) {
		t.Fatalf("%+v", p)
	}
}

func TestPlansKeepToTheirUsersAndFoods(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		tracker, users := trackerOf(random.IntN(60), 1+random.Int64N(1200), random.Int64N(9)), random.IntN(5000)
		p := tracker.Plan(users, 100)
		items := slices.Concat(p.SetAside, p.Boundary)
		if p.InTurn != 0 {
			items = append(items, p.InTurn)
		}
		for _, r := range p.bursts {
			items = append(items, r.items...)
			if slices.ContainsFunc(r.items, func(f int32) bool { return tracker.Left(f).Min < r.level }) {
				t.Fatalf("a burst is above its stock: %+v", r)
			}
		}
		spent := 0
		for _, f := range items {
			units := tracker.Left(f).Max
			if slices.Contains(p.Boundary, f) {
				units -= BoundaryLevel // exploration has users of its own
			}
			spent += tracker.Orders(units)
		}
		slices.Sort(items)
		if spent > users || len(slices.Compact(slices.Clone(items))) != len(items) {
			t.Fatalf("selling out %v takes %d users of %d", items, spent, users)
		}
	}
}

package capacity

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashjudge/dataset"
)

// drive runs a search against a model of a server, as the command does. An audit of a second follows each trial.
func drive(budget Budget, server func(Attempt, Uptime) Outcome) *Search {
	s, now := &Search{Length: 3 * time.Second}, Uptime{}
	budget.Left = budget.Buyers
	for {
		next, more := s.Step(budget, now)
		if !more {
			return s
		}
		if next.Buyers() > budget.Left {
			budget.Left, now = budget.Buyers, Uptime{Restarts: now.Restarts + 1}
			continue
		}
		outcome := server(next, now)
		outcome.Attempt, outcome.Uptime, outcome.Took = next, now, max(outcome.Took, next.Length)
		s.Trials = append(s.Trials, outcome)
		budget.Left, now.Age = budget.Left-next.Buyers(), now.Age+outcome.Took+time.Second
		if !budget.Renews {
			budget.Buyers = budget.Left
		}
	}
}

// searched is drive for a model that counts its trials. It also returns how long they took, warm-ups aside.
func searched(budget Budget, server func(trial int, a Attempt) Outcome) (s *Search, took time.Duration) {
	trial := -1
	s = drive(budget, func(a Attempt, _ Uptime) Outcome {
		if !a.WarmUp {
			took += a.Length
		}
		trial++
		return server(trial, a)
	})
	return s, took
}

func limitedTo(limit int) func(int, Attempt) Outcome {
	return func(_ int, a Attempt) Outcome {
		return Outcome{Passed: a.Rate <= limit, Throughput: float64(min(a.Rate, limit)), OverloadedAt: new(time.Duration(0))}
	}
}

func wantNear(t rapid.TB, s *Search, limit int) {
	t.Helper()
	if r := s.Result(true); r.Bound != Server || r.Rate > limit || float64(r.Rate) < 0.9*float64(limit) || r.Brief {
		t.Fatalf("limit %d: got %+v from%s", limit, r, describe(s))
	}
}

func TestEveryLimitIsFoundWithTheBuiltInUsers(t *testing.T) {
	for limit := 1; limit <= 6000; limit += 1 + limit/200 {
		s, took := searched(Budget{Buyers: 45_000}, limitedTo(limit))
		if wantNear(t, s, limit); took > 40*time.Second {
			t.Fatalf("limit %d: the trials add up to %v", limit, took)
		}
	}
}

func TestOneHiccupDoesNotEndTheSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, hiccup := rapid.IntRange(50, 2000).Draw(t, "limit"), rapid.IntRange(0, 9).Draw(t, "hiccup")
		served := rapid.Float64Range(0.3, 1).Draw(t, "served")
		s, _ := searched(Budget{Buyers: 200_000}, func(trial int, a Attempt) Outcome {
			if trial == hiccup {
				return Outcome{Throughput: served * float64(min(a.Rate, limit))}
			}
			return limitedTo(limit)(trial, a)
		})
		wantNear(t, s, limit)
	})
}

func TestThroughputMayMislead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Below 1, the server collapses under overload; above, it misses on latency long before it is full.
		limit, factor := rapid.IntRange(50, 5000).Draw(t, "limit"), rapid.Float64Range(0.01, 5).Draw(t, "factor")
		s, _ := searched(Budget{Buyers: 45_000, Renews: true}, func(_ int, a Attempt) Outcome {
			return Outcome{Passed: a.Rate <= limit, Throughput: min(float64(a.Rate), factor*float64(limit)), OverloadedAt: new(time.Duration(0))}
		})
		wantNear(t, s, limit)
	})
}

func TestPassesOnABurstAllowanceDoNotCount(t *testing.T) {
	const limit = 300
	s, _ := searched(Budget{Buyers: 45_000}, func(_ int, a Attempt) Outcome {
		if float64(a.Rate-limit)*a.Length.Seconds() <= limit {
			return Outcome{Passed: true, Throughput: float64(a.Rate)}
		}
		return Outcome{Throughput: limit, Shedding: &Shedding{Sustained: limit, Allowance: limit}}
	})
	if wantNear(t, s, limit); !s.Result(true).Limiter {
		t.Error("the result does not say that it rests on a limiter")
	}
}

func TestWhatGaveOutIsNamed(t *testing.T) {
	small, _ := searched(Budget{Buyers: 3000}, limitedTo(50_000))
	if r := small.Result(true); r.Bound != Dataset || r.Rate < 1000 || r.Brief || small.BuyersNeeded(false) <= 3000 {
		t.Errorf("few users: %+v", r)
	}
	weak, _ := searched(Budget{Buyers: 45_000}, func(trial int, a Attempt) Outcome {
		o := limitedTo(900)(trial, a)
		o.JudgeLimited = !o.Passed
		return o
	})
	if r := weak.Result(true); r.Bound != Judge {
		t.Errorf("a weak judge: %+v", r)
	}
	dead, _ := searched(Budget{Buyers: 45_000}, limitedTo(0))
	if r := dead.Result(true); r.Bound != Server || r.Rate != 0 || len(dead.counted()) > 6 {
		t.Errorf("no rate passes: %+v after %d trials", r, len(dead.Trials))
	}
	if r := weak.Result(false); r.Bound != Unsettled {
		t.Errorf("stopped: %+v", r)
	}
}

func TestRoomStopsShortOfSellingOut(t *testing.T) {
	food, seats := dataset.Generate(dataset.Spec{Users: 2, Stock: 1000}).Catalog, dataset.Generate(dataset.Spec{Users: 2, Scenario: dataset.ScenarioSeat}).Catalog
	uneven := dataset.Catalog{Foods: []dataset.Food{{ID: 1, Stock: 100}, {ID: 2, Stock: 1e6}}}
	for name, c := range map[string]struct{ got, want int }{
		"food": {Room(food, nil), 45_000}, "food, some sold": {Room(food, map[int32]int64{1: 600, 2: 400}), 44_500},
		"seats": {Room(seats, nil), 3200}, "one scarce food": {Room(uneven, nil), 90}, "sold out": {Room(uneven, map[int32]int64{2: 500}), 0},
	} {
		if c.got != c.want {
			t.Errorf("%s: room for %d, want %d", name, c.got, c.want)
		}
	}
	if got := DataCommand(seats, 60_001, 32_000); !strings.HasSuffix(got, "--users 61000 --scenario seat --seats 100000") {
		t.Error(got)
	}
	if got := DataCommand(food, 95_000, 90_000); !strings.HasSuffix(got, "--users 95000 --foods 100 --stock 2000") {
		t.Error(got)
	}
}

func TestNodesForADemand(t *testing.T) {
	d := Demand{Buyers: 30_000, Within: 30 * time.Second, Headroom: 0.1}
	for rate, want := range map[int]int{1100: 2, 1099: 3, 100: 22, 1e6: 1} {
		if got := d.Nodes(2, rate); got != want {
			t.Errorf("two nodes serve %d a second: %d needed, want %d", rate, got, want)
		}
	}
}

package capacity

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashjudge/dataset"
	"flashjudge/history"
)

// drive runs a search against a model of a server, as the command does. An audit of a second follows each trial.
func drive(budget Budget, server func(Attempt, Uptime) Trial) *Search {
	s, now := &Search{Length: 3 * time.Second}, Uptime{}
	budget.Left = budget.Buyers
	for {
		next, more := s.Step(budget, now)
		if !more {
			return s
		}
		if next.Buyers() > budget.Left {
			budget.Left = budget.Buyers
			now = Uptime{Restarts: now.Restarts + 1}
			continue
		}
		trial := server(next, now)
		trial.Attempt = next
		trial.Uptime = now
		trial.Took = max(trial.Took, next.Length)
		s.Trials = append(s.Trials, trial)
		budget.Left -= next.Buyers()
		now.Age += trial.Took + time.Second
		if !budget.Renews {
			budget.Buyers = budget.Left
		}
	}
}

// searched is drive for a model that counts its trials. It also returns how long they took, without warm-ups.
func searched(budget Budget, server func(trial int, a Attempt) Trial) (s *Search, took time.Duration) {
	trial := -1
	s = drive(budget, func(a Attempt, _ Uptime) Trial {
		if !a.WarmUp {
			took += a.Length
		}
		trial++
		return server(trial, a)
	})
	return s, took
}

func limitedTo(limit int) func(int, Attempt) Trial {
	return func(_ int, a Attempt) Trial {
		return Trial{Passed: a.Rate <= limit, Throughput: float64(min(a.Rate, limit)), OverloadedAt: new(time.Duration(0))}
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
		wantNear(t, s, limit)
		if took > 40*time.Second {
			t.Fatalf("limit %d: the trials add up to %v", limit, took)
		}
	}
}

func TestOneChanceMissDoesNotEndTheSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, unlucky := rapid.IntRange(50, 2000).Draw(t, "limit"), rapid.IntRange(0, 9).Draw(t, "unlucky")
		served := rapid.Float64Range(0.3, 1).Draw(t, "served")
		s, _ := searched(Budget{Buyers: 200_000}, func(trial int, a Attempt) Trial {
			if trial == unlucky {
				return Trial{Throughput: served * float64(min(a.Rate, limit))}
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
		s, _ := searched(Budget{Buyers: 45_000, Renews: true}, func(_ int, a Attempt) Trial {
			return Trial{Passed: a.Rate <= limit, Throughput: min(float64(a.Rate), factor*float64(limit)), OverloadedAt: new(time.Duration(0))}
		})
		wantNear(t, s, limit)
	})
}

func TestPassesOnABurstAllowanceDoNotCount(t *testing.T) {
	const limit = 300
	s, _ := searched(Budget{Buyers: 45_000}, func(_ int, a Attempt) Trial {
		if float64(a.Rate-limit)*a.Length.Seconds() <= limit {
			return Trial{Passed: true, Throughput: float64(a.Rate)}
		}
		return Trial{Throughput: limit, Limiter: &Limiter{Sustained: limit, Allowance: limit}}
	})
	wantNear(t, s, limit)
	if !s.Result(true).Limiter {
		t.Error("the result does not say that it depends on a limiter")
	}
}

func TestTheBoundIsNamed(t *testing.T) {
	small, _ := searched(Budget{Buyers: 3000}, limitedTo(50_000))
	if r := small.Result(true); r.Bound != Dataset || r.Rate < 1000 || r.Brief || small.BuyersNeeded(false) <= 3000 {
		t.Errorf("few users: %+v", r)
	}
	weak, _ := searched(Budget{Buyers: 45_000}, func(trial int, a Attempt) Trial {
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

func TestBuyersLeftStopsShortOfSellingOut(t *testing.T) {
	foods := dataset.Generate(dataset.Spec{Users: 2, Stock: 1000}).Catalog
	seats := dataset.Generate(dataset.Spec{Users: 2, Scenario: dataset.ScenarioSeat}).Catalog
	uneven := []dataset.Item{{ID: 1, Stock: 100}, {ID: 2, Stock: 1e6}}
	carts, holds := history.Policy{MaxUnits: 3}, history.Policy{MaxUnits: 4, ReservationsHoldStock: true}
	for name, c := range map[string]struct{ got, want int }{
		"food":            {BuyersLeft(foods.Items(), carts, nil), 45_000},
		"food, some sold": {BuyersLeft(foods.Items(), carts, map[int32]int64{1: 600, 2: 400}), 44_500},
		"seats":           {BuyersLeft(seats.Items(), holds, nil), 3200},
		"one scarce item": {BuyersLeft(uneven, carts, nil), 90},
		"sold out":        {BuyersLeft(uneven, carts, map[int32]int64{2: 500}), 0},
		"no items":        {BuyersLeft(nil, carts, nil), 0},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d buyers are left, want %d", name, c.got, c.want)
		}
	}
	if got := seats.Command(60_001, StockFor(32_000, holds)); !strings.HasSuffix(got, "--users 61000 --scenario seat --seats 100000") {
		t.Error(got)
	}
	if got := foods.Command(95_000, StockFor(90_000, carts)); !strings.HasSuffix(got, "--users 95000 --foods 100 --stock 2000") {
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

package traffic

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashjudge/api/food"
	"flashjudge/history"
)

const ms = time.Millisecond

func TestPercentilesAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ops []history.Op
		var sorted []time.Duration
		for i, micros := range rapid.SliceOfN(rapid.Int64Range(0, 1<<40), 1, 400).Draw(t, "latencies") {
			start, took := time.Duration(i)*ms, time.Duration(micros)*time.Microsecond
			ops = append(ops, history.Op{Phase: history.Rush, Start: start, End: start + took})
			sorted = append(sorted, took)
		}
		slices.Sort(sorted)
		at := func(percent float64) time.Duration { return sorted[int(math.Ceil(float64(len(sorted))*percent/100))-1] }
		want := Latency{sorted[0], at(50), at(75), at(90), at(99), at(100)}
		if got := Measure(food.API, ops, nil).Steps[0].Latency; got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestRequestsAreCountedByOutcome(t *testing.T) {
	ops := []history.Op{
		{End: ms, BytesOut: 10, BytesIn: 20},
		{End: ms, WaitMicros: 4000, Node: 1},
		{End: 2 * ms, Reason: history.SoldOut},
		{End: 2 * ms, Reason: history.InvalidToken, Probe: history.ForgedToken},
		{End: 3000 * ms, Reason: history.Timeout, Node: 1},
		{End: 9000 * ms, Reason: history.JudgeLimit},
	}
	for i := range ops {
		ops[i].Phase, ops[i].Step = history.Rush, food.Order
	}
	ops = append(ops, history.Op{Phase: history.Races, Step: food.Order, End: time.Hour, Reason: history.Reset})
	got := Measure(food.API, ops, []string{"a", "b"})
	want := []Step{{
		Name: "order", BytesOut: 10, BytesIn: 20, Kind: history.Order,
		Counts:  Counts{Requests: 5, Errors: map[string]int{"timeout": 1}, Refusals: map[string]int{"FOOD_OUT_OF_STOCK": 1}, Probes: 1, Unsent: 1},
		Latency: Latency{ms, 2 * ms, 5 * ms, 3000 * ms, 3000 * ms, 3000 * ms},
	}}
	if !reflect.DeepEqual(got.Steps, want) {
		t.Errorf("got  %+v\nwant %+v", got.Steps, want)
	}
	if a, b := got.Nodes[0], got.Nodes[1]; a.Requests != 3 || a.ErrorCount() != 0 || b.Requests != 2 || b.Timeouts() != 1 {
		t.Errorf("the nodes are %+v", got.Nodes)
	}
}

func TestASlowPeriodShowsInItsInterval(t *testing.T) {
	var ops []history.Op
	for i := range 300 {
		start, took := time.Duration(i)*ms, ms
		if i >= 150 && i < 160 {
			took = 500 * ms
		}
		ops = append(ops, history.Op{Phase: history.Rush, Start: start, End: start + took})
	}
	if got, want := Measure(food.API, ops, nil).P99s[0], []float64{1, 1, 500, 1}; !slices.Equal(got, want) {
		t.Errorf("the p99 over time is %v, want %v", got, want)
	}
}

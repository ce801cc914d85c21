package stall

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The model marks each stalled instant in an array.
func TestListCountsEachStalledInstantOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list List
		var stalled [100]bool
		period := func() (from, to time.Duration) {
			start := rapid.IntRange(0, len(stalled)-1).Draw(t, "start")
			return time.Duration(start), time.Duration(rapid.IntRange(start+1, len(stalled)).Draw(t, "end"))
		}
		for range rapid.IntRange(0, 8).Draw(t, "stalls") {
			from, to := period()
			list = list.Add(Stall{from, to})
			for at := from; at < to; at++ {
				stalled[at] = true
			}
		}
		from, to := period()
		var want time.Duration
		for _, is := range stalled[from:to] {
			if is {
				want++
			}
		}
		if got := list.Between(from, to); got != want {
			t.Fatalf("%v has %d stalled between %d and %d, want %d", list, got, from, to, want)
		}
	})
}

func TestMonitorFindsGapsBetweenHeartbeats(t *testing.T) {
	const ms = time.Millisecond
	m := new(Monitor)
	for at := Interval; at <= 100*ms; at += Interval {
		m.Heartbeat(at-Interval, at)
	}
	if got := m.Between(0, 100*ms); got != 0 {
		t.Errorf("steady heartbeats give %v of stalls", got)
	}
	m.Heartbeat(40*ms, 100*ms)
	if got := m.Between(0, 100*ms); got != 60*ms {
		t.Errorf("one thread's gap of 60ms gives %v", got)
	}
	if got := m.List(500*ms, time.Second); len(got) != 1 || got[0] != (Stall{500 * ms, time.Second}) {
		t.Errorf("a stall that no heartbeat has ended yet gives %v", got)
	}
}

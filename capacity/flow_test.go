package capacity

import (
	"math"
	"slices"
	"testing"
	"time"

	"flashjudge/history"
)

const ms = time.Millisecond

// simulated returns three seconds of buyers who log in and order. login says how long one that
// arrives at a moment takes, and whether it is served.
func simulated(rate int, login func(at time.Duration) (time.Duration, bool)) (ops []history.Op) {
	for i := range 3 * rate {
		at := time.Duration(i) * time.Second / time.Duration(rate)
		took, served := login(at)
		op := history.Op{User: int32(i + 1), Phase: history.Rush, Start: at, End: at + took}
		if !served {
			op.Reason = history.BadStatus
		}
		if ops = append(ops, op); served {
			ops = append(ops, history.Op{User: op.User, Phase: history.Rush, Step: 1, Kind: history.Order, Start: op.End, End: op.End + 40*ms})
		}
	}
	return ops
}

// queue serves 1,000 a second. With an allowance it turns away what exceeds that, and makes no one wait.
func queue(allowance time.Duration) func(time.Duration) (time.Duration, bool) {
	var free time.Duration
	return func(at time.Duration) (time.Duration, bool) {
		if allowance > 0 && free-at > allowance {
			return ms, false
		}
		if free = max(free, at) + ms; allowance > 0 {
			return ms, true
		}
		return free - at, true
	}
}

const testLimit = 100 * ms

func follow(ops []history.Op) Flow {
	return Follow(ops, func(history.Step) time.Duration { return testLimit })
}

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestASlowlyGrowingBacklogIsSeen(t *testing.T) {
	for rate, grows := range map[int]bool{500: false, 1000: false, 1030: true, 4000: true} {
		flow := follow(simulated(rate, queue(0)))
		if flow.Growth > 0 != grows || !within(flow.Throughput, float64(min(rate, 1000)), 0.01) || flow.Shedding != nil || len(flow.Users) != 3*rate {
			t.Errorf("%d a second: growth %v, throughput %.0f, %d users", rate, flow.Growth, flow.Throughput, len(flow.Users))
		}
	}
}

func TestAPauseIsNoBacklog(t *testing.T) {
	for _, end := range []time.Duration{300 * ms, 1500 * ms, 3000 * ms} {
		flow := follow(simulated(200, func(at time.Duration) (time.Duration, bool) {
			if at < end && at > end-300*ms {
				return end - at, true
			}
			return ms, true
		}))
		if flow.Growth != 0 {
			t.Errorf("a pause until %v: growth %v", end, flow.Growth)
		}
	}
}

func TestALimiterIsToldFromAnOutage(t *testing.T) {
	s := follow(simulated(2000, queue(time.Second))).Shedding
	if s == nil || !within(s.Sustained, 1000, 0.01) || !within(s.Allowance, 1000, 0.02) {
		t.Errorf("a limiter: %+v", s)
	}
	outage := simulated(2000, func(at time.Duration) (time.Duration, bool) { return ms, at < time.Second || at > 1500*ms })
	if s := follow(outage).Shedding; s != nil {
		t.Errorf("an outage: %+v", s)
	}
}

func TestOnlyHopelessTrialsAreGivenUp(t *testing.T) {
	// givenUp returns the tenth of a second in which a trial of 1,000 a second is, or -1.
	givenUp := func(leave, fail int) int {
		w := Watch{Attempt: Attempt{Rate: 1000, Length: 3 * time.Second}, MinAccuracy: 0.99, LongestVisit: 700 * ms}
		hopeless := make([]bool, 40)
		for i := range hopeless {
			hopeless[i] = w.Hopeless(time.Duration(i)*100*ms, i*leave/10, i*fail/10)
		}
		return slices.Index(hopeless, true)
	}
	if got := []int{givenUp(1000, 0), givenUp(1000, 10), givenUp(250, 0), givenUp(1000, 300)}; !slices.Equal(got, []int{-1, -1, 10, 11}) {
		t.Errorf("healthy, a few errors, overloaded, shedding: given up at %v", got)
	}
}

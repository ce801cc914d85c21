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
		ops = append(ops, op)
		if served {
			ops = append(ops, history.Op{User: op.User, Phase: history.Rush, Step: 1, Kind: history.Order, Start: op.End, End: op.End + 40*ms})
		}
	}
	return ops
}

// queue serves 1,000 a second. With an allowance it rejects what exceeds that, and makes no one wait.
func queue(allowance time.Duration) func(time.Duration) (time.Duration, bool) {
	var free time.Duration
	return func(at time.Duration) (time.Duration, bool) {
		if allowance > 0 && free-at > allowance {
			return ms, false
		}
		free = max(free, at) + ms
		if allowance > 0 {
			return ms, true
		}
		return free - at, true
	}
}

const testLimit = 100 * ms

func measured(ops []history.Op) Trial {
	return measureVisits(ops, func(history.Step) time.Duration { return testLimit })
}

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestASlowlyGrowingBacklogIsSeen(t *testing.T) {
	for rate, grows := range map[int]bool{500: false, 1000: false, 1030: true, 4000: true} {
		trial := measured(simulated(rate, queue(0)))
		if trial.Growth > 0 != grows || !within(trial.Throughput, float64(min(rate, 1000)), 0.01) || trial.Limiter != nil || len(trial.Users) != 3*rate {
			t.Errorf("%d a second: growth %v, throughput %.0f, %d users", rate, trial.Growth, trial.Throughput, len(trial.Users))
		}
	}
}

func TestAPauseIsNotABacklog(t *testing.T) {
	for _, end := range []time.Duration{300 * ms, 1500 * ms, 3000 * ms} {
		trial := measured(simulated(200, func(at time.Duration) (time.Duration, bool) {
			if at < end && at > end-300*ms {
				return end - at, true
			}
			return ms, true
		}))
		if trial.Growth != 0 {
			t.Errorf("a pause until %v: growth %v", end, trial.Growth)
		}
	}
}

func TestALimiterIsNotConfusedWithAnOutage(t *testing.T) {
	s := measured(simulated(2000, queue(time.Second))).Limiter
	if s == nil || !within(s.Sustained, 1000, 0.01) || !within(s.Allowance, 1000, 0.02) {
		t.Errorf("a limiter: %+v", s)
	}
	outage := simulated(2000, func(at time.Duration) (time.Duration, bool) { return ms, at < time.Second || at > 1500*ms })
	if s := measured(outage).Limiter; s != nil {
		t.Errorf("an outage: %+v", s)
	}
}

func TestOnlyHopelessTrialsAreStoppedEarly(t *testing.T) {
	// stoppedAt returns the tenth of a second in which a trial of 1,000 a second is stopped, or -1.
	stoppedAt := func(leave, fail int) int {
		w := Watch{Attempt: Attempt{Rate: 1000, Length: 3 * time.Second}, MinAccuracy: 0.99, MaxVisit: 700 * ms}
		hopeless := make([]bool, 40)
		for i := range hopeless {
			hopeless[i] = w.Hopeless(time.Duration(i)*100*ms, i*leave/10, i*fail/10)
		}
		return slices.Index(hopeless, true)
	}
	if got := []int{stoppedAt(1000, 0), stoppedAt(1000, 10), stoppedAt(250, 0), stoppedAt(1000, 300)}; !slices.Equal(got, []int{-1, -1, 10, 11}) {
		t.Errorf("healthy, a few errors, overloaded, shedding: stopped at %v", got)
	}
}

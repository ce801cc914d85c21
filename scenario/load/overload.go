package load

import (
	"fmt"
	"math"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// SuggestConcurrency notes a --concurrency that the server can take, if the rush overloaded it.
//
// By Little's law, a server that answers X requests a second keeps N buyers waiting N / X for each
// reply. The suggestion keeps that wait to half the timeout.
func SuggestConcurrency(env *buyer.Env, load history.Load) {
	if env.Settings.Pace != "" {
		return
	}
	const tolerated = 100 // one request in this many may time out
	answered, timeouts := 0, 0
	lastAnswer := load.Start
	env.Recorder.Since(new(int), func(op *history.Op) {
		switch {
		case op.Phase != history.Rush:
		case op.Answered():
			answered++
			lastAnswer = max(lastAnswer, op.End)
		case env.TimedOut(op):
			timeouts++
		}
	})
	if timeouts*tolerated <= answered || answered == 0 {
		return
	}
	perSecond := float64(answered) / max(lastAnswer-load.Start, time.Millisecond).Seconds()
	fitting := roundDown(perSecond * env.Settings.Timeout.Seconds() / 2)
	if fitting < env.Settings.Concurrency {
		env.Recorder.AddNote(fmt.Sprintf("%d requests of the rush timed out, as the server answered about %.0f a second. It should keep up with --concurrency %d.",
			timeouts, perSecond, fitting))
	}
}

// roundDown keeps the first digit of a number, and returns at least 1.
func roundDown(n float64) int {
	n = max(1, n)
	unit := math.Pow(10, math.Floor(math.Log10(n)))
	return int(math.Floor(n/unit) * unit)
}

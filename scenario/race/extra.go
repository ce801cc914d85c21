package race

import (
	"context"
	"fmt"
	"strings"
	"time"

	"flashjudge/history"
)

// Extra is a race that can use any number of further rounds.
type Extra struct {
	Name string
	// Round runs the n-th of them, from 0. It returns false if there are no users or items left for it.
	Round func(x *Race, n int) bool
}

// RunExtras spends leftover users, items and time on more rounds, as a window of microseconds is hit
// only once in many. It gives the races turns for usualTime, and on a slow or busy server goes on for a
// little longer until each has had minRounds.
func (r *Runner) RunExtras(ctx context.Context, usualTime time.Duration, minRounds int, extras ...Extra) {
	const maxTime = 3 * time.Second
	r.Do(ctx, func(x *Race) {
		start := r.Now()
		answered, isSpent := make([]int, len(extras)), make([]bool, len(extras))
		for n, spent := 0, 0; spent < len(extras) && (r.Now() < start+usualTime || n < minRounds); n++ {
			for i, extra := range extras {
				if isSpent[i] {
					continue
				}
				before := x.answered
				if !x.CanContinue() || r.Now() > start+maxTime || !extra.Round(x, n) {
					isSpent[i] = true
					spent++
				}
				answered[i] += x.answered - before
			}
		}
		var counts []string
		for i, extra := range extras {
			counts = append(counts, fmt.Sprintf("%s: %d", extra.Name, answered[i]))
		}
		if x.answered > 0 {
			r.RecordCheck(history.Check{Name: "race: more rounds, for narrow windows", Status: history.CheckPassed, Race: true,
				Detail: strings.Join(counts, "; "), Rounds: x.answered, Start: start, End: r.Now()})
		}
	})
}

package capacity

import "time"

// Watch tells when a trial under way may be given up, which saves users and spares the server.
type Watch struct {
	Attempt
	MinAccuracy float64
	// LongestVisit is the most that a buyer can take and be within the limits.
	LongestVisit time.Duration

	cleanUntil time.Duration
}

// Hopeless is given, again and again, the time since the first buyer left, how many have left, and
// how many requests failed.
func (w *Watch) Hopeless(elapsed time.Duration, left, failed int) bool {
	const beyondDoubt, enoughBuyers = 2, 1000
	if failed == 0 {
		w.cleanUntil = elapsed
	}
	// Until then there is too little to estimate the throughput from. After the last arrival
	// nothing can be saved.
	if elapsed < scoutLength || elapsed >= w.Length {
		return false
	}
	if overdue := float64(w.Rate) * (elapsed - w.LongestVisit).Seconds(); float64(left+1) < overdue {
		return true
	}
	// Shedding is watched for a while, to learn what rate the server sustains.
	watched := min(time.Second, max(scoutLength/2, enoughBuyers*time.Second/time.Duration(w.Rate)))
	return elapsed-w.cleanUntil > watched && float64(failed) > beyondDoubt*(1-w.MinAccuracy)*float64(w.Buyers())
}

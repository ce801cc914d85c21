package capacity

import "time"

// Watch decides when to stop a trial that cannot pass, which saves test data and spares the server.
type Watch struct {
	Attempt
	MinAccuracy float64
	// MaxVisit is the longest that a buyer can take with every request within its limit.
	MaxVisit time.Duration

	cleanUntil time.Duration
}

// Hopeless reports whether the trial cannot pass. Call it regularly with the time since the first
// buyer finished, the number of buyers who have finished, and the number of failed requests.
func (w *Watch) Hopeless(elapsed time.Duration, finished, failed int) bool {
	const safetyFactor, enoughBuyers = 2, 1000
	if failed == 0 {
		w.cleanUntil = elapsed
	}
	// Early on there is too little data to estimate the throughput. After the last arrival,
	// stopping saves nothing.
	if elapsed < shortLength || elapsed >= w.Length {
		return false
	}
	if overdue := float64(w.Rate) * (elapsed - w.MaxVisit).Seconds(); float64(finished+1) < overdue {
		return true
	}
	// Errors may go on for a while, so that a rate limiter can be measured.
	watched := min(time.Second, max(shortLength/2, enoughBuyers*time.Second/time.Duration(w.Rate)))
	return elapsed-w.cleanUntil > watched && float64(failed) > safetyFactor*(1-w.MinAccuracy)*float64(w.Buyers())
}

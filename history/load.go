package history

import (
	"slices"
	"time"

	"flashjudge/engine/stall"
)

// Load describes the rush. It is zero if the run ended before it.
type Load struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	// Missed counts the buyers of a paced run who were due but could not start.
	Missed int `json:"missed,omitempty"`
	// Queued counts those who started late because the concurrency limit was reached.
	Queued int `json:"queued,omitempty"`
	// Abandoned says that the rush was given up, as the server had stopped serving.
	Abandoned bool     `json:"stalled,omitempty"`
	Workers   []Worker `json:"workers,omitempty"` // a local run has one
}

// Extend adds a later or simultaneous load. Workers of the same name become one.
func (l *Load) Extend(more Load) {
	if len(l.Workers) == 0 {
		l.Start = more.Start
	}
	start := min(l.Start, more.Start)
	for i := range l.Workers {
		l.Workers[i].Stalls = l.Workers[i].Stalls.Shifted(l.Start - start)
	}
	l.Start, l.End = start, max(l.End, more.End)
	l.Missed += more.Missed
	l.Queued += more.Queued
	l.Abandoned = l.Abandoned || more.Abandoned
	for _, w := range more.Workers {
		w.Stalls = w.Stalls.Shifted(more.Start - start)
		i := slices.IndexFunc(l.Workers, func(known Worker) bool { return known.Name == w.Name && !w.Lost })
		if i < 0 {
			l.Workers = append(l.Workers, w)
			continue
		}
		known := &l.Workers[i]
		known.Buyers += w.Buyers
		known.Requests += w.Requests
		known.Failed += w.Failed
		known.CPU += w.CPU
		known.Busy = max(known.Busy, w.Busy)
		known.ClockError = max(known.ClockError, w.ClockError)
		known.StalledShare = max(known.StalledShare, w.StalledShare)
		for _, s := range w.Stalls {
			known.Stalls = known.Stalls.Add(s)
		}
	}
}

// Worker is one load generator's share of the rush.
type Worker struct {
	Name     string        `json:"name"`
	Buyers   int           `json:"buyers"`
	Requests int           `json:"requests"`
	CPU      time.Duration `json:"cpu_ns"`
	Busy     float64       `json:"busy"` // the share of the rush that its loops were not waiting
	// Failed counts the buyers who had a request that got no valid reply.
	Failed int `json:"failed,omitempty"`
	// Cores is how many cores it was allowed to run on.
	Cores int `json:"cores,omitempty"`
	// Stalls are the periods in which it did not run. Their times count from the load's Start.
	Stalls stall.List `json:"stalls,omitempty"`
	// StalledShare is the share of its part of the rush that the stalls took up.
	StalledShare float64 `json:"stalled_share,omitempty"`
	// ClockError bounds how far its times, as stored, may be from the coordinator's clock.
	ClockError time.Duration `json:"clock_error_ns,omitempty"`
	// Lost workers handed in no history. Nothing is known of users FirstUser to LastUser.
	Lost      bool  `json:"lost,omitempty"`
	FirstUser int32 `json:"first_user"`
	LastUser  int32 `json:"last_user"`
}

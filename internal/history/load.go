package history

import (
	"slices"
	"time"
)

// Load describes the rush. It is zero if the run ended before it.
type Load struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	// Missed counts the buyers of a paced run who were due but could not start.
	Missed int `json:"missed,omitempty"`
	// Queued counts those who started late because every lane was taken.
	Queued int `json:"queued,omitempty"`
	// Stalled says that the rush was given up, as the server had stopped serving.
	Stalled bool     `json:"stalled,omitempty"`
	Workers []Worker `json:"workers,omitempty"` // a local run has one
}

// Extend adds a later or simultaneous load. Workers of the same name become one.
func (l *Load) Extend(more Load) {
	if len(l.Workers) == 0 {
		l.Start = more.Start
	}
	l.Start, l.End = min(l.Start, more.Start), max(l.End, more.End)
	l.Missed, l.Queued, l.Stalled = l.Missed+more.Missed, l.Queued+more.Queued, l.Stalled || more.Stalled
	for _, w := range more.Workers {
		i := slices.IndexFunc(l.Workers, func(known Worker) bool { return known.Name == w.Name && !w.Lost })
		if i < 0 {
			l.Workers = append(l.Workers, w)
			continue
		}
		known := &l.Workers[i]
		known.Buyers, known.Requests, known.CPU = known.Buyers+w.Buyers, known.Requests+w.Requests, known.CPU+w.CPU
		known.Busy, known.ClockError = max(known.Busy, w.Busy), max(known.ClockError, w.ClockError)
	}
}

// Worker is one load generator's share of the rush.
type Worker struct {
	Name     string        `json:"name"`
	Buyers   int           `json:"buyers"`
	Requests int           `json:"requests"`
	CPU      time.Duration `json:"cpu_ns"`
	Busy     float64       `json:"busy"` // the share of the rush that its loops were not waiting
	// ClockError bounds how far its times, as stored, may be from the coordinator's clock.
	ClockError time.Duration `json:"clock_error_ns,omitempty"`
	// Lost workers handed in no history. Nothing is known of users FirstUser to LastUser.
	Lost      bool  `json:"lost,omitempty"`
	FirstUser int32 `json:"first_user"`
	LastUser  int32 `json:"last_user"`
}

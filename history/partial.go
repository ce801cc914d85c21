package history

import (
	"slices"
	"time"
)

// Parts are the phases that --only can name.
var Parts = []Phase{Checks, Races, Rush, Exploration}

// IsPartial reports whether the run was made with --only.
func (s *Settings) IsPartial() bool { return len(s.Only) > 0 }

// Includes reports whether the run was whole, or was asked for that phase by name.
func (s *Settings) Includes(phase Phase) bool {
	return !s.IsPartial() || slices.Contains(s.Only, phase.String())
}

// Burst is a round of orders that asked for more of some items than was left.
type Burst struct {
	Items []int32 `json:"items"`
	// Level is how many units each had left, and Pause how long it came after the last sale.
	Level int64         `json:"level"`
	Pause time.Duration `json:"pause_ns,omitempty"`
}

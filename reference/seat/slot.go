package seat

import (
	"math"
	"time"

	"flashjudge/api/seat/seatmap"
)

// moment is a time on this process's monotonic clock. Those read from the clock are positive.
type moment = time.Duration

// forever is when a sold seat is free again.
const forever moment = math.MaxInt64

var origin = time.Now().Add(-time.Hour)

func now() moment { return time.Since(origin) }

// slot is the state of a seat. A hold expires by the passing of time alone: nothing sweeps the slots,
// so there is no sweeper to fall behind or die.
type slot struct {
	tag   tag    // of the last hold on it
	until moment // when that ends; 0 if it was released
}

func (s slot) state(at moment) seatmap.State {
	switch {
	case s.until == forever:
		return seatmap.Sold
	case s.until > at:
		return seatmap.Held
	}
	return seatmap.Available
}

// readStates writes the present states of the first slots.
func readStates(into []seatmap.State, slots []slot) {
	at := now()
	for i, s := range slots[:len(into)] {
		into[i] = s.state(at)
	}
}

package seat

import (
	"math"
	"time"

	"flashjudge/api/seat/seatmap"
)

// instant is a time on this process's monotonic clock. Those read from the clock are positive.
type instant = time.Duration

// forever is when a sold seat is free again.
const forever instant = math.MaxInt64

var origin = time.Now().Add(-time.Hour)

func now() instant { return time.Since(origin) }

// seatState is the state of a seat. A hold expires by the passing of time alone: nothing sweeps the slots,
// so there is no sweeper to fall behind or die.
type seatState struct {
	tag     holdKey // of the last hold on it
	expires instant // when that ends; 0 if it was released
}

func (s seatState) state(at instant) seatmap.State {
	switch {
	case s.expires == forever:
		return seatmap.Sold
	case s.expires > at:
		return seatmap.Held
	}
	return seatmap.Available
}

// readStates writes the present states of the first slots.
func readStates(into []seatmap.State, slots []seatState) {
	at := now()
	for i, s := range slots[:len(into)] {
		into[i] = s.state(at)
	}
}

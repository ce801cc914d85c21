package seat

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/api/seat/seatmap"
)

// seatView is a node's copy of the seats in MySQL, used for maps and never to grant a hold. It applies
// changes as they are reported, and full reads of MySQL repair any that were missed.
type seatView struct {
	lastRead atomic.Int64 // the instant of the last call to states

	mu        sync.Mutex
	seats     []seatState
	updatedAt []instant // a read of MySQL that began before this may be older than the seat's state
}

func newSeatView(seats int) *seatView {
	return &seatView{seats: make([]seatState, seats), updatedAt: make([]instant, seats)}
}

// apply records a change that MySQL will show by the given instant. If to.expires is 0, it frees the seats
// that have to.key.
func (v *seatView) apply(seats seatSet, to seatState, by instant) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, index := range seats.all() {
		if s := &v.seats[index]; s.expires != forever && (to.expires != 0 || s.key == to.key) {
			*s = to
			v.updatedAt[index] = by
		}
	}
}

// reconcile merges in a read of MySQL that began at start. It keeps sold seats and newer changes.
func (v *seatView) reconcile(read []seatState, start instant) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, s := range read {
		if s.expires == forever || v.seats[i].expires != forever && v.updatedAt[i] < start {
			v.seats[i] = s
		}
	}
}

// sold returns those of the seats that are certainly sold.
func (v *seatView) sold(seats seatSet) (sold seatSet) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, index := range seats.all() {
		if v.seats[index].expires == forever {
			sold.add(index)
		}
	}
	return sold
}

func (v *seatView) states(first int, into []seatmap.State) {
	v.lastRead.Store(int64(now()))
	v.mu.Lock()
	defer v.mu.Unlock()
	readStates(into, v.seats[first:])
}

// recentlyRead reports whether the view was read in the last second, and so is worth refreshing often.
func (v *seatView) recentlyRead() bool { return now()-instant(v.lastRead.Load()) < time.Second }

// instant is a time on this process's monotonic clock. now is always positive, so 0 can mean "never held".
type instant = time.Duration

// forever is the expiry time of a sold seat.
const forever instant = math.MaxInt64

var origin = time.Now().Add(-time.Hour)

func now() instant { return time.Since(origin) }

// seatState is the state of one seat. A hold has expired once its time has passed, so there is no cleanup
// job that could fall behind.
type seatState struct {
	key     holdKey // of the last hold on it
	expires instant // when that hold expires; 0 if it was released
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

// readStates fills into with the current states of the first seats.
func readStates(into []seatmap.State, seats []seatState) {
	at := now()
	for i, s := range seats[:len(into)] {
		into[i] = s.state(at)
	}
}

package seat

import (
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/api/seat/seatmap"
)

// seatView is what a node shows of the seats. It is told of changes as they happen, and corrected by
// whole reads of MySQL, so no lost news leaves it wrong for long. It decides nothing.
type seatView struct {
	lastRead atomic.Int64 // a moment

	mu        sync.Mutex
	seats     []seatState
	updatedAt []instant // a read of MySQL that began before this may not know what the slot does
}

func newSeatView(seats int) *seatView {
	return &seatView{seats: make([]seatState, seats), updatedAt: make([]instant, seats)}
}

// apply takes in a change that MySQL shows by the given moment. An until of 0 frees those of the
// seats that bear the tag.
func (b *seatView) apply(seats seatSet, to seatState, by instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range seats.all() {
		if s := &b.seats[index]; s.expires != forever && (to.expires != 0 || s.tag == to.tag) {
			*s, b.updatedAt[index] = to, by
		}
	}
}

// reconcile takes in a read of MySQL that began at start.
func (b *seatView) reconcile(read []seatState, start instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, s := range read {
		if s.expires == forever || b.seats[i].expires != forever && b.updatedAt[i] < start {
			b.seats[i] = s
		}
	}
}

// sold returns those of the seats that are certainly sold.
func (b *seatView) sold(seats seatSet) (sold seatSet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range seats.all() {
		if b.seats[index].expires == forever {
			sold.add(index)
		}
	}
	return sold
}

func (b *seatView) states(first int, into []seatmap.State) {
	b.lastRead.Store(int64(now()))
	b.mu.Lock()
	defer b.mu.Unlock()
	readStates(into, b.seats[first:])
}

// recentlyRead reports whether anyone has looked lately, and so whether the board is worth keeping fresh.
func (b *seatView) recentlyRead() bool { return now()-instant(b.lastRead.Load()) < time.Second }

package seat

import (
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/api/seat/seatmap"
)

// board is what a node shows of the seats. It is told of changes as they happen, and corrected by
// whole reads of MySQL, so no lost news leaves it wrong for long. It decides nothing.
type board struct {
	lastLook atomic.Int64 // a moment

	mu    sync.Mutex
	slots []slot
	heard []moment // a read of MySQL that began before this may not know what the slot does
}

func newBoard(seats int) *board {
	return &board{slots: make([]slot, seats), heard: make([]moment, seats)}
}

// note takes in a change that MySQL shows by the given moment. An until of 0 frees those of the
// seats that bear the tag.
func (b *board) note(seats seatSet, to slot, by moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range seats.all() {
		if s := &b.slots[index]; s.until != forever && (to.until != 0 || s.tag == to.tag) {
			*s, b.heard[index] = to, by
		}
	}
}

// correct takes in a read of MySQL that began at start.
func (b *board) correct(read []slot, start moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, s := range read {
		if s.until == forever || b.slots[i].until != forever && b.heard[i] < start {
			b.slots[i] = s
		}
	}
}

// sold returns those of the seats that are certainly sold.
func (b *board) sold(seats seatSet) (sold seatSet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, index := range seats.all() {
		if b.slots[index].until == forever {
			sold.add(index)
		}
	}
	return sold
}

func (b *board) states(first int, into []seatmap.State) {
	b.lastLook.Store(int64(now()))
	b.mu.Lock()
	defer b.mu.Unlock()
	readStates(into, b.slots[first:])
}

// watched reports whether anyone has looked lately, and so whether the board is worth keeping fresh.
func (b *board) watched() bool { return now()-moment(b.lastLook.Load()) < time.Second }

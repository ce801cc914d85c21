package seat

import (
	"math"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

const (
	forever = time.Duration(math.MaxInt64)
	// mostLull is the most that a run waits, in all, for seats to come free.
	mostLull = 16 * time.Second
)

// status is what a seat is on a correct server.
type status struct {
	// busyUntil is when it is certainly free again: forever if it may be sold, or is in doubt.
	busyUntil time.Duration
	// doubtUntil is when the holds of unknown outcome that named it are over.
	doubtUntil time.Duration
	// holder is the latest hold that it was in.
	holder  holdKey
	heldAt  time.Duration
	sold    bool
	touched bool
	lent    time.Duration // until when it is promised to a check or a race
}

type holdKey struct {
	user int32
	ref  uint16
}

// ledger follows the seats from the history, to plan the checks and races. No verdict rests on it.
type ledger struct {
	stage *scenario.Stage
	venue *venue
	mu    sync.Mutex
	seen  int
	seats map[int32]*status
	next  int // in venue.kept

	lulled time.Duration // how much of mostLull is spent
}

func newLedger(stage *scenario.Stage, v *venue) *ledger {
	l, all := &ledger{stage: stage, venue: v, seats: make(map[int32]*status, len(v.places))}, make([]status, len(v.places))
	for id := range v.places {
		l.seats[id] = &all[len(l.seats)]
	}
	return l
}

// open locks the ledger and brings it up to date.
func (l *ledger) open() (done func()) {
	l.mu.Lock()
	l.stage.Since(&l.seen, func(op *history.Op) {
		if op.Step != wire.Hold && op.Step != wire.Release && op.Step != wire.Order || op.Probe == history.BadBody || op.Probe == history.OddBody {
			return
		}
		for _, id := range op.Args {
			if seat := l.seats[id]; seat != nil && (op.Probe == 0 || op.Step == wire.Hold) {
				l.note(op, seat)
			}
		}
	})
	return l.mu.Unlock
}

// note takes requests as they were recorded, which in the rush is not the order of time.
func (l *ledger) note(op *history.Op, seat *status) {
	key, outcome := holdKey{op.User, op.Purchase}, op.Outcome()
	seat.touched = true
	switch {
	case seat.busyUntil == forever:
		seat.sold = seat.sold || op.Step == wire.Order && op.OK()
	case op.Step == wire.Release:
		if op.OK() && seat.holder == key {
			seat.busyUntil, seat.lent = op.End, 0
		}
	case op.Step == wire.Hold && outcome == history.Unknown && op.Failure != history.Timeout:
		// No one can order it. The server is given a whole timeout more to have granted it.
		settings := &l.stage.Settings
		seat.doubtUntil = max(seat.doubtUntil, op.End+settings.Timeout+settings.Hold+wire.HoldGrace)
	case outcome == history.Unknown || op.Step == wire.Order && op.OK():
		seat.busyUntil, seat.sold = forever, op.OK()
	case op.OK() && op.End > seat.heldAt:
		seat.holder, seat.heldAt, seat.busyUntil = key, op.End, op.End+l.stage.Settings.Hold+wire.HoldGrace
	case op.Refusal == wire.SeatTaken && op.Phase != history.Rush && op.Args[1] == 0 && op.Start > seat.busyUntil && seat.holder != holdKey{}:
		seat.busyUntil = forever // stuck: a later check must not trip over it
	}
}

func (s *status) freeAt() time.Duration { return max(s.busyUntil, s.doubtUntil, s.lent) }

func (s *status) free(now time.Duration) bool { return s.freeAt() < now }

// lull returns how long to wait for n kept seats: not at all if they are free, or will not be soon.
// Otherwise it is for all that soon will be, so that the next to ask need not wait again.
func (l *ledger) lull(n int) (wait time.Duration) {
	defer l.open()()
	now, free, soon := l.stage.Now(), 0, 0
	for _, id := range l.venue.kept {
		if left := l.seats[id].freeAt() - now; left < 0 {
			if free++; free >= n {
				return 0
			}
		} else if left < mostLull-l.lulled {
			soon, wait = soon+1, max(wait, left+time.Millisecond)
		}
	}
	if free+soon < n {
		return 0
	}
	l.lulled += wait
	return wait
}

// take lends n of the kept seats, or none if so many are not free. They come back once released.
func (l *ledger) take(n int) []int32 {
	time.Sleep(l.lull(n))
	defer l.open()()
	now, kept := l.stage.Now(), l.venue.kept
	var seats []int32
	for i := 0; i < len(kept) && len(seats) < n; i++ {
		if l.next = (l.next + 1) % len(kept); l.seats[kept[l.next]].free(now) {
			seats = append(seats, kept[l.next])
		}
	}
	if len(seats) < n {
		return nil
	}
	for _, id := range seats {
		l.seats[id].lent = forever
	}
	return seats
}

// giveBack ends the loan of seats, whether or not they were ever held.
func (l *ledger) giveBack(seats []int32) {
	defer l.open()()
	for _, id := range seats {
		l.seats[id].lent = 0
	}
}

func (l *ledger) room() (n int) {
	time.Sleep(l.lull(wire.HoldLimit))
	defer l.open()()
	now := l.stage.Now()
	for _, id := range l.venue.kept {
		if l.seats[id].free(now) {
			n++
		}
	}
	return n
}

// settled reports whether a hold was released or ordered, so that its buyer need not release it.
func (l *ledger) settled(h hold) bool {
	defer l.open()()
	seat := l.seats[h.Items[0]]
	return seat == nil || seat.holder == holdKey{h.Owner, h.Ref} && (seat.sold || seat.busyUntil < l.stage.Now())
}

// quietAt returns when every hold so far is over.
func (l *ledger) quietAt() (at time.Duration) {
	defer l.open()()
	for _, seat := range l.seats {
		if seat.busyUntil != forever {
			at = max(at, seat.busyUntil)
		}
	}
	return at
}

// wrong returns the seats whose state, settled since a moment, is not the one shown.
func (l *ledger) wrong(a *area, states []seatmap.State, since time.Duration) (indexes []int) {
	defer l.open()()
	for i, state := range states {
		if seat := l.seats[a.Seats[i].ID]; seat.sold && state != seatmap.Sold || max(seat.busyUntil, seat.doubtUntil) < since && state == seatmap.Held {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// suspects returns seats to try once the rush's holds are over. The first are those that the map
// has wrong; the rest are a sample of the ones that were sold, and of those that were let go.
func (l *ledger) suspects(a *area, states []seatmap.State, sample int) (seats []int32) {
	for _, i := range l.wrong(a, states, l.stage.Now()) {
		seats = append(seats, a.Seats[i].ID)
	}
	defer l.open()()
	sold, letGo, now := 0, 0, l.stage.Now()
	for _, i := range a.best {
		switch seat := l.seats[a.Seats[i].ID]; {
		case seat.sold && sold < sample:
			sold++
		case seat.touched && seat.free(now) && letGo < 4*sample:
			letGo++
		default:
			continue
		}
		seats = append(seats, a.Seats[i].ID)
	}
	return seats
}

func (l *ledger) sold(seat int32) bool {
	defer l.open()()
	return l.seats[seat].sold
}

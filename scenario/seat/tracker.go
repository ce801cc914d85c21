package seat

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
)

const (
	forever = time.Duration(math.MaxInt64)
	// maxTotalWait is the most that a run waits, in all, for seats to come free.
	maxTotalWait = 16 * time.Second
)

// status is the state of a seat on a correct server.
type status struct {
	// busyUntil is when it is certainly free again. That is forever if it may be sold.
	busyUntil time.Duration
	// unknownUntil is when the holds of unknown outcome that named it have expired.
	unknownUntil time.Duration
	// holder is its latest hold, which was granted at heldAt.
	holder    holdKey
	heldAt    time.Duration
	sold      bool
	requested bool
	lent      bool // to a check or a race
}

type holdKey struct {
	user     int32
	purchase uint16
}

// tracker estimates the seats' states from the history, to plan the checks and races. No verdict rests on it.
type tracker struct {
	env   *buyer.Env
	venue *venue
	mu    sync.Mutex
	seen  int
	seats map[int32]*status
	next  int // an index into venue.heldBack

	waited time.Duration // in all, for seats to come free
}

func newTracker(env *buyer.Env, v *venue) *tracker {
	t := &tracker{env: env, venue: v, seats: make(map[int32]*status, len(v.seatIDs))}
	all := make([]status, len(v.seatIDs))
	for i, id := range v.seatIDs {
		t.seats[id] = &all[i]
	}
	return t
}

// lock locks the tracker and brings it up to date.
func (t *tracker) lock() (unlock func()) {
	t.mu.Lock()
	t.env.Recorder.Since(&t.seen, func(op *history.Op) {
		if op.Kind == history.Browse || op.Probe != 0 && op.Kind != history.Reserve {
			return
		}
		for _, id := range op.Items() {
			if seat := t.seats[id]; seat != nil {
				t.note(op, seat)
			}
		}
	})
	return t.mu.Unlock
}

// note gets requests in the order that they were recorded. In the rush, that is not the order of time.
func (t *tracker) note(op *history.Op, seat *status) {
	key := holdKey{op.User, op.Purchase}
	outcome := op.Outcome()
	seat.requested = true
	switch {
	case seat.busyUntil == forever:
		seat.sold = seat.sold || op.Kind == history.Order && op.OK()
	case op.Kind == history.Release:
		if op.OK() && seat.holder == key {
			seat.busyUntil = op.End
			seat.lent = false
		}
	case op.Kind == history.Reserve && outcome == history.Unknown && op.Reason != history.Timeout:
		// No one has its id, so it cannot be ordered. The server may grant it up to a timeout later.
		settings := &t.env.Settings
		seat.unknownUntil = max(seat.unknownUntil, op.End+settings.Timeout+settings.Hold+history.ExpiryGrace)
	case outcome == history.Unknown || op.Kind == history.Order && op.OK():
		seat.busyUntil = forever
		seat.sold = op.OK()
	case op.OK() && op.End > seat.heldAt:
		seat.holder, seat.heldAt = key, op.End
		seat.busyUntil = op.End + t.env.Settings.Hold + history.ExpiryGrace
	case op.Reason == history.SoldOut && op.Phase != history.Rush && len(op.Items()) == 1 && op.Start > seat.busyUntil && seat.holder != holdKey{}:
		seat.busyUntil = forever // the server has it stuck, so later checks must not use it
	}
}

func (s *status) freeAt() time.Duration {
	if s.lent {
		return forever
	}
	return max(s.busyUntil, s.unknownUntil)
}

func (s *status) free(now time.Duration) bool { return s.freeAt() < now }

// awaitFree waits until n held-back seats are free, unless that will not be soon.
func (t *tracker) awaitFree(ctx context.Context, n int) {
	t.env.WaitFor(ctx, check.HoldsExpire, t.env.Now()+t.timeUntilFree(n))
}

// timeUntilFree covers all the seats that will soon be free, so that the next caller need not wait again.
func (t *tracker) timeUntilFree(n int) (wait time.Duration) {
	defer t.lock()()
	now := t.env.Now()
	free, soon := 0, 0
	for _, id := range t.venue.heldBack {
		if left := t.seats[id].freeAt() - now; left < 0 {
			free++
		} else if left < maxTotalWait-t.waited {
			soon++
			wait = max(wait, left+time.Millisecond)
		}
		if free >= n {
			return 0
		}
	}
	if free+soon < n {
		return 0
	}
	t.waited += wait
	return wait
}

// take lends n free held-back seats, or nil if there are fewer. They come back when they are released.
func (t *tracker) take(n int) []int32 {
	defer t.lock()()
	now := t.env.Now()
	heldBack := t.venue.heldBack
	var seats []int32
	for i := 0; i < len(heldBack) && len(seats) < n; i++ {
		t.next = (t.next + 1) % len(heldBack)
		if id := heldBack[t.next]; t.seats[id].free(now) {
			seats = append(seats, id)
		}
	}
	if len(seats) < n {
		return nil
	}
	for _, id := range seats {
		t.seats[id].lent = true
	}
	return seats
}

// takeFromEachArea lends one free held-back seat from each of up to n areas, dearest first.
func (t *tracker) takeFromEachArea(n int) (seats []int32) {
	defer t.lock()()
	now := t.env.Now()
	for _, a := range t.venue.areas {
		for i, seat := range a.Seats {
			if status := t.seats[seat.ID]; len(seats) < n && a.heldBack[i] && status.free(now) {
				status.lent = true
				seats = append(seats, seat.ID)
				break
			}
		}
	}
	return seats
}

// seatsWhere returns the seats whose status passes a test, in order of their ids.
func (t *tracker) seatsWhere(test func(*status) bool) (seats []int32) {
	defer t.lock()()
	for _, id := range t.venue.seatIDs {
		if test(t.seats[id]) {
			seats = append(seats, id)
		}
	}
	return seats
}

// awaitAndTake is take, after awaitFree.
func (t *tracker) awaitAndTake(ctx context.Context, n int) []int32 {
	t.awaitFree(ctx, n)
	return t.take(n)
}

// giveBack ends the loan of seats, whether or not they were ever held.
func (t *tracker) giveBack(seats []int32) {
	defer t.lock()()
	for _, id := range seats {
		t.seats[id].lent = false
	}
}

func (t *tracker) countFree() (n int) {
	defer t.lock()()
	now := t.env.Now()
	for _, id := range t.venue.heldBack {
		if t.seats[id].free(now) {
			n++
		}
	}
	return n
}

// hasEnded reports whether a hold was released or ordered, so that its buyer need not release it.
func (t *tracker) hasEnded(h buyer.Reservation) bool {
	defer t.lock()()
	seat := t.seats[h.Items[0]]
	return seat == nil || seat.holder == holdKey{h.Owner, h.Purchase} && (seat.sold || seat.busyUntil < t.env.Now())
}

// lastExpiry returns when every hold so far has ended.
func (t *tracker) lastExpiry() (at time.Duration) {
	defer t.lock()()
	for _, seat := range t.seats {
		if seat.busyUntil != forever {
			at = max(at, seat.busyUntil)
		}
	}
	return at
}

// wronglyShown returns the seats that are sold but not shown so, or shown held though free since a moment.
func (t *tracker) wronglyShown(a *area, states []seatmap.State, since time.Duration) (indexes []int) {
	defer t.lock()()
	for i, state := range states {
		if seat := t.seats[a.Seats[i].ID]; seat.sold && state != seatmap.Sold || max(seat.busyUntil, seat.unknownUntil) < since && state == seatmap.Held {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// toRetry returns seats to try once the rush's holds have ended. The first are those that the map
// has wrong; the rest are a sample of the ones that were sold, and of those that were released.
func (t *tracker) toRetry(a *area, states []seatmap.State, sample int) (seats []int32) {
	for _, i := range t.wronglyShown(a, states, t.env.Now()) {
		seats = append(seats, a.Seats[i].ID)
	}
	defer t.lock()()
	now := t.env.Now()
	sold, released := 0, 0
	for _, i := range a.best {
		switch seat := t.seats[a.Seats[i].ID]; {
		case seat.sold && sold < sample:
			sold++
		case seat.requested && seat.free(now) && released < 4*sample:
			released++
		default:
			continue
		}
		seats = append(seats, a.Seats[i].ID)
	}
	return seats
}

func (t *tracker) sold(seat int32) bool {
	defer t.lock()()
	return t.seats[seat].sold
}

func (t *tracker) areFree(seats []int32) bool {
	defer t.lock()()
	now := t.env.Now()
	return !slices.ContainsFunc(seats, func(id int32) bool { return !t.seats[id].free(now) })
}

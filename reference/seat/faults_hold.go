package seat

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/reference"
)

// neverExpires is longer than any sale.
const neverExpires = 1000 * time.Hour

func partialHold(r *faultyStore) { r.afterSeatTaken(r.holdSilently) }

// refuseIf answers SEAT_TAKEN, without asking the real store, if seemsTaken accepts any seat.
func (r *faultyStore) refuseIf(seemsTaken func(index int32) bool) {
	next := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		if slices.ContainsFunc(h.seats.all(), seemsTaken) {
			return reference.ErrSoldOut
		}
		return next(c, h, length)
	}
}

func sharedSlot(r *faultyStore) {
	last := int32(r.env.Data.SeatCount() - 1)
	r.refuseIf(func(index int32) bool { return r.allAre(seatmap.Sold, min(index^1, last)) })
}

func busyMeansTaken(r *faultyStore) {
	var busy sync.Mutex
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		if !busy.TryLock() {
			return reference.ErrSoldOut
		}
		defer busy.Unlock()
		time.Sleep(reference.RoundTrip / 5)
		return r.store.hold(c, h, length)
	}
}

// afterRelease calls then for each hold that the real store releases.
func (r *faultyStore) afterRelease(then func(c *call, h hold)) {
	r.onRelease = func(c *call, h hold) error {
		err := r.store.release(c, h)
		if err == nil {
			then(c, h)
		}
		return err
	}
}

func ignoredRelease(r *faultyStore) {
	var ends reference.SyncMap[holdKey, instant]
	r.afterHold(func(_ *call, h hold, length time.Duration) { ends.Set(h.key, now()+length) })
	r.afterRelease(func(c *call, h hold) {
		for _, index := range h.seats.all() {
			r.holdSilently(c, index, ends.Get(h.key)-now())
		}
	})
}

func staleCache(r *faultyStore) {
	var ends reference.SyncMap[int32, instant]
	r.afterHold(func(_ *call, h hold, length time.Duration) { setEach(&ends, h.seats, now()+length) })
	r.refuseIf(func(index int32) bool { return ends.Get(index) > now() })
}

func lastSeatStuck(r *faultyStore) {
	r.afterRelease(func(c *call, h hold) {
		if h.seats.size > 1 {
			r.holdSilently(c, h.seats.indexes[h.seats.size-1], neverExpires)
		}
	})
}

// neverExpire keeps the seats of the holds for which pick returns true. A late order is still refused.
func (r *faultyStore) neverExpire(pick func() bool) {
	var ends reference.SyncMap[holdKey, instant]
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		if pick() {
			ends.Set(h.key, now()+length)
			length = neverExpires
		}
		return r.store.hold(c, h, length)
	}
	r.onOrder = func(c *call, h hold) error {
		if end := ends.Get(h.key); end != 0 && end < now() {
			return reference.ErrExpired
		}
		return r.store.order(c, h)
	}
}

func noExpiry(r *faultyStore) { r.neverExpire(func() bool { return true }) }

func lostTimers(r *faultyStore) {
	due := reference.EveryNth(3)
	r.neverExpire(func() bool { return r.env.UnderLoad() && due() })
}

// releaseSilently ends a hold without telling its owner. If that fails, the fault just does not fire.
func (r *faultyStore) releaseSilently(c *call, h hold) { _ = r.store.release(c, h) }

func refusalFreesHold(r *faultyStore) {
	r.onOrder = func(c *call, h hold) error {
		err := r.store.order(c, h)
		if errors.Is(err, reference.ErrOverLimit) {
			r.releaseSilently(c, h)
		}
		return err
	}
}

func evictedHold(r *faultyStore) {
	due := reference.EveryNth(25)
	r.afterHold(func(c *call, h hold, _ time.Duration) {
		if r.env.UnderLoad() && due() {
			r.releaseSilently(c, h)
		}
	})
}

func localHolds(r *faultyStore) {
	var nodes reference.SyncMap[holdKey, int]
	r.afterHold(func(c *call, h hold, _ time.Duration) { nodes.Set(h.key, c.Node) })
	r.onOrder = func(c *call, h hold) error {
		if nodes.Get(h.key) != c.Node {
			return reference.ErrUnknownReservation
		}
		return r.store.order(c, h)
	}
}

func rollbackFreesOthers(r *faultyStore) {
	var holders reference.SyncMap[int32, hold]
	r.afterHold(func(_ *call, h hold, _ time.Duration) { setEach(&holders, h.seats, h) })
	r.afterSeatTaken(func(c *call, index int32, _ time.Duration) {
		if other := holders.Get(index); other.key != 0 {
			r.releaseSilently(c, other)
		}
	})
}

// anyHold releases a hold with its owner's token.
func anyHold(env *reference.Env, next reference.Handler) reference.Handler {
	seats := env.Data.SeatCount()
	return func(c *call) {
		if h, ok := parseHold(c.ID, env.Signer, seats); ok && c.Kind == history.Release && env.UserOf(c.Token) != 0 {
			c.Token = env.AppendToken(nil, h.key.user())
		}
		next(c)
	}
}

// seatBySeat is valid because its locks refuse others only while its own attempt is in progress.
func seatBySeat(r *faultyStore) {
	locks := make([]sync.Mutex, r.env.Data.SeatCount())
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		for _, index := range h.seats.all() {
			if !locks[index].TryLock() {
				return reference.ErrSoldOut
			}
			defer locks[index].Unlock() // when the attempt ends
			time.Sleep(reference.RoundTrip / 5)
		}
		return r.store.hold(c, h, length)
	}
}

func forgetsExpired(c *call) {
	if c.Refusal == reference.ErrExpired {
		c.Refuse(reference.ErrUnknownReservation)
	}
}

func unsureHolds(_ *reference.Env, next reference.Handler) reference.Handler {
	due, applied := reference.EveryNth(25), reference.EveryNth(2)
	return func(c *call) {
		fail := (c.Kind == history.Reserve || c.Kind == history.Release) && due()
		if !fail || applied() {
			next(c)
		}
		if fail {
			c.Fail(http.StatusServiceUnavailable)
		}
	}
}

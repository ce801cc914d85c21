package seat

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// ages is longer than any sale.
const ages = 1000 * time.Hour

func partialHold(r *rewired) {
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		refusal, err := r.store.hold(c, h, length)
		if refusal == wire.SeatTaken {
			for _, index := range h.seats.all() {
				r.keep(c, index, length)
			}
		}
		return refusal, err
	}
}

// refuseIf answers SEAT_TAKEN, without asking the real store, if any seat seems so.
func (r *rewired) refuseIf(seemsTaken func(index int32) bool) {
	next := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		if slices.ContainsFunc(h.seats.all(), seemsTaken) {
			return wire.SeatTaken, nil
		}
		return next(c, h, length)
	}
}

func sharedSlot(r *rewired) {
	last := int32(len(r.venue.seats) - 1)
	r.refuseIf(func(index int32) bool { return r.allAre(seatmap.Sold, min(index^1, last)) })
}

func busyMeansTaken(r *rewired) {
	var busy sync.Mutex
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		if !busy.TryLock() {
			return wire.SeatTaken, nil
		}
		defer busy.Unlock()
		time.Sleep(reference.RoundTrip / 5)
		return r.store.hold(c, h, length)
	}
}

// afterRelease calls then for each hold that the real store releases.
func (r *rewired) afterRelease(then func(c *call, h hold)) {
	r.onRelease = func(c *call, h hold) (wire.Refusal, error) {
		refusal, err := r.store.release(c, h)
		if refusal == 0 && err == nil {
			then(c, h)
		}
		return refusal, err
	}
}

func ignoredRelease(r *rewired) {
	var ends reference.Table[tag, moment]
	r.afterHold(func(_ *call, h hold, length time.Duration) { ends.Set(h.tag, now()+length) })
	r.afterRelease(func(c *call, h hold) {
		for _, index := range h.seats.all() {
			r.keep(c, index, ends.Get(h.tag)-now())
		}
	})
}

func staleNo(r *rewired) {
	var ends reference.Table[int32, moment]
	r.afterHold(func(_ *call, h hold, length time.Duration) { setEach(&ends, h.seats, now()+length) })
	r.refuseIf(func(index int32) bool { return ends.Get(index) > now() })
}

func lastSeatStuck(r *rewired) {
	r.afterRelease(func(c *call, h hold) {
		if h.seats.size > 1 {
			r.keep(c, h.seats.indexes[h.seats.size-1], ages)
		}
	})
}

// neverExpire keeps the seats of the holds that it picks. Their orders are still refused once late.
func (r *rewired) neverExpire(pick func() bool) {
	var ends reference.Table[tag, moment]
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		if pick() {
			ends.Set(h.tag, now()+length)
			length = ages
		}
		return r.store.hold(c, h, length)
	}
	r.onOrder = func(c *call, h hold) (wire.Refusal, error) {
		if end := ends.Get(h.tag); end != 0 && end < now() {
			return wire.HoldExpired, nil
		}
		return r.store.order(c, h)
	}
}

func noExpiry(r *rewired) { r.neverExpire(func() bool { return true }) }

func lostTimers(r *rewired) {
	due := reference.Every(3)
	r.neverExpire(func() bool { return r.env.UnderLoad() && due() })
}

// forget ends a hold behind its owner's back. If that fails, the fault merely does not fire.
func (r *rewired) forget(c *call, h hold) { _, _ = r.store.release(c, h) }

func evictedHold(r *rewired) {
	due := reference.Every(25)
	r.afterHold(func(c *call, h hold, _ time.Duration) {
		if r.env.UnderLoad() && due() {
			r.forget(c, h)
		}
	})
}

func localHolds(r *rewired) {
	var nodes reference.Table[tag, int]
	r.afterHold(func(c *call, h hold, _ time.Duration) { nodes.Set(h.tag, c.Node) })
	r.onOrder = func(c *call, h hold) (wire.Refusal, error) {
		if nodes.Get(h.tag) != c.Node {
			return wire.HoldNotFound, nil
		}
		return r.store.order(c, h)
	}
}

func rollbackFreesOthers(r *rewired) {
	var holders reference.Table[int32, hold]
	r.afterHold(func(_ *call, h hold, _ time.Duration) { setEach(&holders, h.seats, h) })
	attempt := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		refusal, err := attempt(c, h, length)
		for _, index := range h.seats.all() {
			if other := holders.Get(index); refusal == wire.SeatTaken && other.tag != 0 {
				r.forget(c, other)
			}
		}
		return refusal, err
	}
}

// anyHold releases a hold with its owner's token.
func anyHold(env *reference.Env, next reference.Handler) reference.Handler {
	seats := env.Data.SeatCount()
	return func(c *call) {
		if h, ok := openHold(c.ID, env.Signer, seats); ok && c.Step == wire.Release && env.UserOf(c.Token) != 0 {
			c.Token = env.AppendToken(nil, h.tag.user())
		}
		next(c)
	}
}

// seatBySeat is lawful: its locks refuse others only while its own attempt is under way.
func seatBySeat(r *rewired) {
	locks := make([]sync.Mutex, len(r.venue.seats))
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		for _, index := range h.seats.all() {
			if !locks[index].TryLock() {
				return wire.SeatTaken, nil
			}
			defer locks[index].Unlock() // when the attempt ends
			time.Sleep(reference.RoundTrip / 5)
		}
		return r.store.hold(c, h, length)
	}
}

func forgetsExpired(c *call) {
	if c.Refusal == wire.HoldExpired {
		c.Refuse(wire.HoldNotFound)
	}
}

func unsureHolds(_ *reference.Env, next reference.Handler) reference.Handler {
	due, made := reference.Every(25), reference.Every(2)
	return func(c *call) {
		spoil := (c.Step == wire.Hold || c.Step == wire.Release) && due()
		if !spoil || made() {
			next(c)
		}
		if spoil {
			c.Fail(http.StatusServiceUnavailable)
		}
	}
}

package seat

import (
	"errors"
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// extraHolds keeps the holds that a fault granted although the real store refused them, and their orders.
type extraHolds struct {
	real      store
	orderable bool // whether such a hold can be ordered

	expiries reference.SyncMap[holdKey, instant] // zero for a real hold
	mu       sync.Mutex                          // taken for every order, so that a user still gets only one
	list     []order
}

// grantAnyway grants a hold if looksFree accepts it, even if the real store then finds its seats taken.
func (r *faultyStore) grantAnyway(orderable bool, looksFree func(h *hold) bool) {
	e := &extraHolds{real: r.store, orderable: orderable}
	r.onRelease, r.onOrder, r.onOrders = e.release, e.order, e.orders
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		free := looksFree(h)
		err := r.store.hold(c, h, length)
		if free && errors.Is(err, reference.ErrSoldOut) {
			e.expiries.Set(h.key, now()+length)
			return nil
		}
		return err
	}
}

func (e *extraHolds) release(c *call, h hold) error {
	active := e.expiries.Get(h.key) > now()
	e.expiries.Set(h.key, 0)
	err := e.real.release(c, h) // an extra hold too, so that the real store knows that it was released
	if active && errors.Is(err, reference.ErrUnknownReservation) {
		return nil
	}
	return err
}

func (e *extraHolds) order(c *call, h hold) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	user := h.key.user()
	if slices.ContainsFunc(e.list, func(o order) bool { return o.user == user }) {
		return reference.ErrOverLimit
	}
	err := e.real.order(c, h)
	if errors.Is(err, reference.ErrExpired) && e.orderable && e.expiries.Get(h.key) > now() {
		e.expiries.Set(h.key, 0)
		e.list = append(e.list, order{user, h.seats})
		return nil
	}
	return err
}

func (e *extraHolds) orders(c *call, user int32) ([]order, error) {
	list, err := e.real.orders(c, user)
	list = slices.Clone(list)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range e.list {
		if user == reference.AllUsers || user == o.user {
			list = append(list, o)
		}
	}
	return list, err
}

// checkThenWait imitates a server that reads the seats in one round trip and writes them in another.
func (r *faultyStore) checkThenWait(h *hold) bool {
	free := r.allAre(seatmap.Available, h.seats.all()...)
	if free {
		time.Sleep(reference.RoundTrip)
	}
	return free
}

func doubleSale(r *faultyStore) { r.grantAnyway(true, r.checkThenWait) }

func doubleHold(r *faultyStore) { r.grantAnyway(false, r.checkThenWait) }

func firstSeatOnly(r *faultyStore) {
	r.grantAnyway(false, func(h *hold) bool { return r.allAre(seatmap.Available, h.seats.indexes[0]) })
}

func timerFreesSold(r *faultyStore) {
	var timers reference.SyncMap[int32, instant] // when the latest hold on each seat ends
	freed := func(index int32) bool { return r.allAre(seatmap.Sold, index) && timers.Get(index) < now() }
	r.grantAnyway(true, func(h *hold) bool {
		return !slices.ContainsFunc(h.seats.all(), func(index int32) bool {
			return !freed(index) && !r.allAre(seatmap.Available, index)
		})
	})
	r.afterHold(func(_ *call, h hold, length time.Duration) { setEach(&timers, h.seats, now()+length) })
	r.onStates = func(first int, into []seatmap.State) {
		r.store.states(first, into)
		at := now()
		for i, state := range into {
			if state == seatmap.Sold && timers.Get(int32(first+i)) < at {
				into[i] = seatmap.Available
			}
		}
	}
}

func setEach[V any](table *reference.SyncMap[int32, V], seats seatSet, value V) {
	for _, index := range seats.all() {
		table.Set(index, value)
	}
}

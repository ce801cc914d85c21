package seat

import (
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// extraHolds keeps the holds that the real store refused and a fault granted anyway, and their orders.
type extraHolds struct {
	real      store
	orderable bool // whether such a hold can be ordered

	expiries reference.SyncMap[holdKey, instant] // zero for a real hold
	mu       sync.Mutex                          // taken for every order, so that a user still gets only one
	list     []order
}

// grantAnyway makes a hold succeed if looksFree said so, whatever the real store says after it.
func (r *faultyStore) grantAnyway(sells bool, looksFree func(h *hold) bool) {
	g := &extraHolds{real: r.store, orderable: sells}
	r.onRelease, r.onOrder, r.onOrders = g.release, g.order, g.orders
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		free := looksFree(h)
		refusal, err := r.store.hold(c, h, length)
		if free && refusal == wire.SeatTaken {
			g.expiries.Set(h.key, now()+length)
			return 0, err
		}
		return refusal, err
	}
}

func (g *extraHolds) release(c *call, h hold) (wire.Refusal, error) {
	if g.expiries.Get(h.key) > now() {
		g.expiries.Set(h.key, 0)
		_, err := g.real.release(c, h) // so that the real store knows it as released
		return 0, err
	}
	return g.real.release(c, h)
}

func (g *extraHolds) order(c *call, h hold) (wire.Refusal, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	user := h.key.user()
	if slices.ContainsFunc(g.list, func(o order) bool { return o.user == user }) {
		return wire.OrderOutOfLimit, nil
	}
	refusal, err := g.real.order(c, h)
	if refusal == wire.HoldExpired && g.orderable && g.expiries.Get(h.key) > now() {
		g.expiries.Set(h.key, 0)
		g.list = append(g.list, order{user, h.seats})
		return 0, nil
	}
	return refusal, err
}

func (g *extraHolds) orders(c *call, user int32) ([]order, error) {
	list, err := g.real.orders(c, user)
	list = slices.Clone(list)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, o := range g.list {
		if user == reference.AllUsers || user == o.user {
			list = append(list, o)
		}
	}
	return list, err
}

// checkThenWait is the check of a server that reads the seats in one round trip and writes in another.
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
	grant := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		refusal, err := grant(c, h, length)
		if refusal == 0 {
			setEach(&timers, h.seats, now()+length)
		}
		return refusal, err
	}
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

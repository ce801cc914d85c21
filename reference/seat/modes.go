package seat

import (
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

type (
	mode = reference.Mode
	call = reference.Call
)

// withinGrace is how far the lawful modes move the end of a hold. The judge allows 250 ms.
const withinGrace = 100 * time.Millisecond

// modes are the faults and lawful modes that only the seat sale has.
var modes = []reference.StoreMode[store]{
	{Store: rewire(doubleSale), Mode: mode{Name: "double-sale", Rule: "seat-sold-twice",
		About: "sees that seats are free, then takes them in a separate step, and sells every hold"}},
	{Store: rewire(timerFreesSold), Mode: mode{Name: "timer-frees-sold", Rule: "seat-sold-twice",
		About: "frees a hold's seats when its time is up, even if they were sold"}},
	{Store: rewire(doubleHold), Mode: mode{Name: "double-hold", Rule: "seat-held-twice",
		About: "sees that seats are free, then takes them in a separate step, and sells only one hold"}},
	{Store: rewire(firstSeatOnly), Mode: mode{Name: "first-seat-only", Rule: "seat-held-twice",
		About: "checks only the first seat of a hold"}},
	{Store: rewire(partialHold), Mode: mode{Name: "partial-hold", Rule: "partial-hold",
		About: "keeps the free seats of a hold that it refuses"}},
	{Store: rewire(sharedSlot), Mode: mode{Name: "shared-slot", Rule: "false-taken",
		About: "its cache has one slot for two neighbouring seats"}},
	{Store: rewire(busyMeansTaken), Mode: mode{Name: "busy-means-taken", Rule: "false-taken",
		About: "answers SEAT_TAKEN while it is busy with any other hold"}},
	{Store: rewire(ignoredRelease), Mode: mode{Name: "ignored-release", Rule: "stuck-hold",
		About: "acknowledges a release, and keeps the seats until the hold expires"}},
	{Store: rewire(staleNo), Mode: mode{Name: "stale-no", Rule: "stuck-hold",
		About: "releases seats in the database, and leaves the no in its cache"}},
	{Store: rewire(lastSeatStuck), Mode: mode{Name: "last-seat-stuck", Rule: "stuck-hold",
		About: "never frees the last seat of a released hold of several"}},
	{Store: rewire(noExpiry), Mode: mode{Name: "no-expiry", Rule: "stuck-hold",
		About: "never frees the seats of an abandoned hold"}},
	{Store: rewire(lostTimers), Mode: mode{Name: "lost-timers", Rule: "stuck-hold",
		About: "under load, one hold in three never expires"}},
	{Store: lasting(func(d time.Duration) time.Duration { return d / 10 }), Mode: mode{Name: "short-hold", Rule: "broken-hold",
		About: "ends a hold after a tenth of the time that it promised"}},
	{Store: rewire(evictedHold), Mode: mode{Name: "evicted-hold", Rule: "broken-hold",
		About: "under load, forgets one hold in 25"}},
	{Store: rewire(localHolds), Mode: mode{Name: "local-holds", Rule: "broken-hold", Nodes: true,
		About: "only the node that made a hold can order it"}},
	{Store: rewire(rollbackFreesOthers), Mode: mode{Name: "rollback-frees-others", Rule: "broken-hold",
		About: "a refused hold frees its seats, whoever holds them"}},
	{Store: rewire(heldShownSold), Mode: mode{Name: "held-shown-sold", Rule: "wrong-map",
		About: "shows held seats as sold"}},
	{Mode: mode{Name: "frozen-map", Rule: "wrong-map", Wrap: staleMaps(forever, anyNode),
		About: "never refreshes a map"}},
	{Mode: mode{Name: "frozen-map-one-node", Rule: "wrong-map", Wrap: staleMaps(forever, oddNode),
		About: "the first node never refreshes a map"}},
	{Mode: mode{Name: "torn-map", Rule: "wrong-map", Wrap: reference.After(tornMap),
		About: "under load, one map in 100 lacks its last byte"}},
	{Mode: mode{Name: "moved-seat", Rule: "wrong-map", Wrap: reference.Always(movedSeat),
		About: "the binary map puts an area's last seat in the wrong place"}},
	{Mode: mode{Name: "any-hold", Rule: "access", Wrap: anyHold,
		About: "lets any user release any hold"}},
	{Mode: mode{Name: "seat-missing", Rule: "wrong-order", Wrap: reference.Always(seatMissing),
		About: "leaves the fourth seat of an order out of the administrator's list"}},

	{Mode: mode{Name: "stale-map", Wrap: staleMaps(reference.Lag/4, anyNode),
		About: "each node refreshes its maps and areas four times a second"}},
	{Store: lasting(func(d time.Duration) time.Duration { return d + withinGrace }), Mode: mode{Name: "late-expiry",
		About: "ends a hold 100 ms late"}},
	{Store: lasting(func(d time.Duration) time.Duration { return d - withinGrace }), Mode: mode{Name: "early-expiry",
		About: "ends a hold 100 ms early"}},
	{Store: rewire(seatBySeat), Mode: mode{Name: "seat-by-seat",
		About: "locks a hold's seats one by one, and frees them before it refuses"}},
	{Mode: mode{Name: "forgets-expired", Wrap: reference.Always(forgetsExpired),
		About: "answers HOLD_NOT_FOUND to the order of an expired hold"}},
	{Mode: mode{Name: "unsure-holds", Wrap: unsureHolds,
		About: "answers one hold or release in 25 with 503, every other time after making it"}},
}

// rewired is a store with some of its methods replaced.
type rewired struct {
	store
	env       *reference.Env
	venue     *venue
	onHold    func(c *call, h *hold, length time.Duration) (wire.Refusal, error)
	onRelease func(c *call, h hold) (wire.Refusal, error)
	onOrder   func(c *call, h hold) (wire.Refusal, error)
	onStates  func(first int, into []seatmap.State)
	onOrders  func(c *call, user int32) ([]order, error)
}

func (r *rewired) hold(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
	return r.onHold(c, h, length)
}

func (r *rewired) release(c *call, h hold) (wire.Refusal, error) { return r.onRelease(c, h) }
func (r *rewired) order(c *call, h hold) (wire.Refusal, error)   { return r.onOrder(c, h) }
func (r *rewired) states(first int, into []seatmap.State)        { r.onStates(first, into) }
func (r *rewired) orders(c *call, user int32) ([]order, error)   { return r.onOrders(c, user) }

// rewire makes a wrapper of a function that replaces some methods. There, r.store is the real store.
func rewire(fault func(r *rewired)) func(*reference.Env, store) store {
	return func(env *reference.Env, next store) store {
		r := &rewired{next, env, newVenue(env.Data.Areas), next.hold, next.release, next.order, next.states, next.orders}
		fault(r)
		return r
	}
}

// lasting changes the length of every hold, though not what the reply says of it.
func lasting(change func(time.Duration) time.Duration) func(*reference.Env, store) store {
	return rewire(func(r *rewired) {
		r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
			return r.store.hold(c, h, change(length))
		}
	})
}

// afterHold calls then for each hold that the real store makes.
func (r *rewired) afterHold(then func(c *call, h hold, length time.Duration)) {
	r.onHold = func(c *call, h *hold, length time.Duration) (wire.Refusal, error) {
		refusal, err := r.store.hold(c, h, length)
		if refusal == 0 && err == nil {
			then(c, *h, length)
		}
		return refusal, err
	}
}

// allAre reports whether the real store shows all these seats in this state.
func (r *rewired) allAre(state seatmap.State, indexes ...int32) bool {
	for _, index := range indexes {
		var found [1]seatmap.State
		r.store.states(int(index), found[:])
		if found[0] != state {
			return false
		}
	}
	return true
}

// keep holds a seat, if it is free, under a hold that nobody is told of.
func (r *rewired) keep(c *call, index int32, length time.Duration) (hold, bool) {
	h := hold{tag: newTag(c.User), seats: setOf(index)}
	refusal, err := r.store.hold(c, &h, length)
	return h, refusal == 0 && err == nil
}

package seat

import (
	"errors"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

type (
	mode = reference.Mode
	call = reference.Call
)

// expirySkew is how far the valid variants move a hold's expiry. It is within the judge's allowance.
const expirySkew = 100 * time.Millisecond

// modes are the faults and valid variants that only the seat sale has.
var modes = []reference.StoreMode[store]{
	{Store: storeFault(doubleSale), Mode: mode{Name: "double-sale", Rule: "seat-sold-twice",
		Description: "checks that seats are free, then takes them in a separate step, and sells every hold"}},
	{Store: storeFault(timerFreesSold), Mode: mode{Name: "timer-frees-sold", Rule: "seat-sold-twice",
		Description: "frees a hold's seats when its time is up, even if they were sold"}},
	{Store: storeFault(doubleHold), Mode: mode{Name: "double-hold", Rule: "seat-held-twice",
		Description: "checks that seats are free, then takes them in a separate step, and sells only one hold"}},
	{Store: storeFault(firstSeatOnly), Mode: mode{Name: "first-seat-only", Rule: "seat-held-twice",
		Description: "checks only that the first seat of a hold is free"}},
	{Store: storeFault(refusalFreesHold), Mode: mode{Name: "refusal-frees-hold", Rule: "api",
		Description: "frees the hold of a second order that it refuses"}},
	{Store: storeFault(partialHold), Mode: mode{Name: "partial-hold", Rule: "partial-hold",
		Description: "keeps the free seats of a hold that it refuses"}},
	{Store: storeFault(sharedSlot), Mode: mode{Name: "shared-slot", Rule: "false-taken",
		Description: "its cache uses one entry for two neighbouring seats"}},
	{Store: storeFault(busyMeansTaken), Mode: mode{Name: "busy-means-taken", Rule: "false-taken",
		Description: "answers SEAT_TAKEN while it is busy with any other hold"}},
	{Store: storeFault(ignoredRelease), Mode: mode{Name: "ignored-release", Rule: "stuck-hold",
		Description: "acknowledges a release, and keeps the seats until the hold expires"}},
	{Store: storeFault(staleCache), Mode: mode{Name: "stale-no", Rule: "stuck-hold",
		Description: "releases seats in the database, but its cache still refuses them"}},
	{Store: storeFault(lastSeatStuck), Mode: mode{Name: "last-seat-stuck", Rule: "stuck-hold",
		Description: "never frees the last seat of a released hold of several"}},
	{Store: storeFault(noExpiry), Mode: mode{Name: "no-expiry", Rule: "stuck-hold",
		Description: "never frees the seats of an abandoned hold"}},
	{Store: storeFault(lostTimers), Mode: mode{Name: "lost-timers", Rule: "stuck-hold",
		Description: "under load, one hold in three never expires"}},
	{Store: scaleHoldTime(func(d time.Duration) time.Duration { return d / 10 }), Mode: mode{Name: "short-hold", Rule: "broken-hold",
		Description: "ends a hold after a tenth of the time that it promised"}},
	{Store: storeFault(evictedHold), Mode: mode{Name: "evicted-hold", Rule: "broken-hold",
		Description: "under load, forgets one hold in 25"}},
	{Store: storeFault(localHolds), Mode: mode{Name: "local-holds", Rule: "broken-hold", NeedsNodes: true,
		Description: "only the node that made a hold can order it"}},
	{Store: storeFault(rollbackFreesOthers), Mode: mode{Name: "rollback-frees-others", Rule: "broken-hold",
		Description: "a refused hold frees its seats, whoever holds them"}},
	{Store: storeFault(heldShownSold), Mode: mode{Name: "held-shown-sold", Rule: "wrong-map",
		Description: "shows held seats as sold"}},
	{Mode: mode{Name: "frozen-map", Rule: "wrong-map", Wrap: reference.CacheReplies(forever, onEachNode),
		Description: "never refreshes a map"}},
	{Mode: mode{Name: "frozen-map-one-node", Rule: "wrong-map", Wrap: reference.CacheReplies(forever, onFaultyNode),
		Description: "the first node never refreshes a map"}},
	{Mode: mode{Name: "torn-map", Rule: "wrong-map", Wrap: reference.OnReplyWith(tornMap),
		Description: "under load, one map in 100 lacks its last byte"}},
	{Mode: mode{Name: "moved-seat", Rule: "wrong-map", Wrap: reference.OnReply(movedSeat),
		Description: "the binary map puts an area's last seat in the wrong place"}},
	{Mode: mode{Name: "any-hold", Rule: "access", Wrap: anyHold,
		Description: "lets any user release any hold"}},
	{Mode: mode{Name: "first-area-price", Rule: "wrong-order", Wrap: reference.OnReplyWith(firstAreaPrice),
		Description: "charges every seat of an order at the price of the first"}},
	{Mode: mode{Name: "seat-missing", Rule: "wrong-order", Wrap: reference.OnReply(seatMissing),
		Description: "leaves the fourth seat of an order out of the administrator's list"}},

	{Mode: mode{Name: "stale-map", Wrap: reference.CacheReplies(reference.Lag/4, onEachNode),
		Description: "each node refreshes its maps and areas four times a second"}},
	{Store: scaleHoldTime(func(d time.Duration) time.Duration { return d + expirySkew }), Mode: mode{Name: "late-expiry",
		Description: "ends a hold 100 ms late"}},
	{Store: scaleHoldTime(func(d time.Duration) time.Duration { return d - expirySkew }), Mode: mode{Name: "early-expiry",
		Description: "ends a hold 100 ms early"}},
	{Store: storeFault(seatBySeat), Mode: mode{Name: "seat-by-seat",
		Description: "locks a hold's seats one by one, and frees them before it refuses"}},
	{Mode: mode{Name: "forgets-expired", Wrap: reference.OnReply(forgetsExpired),
		Description: "answers HOLD_NOT_FOUND to the order of an expired hold"}},
	{Mode: mode{Name: "unsure-holds", Wrap: unsureHolds,
		Description: "answers one hold or release in 25 with 503, after applying it in half of those cases"}},
}

// faultyStore is a store whose methods can be replaced. The embedded store is the real one.
type faultyStore struct {
	store
	env       *reference.Env
	onHold    func(c *call, h *hold, length time.Duration) error
	onRelease func(c *call, h hold) error
	onOrder   func(c *call, h hold) error
	onStates  func(first int, into []seatmap.State)
	onOrders  func(c *call, user int32) ([]order, error)
}

func (r *faultyStore) hold(c *call, h *hold, length time.Duration) error {
	return r.onHold(c, h, length)
}

func (r *faultyStore) release(c *call, h hold) error               { return r.onRelease(c, h) }
func (r *faultyStore) order(c *call, h hold) error                 { return r.onOrder(c, h) }
func (r *faultyStore) states(first int, into []seatmap.State)      { r.onStates(first, into) }
func (r *faultyStore) orders(c *call, user int32) ([]order, error) { return r.onOrders(c, user) }

// storeFault returns a store wrapper. The fault function replaces some of its methods.
func storeFault(fault func(r *faultyStore)) func(*reference.Env, store) store {
	return func(env *reference.Env, next store) store {
		r := &faultyStore{next, env, next.hold, next.release, next.order, next.states, next.orders}
		fault(r)
		return r
	}
}

// scaleHoldTime changes how long every hold lasts, but not the time that the reply promises.
func scaleHoldTime(change func(time.Duration) time.Duration) func(*reference.Env, store) store {
	return storeFault(func(r *faultyStore) {
		r.onHold = func(c *call, h *hold, length time.Duration) error {
			return r.store.hold(c, h, change(length))
		}
	})
}

// afterHold calls then for each hold that is granted.
func (r *faultyStore) afterHold(then func(c *call, h hold, length time.Duration)) {
	next := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		err := next(c, h, length)
		if err == nil {
			then(c, *h, length)
		}
		return err
	}
}

// afterSeatTaken calls then for each seat of a hold that is refused with SEAT_TAKEN.
func (r *faultyStore) afterSeatTaken(then func(c *call, index int32, length time.Duration)) {
	next := r.onHold
	r.onHold = func(c *call, h *hold, length time.Duration) error {
		err := next(c, h, length)
		if errors.Is(err, reference.ErrSoldOut) {
			for _, index := range h.seats.all() {
				then(c, index, length)
			}
		}
		return err
	}
}

// allAre reports whether the real store shows all these seats in this state.
func (r *faultyStore) allAre(state seatmap.State, indexes ...int32) bool {
	for _, index := range indexes {
		var found [1]seatmap.State
		r.store.states(int(index), found[:])
		if found[0] != state {
			return false
		}
	}
	return true
}

// holdSilently holds a seat, if it is free, under a hold that no client knows of.
func (r *faultyStore) holdSilently(c *call, index int32, length time.Duration) {
	_ = r.store.hold(c, &hold{key: newHoldKey(c.User), seats: setOf(index)}, length)
}

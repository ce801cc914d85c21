// Package seat is the ticket sale: buyers pick seats from a map, hold them, and order the hold.
package seat

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"flashjudge/api"
	seatapi "flashjudge/api/seat"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
)

const (
	// maxMaps is how many maps a buyer loads before giving up.
	maxMaps = 8
	// One in releaseEvery buyers who get a hold releases it.
	releaseEvery = 16
	// maxHoldWait is the longest hold that a run waits to see expire.
	maxHoldWait = 30 * time.Second
)

// Scenario is the seat sale.
var Scenario = &scenario.Scenario{NewDriver: seatapi.NewDriver, NewSale: newSale}

type sale struct {
	*buyer.Env
	*venue
	tracker *tracker
	// toAbandon is how many more buyers are to let their holds expire. Those seats sell late, so they
	// must be few: if over 1% of the orders came late, the score's windows would be stretched.
	toAbandon atomic.Int32
	// toAbandonHeldBack is the same for holds on held-back seats, so that enough holds expire under load.
	toAbandonHeldBack atomic.Int32
	// lastExpiry is when the last abandoned hold has certainly expired.
	lastExpiry atomic.Int64
	// abandoned is the area of the hold from abandonHold, or nil. abandonedUntil is when that has expired.
	abandoned      *area
	abandonedUntil time.Duration
	// lackedSeats is set once exploration has run out of free seats.
	lackedSeats bool
}

func newSale(env *buyer.Env) *scenario.Sale {
	s := &sale{Env: env}
	s.leaveOut(nil)
	return &scenario.Sale{
		Supply: s, Plenty: 60, RequestsPerBuyer: 6, HeldBack: len(s.heldBack),
		Needs: s.needs, ShownStock: s.shownStock, LeaveOut: s.leaveOut,
		Compare: s.compare, Checks: s.checks(), Buy: s.buy, Races: s.races, ProbeAfterRush: s.probeAfterRush,
		Observe: s.observe, Boundaries: s.exploreBoundaries, Explore: s.explore,
	}
}

// buy is one buyer of the rush, who stops at the first request that fails.
func (s *sale) buy(b *buyer.Buyer) {
	if !b.Login() {
		return
	}
	if s.toAbandonHeldBack.Load() > 0 && !b.Probing && b.Rand.IntN(8) == 0 && s.toAbandonHeldBack.Add(-1) >= 0 {
		b.Open(s.heldBack[b.Rand.IntN(len(s.heldBack))])
		return
	}
	hold, held, answered := s.findSeats(b)
	for b.AmongLast && !held && answered && s.awaitsExpiry() {
		b.Sleep(50 * time.Millisecond)
		hold, held, answered = s.findSeats(b)
	}
	switch {
	case !held:
		if b.Probing && answered {
			madeUp := buyer.NoReservation
			madeUp.Items[0] = s.unknownSeat()
			b.ProbeAccess(madeUp, buyer.Reservation{})
		}
	case b.Probing:
		if !b.ProbeAccess(hold, hold) || s.holdUnknown(b) {
			return
		}
		if op := b.Order(hold); op.OK() {
			b.ProbeAfterOrder(hold)
		}
	case b.AmongLast:
		b.Order(hold)
	case b.Rand.IntN(releaseEvery) == 0:
		b.Release(hold)
	case hold.Size() <= 2 && b.Rand.IntN(4) == 0 && s.toAbandon.Add(-1) >= 0:
		s.lastExpiry.Store(int64(s.Now() + s.Settings.Hold + history.ExpiryGrace))
	default:
		b.Order(hold)
	}
}

// findSeats lists the areas, loads a map and holds the best free seats on it. If they are taken, it looks again.
func (s *sale) findSeats(b *buyer.Buyer) (hold buyer.Reservation, held, answered bool) {
	var buffer [16]*area
	open, ok := s.openAreas(b, buffer[:0])
	if !ok {
		return hold, false, false
	}
	seatsWanted := 1 + b.Rand.IntN(seatapi.HoldLimit)
	for tries := 0; tries < maxMaps && len(open) > 0; tries++ {
		i := pickArea(b.Rand, len(open))
		states, op := s.readMap(b, open[i], false)
		if !op.OK() {
			return hold, false, false
		}
		seats, n := open[i].pick(b.Rand, states, seatsWanted)
		if n == 0 {
			open = slices.Delete(open, i, i+1)
			continue
		}
		hold, op = b.Open(seats[:n]...)
		if op.Reason != history.SoldOut {
			return hold, op.OK(), op.OK()
		}
	}
	return hold, false, true
}

// awaitsExpiry reports whether abandoned seats are still to come back on sale.
func (s *sale) awaitsExpiry() bool {
	const timeToShow = 300 * time.Millisecond
	lastExpiry := time.Duration(s.lastExpiry.Load())
	return s.Settings.Hold <= maxHoldWait && lastExpiry != 0 && s.Now() < lastExpiry+timeToShow &&
		int(s.soldInRush.Load()) < len(s.seatIDs)-len(s.heldBack)
}

// holdUnknown tries to hold a seat that does not exist, after any others given. It reports whether that succeeded.
func (s *sale) holdUnknown(b *buyer.Buyer, others ...int32) bool {
	_, op := b.AsProbe(history.UnknownID).Expect(history.UnknownItem).Open(append(others, s.unknownSeat())...)
	return op.OK()
}

// holdUntilClose holds seats until the buyer is closed, as there are few seats for the checks and races.
func (s *sale) holdUntilClose(b *buyer.Buyer, seats ...int32) (buyer.Reservation, history.Op) {
	hold, op := b.Open(seats...)
	if op.OK() {
		b.OnClose(func() {
			if !s.tracker.hasEnded(hold) {
				b.Release(hold)
			}
		})
	}
	return hold, op
}

// Available returns how many held-back seats are free.
func (s *sale) Available(ctx context.Context) int {
	s.tracker.awaitFree(ctx, seatapi.HoldLimit)
	return s.tracker.countFree()
}

// Reserve holds one of the held-back seats.
func (s *sale) Reserve(b *buyer.Buyer) (buyer.Reservation, bool) {
	seats := s.tracker.take(1)
	if seats == nil {
		return buyer.Reservation{}, false
	}
	hold, op := s.holdUntilClose(b, seats...)
	if !op.Refused() {
		s.tracker.giveBack(seats) // from here on, the history says whether it is free
	}
	return hold, op.OK()
}

// compare checks the areas, and makes and releases a hold to learn how long the server's holds last.
func (s *sale) compare(b *buyer.Buyer) error {
	if _, result := b.AllowMismatch().Send(api.Call{Step: seatapi.Areas}, nil); result.Mismatch != nil {
		return result.Mismatch
	}
	seats := s.tracker.take(1)
	if seats == nil {
		return nil
	}
	hold, op, result := b.AllowMismatch().OpenWithResult(seats...)
	if op.OK() {
		b.Release(hold)
	}
	if result.Mismatch != nil {
		return fmt.Errorf("%w; --hold sets the length", result.Mismatch)
	}
	return nil
}

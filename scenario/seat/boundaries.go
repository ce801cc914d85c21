package seat

import (
	"context"
	"fmt"
	"slices"

	seatapi "flashjudge/api/seat"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
)

func (s *sale) exploreBoundaries(ctx context.Context, r *scenario.Run) {
	s.exploreBlockedHolds(ctx, r.Checks)
	r.Checks.RunRefusals(ctx, s.refusals())
	r.Checks.RunRepeats(ctx)
	s.holdUntouched(ctx, r.Checks)
}

func (s *sale) refusals() []check.Refusal {
	return check.Refusals(s.API,
		check.Refusal{Name: "hold of the user's own seat", Send: func(_ *check.T, b *buyer.Buyer, h buyer.Reservation) {
			b.Expect(history.SoldOut).Open(h.Items[0])
		}},
		check.Refusal{Name: "hold of another user's seat", Send: func(t *check.T, b *buyer.Buyer, _ buyer.Reservation) {
			b.Expect(history.SoldOut).Open(t.Reserve(t.Buyer()).Items[0])
		}},
		check.Refusal{Name: "order of a released hold", Send: func(t *check.T, b *buyer.Buyer, _ buyer.Reservation) {
			released := t.Reserve(b)
			b.Release(released)
			b.Expect(history.UnknownReservation, history.Expired).Order(released)
		}},
		check.Refusal{Name: "hold of an unknown seat", Send: func(_ *check.T, b *buyer.Buyer, h buyer.Reservation) {
			b.AsProbe(history.UnknownID).Expect(history.UnknownItem, history.SoldOut).Open(h.Items[0], s.unknownSeat())
		}})
}

// blocker is why a seat cannot be held.
type blocker string

const (
	heldByOther blocker = "held by another user"
	heldBySelf  blocker = "held by the same user"
	sold        blocker = "sold"
)

// exploreBlockedHolds asks for holds of every size, with a taken seat in every place and in every state.
func (s *sale) exploreBlockedHolds(ctx context.Context, checks *check.Runner) {
	series := checks.NewSeries(ctx, "holds with one taken seat")
	soldSeats := s.tracker.seatsWhere(func(seat *status) bool { return seat.sold })
	covered, pairs := 0, 0
	for size := seatapi.HoldLimit; size >= 1; size-- {
		for place := size - 1; place >= 0; place-- {
			for _, why := range []blocker{sold, heldByOther, heldBySelf} {
				pairs++
				if pairs > 1 && !series.HasTime() || why == sold && len(soldSeats) == 0 {
					continue
				}
				if series.Run(fmt.Sprintf("seat %d of %d is %s", place+1, size, why), s.withSeats(size, func(t *check.T, seats []int32) {
					seats = slices.Clone(seats)
					if why == sold {
						seats[place] = soldSeats[pairs%2*(len(soldSeats)-1)] // the first or the last
					}
					s.blockedHold(t, seats, place, why)
				})) {
					covered++
				}
			}
		}
	}
	series.Run("a seat is named twice", s.withSeats(2, s.seatNamedTwice))
	series.End(fmt.Sprintf("%d of %d pairs of state and hold", covered, pairs))
}

func (s *sale) seatNamedTwice(t *check.T, seats []int32) {
	b := t.Buyer()
	h, _ := s.holdUntilClose(b, seats[0], seats[1], seats[0])
	placed := b.Order(h)
	h.Items = [history.MaxItems]int32{seats[0], seats[1]}
	t.RequireOrder(b, placed, h)
}

// blockedHold checks that a refused hold leaves its taken seat taken, and the others free.
func (s *sale) blockedHold(t *check.T, seats []int32, place int, why blocker) {
	b, other := t.Buyer(), t.Buyer()
	switch why {
	case heldByOther:
		s.holdUntilClose(t.Buyer(), seats[place])
	case heldBySelf:
		s.holdUntilClose(b, seats[place])
	case sold:
	}
	s.holdUntilClose(b.Expect(history.SoldOut), seats...)
	s.holdUntilClose(other.Expect(history.SoldOut), seats[place])
	if free := slices.Delete(seats, place, place+1); len(free) > 0 {
		s.holdUntilClose(other, free...)
	}
}

// holdUntouched holds and releases the seats that no one has asked for, the first and the last before the others.
func (s *sale) holdUntouched(ctx context.Context, checks *check.Runner) {
	untouched := func() []int32 { return s.tracker.seatsWhere(func(seat *status) bool { return !seat.requested }) }
	seats := untouched()
	if len(seats) == 0 {
		return
	}
	series := checks.NewSeries(ctx, "each seat can be held")
	for some := range slices.Chunk(check.EndsFirst(seats), seatapi.HoldLimit) {
		series.Run("seats "+history.JoinIDs(some), func(t *check.T) {
			if !s.tracker.areFree(some) {
				t.Skip("an earlier try may still hold them")
			}
			s.holdUntilClose(t.Buyer(), some...)
			s.holdUntilClose(t.Buyer().Expect(history.SoldOut), some[len(some)-1])
		})
		if !series.HasTime() {
			break
		}
	}
	series.End(fmt.Sprintf("%d of %d were asked for", len(s.seatIDs)-len(untouched()), len(s.seatIDs)))
}

package seat

import (
	"math"
	"slices"
	"time"

	"flashjudge/api"
	seatapi "flashjudge/api/seat"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
)

func (s *sale) checks() []check.Check {
	checks := []check.Check{
		{Name: "areas: lists every area with its name, price and size", Run: func(t *check.T) { s.openAreas(t.Buyer(), nil) }},
		{Name: "map: shows the venue, in bits and as JSON", Run: s.mapsMatch},
		{Name: "map: refuses an unknown area", Run: s.unknownArea},
		{Name: "hold: refuses five seats, and none", Run: s.withSeats(5, holdLimits)},
		{Name: "hold: refuses an unknown seat, and keeps no other", Run: s.withSeats(1, s.unknownSeats)},
		{Name: "hold: takes its own seats and no others", Run: s.withSeats(3, s.neighboursStayFree)},
		{Name: "hold: is all or none", Run: s.withSeats(3, s.allOrNone)},
		{Name: "release: puts every seat on sale again", Run: s.withSeats(4, s.releaseFrees)},
		{Name: "order: sells its seats once and for good", Run: s.withSeats(4, s.soldForGood), Orders: true},
	}
	if len(s.areas) == 1 {
		return checks
	}
	// This comes first, before another check takes the few seats that it needs.
	return slices.Insert(checks, 0, check.Check{Name: "order: takes seats from several areas, each at its price", Run: s.acrossAreas, Once: true})
}

// withSeats runs a check with n free seats.
func (s *sale) withSeats(n int, run func(*check.T, []int32)) func(*check.T) {
	return func(t *check.T) {
		seats := s.tracker.awaitAndTake(t.Context(), n)
		if seats == nil {
			t.Skip("the venue has too few seats")
			return
		}
		defer s.tracker.giveBack(seats)
		run(t, seats)
	}
}

// mapsMatch reads the first and the last areas. The rush and the audit read them all.
func (s *sale) mapsMatch(t *check.T) {
	b := t.Buyer()
	for _, a := range []*area{s.areas[0], s.areas[len(s.areas)-1]} {
		s.readMap(b, a, false)
		s.readMap(b, a, true)
	}
}

func (s *sale) unknownArea(t *check.T) {
	b := t.Buyer()
	for _, id := range []int32{0, math.MaxInt32} {
		if !slices.ContainsFunc(s.areas, func(a *area) bool { return a.ID == id }) {
			b.Expect(history.UnknownGroup).Send(api.Call{Step: seatapi.Map, Items: []int32{id}, Probe: history.UnknownID}, nil)
		}
	}
}

func holdLimits(t *check.T, seats []int32) {
	b := t.Buyer()
	b.AsProbe(history.WrongSize).Expect(history.TooManyUnits).Open(seats...)
	b.AsProbe(history.WrongSize).Expect(history.TooManyUnits, history.UnknownItem, history.EmptyBody, history.MalformedBody).Open()
}

func (s *sale) unknownSeats(t *check.T, seats []int32) {
	s.holdUnknown(t.Buyer())
	s.holdUnknown(t.Buyer(), seats[0])
	s.holdUntilClose(t.Buyer(), seats[0])
}

func (s *sale) neighboursStayFree(t *check.T, seats []int32) {
	s.holdUntilClose(t.Buyer(), seats[1])
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[1])
	s.holdUntilClose(t.Buyer(), seats[0])
	s.holdUntilClose(t.Buyer(), seats[2])
}

func (s *sale) allOrNone(t *check.T, seats []int32) {
	s.holdUntilClose(t.Buyer(), seats[1])
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats...)
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[1])
	s.holdUntilClose(t.Buyer(), seats[0])
	s.holdUntilClose(t.Buyer(), seats[2])
}

func (s *sale) releaseFrees(t *check.T, seats []int32) {
	b := t.Buyer()
	h, _ := s.holdUntilClose(b, seats...)
	b.Release(h)
	for _, seat := range seats {
		s.holdUntilClose(t.Buyer(), seat)
	}
	// What is done with the old hold must not touch the new ones.
	b.ExpectAnyAnswer().Release(h)
	b.Expect(history.UnknownReservation, history.Expired).Order(h)
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[0])
}

func (s *sale) soldForGood(t *check.T, seats []int32) {
	b := t.Buyer()
	h, _ := s.holdUntilClose(b, seats...)
	placed := b.Order(h)
	b.Expect(history.OverLimit, history.UnknownReservation).Order(h)
	b.ExpectAnyAnswer().Release(h)
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[len(seats)-1])
	t.RequireOrder(b, placed, h)
}

func (s *sale) acrossAreas(t *check.T) {
	seats := s.tracker.takeFromEachArea(seatapi.HoldLimit)
	defer s.tracker.giveBack(seats)
	if len(seats) < 2 {
		t.Skip("no two areas have a seat to spare")
		return
	}
	slices.Reverse(seats)
	owner, b := t.Buyer(), t.Buyer()
	blocker, _ := s.holdUntilClose(owner, seats[len(seats)-1])
	s.holdUntilClose(b.Expect(history.SoldOut), seats...)
	owner.Release(blocker)
	released, _ := s.holdUntilClose(b, seats...)
	b.Release(released)
	h, _ := s.holdUntilClose(b, seats...)
	for _, seat := range seats {
		s.holdUntilClose(owner.Expect(history.SoldOut), seat)
	}
	t.RequireOrder(b, b.Order(h), h)
}

// expiry orders one hold late in its life, and another after it has expired. What happens
// meanwhile must not make the second last longer.
func (s *sale) expiry(t *check.T, seats []int32) {
	inTime, tooLate := t.Buyer(), t.Buyer()
	kept, keptOp := s.holdUntilClose(inTime, seats[0])
	expired, expiredOp := s.holdUntilClose(tooLate, seats[1])
	t.SleepUntil(keptOp.Start + (s.Settings.Hold-history.ExpiryGrace)*2/3)
	inTime.Order(kept)
	s.holdUntilClose(tooLate, seats[2])
	for _, b := range []*buyer.Buyer{tooLate, t.Buyer()} {
		s.holdUntilClose(b.Expect(history.SoldOut), seats[1])
	}
	t.SleepUntil(expiredOp.End + s.Settings.Hold + history.ExpiryGrace + time.Millisecond)
	t.ForgetHolds()
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[0])
	s.holdUntilClose(t.Buyer(), seats[1])
	tooLate.Expect(history.Expired, history.UnknownReservation).Order(expired)
	tooLate.ExpectAnyAnswer().Release(expired)
	s.holdUntilClose(t.Buyer().Expect(history.SoldOut), seats[1])
	another := t.Reserve(tooLate)
	t.RequireOrder(tooLate, tooLate.Order(another), another)
}

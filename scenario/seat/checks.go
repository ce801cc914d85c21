package seat

import (
	"math"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

func (s *sale) Checks() []scenario.Check {
	return []scenario.Check{
		{Name: "areas: lists every area with its name, price and size", Run: func(t *scenario.Trial) { s.openAreas(t.Buyer()) }},
		{Name: "map: shows the venue, in bits and as JSON", Run: s.mapsMatch},
		{Name: "map: refuses an unknown area", Run: s.unknownArea},
		{Name: "hold: refuses five seats, and none", Run: s.withSeats(5, s.holdLimits)},
		{Name: "hold: refuses an unknown seat, and keeps no other", Run: s.withSeats(1, s.unknownSeats)},
		{Name: "hold: takes its own seats and no others", Run: s.withSeats(3, s.neighboursStayFree)},
		{Name: "hold: is all or none", Run: s.withSeats(3, s.allOrNone)},
		{Name: "release: puts every seat on sale again", Run: s.withSeats(4, s.releaseFrees)},
		{Name: "order: sells its seats once and for good", Run: s.withSeats(4, s.soldForGood), Sells: true},
	}
}

// withSeats runs a check with n free seats.
func (s *sale) withSeats(n int, check func(*scenario.Trial, []int32)) func(*scenario.Trial) {
	return func(t *scenario.Trial) {
		seats := s.ledger.take(n)
		if seats == nil {
			t.Skip("the venue has too few seats")
			return
		}
		defer s.ledger.giveBack(seats)
		check(t, seats)
	}
}

// mapsMatch reads the first and the last areas. The rush and the audit read them all.
func (s *sale) mapsMatch(t *scenario.Trial) {
	b := t.Buyer()
	for _, a := range []*area{s.areas[0], s.areas[len(s.areas)-1]} {
		s.readMap(b, a, false, nil)
		s.readMap(b, a, true, nil)
	}
}

func (s *sale) unknownArea(t *scenario.Trial) {
	b := t.Buyer()
	for id, text := range map[int32]string{0: "0", math.MaxInt32: "2147483647"} {
		if s.byID[id] == nil {
			b.Expecting(wire.AreaNotFound).Do(scenario.Call{Step: wire.Map, ID: text, Args: [4]int32{id}, Probe: history.UnknownID}, nil)
		}
	}
}

func (s *sale) holdLimits(t *scenario.Trial, seats []int32) {
	b := t.Buyer()
	s.sendHold(b.Expecting(wire.SeatOutOfLimit), seats, history.WrongSize, s.checkLength)
	s.sendHold(b.Expecting(wire.SeatOutOfLimit, wire.SeatNotFound, wire.EmptyRequest, wire.MalformedJSON), nil, history.WrongSize, s.checkLength)
}

func (s *sale) unknownSeats(t *scenario.Trial, seats []int32) {
	s.heldUnknown(t.Buyer())
	s.heldUnknown(t.Buyer(), seats[0])
	s.borrow(t.Buyer(), seats[0])
}

func (s *sale) neighboursStayFree(t *scenario.Trial, seats []int32) {
	s.borrow(t.Buyer(), seats[1])
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[1])
	s.borrow(t.Buyer(), seats[0])
	s.borrow(t.Buyer(), seats[2])
}

func (s *sale) allOrNone(t *scenario.Trial, seats []int32) {
	s.borrow(t.Buyer(), seats[1])
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats...)
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[1])
	s.borrow(t.Buyer(), seats[0])
	s.borrow(t.Buyer(), seats[2])
}

func (s *sale) releaseFrees(t *scenario.Trial, seats []int32) {
	b := t.Buyer()
	h, _ := s.borrow(b, seats...)
	release(b, h)
	for _, seat := range seats {
		s.borrow(t.Buyer(), seat)
	}
	// What is done with the old hold must not touch the new ones.
	release(b.Allowing(), h)
	b.Expecting(wire.HoldNotFound, wire.HoldExpired).Order(h)
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[0])
}

func (s *sale) soldForGood(t *scenario.Trial, seats []int32) {
	b := t.Buyer()
	h, _ := s.borrow(b, seats...)
	placed := b.Order(h)
	b.Expecting(wire.OrderOutOfLimit, wire.HoldNotFound).Order(h)
	release(b.Allowing(), h)
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[len(seats)-1])
	t.RequireOrder(b, placed, h)
}

// expiry waits out a hold: one is ordered late in its time, and another after it.
func (s *sale) expiry(t *scenario.Trial, seats []int32) {
	slow, walker := t.Buyer(), t.Buyer()
	kept, began := s.borrow(slow, seats[0])
	left, op := s.borrow(walker, seats[1])
	sleepUntil := func(at time.Duration) {
		if !t.Over() {
			slow.Sleep(at - s.Now())
		}
	}
	sleepUntil(began.Start + (s.Settings.Hold-wire.HoldGrace)*2/3)
	slow.Order(kept)
	sleepUntil(op.End + s.Settings.Hold + wire.HoldGrace + time.Millisecond)
	walker.Expires(0)
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[0])
	s.borrow(t.Buyer(), seats[1])
	walker.Expecting(wire.HoldExpired, wire.HoldNotFound).Order(left)
	release(walker.Allowing(), left)
	s.borrow(t.Buyer().Expecting(wire.SeatTaken), seats[1])
}

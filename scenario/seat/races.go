package seat

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	seatapi "flashjudge/api/seat"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/race"
)

const (
	noSeats = "too few seats are kept out of the rush for more"

	oneSeatRace, overlapsRace = "many want one seat", "holds that overlap"
	// overlapSpan is how many seats the overlapping holds cover.
	overlapSpan = 8
	// rivals is how many buyers race for the same seats.
	rivals = 12
	// forExploration is how many seats the races leave unsold.
	forExploration = 60
)

// needs does not depend on the rush, since seats are kept out of it.
func (s *sale) needs(int) scenario.Needs {
	const minHeldBack = 12 // the checks sell 8, and up to 4 across areas
	return scenario.Needs{Rule: "seat-sold-twice", Users: 3 * rivals, TooFewOnSale: len(s.heldBack) < minHeldBack, DataFlags: func(users int) string {
		return fmt.Sprintf("--scenario seat --users %d --seats %d", users, max(len(s.seatIDs), 1000))
	}}
}

func (s *sale) races(ctx context.Context, r *scenario.Run) {
	rushHoldsEnd := s.tracker.lastExpiry()
	r.Races.OrderTwice(ctx, max(1, min(race.OrderTwiceRounds, s.Available(ctx)/4)))
	r.Races.Run(ctx, oneSeatRace, s.raceForOne)
	r.Races.Run(ctx, overlapsRace, s.raceOverlaps)
	r.Races.Run(ctx, "holds that do not overlap", s.raceApart)
	r.Races.Run(ctx, "a release against an order", s.raceReleaseAndOrder)
	if !r.Wants(history.Races) {
		return
	}

	const expires = "hold: lasts its time, and then expires"
	if s.Settings.Hold > maxHoldWait {
		s.RecordSkipped(expires, fmt.Sprintf("--hold is over %v", maxHoldWait))
	} else {
		// Both wait out a hold, so they wait together.
		var both sync.WaitGroup
		both.Go(func() { r.Checks.RunCheck(ctx, check.Check{Name: expires, Run: s.withSeats(3, s.expiry), Once: true}) })
		r.Races.Run(ctx, "an order against its hold's expiry", s.raceExpiry)
		both.Wait()
		s.WaitFor(ctx, check.HoldsExpire, rushHoldsEnd)
	}
	r.Races.Do(ctx, s.retryRushSeats)
	r.Races.Do(ctx, s.abandonHold)
	defer r.Races.Do(ctx, s.readAbandonedMap)
	const minRounds = 20
	r.Races.RunExtras(ctx, time.Second, minRounds, s.moreRounds(oneSeatRace, 1, s.holdOneSeat), s.moreRounds(overlapsRace, overlapSpan, s.holdOverlaps))
	r.Races.OrderBurst(ctx, race.MaxBurst, noSeats, func(int) (int, race.Setup) {
		free := s.Available(ctx)
		return free - min(forExploration, free/2), func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) { return s.Reserve(b) }
	})
}

// rounds runs a race in rounds of n seats each.
func (s *sale) rounds(x *race.Race, rounds, n, users int, round func(seats []int32)) {
	for x.NeedsRound(rounds) && !x.LacksUsers(users) {
		seats := s.tracker.awaitAndTake(x.Context(), n)
		if x.RemarkIf(seats == nil, noSeats) {
			return
		}
		round(seats)
		s.tracker.giveBack(seats)
	}
}

// moreRounds is further rounds of a race that sells no seat.
func (s *sale) moreRounds(name string, n int, round func(*race.Race, []int32)) race.Extra {
	return race.Extra{Name: name, Round: func(x *race.Race, _ int) bool {
		if x.Pool.Spare() < rivals || s.tracker.countFree() < forExploration+n {
			return false
		}
		seats := s.tracker.take(n)
		defer s.tracker.giveBack(seats)
		round(x, seats)
		return true
	}}
}

func loggedIn(x *race.Race, n int) []race.Racer {
	return x.Prepare(n, func(int, *buyer.Buyer) (buyer.Reservation, bool) { return buyer.Reservation{}, true })
}

// holdTogether has each entrant ask for seats at once, and returns those who got them.
func (s *sale) holdTogether(x *race.Race, racers []race.Racer, seatsOf func(i int) []int32) (winners []race.Racer) {
	ops := x.Round(race.ShortPause, racers, func(i int, racer race.Racer) (op history.Op) {
		racers[i].Reservation, op = s.holdUntilClose(racer.Buyer, seatsOf(i)...)
		return op
	})
	for i, op := range ops {
		if op.OK() {
			winners = append(winners, racers[i])
		}
	}
	return winners
}

// tryToBuy has a new buyer try to hold each seat. If that works and order returns true, the buyer orders it.
func (s *sale) tryToBuy(x *race.Race, seats []int32, order func(seat int32) bool) {
	race.Close(x.Prepare(len(seats), func(i int, b *buyer.Buyer) (buyer.Reservation, bool) {
		h, op := s.holdUntilClose(b, seats[i])
		if op.OK() && order(seats[i]) {
			b.Order(h)
		}
		return h, op.Answered()
	}))
}

func never(int32) bool { return false }

func (s *sale) raceForOne(x *race.Race) {
	s.rounds(x, 12, 1, rivals, func(seats []int32) {
		racers := loggedIn(x, rivals)
		for _, racer := range s.holdTogether(x, racers, func(int) []int32 { return seats }) {
			racer.Order(racer.Reservation)
		}
		race.Close(racers)
	})
}

// holdOneSeat is a round of raceForOne in which the winner releases the seat.
func (s *sale) holdOneSeat(x *race.Race, seats []int32) {
	racers := loggedIn(x, rivals)
	s.holdTogether(x, racers, func(int) []int32 { return seats })
	race.Close(racers)
}

func (s *sale) raceOverlaps(x *race.Race) {
	s.rounds(x, 6, overlapSpan, rivals, func(seats []int32) { s.holdOverlaps(x, seats) })
}

// holdOverlaps asks for blocks that share seats, named in either direction. Once the winners have
// released them, every seat must be free.
func (s *sale) holdOverlaps(x *race.Race, seats []int32) {
	racers := loggedIn(x, rivals)
	s.holdTogether(x, racers, func(i int) []int32 {
		block := slices.Clone(seats[i%(overlapSpan-seatapi.HoldLimit+1):][:seatapi.HoldLimit])
		if i%2 == 1 {
			slices.Reverse(block)
		}
		return block
	})
	race.Close(racers)
	s.tryToBuy(x, seats, never)
}

func (s *sale) raceApart(x *race.Race) {
	s.rounds(x, 4, rivals, rivals, func(seats []int32) {
		racers := loggedIn(x, rivals)
		s.holdTogether(x, racers, func(i int) []int32 { return seats[i : i+1] })
		race.Close(racers)
	})
}

// raceReleaseAndOrder releases and orders a hold at once. A wrong server may do both, so a rival tries
// for the seat as soon as the release has succeeded, and another once the order has ended.
func (s *sale) raceReleaseAndOrder(x *race.Race) {
	s.rounds(x, 16, 1, 3, func(seats []int32) {
		rival := loggedIn(x, 1)
		racers := x.PrepareClones(2, func(b *buyer.Buyer) (buyer.Reservation, bool) {
			h, op := s.holdUntilClose(b, seats...)
			return h, op.OK()
		})
		for _, r := range rival {
			r.Node = x.Nodes()[0]
			r.ListOwn() // so that its connection is open
		}
		x.Round(0, racers, func(i int, racer race.Racer) history.Op {
			if i == 0 {
				return racer.Order(racer.Reservation)
			}
			op := racer.Release(racer.Reservation)
			if op.OK() && len(rival) > 0 {
				s.holdUntilClose(rival[0].Buyer, seats...)
			}
			return op
		})
		race.Close(append(racers, rival...))
		s.tryToBuy(x, seats, s.tracker.sold)
	})
}

// raceExpiry makes holds a millisecond apart. As the middle one expires, it sends an order for each,
// together with a rival's hold on its seat.
func (s *sale) raceExpiry(x *race.Race) {
	s.rounds(x, 1, rivals, 2*rivals, func(seats []int32) {
		racers := loggedIn(x, 2*rivals)
		defer race.Close(racers)
		var expiry time.Duration
		holders := racers[:len(racers)/2]
		for i := range holders {
			h, op := s.holdUntilClose(holders[i].Buyer, seats[i])
			holders[i].Reservation = h
			if i <= len(holders)/2 {
				expiry = op.End + s.Settings.Hold
			}
			time.Sleep(time.Millisecond)
		}
		if !x.Wait(check.HoldsExpire, expiry-race.LongPause) {
			return
		}
		x.Round(expiry-s.Now(), racers, func(i int, racer race.Racer) history.Op {
			if i < len(holders) && racer.Reservation.ID != "" {
				return racer.Order(racer.Reservation)
			}
			h, op := s.holdUntilClose(racer.Buyer, seats[i%max(1, len(holders))])
			if op.OK() {
				racer.Order(h)
			}
			return op
		})
	})
}

func (s *sale) probeAfterRush(ctx context.Context, r *scenario.Run) {
	if s.Settings.Hold <= maxHoldWait {
		s.WaitFor(ctx, check.HoldsExpire, s.tracker.lastExpiry())
	}
	r.Races.Do(ctx, s.retryRushSeats)
}

// retryRushSeats tries seats of the rush again. Those that were released or expired must be on sale again, and those sold must not.
func (s *sale) retryRushSeats(x *race.Race) {
	const sample, maxSeats = 24, 300
	var seats []int32
	for _, racer := range loggedIn(x, 1) {
		for _, a := range s.areas {
			states, op := s.readMap(racer.Buyer, a, false)
			if op.Reason == history.Timeout {
				break
			}
			some := s.tracker.toRetry(a, states, 1+sample/len(s.areas))
			seats = append(seats, some[:min(len(some), 1+maxSeats/len(s.areas))]...)
		}
		racer.Close()
	}
	slices.Sort(seats)
	for some := range slices.Chunk(slices.Compact(seats), max(1, x.Pool.Spare())) {
		s.tryToBuy(x, some, s.tracker.sold)
	}
}

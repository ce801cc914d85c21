package seat

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

const (
	noSeats = "too few seats are kept out of the rush for more"
	// crowd is how many buyers race for the same seats.
	crowd = 12
	// forExploration is how many seats the races leave unsold.
	forExploration = 40
)

// Needs does not depend on the rush, since seats are kept out of it.
func (s *sale) Needs(int) scenario.Needs {
	const minKept = 12 // the checks sell 7
	return scenario.Needs{Users: 3 * crowd, TooFewOnSale: len(s.kept) < minKept, DataFlags: func(users int) string {
		return fmt.Sprintf("--scenario seat --users %d --seats %d", users, max(len(s.places), 1000))
	}}
}

// LastUnits is nil, since seats are kept out of the rush.
func (*sale) LastUnits(int, int) *scenario.LastUnits { return nil }

// Early has nothing to do, since seats are kept out of the rush.
func (*sale) Early(context.Context, *scenario.Run, int) {}

func (s *sale) Races(ctx context.Context, r *scenario.Run) {
	rushOver := s.ledger.quietAt()
	r.OrderTwice(ctx, max(1, min(scenario.TwiceRounds, s.Room()/4)))
	r.Race(ctx, "many want one seat", s.raceForOne)
	r.Race(ctx, "holds that overlap", s.raceOverlaps)
	r.Race(ctx, "holds that do not overlap", s.raceApart)
	r.Race(ctx, "a release against an order", s.raceReleaseAndOrder)

	const expires = "hold: lasts its time, and then expires"
	if s.Settings.Hold > longestWait {
		r.Record(history.Check{Name: expires, Status: history.CheckSkipped, Detail: fmt.Sprintf("--hold is over %v", longestWait)})
	} else {
		// Both wait out a hold, so they wait together.
		var both sync.WaitGroup
		both.Go(func() { r.Try(ctx, scenario.Check{Name: expires, Run: s.withSeats(2, s.expiry), Once: true}) })
		r.Race(ctx, "an order against its hold's expiry", s.raceExpiry)
		both.Wait()
		scenario.Pause(ctx, rushOver-s.Now())
	}
	r.Prepare(ctx, s.sweep)
	r.Race(ctx, "a thousand orders at once", s.raceThousand)
}

// rounds runs a race in rounds of n seats each.
func (s *sale) rounds(x *scenario.Race, rounds, n, users int, round func(seats []int32)) {
	for x.Wants(rounds) && !x.LacksUsers(users) {
		seats := s.ledger.take(n)
		if x.Lacks(seats == nil, noSeats) {
			return
		}
		round(seats)
		s.ledger.giveBack(seats)
	}
}

func loggedIn(x *scenario.Race, n int) []scenario.Entrant {
	return x.Ready(n, func(int, *buyer) (hold, bool) { return hold{}, true })
}

// holdTogether has each entrant ask for seats at once, and returns those who got them.
func (s *sale) holdTogether(x *scenario.Race, entrants []scenario.Entrant, seatsOf func(i int) []int32) (winners []scenario.Entrant) {
	ops := x.Together(scenario.Brief, entrants, func(i int, e scenario.Entrant) (op history.Op) {
		entrants[i].Basket, op = s.borrow(e.Buyer, seatsOf(i)...)
		return op
	})
	for i, op := range ops {
		if op.OK() {
			winners = append(winners, entrants[i])
		}
	}
	return winners
}

// tryToBuy has a new buyer hold a seat, and order it if told to and it is granted.
func (s *sale) tryToBuy(x *scenario.Race, seats []int32, order func(seat int32) bool) {
	scenario.Leave(x.Ready(len(seats), func(i int, b *buyer) (hold, bool) {
		h, op := s.borrow(b, seats[i])
		if op.OK() && order(seats[i]) {
			b.Order(h)
		}
		return h, op.Answered()
	}))
}

func never(int32) bool { return false }

func (s *sale) raceForOne(x *scenario.Race) {
	s.rounds(x, 12, 1, crowd, func(seats []int32) {
		entrants := loggedIn(x, crowd)
		for _, e := range s.holdTogether(x, entrants, func(int) []int32 { return seats }) {
			e.Order(e.Basket)
		}
		scenario.Leave(entrants)
	})
}

// raceOverlaps asks for blocks that share seats, named in either direction. Once the winners have
// let go, every seat must be free.
func (s *sale) raceOverlaps(x *scenario.Race) {
	const span = 8
	s.rounds(x, 6, span, crowd, func(seats []int32) {
		entrants := loggedIn(x, crowd)
		s.holdTogether(x, entrants, func(i int) []int32 {
			block := slices.Clone(seats[i%(span-wire.HoldLimit+1):][:wire.HoldLimit])
			if i%2 == 1 {
				slices.Reverse(block)
			}
			return block
		})
		scenario.Leave(entrants)
		s.tryToBuy(x, seats, never)
	})
}

func (s *sale) raceApart(x *scenario.Race) {
	s.rounds(x, 4, crowd, crowd, func(seats []int32) {
		entrants := loggedIn(x, crowd)
		s.holdTogether(x, entrants, func(i int) []int32 { return seats[i : i+1] })
		scenario.Leave(entrants)
	})
}

// raceReleaseAndOrder then has another buyer try for the seat, which both may have won.
func (s *sale) raceReleaseAndOrder(x *scenario.Race) {
	s.rounds(x, 16, 1, 2, func(seats []int32) {
		entrants := x.Ready(1, func(_ int, b *buyer) (hold, bool) {
			h, op := s.borrow(b, seats...)
			return h, op.OK()
		})
		if len(entrants) == 1 {
			entrants = entrants[0].Twins(2)
		}
		x.Together(0, entrants, func(i int, e scenario.Entrant) history.Op {
			if i == 0 {
				return e.Order(e.Basket)
			}
			return release(e.Buyer, e.Basket)
		})
		scenario.Leave(entrants)
		s.tryToBuy(x, seats, s.ledger.sold)
	})
}

// raceExpiry makes holds a millisecond apart, and as the middle one runs out, sends an order for
// each together with a rival's hold on its seat.
func (s *sale) raceExpiry(x *scenario.Race) {
	s.rounds(x, 1, crowd, 2*crowd, func(seats []int32) {
		entrants := loggedIn(x, 2*crowd)
		defer scenario.Leave(entrants)
		var expiry time.Duration
		holders := entrants[:len(entrants)/2]
		for i := range holders {
			h, op := s.borrow(holders[i].Buyer, seats[i])
			if holders[i].Basket = h; i <= len(holders)/2 {
				expiry = op.End + s.Settings.Hold
			}
			time.Sleep(time.Millisecond)
		}
		if !x.Wait(expiry - s.Now() - scenario.Lull) {
			return
		}
		x.Together(expiry-s.Now(), entrants, func(i int, e scenario.Entrant) history.Op {
			if i < len(holders) && e.Basket.ID != "" {
				return e.Order(e.Basket)
			}
			h, op := s.borrow(e.Buyer, seats[i%max(1, len(holders))])
			if op.OK() {
				e.Order(h)
			}
			return op
		})
	})
}

// sweep tries the seats of the rush: those let go must be on sale again, and those sold must not.
func (s *sale) sweep(x *scenario.Race) {
	const sample, most = 24, 300
	var seats []int32
	for _, e := range loggedIn(x, 1) {
		for _, a := range s.areas {
			var states []seatmap.State
			if op := s.readMap(e.Buyer, a, false, func(shown []seatmap.State) { states = shown }); op.Failure == history.Timeout {
				break
			}
			suspects := s.ledger.suspects(a, states, 1+sample/len(s.areas))
			seats = append(seats, suspects[:min(len(suspects), 1+most/len(s.areas))]...)
		}
		e.Leave()
	}
	slices.Sort(seats)
	for some := range slices.Chunk(slices.Compact(seats), max(1, x.Spare())) {
		s.tryToBuy(x, some, s.ledger.sold)
	}
}

func (s *sale) raceThousand(x *scenario.Race) {
	for x.Wants(1) {
		n := min(scenario.Burst, s.Room()-min(forExploration, s.Room()/2), x.Spare())
		if x.Lacks(n < 2, noSeats) {
			return
		}
		x.Lacks(n < scenario.Burst, fmt.Sprintf("there was room for %d orders", n))
		x.OrderTogether(scenario.Brief, x.Ready(n, func(_ int, b *buyer) (hold, bool) { return s.Fill(b) }))
	}
}

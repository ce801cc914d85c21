// Package seat is the ticket sale: buyers pick seats from a map, hold them, and order the hold.
package seat

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

type (
	buyer = scenario.Buyer
	hold  = scenario.Basket
)

const (
	// mostLooks is how many maps a buyer loads before giving up.
	mostLooks = 8
	// One holder in releaseEvery gives the seats back.
	releaseEvery = 16
	mostStrays   = 24
	// longestWait is the longest hold that a run waits to see expire.
	longestWait = 30 * time.Second
)

type sale struct {
	*scenario.Stage
	*venue
	ledger *ledger
	// walkers is how many more buyers are to walk away from their holds. They are few, as their
	// seats sell late, and more than 1% of late orders would stretch the score's windows.
	walkers atomic.Int32
	// strays do the same with a seat that is not on offer, so that enough holds expire under load.
	strays atomic.Int32
	// lastExpiry is when the last walker's hold is certainly over.
	lastExpiry atomic.Int64
	// ranShort is set once exploration has lacked seats.
	ranShort bool
}

// New returns the seat sale.
func New(stage *scenario.Stage) scenario.Sale {
	s := &sale{Stage: stage, venue: newVenue(stage.Goods.Areas)}
	s.ledger = newLedger(stage, s.venue)
	s.walkers.Store(int32(stage.Portion(len(s.places) / 500)))
	s.strays.Store(int32(stage.Portion(min(mostStrays, len(s.kept)/8))))
	stage.Recorder.With(func(h *history.History) { h.HeldBack = len(s.kept) })
	return s
}

// Journey is one buyer's try for seats. One whose step fails goes no further.
func (s *sale) Journey(b *buyer) {
	if !b.Login() {
		return
	}
	if s.strays.Load() > 0 && !b.Probing && b.Rand.IntN(8) == 0 && s.strays.Add(-1) >= 0 {
		s.hold(b, [4]int32{s.kept[b.Rand.IntN(len(s.kept))]})
		return
	}
	h, held, answered := s.findSeats(b)
	for b.Last && !held && answered && s.awaitsExpiry() {
		b.Sleep(50 * time.Millisecond)
		h, held, answered = s.findSeats(b)
	}
	if !held {
		if b.Probing && answered {
			b.ProbeAccess(hold{ID: scenario.NoBasket.ID, Items: [4]int32{s.unknownSeat()}}, hold{})
		}
		return
	}
	switch {
	case b.Probing:
		if !b.ProbeAccess(h, h) || s.heldUnknown(b) {
			return
		}
		if op := b.Order(h); op.OK() {
			b.ProbeOrdered(h)
		}
	case b.Last:
		b.Order(h)
	case b.Rand.IntN(releaseEvery) == 0:
		release(b, h)
	case h.Size() <= 2 && b.Rand.IntN(4) == 0 && s.walkers.Add(-1) >= 0:
		s.lastExpiry.Store(int64(s.Now() + s.Settings.Hold + wire.HoldGrace))
	default:
		b.Order(h)
	}
}

// findSeats lists the areas, loads a map and holds the best free seats on it, looking again if refused.
func (s *sale) findSeats(b *buyer) (h hold, held, answered bool) {
	open, op := s.openAreas(b)
	if !op.OK() {
		return h, false, false
	}
	party := 1 + b.Rand.IntN(wire.HoldLimit)
	for range mostLooks {
		i := pickArea(b.Rand, len(open))
		var seats [4]int32
		if op := s.readMap(b, open[i], false, func(states []seatmap.State) { seats = open[i].pick(b.Rand, states, party) }); !op.OK() {
			return h, false, false
		}
		if seats[0] == 0 {
			if open = without(open, i); len(open) == 0 {
				break
			}
		} else if h, op = s.hold(b, seats); op.Refusal != wire.SeatTaken {
			return h, op.OK(), op.OK()
		}
	}
	return h, false, true
}

// awaitsExpiry reports whether seats that were walked away from are still to come back on sale.
func (s *sale) awaitsExpiry() bool {
	const toBeSeen = 300 * time.Millisecond
	return s.Settings.Hold <= longestWait && s.lastExpiry.Load() != 0 && s.Now() < time.Duration(s.lastExpiry.Load())+toBeSeen &&
		int(s.soldOnOffer.Load()) < len(s.places)-len(s.kept)
}

func (*sale) Shape() *scenario.Shape {
	return &scenario.Shape{
		Steps: []wire.Step{wire.Areas, wire.Map, wire.Hold, wire.Release}, BodyStep: wire.Hold, BasketStep: wire.Release,
		Basket: "hold", NotYours: wire.NotYourHold, NotFound: wire.HoldNotFound, SoldOut: wire.SeatTaken,
		Plenty: 60, Requests: 6, OversellRule: "seat-sold-twice",
		ItemsKey: "seat_ids",
		ReadItem: func(d *jx.Decoder) (history.OrderLine, error) {
			id, err := scenario.Int32(d)
			return history.OrderLine{Item: id, Count: 1}, err
		},
	}
}

func (s *sale) Price(seat int32) int64 { return int64(s.places[seat].area.Price) }

func (s *sale) Room() int { return s.ledger.room() }

func (s *sale) Fill(b *buyer) (hold, bool) {
	seats := s.ledger.take(1)
	if len(seats) == 0 {
		return hold{}, false
	}
	h, op := s.borrow(b, seats...)
	if op.Refusal == 0 {
		s.ledger.giveBack(seats) // from here on, the history says whether it is free
	}
	return h, op.OK()
}

func (s *sale) Call(b *buyer, step wire.Step, h hold) history.Op {
	switch step {
	case wire.Areas:
		_, op := s.openAreas(b)
		return op
	case wire.Map:
		return s.readMap(b, s.areas[0], false, nil)
	case wire.Hold:
		_, op := s.hold(b, h.Items)
		return op
	}
	return release(b, h)
}

// Match compares the areas, and learns from a hold, at once released, how long the server's last.
func (s *sale) Match(b *buyer) (difference error) {
	s.askAreas(b, func(_ *history.Op, body []byte) error {
		if err := eachArea(b, body, func(listing) error { return nil }); err != nil {
			return err
		}
		_, difference = s.parseAreas(b, body)
		return nil
	})
	seats := s.ledger.take(1)
	if difference != nil || len(seats) == 0 {
		return difference
	}
	h, op := s.sendHold(b, seats, 0, func(promised, took time.Duration) error {
		if err := s.checkLength(promised, took); err != nil {
			difference = fmt.Errorf("%w; --hold sets the length", err)
		}
		return nil
	})
	if op.OK() {
		release(b, h)
	}
	return difference
}

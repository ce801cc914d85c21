package seat

import (
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

var holdKeys = []string{"hold_id", "expires_in_ms"}

// sendHold asks for seats. check is given the length that the server promised, and how long it took to.
func (s *sale) sendHold(b *buyer, seats []int32, probe history.Probe, check func(promised, took time.Duration) error) (hold, history.Op) {
	h := hold{Owner: b.User.ID, Ref: b.NewRef()}
	copy(h.Items[:], seats)
	e := b.JSON()
	e.ObjStart()
	e.FieldStart("seat_ids")
	e.ArrStart()
	for _, seat := range seats {
		e.Int32(seat)
	}
	e.ArrEnd()
	e.ObjEnd()
	call := scenario.Call{Step: wire.Hold, Basket: &h, Body: e.Bytes(), Args: h.Items, Probe: probe}
	op := b.Do(call, func(op *history.Op, body []byte) error {
		return b.ReadObject(body, holdKeys, func(d *jx.Decoder, key int) (err error) {
			if key == 0 {
				h.ID, err = b.ReadBasketID(d, op)
				return err
			}
			millis, err := scenario.Int32(d)
			if err != nil {
				return err
			}
			return check(time.Duration(millis)*time.Millisecond, op.End-op.Start)
		})
	})
	if op.OK() {
		b.Expires(op.Start + s.Settings.Hold - wire.HoldGrace)
	}
	return h, op
}

// checkLength allows for a server that counts the time left from when it replies.
func (s *sale) checkLength(promised, took time.Duration) error {
	if length := s.Settings.Hold; promised > length+wire.HoldGrace || promised < length-took-wire.HoldGrace {
		return fmt.Errorf("the server's holds last %v, not %v", promised, length)
	}
	return nil
}

// hold asks for up to four seats, given with zeros after them.
func (s *sale) hold(b *buyer, seats [4]int32) (hold, history.Op) {
	return s.sendHold(b, seats[:(&hold{Items: seats}).Size()], 0, s.checkLength)
}

// borrow holds seats until the buyer leaves, as the seats outside the rush are few.
func (s *sale) borrow(b *buyer, seats ...int32) (hold, history.Op) {
	h, op := s.sendHold(b, seats, 0, s.checkLength)
	if op.OK() {
		b.AtEnd(func() {
			if !s.ledger.settled(h) {
				release(b, h)
			}
		})
	}
	return h, op
}

// heldUnknown tries to hold a seat that does not exist, together with any others given.
func (s *sale) heldUnknown(b *buyer, others ...int32) bool {
	_, op := s.sendHold(b.Expecting(wire.SeatNotFound), append(others, s.unknownSeat()), history.UnknownID, s.checkLength)
	return op.OK()
}

func release(b *buyer, h hold) history.Op {
	return b.Do(scenario.Call{Step: wire.Release, ID: h.ID, Basket: &h, Args: h.Items}, nil)
}

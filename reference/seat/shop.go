package seat

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// shop checks requests and writes replies, and leaves the rest to the store.
type shop struct {
	venue     *venue
	store     store
	replies   *replyCache
	signer    *reference.Signer
	holdTime  time.Duration  // of a hold
	areaIndex map[string]int // in venue.areas, of each area's id as a path spells it
}

func newShop(env *reference.Env, v *venue, st store) *shop {
	s := &shop{v, st, newReplyCache(v, st), env.Signer, env.Hold, map[string]int{}}
	for i, a := range v.areas {
		s.areaIndex[strconv.Itoa(int(a.ID))] = i
	}
	return s
}

func (s *shop) areas(c *reference.Call) error {
	c.Reply = s.replies.appendAreas(c.Reply)
	return nil
}

func (s *shop) seatMap(c *reference.Call) error {
	switch place, ok := s.areaIndex[string(c.ID)]; {
	case !ok:
		c.Refuse(wire.AreaNotFound)
	case bytes.Contains(c.Accept, []byte("application/json")):
		c.Reply = s.replies.appendJSONMap(c.Reply, place)
	default:
		c.Reply, c.ContentType = s.replies.appendMap(c.Reply, place), seatmap.ContentType
	}
	return nil
}

func (s *shop) hold(c *reference.Call) error {
	seats, ok := s.decodeSeats(c)
	if !ok {
		return nil
	}
	h := hold{key: newHoldKey(c.User), seats: seats}
	if refusal, err := s.store.hold(c, &h, s.holdTime); !s.settle(c, h, refusal, err) {
		return err
	}
	c.Write(`{"hold_id":"`)
	c.Reply = h.appendID(c.Reply, s.signer)
	c.Reply = append(appendField(c.Reply, `","expires_in_ms":`, s.holdTime.Milliseconds()), '}')
	return nil
}

// decodeSeats reads the seats to hold, or refuses the call.
func (s *shop) decodeSeats(c *reference.Call) (seats seatSet, ok bool) {
	ids := make([]int64, 0, wire.HoldLimit+1) // one too many is enough to refuse
	if !c.Decode(func(d *jx.Decoder, key []byte) error {
		if string(key) != "seat_ids" {
			return d.Skip()
		}
		return d.Arr(func(d *jx.Decoder) error {
			id, err := d.Int64()
			if len(ids) < cap(ids) && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
			return err
		})
	}) {
		return seats, false
	}
	if len(ids) == 0 || len(ids) > wire.HoldLimit {
		c.Refuse(wire.SeatOutOfLimit)
		return seats, false
	}
	for _, id := range ids {
		index, ok := s.venue.index[id]
		if !ok {
			c.Refuse(wire.SeatNotFound)
			return seats, false
		}
		seats.add(index)
	}
	return seats, true
}

func (s *shop) release(c *reference.Call) error {
	h, ok := s.parseOwnHold(c, c.ID)
	if !ok {
		return nil
	}
	refusal, err := s.store.release(c, h)
	s.settle(c, h, refusal, err)
	return err
}

func (s *shop) order(c *reference.Call) error {
	id, ok := c.DecodeString("hold_id")
	if !ok {
		return nil
	}
	h, ok := s.parseOwnHold(c, id)
	if !ok {
		return nil
	}
	if refusal, err := s.store.order(c, h); !s.settle(c, h, refusal, err) {
		return err
	}
	c.Reply = append(s.appendOrderStart(c.Reply, c.User), '}')
	return nil
}

// settle passes on a store's refusal, and reports whether the store made the change.
func (s *shop) settle(c *reference.Call, h hold, refusal wire.Refusal, err error) bool {
	if refusal != 0 || err != nil { // an error then turns the reply into 503
		c.Refuse(refusal)
		return false
	}
	s.replies.invalidate(h.seats)
	return true
}

// parseOwnHold opens a hold's id, or refuses the call.
func (s *shop) parseOwnHold(c *reference.Call, id []byte) (hold, bool) {
	h, ok := parseHold(id, s.signer, len(s.venue.seats))
	if !ok {
		c.Refuse(wire.HoldNotFound)
	} else if h.key.user() != c.User {
		c.Refuse(wire.NotYourHold)
	}
	return h, c.Refusal == 0
}

// appendOrderStart begins the JSON of a user's one order, with its id.
func (s *shop) appendOrderStart(out []byte, user int32) []byte {
	return append(s.signer.Append(append(out, `{"id":"`...), reference.OrderID, user, 0), '"')
}

func (s *shop) appendOrders(c *reference.Call, user int32) error {
	orders, err := s.store.orders(c, user)
	for i, o := range orders {
		if i > 0 {
			c.Write(",")
		}
		c.Reply = appendField(s.appendOrderStart(c.Reply, o.user), `,"user_id":`, int64(o.user))
		before, total := `,"seat_ids":[`, int64(0)
		for _, index := range o.seats.all() {
			c.Reply = appendField(c.Reply, before, int64(s.venue.seats[index].id))
			before, total = ",", total+s.venue.price(index)
		}
		c.Reply = append(appendField(c.Reply, `],"total":`, total), '}')
	}
	return err
}

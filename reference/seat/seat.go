// Package seat is the reference server of the seat sale. It keeps the seats in memory, or in MySQL with an
// optional Redis cache that can refuse a hold but never grant one.
package seat

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-faster/jx"

	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/reference"
)

// Scenario is the server of the seat API.
var Scenario = &reference.Scenario{Name: "seat", API: seatapi.API, OwnModes: reference.ModesOf(modes), Build: build}

// store holds the state of the seats. Each change is atomic across all nodes. After an error that is not a
// reference.Refusal, the change may or may not have been made.
type store interface {
	// hold takes all of h's seats for the given time, or none of them. It may set h.cached.
	hold(c *reference.Call, h *hold, length time.Duration) error
	release(c *reference.Call, h hold) error
	order(c *reference.Call, h hold) error
	// states fills into with the states of the seats from index first on. It does no I/O.
	states(first int, into []seatmap.State)
	// orders lists the orders of a user, or of reference.AllUsers. The caller must not change them.
	orders(c *reference.Call, user int32) ([]order, error)
	close()
}

func build(ctx context.Context, env *reference.Env) (*reference.Shop, error) {
	if env.Data.SeatCount() == 0 {
		return nil, errors.New("the data has no seats; check --data and --scenario")
	}
	v := newVenue(env.Data.Areas)
	opened, err := openStore(ctx, env, v)
	if err != nil {
		return nil, err
	}
	wrapped := reference.WrapStore(env, opened, modes)
	s := &shop{venue: v, store: wrapped, replies: newReplyCache(v, wrapped), signer: env.Signer, holdTime: env.Hold}
	return &reference.Shop{
		Routes: map[history.Step]func(*reference.Call) error{
			seatapi.Areas: s.areas, seatapi.Map: s.seatMap, seatapi.Hold: s.hold, seatapi.Release: s.release, seatapi.Order: s.order,
		},
		AppendOrders: s.appendOrders,
		NonBlocking:  env.MySQL == "",
		Close:        s.store.close,
	}, nil
}

func openStore(ctx context.Context, env *reference.Env, v *venue) (store, error) {
	switch {
	case env.MySQL != "":
		return openMySQLStore(ctx, env, v)
	case env.Redis != "":
		return nil, errors.New("the seat sale keeps its seats in MySQL, and Redis is only its cache; " +
			"add --store mysql://USER:PASSWORD@HOST/DATABASE")
	}
	return newMemoryStore(len(v.seats)), nil
}

// shop validates requests, passes them to the store, and writes the replies.
type shop struct {
	venue    *venue
	store    store
	replies  *replyCache
	signer   *reference.Signer
	holdTime time.Duration
}

func (s *shop) areas(c *reference.Call) error {
	c.Reply = s.replies.appendAreas(c.Reply)
	return nil
}

func (s *shop) seatMap(c *reference.Call) error {
	area, ok := s.venue.areaIndex[string(c.ID)]
	switch {
	case !ok:
		return reference.ErrUnknownGroup
	case bytes.Contains(c.Header("Accept"), []byte("application/json")):
		c.Reply = s.replies.appendJSONMap(c.Reply, area)
	default:
		c.Reply = s.replies.appendMap(c.Reply, area)
		c.ContentType = seatmap.ContentType
	}
	return nil
}

func (s *shop) hold(c *reference.Call) error {
	seats, err := s.decodeSeats(c)
	if err != nil {
		return err
	}
	h := hold{key: newHoldKey(c.User), seats: seats}
	if err := s.store.hold(c, &h, s.holdTime); err != nil {
		return err
	}
	s.replies.invalidate(h.seats)
	c.Write(`{"hold_id":"`)
	c.Reply = h.appendID(c.Reply, s.signer)
	c.Reply = append(reference.AppendInt(c.Reply, `","expires_in_ms":`, s.holdTime.Milliseconds()), '}')
	return nil
}

// decodeSeats reads the distinct seats of a request for a hold.
func (s *shop) decodeSeats(c *reference.Call) (seats seatSet, err error) {
	ids := make([]int64, 0, seatapi.HoldLimit+1) // one too many is enough to refuse
	err = c.Decode(func(d *jx.Decoder, key []byte) error {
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
	})
	if err != nil {
		return seats, err
	}
	if len(ids) == 0 || len(ids) > seatapi.HoldLimit {
		return seats, reference.ErrTooManyUnits
	}
	for _, id := range ids {
		index, ok := s.venue.index[id]
		if !ok {
			return seats, reference.ErrUnknownItem
		}
		seats.add(index)
	}
	return seats, nil
}

func (s *shop) release(c *reference.Call) error { return s.endHold(c, c.ID, s.store.release) }

func (s *shop) order(c *reference.Call) error {
	id, err := c.DecodeString("hold_id")
	if err != nil {
		return err
	}
	c.Reply = append(s.signer.AppendOrderStart(c.Reply, c.User), '}')
	return s.endHold(c, id, s.store.order)
}

// endHold parses a hold's id, which must be the caller's, and passes the hold to end.
func (s *shop) endHold(c *reference.Call, id []byte, end func(*reference.Call, hold) error) error {
	h, ok := parseHold(id, s.signer, len(s.venue.seats))
	if !ok {
		return reference.ErrUnknownReservation
	}
	if h.key.user() != c.User {
		return reference.ErrNotOwner
	}
	if err := end(c, h); err != nil {
		return err
	}
	s.replies.invalidate(h.seats)
	return nil
}

func (s *shop) appendOrders(c *reference.Call, user int32) error {
	orders, err := s.store.orders(c, user)
	for i, o := range orders {
		if i > 0 {
			c.Write(",")
		}
		c.Reply = reference.AppendInt(s.signer.AppendOrderStart(c.Reply, o.user), `,"user_id":`, int64(o.user))
		prefix := `,"seat_ids":[`
		var total int64
		for _, index := range o.seats.all() {
			c.Reply = reference.AppendInt(c.Reply, prefix, s.venue.seats[index].id)
			prefix = ","
			total += s.venue.price(index)
		}
		c.Reply = append(reference.AppendInt(c.Reply, `],"total":`, total), '}')
	}
	return err
}

package seat

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

// The most that an area may add to /areas, and a seat to a binary or a JSON map.
const areaRoom, seatRoom, jsonSeatRoom = 2 << 10, 16, 256

var areaKeys = []string{"id", "price", "seats", "available", "name"}

// listing is an entry of /areas.
type listing struct {
	id, price, seats, available int32
	name                        string
}

// knownAreas and knownMap spare parsing a body that is the same as the last.
type (
	knownAreas struct {
		body []byte
		open []*area
	}
	knownMap struct {
		body   []byte
		states []seatmap.State
	}
)

func (s *sale) askAreas(b *buyer, read scenario.Reader) history.Op {
	return b.Do(scenario.Call{Step: wire.Areas, Room: areaRoom * len(s.areas)}, read)
}

// openAreas returns those worth a look, dearest first. If all seem full, that is any one, since
// the counts may be stale.
func (s *sale) openAreas(b *buyer) (open []*area, op history.Op) {
	op = s.askAreas(b, func(_ *history.Op, body []byte) (err error) {
		if known := s.listing.Load(); known != nil && bytes.Equal(known.body, body) {
			open = known.open
		} else if open, err = s.parseAreas(b, body); err == nil {
			s.listing.Store(&knownAreas{bytes.Clone(body), open})
		}
		return err
	})
	if len(open) == 0 {
		i := b.Rand.IntN(len(s.areas))
		open = s.areas[i : i+1]
	}
	return open, op
}

func eachArea(b *buyer, body []byte, visit func(listing) error) error {
	return b.Read(body, func(d *jx.Decoder) error {
		return scenario.List(d, func(d *jx.Decoder) error {
			var l listing
			numbers := [...]*int32{&l.id, &l.price, &l.seats, &l.available}
			if err := scenario.Object(d, areaKeys, len(areaKeys), func(d *jx.Decoder, key int) (err error) {
				if key < len(numbers) {
					*numbers[key], err = scenario.Int32(d)
				} else {
					l.name, err = d.Str()
				}
				return err
			}); err != nil {
				return err
			}
			return visit(l)
		})
	})
}

// parseAreas holds a body to the dataset, and returns the areas that seem to have seats on offer.
func (s *sale) parseAreas(b *buyer, body []byte) (open []*area, err error) {
	available := make(map[*area]int32, len(s.areas))
	err = eachArea(b, body, func(l listing) error {
		a := s.byID[l.id]
		switch _, twice := available[a]; {
		case a == nil:
			return fmt.Errorf("area %d is not in the dataset", l.id)
		case twice:
			return fmt.Errorf("area %d is listed twice", l.id)
		case l.name != a.Name || l.price != a.Price || int(l.seats) != len(a.Seats):
			return fmt.Errorf("area %d should be %q, with %d seats at %d", l.id, a.Name, len(a.Seats), a.Price)
		case l.available > l.seats:
			return fmt.Errorf("area %d has %d seats available out of %d", l.id, l.available, l.seats)
		}
		available[a] = l.available
		return nil
	})
	for _, a := range s.areas {
		free, listed := available[a]
		if !listed && err == nil {
			err = fmt.Errorf("area %d is missing", a.ID)
		}
		if free > 0 && len(a.best) > 0 {
			open = append(open, a)
		}
	}
	return open, err
}

// readMap loads an area's map, and gives use, if any, the state of each seat.
func (s *sale) readMap(b *buyer, a *area, asJSON bool, use func([]seatmap.State)) history.Op {
	call, decode := scenario.Call{Step: wire.Map, ID: a.pathID, Args: [4]int32{a.ID}, Room: seatRoom * len(a.Seats)}, a.layout.States
	if asJSON {
		call.Header, call.Room, decode = "Accept: application/json\r\n", jsonSeatRoom*len(a.Seats), a.layout.StatesJSON
	}
	return b.Do(call, func(op *history.Op, body []byte) error {
		known := a.known.Load()
		if asJSON || known == nil || !bytes.Equal(known.body, body) {
			states, err := decode(nil, body)
			if err != nil {
				return err
			}
			s.sightSold(*op, a, states)
			if known = (&knownMap{bytes.Clone(body), states}); !asJSON {
				a.known.Store(known)
			}
		}
		if use != nil {
			use(known.states)
		}
		return nil
	})
}

// sightSold records the first map to show each seat sold. If that one is not too early, none is.
func (s *sale) sightSold(op history.Op, a *area, states []seatmap.State) {
	for i, state := range states {
		if state == seatmap.Sold && !a.sighted[i].Load() && !a.sighted[i].Swap(true) {
			s.Sight(op, a.Seats[i].ID, int32(state))
			if !a.kept[i] {
				s.soldOnOffer.Add(1)
			}
		}
	}
}

// Observe gives every map on every node the settling time to come right, and records the seats
// that are still wrong.
func (s *sale) Observe(ctx context.Context, r *scenario.Run) {
	const settles = "map: right once the sale settles"
	b := r.Buyer()
	if b == nil {
		r.Record(history.Check{Name: settles, Status: history.CheckSkipped, Detail: "no users were left for it"})
		return
	}
	defer b.Leave()
	began := s.Now()
	b.Persist()
	for _, node := range s.Nodes() {
		b.Node = node
		for _, a := range s.areas {
			if !s.awaitMap(ctx, b, a, began) {
				r.Record(history.Check{Name: settles, Status: history.CheckUnanswered, Detail: "a map could not be read"})
				return
			}
		}
	}
}

// awaitMap reports whether it could read the map.
func (s *sale) awaitMap(ctx context.Context, b *buyer, a *area, since time.Duration) bool {
	const shownEach, mostFailures = 20, 20
	for failures := 0; failures < mostFailures; {
		var states []seatmap.State
		op := s.readMap(b, a, false, func(shown []seatmap.State) { states = shown })
		wrong := s.ledger.wrong(a, states, since)
		switch {
		case op.Failure == history.Timeout:
			failures += mostFailures / 4
		case !op.OK():
			failures++
		case len(wrong) == 0 || op.Start > since+s.Settings.Settle:
			for _, i := range wrong[:min(len(wrong), shownEach)] {
				s.Sight(op, a.Seats[i].ID, int32(states[i]))
			}
			return true
		}
		if !scenario.Pause(ctx, 100*time.Millisecond) {
			break
		}
	}
	return false
}

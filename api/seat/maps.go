package seat

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/api/contest"
	"flashjudge/api/seat/seatmap"
	"flashjudge/engine"
)

// parsedAreas and parsedMap are kept so that an equal body need not be parsed again.
type (
	parsedAreas struct {
		body      []byte
		available []int64
	}
	parsedMap struct {
		body   []byte
		states []seatmap.State
	}
)

var areaKeys = []string{"id", "price", "seats", "available", "name"}

// areaEntry is one area in /areas.
type areaEntry struct {
	id, price, seats, available int32
	name                        string
}

func readAreaEntry(d *jx.Decoder) (e areaEntry, err error) {
	numbers := [...]*int32{&e.id, &e.price, &e.seats, &e.available}
	err = contest.Object(d, areaKeys, len(areaKeys), func(d *jx.Decoder, key int) (err error) {
		if key < len(numbers) {
			*numbers[key], err = contest.Int32(d)
		} else {
			e.name, err = d.Str()
		}
		return err
	})
	return e, err
}

// readAreas checks /areas against the catalog. The result's Stock is each area's available seats.
func (s *session) readAreas(_ *api.Call, reply *engine.Reply) (result api.Result) {
	if last := s.driver.lastAreas.Load(); last != nil && bytes.Equal(last.body, reply.Body) {
		return api.Result{Stock: last.available}
	}
	areas := s.driver.Catalog.Areas
	listed := make([]bool, len(areas))
	result.Stock = make([]int64, len(areas))
	result.Err = s.ReadList(reply.Body, func(d *jx.Decoder) error {
		e, err := readAreaEntry(d)
		if err == nil && result.Mismatch == nil {
			result.Mismatch = s.driver.noteArea(e, listed, result.Stock)
		}
		return err
	})
	if i := slices.Index(listed, false); i >= 0 && result.Mismatch == nil {
		result.Mismatch = fmt.Errorf("area %d is missing", areas[i].ID)
	}
	if result.Err == nil && result.Mismatch == nil {
		s.driver.lastAreas.Store(&parsedAreas{bytes.Clone(reply.Body), result.Stock})
	}
	return result
}

// noteArea enters an area in listed and available, or returns how it differs from the catalog.
func (d *driver) noteArea(e areaEntry, listed []bool, available []int64) error {
	a := d.areas[e.id]
	if a == nil {
		return fmt.Errorf("area %d is not in the dataset", e.id)
	}
	switch want := &d.Catalog.Areas[a.index]; {
	case listed[a.index]:
		return fmt.Errorf("area %d is listed twice", e.id)
	case e.name != want.Name || e.price != want.Price || int(e.seats) != len(want.Seats):
		return fmt.Errorf("area %d should be %q, with %d seats at %d", e.id, want.Name, len(want.Seats), want.Price)
	case e.available > e.seats:
		return fmt.Errorf("area %d has %d seats available out of %d", e.id, e.available, e.seats)
	}
	listed[a.index] = true
	available[a.index] = int64(e.available)
	return nil
}

// States returns the state of each seat in the last map that a session of this driver read. Equal
// binary maps often give the same slice, which must not be changed.
func States(s api.Session) []seatmap.State { return s.(*session).states }

func (s *session) readMap(call *api.Call, reply *engine.Reply) (result api.Result) {
	a := s.driver.areas[call.Items[0]]
	if a == nil {
		return result // a probe for an area that does not exist
	}
	if call.Verbose {
		s.states, result.Err = a.layout.StatesJSON(nil, reply.Body)
		return result
	}
	if last := a.lastMap.Load(); last != nil && bytes.Equal(last.body, reply.Body) {
		s.states = last.states
		return result
	}
	s.states, result.Err = a.layout.States(nil, reply.Body)
	if result.Err == nil {
		a.lastMap.Store(&parsedMap{bytes.Clone(reply.Body), s.states})
	}
	return result
}

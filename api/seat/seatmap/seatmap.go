// Package seatmap encodes the seats of an area and their states, in the binary form that
// docs/seat-map.md specifies and as JSON.
//
// A binary map is a layout, which never changes, followed by the seats' states.
// Append and Decode handle whole maps. A Layout encodes and checks the layout only once.
package seatmap

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"

	"flashjudge/dataset"
)

// ContentType is the media type of a binary map.
const ContentType = "application/octet-stream"

// MaxSeats is the maximum number of seats in one map. A few bytes can describe any number,
// so this limit, and not the size of the input, bounds a decoder's memory.
const MaxSeats = 1 << 20

// Every error of this package wraps one of these.
var (
	ErrMalformed = errors.New("the seat map does not decode")
	ErrMismatch  = errors.New("the seat map differs from the venue")
)

func malformed(why string) error { return fmt.Errorf("%w: %s", ErrMalformed, why) }

// Map is an area's seats in order of id, and the state of each.
type Map struct {
	Seats  []dataset.Seat
	States []State
}

// Append appends the binary map of seats, which are in order of id and have a state each.
func Append(dst []byte, seats []dataset.Seat, states []State) []byte {
	return appendStates(appendLayout(dst, seats), states)
}

// Decode reads a binary map of any area.
func Decode(data []byte) (Map, error) {
	var m Map
	err := m.Decode(data)
	return m, err
}

// Decode replaces m with a binary map, reusing its memory. After an error, m is undefined.
func (m *Map) Decode(data []byte) (err error) {
	r := reader{data: data}
	m.Seats = r.seats(m.Seats, r.header())
	if r.err != nil {
		return r.err
	}
	m.States, err = readStates(m.States, r.data, len(m.Seats))
	return err
}

// Layout writes and reads the maps of one known area. It is safe for concurrent use.
type Layout struct {
	seats   []dataset.Seat
	encoded []byte
	// checked is the last encoded layout that was verified to match these seats. Another
	// encoder may produce different bytes from ours, but it produces the same ones every time.
	checked atomic.Pointer[[]byte]
}

// NewLayout returns the layout of seats, which are in order of id and must not change afterwards.
func NewLayout(seats []dataset.Seat) *Layout {
	l := &Layout{seats: seats, encoded: appendLayout(nil, seats)}
	l.checked.Store(&l.encoded)
	return l
}

// Append appends the binary map that has these states, one for each seat.
func (l *Layout) Append(dst []byte, states []State) []byte {
	return appendStates(append(dst, l.encoded...), states)
}

// States checks that a binary map shows exactly this layout's seats, and returns their states
// in buf's memory. It allocates only if buf is too small or the layout's bytes are new to it.
func (l *Layout) States(buf []State, data []byte) ([]State, error) {
	rest, ok := bytes.CutPrefix(data, *l.checked.Load())
	if !ok {
		var err error
		if rest, err = l.check(data); err != nil {
			return buf[:0], err
		}
	}
	return readStates(buf, rest, len(l.seats))
}

// check compares the layout at the start of data with the venue, and returns what follows it.
func (l *Layout) check(data []byte) ([]byte, error) {
	r := reader{data: data}
	n := r.header()
	if r.err == nil && n != len(l.seats) {
		return nil, l.wrongCount(n)
	}
	seats := r.seats(nil, n)
	if r.err != nil {
		return nil, r.err
	}
	for i, s := range seats {
		if s != l.seats[i] {
			return nil, wrongSeat(s, l.seats[i])
		}
	}
	layout := bytes.Clone(data[:len(data)-len(r.data)])
	l.checked.Store(&layout)
	return r.data, nil
}

func (l *Layout) wrongCount(n int) error {
	return fmt.Errorf("%w: it has %d seats, and the area has %d", ErrMismatch, n, len(l.seats))
}

func wrongSeat(got, want dataset.Seat) error {
	return fmt.Errorf("%w: it has seat %d at (%d, %d) in place of seat %d at (%d, %d)",
		ErrMismatch, got.ID, got.X, got.Y, want.ID, want.X, want.Y)
}

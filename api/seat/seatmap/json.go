package seatmap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
)

// AppendJSON appends the JSON map that has these states, one for each seat.
func (l *Layout) AppendJSON(dst []byte, states []State) []byte {
	w := jx.Writer{Buf: dst}
	w.ArrStart()
	for i, s := range l.seats {
		if i > 0 {
			w.Comma()
		}
		w.RawStr(`{"id":`)
		w.Int32(s.ID)
		w.RawStr(`,"x":`)
		w.Int32(s.X)
		w.RawStr(`,"y":`)
		w.Int32(s.Y)
		w.RawStr(`,"state":`)
		w.Str(states[i].String())
		w.ObjEnd()
	}
	w.ArrEnd()
	return w.Buf
}

// StatesJSON is States for a JSON map, whose seats and keys may come in any order.
func (l *Layout) StatesJSON(buf []State, data []byte) ([]State, error) {
	const unseen = stateCount
	states := resize(buf, len(l.seats))
	fill(states, unseen)
	n := 0
	var mismatch error
	d := jx.DecodeBytes(data)
	err := d.Arr(func(d *jx.Decoder) error {
		seat, state, err := readSeat(d)
		if err != nil {
			return err
		}
		i, ok := l.find(seat.ID, n)
		switch {
		case !ok || states[i] != unseen:
			mismatch = fmt.Errorf("%w: seat %d is listed twice, or is not in the area", ErrMismatch, seat.ID)
		case seat != l.seats[i]:
			mismatch = wrongSeat(seat, l.seats[i])
		default:
			states[i] = state
			n++
		}
		return mismatch
	})
	switch {
	case mismatch != nil:
		return states[:0], mismatch
	case err != nil || !jx.Valid(data):
		return states[:0], malformed("it is not a JSON list of {id, x, y, state} with a known state each")
	case n < len(l.seats):
		return states[:0], l.wrongCount(n)
	}
	return states, nil
}

// find returns the index of a seat, trying the index likely before a binary search.
func (l *Layout) find(id int32, likely int) (int, bool) {
	if likely < len(l.seats) && l.seats[likely].ID == id {
		return likely, true
	}
	return slices.BinarySearchFunc(l.seats, id, func(s dataset.Seat, id int32) int { return cmp.Compare(s.ID, id) })
}

var errIncomplete = errors.New("a field is missing or out of range")

func readSeat(d *jx.Decoder) (dataset.Seat, State, error) {
	seat, state := dataset.Seat{ID: -1, X: -1, Y: -1}, -1
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "id":
			seat.ID, err = d.Int32()
		case "x":
			seat.X, err = d.Int32()
		case "y":
			seat.Y, err = d.Int32()
		case "state":
			var name []byte
			name, err = d.StrBytes()
			state = slices.Index(stateNames[:], string(name))
		default:
			err = d.Skip()
		}
		return err
	})
	if err == nil && (seat.ID < 0 || seat.X < 0 || seat.Y < 0 || state < 0) {
		err = errIncomplete
	}
	return seat, State(state), err
}

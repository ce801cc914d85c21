package seatmap

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"flashjudge/dataset"
)

// magic starts every map. Its last byte is the format's version.
const magic = "SM\x01"

// A layout is a table of runs of evenly spaced seats, stored column by column in this order.
const (
	colID = iota
	colX
	colY
	colLength
	colStepID
	colStepX
	colStepY
	columnCount
)

type table [columnCount][]int32

var tables = sync.Pool{New: func() any { return new(table) }}

func appendLayout(dst []byte, seats []dataset.Seat) []byte {
	dst = binary.AppendUvarint(append(dst, magic...), uint64(len(seats)))
	if len(seats) == 0 {
		return dst
	}
	t := tables.Get().(*table)
	defer tables.Put(t)
	start := len(dst)
	t.fillWithRuns(seats)
	dst = t.appendTo(dst)
	// With one run per seat, the ids alone would take this much, so that form cannot be shorter.
	if (len(dst)-start)*8 <= len(seats)*bits.Len(uint(len(seats)-1)) {
		return dst
	}
	end := len(dst)
	t.fillWithSeats(seats)
	dst = t.appendTo(dst)
	if len(dst)-end < end-start {
		return append(dst[:start], dst[end:]...)
	}
	return dst[:end]
}

func stepBetween(a, b dataset.Seat) dataset.Seat {
	return dataset.Seat{ID: b.ID - a.ID, X: b.X - a.X, Y: b.Y - a.Y}
}

// runLength counts the seats at the start that are step apart.
func runLength(seats []dataset.Seat, step dataset.Seat) int {
	n := 1
	for n < len(seats) && stepBetween(seats[n-1], seats[n]) == step {
		n++
	}
	return n
}

func (t *table) fillWithRuns(seats []dataset.Seat) {
	for c := range t {
		t[c] = t[c][:0]
	}
	step := dataset.Seat{ID: 1}
	for len(seats) > 0 {
		// Any two seats are evenly spaced, but using the gap across an aisle as a step would
		// widen the step columns. So a new step needs three evenly spaced seats.
		if len(seats) >= 3 && stepBetween(seats[0], seats[1]) == stepBetween(seats[1], seats[2]) {
			step = stepBetween(seats[0], seats[1])
		}
		first, n := seats[0], runLength(seats, step)
		for c, v := range [columnCount]int32{first.ID, first.X, first.Y, int32(n), step.ID, step.X, step.Y} {
			t[c] = append(t[c], v)
		}
		seats = seats[n:]
	}
}

// fillWithSeats makes one run per seat. Only the id, x and y columns then take any bits.
func (t *table) fillWithSeats(seats []dataset.Seat) {
	for c := range t {
		t[c] = resize(t[c], len(seats))
		clear(t[c])
	}
	for i, s := range seats {
		t[colID][i], t[colX][i], t[colY][i], t[colLength][i] = s.ID, s.X, s.Y, 1
	}
}

func (t *table) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(t[colID])))
	lag := t.runsPerRow()
	for _, values := range t {
		dst = appendColumn(dst, values, lag)
	}
	return dst
}

// runsPerRow counts the runs in the first row of seats, which aisles split. It is the best lag when
// rows are alike, because each run then differs by a constant from the run in front of it.
func (t *table) runsPerRow() int {
	for n := 1; n < len(t[colX]) && n <= maxLag; n++ {
		if t[colX][n] == t[colX][0] {
			return n
		}
	}
	return 1
}

func resize[T any](buf []T, n int) []T { return slices.Grow(buf[:0], n)[:n] }

// header reads the magic bytes and returns the number of seats.
func (r *reader) header() int {
	if string(r.take(len(magic))) != magic {
		r.fail("it does not start with the bytes 53 4d 01")
	}
	n := r.uint()
	if n > MaxSeats {
		r.fail("it claims more than 1,048,576 seats")
		return 0
	}
	return int(n)
}

// seats reads the table of an area of n seats into buf's memory.
func (r *reader) seats(buf []dataset.Seat, n int) []dataset.Seat {
	if n == 0 {
		return buf[:0]
	}
	runs := r.uint()
	if runs == 0 || runs > uint64(n) {
		r.fail("it has no runs, or more runs than seats")
		return buf[:0]
	}
	var columns [columnCount]column
	for c := range columns {
		r.column(&columns[c], int(runs))
	}
	if r.err != nil {
		return buf[:0]
	}
	seats, filled := resize(buf, n), 0
	for ; runs > 0 && r.err == nil; runs-- {
		var row [columnCount]int64
		for c := range row {
			row[c] = columns[c].next()
		}
		filled = r.run(seats, filled, &row)
	}
	if filled < n {
		r.fail("its runs hold fewer seats than it claims")
	}
	return seats
}

// run expands one row of the table into seats[filled:], and returns the new number of filled seats.
func (r *reader) run(seats []dataset.Seat, filled int, row *[columnCount]int64) int {
	n := row[colLength]
	if n < 1 || n > int64(len(seats)-filled) {
		r.fail("a run is empty, or goes past the last seat")
		return filled
	}
	for c := colID; c <= colY; c++ {
		first, step := row[c], row[colStepID+c]
		if step != int64(int32(step)) || uint64(first) > math.MaxInt32 || uint64(first+(n-1)*step) > math.MaxInt32 {
			r.fail("an id, a coordinate or a step is out of range")
			return filled
		}
	}
	seat := dataset.Seat{ID: int32(row[colID]), X: int32(row[colX]), Y: int32(row[colY])}
	step := dataset.Seat{ID: int32(row[colStepID]), X: int32(row[colStepX]), Y: int32(row[colStepY])}
	if seat.ID == 0 || filled > 0 && seat.ID <= seats[filled-1].ID || n > 1 && step.ID < 1 {
		r.fail("its ids are not positive and rising")
		return filled
	}
	run := seats[filled : filled+int(n)]
	for i := range run {
		run[i] = seat
		seat = dataset.Seat{ID: seat.ID + step.ID, X: seat.X + step.X, Y: seat.Y + step.Y}
	}
	return filled + len(run)
}

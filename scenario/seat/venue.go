package seat

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"

	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

// venue is the dataset's areas, with what a buyer likes about them.
type venue struct {
	areas  []*area // dearest first
	byID   map[int32]*area
	places map[int32]place
	last   int32
	// kept are the least wanted seats, which the rush leaves to the checks, races and exploration.
	kept []int32
	// soldOnOffer counts the other seats that some map has shown sold.
	soldOnOffer atomic.Int32
	// listing is the last body of /areas that was found right.
	listing atomic.Pointer[knownAreas]
}

type place struct {
	area  *area
	index int
}

type area struct {
	*dataset.Area
	pathID string
	layout *seatmap.Layout
	// best has the seats on offer in the rush, as indexes: from the front, and then from the middle.
	best    []int32
	kept    []bool
	joined  []bool // whether the next seat is beside this one
	sighted []atomic.Bool
	// known is the last binary map that was found right.
	known atomic.Pointer[knownMap]
}

// keptSeats is 3% of a venue, but at least 200 seats and at most a quarter.
func keptSeats(seats int) int { return min(seats/4, max(200, min(seats*3/100, 1200))) }

func newVenue(areas []dataset.Area) *venue {
	v := &venue{byID: map[int32]*area{}, places: map[int32]place{}}
	for i := range areas {
		a := newArea(&areas[i])
		v.areas, v.byID[a.ID] = append(v.areas, a), a
		for j, seat := range a.Seats {
			v.places[seat.ID], v.last = place{a, j}, max(v.last, seat.ID)
		}
	}
	slices.SortStableFunc(v.areas, func(a, b *area) int { return cmp.Compare(b.Price, a.Price) })
	for _, a := range slices.Backward(v.areas) {
		offered := max(0, len(a.best)-(keptSeats(len(v.places))-len(v.kept)))
		for _, i := range a.best[offered:] {
			a.kept[i], v.kept = true, append(v.kept, a.Seats[i].ID)
		}
		a.best = a.best[:offered]
	}
	slices.Sort(v.kept)
	return v
}

func newArea(data *dataset.Area) *area {
	seats := data.Seats
	a := &area{Area: data, pathID: strconv.Itoa(int(data.ID)), layout: seatmap.NewLayout(seats), best: make([]int32, len(seats)),
		kept: make([]bool, len(seats)), joined: make([]bool, len(seats)), sighted: make([]atomic.Bool, len(seats))}
	gap := func(i int) float64 {
		return math.Hypot(float64(seats[i+1].X-seats[i].X), float64(seats[i+1].Y-seats[i].Y))
	}
	var middle float64
	var gaps []float64
	for i, seat := range seats {
		if a.best[i], middle = int32(i), middle+float64(seat.X)/float64(len(seats)); i > 0 {
			gaps = append(gaps, gap(i-1))
		}
	}
	// Seats are side by side if not much further apart than most, which rules out aisles and row ends.
	slices.Sort(gaps)
	for i := range gaps {
		a.joined[i] = gap(i) <= 1.5*gaps[len(gaps)/2]
	}
	slices.SortStableFunc(a.best, func(i, j int32) int {
		return cmp.Or(cmp.Compare(seats[i].Y, seats[j].Y), cmp.Compare(math.Abs(float64(seats[i].X)-middle), math.Abs(float64(seats[j].X)-middle)))
	})
	return a
}

// unknownSeat returns an id that no seat has: if it can, the one just past the last.
func (v *venue) unknownSeat() int32 {
	if v.last == math.MaxInt32 {
		return -1
	}
	return v.last + 1
}

// pickArea favours the first of n areas: each gets a third of the buyers who passed those before it.
func pickArea(r *rand.Rand, n int) int {
	i := 0
	for r.IntN(3) != 0 {
		i++
	}
	return i % n
}

func without(areas []*area, i int) []*area { return slices.Delete(slices.Clone(areas), i, i+1) }

// pick returns free seats side by side, most often near the best. A party that does not fit
// together takes the longest run that is left. It returns zeros if no seat is free.
func (a *area) pick(r *rand.Rand, states []seatmap.State, party int) (seats [4]int32) {
	luck := r.Float64()
	from, first, longest := int(luck*luck*float64(len(a.best))), 0, 0
	for _, part := range [][]int32{a.best[from:], a.best[:from]} {
		for _, at := range part {
			n := 0
			for i := int(at); n < party && states[i] == seatmap.Available && !a.kept[i]; i++ {
				if n++; !a.joined[i] {
					break
				}
			}
			if n > longest {
				if first, longest = int(at), n; n == party {
					break
				}
			}
		}
		if longest == party {
			break
		}
	}
	for i := range longest {
		seats[i] = a.Seats[first+i].ID
	}
	return seats
}

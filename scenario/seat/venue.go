package seat

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

// venue is the dataset's areas, with the order in which buyers prefer their seats.
type venue struct {
	areas   []*area // dearest first
	seatIDs []int32 // sorted
	// heldBack are the least wanted seats, which the rush leaves to the checks, races and exploration.
	heldBack []int32
	// soldInRush counts the other seats that some map has shown sold.
	soldInRush atomic.Int32
}

// area is one area. Its slices are indexed like Seats, except for best.
type area struct {
	*dataset.Area
	index  int     // in the dataset
	asItem []int32 // its id, as a call takes it
	// best has the indexes of the seats that the rush may buy: from the front, and then from the middle.
	best []int32
	// heldBack marks all the others.
	heldBack     []bool
	nextIsBeside []bool
	seenSold     []atomic.Bool
	// lastScanned identifies the last map that was searched for sold seats.
	lastScanned atomic.Pointer[seatmap.State]
}

// seatsToHoldBack is 3% of a venue, but at least 200 seats, and at most 1,200 or a quarter.
func seatsToHoldBack(seats int) int { return min(seats/4, max(200, min(seats*3/100, 1200))) }

func newVenue(areas []dataset.Area, isGone func(seat int32) bool) *venue {
	v := new(venue)
	for i := range areas {
		v.areas = append(v.areas, newArea(&areas[i], i, isGone))
		for _, seat := range areas[i].Seats {
			v.seatIDs = append(v.seatIDs, seat.ID)
		}
	}
	slices.Sort(v.seatIDs)
	slices.SortStableFunc(v.areas, func(a, b *area) int { return cmp.Compare(b.Price, a.Price) })
	toHoldBack := seatsToHoldBack(len(v.seatIDs))
	// One seat in each of the dearest areas is for the check that spans areas. It sells them, so that the
	// rush does not keep looking in areas that seem to have room.
	for _, a := range v.areas[:min(seatapi.HoldLimit-1, len(v.areas)-1, toHoldBack)] {
		v.holdBack(a, 1)
	}
	for _, a := range slices.Backward(v.areas) {
		v.holdBack(a, toHoldBack-len(v.heldBack))
	}
	slices.Sort(v.heldBack)
	return v
}

// holdBack keeps up to n of an area's worst seats out of the rush.
func (v *venue) holdBack(a *area, n int) {
	offered := max(0, len(a.best)-n)
	for _, i := range a.best[offered:] {
		a.heldBack[i] = true
		v.heldBack = append(v.heldBack, a.Seats[i].ID)
	}
	a.best = a.best[:offered]
}

func newArea(data *dataset.Area, index int, isGone func(seat int32) bool) *area {
	seats := data.Seats
	a := &area{
		Area: data, index: index, asItem: []int32{data.ID},
		heldBack: make([]bool, len(seats)), nextIsBeside: make([]bool, len(seats)), seenSold: make([]atomic.Bool, len(seats)),
	}
	var middle float64
	var gaps []float64
	for i, seat := range seats {
		if isGone(seat.ID) {
			a.heldBack[i] = true
			a.seenSold[i].Store(true)
		} else {
			a.best = append(a.best, int32(i))
		}
		middle += float64(seat.X) / float64(len(seats))
		if i > 0 {
			gaps = append(gaps, math.Hypot(float64(seat.X-seats[i-1].X), float64(seat.Y-seats[i-1].Y)))
		}
	}
	// Seats are side by side if they are not much further apart than most. That rules out aisles and row ends.
	sorted := slices.Sorted(slices.Values(gaps))
	for i, gap := range gaps {
		a.nextIsBeside[i] = gap <= 1.5*sorted[len(sorted)/2]
	}
	offCentre := func(i int32) float64 { return math.Abs(float64(seats[i].X) - middle) }
	slices.SortStableFunc(a.best, func(i, j int32) int {
		return cmp.Or(cmp.Compare(seats[i].Y, seats[j].Y), cmp.Compare(offCentre(i), offCentre(j)))
	})
	return a
}

func (v *venue) areaOf(seat int32) *area {
	return v.areas[slices.IndexFunc(v.areas, func(a *area) bool {
		return slices.ContainsFunc(a.Seats, func(s dataset.Seat) bool { return s.ID == seat })
	})]
}

// unknownSeat returns an id that no seat has: if it can, the one just after the last.
func (v *venue) unknownSeat() int32 {
	if last := v.seatIDs[len(v.seatIDs)-1]; last < math.MaxInt32 {
		return last + 1
	}
	return -1
}

// pickArea favours the first of n areas: each gets a third of the buyers who did not choose an earlier one.
func pickArea(r *rand.Rand, n int) int {
	i := 0
	for r.IntN(3) != 0 {
		i++
	}
	return i % n
}

// pick returns n free seats side by side, most often near the best. A party that does not fit
// together takes the longest row of free seats that is left.
func (a *area) pick(r *rand.Rand, states []seatmap.State, party int) (seats [seatapi.HoldLimit]int32, n int) {
	luck := r.Float64()
	from := int(luck * luck * float64(len(a.best)))
	first := 0
	for _, part := range [][]int32{a.best[from:], a.best[:from]} {
		for i := 0; i < len(part) && n < party; i++ {
			if free := a.freeInRow(states, int(part[i]), party); free > n {
				first, n = int(part[i]), free
			}
		}
	}
	for i := range n {
		seats[i] = a.Seats[first+i].ID
	}
	return seats, n
}

// freeInRow counts the free seats side by side from the first, up to a limit.
func (a *area) freeInRow(states []seatmap.State, first, limit int) (n int) {
	for i := first; n < limit && states[i] == seatmap.Available && !a.heldBack[i]; i++ {
		n++
		if !a.nextIsBeside[i] {
			break
		}
	}
	return n
}

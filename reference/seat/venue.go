package seat

import (
	"strconv"

	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

// venue is the part of the sale that never changes. It numbers the seats from 0, area by area, and
// the stores identify a seat by that index.
type venue struct {
	areas     []area
	seats     []seat          // by index
	index     map[int64]int32 // by seat id
	areaIndex map[string]int  // by area id, as written in a path
}

type area struct {
	dataset.Area
	first  int // the index of its first seat
	layout *seatmap.Layout
}

type seat struct {
	id   int32
	area int32 // its index in venue.areas
}

func newVenue(areas []dataset.Area) *venue {
	v := &venue{index: map[int64]int32{}, areaIndex: map[string]int{}}
	for i, a := range areas {
		v.areaIndex[strconv.Itoa(int(a.ID))] = i
		v.areas = append(v.areas, area{a, len(v.seats), seatmap.NewLayout(a.Seats)})
		for _, s := range a.Seats {
			v.index[int64(s.ID)] = int32(len(v.seats))
			v.seats = append(v.seats, seat{s.ID, int32(i)})
		}
	}
	return v
}

func (v *venue) price(index int32) int64 { return int64(v.areas[v.seats[index].area].Price) }

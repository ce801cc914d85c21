package dataset

import (
	"cmp"
	"slices"
)

// groupSeats checks a venue's rows and gathers them into areas. Without an area_id column, areas
// are numbered in the order of their lowest seat ids, so the order of the rows never matters.
func groupSeats(rows []seatRow, o *rowSource) ([]Area, error) {
	if err := checkVenue(rows, o); err != nil {
		return nil, err
	}
	if err := sortByID(rows, o, func(s seatRow) int32 { return s.ID }); err != nil {
		return nil, err
	}
	var areas []Area
	index := map[string]int{}
	for _, s := range rows {
		i, known := index[s.area]
		if !known {
			i = len(areas)
			index[s.area] = i
			areas = append(areas, Area{ID: cmp.Or(s.areaID, int32(i+1)), Name: s.area, Price: s.price})
		}
		areas[i].Seats = append(areas[i].Seats, s.Seat)
	}
	slices.SortFunc(areas, func(a, b Area) int { return cmp.Compare(a.ID, b.ID) })
	return areas, nil
}

func checkVenue(rows []seatRow, o *rowSource) error {
	if i, first := firstDuplicate(rows, func(s seatRow) [2]int32 { return [2]int32{s.X, s.Y} }); i >= 0 {
		return o.errorf(i, "seat %d is in the same place as seat %d (%s); all areas share one x and y coordinate system",
			rows[i].ID, rows[first].ID, o.position(first))
	}
	firstOfName := map[string]int{}
	nameOfID := map[int32]string{}
	for i, s := range rows {
		first, known := firstOfName[s.area]
		if !known {
			if other, taken := nameOfID[s.areaID]; taken && s.areaID != 0 {
				return o.errorf(i, "area %q has the area_id of area %q", s.area, other)
			}
			firstOfName[s.area] = i
			nameOfID[s.areaID] = s.area
			continue
		}
		f := rows[first]
		switch {
		case s.price != f.price:
			return o.errorf(i, "area %q costs %d here and %d on %s; give each price an area of its own",
				s.area, s.price, f.price, o.position(first))
		case s.areaID != f.areaID:
			return o.errorf(i, "area %q has area_id %d here and %d on %s", s.area, s.areaID, f.areaID, o.position(first))
		}
	}
	return nil
}

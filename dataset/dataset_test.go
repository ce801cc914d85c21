package dataset

import (
	"slices"
	"testing"
)

func TestItems(t *testing.T) {
	foods := Catalog{Foods: []Food{{ID: 1, Stock: 7, Price: 3}, {ID: 4, Stock: 0, Price: 9}}}
	if got, want := foods.Items(), []Item{{1, 7, 3}, {4, 0, 9}}; !slices.Equal(got, want) {
		t.Errorf("foods: got %v, want %v", got, want)
	}
	// Seat ids may alternate between areas.
	venue := Catalog{Areas: []Area{
		{ID: 1, Price: 200, Seats: []Seat{{ID: 1}, {ID: 3}}},
		{ID: 2, Price: 80, Seats: []Seat{{ID: 2}}},
	}}
	if got, want := venue.Items(), []Item{{1, 1, 200}, {2, 1, 80}, {3, 1, 200}}; !slices.Equal(got, want) {
		t.Errorf("seats: got %v, want %v", got, want)
	}
}

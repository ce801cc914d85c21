package seat

import (
	"math/rand/v2"
	"slices"
	"testing"

	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

func TestPartiesSitTogetherUntilEverySeatOnOfferIsGone(t *testing.T) {
	v := newVenue(dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: 2500}).Areas)
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for _, a := range v.areas {
		states := make([]seatmap.State, len(a.Seats))
		for seats := a.pick(random, states, 4); seats[0] != 0; seats = a.pick(random, states, 1+random.IntN(4)) {
			first := v.places[seats[0]].index
			for i, id := range seats[:(&hold{Items: seats}).Size()] {
				at := v.places[id].index
				if at != first+i || a.Seats[at].Y != a.Seats[first].Y || states[at] != seatmap.Available || slices.Contains(v.kept, id) {
					t.Fatalf("picked %v", seats)
				}
				states[at] = seatmap.Sold
				taken++
			}
		}
	}
	if taken != 2500-len(v.kept) || len(v.kept) != 200 {
		t.Fatalf("%d taken and %d kept", taken, len(v.kept))
	}
}

func TestAnAisleSeparatesSeats(t *testing.T) {
	a := newArea(&dataset.Area{Seats: []dataset.Seat{{ID: 1, X: 0}, {ID: 2, X: 10}, {ID: 3, X: 20}, {ID: 4, X: 60}, {ID: 5, X: 70}}})
	if got := a.pick(rand.New(rand.NewPCG(1, 2)), make([]seatmap.State, 5), 4); got != [4]int32{1, 2, 3} {
		t.Fatalf("picked %v", got)
	}
}

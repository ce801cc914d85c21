package seat

import (
	"math/rand/v2"
	"slices"
	"testing"

	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

func TestPartiesSitTogetherUntilEverySeatOnOfferIsGone(t *testing.T) {
	v := newVenue(dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: 2500}).Areas, never)
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for _, a := range v.areas {
		states := make([]seatmap.State, len(a.Seats))
		for seats, n := a.pick(random, states, 4); n > 0; seats, n = a.pick(random, states, 1+random.IntN(4)) {
			first := int(seats[0] - a.Seats[0].ID)
			for i, id := range seats[:n] {
				at := int(id - a.Seats[0].ID)
				if at != first+i || a.Seats[at].Y != a.Seats[first].Y || states[at] != seatmap.Available || slices.Contains(v.heldBack, id) {
					t.Fatalf("picked %v", seats)
				}
				states[at] = seatmap.Sold
				taken++
			}
		}
	}
	if taken != 2500-len(v.heldBack) || len(v.heldBack) != 200 {
		t.Fatalf("%d taken and %d held back", taken, len(v.heldBack))
	}
}

func TestAnAisleSeparatesSeats(t *testing.T) {
	a := newArea(&dataset.Area{Seats: []dataset.Seat{{ID: 1, X: 0}, {ID: 2, X: 10}, {ID: 3, X: 20}, {ID: 4, X: 60}, {ID: 5, X: 70}}}, 0, never)
	if got, _ := a.pick(rand.New(rand.NewPCG(1, 2)), make([]seatmap.State, 5), 4); got != [4]int32{1, 2, 3} {
		t.Fatalf("picked %v", got)
	}
}

package dataset

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

// Users load these datasets into their servers once and keep them, so they may never change.
func TestBuiltInDatasetsArePinned(t *testing.T) {
	for scenario, want := range map[string]string{ScenarioFood: "7363dcf051958b40", ScenarioSeat: "a6d180cbe90b3b10"} {
		d, err := Open(t.Context(), "", scenario)
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Hash(); got != want {
			t.Errorf("the %s dataset has hash %s, want %s", scenario, got, want)
		}
		// The hash leaves passwords out.
		if got := d.Users[DefaultUsers-1].Password; got != "42b00df4244e7bb2405cdca4ccb6bbfa" {
			t.Errorf("the last password is %s", got)
		}
	}
}

func TestGeneratedDataFollowsTheContestFormat(t *testing.T) {
	account := regexp.MustCompile(`^[a-z]{5,8} [0-9a-f]{32}$`)
	rapid.Check(t, func(t *rapid.T) {
		users, foods := rapid.IntRange(1, 300).Draw(t, "users"), rapid.IntRange(1, 200).Draw(t, "foods")
		d := Generate(Spec{Users: users, Foods: foods, Seed: rapid.Uint64().Draw(t, "seed")})
		if len(d.Users) != users || len(d.Foods) != foods || d.Users[0] != (User{1, "root", "toor"}) {
			t.Fatalf("%d users from %v, %d foods", len(d.Users), d.Users[0], len(d.Foods))
		}
		for i, u := range d.Users[1:] {
			if int(u.ID) != i+2 || !account.MatchString(u.Name+" "+u.Password) {
				t.Fatalf("user %v", u)
			}
		}
		for i, f := range d.Foods {
			spare := int(f.Stock)*foods - 2*users
			if int(f.ID) != i+1 || f.Price < 3 || f.Price > 30 || spare < 0 || spare >= foods {
				t.Fatalf("food %v", f)
			}
		}
	})
}

func TestNamesAreUniqueAtAnySize(t *testing.T) {
	if stemStride%2 == 0 || stemStride%13 == 0 || MaxUsers > stemCount {
		t.Error("the stems repeat before the limit on users")
	}
	if i, _ := firstDuplicate(Generate(Spec{Users: 200_000}).Users, func(u User) string { return u.Name }); i >= 0 {
		t.Errorf("user %d repeats a name", i+1)
	}
}

func TestGeneratedSeatsDoNotOverlapAndFrontAreasCostMore(t *testing.T) {
	for _, n := range []int{1, 1000, 1001, 3500, DefaultSeats, 60_000} {
		d := Generate(Spec{Scenario: ScenarioSeat, Users: 1, Seats: n})
		var seats []Seat
		for i, a := range d.Areas {
			if i > 0 && (a.Price >= d.Areas[i-1].Price || a.Seats[0].Y < d.Areas[i-1].Seats[0].Y) {
				t.Errorf("of %d seats, area %d is no worse or no cheaper than the one before", n, a.ID)
			}
			seats = append(seats, a.Seats...)
		}
		if i, _ := firstDuplicate(seats, func(s Seat) Seat { return Seat{X: s.X, Y: s.Y} }); i >= 0 || len(seats) != n {
			t.Errorf("asked for %d seats, got %d; the first to overlap is %d", n, len(seats), i)
		}
	}
}

package seatmap

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flashjudge/dataset"
)

// grid returns rows of evenly spaced seats, with an aisle after every block of seats.
func grid(rows, perRow, block int32) []dataset.Seat {
	var seats []dataset.Seat
	for i := range rows * perRow {
		column := i % perRow
		seats = append(seats, dataset.Seat{ID: 70001 + i, X: 500 + 30*column + 45*(column/block), Y: 900 + 40*(i/perRow)})
	}
	return seats
}

// curved returns 1,000 seats on arcs, with gaps in their ids.
func curved() []dataset.Seat {
	var seats []dataset.Seat
	for i := range int32(1000) {
		radius, angle := 900+40*float64(i/40), 0.9+float64(i%40)/30
		seats = append(seats, dataset.Seat{
			ID: 100*(i/40) + i%40 + 1, X: int32(2000 + radius*math.Cos(angle)), Y: int32(radius * math.Sin(angle)),
		})
	}
	return seats
}

func randomStates(n int) []State {
	r := rand.New(rand.NewPCG(1, 2))
	states := make([]State, n)
	for i := range states {
		states[i] = State(r.IntN(3))
	}
	return states
}

// drawMap draws rows of any length, spacing and place, up to the limits of int32.
func drawMap(t *rapid.T) Map {
	var m Map
	reach := rapid.SampledFrom([]int32{3, 1000, math.MaxInt32}).Draw(t, "reach")
	place := rapid.Int32Range(0, reach)
	id := int64(0)
	for range rapid.IntRange(0, 30).Draw(t, "rows") {
		id += int64(rapid.Int32Range(0, reach/16).Draw(t, "gap"))
		x, y := int64(place.Draw(t, "x")), int64(place.Draw(t, "y"))
		step := rapid.SliceOfN(rapid.Int64Range(-40, 40), 3, 3).Draw(t, "step")
		state, mixed := State(rapid.IntRange(0, 2).Draw(t, "state")), rapid.Bool().Draw(t, "mixed")
		for range rapid.IntRange(1, 70).Draw(t, "length") {
			id += max(1, step[0]/16)
			if min(x, y) < 0 || max(id, x, y) > math.MaxInt32 {
				break
			}
			if mixed {
				state = State(rapid.IntRange(0, 2).Draw(t, "state"))
			}
			m.Seats = append(m.Seats, dataset.Seat{ID: int32(id), X: int32(x), Y: int32(y)})
			m.States = append(m.States, state)
			x, y = x+step[1], y+step[2]
		}
	}
	return m
}

func (m *Map) equal(o Map) bool {
	return slices.Equal(m.Seats, o.Seats) && slices.Equal(m.States, o.States)
}

func TestRoundTrip(t *testing.T) {
	var got Map // reused, so that leftovers would show
	rapid.Check(t, func(t *rapid.T) {
		m := drawMap(t)
		data := Append([]byte("kept"), m.Seats, m.States)[4:]
		if err := got.Decode(data); err != nil || !got.equal(m) {
			t.Fatalf("decoded %v, %v", got, err)
		}
		l := NewLayout(m.Seats)
		if again := l.Append(nil, m.States); !bytes.Equal(again, data) {
			t.Fatalf("the layout wrote %x, Append wrote %x", again, data)
		}
		if states, err := l.States(nil, data); err != nil || !slices.Equal(states, m.States) {
			t.Fatalf("states %v, %v", states, err)
		}
		if states, err := l.StatesJSON(nil, l.AppendJSON(nil, m.States)); err != nil || !slices.Equal(states, m.States) {
			t.Fatalf("states from JSON %v, %v", states, err)
		}
		cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
		if _, err := l.States(nil, data[:cut]); !errors.Is(err, ErrMalformed) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	})
}

func TestSizeIsBoundedByOneEntryPerSeat(t *testing.T) {
	const header = 40 // as docs/seat-map.md promises
	rapid.Check(t, func(t *rapid.T) {
		m := drawMap(t)
		entry := 2
		for _, field := range []func(dataset.Seat) int32{
			func(s dataset.Seat) int32 { return s.ID },
			func(s dataset.Seat) int32 { return s.X },
			func(s dataset.Seat) int32 { return s.Y },
		} {
			low, high := int32(math.MaxInt32), int32(0)
			for _, s := range m.Seats {
				low, high = min(low, field(s)), max(high, field(s))
			}
			entry += bits.Len32(uint32(high - low))
		}
		if size, limit := len(Append(nil, m.Seats, m.States)), header+entry*len(m.Seats)/8; size > limit {
			t.Fatalf("%d bytes, limit %d", size, limit)
		}
	})
}

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		name  string
		seats []dataset.Seat
		limit int
	}{
		{"1,000 in rows", grid(25, 40, 40), 300},
		{"1,000 with aisles", grid(25, 40, 15), 330},
		{"10,000 in rows", grid(100, 100, 100), 2700},
		{"10,000 with aisles", grid(100, 100, 30), 2700},
		{"1,000 of the built-in venue", dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 1, Seats: 1000}).Areas[0].Seats, 300},
		{"1,000 on curves", curved(), 4000},
	} {
		size := len(Append(nil, c.seats, randomStates(len(c.seats))))
		t.Logf("%s: %d bytes", c.name, size)
		if size > c.limit {
			t.Errorf("%s: over %d bytes", c.name, c.limit)
		}
	}
}

func TestLayoutOfAnotherEncoder(t *testing.T) {
	seats, states := grid(25, 40, 15), randomStates(1000)
	var plain table
	plain.fillWithSeats(seats)
	data := appendStates(plain.appendTo([]byte(magic+"\xe8\x07")), states)
	l, buf := NewLayout(seats), make([]State, 1000)
	// AllocsPerRun does not count the first call, which checks the layout.
	allocs := testing.AllocsPerRun(10, func() {
		if got, err := l.States(buf, data); err != nil || !slices.Equal(got, states) {
			t.Fatalf("states %v, %v", got, err)
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations for a layout already checked", allocs)
	}
}

func TestAnotherVenueIsAMismatch(t *testing.T) {
	l := NewLayout(grid(2, 5, 5))
	moved, renamed := grid(2, 5, 5), grid(2, 5, 5)
	moved[3].Y++
	renamed[9].ID++
	for _, seats := range [][]dataset.Seat{moved, renamed, grid(1, 5, 5), grid(3, 5, 5), nil} {
		other, states := NewLayout(seats), make([]State, len(seats))
		if _, err := l.States(nil, other.Append(nil, states)); !errors.Is(err, ErrMismatch) {
			t.Errorf("binary %v: %v", seats, err)
		}
		if _, err := l.StatesJSON(nil, other.AppendJSON(nil, states)); !errors.Is(err, ErrMismatch) {
			t.Errorf("JSON %v: %v", seats, err)
		}
	}
}

func TestJSON(t *testing.T) {
	l := NewLayout([]dataset.Seat{{ID: 1, X: 0, Y: 5}, {ID: 2, X: 9, Y: 5}})
	const ours = `[{"id":1,"x":0,"y":5,"state":"held"},{"id":2,"x":9,"y":5,"state":"sold"}]`
	want := []State{Held, Sold}
	if got := l.AppendJSON(nil, want); string(got) != ours {
		t.Errorf("wrote %s", got)
	}
	for text, wantErr := range map[string]error{
		` [ {"state":"sold", "y":5,"row":["B"],"x":9,"id":2}, {"id":1,"x":0,"y":5,"state":"held"} ] `: nil,
		ours + "]":                                     ErrMalformed,
		"null":                                         ErrMalformed,
		strings.Replace(ours, `"x":0,`, "", 1):         ErrMalformed,
		strings.Replace(ours, "held", "gone", 1):       ErrMalformed,
		strings.Replace(ours, `"held"`, "1", 1):        ErrMalformed,
		strings.Replace(ours, `2,"x":9`, `1,"x":0`, 1): ErrMismatch,
	} {
		got, err := l.StatesJSON(nil, []byte(text))
		if !errors.Is(err, wantErr) || err == nil && !slices.Equal(got, want) {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	known := grid(3, 8, 5)
	f.Add(Append(nil, known, randomStates(24)))
	f.Add(Append(nil, curved()[:50], make([]State, 50)))
	l := NewLayout(known)
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if _, knownErr := l.States(nil, data); (knownErr == nil) != (err == nil && slices.Equal(m.Seats, known)) {
			t.Fatalf("Decode says %v, States says %v", err, knownErr)
		}
		if len(m.Seats) > MaxSeats {
			t.Fatalf("%d seats", len(m.Seats))
		}
		if err != nil {
			return
		}
		if again, err := Decode(Append(nil, m.Seats, m.States)); err != nil || !again.equal(m) {
			t.Fatalf("what decoded does not round-trip: %v", err)
		}
	})
}

func FuzzStatesJSON(f *testing.F) {
	l := NewLayout(grid(1, 3, 3))
	f.Add(l.AppendJSON(nil, randomStates(3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if states, err := l.StatesJSON(nil, data); err == nil && (len(states) != 3 || slices.Max(states) > Sold) {
			t.Fatalf("accepted %d", states)
		}
	})
}

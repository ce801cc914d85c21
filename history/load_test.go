package history

import (
	"slices"
	"testing"

	"flashjudge/engine/stall"
)

func TestExtendKeepsStallsAtTheirTimes(t *testing.T) {
	part := func(name string, l Load) Load {
		l.Workers = []Worker{{Name: name, Stalls: stall.List{{Start: 1, End: 3}}}}
		return l
	}
	var whole Load
	whole.Extend(part("a", Load{Start: 110, End: 150}))
	whole.Extend(part("b", Load{Start: 100, End: 150}))
	whole.Extend(part("a", Load{Start: 200, End: 250}))
	for i, want := range []stall.List{{{Start: 111, End: 113}, {Start: 201, End: 203}}, {{Start: 101, End: 103}}} {
		if got := whole.Workers[i].Stalls.Shifted(whole.Start); !slices.Equal(got, want) {
			t.Errorf("worker %d stalled at %v, want %v", i, got, want)
		}
	}
}

package stock

import (
	"slices"
	"testing"
)

func TestEveryShapeOfCartIsThereOnceAndFits(t *testing.T) {
	var names []string
	for _, s := range allShapes(3) {
		names = append(names, s.String())
		for n := 1; n <= len(s); n++ {
			if scarce, other := s[:n].units(true), s[:n].units(false); scarce < 0 || other < 0 || scarce+other > 3 {
				t.Errorf("%s does not fit", s)
			}
		}
	}
	for _, want := range []string{"+3 of it", "+1 of another, +1 of another, +1 of it", "+1 of it, +1 of another, +1 of it", "+3 of it, -1 of it", "+1 of it, -1 of it, +2 of it"} {
		if !slices.Contains(names, want) {
			t.Errorf("%s is missing", want)
		}
	}
	if names[0] != "+1 of it, +1 of it, +1 of it" {
		t.Errorf("a slow server gets %s first", names[0])
	}
	if slices.Sort(names); len(slices.Compact(slices.Clone(names))) != len(names) {
		t.Errorf("some are there twice: %q", names)
	}
}

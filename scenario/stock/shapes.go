package stock

import (
	"fmt"
	"slices"
	"strings"
)

// add is one request to a cart: for the scarce item, or for another.
type add struct {
	scarce bool
	count  int64
}

// shape is a way to fill a cart.
type shape []add

// units returns how many units the cart ends with, of the scarce item or of the other.
func (s shape) units(scarce bool) (n int64) {
	for _, a := range s {
		if a.scarce == scarce {
			n += a.count
		}
	}
	return n
}

func (s shape) removes() bool { return slices.ContainsFunc(s, func(a add) bool { return a.count < 0 }) }

func (s shape) String() string {
	var texts []string
	for _, a := range s {
		which := "of another"
		if a.scarce {
			which = "of it"
		}
		texts = append(texts, fmt.Sprintf("%+d %s", a.count, which))
	}
	return strings.Join(texts, ", ")
}

// allShapes returns every way to put the scarce item in a cart in up to maxUnits requests. Those with no
// removal come first, and of those the longest, as they are the likeliest to be counted wrongly.
func allShapes(maxUnits int64) (shapes []shape) {
	var extend func(s shape)
	extend = func(s shape) {
		if s.units(true) > 0 {
			shapes = append(shapes, s)
		}
		if int64(len(s)) == maxUnits {
			return
		}
		for _, scarce := range []bool{true, false} {
			for count := -s.units(scarce); count <= maxUnits-s.units(true)-s.units(false); count++ {
				if count != 0 {
					extend(append(slices.Clip(s), add{scarce, count}))
				}
			}
		}
	}
	extend(nil)
	slices.SortStableFunc(shapes, func(a, b shape) int {
		switch {
		case a.removes() == b.removes():
			return len(b) - len(a)
		case a.removes():
			return 1
		}
		return -1
	})
	return shapes
}

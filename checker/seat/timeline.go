package seat

import (
	"math"
	"slices"
	"sort"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

const forever = time.Duration(math.MaxInt64 / 2)

// span is the time from the start of a hold's request in which that may have covered its seats.
type span struct {
	hold  *history.Op
	until time.Duration
}

// timeline is the spans of one seat.
type timeline struct {
	spans []span
	// longest[i] has the two of spans[:i+1] that end last, or -1. It is made on first use.
	longest [][2]int32
}

func (t *timeline) index() {
	slices.SortFunc(t.spans, func(a, b span) int { return checker.ByStart(a.hold, b.hold) })
	t.longest = make([][2]int32, len(t.spans))
	two := [2]int32{-1, -1}
	for i, next := range t.spans {
		if two[0] < 0 || next.until > t.spans[two[0]].until {
			two = [2]int32{int32(i), two[0]}
		} else if two[1] < 0 || next.until > t.spans[two[1]].until {
			two[1] = int32(i)
		}
		t.longest[i] = two
	}
}

// last returns, of the spans begun by a moment, the one that ends last, leaving out that of one
// request. Its hold is nil if there is none.
func (t *timeline) last(by time.Duration, but *history.Op) span {
	if t.longest == nil {
		t.index()
	}
	if n := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].hold.Start > by }); n > 0 {
		for _, i := range t.longest[n-1] {
			if i >= 0 && t.spans[i].hold != but {
				return t.spans[i]
			}
		}
	}
	return span{}
}

// covers reports whether anything but one request may have had the seat at some time in a range.
func (t *timeline) covers(from, until time.Duration, but *history.Op) bool {
	last := t.last(until, but)
	return last.hold != nil && last.until >= from
}

// only returns the timeline of the holds for which keep is true.
func (t *timeline) only(keep func(hold *history.Op) bool) timeline {
	return timeline{spans: slices.DeleteFunc(slices.Clone(t.spans), func(s span) bool { return !keep(s.hold) })}
}

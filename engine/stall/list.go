// Package stall measures the times when the judge itself was not running: it was stopped, throttled
// by a CPU quota, or waiting for a core. Such time must not be charged to the server.
package stall

import (
	"slices"
	"sort"
	"time"
)

// MinLong is the minimum length of a long stall. A busy machine or a CPU quota causes
// shorter ones; after a long one, the server may have expired holds or closed idle connections.
const MinLong = 500 * time.Millisecond

// Stall is a period in which the judge, or one of its event loops, did not run.
type Stall struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
}

// Length returns how long the stall lasted.
func (s Stall) Length() time.Duration { return s.End - s.Start }

// List holds stalls in order of time. They do not overlap.
type List []Stall

// Add returns the list with one more stall, merged with any that it overlaps. It may change l.
func (l List) Add(s Stall) List {
	first := l.EndedBy(s.Start)
	last := first
	for ; last < len(l) && l[last].Start < s.End; last++ {
		s = Stall{min(s.Start, l[last].Start), max(s.End, l[last].End)}
	}
	return slices.Replace(l, first, last, s)
}

// EndedBy returns how many of the stalls had ended at the given time.
func (l List) EndedBy(at time.Duration) int {
	return sort.Search(len(l), func(i int) bool { return l[i].End > at })
}

// Between returns how much of the time between from and to was stalled.
func (l List) Between(from, to time.Duration) (stalled time.Duration) {
	for _, s := range l[l.EndedBy(from):] {
		if s.Start >= to {
			break
		}
		stalled += min(s.End, to) - max(s.Start, from)
	}
	return stalled
}

// Shifted returns a copy with every time moved by the offset.
func (l List) Shifted(offset time.Duration) List {
	moved := slices.Clone(l)
	for i, s := range l {
		moved[i] = Stall{s.Start + offset, s.End + offset}
	}
	return moved
}

// Long returns a copy with only the long stalls.
func (l List) Long() List {
	return slices.DeleteFunc(slices.Clone(l), func(s Stall) bool { return s.Length() < MinLong })
}

// Total returns the stalls' combined length, and the length of the longest.
func (l List) Total() (total, longest time.Duration) {
	for _, s := range l {
		total += s.Length()
		longest = max(longest, s.Length())
	}
	return total, longest
}

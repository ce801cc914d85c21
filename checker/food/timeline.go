package food

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

const forever = time.Duration(math.MaxInt64)

// timeline is the sales of one food in order of time, with a running total.
type timeline []step

type step struct {
	at    time.Duration
	total int64
	sale  int32
}

// reading says when a sale counts and for how many units, if it does.
type reading func(sale) (at time.Duration, units int32, counts bool)

// acknowledged is the reading in which the fewest units go, as late as they can.
func acknowledged(s sale) (time.Duration, int32, bool) {
	if s.order == nil || s.least == 0 {
		return 0, 0, false
	}
	return s.order.End, s.least, true
}

// attempted is the reading in which the most units go, as early as they can.
func attempted(s sale) (time.Duration, int32, bool) {
	if s.order == nil {
		return -forever, s.most, true
	}
	return s.order.Start, s.most, true
}

// timeline reads some sales. The result is valid until the next call.
func (r *referee) timeline(sales []int32, read reading) timeline {
	line := slices.Grow(r.line[:0], len(sales))
	for _, i := range sales {
		if at, units, counts := read(r.sales[i]); counts {
			line = append(line, step{at, int64(units), i})
		}
	}
	slices.SortFunc(line, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(line); i++ {
		line[i].total += line[i-1].total
	}
	r.line = line
	return line
}

// before returns the total up to a moment, and not at it.
func (t timeline) before(moment time.Duration) int64 {
	if n := sort.Search(len(t), func(i int) bool { return t[i].at >= moment }); n > 0 {
		return t[n-1].total
	}
	return 0
}

// firstOver returns the first step to take the total over a limit, or the number of steps.
func (t timeline) firstOver(limit int64) int {
	if i := slices.IndexFunc(t, func(s step) bool { return s.total > limit }); i >= 0 {
		return i
	}
	return len(t)
}

package report

import (
	"cmp"
	"slices"
	"time"
)

const (
	scoredWindows = 5 // after the best, which is dropped
	leastWindows  = 8 // in the time that 99% of the orders took
)

// score is the rate of confirmed orders, with what it was made from.
type score struct {
	peak, sustained int
	window          time.Duration
	whole           int // windows that fit in the rush
	// ranked has the whole windows that hold an order, best first. Empty ones are left out, since
	// a few early orders in a long rush make millions of them.
	ranked []window
}

type window struct{ index, orders int }

// scoreRush scores the orders confirmed at the given times, which are in order.
func scoreRush(confirmed []time.Duration, start, end time.Duration) score {
	if len(confirmed) == 0 {
		return score{}
	}
	most := rankOf(len(confirmed), 99)
	took := confirmed[most-1] - start
	s := score{window: min(time.Second, took/leastWindows)}
	if s.window <= 0 {
		return score{}
	}
	s.sustained = perSecond(most, took)
	s.whole = int((end - start) / s.window)
	for _, at := range confirmed {
		index := int((at - start) / s.window)
		if at < start || index >= s.whole {
			continue
		}
		if len(s.ranked) == 0 || s.ranked[len(s.ranked)-1].index != index {
			s.ranked = append(s.ranked, window{index: index})
		}
		s.ranked[len(s.ranked)-1].orders++
	}
	slices.SortStableFunc(s.ranked, func(a, b window) int { return cmp.Compare(b.orders, a.orders) })
	orders := 0
	for _, w := range s.scored() {
		orders += w.orders
	}
	s.peak = perSecond(orders, scoredWindows*s.window)
	return s
}

// scored returns the windows whose mean is the score.
func (s score) scored() []window {
	return s.ranked[min(1, len(s.ranked)):min(1+scoredWindows, len(s.ranked))]
}

// perSecond rounds down.
func perSecond(n int, d time.Duration) int { return int(int64(n) * int64(time.Second) / int64(d)) }

// rankOf returns how many of n values, from the least, make up at least the given percentage.
func rankOf(n, percent int) int { return int((int64(n)*int64(percent) + 99) / 100) }

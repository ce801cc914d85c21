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

// bestOrders returns the number of orders in the window that is dropped.
func (s score) bestOrders() int {
	if len(s.ranked) == 0 {
		return 0
	}
	return s.ranked[0].orders
}

// rateLabel names the measured score. It is no peak where it is below the sustained rate.
func rateLabel(belowSustained bool) string {
	if belowSustained {
		return "rate"
	}
	return "peak"
}

func (r Rush) belowSustained() bool { return r.Peak < r.Sustained }

// scoreBlocks explain a score that is below the sustained rate.
func (r *Report) scoreBlocks() []Block {
	if !r.Rush.belowSustained() {
		return nil
	}
	text := "The measured score is below the sustained rate because it drops the best window, which held " + percent(r.Rush.BestWindowShare) + " of the orders"
	return []Block{{Text: text + when(len(r.Runs) > 0, " in the middle run") + "."}}
}

// scored returns the windows whose mean is the score.
func (s score) scored() []window {
	return s.ranked[min(1, len(s.ranked)):min(1+scoredWindows, len(s.ranked))]
}

// perSecond rounds down.
func perSecond(n int, d time.Duration) int { return int(int64(n) * int64(time.Second) / int64(d)) }

// rankOf returns how many of n values, from the least, make up at least the given percentage.
func rankOf(n, percent int) int { return int((int64(n)*int64(percent) + 99) / 100) }

package report

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/report/traffic"
)

const (
	scoredWindows = 5 // after the best, which is dropped
	minWindows    = 8 // in the time that 99% of the orders took
)

// score is the rate of confirmed orders, and the windows that it comes from.
type score struct {
	peak, sustained int
	window          time.Duration
	dropped         int // the orders in the best window
	whole           int // windows that fit in the rush
	// ranked has the whole windows that hold an order, best first. Empty ones are left out, since
	// a few early orders in a long rush would make millions of them.
	ranked []window
}

type window struct{ index, orders int }

// scoreRush scores the orders confirmed at the given times, which are in order.
func scoreRush(confirmed []time.Duration, start, end time.Duration) score {
	if len(confirmed) == 0 {
		return score{}
	}
	orders99 := traffic.Rank(len(confirmed), 99)
	took := confirmed[orders99-1] - start
	s := score{window: min(time.Second, took/minWindows)}
	if s.window <= 0 {
		return score{}
	}
	s.sustained = perSecond(orders99, took)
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
	for rank, w := range s.ranked {
		if rank == 0 {
			s.dropped = w.orders
		} else if rank <= scoredWindows {
			orders += w.orders
		}
	}
	s.peak = perSecond(orders, scoredWindows*s.window)
	return s
}

// rateLabel names the measured score. It is not called a peak if it is below the sustained rate.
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
	return []Block{{Text: "The measured score is below the sustained rate because it drops the best window, which held " +
		percent(r.Rush.BestWindowShare) + " of the orders" + when(len(r.Runs) > 0, " in the median run") + "."}}
}

// perSecond rounds down.
func perSecond(n int, d time.Duration) int { return int(int64(n) * int64(time.Second) / int64(d)) }

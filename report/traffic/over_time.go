package traffic

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"flashjudge/history"
)

// OverTime describes the requests of a whole run, by the interval in which each was sent.
type OverTime struct {
	Interval time.Duration
	// Requests and Errors are rates, in requests a second. A probe is never an error.
	Requests, Errors []float64
	// P50 and P99 are in milliseconds, to within 2%. They are NaN where nothing was sent.
	P50, P99 []float64
	Phases   []Span // in order of time; a phase may have several
}

// Span is a stretch of time in which most requests belonged to one phase.
type Span struct {
	Phase      history.Phase
	Start, End time.Duration
}

// slotsPerInterval makes the edges of phases finer than the intervals.
const slotsPerInterval = 4

// MeasureOverTime makes two passes over the ops. Its memory does not depend on their number.
func MeasureOverTime(ops []history.Op) OverTime {
	const maxIntervals = 250
	if len(ops) == 0 {
		return OverTime{}
	}
	var last time.Duration
	for i := range ops {
		last = max(last, ops[i].Start)
	}
	o := OverTime{Interval: time.Duration(RoundUp(float64(max(last/maxIntervals+1, time.Millisecond))))}
	intervals := make([]struct {
		requests, errors int
		latencies        histogram
	}, last/o.Interval+1)
	slots, slotLength := make([][history.PhaseCount]int, len(intervals)*slotsPerInterval), o.Interval/slotsPerInterval
	for i := range ops {
		op := &ops[i]
		if op.Reason == history.JudgeLimit {
			continue
		}
		slot := max(op.Start, 0) / slotLength
		slots[slot][op.Phase]++
		in := &intervals[slot/slotsPerInterval]
		in.requests++
		in.latencies.add(op.Latency())
		if op.Probe == 0 && !op.Answered() {
			in.errors++
		}
	}
	for i := range intervals {
		in := &intervals[i]
		o.Requests = append(o.Requests, float64(in.requests)/o.Interval.Seconds())
		o.Errors = append(o.Errors, float64(in.errors)/o.Interval.Seconds())
		o.P50 = append(o.P50, in.latencies.milliseconds(Rank(in.requests, 50)))
		o.P99 = append(o.P99, in.latencies.milliseconds(Rank(in.requests, 99)))
	}
	o.Phases = spansOf(slots, slotLength)
	return o
}

// RoundUp returns the least of ..., 0.5, 1, 2, 5, 10, 20, ... that is at least v, which must be positive.
func RoundUp(v float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= v {
			return factor * power
		}
	}
	return 10 * power
}

// spansOf gives each slot to the phase that sent most in it. An idle gap belongs to a phase only
// if that phase is on both sides of it.
func spansOf(slots [][history.PhaseCount]int, length time.Duration) (spans []Span) {
	for i, sent := range slots {
		most := slices.Max(sent[:])
		if most == 0 {
			continue
		}
		phase, start := history.Phase(slices.Index(sent[:], most)), time.Duration(i)*length
		if len(spans) == 0 || spans[len(spans)-1].Phase != phase {
			spans = append(spans, Span{Phase: phase, Start: start})
		}
		spans[len(spans)-1].End = start + length
	}
	return spans
}

// histogram counts latencies in microseconds, with 1<<precision buckets for each power of two.
type histogram [(32 - precision + 1) << precision]uint32

const precision = 5

func (h *histogram) add(d time.Duration) {
	micros := uint32(min(max(d.Microseconds(), 0), math.MaxUint32))
	shift := max(bits.Len32(micros)-precision-1, 0)
	h[shift<<precision+int(micros>>shift)]++
}

// milliseconds returns the middle of the bucket that holds the latency of a rank, or NaN if h is empty.
func (h *histogram) milliseconds(rank int) float64 {
	for bucket, n := range h {
		rank -= int(n)
		if n > 0 && rank <= 0 {
			shift := max(bucket>>precision-1, 0)
			return Milliseconds(time.Duration(bucket-shift<<precision)<<shift*time.Microsecond + time.Microsecond<<shift/2)
		}
	}
	return math.NaN()
}

package report

import (
	"math"
	"time"
)

// Latency is how long buyers waited, timeouts included. Percentiles are by nearest rank, and exact
// to the microsecond.
type Latency struct {
	Min time.Duration `json:"min_ns"`
	P50 time.Duration `json:"p50_ns"`
	P75 time.Duration `json:"p75_ns"`
	P90 time.Duration `json:"p90_ns"`
	P99 time.Duration `json:"p99_ns"`
	Max time.Duration `json:"max_ns"`
}

// wait is a latency in microseconds, with the slot of the rush that it began in as its low byte.
// One sort then gives the percentiles of the whole rush and of every slot.
type wait uint64

func newWait(d time.Duration, slot int) wait { return wait(max(d, 0)/time.Microsecond)<<8 | wait(slot) }

func (w wait) duration() time.Duration { return time.Duration(w>>8) * time.Microsecond }
func (w wait) slot() uint8             { return uint8(w) }

// sortWaits is a radix sort: linear, and several times quicker than slices.Sort on a run's waits.
func sortWaits(waits, scratch []wait) {
	const bits = 11
	var all wait
	for _, w := range waits {
		all |= w
	}
	from, to := waits, scratch[:len(waits)]
	for shift := 8; all>>shift != 0; shift += bits {
		var next [1 << bits]int
		for _, w := range from {
			next[w>>shift%(1<<bits)]++
		}
		start := 0
		for digit, n := range &next {
			next[digit] = start
			start += n
		}
		for _, w := range from {
			digit := w >> shift % (1 << bits)
			to[next[digit]] = w
			next[digit]++
		}
		from, to = to, from
	}
	copy(waits, from)
}

func latencyOf(sorted []wait) Latency {
	if len(sorted) == 0 {
		return Latency{}
	}
	at := func(percent int) time.Duration { return sorted[rankOf(len(sorted), percent)-1].duration() }
	return Latency{sorted[0].duration(), at(50), at(75), at(90), at(99), at(100)}
}

// course is each step's p99 over the rush, cut into slots by when requests were sent.
type course struct {
	slot  time.Duration
	slots int
	lines []Series // in milliseconds
}

func newCourse(span time.Duration, requests int) course {
	const mostSlots, requestsPerSlot = 60, 100
	slots := min(mostSlots, 1+requests/requestsPerSlot)
	return course{slot: max(span, 0)/time.Duration(slots) + 1, slots: slots}
}

func (c *course) add(step string, sorted []wait) {
	var toGo [math.MaxUint8 + 1]int
	for _, w := range sorted {
		toGo[w.slot()]++
	}
	for slot, n := range &toGo {
		toGo[slot] = rankOf(n, 99)
	}
	p99 := gaps(step, "", c.slots)
	for _, w := range sorted {
		if toGo[w.slot()]--; toGo[w.slot()] == 0 {
			p99.Values[w.slot()] = milliseconds(w.duration())
		}
	}
	c.lines = append(c.lines, p99)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

package traffic

import (
	"math"
	"slices"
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

// Rank returns the position, from 1, of a percentile among n sorted values.
func Rank(n, percentile int) int { return int((int64(n)*int64(percentile) + 99) / 100) }

// Milliseconds returns a duration in milliseconds, with its fraction.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// sample is a latency in microseconds. Its low byte is the interval in which the request was sent,
// so one sort gives the percentiles of the whole rush and of every interval.
type sample uint64

func newSample(d time.Duration, interval int) sample {
	return sample(max(d, 0)/time.Microsecond)<<8 | sample(interval)
}

func (s sample) latency() time.Duration { return time.Duration(s>>8) * time.Microsecond }
func (s sample) interval() uint8        { return uint8(s) }

// sortSamples is a radix sort, which is several times faster than slices.Sort on a run's samples.
func sortSamples(samples, scratch []sample) {
	const bits = 11
	var all sample
	for _, s := range samples {
		all |= s
	}
	from, to := samples, scratch[:len(samples)]
	for shift := 8; all>>shift != 0; shift += bits {
		var next [1 << bits]int
		for _, s := range from {
			next[s>>shift%(1<<bits)]++
		}
		start := 0
		for digit, n := range &next {
			next[digit] = start
			start += n
		}
		for _, s := range from {
			digit := s >> shift % (1 << bits)
			to[next[digit]] = s
			next[digit]++
		}
		from, to = to, from
	}
	copy(samples, from)
}

func latencyOf(sorted []sample) Latency {
	if len(sorted) == 0 {
		return Latency{}
	}
	at := func(percentile int) time.Duration { return sorted[Rank(len(sorted), percentile)-1].latency() }
	return Latency{sorted[0].latency(), at(50), at(75), at(90), at(99), at(100)}
}

func p99ByInterval(sorted []sample, intervals int) []float64 {
	var count, seen [math.MaxUint8 + 1]int
	for _, s := range sorted {
		count[s.interval()]++
	}
	p99s := slices.Repeat([]float64{math.NaN()}, intervals)
	for _, s := range sorted {
		i := s.interval()
		seen[i]++
		if seen[i] == Rank(count[i], 99) {
			p99s[i] = Milliseconds(s.latency())
		}
	}
	return p99s
}

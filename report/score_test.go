package report

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashjudge/checker"
)

// spread returns the times of that many orders in each window from zero, evenly spaced.
func spread(window time.Duration, counts ...int) []time.Duration {
	var times []time.Duration
	for i, n := range counts {
		for j := range n {
			times = append(times, window*time.Duration(i)+window*time.Duration(j)/time.Duration(n))
		}
	}
	return times
}

func TestScore(t *testing.T) {
	for name, c := range map[string]struct {
		confirmed []time.Duration
		end       time.Duration
		peak      int
	}{
		"drops the best second and rounds down": {spread(time.Second, 10, 900, 104, 103, 102, 101, 104, 50, 50, 50), 10 * time.Second, 102},
		"leaves out a window that is not whole": {spread(time.Second, 900, 100, 100, 100, 100, 100, 10, 10, 10, 500), 10*time.Second - 1, 100},
		"counts empty windows":                  {spread(time.Second, 100, 0, 0, 0, 0, 0, 0, 0, 0, 50), 10 * time.Second, 10},
		"shrinks the window of a short rush":    {spread(809*ms, 809), 809 * ms, 1000},
		"no orders":                             {nil, time.Second, 0},
		"one order":                             {[]time.Duration{ms}, time.Second, 0},
		"orders at the very start":              {[]time.Duration{0, 0, 7}, time.Second, 0},
		"early orders in a very long rush":      {spread(809*time.Microsecond, 809), 1000 * time.Hour, 1_000_000},
	} {
		if got := scoreRush(c.confirmed, 0, c.end).peak; got != c.peak {
			t.Errorf("%s: the peak is %d, want %d", name, got, c.peak)
		}
	}
}

func TestStragglersDoNotLowerTheSustainedRate(t *testing.T) {
	confirmed := slices.Concat(spread(time.Second, 989), []time.Duration{time.Second}, slices.Repeat([]time.Duration{time.Minute}, 10))
	if s := scoreRush(confirmed, 0, time.Minute); s.sustained != 990 || s.window != 125*ms {
		t.Errorf("sustained %d with a window of %v, want 990 and 125ms", s.sustained, s.window)
	}
}

func TestScoreAgreesWithItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := time.Duration(rapid.IntRange(0, 5000).Draw(t, "start")) * ms
		var confirmed []time.Duration
		for _, n := range rapid.SliceOfN(rapid.IntRange(50, 20_000), 1, 300).Draw(t, "times") {
			confirmed = append(confirmed, start+time.Duration(n)*ms)
		}
		slices.Sort(confirmed)
		end := confirmed[len(confirmed)-1]

		orders99 := 1
		for orders99*100 < len(confirmed)*99 {
			orders99++
		}
		window := min(time.Second, (confirmed[orders99-1]-start)/8)
		var counts []int
		for from := start; from+window <= end; from += window {
			first, _ := slices.BinarySearch(confirmed, from)
			last, _ := slices.BinarySearch(confirmed, from+window)
			counts = append(counts, last-first)
		}
		slices.Sort(counts)
		slices.Reverse(counts)
		want := time.Duration(counts[1]+counts[2]+counts[3]+counts[4]+counts[5]) * time.Second / (5 * window)
		if got := scoreRush(confirmed, start, end).peak; got != int(want) {
			t.Fatalf("the peak is %d, want %d", got, want)
		}
	})
}

func TestOnlyAFailureZeroesTheScore(t *testing.T) {
	s := foodSale(2000)
	peak := s.report().Rush.Peak
	if peak < 9000 || peak > 11_000 {
		t.Fatalf("10,000 buyers a second peaked at %d", peak)
	}
	for verdict, want := range map[checker.Verdict]int{checker.Pass: peak, checker.Inconclusive: peak, checker.Fail: 0} {
		s.result.Verdict = verdict
		if r := s.report(); r.Score != want || r.Rush.Peak != peak {
			t.Errorf("%s: score %d and peak %d, want %d and %d", verdict, r.Score, r.Rush.Peak, want, peak)
		}
	}
}

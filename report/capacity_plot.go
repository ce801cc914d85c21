package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"flashjudge/report/traffic"

	"github.com/dustin/go-humanize"
)

// Each table, plot and chart in this file shows every trial, warm-ups included.

func (c *Capacity) trialTable() *Table {
	t := NewTable(">#", ">buyers/s", ">for", ">buyers", ">served/s", ">accuracy", "slowest step", ">p99", "result")
	for i, trial := range c.Trials {
		restarted := i > 0 && trial.Restarts > c.Trials[i-1].Restarts
		t.addToned(when(!trial.Passed, Warn), strconv.Itoa(i+1), number(trial.Rate), trial.Length.String(), number(trial.Started),
			number(int(math.Round(trial.Throughput))), percent(trial.Accuracy), trial.Slowest.Name, duration(trial.Slowest.P99),
			when(restarted, "restart, then ")+trial.result())
	}
	return t
}

func (c *Capacity) byRate() []Trial {
	return slices.SortedStableFunc(slices.Values(c.Trials), func(a, b Trial) int { return cmp.Compare(a.Rate, b.Rate) })
}

// plot draws a bar for each trial in text, on a scale of three powers of ten below the limit and one above.
func (c *Capacity) plot() Block {
	const perDecade, limitAt, width = 12, 3 * 12, 4 * 12
	lines := []string{fmt.Sprintf("%9s  %*s", "buyers/s", limitAt+len("limit")/2+1, "limit")}
	for _, t := range c.byRate() {
		n := limitAt + int(math.Ceil(perDecade*math.Log10(float64(t.Slowest.P99+1)/float64(c.P99(t.Slowest.Name)+1))))
		n = max(1, min(n, width))
		bar := []rune(strings.Repeat("█", n) + strings.Repeat(" ", width-n))
		lines = append(lines, fmt.Sprintf("%9s  %s│%s %8s%s", number(t.Rate), string(bar[:limitAt]), string(bar[limitAt:]),
			duration(t.Slowest.P99), when(t.state() != trialPassed, "  "+t.state())+when(t.WarmUp && !t.Passed, ", missed")))
	}
	return Block{Text: "The slowest step's p99, on a logarithmic scale:", Code: lines, TextOnly: true}
}

// latencyChart draws each step's p99 in each trial, in order of rate.
func (c *Capacity) latencyChart() Block {
	const ceiling = 3 // times the limit
	trials := c.byRate()
	top := c.MaxP99
	for _, limit := range c.StepP99 {
		top = max(top, limit)
	}
	chart := Chart{Kind: Lines}
	for i, t := range trials {
		chart.Labels = append(chart.Labels, strings.ReplaceAll(humanize.SIWithDigits(float64(t.Rate), 1, ""), " ", ""))
		for _, s := range t.Steps {
			at := slices.IndexFunc(chart.Series, func(line Series) bool { return line.Name == s.Name })
			if at < 0 {
				at = len(chart.Series)
				chart.Series = append(chart.Series, emptySeries(s.Name, "", len(trials)))
			}
			chart.Series[at].Values[i] = traffic.Milliseconds(min(s.P99, ceiling*top))
		}
	}
	chart.Series = append(chart.Series, Series{"limit", slices.Repeat([]float64{traffic.Milliseconds(c.MaxP99)}, len(trials)), black})
	return Block{Label: "Each step's p99, in ms", Picture: chart,
		Text: "Every trial, in order of buyers a second. Times over " + duration(ceiling*top) + " are drawn at that value."}
}

// trialChart draws each trial's rate in the colour of its result. It also shows the misses that
// have a low p99, such as those of a server that rejects buyers.
func (c *Capacity) trialChart() Block {
	n := len(c.Trials)
	series := []Series{emptySeries(trialPassed, Blue, n), emptySeries(trialMissed, Red, n), emptySeries(trialCold, amber, n), emptySeries(trialWarmUp, Grey, n)}
	chart := Chart{Kind: StackedBars}
	for i, t := range c.Trials {
		chart.Labels = append(chart.Labels, strconv.Itoa(i+1))
		series[slices.IndexFunc(series, func(s Series) bool { return s.Name == t.state() })].Values[i] = float64(t.Rate)
	}
	chart.Series = withValues(series...)
	return Block{Label: "Each trial's rate, in buyers a second", Picture: chart, Text: "Every trial, numbered as in the table."}
}

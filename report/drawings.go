package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/report/traffic"
)

// maxBars keeps a chart readable, and the page small whatever the size of the run.
const maxBars = 100

// timeLabels returns labels for n times that start at zero and are step apart.
func timeLabels(n int, step time.Duration) []string {
	decimals := 0
	for unit := time.Second; unit > step && unit*30 > step*time.Duration(n) && decimals < 6; unit /= 10 {
		decimals++
	}
	labels := make([]string, n)
	for i := range labels {
		labels[i] = fmt.Sprintf("%.*f s", decimals, (step * time.Duration(i)).Seconds())
	}
	return labels
}

// chart shows the rate in each window, and which windows the score is the mean of.
func (s score) chart() []Block {
	if len(s.ranked) == 0 {
		return nil
	}
	perBar := (s.whole + maxBars - 1) / maxBars
	bars := (s.whole + perBar - 1) / perBar
	best, scored, others := emptySeries("best, dropped", amber, bars), emptySeries("the score's windows", Blue, bars), emptySeries("others", pale, bars)
	drawn := make([]bool, bars)
	for rank, w := range s.ranked {
		series := others
		if rank == 0 {
			series = best
		} else if rank <= scoredWindows {
			series = scored
		}
		if bar := w.index / perBar; !drawn[bar] {
			drawn[bar] = true
			series.Values[bar] = float64(w.orders) / s.window.Seconds()
		}
	}
	caption := "Confirmed orders in windows of " + duration(s.window) + ". The score is the mean of the best five, after the very best is dropped."
	if perBar > 1 {
		caption += " Each bar is the best of " + Count(perBar, "window") + "."
	}
	return []Block{{Label: "Orders per second", Text: caption,
		Picture: Chart{StackedBars, timeLabels(bars, s.window*time.Duration(perBar)), withValues(scored, best, others)}}}
}

func (r *Report) latencyCharts() []Block {
	series := func(name, colour string, of func(traffic.Step) time.Duration) Series {
		return Series{name, each(each(r.Steps, of), traffic.Milliseconds), colour}
	}
	blocks := []Block{{Label: "Latency by step, ms", Picture: Chart{Bars, each(r.Steps, func(s traffic.Step) string { return s.Name }), []Series{
		series("p50", Grey, func(s traffic.Step) time.Duration { return s.P50 }),
		series("p90", pale, func(s traffic.Step) time.Duration { return s.P90 }),
		series("p99", Blue, func(s traffic.Step) time.Duration { return s.P99 }),
	}}}}
	var lines []Series
	for i, p99s := range r.traffic.P99s {
		lines = append(lines, Series{Name: r.traffic.Steps[i].Name, Values: p99s})
	}
	if len(lines) == 0 || len(lines[0].Values) < 2 {
		return blocks
	}
	n, interval := len(lines[0].Values), r.traffic.Interval
	return append(blocks, Block{Label: "p99 over time, ms", Text: "Each point covers the requests sent in " + duration(interval) + " of the rush.",
		Picture: Chart{Lines, timeLabels(n, interval), append(lines, r.limitLines(n)...)}})
}

// limitLines returns a horizontal line for each distinct limit on a p99.
func (r *Report) limitLines(points int) []Series {
	var lines []Series
	for _, g := range r.Gates {
		if g.Step != "" && !slices.ContainsFunc(lines, func(s Series) bool { return s.Values[0] == g.Limit }) {
			lines = append(lines, Series{fmt.Sprintf("limit of %v ms", g.Limit), slices.Repeat([]float64{g.Limit}, points), black})
		}
	}
	return lines
}

func (r *Report) errorChart() []Block {
	all := map[string]int{}
	chart := Chart{Kind: StackedBars}
	for i, n := range r.Nodes {
		maps.Copy(all, n.Errors)
		chart.Labels = append(chart.Labels, history.NodeName(i))
	}
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		chart.Series = append(chart.Series, Series{Name: kind, Values: each(r.Nodes, func(n traffic.Node) float64 { return float64(n.Errors[kind]) })})
	}
	if len(all) == 0 {
		return nil
	}
	return []Block{{Label: "Errors by node", Text: "The nodes are in the table's order.", Picture: chart}}
}

// unitsChart shows what became of the units of the rush.
func unitsChart(units checker.UnitsOverTime) []Block {
	if len(units.Held) == 0 {
		return nil
	}
	series := func(name, colour string, counts []int64) Series {
		return Series{name, each(counts, func(n int64) float64 { return float64(n) }), colour}
	}
	last := len(units.Held) - 1
	caption := fmt.Sprintf("From the start of the rush, as the replies tell it, with unpaid orders taken to expire on time. At the end, %s were paid, %s held by unpaid orders and %s free.",
		number(units.Paid[last]), number(units.Held[last]), number(units.Free[last]))
	return []Block{{Label: "Units over time", Text: caption, Picture: Chart{Lines, timeLabels(len(units.Held), units.Step), []Series{
		series("paid", Blue, units.Paid), series("held, unpaid", amber, units.Held), series("free", slate, units.Free),
	}}}}
}

// stockChart compares the units sold with the stock, for the oversold items and an even sample of the rest.
func stockChart(h *history.History, noun string, soldByID map[int32]int64) []Block {
	all := h.Data.Items()
	if len(all) == 0 || len(soldByID) == 0 {
		return nil
	}
	var shown []dataset.Item
	var oversold []string
	stride := (len(all) + maxBars - 1) / maxBars
	for i, item := range all {
		excess := soldByID[item.ID] - int64(item.Stock)
		if excess > 0 {
			oversold = append(oversold, fmt.Sprintf("%s %s by %s", noun, itemName(h, item.ID), number(excess)))
		}
		if i%stride == 0 || (excess > 0 && len(oversold) <= maxBars/2) {
			shown = append(shown, item)
		}
	}
	n := len(shown)
	sold, left := emptySeries("sold", pale, n), emptySeries("left", Grey, n)
	stock, beyond := emptySeries("stock of an oversold "+noun, amber, n), emptySeries("sold beyond it", Red, n)
	for i, item := range shown {
		units, had := float64(max(soldByID[item.ID], 0)), float64(item.Stock)
		if units > had {
			stock.Values[i], beyond.Values[i] = had, units-had
		} else {
			sold.Values[i], left.Values[i] = units, had-units
		}
	}
	caption := "By " + noun + ", over the whole run." +
		when(n < len(all), fmt.Sprintf(" %d of the %s are shown.", n, Count(len(all), noun))) +
		when(oversold != nil, " Oversold: "+FirstFew(oversold)+".")
	labels := each(shown, func(item dataset.Item) string { return itemName(h, item.ID) })
	return []Block{{Label: "Units sold against stock", Text: caption, Picture: Chart{StackedBars, labels, withValues(sold, left, stock, beyond)}}}
}

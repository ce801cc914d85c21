package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"flashjudge/dataset"
)

// mostBars keeps a chart readable, and the page small whatever the size of the run.
const mostBars = 100

// drawings is what only the pictures need.
type drawings struct {
	score   score
	latency course
	goods   dataset.Catalog
	sold    map[int32]int64
}

// timeLabels names n points in time, a step apart from zero.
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

// chart shows the rate in each window, and which of them made the score.
func (s score) chart() []Block {
	if len(s.ranked) == 0 {
		return nil
	}
	perBar := (s.whole + mostBars - 1) / mostBars
	bars := (s.whole + perBar - 1) / perBar
	best, scored, others := gaps("best, dropped", amber, bars), gaps("the score's windows", blue, bars), gaps("others", pale, bars)
	drawn := make([]bool, bars)
	for rank, w := range s.ranked {
		series := others
		if rank == 0 {
			series = best
		} else if rank <= scoredWindows {
			series = scored
		}
		if bar := w.index / perBar; !drawn[bar] {
			drawn[bar], series.Values[bar] = true, float64(w.orders)/s.window.Seconds()
		}
	}
	caption := "Confirmed orders in windows of " + span(s.window) + ". The score is the mean of the five after the best."
	if perBar > 1 {
		caption += " Each bar is the best of " + counted(perBar, "window") + "."
	}
	return []Block{{Label: "Orders per second", Text: caption,
		Picture: Chart{StackedBars, timeLabels(bars, s.window*time.Duration(perBar)), withValues(scored, best, others)}}}
}

func (r *Report) latencyCharts() []Block {
	n := len(r.Steps)
	names := make([]string, n)
	p50, p90, p99 := gaps("p50", grey, n), gaps("p90", pale, n), gaps("p99", blue, n)
	for i, s := range r.Steps {
		names[i] = s.Name
		p50.Values[i], p90.Values[i], p99.Values[i] = milliseconds(s.P50), milliseconds(s.P90), milliseconds(s.P99)
	}
	blocks := []Block{{Label: "Latency by step, ms", Picture: Chart{Bars, names, []Series{p50, p90, p99}}}}
	if c := r.drawings.latency; c.slots > 1 {
		blocks = append(blocks, Block{Label: "p99 over time, ms", Text: "Of the requests sent in each " + span(c.slot) + " of the rush.",
			Picture: Chart{Lines, timeLabels(c.slots, c.slot), slices.Concat(c.lines, r.limitLines(c.slots))}})
	}
	return blocks
}

// limitLines gives a level line for each different limit on a p99.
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
		chart.Labels = append(chart.Labels, fmt.Sprint("node ", i+1))
	}
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		series := Series{Name: kind}
		for _, n := range r.Nodes {
			series.Values = append(series.Values, float64(n.Errors[kind]))
		}
		chart.Series = append(chart.Series, series)
	}
	if len(all) == 0 {
		return nil
	}
	return []Block{{Label: "Errors by node", Text: "The nodes are in the table's order.", Picture: chart}}
}

// stockChart shows the units sold of each food against its stock.
func (d drawings) stockChart() []Block {
	if len(d.goods.Foods) == 0 || len(d.sold) == 0 {
		return nil
	}
	foods, excesses := d.foodsToShow()
	n := len(foods)
	labels := make([]string, n)
	sold, left := gaps("sold", pale, n), gaps("left", grey, n)
	stock, beyond := gaps("stock of an oversold food", amber, n), gaps("sold beyond it", red, n)
	for i, f := range foods {
		labels[i] = fmt.Sprint(f.ID)
		units, had := float64(max(d.sold[f.ID], 0)), float64(f.Stock)
		if units > had {
			stock.Values[i], beyond.Values[i] = had, units-had
		} else {
			sold.Values[i], left.Values[i] = units, had-units
		}
	}
	caption := "By food, over the whole run."
	if n < len(d.goods.Foods) {
		caption += fmt.Sprintf(" %d of the %s foods are shown.", n, count(len(d.goods.Foods)))
	}
	if len(excesses) > 0 {
		caption += " Oversold: " + firstFew(excesses) + "."
	}
	return []Block{{Label: "Units sold against stock", Text: caption,
		Picture: Chart{StackedBars, labels, withValues(sold, left, stock, beyond)}}}
}

// foodsToShow returns the oversold foods among an even sample of the others, and says by how much
// each was oversold.
func (d drawings) foodsToShow() (foods []dataset.Food, excesses []string) {
	stride := (len(d.goods.Foods) + mostBars - 1) / mostBars
	for i, f := range d.goods.Foods {
		excess := d.sold[f.ID] - int64(f.Stock)
		if excess > 0 {
			excesses = append(excesses, fmt.Sprintf("food %d by %s", f.ID, count(excess)))
		}
		if i%stride == 0 || (excess > 0 && len(excesses) <= mostBars/2) {
			foods = append(foods, f)
		}
	}
	return foods, excesses
}

func firstFew(items []string) string {
	const few = 8
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:few], ", ") + " and " + count(len(items)-few) + " more"
}

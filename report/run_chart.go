package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"flashjudge/history"
	"flashjudge/report/traffic"
)

// wholeRunBlocks chart every phase of the run on one time axis.
func wholeRunBlocks(o traffic.OverTime) []Block {
	if len(o.Phases) == 0 {
		return nil
	}
	var phases []LegendKey
	for _, span := range o.Phases {
		if key := phaseKey(span.Phase); !slices.Contains(phases, key) {
			phases = append(phases, key)
		}
	}
	requests, errors := Series{"requests", o.Requests, Blue}, Series{"errors", o.Errors, Red}
	p50, p99 := Series{"p50", o.P50, Blue}, Series{"p99", o.P99, black}
	return []Block{{
		Label: "Requests per second", Wide: true, Picture: runChart{o, linearScale(o.Requests), []Series{requests}, phases},
		Text: "The bands are the phases. Each point covers the requests sent in " + duration(o.Interval) + ".",
	}, {
		Label: "Latency, ms", Wide: true,
		Picture: runChart{o, logScale(slices.Concat(o.P50, o.P99)), []Series{p50, p99}, []LegendKey{{p50.Name, p50.Colour}, {p99.Name, p99.Colour}}},
		Text:    "All steps together, on a logarithmic scale. A gap means that nothing was sent.",
	}, {
		Label: "Errors per second", Wide: true, Picture: runChart{o, linearScale(o.Errors), []Series{errors}, nil},
		Text: when(slices.Max(o.Errors) == 0, "There were none. ") + "Refusals, and probes that were invalid on purpose, are not errors.",
	}}
}

func phaseKey(p history.Phase) LegendKey {
	colours := [history.PhaseCount]string{
		history.Preflight: "#e2e5ea", history.Checks: "#cdeef0", history.Rush: "#fdebb8",
		history.Races: "#fbd9e6", history.AuditPhase: "#d5f0cf", history.Exploration: "#e3dbfb",
	}
	return LegendKey{p.String(), colours[p]}
}

// scale is a vertical axis.
type scale struct {
	ticks  []float64             // from the bottom to the top
	height func(float64) float64 // of a value, from 0 to 1
}

func linearScale(values []float64) scale {
	const maxSteps = 4
	highest := max(slices.Max(values), 1)
	step := traffic.RoundUp(max(highest/maxSteps, 1))
	ticks := []float64{0}
	for ticks[len(ticks)-1] < highest {
		ticks = append(ticks, step*float64(len(ticks)))
	}
	return scale{ticks, func(v float64) float64 { return v / ticks[len(ticks)-1] }}
}

// logScale covers the values with whole powers of ten. At least one value must not be NaN.
func logScale(values []float64) scale {
	values = slices.DeleteFunc(values, math.IsNaN)
	low, high := math.Floor(math.Log10(slices.Min(values))), math.Floor(math.Log10(slices.Max(values)))+1
	var ticks []float64
	for power := low; power <= high; power++ {
		ticks = append(ticks, math.Pow10(int(power)))
	}
	return scale{ticks, func(v float64) float64 { return (math.Log10(v) - low) / (high - low) }}
}

// runChart is a Picture of series over the time of a run, on bands that show the phases. Only its
// lines are SVG, so its text keeps its size at any width.
type runChart struct {
	run    traffic.OverTime
	scale  scale
	series []Series
	legend []LegendKey
}

// mark is a band, a tick or a line of a runChart. At and Size are percentages of the plot.
type mark struct {
	Text, Colour string
	At, Size     float64
}

func (c runChart) Draw() (Drawing, error) {
	const maxTimeTicks = 6
	view := struct {
		Intervals                   int
		Bands, Values, Times, Lines []mark
	}{Intervals: len(c.run.Requests)}
	length := c.run.Interval.Seconds() * float64(view.Intervals)
	for _, span := range c.run.Phases {
		key := phaseKey(span.Phase)
		view.Bands = append(view.Bands, mark{key.Name, key.Colour, 100 * span.Start.Seconds() / length, 100 * (span.End - span.Start).Seconds() / length})
	}
	for _, tick := range c.scale.ticks {
		view.Values = append(view.Values, mark{Text: tickLabel(tick), At: 100 * c.scale.height(tick)})
	}
	for at, step := 0.0, traffic.RoundUp(length/maxTimeTicks); at < length; at += step {
		view.Times = append(view.Times, mark{Text: humanize.Ftoa(at) + " s", At: 100 * at / length})
	}
	for _, s := range c.series {
		view.Lines = append(view.Lines, mark{Text: c.path(s.Values), Colour: s.Colour})
	}
	var body strings.Builder
	err := templates().ExecuteTemplate(&body, "run chart", view)
	return Drawing{c.legend, template.HTML(body.String())}, err
}

// tickLabel keeps a round number short, as in "0.1", "500" and "20k".
func tickLabel(v float64) string {
	if v < 1000 {
		return humanize.Ftoa(v)
	}
	return strings.ReplaceAll(humanize.SI(v, ""), " ", "")
}

// path draws each value as a step one unit wide, so that a value between two gaps is visible too.
func (c runChart) path(values []float64) string {
	var d strings.Builder
	for i, v := range values {
		switch y := 100 * (1 - c.scale.height(v)); {
		case math.IsNaN(v):
		case i == 0 || math.IsNaN(values[i-1]):
			fmt.Fprintf(&d, "M%d %.1fh1", i, y)
		default:
			fmt.Fprintf(&d, "V%.1fh1", y)
		}
	}
	return d.String()
}

package report

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
)

// Chart is a Picture of one or more series over the same labels.
type Chart struct {
	Kind   ChartKind
	Labels []string
	Series []Series
}

// ChartKind is how a chart draws its series.
type ChartKind uint8

// The kinds of chart.
const (
	Lines ChartKind = iota
	Bars
	StackedBars
)

// Series has a value for each label of its chart. NaN is a gap.
type Series struct {
	Name   string
	Values []float64
	Colour string // as in "#2563eb"; empty for the next colour of the palette
}

// The colours of pictures.
const (
	Blue  = "#2563eb"
	Grey  = "#d5dae1"
	Red   = "#dc2626"
	pale  = "#93b4f2"
	amber = "#e69500"
	slate = "#5b6675"
	black = "#1b2430"
)

var palette = []string{Blue, amber, "#0d9488", "#9333ea", "#db2777", "#65a30d", "#38bdf8", "#92400e", slate, Red}

// Draw implements Picture.
func (c Chart) Draw() (Drawing, error) {
	var legend []LegendKey
	for i, s := range c.Series {
		legend = append(legend, LegendKey{s.Name, cmp.Or(s.Colour, palette[i%len(palette)])})
	}
	colours := each(legend, func(key LegendKey) charts.Color { return charts.ColorFromHex(key.Colour) })
	svg, err := c.svg(each(c.Series, func(s Series) []float64 { return each(s.Values, nullForNaN) }), colours)
	if err != nil {
		return Drawing{}, fmt.Errorf("draw a chart: %w", err)
	}
	// The library escapes the labels. The legend is HTML so that it wraps on a narrow screen.
	return Drawing{legend, template.HTML(svg)}, nil
}

func nullForNaN(v float64) float64 {
	if math.IsNaN(v) {
		return charts.GetNullValue()
	}
	return v
}

func (c Chart) svg(values [][]float64, colours []charts.Color) ([]byte, error) {
	const width, height, minBarWidth = 480, 240, 12
	// The library works in whole pixels and keeps four between bars, so a chart of many bars is
	// drawn larger, and the browser shrinks it.
	zoom := 1
	if c.Kind != Lines {
		zoom += len(c.Labels) * minBarWidth / width
	}
	theme := charts.MakeTheme(charts.ThemeOption{
		AxisStrokeColor: charts.ColorFromHex(Grey), AxisSplitLineColor: charts.ColorFromHex("#eceff3"),
		BackgroundColor: charts.ColorWhite, TextColor: charts.ColorFromHex(slate), SeriesColors: colours,
	})
	font := charts.FontStyle{FontSize: 10.5 * float64(zoom)}
	x := charts.CategoryAxisOption{Labels: each(c.Labels, printable), LabelFontStyle: font, LabelCount: labelsThatFit(c.Labels)}
	y := []charts.ValueAxisOption{{Min: new(0.0), LabelFontStyle: font, LabelCountAdjustment: -2,
		ValueFormatter: func(v float64) string { return humanize.CommafWithDigits(math.Round(v*1000)/1000, 3) }}}
	padding := charts.NewBox(4*zoom, 12*zoom, 8*zoom, 4*zoom)
	p := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width * zoom, Height: height * zoom, Theme: theme})
	var err error
	if c.Kind == Lines {
		err = p.LineChart(charts.LineChartOption{Theme: theme, Padding: padding, XAxis: x, YAxis: y,
			SeriesList: charts.NewSeriesListLine(values), LineStrokeWidth: 1.6, Symbol: c.symbol()})
	} else {
		err = p.BarChart(charts.BarChartOption{Theme: theme, Padding: padding, CategoryAxis: x, ValueAxis: y,
			SeriesList: charts.NewSeriesListBar(values), StackSeries: new(c.Kind == StackedBars), BarSize: 0.8})
	}
	if err != nil {
		return nil, err
	}
	return p.Bytes()
}

// symbol marks the points of a line only where they are few.
func (c Chart) symbol() charts.Symbol {
	if len(c.Labels) > 20 {
		return charts.Symbol{Shape: charts.SymbolNone}
	}
	return charts.Symbol{Shape: charts.SymbolDot, Size: 2.5}
}

// emptySeries returns a series of n values, none of them set.
func emptySeries(name, colour string, n int) Series {
	return Series{name, slices.Repeat([]float64{math.NaN()}, n), colour}
}

// withValues drops the series that are all gaps, so that the legend names only what is drawn.
func withValues(series ...Series) []Series {
	return slices.DeleteFunc(series, func(s Series) bool {
		return !slices.ContainsFunc(s.Values, func(v float64) bool { return !math.IsNaN(v) })
	})
}

// labelsThatFit returns how many labels the axis can show side by side.
func labelsThatFit(labels []string) int {
	const maxLabels, characters, gap = 6, 60, 4
	longest := 0
	for _, label := range labels {
		longest = max(longest, utf8.RuneCountInString(label))
	}
	if len(labels) <= maxLabels*3/2 && len(labels)*longest <= characters {
		return len(labels)
	}
	return min(len(labels), maxLabels, max(2, characters/(longest+gap)))
}

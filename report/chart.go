package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
)

// Picture is a part of a page that only HTML can show. It is drawn when the page is written.
type Picture interface {
	draw() (template.HTML, error)
}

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
	Colour string // as in "#2563eb"; empty for the next of the palette
}

const (
	blue  = "#2563eb"
	pale  = "#93b4f2"
	grey  = "#d5dae1"
	amber = "#e69500"
	red   = "#dc2626"
	slate = "#5b6675"
	black = "#1b2430"
)

var palette = []string{blue, amber, "#0d9488", "#9333ea", "#db2777", "#65a30d", "#38bdf8", "#92400e", slate, red}

func (c Chart) draw() (template.HTML, error) {
	var (
		legend  []legendKey
		colours []charts.Color
		values  [][]float64
	)
	for i, s := range c.Series {
		key := legendKey{s.Name, s.Colour}
		if key.Colour == "" {
			key.Colour = palette[i%len(palette)]
		}
		gapped := slices.Clone(s.Values)
		for j, v := range gapped {
			if math.IsNaN(v) {
				gapped[j] = charts.GetNullValue()
			}
		}
		legend, colours, values = append(legend, key), append(colours, charts.ColorFromHex(key.Colour)), append(values, gapped)
	}
	svg, err := c.svg(values, colours)
	if err != nil {
		return "", fmt.Errorf("draw a chart: %w", err)
	}
	// The library escapes the labels. The legend is HTML so that it wraps on a narrow screen.
	return fragment("chart", legendAnd[template.HTML]{legend, template.HTML(svg)})
}

func (c Chart) svg(values [][]float64, colours []charts.Color) ([]byte, error) {
	const width, height, mostLabels, leastBarSlot = 480, 240, 6, 12
	// The library works in whole pixels and keeps four between bars, so many bars are drawn large,
	// for the browser to shrink.
	zoom := 1
	if c.Kind != Lines {
		zoom += len(c.Labels) * leastBarSlot / width
	}
	theme := charts.MakeTheme(charts.ThemeOption{
		AxisStrokeColor: charts.ColorFromHex(grey), AxisSplitLineColor: charts.ColorFromHex("#eceff3"),
		BackgroundColor: charts.ColorWhite, TextColor: charts.ColorFromHex(slate), SeriesColors: colours,
	})
	font := charts.FontStyle{FontSize: 10.5 * float64(zoom)}
	x := charts.CategoryAxisOption{Labels: each(c.Labels, plain), LabelFontStyle: font, LabelCount: len(c.Labels)}
	if x.LabelCount > mostLabels*3/2 {
		x.LabelCount = mostLabels
	}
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

// gaps returns a series of n values, none of them set.
func gaps(name, colour string, n int) Series {
	return Series{name, slices.Repeat([]float64{math.NaN()}, n), colour}
}

// withValues drops the series that are all gaps, so that the legend names only what is drawn.
func withValues(series ...Series) []Series {
	return slices.DeleteFunc(series, func(s Series) bool {
		return !slices.ContainsFunc(s.Values, func(v float64) bool { return !math.IsNaN(v) })
	})
}

package seat

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"

	"flashjudge/dataset"
	"flashjudge/report"
)

// venue is a Picture of the seats. They are drawn as pixels and not as shapes, so that the size of
// the page is bounded however many there are.
type venue struct {
	areas  []dataset.Area
	sold   map[int32]int64
	marked map[int32]bool
}

// venueImage is a drawn venue, with a ring around each marked seat.
type venueImage struct {
	PNG           template.URL
	Width, Height int
	Rings         []ring
}

type ring struct {
	Seat         int32
	X, Y, Radius int
}

// The colours of a venue's pixels.
const (
	noSeat = iota
	unsoldSeat
	soldSeat
	markedSeat
)

var seatKeys = []report.LegendKey{
	noSeat:     {Colour: "#ffffff"},
	unsoldSeat: {Name: "unsold", Colour: report.Grey},
	soldSeat:   {Name: "sold", Colour: report.Blue},
	markedSeat: {Name: "in a finding", Colour: report.Red},
}

const venueTemplate = `<div class="overlaid" style="max-width:{{.Width}}px"><img src="{{.PNG}}" alt="The plan of the venue">
<svg viewBox="0 0 {{.Width}} {{.Height}}">
{{- range .Rings}}<circle cx="{{.X}}" cy="{{.Y}}" r="{{.Radius}}"><title>seat {{.Seat}}</title></circle>{{end -}}
</svg></div>`

func venueBlock(r *report.Report, areas []dataset.Area, sold map[int32]int64) report.Block {
	v := venue{areas, sold, map[int32]bool{}}
	caption := fmt.Sprintf("The whole run sold %s of %s. The stage is at the top.", report.Count(len(sold), "seat"), humanize.Comma(r.Data.Stock))
	for _, f := range r.Findings {
		for _, id := range f.Items {
			v.marked[id] = true
		}
		if len(f.Items) > 0 {
			caption += fmt.Sprintf(" Marked for %s: %s.", f.Rule, report.FirstFew(f.Items))
		}
	}
	return report.Block{Label: "The venue", Text: caption, Picture: v, Wide: true}
}

// measure returns the rectangle that the seats' corners span, and the usual distance from one seat
// to the next.
func (v venue) measure() (low, high image.Point, pitch int) {
	low = image.Pt(math.MaxInt32, math.MaxInt32)
	var steps []int
	for _, a := range v.areas {
		for i, s := range a.Seats {
			x, y := int(s.X), int(s.Y)
			low = image.Pt(min(low.X, x), min(low.Y, y))
			high = image.Pt(max(high.X, x), max(high.Y, y))
			if i > 0 {
				dx, dy := x-int(a.Seats[i-1].X), y-int(a.Seats[i-1].Y)
				steps = append(steps, max(dx, -dx, dy, -dy))
			}
		}
	}
	if len(steps) == 0 {
		return low, high, 1
	}
	slices.Sort(steps)
	return low, high, max(1, steps[len(steps)/4])
}

// paint returns the seats, and the rings that make the marked ones easy to find.
func (v venue) paint() (*image.Paletted, []ring) {
	const maxSide, maxCell, margin = 1000.0, 24, 14
	low, high, pitch := v.measure()
	size := high.Sub(low)
	cell := min(maxCell, maxSide*float64(pitch)/float64(max(size.X, size.Y)+pitch))
	if cell > 2 {
		cell = math.Floor(cell) // otherwise the gaps between seats are uneven
	}
	pixel := func(n int) int { return margin + int(float64(n)*cell/float64(pitch)) }
	side := max(1, int(cell*0.8))
	colours := make(color.Palette, len(seatKeys))
	for i, key := range seatKeys {
		colours[i] = charts.ColorFromHex(key.Colour)
	}
	img := image.NewPaletted(image.Rect(0, 0, pixel(size.X)+side+margin, pixel(size.Y)+side+margin), colours)
	var rings []ring
	for _, a := range v.areas {
		for _, s := range a.Seats {
			x, y := pixel(int(s.X)-low.X), pixel(int(s.Y)-low.Y)
			colour := uint8(unsoldSeat)
			if v.marked[s.ID] {
				colour = markedSeat
				rings = append(rings, ring{s.ID, x + side/2, y + side/2, max(side, 9)})
			} else if v.sold[s.ID] > 0 {
				colour = soldSeat
			}
			for i := range side * side {
				// Where seats share a pixel, the highest colour wins.
				at := &img.Pix[img.PixOffset(x+i%side, y+i/side)]
				*at = max(*at, colour)
			}
		}
	}
	return img, rings
}

func (v venue) Draw() (report.Drawing, error) {
	img, rings := v.paint()
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, img); err != nil {
		return report.Drawing{}, fmt.Errorf("draw the venue: %w", err)
	}
	legend := seatKeys[unsoldSeat:]
	if len(rings) == 0 {
		legend = seatKeys[unsoldSeat:markedSeat]
	}
	url := template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
	var body strings.Builder
	err := template.Must(template.New("venue").Parse(venueTemplate)).Execute(&body, venueImage{url, img.Rect.Dx(), img.Rect.Dy(), rings})
	return report.Drawing{Legend: legend, Body: template.HTML(body.String())}, err
}

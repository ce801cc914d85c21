package report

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

	"github.com/go-analyze/charts"

	"flashjudge/dataset"
)

// venue is a Picture of the seats. They are pixels and not shapes, so that the page's size has a
// bound whatever their number.
type venue struct {
	areas  []dataset.Area
	sold   map[int32]int64
	marked map[int32]bool
}

// venueImage is a drawn venue, with a ring round each marked seat.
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

var seatKeys = []legendKey{noSeat: {"", "#ffffff"}, unsoldSeat: {"unsold", grey}, soldSeat: {"sold", blue}, markedSeat: {"in a finding", red}}

func (r *Report) venueBlock() []Block {
	seats := r.drawings.goods.SeatCount()
	if seats == 0 {
		return nil
	}
	v := venue{r.drawings.goods.Areas, r.drawings.sold, map[int32]bool{}}
	caption := fmt.Sprintf("%s of %s sold over the whole run. The stage is at the top.", count(len(v.sold)), counted(seats, "seat"))
	for _, f := range r.Findings {
		ids := make([]string, len(f.Items))
		for i, id := range f.Items {
			v.marked[id], ids[i] = true, fmt.Sprint(id)
		}
		if len(ids) > 0 {
			caption += fmt.Sprintf(" Marked for %s: %s.", f.Rule, firstFew(ids))
		}
	}
	return []Block{{Label: "The venue", Text: caption, Picture: v, Wide: true}}
}

// measure returns the rectangle that the seats' corners span, and the usual distance from one seat
// to the next.
func (v venue) measure() (low, high image.Point, pitch int) {
	low = image.Pt(math.MaxInt32, math.MaxInt32)
	var steps []int
	for _, a := range v.areas {
		for i, s := range a.Seats {
			x, y := int(s.X), int(s.Y)
			low, high = image.Pt(min(low.X, x), min(low.Y, y)), image.Pt(max(high.X, x), max(high.Y, y))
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
	const longestSide, largestSeat, margin = 1000.0, 24, 14
	low, high, pitch := v.measure()
	size := high.Sub(low)
	cell := min(largestSeat, longestSide*float64(pitch)/float64(max(size.X, size.Y)+pitch))
	if cell > 2 {
		cell = math.Floor(cell) // or the gaps between seats come out uneven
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
				colour, rings = markedSeat, append(rings, ring{s.ID, x + side/2, y + side/2, max(side, 9)})
			} else if v.sold[s.ID] > 0 {
				colour = soldSeat
			}
			for i := range side * side {
				// Where seats share a pixel, the one that matters most shows.
				at := &img.Pix[img.PixOffset(x+i%side, y+i/side)]
				*at = max(*at, colour)
			}
		}
	}
	return img, rings
}

func (v venue) draw() (template.HTML, error) {
	img, rings := v.paint()
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, img); err != nil {
		return "", fmt.Errorf("draw the venue: %w", err)
	}
	legend := seatKeys[unsoldSeat:]
	if len(rings) == 0 {
		legend = seatKeys[unsoldSeat:markedSeat]
	}
	url := template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
	return fragment("venue", legendAnd[venueImage]{legend, venueImage{url, img.Rect.Dx(), img.Rect.Dy(), rings}})
}

package report

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"flashjudge/dataset"
	"flashjudge/internal/testenv"
)

func TestThePageStaysUnderAMegabyte(t *testing.T) {
	long := foodSale(20_000).troubled("text")
	for i := range long.result.Confirmed { // over 5 hours
		long.result.Confirmed[i] = long.Rush.Start + time.Duration(i)*time.Second
	}
	long.Rush.End = 6 * time.Hour
	for id := range int32(100_000) { // every one oversold
		long.Data.Foods = append(long.Data.Foods, dataset.Food{ID: 101 + id, Stock: 1})
		long.result.Sold[101+id] = 2
	}
	scattered := seatSale(10, 100_000)
	for _, a := range scattered.Data.Areas {
		for i, s := range a.Seats {
			a.Seats[i].X, a.Seats[i].Y = s.ID*7919%100_003*20_000, s.ID*2003%99_991*20_000
		}
	}
	for name, s := range map[string]sale{"long": long, "venue": seatSale(10, 100_000).troubled("text"), "scattered": scattered} {
		if size := len(written(t, s.report().Page().WriteHTML)); size > 1_000_000 {
			t.Errorf("%s: the page takes %d bytes", name, size)
		}
	}
}

func TestTheTimelineKeepsOverlaps(t *testing.T) {
	rows := timeline{{Start: 9000 * ms, End: 9500 * ms}, {Start: 0, End: 2 * ms}, {Start: ms, End: 3 * ms}}.rows()
	first, second, audit := rows[0], rows[1], rows[2]
	if second.Left <= first.Left || second.Left >= first.Left+first.Width || audit.Left <= second.Left+second.Width ||
		first.Width < 20 || audit.Left+audit.Width > 100 {
		t.Errorf("the bars are %+v", rows)
	}
}

func TestTheVenueShowsEachSeatsFate(t *testing.T) {
	seats := []dataset.Seat{{ID: 1, X: 500, Y: 70}, {ID: 2, X: 510, Y: 70}, {ID: 3, X: 520, Y: 70}}
	img, rings := venue{[]dataset.Area{{Seats: seats}}, map[int32]int64{2: 1, 3: 2}, map[int32]bool{3: true}}.paint()
	if len(rings) != 1 || rings[0].Seat != 3 {
		t.Fatalf("the rings are %+v", rings)
	}
	var colours []uint8
	for x := range img.Rect.Dx() {
		colours = append(colours, img.ColorIndexAt(x, rings[0].Y))
	}
	if got, want := slices.Compact(colours), []uint8{noSeat, unsoldSeat, noSeat, soldSeat, noSeat, markedSeat, noSeat}; !slices.Equal(got, want) {
		t.Errorf("the row's colours are %v, want %v", got, want)
	}
}

// seen is what inspection finds in the browser.
type seen struct {
	Text                    string
	Active, Bars, Drawn     int
	Overflows, BrokenImages bool
}

const inspection = `({
	Text: document.body.innerText,
	Active: document.querySelectorAll("script, a, iframe, link, [onerror], img:not([src^='data:'])").length,
	Bars: [...document.querySelectorAll("svg path")].map(p => p.getBoundingClientRect())
		.filter(box => box.width >= 1 && box.width < 8 && box.height > 50).length,
	Drawn: [...document.querySelectorAll("figure > :is(svg, .timeline, .venue)")].filter(e => e.clientHeight > 20).length,
	Overflows: document.documentElement.scrollWidth > innerWidth,
	BrokenImages: [...document.images].some(image => image.naturalWidth == 0),
})`

func TestInChromium(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	defer stop()
	ctx, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	defer stopAllocator()
	ctx, stopBrowser := chromedp.NewContext(ctx)
	defer stopBrowser()

	hostile := hostileTexts[0] + strings.Repeat("unbroken", 40)
	for name, c := range map[string]struct {
		sale           sale
		text           string
		pictures, bars int
	}{
		"a pass":    {foodSale(500), "PASS", 4, 100},
		"a failure": {foodSale(500).troubled(hostile), hostile, 6, 100},
		"seats":     {seatSale(500, 2000).troubled("text"), "gzipped JSON", 6, 0},
	} {
		page := written(t, c.sale.report().Page().WriteHTML)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(page)) }))
		defer server.Close()
		for _, width := range []int64{1280, 360} {
			if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate(server.URL)); err != nil {
				t.Fatal(err)
			}
			got, err := chromedp.Run(ctx, chromedp.Evaluate[seen](inspection))
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(got.Text, c.text) {
				t.Errorf("%s at %d px does not show %q", name, width, c.text)
			}
			if got.Text = ""; got.Active > 0 || got.Overflows || got.BrokenImages || got.Drawn != c.pictures || got.Bars < c.bars {
				t.Errorf("%s at %d px: %+v; want %d pictures and %d thin bars", name, width, got, c.pictures, c.bars)
			}
		}
	}
}

func TestASketchIsForFormatsWithoutPictures(t *testing.T) {
	p := &Page{Lead: []Block{{Code: []string{"███"}, Sketch: true}}}
	if !strings.Contains(written(t, p.WriteText), "███") || strings.Contains(written(t, p.WriteHTML), "███") {
		t.Error("a sketch belongs in the text, and not in HTML")
	}
}

package report_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"flashjudge/api/seat"
	"flashjudge/dataset"
	"flashjudge/internal/testenv"
	"flashjudge/report"
	seatreport "flashjudge/report/seat"
)

func foodReport(problem string) *report.Report {
	h, result := report.Fixture(500, problem)
	return report.Build(h, result, nil)
}

func seatReport() *report.Report {
	h, result := report.Fixture(500, "text")
	h.API = seat.API
	h.Data.Catalog = dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: 2000}).Catalog
	return report.Build(h, result, seatreport.Extend)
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
	Drawn: [...document.querySelectorAll("figure > :is(svg, .timeline, .plot, .overlaid)")].filter(e => e.clientHeight > 20).length,
	Overflows: document.documentElement.scrollWidth > innerWidth ||
		[...document.querySelectorAll(".table")].some(table => table.scrollWidth > table.clientWidth),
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

	hostile := report.HostileText + strings.Repeat("unbroken", 40)
	for name, c := range map[string]struct {
		report         *report.Report
		text           string
		pictures, bars int
	}{
		"a pass":    {foodReport(""), "PASS", 7, 100},
		"a failure": {foodReport(hostile), hostile, 9, 100},
		"seats":     {seatReport(), "gzipped JSON", 9, 0},
	} {
		var page bytes.Buffer
		if err := c.report.Page().WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page.Bytes()) }))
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
			got.Text = "" // too long to print
			if got.Active > 0 || got.Overflows || got.BrokenImages || got.Drawn != c.pictures || got.Bars < c.bars {
				t.Errorf("%s at %d px: %+v; want %d pictures and %d thin bars", name, width, got, c.pictures, c.bars)
			}
		}
	}
}

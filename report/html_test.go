package report

import (
	"strings"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

func TestThePageStaysUnderAMegabyte(t *testing.T) {
	long := foodSale(20_000).withProblems("text")
	for i := range long.result.Confirmed { // over 5 hours
		long.result.Confirmed[i] = long.Rush.Start + time.Duration(i)*time.Second
	}
	long.Rush.End = 6 * time.Hour
	for id := range int32(100_000) { // every one oversold
		long.Data.Foods = append(long.Data.Foods, dataset.Food{ID: 101 + id, Stock: 1})
		long.result.Sold[101+id] = 2
	}
	if size := len(written(t, long.report().Page().WriteHTML)); size > 1_000_000 {
		t.Errorf("the page takes %d bytes", size)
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

func TestHTMLOmitsTextOnlyBlocks(t *testing.T) {
	p := &Page{Lead: []Block{{Code: []string{"███"}, TextOnly: true}}}
	if !strings.Contains(written(t, p.WriteText), "███") || strings.Contains(written(t, p.WriteHTML), "███") {
		t.Error("the block belongs in the text, and not in HTML")
	}
}

func TestARunWithNoRushIsCharted(t *testing.T) {
	s := foodSale(20)
	s.Ops = []history.Op{{End: ms, Phase: history.Checks}, {Start: 10 * time.Second, End: 11 * time.Second, Phase: history.Races, Reason: history.Timeout}}
	page := s.report().Page()
	html := written(t, page.WriteHTML)
	// One request in 50 ms is 20 a second, the top of the scale. Nothing is sent between the two.
	for _, want := range []string{"<b>checks</b>", "<b>races</b>", `d="M0 0.0h1V100.0h1`, `V100.0h1V0.0h1"`, "h1M200 ", ">10 s<"} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if strings.Contains(html, "NaN") || strings.Contains(html, "ZgotmplZ") || strings.Contains(written(t, page.WriteText), "Whole run") {
		t.Error("the charts have an invalid value, or left a title in the text")
	}
}

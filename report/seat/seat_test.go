package seat

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"flashjudge/api/seat"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/report"
)

// seatSale is a run that sold two thirds of a venue, read one map, and has a finding about seat 1.
func seatSale(seats int) (*history.History, *checker.Result) {
	h := &history.History{API: seat.API, Ops: []history.Op{{Phase: history.Rush, Step: seat.Map, Kind: history.Browse, BytesIn: 263}}}
	h.Data.Catalog = dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: seats}).Catalog
	result := &checker.Result{Verdict: checker.Fail, Sold: map[int32]int64{},
		Findings: []checker.Finding{{Rule: checker.DoubleOrder, Severity: checker.Violation, Items: []int32{1}}}}
	random := rand.New(rand.NewPCG(3, 4))
	for _, item := range h.Data.Items() {
		if random.IntN(3) > 0 {
			result.Sold[item.ID] = 1
		}
	}
	return h, result
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestTheReportHasTheSeatSection(t *testing.T) {
	h, result := seatSale(30)
	page := written(t, report.Build(h, result, Extend).Page().WriteHTML)
	for _, want := range []string{"30 seats in random states", "averaged 263 bytes", "Marked for double-order: 1.", "<title>seat 1</title>"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestTheSeatFieldsAreSavedAndLoaded(t *testing.T) {
	h, result := seatSale(1)
	r, dir := report.Build(h, result, Extend), t.TempDir()
	if err := r.Save(dir); err != nil {
		t.Fatal(err)
	}
	loaded, err := report.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	text := written(t, loaded.WriteJSON)
	var got struct {
		Data    struct{ Seats int }
		SeatMap mapSizes `json:"seat_map"`
	}
	err = json.Unmarshal([]byte(text), &got)
	if err != nil || got.Data.Seats != 1 || got.SeatMap.Seats != 1 || text != written(t, r.WriteJSON) {
		t.Errorf("the report came back as %s (%v)", text, err)
	}
}

func TestThePageStaysUnderAMegabyte(t *testing.T) {
	for _, scattered := range []bool{false, true} {
		h, result := seatSale(100_000)
		for _, a := range h.Data.Areas {
			for i, s := range a.Seats {
				if scattered {
					a.Seats[i].X, a.Seats[i].Y = s.ID*7919%100_003*20_000, s.ID*2003%99_991*20_000
				}
			}
		}
		if size := len(written(t, report.Build(h, result, Extend).Page().WriteHTML)); size > 1_000_000 {
			t.Errorf("scattered %v: the page takes %d bytes", scattered, size)
		}
	}
}

func TestTheVenueColoursEachSeatByItsState(t *testing.T) {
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

func BenchmarkHTMLOf100000Seats(b *testing.B) {
	h, result := seatSale(100_000)
	page := report.Build(h, result, Extend).Page()
	b.ReportAllocs()
	for b.Loop() {
		written(b, page.WriteHTML)
	}
}

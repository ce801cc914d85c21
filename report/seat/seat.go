// Package seat adds to the report of a seat sale a picture of the venue, and the size of a seat map
// in each format.
package seat

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"

	"flashjudge/api/seat/seatmap"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/report"
)

// Extend is the report.Extension of the seat sale.
func Extend(h *history.History, result *checker.Result) report.Extra {
	areas, sold := h.Data.Areas, result.Sold
	if len(areas) == 0 {
		return report.Extra{}
	}
	sizes := measureMap(slices.MaxFunc(areas, func(a, b dataset.Area) int { return cmp.Compare(len(a.Seats), len(b.Seats)) }))
	field, _ := json.Marshal(sizes) // numbers always encode
	return report.Extra{Fields: report.Fields{"seat_map": field}, Section: func(r *report.Report) report.Section {
		return report.Section{Title: "Seats", Blocks: append(sizes.blocks(r), venueBlock(r, areas, sold))}
	}}
}

// mapSizes is the size of one area's map in each format.
type mapSizes struct {
	Seats   int `json:"seats"`
	Binary  int `json:"binary_bytes"`
	JSON    int `json:"json_bytes"`
	Gzipped int `json:"gzipped_json_bytes"`
}

// measureMap gives the seats random states, as a sold-out area would favour the binary format.
func measureMap(area dataset.Area) mapSizes {
	random := rand.New(rand.NewPCG(1, 1))
	states := make([]seatmap.State, len(area.Seats))
	for i := range states {
		states[i] = seatmap.State(random.IntN(int(seatmap.Sold) + 1))
	}
	layout := seatmap.NewLayout(area.Seats)
	text := layout.AppendJSON(nil, states)
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, _ = w.Write(text) // writing to a bytes.Buffer cannot fail
	w.Close()
	return mapSizes{len(area.Seats), len(layout.Append(nil, states)), len(text), gzipped.Len()}
}

func (m mapSizes) blocks(r *report.Report) []report.Block {
	t := report.NewTable("format", ">bytes", ">relative size")
	add := func(format string, size int) {
		t.Add(format, humanize.Comma(int64(size)), fmt.Sprintf("%.1fx", float64(size)/float64(m.Binary)))
	}
	add("binary", m.Binary)
	add("gzipped JSON", m.Gzipped)
	add("JSON", m.JSON)
	blocks := []report.Block{{Label: "Seat map", Text: "the largest area, with " + report.Count(m.Seats, "seat") + " in random states.", Table: t}}
	if s := r.Step("map"); s.Requests > 0 {
		blocks = append(blocks, report.Block{Text: "The server's replies with a map averaged " + report.Count(s.BytesIn/int64(s.Requests), "byte") + "."})
	}
	return blocks
}

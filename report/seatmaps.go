package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"

	"flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
)

// SeatMap compares the forms of the largest area's map. The seats' states are drawn at random, as
// a sold-out area would flatter the binary form.
type SeatMap struct {
	Seats        int `json:"seats"`
	BinaryBytes  int `json:"binary_bytes"`
	JSONBytes    int `json:"json_bytes"`
	GzippedBytes int `json:"gzipped_json_bytes"`
}

func seatMapOf(areas []dataset.Area) *SeatMap {
	if len(areas) == 0 {
		return nil
	}
	seats := slices.MaxFunc(areas, func(a, b dataset.Area) int { return cmp.Compare(len(a.Seats), len(b.Seats)) }).Seats
	random := rand.New(rand.NewPCG(1, 1))
	states := make([]seatmap.State, len(seats))
	for i := range states {
		states[i] = seatmap.State(random.IntN(int(seatmap.Sold) + 1))
	}
	layout := seatmap.NewLayout(seats)
	text := layout.AppendJSON(nil, states)
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	_, _ = w.Write(text) // a bytes.Buffer takes every write
	w.Close()
	return &SeatMap{len(seats), len(layout.Append(nil, states)), len(text), gzipped.Len()}
}

func (r *Report) seatBlocks() []Block {
	m := r.SeatMap
	if m == nil {
		return nil
	}
	t := NewTable("form", ">bytes", ">against binary")
	add := func(form string, size int) {
		t.Add(form, count(size), fmt.Sprintf("%.1fx", ratio(size, m.BinaryBytes)))
	}
	add("binary", m.BinaryBytes)
	add("gzipped JSON", m.GzippedBytes)
	add("JSON", m.JSONBytes)
	blocks := []Block{{Label: "Map", Text: "the largest area, " + counted(m.Seats, "seat") + " in random states.", Table: t}}
	for _, s := range r.Steps {
		if s.Name == seat.API.Endpoint(seat.Map).Name && s.Requests > 0 {
			blocks = append(blocks, Block{Text: "The server's maps took " + count(s.BytesIn/int64(s.Requests)) + " bytes a reply on average."})
		}
	}
	return append(blocks, r.venueBlock()...)
}

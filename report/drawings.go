package report

import "flashjudge/internal/dataset"

// drawings is what only the charts need.
type drawings struct {
	score   score
	latency course
	goods   dataset.Goods
	sold    map[int32]int64
}

// Series is a named line or set of bars. NaN is a gap.
type Series struct {
	Name   string
	Values []float64
}

// Picture draws itself for report.html.
type Picture interface{ draw() (string, error) }

// SeatMaps compares the sizes of a venue's maps.
type SeatMaps struct{}

func seatMapsOf([]dataset.Area, map[int32]int64) *SeatMaps { return nil }
func (drawings) orders() []Block                           { return nil }
func (Finding) timeline() []Block                          { return nil }
func (*Report) latencyCharts() []Block                     { return nil }
func (*Report) errorChart() []Block                        { return nil }
func (*Report) salesBlocks() []Block                       { return nil }

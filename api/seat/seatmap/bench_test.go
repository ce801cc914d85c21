package seatmap

import (
	"encoding/json"
	"testing"

	"flashjudge/dataset"
)

type jsonSeat struct {
	dataset.Seat
	State string `json:"state"`
}

// BenchmarkMap compares the codec with encoding/json, on 1,000 seats in random states.
func BenchmarkMap(b *testing.B) {
	b.Run("rows", func(b *testing.B) { benchmarkMap(b, grid(25, 40, 40)) })
	b.Run("aisles", func(b *testing.B) { benchmarkMap(b, grid(25, 40, 15)) })
	b.Run("curves", func(b *testing.B) { benchmarkMap(b, curved()) })
}

func benchmarkMap(b *testing.B, seats []dataset.Seat) {
	l, states := NewLayout(seats), randomStates(len(seats))
	data, text := l.Append(nil, states), l.AppendJSON(nil, states)
	var (
		list []jsonSeat
		m    Map
		buf  []byte
	)
	if err := json.Unmarshal(text, &list); err != nil {
		b.Fatal(err)
	}
	run := func(name string, size int, f func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := f(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(size), "bytes")
		})
	}
	run("encode/json", len(text), func() error { _, err := json.Marshal(list); return err })
	run("encode/whole", len(data), func() error { buf = Append(buf[:0], seats, states); return nil })
	run("encode/states", len(data), func() error { buf = l.Append(buf[:0], states); return nil })
	run("decode/json", len(text), func() error { return json.Unmarshal(text, &list) })
	run("decode/whole", len(data), func() error { return m.Decode(data) })
	run("decode/states", len(data), func() (err error) { m.States, err = l.States(m.States, data); return err })
}

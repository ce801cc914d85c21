package report

import (
	"fmt"
	"io"
	"testing"
)

func BenchmarkBuild(b *testing.B) {
	for _, buyers := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(buyers, " buyers"), func(b *testing.B) {
			s := foodSale(buyers)
			b.ReportAllocs()
			for b.Loop() {
				s.report()
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	food, seat := foodSale(50_000), seatSale(50_000, 100_000).report()
	writers := writersOf(food.report())
	writers["html of 100,000 seats"] = seat.Page().WriteHTML
	writers["vegeta"] = func(w io.Writer) error { return WriteVegeta(w, food.History) }
	for name, write := range writers {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := write(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func writersOf(r *Report) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{
		"text": r.WriteText, "json": r.WriteJSON, "junit": r.WriteJUnit, "markdown": r.Page().WriteMarkdown, "html": r.Page().WriteHTML,
	}
}

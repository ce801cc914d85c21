package report

import (
	"fmt"
	"io"
	"testing"
	"time"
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

func BenchmarkBuildAfterAStall(b *testing.B) {
	s := foodSale(50_000)
	s.Rush.Workers[0].Stalls = stallsEvery(time.Second, 20*ms)
	b.ReportAllocs()
	for b.Loop() {
		s.report()
	}
}

func BenchmarkWrite(b *testing.B) {
	food := foodSale(50_000)
	writers := writersOf(food.report())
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

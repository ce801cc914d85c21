package main

import (
	"fmt"
	"os"
	"slices"

	"flashjudge/report"
)

// sample is one measurement of one candidate.
type sample struct {
	micros    float64 // of CPU for each request or order
	peakBytes int64
}

func newSample(used usage, n int) sample {
	return sample{float64(used.cpu.Microseconds()) / float64(max(1, n)), used.peakBytes}
}

type candidate struct {
	name string
	run  func() (sample, error)
}

// compare measures the candidates in turn, and adds a table that compares each with the first.
func (b *bench) compare(title, unit string, candidates []candidate, notes ...report.Block) error {
	micros, megabytes := make([][]float64, len(candidates)), make([][]float64, len(candidates))
	for round := range b.rounds {
		for i, c := range candidates {
			s, err := c.run()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d: %s, %.1f µs per %s\n", round+1, c.name, s.micros, unit)
			micros[i] = append(micros[i], s.micros)
			megabytes[i] = append(megabytes[i], float64(s.peakBytes)/1e6)
		}
	}
	table := report.NewTable("", ">CPU µs per "+unit, ">"+unit+"s/s per core", ">peak MB", ">× "+candidates[0].name)
	for i, c := range candidates {
		memory := formatRange("%.0f", megabytes[i])
		if slices.Max(megabytes[i]) == 0 {
			memory = ""
		}
		table.Add(c.name, formatRange("%.1f", micros[i]), fmt.Sprintf("%.0f", 1e6/median(micros[i])), memory,
			fmt.Sprintf("%.2f", median(micros[i])/median(micros[0])))
	}
	b.page.Add(title, append([]report.Block{{Table: table}}, notes...)...)
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func formatRange(format string, values []float64) string {
	return fmt.Sprintf(format+" ("+format+"–"+format+")", median(values), slices.Min(values), slices.Max(values))
}

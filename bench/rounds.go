package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"flashjudge/report"
)

// sample is one measurement of one contender.
type sample struct {
	micros    float64 // of CPU for each request or order
	peakBytes int64
}

func per(used usage, n int) sample {
	return sample{float64(used.cpu.Microseconds()) / float64(max(1, n)), used.peakBytes}
}

type contender struct {
	name string
	run  func(context.Context) (sample, error)
}

// compare measures the contenders in turn, and returns a table of them against the first.
func (b *bench) compare(ctx context.Context, unit string, contenders []contender) (*report.Table, error) {
	micros, megabytes := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for round := range b.rounds {
		for i, c := range contenders {
			s, err := c.run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d: %s, %.1f µs per %s\n", round+1, c.name, s.micros, unit)
			micros[i], megabytes[i] = append(micros[i], s.micros), append(megabytes[i], float64(s.peakBytes)/1e6)
		}
	}
	table := report.NewTable("", ">CPU µs per "+unit, ">"+unit+"s/s per core", ">peak MB", ">× "+contenders[0].name)
	for i, c := range contenders {
		memory := spread("%.0f", megabytes[i])
		if slices.Max(megabytes[i]) == 0 {
			memory = ""
		}
		table.Add(c.name, spread("%.1f", micros[i]), fmt.Sprintf("%.0f", 1e6/median(micros[i])), memory,
			fmt.Sprintf("%.2f", median(micros[i])/median(micros[0])))
	}
	return table, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func spread(format string, values []float64) string {
	return fmt.Sprintf(format+" ("+format+"–"+format+")", median(values), slices.Min(values), slices.Max(values))
}

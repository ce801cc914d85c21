package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"flashjudge/report"
)

// compareServers compares the CPU that the nodes and Redis spend on an order, under the judge's rush.
func (b *bench) compareServers(ctx context.Context) error {
	compare := func(title string, setup ...string) error {
		candidates := []candidate{b.server(ctx, "reference", setup, "--reference")}
		for _, app := range b.apps {
			candidates = append(candidates, b.server(ctx, filepath.Base(app), setup, "--app", app))
		}
		return b.compare(title, "order", candidates)
	}
	if err := compare("Servers: one node, keep-alive connections, the reference in memory", "--nodes", "1", "--reuse-connections"); err != nil {
		return err
	}
	return compare("Servers: three nodes on Redis, connections for each buyer", "--nodes", "3")
}

func (b *bench) server(ctx context.Context, name string, setup []string, target ...string) candidate {
	return candidate{name, func() (sample, error) {
		result, _, err := b.runJudge(ctx, "", slices.Concat(setup, target)...)
		if err != nil {
			return sample{}, err
		}
		var used usage
		for _, p := range result.Processes {
			if p.Role != "mysql" {
				used.cpu += p.RushCPU
			}
		}
		return newSample(used, result.Rush.Orders), nil
	}}
}

// measureSteadiness repeats the default run, and follows each with a paced run at half its rate. The
// paced run's latency includes the reference's own, so it is an upper bound on what the judge adds.
func (b *bench) measureSteadiness(ctx context.Context) error {
	judge := func(args ...string) (*report.Report, error) {
		return withReference(ctx, b, func(url string) (*report.Report, error) {
			result, _, err := b.runJudge(ctx, b.loadCores, append(args, "--target", url)...)
			return result, err
		})
	}
	var scores, p99s []float64
	for range b.rounds {
		rush, err := judge()
		if err != nil {
			return err
		}
		paced, err := judge("--rate", fmt.Sprintf("%d/s", rush.Rush.Sustained/2),
			"--duration", fmt.Sprintf("%.2fs", 1.8*float64(rush.Rush.Orders)/float64(rush.Rush.Sustained)))
		if err != nil {
			return err
		}
		worst := 0.0
		for _, step := range paced.Steps {
			if step.Requests >= paced.Rush.Buyers {
				worst = max(worst, step.P99.Seconds()*1e3)
			}
		}
		scores = append(scores, float64(rush.Score))
		p99s = append(p99s, worst)
	}
	deviation := max(slices.Max(scores)/median(scores)-1, 1-slices.Min(scores)/median(scores))
	table := report.NewTable("", ">")
	table.Add("score", formatRange("%.0f", scores))
	table.Add("furthest from the median", fmt.Sprintf("%.1f%%", 100*deviation))
	table.Add("worst step's p99 at half that rate, ms", formatRange("%.2f", p99s))
	b.page.Add("Steadiness", report.Block{Table: table})
	return nil
}

package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"flashjudge/report"
)

// servers compares the CPU that the nodes and Redis spend on an order, under the judge's rush.
func (b *bench) servers(ctx context.Context, page *report.Page) error {
	for _, setup := range []struct {
		title string
		args  []string
	}{
		{"Servers: one node, kept connections, the reference in memory", []string{"--nodes", "1", "--reuse-connections"}},
		{"Servers: three nodes on Redis, connections for each buyer", []string{"--nodes", "3"}},
	} {
		contenders := []contender{b.server("reference", setup.args, "--reference")}
		for _, app := range b.apps {
			contenders = append(contenders, b.server(filepath.Base(app), setup.args, "--app", app))
		}
		table, err := b.compare(ctx, "order", contenders)
		if err != nil {
			return err
		}
		page.Add(setup.title, report.Block{Table: table})
	}
	return nil
}

func (b *bench) server(name string, setup []string, target ...string) contender {
	return contender{name, func(ctx context.Context) (sample, error) {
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
		return per(used, result.Rush.Orders), nil
	}}
}

// steady repeats the default run, and follows each with a paced one at half its rate. The latency
// of that includes the reference's own, so it bounds what the judge adds.
func (b *bench) steady(ctx context.Context, page *report.Page) error {
	var scores, p99s []float64
	for range b.rounds {
		var rush, paced *report.Report
		err := b.withReference(ctx, func(url string) (err error) {
			rush, _, err = b.runJudge(ctx, b.loadCores, "--target", url)
			return err
		})
		if err != nil {
			return err
		}
		err = b.withReference(ctx, func(url string) (err error) {
			paced, _, err = b.runJudge(ctx, b.loadCores, "--target", url, "--rate", fmt.Sprintf("%d/s", rush.Rush.Sustained/2),
				"--duration", fmt.Sprintf("%.2fs", 1.8*float64(rush.Rush.Orders)/float64(rush.Rush.Sustained)))
			return err
		})
		if err != nil {
			return err
		}
		worst := 0.0
		for _, step := range paced.Steps {
			if step.Requests >= paced.Rush.Buyers {
				worst = max(worst, step.P99.Seconds()*1e3)
			}
		}
		scores, p99s = append(scores, float64(rush.Score)), append(p99s, worst)
	}
	off := math.Max(slices.Max(scores)/median(scores)-1, 1-slices.Min(scores)/median(scores))
	table := report.NewTable("", ">")
	table.Add("score", spread("%.0f", scores))
	table.Add("furthest from the median", fmt.Sprintf("%.1f%%", 100*off))
	table.Add("worst step's p99 at half that rate, ms", spread("%.2f", p99s))
	page.Add("Steadiness", report.Block{Table: table})
	return nil
}

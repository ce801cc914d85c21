package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/capacity"
	"flashjudge/report"
	"flashjudge/scenario"
	"flashjudge/scenario/doctor"
)

func doctorCommand() command {
	return command{
		name:    "doctor",
		summary: "check this machine, the nodes and the network before a sale, placing no order",
		examples: `judge doctor --target http://a:8080,http://b:8080,http://c:8080
judge doctor --target https://shop.example.com --scenario seat --expect 50000 --within 30s --json`,
		flags: doctorFlags,
	}
}

func doctorFlags(fs *pflag.FlagSet) action {
	urls := fs.StringSlice("target", nil, "the running nodes: `URL[,URL...]`")
	flags, planned, write := addSaleFlags(fs, time.Second), addDemandFlags(fs), addResultFormat(fs)
	// These shape only a rush.
	for _, name := range []string{"seed", "reuse-connections", "engine"} {
		fs.Lookup(name).Hidden = true
	}
	return func(ctx context.Context, std streams, _ []string) (int, error) {
		if !fs.Changed("target") {
			return 0, errors.New("say which nodes to check with --target URL[,URL...]")
		}
		demand, err := planned.demand()
		if err != nil {
			return 0, err
		}
		if demand == nil {
			demand = &capacity.Demand{Buyers: flags.settings.Concurrency, Within: time.Second}
		}
		result, err := examine(ctx, flags, *urls, *demand)
		if err != nil {
			return 0, err
		}
		return result.ExitCode(), write(std.out, result)
	}
}

func examine(ctx context.Context, flags *saleFlags, urls []string, demand capacity.Demand) (*report.Checklist, error) {
	sale, config, err := flags.config()
	if err != nil {
		return nil, err
	}
	if config.Data, err = flags.openData(ctx); err != nil {
		return nil, err
	}
	config.Settings.Targets = urls
	run, err := scenario.NewRun(config)
	if err != nil {
		return nil, err
	}
	lines, err := doctor.Examine(ctx, run, demand, config.Wait)
	return report.NewChecklist(sale.name, lines), err
}

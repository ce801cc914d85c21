package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"flashjudge/report"
)

func rankCommand() command {
	return command{
		name: "rank", args: "DIR...", summary: "rank saved runs by score, and by accuracy among scores within 10",
		examples: `
judge rank judge-results/*
judge rank --format html entries/* > leaderboard.html`,
		flags: rankFlags,
	}
}

func rankFlags(fs *pflag.FlagSet) action {
	format := addFormatFlag(fs, "text", "json", "csv", "markdown", "html")
	return func(_ context.Context, std streams, dirs []string) (int, error) {
		if len(dirs) == 0 {
			return 0, errors.New("name the folders of the runs to rank, as in `judge rank judge-results/*`")
		}
		var entries []report.Entry
		for _, dir := range dirs {
			if err := refuseUnfinished(dir); err != nil {
				fmt.Fprintf(std.err, "Not ranked: %v\n", err)
				continue
			}
			r, err := report.Load(dir)
			if err != nil {
				return 0, err
			}
			entries = append(entries, r.Entry(dir))
		}
		if entries == nil {
			return 0, errors.New("none of the folders holds a finished run")
		}
		board, err := report.Rank(entries)
		if err != nil {
			return 0, err
		}
		writers := pageWriters(board.Page())
		writers["json"], writers["csv"] = board.WriteJSON, board.WriteCSV
		return exitPassed, writers[format.chosen](std.out)
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"flashjudge/dataset"
)

func dataCommand() command {
	return command{
		name:    "data",
		summary: "generate, convert or check a dataset",
		examples: `
judge data --to data                               # the built-in dataset, as CSV files
judge data --users 500000 --seed 7 --to big.sql    # stock grows with the users
judge data --scenario seat --seats 2000 --to venue
judge data --data dump.sql --to mysql --force      # convert, into the database of the DB_* variables
judge data --data data                             # only check it`,
		flags: dataFlags,
	}
}

// dataJob is what `judge data` was asked to do.
type dataJob struct {
	spec         dataset.Spec
	source, dest string
	force        bool
}

func dataFlags(fs *pflag.FlagSet) action {
	var job dataJob
	fs.StringVar(&job.dest, "to", "", "write to `DEST`: a folder (CSV), a .sql file, a mysql:// URL, or the word mysql for the DB_* variables")
	fs.BoolVar(&job.force, "force", false, "replace data that is already there")
	fs.StringVar(&job.source, "data", "", "read `SOURCE`, in any form that --to takes, instead of generating")
	addScenarioFlag(fs, &job.spec.Scenario)
	fs.IntVar(&job.spec.Users, "users", dataset.DefaultUsers, "`N` users, the administrator among them")
	fs.IntVar(&job.spec.Foods, "foods", dataset.DefaultFoods, "`N` foods")
	fs.IntVar(&job.spec.Stock, "stock", 0, "`N` units of each food (default: two for each user, shared among the foods)")
	fs.IntVar(&job.spec.Seats, "seats", dataset.DefaultSeats, "`N` seats, in areas of 1,000")
	fs.Uint64Var(&job.spec.Seed, "seed", 0, "another `N` gives other names, passwords and food prices (default 0, the built-in dataset's)")
	return func(ctx context.Context, std streams, _ []string) (int, error) {
		if err := job.check(fs); err != nil {
			return 0, err
		}
		return exitPassed, job.run(ctx, std)
	}
}

// check refuses flags that would otherwise be ignored in silence.
func (j *dataJob) check(fs *pflag.FlagSet) error {
	switch {
	case fs.Changed("data") && j.source == "":
		return errors.New("--data is empty")
	case j.dest == "" && (j.source == "" || fs.Changed("to")):
		return errors.New("say where to write with --to: a folder, a .sql file, a mysql:// URL or the word mysql")
	}
	if err := j.spec.Validate(); err != nil {
		return err
	}
	onlyFor := map[string]string{"foods": dataset.ScenarioFood, "stock": dataset.ScenarioFood, "seats": dataset.ScenarioSeat}
	for _, name := range []string{"users", "foods", "stock", "seats", "seed"} {
		switch scenario := onlyFor[name]; {
		case !fs.Changed(name):
		case j.source != "":
			return fmt.Errorf("--%s shapes generated data, and --data reads data as it is; leave one out", name)
		case scenario != "" && scenario != j.spec.Scenario:
			return fmt.Errorf("--%s needs --scenario %s", name, scenario)
		case name != "seed" && fs.Lookup(name).Value.String() == "0":
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	return nil
}

func (j *dataJob) run(ctx context.Context, std streams) error {
	d, err := j.load(ctx)
	if err != nil {
		return err
	}
	if j.dest == "" {
		fmt.Fprintf(std.out, "%s holds %s\n", dataset.Describe(j.source), describeData(d))
		return nil
	}
	switch err := d.Save(ctx, j.dest, j.force); {
	case errors.Is(err, dataset.ErrExists):
		return fmt.Errorf("%w; add --force to replace it", err)
	case err != nil:
		return err
	}
	fmt.Fprintf(std.out, "Wrote %s to %s\n", describeData(d), dataset.Describe(j.dest))
	return nil
}

func (j *dataJob) load(ctx context.Context) (*dataset.Dataset, error) {
	if j.source == "" {
		return dataset.Generate(j.spec), nil
	}
	return dataset.Open(ctx, j.source, j.spec.Scenario)
}

func describeData(d *dataset.Dataset) string {
	count := func(n int64, noun string) string {
		return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
	}
	parts := []string{count(int64(len(d.Users)), "user"), "and"}
	if len(d.Areas) > 0 {
		parts = append(parts, count(int64(d.SeatCount()), "seat"), "in", count(int64(len(d.Areas)), "area"))
	} else {
		var units int64
		for _, f := range d.Foods {
			units += int64(f.Stock)
		}
		parts = append(parts, count(units, "unit"), "of", count(int64(len(d.Foods)), "food"))
	}
	return fmt.Sprintf("%s (hash %s)", strings.Join(parts, " "), d.Hash())
}

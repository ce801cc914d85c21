package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flashjudge/dataset"
	"flashjudge/internal/sales"
)

func dataCommand() *cobra.Command {
	var job dataJob
	cmd := &cobra.Command{
		Use: "data", Short: "Generate, convert or check a dataset", Args: onlyFlags, RunE: job.run,
		Example: fmt.Sprintf(`  judge data --to data                               # the built-in dataset, as CSV files
  judge data --users 500000 --seed 7 --to big.sql    # stock grows with the users
  judge data --scenario %s --%s 2000 --to small
  judge data --data dump.sql --to mysql --force      # convert, into the database of the DB_* variables
  judge data --data data                             # only check it`, sales.All[1].Name, sales.All[1].Sizes[0].Flag),
	}
	fs := cmd.Flags()
	fs.StringVar(&job.dest, "to", "", "write to `DEST`: a folder (CSV), a .sql file, a mysql:// URL, or the word mysql for the DB_* variables")
	fs.BoolVar(&job.force, "force", false, "replace data that is already there")
	fs.StringVar(&job.source, "data", "", "read `SOURCE`, in any form that --to takes, instead of generating")
	addScenarioFlag(fs, &job.spec.Scenario)
	fs.IntVar(&job.spec.Users, "users", dataset.DefaultUsers, "`N` users, the administrator among them")
	job.scenarioOf = map[string]string{"users": "", "seed": ""}
	for _, sale := range sales.All {
		for _, size := range sale.Sizes {
			fs.IntVar(size.Field(&job.spec), size.Flag, size.Default, size.Usage)
			job.scenarioOf[size.Flag] = sale.Name
		}
	}
	fs.Uint64Var(&job.spec.Seed, "seed", 0, "another `N` gives other names, passwords and prices (default 0, the built-in dataset's)")
	return cmd
}

// dataJob is what `judge data` was asked to do.
type dataJob struct {
	spec         dataset.Spec
	source, dest string
	force        bool
	// scenarioOf has each flag for generated data, with the scenario that it needs, or "" for any.
	scenarioOf map[string]string
}

// validate refuses flags that would otherwise be ignored silently.
func (j *dataJob) validate(fs *pflag.FlagSet) error {
	if j.dest == "" && (j.source == "" || fs.Changed("to")) {
		return errors.New("say where to write with --to: a folder, a .sql file, a mysql:// URL or the word mysql")
	}
	for _, name := range slices.Sorted(maps.Keys(j.scenarioOf)) {
		switch scenario := j.scenarioOf[name]; {
		case !fs.Changed(name):
		case j.source != "":
			return fmt.Errorf("--%s is for generated data, and --data reads data as it is; leave one out", name)
		case scenario != "" && scenario != j.spec.Scenario:
			return fmt.Errorf("--%s needs --scenario %s", name, scenario)
		case name != "seed" && fs.Lookup(name).Value.String() == "0":
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	return nil
}

func (j *dataJob) run(cmd *cobra.Command, _ []string) error {
	err := cmp.Or(refuseZeroValues(cmd.Flags()), j.spec.Validate(), j.validate(cmd.Flags()))
	if err != nil {
		return err
	}
	var d *dataset.Dataset
	if j.source == "" {
		d = dataset.Generate(j.spec)
	} else {
		d, err = dataset.Open(cmd.Context(), j.source, j.spec.Scenario)
	}
	if err != nil {
		return err
	}
	contents := fmt.Sprintf("%s (hash %s)", sales.DescribeData(d), d.Hash())
	if j.dest == "" {
		cmd.Printf("%s holds %s\n", dataset.Describe(j.source), contents)
		return nil
	}
	switch err := d.Save(cmd.Context(), j.dest, j.force); {
	case errors.Is(err, dataset.ErrExists):
		return fmt.Errorf("%w; add --force to replace it", err)
	case err != nil:
		return err
	}
	cmd.Printf("Wrote %s to %s\n", contents, dataset.Describe(j.dest))
	return nil
}

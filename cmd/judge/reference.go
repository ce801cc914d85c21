package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"flashjudge"

	"github.com/spf13/cobra"

	"flashjudge/internal/sales"
	"flashjudge/internal/serve"
	"flashjudge/reference"
	"flashjudge/report"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the bundled reference server", Args: onlyFlags,
		Example: `  judge serve
  judge serve --listen 127.0.0.1:8081 --store redis://127.0.0.1:6379 --data mysql
  judge serve --fault oversell`,
	}
	var o serve.Options
	fs := cmd.Flags()
	fs.StringSliceVar(&o.Listen, "listen", nil, "`HOST:PORT` to serve on; several act as nodes (default $APP_HOST:$APP_PORT, or 127.0.0.1:8080)")
	addScenarioFlag(fs, &o.Scenario)
	addDataFlag(fs, &o.Data)
	fs.StringSliceVar(&o.Stores, "store", nil, "`where` the sale is kept: memory (default), redis:// and mysql:// URLs, or redis and mysql for REDIS_* and DB_*")
	fs.StringVar(&o.Prefix, "prefix", reference.DefaultPrefix, "the `text` that starts every Redis key and MySQL table name")
	fs.BoolVar(&o.Reset, "reset", false, "discard the sale in the store and start a new one")
	fs.StringVar(&o.Stock, "stock", "", "`how` stock is counted in Redis: shared (default) or quota")
	fs.DurationVar(&o.Hold, "hold", reference.DefaultHold, "how long a hold lasts")
	fs.StringSliceVar(&o.Faults, "fault", nil, "`name` of a fault or valid variant to turn on; may be repeated")
	list := fs.Bool("list-faults", false, "list the faults and valid variants, and exit")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *list {
			return printModes(cmd.OutOrStdout(), o.Scenario)
		}
		err := o.Serve(cmd.Context(), cmd.ErrOrStderr())
		if errors.Is(err, reference.ErrCrashed) {
			return exitStatus{report.ExitFailed, err}
		}
		return err
	}
	return cmd
}

func printModes(w io.Writer, scenario string) error {
	modes, err := sales.Modes(scenario)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCAUGHT BY\tWHAT IT DOES")
	for _, mode := range modes {
		fmt.Fprintf(table, "%s\t%s\t%s\n", mode.Name, cmp.Or(mode.Rule, "(valid)"), mode.Describe())
	}
	return table.Flush()
}

func selftestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "selftest [flags] [MODE...]", Short: "Show that the judge catches every planted fault and passes every valid variant",
		Example: `  judge selftest
  judge selftest --scenario ` + sales.All[0].Name + ` --runs 20
  judge selftest oversell-fast-path lagging-list`,
	}
	var c flashjudge.SelfTestConfig
	fs := cmd.Flags()
	fs.StringVar(&c.Scenario, "scenario", "", "test only this `kind` of sale: "+strings.Join(sales.Names(), ", ")+" or "+sales.Shop.Name)
	fs.IntVar(&c.Runs, "runs", 1, "how many `times` to judge each mode, with a new seed each time")
	optionalVar(fs, &c.Seed, parseSeed, "seed", "the first run's seed, as a `number` (default random)")
	format := addFormatFlag(fs, "text", "markdown", "html")
	cmd.RunE = func(_ *cobra.Command, modes []string) error {
		if err := refuseZeroValues(fs); err != nil {
			return err
		}
		c.Modes = modes
		c.Progress = cmd.ErrOrStderr()
		page, passed, err := flashjudge.SelfTest(cmd.Context(), c)
		if err != nil {
			return err
		}
		err = pageWriters(page)[format.value](cmd.OutOrStdout())
		if !passed {
			return exitStatus{report.ExitFailed, err}
		}
		return err
	}
	return cmd
}

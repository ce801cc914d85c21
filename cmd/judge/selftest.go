package main

import (
	"strings"

	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

func selftestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "selftest [flags] [MODE...]", Short: "Show that the judge catches every planted fault and passes every valid variant",
		Example: `  judge selftest
  judge selftest --scenario ` + sales.All[0].Name + ` --runs 20
  judge selftest oversell-fast-path lagging-list`,
	}
	var c flashjudge.SelfTestConfig
	fs := cmd.Flags()
	fs.StringVar(&c.Scenario, "scenario", "", "test only this `kind` of sale: "+strings.Join(sales.Names(), " or "))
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

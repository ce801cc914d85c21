package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/report"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay [flags] DIR", Short: "Try a saved run's findings again, to see whether a fix works",
		Long: "Try a saved run's findings again, races included, with users who have no order. The server may have been used.\n" +
			"The exit code is 1 if a finding shows again, and 0 if none does. Settings that you do not give are the saved run's.",
		Example: `  judge replay judge-results/mine --target http://127.0.0.1:8080 --data ./data
  judge replay judge-results/mine --app ./my-entry --rule oversold
  judge replay judge-results/mine --api shop.yaml --target http://127.0.0.1:8080`,
	}
	var c configFlags
	fs := cmd.Flags()
	fs.StringSliceVar(&c.Only, "rule", nil, "try only the finding of this `rule`; may be repeated")
	c.addTargetFlags(fs)
	c.addClientFlags(fs, flashjudge.DefaultWait)
	fs.Lookup("scenario").Hidden = true
	optionalVar(fs, &c.Settle, time.ParseDuration, "settle", "the `duration` by which the administrator's list may lag")
	verbose := addVerboseFlag(fs)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return errors.New("name the folder of one run, as in `judge replay judge-results/mine --target URL`")
		}
		if saved, err := report.Load(args[0]); err == nil && saved.Settings.APIFile == nil { // the library reports any error
			c.Scenario = saved.Scenario // to read --data
		}
		if err := c.load(cmd); err != nil {
			return err
		}
		result, err := flashjudge.Replay(cmd.Context(), args[0], c.Config)
		if err != nil {
			return err
		}
		return exitStatus{result.ExitCode(), result.Page(*verbose).WriteText(cmd.OutOrStdout())}
	}
	return cmd
}

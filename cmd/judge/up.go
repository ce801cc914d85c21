package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/history"
	"flashjudge/reference"
	"flashjudge/report"
)

func upCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "up", Short: "Start an app or the reference with its stores, and keep it running until Ctrl-C", Args: onlyFlags,
		Example: `  judge up --app ./my-entry --port 8080
  judge up --reference --nodes 3 --fault oversell
  judge up --app ./my-shop --api shop.yaml`,
	}
	var c configFlags
	fs := cmd.Flags()
	c.addStartFlags(fs)
	fs.IntVar(&c.Port, "port", 0, "the first node's `port`, so that the URLs stay the same after a restart (default any free ones)")
	c.addAPIFlag(fs)
	addScenarioFlag(fs, &c.Scenario)
	addDataFlag(fs, &c.data)
	fs.DurationVar(&c.Hold, "hold", 0, "how long the server's holds last"+byDefault(reference.DefaultHold))
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := c.load(cmd); err != nil {
			return err
		}
		return flashjudge.Up(cmd.Context(), c.Config, func(started flashjudge.Started) error {
			return startedPage(cmd, started, c.API != "").WriteText(cmd.OutOrStdout())
		})
	}
	return cmd
}

func startedPage(cmd *cobra.Command, started flashjudge.Started, hasAPIFile bool) *report.Page {
	page := &report.Page{Badge: "UP", Tone: report.Good, Title: "until you press Ctrl-C"}
	for i, url := range started.URLs {
		page.Lead = append(page.Lead, report.Block{Label: history.NodeName(i), Text: url})
	}
	page.Lead = append(page.Lead, report.Block{Label: "logs", Text: started.LogDir})
	target := " --target " + strings.Join(started.URLs, ",")
	forRun := target + givenFlags(cmd.Flags(), "api", "scenario", "data", "hold")
	commands := []string{
		"judge run --only checks" + forRun,
		"judge run --only races" + forRun,
		"judge replay DIR" + target + givenFlags(cmd.Flags(), "api", "data", "hold"),
	}
	setVariables := report.Block{Text: "To set $NODE_1 and so on, and the variables that name the stores:", Code: []string{". " + shellWord(started.EnvFile)}}
	blocks := []report.Block{{Text: "To judge it, as often as you like:", Code: commands}, setVariables}
	if hasAPIFile { // the file may use those variables
		slices.Reverse(blocks)
	}
	page.Add("In another terminal", blocks...)
	return page
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/internal/fleet"
	"flashjudge/internal/sales"
	"flashjudge/scenario"
)

func workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker", Short: "Send load for a run on another machine", Args: onlyFlags,
		Example: `  JUDGE_JOIN_TOKEN=... judge worker --join nats://10.0.0.5:4722
  JUDGE_JOIN_TOKEN=... judge worker --join tls://nats.example.com:4222 --nats-creds judge.creds`,
	}
	w := &fleet.Worker{Version: flashjudge.Version(), FindScenario: findBuyers}
	fs := cmd.Flags()
	fs.StringVar(&w.Cluster.URL, "join", "", "the `URL` that judge run --workers printed")
	fs.StringVar(&w.Name, "name", "", "this worker's `name` in the reports (default the machine's)")
	addNATSFlags(fs, &w.Cluster.Credentials, &w.Cluster.CA, &w.Cluster.Domain)
	cmd.RunE = func(*cobra.Command, []string) (err error) {
		secret := os.Getenv(fleet.SecretVariable)
		switch {
		case w.Cluster.URL == "":
			return errors.New("give --join the URL that `judge run --workers` printed")
		case secret == "":
			return fmt.Errorf("set %s to the coordinator's secret", fleet.SecretVariable)
		}
		w.Keys, err = fleet.NewKeys(secret)
		if err != nil {
			return err
		}
		w.Name = cmp.Or(w.Name, fleet.Hostname())
		logger := log.New(cmd.ErrOrStderr(), "judge worker: ", 0)
		w.Log = func(line string) { logger.Print(line) }
		return w.Serve(cmd.Context())
	}
	return cmd
}

func findBuyers(name string) (*scenario.Scenario, error) {
	sale, err := sales.Find(name)
	if err != nil {
		return nil, err
	}
	return sale.Buyers, nil
}

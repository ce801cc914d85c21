package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spf13/pflag"

	"flashjudge/internal/fleet"
	"flashjudge/scenario"
)

func workerCommand() command {
	return command{
		name:    "worker",
		summary: "send load for a run on another machine",
		examples: `JUDGE_JOIN_TOKEN=... judge worker --join nats://10.0.0.5:4722
JUDGE_JOIN_TOKEN=... judge worker --join tls://nats.example.com:4222 --nats-creds judge.creds`,
		flags: workerFlags,
	}
}

func workerFlags(fs *pflag.FlagSet) action {
	w := &fleet.Worker{Version: version(), FindSale: findBuyers}
	fs.StringVar(&w.Cluster.URL, "join", "", "the `URL` that judge run --workers printed")
	fs.StringVar(&w.Name, "name", "", "this worker's `name` in the reports (default the machine's)")
	addClusterFlags(fs, &w.Cluster)
	return func(ctx context.Context, std streams, _ []string) (_ int, err error) {
		secret := os.Getenv(fleet.SecretVariable)
		switch {
		case w.Cluster.URL == "":
			return 0, errors.New("give --join the URL that `judge run --workers` printed")
		case secret == "":
			return 0, fmt.Errorf("set %s to the coordinator's secret", fleet.SecretVariable)
		case w.Name == "":
			w.Name = fleet.Hostname()
		}
		if w.Keys, err = fleet.NewKeys(secret); err != nil {
			return 0, err
		}
		logger := log.New(std.err, "judge worker: ", 0)
		w.Log = func(line string) { logger.Print(line) }
		return exitPassed, w.Serve(ctx)
	}
}

func findBuyers(name string) (scenario.NewSale, error) {
	s, err := findSale(name)
	if err != nil {
		return nil, err
	}
	return s.buyers, nil
}

package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"flashjudge/internal/fleet"
	"flashjudge/scenario"
)

func (c *Config) validateWorkers() error {
	const maxWorkers = 1000
	forOwnCluster := map[string]bool{"nats-creds": c.NATSCreds != "", "nats-ca": c.NATSCA != "", "nats-domain": c.NATSDomain != ""}
	switch {
	case c.Workers == 0:
		forWorkers := map[string]bool{"join-wait": c.JoinWait != 0, "nats-listen": c.NATSListen != "", "nats": c.NATS != ""}
		return cmp.Or(onlyWith("--workers", forWorkers), onlyWith("--workers", forOwnCluster))
	case c.Workers < 0 || c.Workers > maxWorkers:
		return fmt.Errorf("--workers runs from 1 to %d", maxWorkers)
	case c.Concurrency != 0 && c.Concurrency < c.Workers:
		return errors.New("--concurrency is shared among the workers, so it cannot be below --workers")
	case c.JoinWait < 0:
		return errors.New("--join-wait must be above zero, as in 1m")
	case c.KillNode:
		return errors.New("--kill-node does not work with --workers, which would go on sending to the dead node: leave one of them out")
	case c.NATS == "":
		return onlyWith("--nats", forOwnCluster)
	case c.NATSListen != "":
		return errors.New("give --nats for a cluster of your own or --nats-listen for the embedded server, not both")
	}
	return nil
}

// awaitWorkers waits for the workers to join, if there are any, and has them send every later rush.
// Call closeWorkers afterwards, even after an error.
func (s *session) awaitWorkers(ctx context.Context) error {
	if s.Workers == 0 {
		return nil
	}
	secret := os.Getenv(fleet.SecretVariable)
	shown := "..."
	if secret == "" {
		secret = fleet.NewSecret()
		shown = secret
	}
	keys, err := fleet.NewKeys(secret)
	if err != nil {
		return err
	}
	s.fleet, err = fleet.Open(ctx, fleet.Options{
		Keys: keys, Version: Version(), Workers: s.Workers,
		JoinWait: cmp.Or(s.JoinWait, DefaultJoinWait), Listen: cmp.Or(s.NATSListen, fleet.DefaultListen),
		Cluster: fleet.Cluster{URL: s.NATS, Credentials: s.NATSCreds, CA: s.NATSCA, Domain: s.NATSDomain},
		Log:     func(line string) { fmt.Fprintln(s.Progress, line) },
	})
	if err != nil {
		return err
	}
	join := s.fleet.URL
	if s.NATSDomain != "" {
		join += " --nats-domain " + s.NATSDomain
	}
	fmt.Fprintf(s.Progress, "Waiting for workers. On each load machine, run:\n\n  %s=%s judge worker --join %s\n\n", fleet.SecretVariable, shown, join)
	if s.NATS == "" && s.NATSListen == "" {
		fmt.Fprintln(s.Progress, "Only this machine can reach that address; --nats-listen sets another.")
	}
	s.nextRun.SendLoad = s.fleet.SendLoad
	return s.fleet.WaitForWorkers(ctx)
}

// prepareWorkers checks that the workers can take part in a run, before it uses up any data.
func (s *session) prepareWorkers(ctx context.Context, run *scenario.Run) error {
	if s.fleet == nil {
		return nil
	}
	// The nodes are found first, since the workers must reach every address of a name.
	ready, cancel := context.WithTimeout(ctx, s.nextRun.Wait)
	defer cancel()
	if _, err := run.Preflight.FindNodes(ready); err != nil {
		return err
	}
	return s.fleet.PrepareRun(ctx, run, s.nextRun.Wait)
}

func (s *session) closeWorkers() {
	if s.fleet == nil {
		return
	}
	if err := s.fleet.Close(); err != nil {
		fmt.Fprintln(s.Progress, "What the workers stored in NATS could not be removed:", err)
	}
}

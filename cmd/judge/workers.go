package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/internal/fleet"
	"flashjudge/scenario"
)

const maxWorkers = 1000

// fleetFlags say whether workers send the load. A command calls open once, enlist before each run
// touches its sale, and close at the end. Without --workers these do nothing.
type fleetFlags struct {
	fs      *pflag.FlagSet
	options fleet.Options
	fleet   *fleet.Coordinator
	wait    time.Duration
}

func addFleetFlags(fs *pflag.FlagSet) *fleetFlags {
	f := &fleetFlags{fs: fs}
	o := &f.options
	fs.IntVar(&o.Workers, "workers", 0, "send the load from this many `machines`, each running judge worker")
	fs.DurationVar(&o.JoinWait, "join-wait", time.Minute, "how long the workers have to join")
	fs.StringVar(&o.Listen, "nats-listen", fleet.DefaultListen, "the `HOST:PORT` that workers join at")
	fs.StringVar(&o.Cluster.URL, "nats", "", "meet the workers on your own NATS cluster at this `URL`")
	addClusterFlags(fs, &o.Cluster)
	return f
}

func addClusterFlags(fs *pflag.FlagSet, c *fleet.Cluster) {
	fs.StringVar(&c.Credentials, "nats-creds", "", "a .creds or NKey seed `file` for your own NATS cluster")
	fs.StringVar(&c.CA, "nats-ca", "", "a PEM `file` of certificates to trust for your own NATS cluster")
	fs.StringVar(&c.Domain, "nats-domain", "", "the `name` of the JetStream domain to use, as from behind a leaf node")
}

// machines returns how many send load.
func (f *fleetFlags) machines() int { return max(1, f.options.Workers) }

func (f *fleetFlags) check(concurrency int) error {
	switch o := &f.options; {
	case !f.fs.Changed("workers"):
		return refuseFlags(f.fs, "--workers", "join-wait", "nats-listen", "nats", "nats-creds", "nats-ca", "nats-domain")
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("--workers runs from 1 to %d", maxWorkers)
	case concurrency < o.Workers:
		return errors.New("--concurrency is shared among the workers, so it cannot be below --workers")
	case o.JoinWait <= 0:
		return errors.New("--join-wait must be above zero, as in 1m")
	case f.fs.Changed("kill-node"):
		return errors.New("--kill-node does not work with --workers, which would go on sending to the dead node: leave one of them out")
	case !f.fs.Changed("nats") && o.Listen == "":
		return errors.New("--nats-listen is empty: give HOST:PORT, or leave the flag out")
	case !f.fs.Changed("nats"):
		return refuseFlags(f.fs, "--nats", "nats-creds", "nats-ca", "nats-domain")
	case o.Cluster.URL == "":
		return errors.New("--nats is empty: give nats://HOST:PORT, or leave the flag out")
	case f.fs.Changed("nats-listen"):
		return errors.New("give --nats for a cluster of your own or --nats-listen for the embedded server, not both")
	}
	return nil
}

// open waits for the workers, and has them send every rush of the config.
func (f *fleetFlags) open(ctx context.Context, progress io.Writer, config *scenario.Config) (err error) {
	if err := f.check(config.Settings.Concurrency); err != nil || f.options.Workers == 0 {
		return err
	}
	secret, shown := os.Getenv(fleet.SecretVariable), "..."
	if secret == "" {
		secret = fleet.NewSecret()
		shown = secret
	}
	o := f.options
	o.Version, o.Log = version(), func(line string) { fmt.Fprintln(progress, line) }
	if o.Keys, err = fleet.NewKeys(secret); err != nil {
		return err
	}
	if f.fleet, err = fleet.Open(ctx, o); err != nil {
		return err
	}
	join := f.fleet.URL
	if o.Cluster.Domain != "" {
		join += " --nats-domain " + o.Cluster.Domain
	}
	fmt.Fprintf(progress, "Waiting for workers. On each load machine, run:\n\n  %s=%s judge worker --join %s\n\n", fleet.SecretVariable, shown, join)
	if !f.fs.Changed("nats") && !f.fs.Changed("nats-listen") {
		fmt.Fprintln(progress, "Only this machine can reach that address; --nats-listen sets another.")
	}
	config.Crowd, f.wait = f.fleet.SendLoad, config.Wait
	return f.fleet.WaitForWorkers(ctx)
}

// enlist makes sure that the workers can take part in a run.
func (f *fleetFlags) enlist(ctx context.Context, run *scenario.Run) error {
	if f.fleet == nil {
		return nil
	}
	collectMoreOften(len(run.Crowd))
	// The workers must show that they can reach every address of a name.
	ready, cancel := context.WithTimeout(ctx, f.wait)
	defer cancel()
	if _, err := run.FindNodes(ready); err != nil {
		return err
	}
	return f.fleet.PrepareRun(ctx, run, f.wait)
}

// close is for after open, whether or not that failed.
func (f *fleetFlags) close(progress io.Writer) {
	if f.fleet == nil {
		return
	}
	if err := f.fleet.Close(); err != nil {
		fmt.Fprintln(progress, "What the workers stored in NATS could not be removed:", err)
	}
}

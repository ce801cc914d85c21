package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flashjudge"
	"flashjudge/internal/fleet"
	"flashjudge/internal/pace"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run", Short: "Flood a server, check every reply and order, and score it", Args: onlyFlags,
		Example: `  judge run --reference
  judge run --reference --fault oversell
  judge run --api shop.yaml --target http://127.0.0.1:8080
  judge run --target http://127.0.0.1:8080 --only checks
  judge run --target http://a:8080,http://b:8080 --data ./data
  judge run --target http://a:8080 --workers 4 --nats-listen 10.0.0.5:4722
  judge run --app ./my-entry --min-score 4000 --runs 3
  judge run --target http://a:8080 --scenario ` + sales.All[1].Name + ` --rate spike:50/s --duration 20s`,
	}
	var c configFlags
	fs := cmd.Flags()
	c.addTargetFlags(fs)
	fs.StringSliceVar(&c.Only, "only", nil, "run only this `part`, even on a used server: checks, races, rush, exploration, or what tests a rule")
	fs.BoolVar(&c.KillNode, "kill-node", false, "kill one started node during the rush; its orders must still be listed")
	c.addClientFlags(fs, flashjudge.DefaultWait)
	c.addVerdictFlags(fs)
	fs.StringVar(&c.Rate, "rate", "", "let buyers arrive at this `rate`, whatever the server does: "+pace.Syntax)
	fs.DurationVar(&c.Duration, "duration", 0, fmt.Sprintf("how long buyers keep arriving (default until the users run out; with --rate, %v)", flashjudge.DefaultPacedDuration))
	c.addShareFlags(fs)
	c.addWorkerFlags(fs)
	addGateFlags(fs, &c.Gates, byDefault(flashjudge.DefaultMinAccuracy), byDefault(flashjudge.DefaultMaxRegression))
	fs.IntVar(&c.Runs, "runs", 0, "repeat this many `times` on fresh state or new items, and gate on the median (default 1)")
	fs.StringVar(&c.Name, "name", "", "the entry's `name` on a leaderboard (default the folder of --app)")
	fs.StringVar(&c.Out, "out", "", "the `folder` for the history and reports (default a new one under "+defaultOut+"/)")
	verbose := addVerboseFlag(fs)
	cmd.RunE = runAndPrint(&c, flashjudge.Run, func(r *report.Report) error {
		page := r.Summary()
		if *verbose {
			page = r.Page()
		}
		if len(r.Findings) > 0 {
			toReach := givenFlags(fs, "api", "target", "app", "reference", "fault", "stock", "data", "host", "tls-name", "ca", "insecure")
			page.Add("", report.Block{Label: "For the evidence", Text: "judge report " + shellWord(c.Out)},
				report.Block{Label: "After a fix", Text: "judge replay " + shellWord(c.Out) + toReach})
		}
		return page.WriteText(cmd.OutOrStdout())
	})
	return cmd
}

func capacityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "capacity", Short: "Find the highest rate of buyers that a server keeps up with, and size a sale", Args: onlyFlags,
		Example: `  judge capacity --reference
  judge capacity --target http://a:8080,http://b:8080 --expect 50000 --within 30s
  judge capacity --app ./my-entry --scenario ` + sales.All[1].Name + ` --max-p99 200ms --trial 10s`,
	}
	var c configFlags
	fs := cmd.Flags()
	c.addTargetFlags(fs)
	c.addClientFlags(fs, flashjudge.DefaultWait)
	fs.Lookup("concurrency").Usage = fmt.Sprintf("the most `buyers` at once, on all load machines (default %d on each)", flashjudge.DefaultPacedConcurrency)
	c.addVerdictFlags(fs)
	addMaxP99Flag(fs, &c.Gates, "the `limit` on p99: 100ms for every step, or order=50ms for one; repeatable"+byDefault(flashjudge.DefaultCapacityMaxP99))
	optionalVar(fs, &c.Gates.MinAccuracy, parseShare, "min-accuracy", "the `share` of buyers who must get the right outcome"+byDefault(flashjudge.DefaultCapacityMinAccuracy))
	fs.DurationVar(&c.Trial, "trial", flashjudge.DefaultTrial, "how long each rate is kept up, if there are enough users and items")
	c.addDemandFlags(fs)
	c.addShareFlags(fs)
	c.addWorkerFlags(fs)
	write := addResultFormat(cmd)
	fs.StringVar(&c.Out, "out", "", "the `folder` for the reports (default a new one under "+defaultOut+"/)")
	cmd.RunE = runAndPrint(&c, flashjudge.Capacity, func(r *report.Capacity) error { return write(r) })
	return cmd
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check this machine, the nodes and the network before a sale, placing no order", Args: onlyFlags,
		Example: `  judge doctor --target http://a:8080,http://b:8080,http://c:8080
  judge doctor --app ./my-entry
  judge doctor --target https://shop.example.com --scenario ` + sales.All[1].Name + ` --expect 50000 --within 30s --json`,
	}
	var c configFlags
	fs := cmd.Flags()
	c.addTargetFlags(fs)
	c.addClientFlags(fs, flashjudge.DefaultDoctorWait)
	for _, name := range []string{"seed", "reuse-connections", "engine"} { // these affect only a rush
		fs.Lookup(name).Hidden = true
	}
	c.addDemandFlags(fs)
	write := addResultFormat(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := c.load(cmd); err != nil {
			return err
		}
		result, err := flashjudge.Doctor(cmd.Context(), c.Config)
		if err != nil {
			return err
		}
		return exitStatus{result.ExitCode(), write(result)}
	}
	return cmd
}

const defaultOut = "judge-results"

// savedResult is the result of a command that has an --out folder.
type savedResult interface {
	comparable
	ExitCode() int
}

// runAndPrint returns the RunE of such a command, which calls the library and prints the result with write.
func runAndPrint[R savedResult](c *configFlags, call func(context.Context, flashjudge.Config) (R, error), write func(R) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) (err error) {
		if err := c.load(cmd); err != nil {
			return err
		}
		if c.Out == "" {
			// os.Remove leaves a folder that is not empty.
			if _, err := os.Lstat(defaultOut); err != nil {
				defer os.Remove(defaultOut)
			}
			c.Out, err = results.MakeDated(defaultOut, "")
			if err != nil {
				return fmt.Errorf("%w; choose another folder with --out", err)
			}
			defer os.Remove(c.Out)
		}
		var none R
		result, err := call(cmd.Context(), c.Config)
		if result == none {
			return err
		}
		writeErr := write(result)
		if err == nil {
			cmd.PrintErrf("\nThe reports are in %s\n", c.Out)
		}
		return exitStatus{result.ExitCode(), errors.Join(err, writeErr)}
	}
}

// moveAside moves earlier results out of the --out folder of a command line, even an invalid one, so
// that they are not taken for its own if it fails early. The library reports any error in doing so.
func moveAside(cmd *cobra.Command, args []string) {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.ParseErrorsAllowlist.UnknownFlags = true
	fs.BoolP("help", "h", false, "")
	out := fs.String("out", "", "")
	baseline := fs.String("baseline", "", "")
	kind := map[string]*results.Kind{"run": results.Run, "capacity": results.Capacity}[cmd.Name()]
	if kind != nil && fs.Parse(args) == nil && results.RefuseBaselineInside(*out, *baseline) == nil {
		release, _ := kind.Claim(*out, false, cmd.ErrOrStderr())
		release()
	}
}

func workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker", Short: "Send load for a run on another machine", Args: onlyFlags,
		Example: `  JUDGE_JOIN_TOKEN=... judge worker --join nats://10.0.0.5:4722
  JUDGE_JOIN_TOKEN=... judge worker --join tls://nats.example.com:4222 --nats-creds judge.creds`,
	}
	w := &fleet.Worker{Version: flashjudge.Version(), FindScenario: sales.ForWorker}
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

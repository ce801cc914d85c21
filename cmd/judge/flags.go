package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flashjudge"
	"flashjudge/dataset"
	"flashjudge/internal/fleet"
	"flashjudge/internal/launcher"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
	"flashjudge/scenario"
)

// configFlags fills a Config from the flags of a command that starts or judges a server.
type configFlags struct {
	flashjudge.Config
	data, ca      string
	engine, close *choice
}

func (c *configFlags) addTargetFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&c.Targets, "target", nil, "judge the running nodes at this `URL`, or at several with commas between")
	c.addStartFlags(fs)
}

func (c *configFlags) addStartFlags(fs *pflag.FlagSet) {
	fs.BoolVar(&c.Reference, "reference", false, "start the bundled server")
	fs.StringVar(&c.App, "app", "", "start the entry in this `folder` from its app.yml, with your rights")
	fs.IntVar(&c.Nodes, "nodes", 0, "how many `nodes` to start (default 3 with --app, 1 with --reference)")
	fs.StringVar(&c.Redis, "redis", "", "give the started nodes this redis:// `URL` in place of a private Redis")
	fs.StringVar(&c.MySQL, "mysql", "", "give the started nodes this mysql:// `URL` in place of a private MariaDB")
	fs.BoolVar(&c.Reset, "reset", false, "empty the databases that --redis and --mysql name")
	fs.DurationVar(&c.StartTimeout, "start-timeout", 0, "how long started nodes have to build and listen"+byDefault(launcher.DefaultStartTimeout))
	fs.StringSliceVar(&c.Faults, "fault", nil, "with --reference: turn on this `fault`; judge serve --list-faults names them")
	fs.StringVar(&c.Stock, "stock", "", "with --reference on Redis: `how` stock is counted, shared or quota")
}

func (c *configFlags) addClientFlags(fs *pflag.FlagSet, defaultWait time.Duration) {
	c.addAPIFlag(fs)
	addScenarioFlag(fs, &c.Scenario)
	addDataFlag(fs, &c.data)
	fs.IntVar(&c.Concurrency, "concurrency", 0, "how many `buyers` there are at once"+unlessAPI(flashjudge.DefaultConcurrency))
	fs.DurationVar(&c.Hold, "hold", 0, "how long the server's holds last"+byDefault(reference.DefaultHold))
	optionalVar(fs, &c.Seed, parseSeed, "seed", "the `number` that seeds the buyers' choices (default random, and recorded)")
	fs.BoolVar(&c.ReuseConnections, "reuse-connections", false, "keep connections from one buyer to the next")
	c.close = addChoice(fs, "close", "`how` connections are closed: reset, which costs least, or normal, for servers that log each reset", "reset", "normal")
	c.addConnectionFlags(fs, defaultWait)
	c.engine = addChoice(fs, "engine", "`how` load is sent: tuned (epoll, on Linux) or portable", "tuned", "portable")
}

func (c *configFlags) addAPIFlag(fs *pflag.FlagSet) {
	fs.StringVar(&c.API, "api", "", "the API `file` that describes your shop; judge init writes one to start from")
}

func (c *configFlags) addConnectionFlags(fs *pflag.FlagSet, defaultWait time.Duration) {
	fs.DurationVar(&c.Timeout, "timeout", 0, "how long a request may take"+unlessAPI(flashjudge.DefaultTimeout))
	c.Wait = fs.Duration("wait", defaultWait, "how long the nodes have to come up")
	fs.StringVar(&c.Access.Host, "host", "", "the Host header to send, as `NAME`")
	fs.StringVar(&c.Access.ServerName, "tls-name", "", "the `NAME` that certificates must have (default that of --host, or of the target)")
	fs.StringVar(&c.ca, "ca", "", "a PEM `file` of certificates to trust in place of the system's")
	fs.BoolVar(&c.Access.Insecure, "insecure", false, "accept any certificate")
}

func (c *configFlags) addVerdictFlags(fs *pflag.FlagSet) {
	c.Settle = fs.Duration("settle", flashjudge.DefaultSettle, "how long the administrator's list may lag")
	c.KeepGoing = fs.Bool("keep-going", true, "go on after a failed check while buyers can buy; --keep-going=false stops there")
	fs.BoolVar(&c.Strict, "strict", false, "fail on warnings too")
	fs.StringSliceVar(&c.Waive, "waive", nil, "make this `rule` a warning; may be repeated")
}

func (c *configFlags) addShareFlags(fs *pflag.FlagSet) {
	optionalVar(fs, &c.PayShare, parseShare, "pay-share", "with --api: the `share` of buyers who pay for their order"+byDefault(flashjudge.DefaultPayShare))
	optionalVar(fs, &c.CancelShare, parseShare, "cancel-share", "with --api: the `share` who cancel it; the rest walk away"+byDefault(flashjudge.DefaultCancelShare))
}

func (c *configFlags) addWorkerFlags(fs *pflag.FlagSet) {
	fs.IntVar(&c.Workers, "workers", 0, "send the load from this many `machines`, each running judge worker")
	fs.DurationVar(&c.JoinWait, "join-wait", 0, "how long the workers have to join"+byDefault(flashjudge.DefaultJoinWait))
	fs.StringVar(&c.NATSListen, "nats-listen", "", "the `HOST:PORT` that workers join at"+byDefault(fleet.DefaultListen))
	fs.StringVar(&c.NATS, "nats", "", "meet the workers on your own NATS cluster at this `URL`")
	addNATSFlags(fs, &c.NATSCreds, &c.NATSCA, &c.NATSDomain)
}

func (c *configFlags) addDemandFlags(fs *pflag.FlagSet) {
	fs.IntVar(&c.Expect, "expect", 0, "plan for a sale of this many `buyers`")
	fs.DurationVar(&c.Within, "within", 0, "how long the expected buyers take to arrive")
	optionalVar(fs, &c.Headroom, parseShare, "headroom", "the `share` to add to the expected rate"+byDefault(flashjudge.DefaultHeadroom))
}

// load completes the Config once the flags are parsed, and reads the files that they name.
func (c *configFlags) load(cmd *cobra.Command) (err error) {
	if err := refuseZeroValues(cmd.Flags()); err != nil {
		return err
	}
	c.Progress = cmd.ErrOrStderr()
	c.CloseNormally = c.close.is("normal")
	c.PortableEngine = c.engine.is("portable")
	if c.API != "" {
		if c.data != "" {
			return errors.New("--data does not apply with --api, whose file names the users and items")
		}
		if !cmd.Flags().Changed("scenario") {
			c.Scenario = ""
		}
	}
	if c.ca != "" {
		c.Access.CA, err = os.ReadFile(c.ca)
	}
	if err == nil && c.data != "" {
		c.Data, err = dataset.Open(cmd.Context(), c.data, c.Scenario)
	}
	if c.Workers > 0 && c.Data != nil {
		setGCPercent(scenario.RushUsers(len(c.Data.Users)))
	}
	return err
}

// refuseZeroValues keeps the library from reading an explicit zero or empty string as "use the
// default", which would hide an unset variable in a script.
func refuseZeroValues(fs *pflag.FlagSet) (err error) {
	fs.Visit(func(f *pflag.Flag) {
		value := f.Value.String()
		switch f.Name {
		case "api", "app", "scenario", "data", "ca", "rate", "baseline", "nats", "nats-listen", "only", "rule":
			if value == "" || value == "[]" {
				err = fmt.Errorf("--%s is empty: give it a value, or leave the flag out", f.Name)
			}
		case "concurrency", "timeout", "hold", "nodes", "runs", "workers", "join-wait", "trial", "expect":
			if value == "0" || value == "0s" {
				err = fmt.Errorf("--%s must be above zero", f.Name)
			}
		case "duration":
			if value == "0s" && fs.Changed("rate") {
				err = errors.New("with --rate, --duration must be above zero")
			}
		}
	})
	return err
}

func addScenarioFlag(fs *pflag.FlagSet, name *string) {
	fs.StringVar(name, "scenario", sales.All[0].Name, "the `kind` of sale: "+strings.Join(sales.Names(), " or "))
}

func addDataFlag(fs *pflag.FlagSet, source *string) {
	fs.StringVar(source, "data", "", "`source` of users and items: a CSV folder, a .sql dump, a mysql:// URL or mysql (default built in)")
}

func addNATSFlags(fs *pflag.FlagSet, credentials, ca, domain *string) {
	fs.StringVar(credentials, "nats-creds", "", "a .creds or NKey seed `file` for your own NATS cluster")
	fs.StringVar(ca, "nats-ca", "", "a PEM `file` of certificates to trust for your own NATS cluster")
	fs.StringVar(domain, "nats-domain", "", "the `name` of the JetStream domain to use, as from behind a leaf node")
}

// addGateFlags declares the gates of `run` and `report`. accuracy and regression end the help of those flags.
func addGateFlags(fs *pflag.FlagSet, g *flashjudge.Gates, accuracy, regression string) {
	optionalVar(fs, &g.MinScore, strconv.Atoi, "min-score", "fail below this `score`")
	optionalVar(fs, &g.MinAccuracy, parseShare, "min-accuracy", "fail if a smaller `share` of buyers gets the right outcome; 0 for no gate"+accuracy)
	addMaxP99Flag(fs, g, "fail if a p99 is over this `limit`: 100ms for every step, or order=50ms for one; repeatable; 0 removes the scenario's limit")
	fs.StringVar(&g.Baseline, "baseline", "", "fail if the score is too far below that of the run in this `folder`")
	optionalVar(fs, &g.MaxRegression, parseShare, "max-regression", "the `share` of the baseline's score that may be lost"+regression)
}

func addMaxP99Flag(fs *pflag.FlagSet, g *flashjudge.Gates, usage string) {
	g.StepP99 = map[string]time.Duration{}
	fs.Func("max-p99", usage, func(list string) error {
		if list == "" {
			return errors.New("it is empty: give a limit such as 100ms")
		}
		for text := range strings.SplitSeq(list, ",") {
			step, value, forOne := strings.Cut(text, "=")
			if !forOne {
				value = text
			}
			switch limit, err := time.ParseDuration(value); {
			case err != nil:
				return errors.New("write a limit with its unit, as in 100ms or order=50ms, or 0 for none")
			case forOne:
				g.StepP99[step] = limit
			default:
				g.MaxP99 = &limit
			}
		}
		return nil
	})
}

// optionalVar declares a flag whose field stays nil unless the flag is given.
func optionalVar[T any](fs *pflag.FlagSet, field **T, parse func(string) (T, error), name, usage string) {
	fs.Func(name, usage, func(text string) error {
		value, err := parse(text)
		*field = &value
		return err
	})
}

// byDefault ends the help of a flag that leaves its default to the library.
func byDefault[T int | float64 | string | time.Duration](value T) string {
	return fmt.Sprintf(" (default %v)", value)
}

// unlessAPI is byDefault for a flag whose default with --api depends on the shop.
func unlessAPI[T int | time.Duration](value T) string {
	return fmt.Sprintf(" (default %v; with --api, what suits the shop)", value)
}

func parseSeed(text string) (uint64, error) { return strconv.ParseUint(text, 0, 64) }

// parseShare reads "0.9" or "90%".
func parseShare(text string) (float64, error) {
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		text = number + "e-2" // dividing by 100 would round twice, and 99.9% would not be 0.999
	}
	share, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("write a share from 0 to 1, or a percentage from 0% to 100%")
	}
	return share, nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	name, value string
	choices     []string
}

// addChoice declares a choice. The first is the default.
func addChoice(fs *pflag.FlagSet, name, usage string, choices ...string) *choice {
	c := &choice{name: name, value: choices[0], choices: choices}
	fs.Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return c.name }

// is reports whether the flag has that value. c is nil for a command that lacks the flag.
func (c *choice) is(value string) bool { return c != nil && c.value == value }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return errors.New("--" + c.name + " is " + english.WordSeries(c.choices, "or"))
	}
	c.value = value
	return nil
}

func addVerboseFlag(fs *pflag.FlagSet) *bool {
	return fs.BoolP("verbose", "v", false, "print the whole report, with its evidence and tables")
}

func addFormatFlag(fs *pflag.FlagSet, formats ...string) *choice {
	return addChoice(fs, "format", "what to print: "+strings.Join(formats, ", "), formats...)
}

// pageWriters returns the functions that write a page, by format.
func pageWriters(p *report.Page) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"text": p.WriteText, "markdown": p.WriteMarkdown, "html": p.WriteHTML}
}

// printable is a result that has a page for people and JSON for programs.
type printable interface {
	Page() *report.Page
	WriteJSON(io.Writer) error
}

// addResultFormat declares --format and --json, and returns a function that prints in the chosen format.
func addResultFormat(cmd *cobra.Command) func(printable) error {
	format := addFormatFlag(cmd.Flags(), "text", "json", "markdown", "html")
	asJSON := cmd.Flags().Bool("json", false, "short for --format json")
	return func(result printable) error {
		if *asJSON || format.value == "json" {
			return result.WriteJSON(cmd.OutOrStdout())
		}
		return pageWriters(result.Page())[format.value](cmd.OutOrStdout())
	}
}

// Command judge floods a flash-sale server, proves whether it oversold or lost an order, and
// scores it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// The exit codes.
const (
	exitPassed       = 0
	exitFailed       = 1
	exitUsage        = 2
	exitInconclusive = 3
)

// command is a subcommand.
type command struct {
	name     string
	args     string // what follows the flags in the usage line; empty if it takes no arguments
	summary  string
	examples string
	// flags declares the command's flags and returns what to run once they are parsed.
	flags func(fs *pflag.FlagSet) action
	// results is what the command writes in its --out folder, if it has one.
	results *resultKind
}

// action runs a command and returns its exit code. An error is a usage or set-up error, but
// exitFailed stands beside one: a report that cannot be saved does not undo a proven failure.
type action func(ctx context.Context, std streams, args []string) (int, error)

// streams are where results and progress go.
type streams struct{ out, err io.Writer }

// commands lists the subcommands in the order of the help.
func commands() []command {
	return []command{
		runCommand(), serveCommand(), dataCommand(), reportCommand(), rankCommand(), rulesCommand(),
		selftestCommand(), doctorCommand(), capacityCommand(), workerCommand(), completionCommand(), versionCommand(),
	}
}

func main() {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		collectMoreOften(0)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the judge at once, unless it is the echo that some wrappers send.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	code := dispatch(ctx, streams{os.Stdout, os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

// collectMoreOften lowers the GC percent for a history of so many buyers, unless GOGC is set. By
// default the heap may double, and a history is most of it. Its requests hold no pointers, so
// collecting more often costs little, and the least when they fill nearly all of the heap.
func collectMoreOften(buyers int) {
	const largeRush = 600_000
	switch {
	case os.Getenv("GOGC") != "":
	case buyers >= largeRush:
		debug.SetGCPercent(10)
	default:
		debug.SetGCPercent(40)
	}
}

func dispatch(ctx context.Context, std streams, args []string) int {
	if len(args) == 0 {
		printOverview(std.err)
		return exitUsage
	}
	switch args[0] {
	case "help", "-h", "--help":
		if len(args) == 1 {
			printOverview(std.out)
			return exitPassed
		}
		args = []string{args[1], "--help"}
	case "--version":
		args = []string{"version"}
	}
	i := slices.IndexFunc(commands(), func(c command) bool { return c.name == args[0] })
	if i < 0 {
		fmt.Fprintf(std.err, "judge: there is no command %q; `judge help` lists them\n", args[0])
		return exitUsage
	}
	code, err := commands()[i].execute(ctx, std, args[1:])
	if err == nil {
		return code
	}
	if code != exitFailed && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		fmt.Fprintf(std.err, "judge %s: interrupted\n", args[0])
		return exitInconclusive
	}
	fmt.Fprintf(std.err, "judge %s: %v\n", args[0], err)
	if code == exitFailed {
		return code
	}
	return exitUsage
}

// flagSet returns the command's flags and the action that reads them.
func (c command) flagSet() (*pflag.FlagSet, action) {
	fs := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.SortFlags = false
	return fs, c.flags(fs)
}

func (c command) execute(ctx context.Context, std streams, args []string) (int, error) {
	fs, run := c.flagSet()
	err := c.parse(fs, args)
	switch {
	case err == nil:
		return run(ctx, std, fs.Args())
	case errors.Is(err, pflag.ErrHelp):
		c.printHelp(std.out, fs)
		return exitPassed, nil
	case c.results != nil:
		moveAsideAfterBadFlags(c.results, args, std.err)
	}
	return 0, err
}

func (c command) parse(fs *pflag.FlagSet, args []string) error {
	for _, arg := range args {
		// pflag would read -target as the shorthands t, a, r and so on.
		name, _, _ := strings.Cut(arg, "=")
		if len(name) > 2 && name[0] == '-' && fs.Lookup(name[1:]) != nil {
			return fmt.Errorf("flags take two dashes: write -%s", name)
		}
	}
	if err := fs.Parse(args); err != nil {
		return fmt.Errorf("%w; see `judge %s --help`", err, c.name)
	}
	if c.args == "" && fs.NArg() > 0 {
		return fmt.Errorf("this command takes only flags; see `judge %s --help`", c.name)
	}
	return nil
}

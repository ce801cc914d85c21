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
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flashjudge"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		setGCPercent(0)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the judge at once. Some wrappers repeat the first, so it must come a second later.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	code := execute(ctx, os.Stdout, os.Stderr, os.Args[1:])
	stop()
	os.Exit(code)
}

// setGCPercent lowers the GC percent for a history of so many buyers, unless GOGC is set. By default
// the heap may double, and a history is most of it. Its requests hold no pointers, so collecting more
// often costs little, and least when they fill nearly all of the heap.
func setGCPercent(buyers int) {
	const largeRush = 600_000
	switch {
	case os.Getenv("GOGC") != "":
	case buyers >= largeRush:
		debug.SetGCPercent(10)
	default:
		debug.SetGCPercent(40)
	}
}

// exitStatus is what a command returns once it has a result: the result's exit code, and any error
// in saving or printing it. A command's other errors are usage or set-up errors.
type exitStatus struct {
	code int
	err  error
}

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", e.code) }

// execute runs a command line and returns its exit code.
func execute(ctx context.Context, stdout, stderr io.Writer, args []string) int {
	root := rootCommand(stdout, stderr)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	parsed := false
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		parsed = true
		moveAside(cmd, args)
	}
	cmd, _, _ := root.Find(args)
	err := refuseSingleDash(cmd.Flags(), args)
	if err == nil {
		cmd, err = root.ExecuteContextC(ctx)
	}
	if err != nil && !parsed {
		moveAside(cmd, args)
		err = fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	}
	code := report.ExitPassed
	if status, ok := errors.AsType[exitStatus](err); ok {
		code, err = status.code, status.err
	}
	switch {
	case err == nil:
		return code
	case code == report.ExitFailed: // an error in saving does not undo a proven failure
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		code, err = report.ExitInconclusive, errors.New("interrupted")
	default:
		code = report.ExitUsage
	}
	fmt.Fprintf(stderr, "%s: %v\n", cmd.CommandPath(), err)
	return code
}

func init() {
	cobra.EnableCommandSorting = false
	cobra.AddTemplateFunc("flagUsages", func(fs *pflag.FlagSet) string {
		const boolHint = "[=true|false]" // pflag prints this after every flag that takes no value
		return strings.ReplaceAll(fs.FlagUsagesWrapped(120), boolHint, strings.Repeat(" ", len(boolHint)))
	})
}

func rootCommand(stdout, stderr io.Writer) *cobra.Command {
	version := fmt.Sprintf("judge %s %s %s/%s", flashjudge.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root := &cobra.Command{
		Use: "judge", Version: version, SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
		Long: `judge floods a flash-sale server, proves whether it oversold or lost an order, and scores it.

Start with "judge run --reference", or with "judge init" to describe your own shop.
Exit codes: 0 passed, 1 the server failed a rule or a gate, 2 usage or set-up error, 3 inconclusive.`,
		RunE: needsSubcommand,
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagUsages .LocalFlags", 1))
	root.AddCommand(runCommand(), replayCommand(), upCommand(), initCommand(), tryCommand(), serveCommand(), dataCommand(), reportCommand(), rankCommand(), rulesCommand(),
		selftestCommand(), doctorCommand(), capacityCommand(), workerCommand(),
		&cobra.Command{Use: "version", Short: "Print the version", Args: onlyFlags, Run: func(cmd *cobra.Command, _ []string) { cmd.Println(version) }})
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false
		switch cmd.Name() {
		// Left alone, these two exit with 0 for an unknown shell or command.
		case "completion":
			cmd.RunE = needsSubcommand
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
		if cmd.Flag("scenario") != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc("scenario", cobra.FixedCompletions(sales.Names(), cobra.ShellCompDirectiveNoFileComp)))
		}
	}
	return root
}

func needsSubcommand(cmd *cobra.Command, _ []string) error {
	cmd.SetOut(cmd.ErrOrStderr())
	return exitStatus{report.ExitUsage, cmd.Help()}
}

// onlyFlags is cobra.NoArgs, but does not quote the argument, which may hold a password.
func onlyFlags(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("this command takes only flags")
	}
	return nil
}

// refuseSingleDash explains a flag such as -target, which pflag would read as the shorthands t, a, r and so on.
func refuseSingleDash(fs *pflag.FlagSet, args []string) error {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if len(name) > 2 && name[0] == '-' && fs.Lookup(name[1:]) != nil {
			return fmt.Errorf("flags take two dashes: write -%s", name)
		}
	}
	return nil
}

// Command mutate measures the judge by mutation testing. It makes one small change at a time to the
// example servers, with the judge as their only test, and lists the changes that the judge lets pass.
// It fails if survivors.txt gives no reason for one of those.
//
//	go run ./mutate [PACKAGE...]
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

var defaultPackages = []string{"./examples/entry/server", "./examples/shop/server"}

//go:embed survivors.txt
var explained string

// A judge's run mostly waits, so several share a core.
var workers = flag.Int("workers", 6, "how many mutants to test at once")

// mutant is one change to one line.
type mutant struct {
	file   string
	line   int
	change string
	status status
}

type status string

const (
	killed    status = "killed"
	timedOut  status = "timed out"
	survived  status = "survived"
	notViable status = "did not compile"
)

func main() {
	flag.Parse()
	packages := flag.Args()
	if len(packages) == 0 {
		packages = defaultPackages
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, packages)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, packages []string) (err error) {
	dir, err := os.MkdirTemp("", "judge-mutate-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	unexplained := 0
	for _, pkg := range packages {
		if out, err := goCommand(ctx, "test", pkg).CombinedOutput(); err != nil {
			return fmt.Errorf("%s must pass before it is changed: %w\n%s", pkg, err, out)
		}
		for _, tester := range []func(ctx context.Context, pkg, dir string) ([]mutant, error){runGremlins, runStatementChanges} {
			mutants, err := tester(ctx, pkg, dir)
			if err != nil {
				return err
			}
			n, err := report(os.Stdout, pkg, mutants, parseReasons(explained))
			if err != nil {
				return err
			}
			unexplained += n
		}
	}
	if unexplained > 0 {
		return fmt.Errorf("%d survivors have no reason in mutate/survivors.txt", unexplained)
	}
	return nil
}

// testFlags leave only the judge as a test, and make each build quick.
var testFlags = []string{"-run=^TestJudge$", "-count=1", "-failfast", "-vet=off", "-trimpath", "-ldflags=-w"}

func goCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOFLAGS="+strings.Join(testFlags, " "))
	return cmd
}

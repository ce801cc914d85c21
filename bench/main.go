// Command bench measures the judge beside other load generators, and the reference beside other
// servers. Each round measures every candidate once, so that all of them run under the same conditions.
//
//	go run ./bench                    the judge with and without --api, wrk, vegeta and k6, on keep-alive connections
//	go run ./bench --generator 'mine=./mine -h $APP_HOST -p $APP_PORT'
//	go run ./bench --app ./my-app     the reference and an app, on one node and on three
//	go run ./bench --steadiness       the spread of the score, and the latency that the judge adds
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// options are the flags.
type options struct {
	rounds, users, concurrency int
	duration                   time.Duration
	generators, apps           []string
	judgeArgs                  []string
	steadiness, unpinned       bool
}

func main() {
	var o options
	pflag.IntVar(&o.rounds, "rounds", 5, "how many times to measure each candidate")
	pflag.IntVar(&o.users, "users", 50_000, "the size of the dataset")
	pflag.IntVar(&o.concurrency, "concurrency", 1000, "connections, or buyers at once")
	pflag.DurationVar(&o.duration, "duration", 5*time.Second, "how long wrk, vegeta and k6 run")
	pflag.StringArrayVar(&o.generators, "generator", nil,
		"`NAME=COMMAND` of another generator, which is given APP_* and DB_* and is compared by CPU per order")
	pflag.StringArrayVar(&o.apps, "app", nil, "`folder` of an app to compare with the reference")
	pflag.StringArrayVar(&o.judgeArgs, "judge-arg", nil, "one more `argument` for every judge run")
	pflag.BoolVar(&o.steadiness, "steadiness", false, "measure the score's spread and the judge's added latency")
	pflag.BoolVar(&o.unpinned, "unpinned", false, "let generator and server share all cores; by default each gets half")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, o options) (err error) {
	if o.rounds < 1 || pflag.NArg() > 0 {
		return errors.New("--rounds must be at least 1, and there are no positional arguments")
	}
	dir, err := os.MkdirTemp("", "judge-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b, err := newBench(ctx, o, dir)
	if err != nil {
		return err
	}
	b.page.Title = fmt.Sprintf("%d rounds; median (minimum–maximum)", o.rounds)
	if len(o.generators) > 0 {
		err = errors.Join(err, b.comparePerOrder(ctx))
	}
	if len(o.apps) > 0 {
		err = errors.Join(err, b.compareServers(ctx))
	}
	if o.steadiness {
		err = errors.Join(err, b.measureSteadiness(ctx))
	}
	if len(o.generators)+len(o.apps) == 0 && !o.steadiness {
		err = b.comparePerRequest(ctx)
	}
	return errors.Join(err, b.page.WriteText(os.Stdout))
}

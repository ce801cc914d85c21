// Command bench measures the judge beside other load generators, and the reference beside other
// servers. Contenders take turns, round after round, so that they meet the same machine.
//
//	go run ./bench                    the judge, wrk, vegeta and k6, on kept connections
//	go run ./bench --generator 'mine=./mine -h $APP_HOST -p $APP_PORT'
//	go run ./bench --app ./my-entry   the reference and an entry, on one node and on three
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

	"flashjudge/report"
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
	pflag.IntVar(&o.rounds, "rounds", 5, "how many times to measure each contender")
	pflag.IntVar(&o.users, "users", 50_000, "the size of the dataset")
	pflag.IntVar(&o.concurrency, "concurrency", 1000, "connections, or buyers at once")
	pflag.DurationVar(&o.duration, "duration", 5*time.Second, "how long wrk, vegeta and k6 run")
	pflag.StringArrayVar(&o.generators, "generator", nil,
		"`NAME=COMMAND` of another generator, which is given APP_* and DB_* and is compared by CPU per order")
	pflag.StringArrayVar(&o.apps, "app", nil, "`folder` of an entry to compare with the reference")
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
		return errors.New("give --rounds 1 or more, and no arguments but flags")
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	page := &report.Page{Title: fmt.Sprintf("%d rounds; medians, with the least and the most", o.rounds)}
	if len(o.generators) > 0 {
		err = errors.Join(err, b.perOrder(ctx, page))
	}
	if len(o.apps) > 0 {
		err = errors.Join(err, b.servers(ctx, page))
	}
	if o.steadiness {
		err = errors.Join(err, b.steady(ctx, page))
	}
	if len(o.generators)+len(o.apps) == 0 && !o.steadiness {
		err = b.perRequest(ctx, page)
	}
	return errors.Join(err, page.WriteText(os.Stdout))
}

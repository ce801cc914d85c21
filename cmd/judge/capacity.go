package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/capacity"
	"flashjudge/checker"
	"flashjudge/report"
	"flashjudge/scenario"
)

func capacityCommand() command {
	return command{
		name:    "capacity",
		summary: "find the highest rate of buyers that a server keeps up with, and size a sale",
		examples: `judge capacity --reference
judge capacity --target http://a:8080,http://b:8080 --expect 50000 --within 30s
judge capacity --app ./my-entry --scenario seat --max-p99 200ms --trial 10s`,
		flags: capacityFlags, results: capacityResults,
	}
}

const (
	defaultP99   = 100 * time.Millisecond
	longestTrial = 10 * time.Minute
)

// planner is `judge capacity` with its flags parsed.
type planner struct {
	setup
	planned     *demandFlags
	maxP99      []string
	minAccuracy string
	out         string
	print       func(io.Writer, printable) error

	demand *capacity.Demand
	search capacity.Search
	result *report.Capacity
	dir    string
}

func capacityFlags(fs *pflag.FlagSet) action {
	p := &planner{setup: setup{target: addTargetFlags(fs), flags: addSaleFlags(fs, 30*time.Second)}}
	p.flags.addJudgingFlags()
	lanes := fs.Lookup("concurrency")
	lanes.Usage, lanes.DefValue = "the most `buyers` at once, on all load machines (default 10000 on each)", "0"
	fs.StringSliceVar(&p.maxP99, "max-p99", nil, "the `limit` on p99: 100ms for every step (the default), or order=50ms for one; repeatable")
	fs.StringVar(&p.minAccuracy, "min-accuracy", "99%", "the `share` of buyers who must get the right outcome")
	fs.DurationVar(&p.search.Length, "trial", 3*time.Second, "how long a rate is kept up, where there are users and goods for it")
	p.planned, p.fleet, p.print = addDemandFlags(fs), addFleetFlags(fs), addResultFormat(fs)
	fs.StringVar(&p.out, "out", "", "the `folder` for the reports (default a new one under "+resultsFolder+"/)")
	return func(ctx context.Context, std streams, _ []string) (int, error) {
		p.std = std
		return p.run(ctx)
	}
}

func (p *planner) run(ctx context.Context) (_ int, err error) {
	folder := &outFolder{path: p.out, kind: capacityResults, writesLogs: p.target.launches(), messages: p.std.err}
	defer folder.release()
	if err := folder.claimIfPresent(); err != nil {
		return 0, err
	}
	if err := p.prepare(ctx); err != nil {
		return 0, err
	}
	if err := folder.claim(); err != nil {
		return 0, err
	}
	p.dir = folder.path
	ended := false
	if err = p.fleet.open(ctx, p.std.err, &p.config); err == nil {
		ended, err = p.find(ctx)
	}
	p.fleet.close(p.std.err)
	if err != nil && len(p.result.Trials) == 0 && p.result.Verdict != checker.Fail {
		return 0, err
	}
	if err != nil && p.result.Verdict == checker.Pass {
		p.result.Verdict, p.result.Doubts = checker.Inconclusive, append(p.result.Doubts, "The search could not go on: "+err.Error())
	}
	p.result.Conclude(p.search.Result(ended), p.demand)
	if p.result.Bound == capacity.Dataset {
		p.result.Dataset = p.dataCommand()
	}
	saveErr := p.result.Save(p.dir)
	if saveErr != nil && p.result.ExitCode() == exitPassed {
		p.result.Verdict, p.result.Doubts = checker.Inconclusive, append(p.result.Doubts, notSaved)
		saveErr = errors.Join(saveErr, capacityResults.removeReports(p.dir))
	}
	err = errors.Join(saveErr, p.print(p.std.out, p.result))
	if saveErr == nil {
		fmt.Fprintf(p.std.err, "\nThe reports are in %s\n", p.dir)
	}
	return p.result.ExitCode(), err
}

// prepare does all that can go wrong before anything is started.
func (p *planner) prepare(ctx context.Context) (err error) {
	if err := p.configure(); err != nil {
		return err
	}
	if p.demand, err = p.planned.demand(); err != nil {
		return err
	}
	if p.search.Length < capacity.ShortestTrial || p.search.Length > longestTrial {
		return fmt.Errorf("--trial runs from %v to %v", capacity.ShortestTrial, longestTrial)
	}
	gates, err := p.gates()
	if err != nil {
		return err
	}
	p.result = report.NewCapacity(gates)
	p.widenForPace()
	if err := p.loadData(ctx); err != nil {
		return err
	}
	if _, possible := p.search.Next(capacity.Budget{Buyers: p.wholeBudget()}); !possible {
		return fmt.Errorf("the dataset has users and goods for only %d buyers: make a larger one with `%s`", p.wholeBudget(), p.dataCommand())
	}
	return nil
}

func (p *planner) gates() (g report.Gates, err error) {
	if g, err = latencyGates(p.flags.fs, p.maxP99, p.sale.steps, defaultP99); err != nil {
		return g, err
	}
	if g.MaxP99 == 0 {
		return g, errors.New("--max-p99 needs a limit above zero, such as 100ms")
	}
	g.MinAccuracy, err = parseShare("--min-accuracy", p.minAccuracy)
	return g, err
}

// wholeBudget is how many buyers a sale that has not begun can take.
func (p *planner) wholeBudget() int {
	return min(scenario.RushUsers(len(p.config.Data.Users)), capacity.Room(p.config.Data.Goods, nil))
}

func (p *planner) dataCommand() string {
	buyers := max(2*p.wholeBudget(), p.search.BuyersNeeded(p.target.launches()))
	return capacity.DataCommand(p.config.Data.Goods, scenario.UsersFor(buyers), buyers)
}

// find makes trials on one sale after another, and reports whether the search came to its end.
func (p *planner) find(ctx context.Context) (ended bool, err error) {
	for again := true; again && err == nil && p.result.Verdict == checker.Pass; {
		if len(p.search.Trials) > 0 {
			fmt.Fprintln(p.std.err, "too few users or goods are left: starting the server afresh")
		}
		again, err = p.spendSale(ctx)
	}
	return err == nil && p.result.Verdict == checker.Pass, err
}

package flashjudge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/fleet"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/scenario"
	"flashjudge/scenario/preflight"
	shopbuyers "flashjudge/scenario/shop"
)

// session is a validated Config, with the wiring that Run, Capacity, Doctor and SelfTest share.
type session struct {
	Config
	sale    *sales.Scenario
	nextRun scenario.Config    // for the next run, with the defaults filled in
	fleet   *fleet.Coordinator // nil without workers
}

// newSession validates c and starts nothing. paced says that buyers will arrive at a set rate.
func newSession(c Config, paced bool) (*session, error) {
	sale, err := c.chooseSale()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.validateRanges(sale), c.validateTarget(), c.validateWorkers()); err != nil {
		return nil, err
	}
	c.Progress = cmp.Or(c.Progress, io.Discard)
	settings := history.Settings{
		Scenario: sale.Name, Name: c.Name, Seed: valueOr(c.Seed, randomSeed()),
		Concurrency: cmp.Or(c.Concurrency, DefaultConcurrency), Duration: c.Duration,
		Timeout: cmp.Or(c.Timeout, DefaultTimeout), Settle: valueOr(c.Settle, DefaultSettle),
		ReuseConnections: c.ReuseConnections, CloseNormally: c.CloseNormally,
		KeepGoing: valueOr(c.KeepGoing, true), Strict: c.Strict, Waive: c.Waive,
	}
	if sale.HasHolds() {
		settings.Hold = cmp.Or(c.Hold, reference.DefaultHold)
	}
	if sale.File != nil {
		settings.APIFile = c.describeFile(sale.File, paced)
	}
	if paced && c.Concurrency == 0 { // the usual default would delay arrivals
		settings.Concurrency = max(1, c.Workers) * min(DefaultPacedConcurrency, preflight.MaxConcurrency(c.nodeCount()))
	}
	s := &session{Config: c, sale: sale, nextRun: scenario.Config{
		Settings: settings, Access: c.Access, Portable: c.PortableEngine, Wait: valueOr(c.Wait, DefaultWait),
		Scenario: sale.Buyers, BrokenRules: sale.BrokenRules, Version: Version(),
		BeforeRush: func(hosts []scenario.HostLoad) { printHosts(c.Progress, hosts) },
	}}
	s.setSeed(settings.Seed)
	return s, nil
}

// selectOnly makes the session's runs partial, if Config.Only asks for that.
func (s *session) selectOnly() (err error) {
	s.nextRun.Settings.Only = s.Only
	s.nextRun.Only, err = s.sale.Select(s.Only)
	return cmp.Or(err, s.validateOnly())
}

// randomSeed returns a seed that is small enough for any JSON reader to keep exact.
func randomSeed() uint64 { return rand.Uint64N(1e15) }

// setSeed sets the next run's seed and data. An entry gets new data for each seed, so that it cannot hard-code any.
func (s *session) setSeed(seed uint64) {
	s.nextRun.Settings.Seed = seed
	switch {
	case s.sale.File != nil:
		s.nextRun.Data = shopbuyers.Data(s.sale.File)
	case s.Data != nil:
		s.nextRun.Data = s.Data
	case s.App != "":
		s.nextRun.Data = dataset.Generate(dataset.Spec{Scenario: s.sale.Name, Seed: seed + 1}) // 0 is the built-in dataset
	default:
		s.nextRun.Data = dataset.Generate(dataset.Spec{Scenario: s.sale.Name})
	}
}

// withRun starts the nodes if the judge runs them, prepares a run on them and on the workers, calls
// phases, and stops the nodes. It returns the history unless the set-up or phases failed.
func (s *session) withRun(ctx context.Context, logDir string, phases func(*scenario.Run) error) (*history.History, error) {
	t := &target{urls: s.Targets, killNode: s.KillNode}
	defer func() {
		if err := t.stop(); err != nil {
			fmt.Fprintf(s.Progress, "warning: could not clean up after the started servers: %v\n", err)
		}
	}()
	config := s.nextRun
	if s.startsNodes() {
		if err := s.startNodes(ctx, t, logDir); err != nil {
			return nil, err
		}
		if s.API != "" {
			if err := s.useStores(&config, t.cluster); err != nil {
				return nil, err
			}
		}
		config.Exited = t.cluster.Exited
		config.DuringRush = t.duringRush
	}
	config.Settings.Targets = t.urls
	run, err := scenario.NewRun(config)
	if err != nil {
		return nil, err
	}
	if err := s.prepareWorkers(ctx, run); err != nil {
		return nil, t.withNodeExits(err)
	}
	if err := phases(run); err != nil {
		return nil, t.withNodeExits(withTrace(err))
	}
	return run.Finish(ctx, t.processes()), nil
}

// record runs every phase and returns the history, which is partial if ctx ends. due is when each
// buyer arrives, or nil for a closed loop.
func (s *session) record(ctx context.Context, logDir string, due []time.Duration) (*history.History, error) {
	return s.withRun(ctx, logDir, func(run *scenario.Run) error {
		defer showProgress(s.Progress, &run.Progress)()
		err := run.All(ctx, run.Plan(due))
		if ctx.Err() != nil {
			return nil // an interrupted run still has a history
		}
		return err
	})
}

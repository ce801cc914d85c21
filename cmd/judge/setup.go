package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"flashjudge/dataset"
	"flashjudge/internal/launcher"
	"flashjudge/scenario"
)

// pacedLanes is the default --concurrency of each load machine when buyers arrive at a set rate.
const pacedLanes = 10_000

// setup is what `run` and `capacity` share: a sale, its data, a server, and who sends the load.
type setup struct {
	std    streams
	target *targetFlags
	flags  *saleFlags
	fleet  *fleetFlags

	sale   *sale
	config scenario.Config
}

// configure checks the flags of the sale and the target.
func (s *setup) configure() (err error) {
	if s.sale, s.config, err = s.flags.config(); err != nil {
		return err
	}
	return s.target.check(s.config.Access)
}

// widenForPace keeps the default concurrency from holding back buyers who arrive at a set rate.
func (s *setup) widenForPace() {
	if !s.flags.fs.Changed("concurrency") {
		s.config.Settings.Concurrency = s.fleet.machines() * min(pacedLanes, scenario.MostLanes(s.target.nodeCount()))
	}
}

func (s *setup) loadData(ctx context.Context) (err error) {
	if s.generates() {
		s.config.Data = s.freshData(s.config.Settings.Seed)
	} else {
		s.config.Data, err = s.flags.openData(ctx)
	}
	return err
}

// generates reports whether each seed has its own dataset, so that an entry cannot know it by heart.
func (s *setup) generates() bool { return s.target.spec.App != "" && s.flags.data == "" }

func (s *setup) freshData(seed uint64) *dataset.Dataset {
	return dataset.Generate(dataset.Spec{Scenario: s.sale.name, Seed: seed + 1}) // 0 is the built-in one
}

// start returns nodes that have the data and have sold nothing. The caller stops them.
func (s *setup) start(ctx context.Context, config scenario.Config, logs string) (*target, error) {
	f := s.target
	t := &target{urls: f.urls, killNode: f.killNode}
	if !f.launches() {
		return t, nil
	}
	spec := f.spec
	spec.Data, spec.LogDir, spec.Progress = config.Data, logs, func(step string) { fmt.Fprintln(s.std.err, step) }
	var err error
	if f.reference {
		err = s.referenceNodes(ctx, &spec, t, config)
	}
	if err == nil {
		t.cluster, err = launcher.Start(ctx, spec)
	}
	if errors.Is(err, launcher.ErrNotEmpty) {
		err = fmt.Errorf("%w; --reset empties it", err)
	}
	if err != nil {
		return nil, errors.Join(err, t.stop())
	}
	// What this run leaves in the user's databases is ours, and the next run may clear it.
	f.spec.Reset = true
	t.urls = t.cluster.URLs
	return t, nil
}

// referenceNodes has the judge run itself as the server. Its data goes by file, which keeps a
// database's password out of the process list.
func (s *setup) referenceNodes(ctx context.Context, spec *launcher.Spec, t *target, config scenario.Config) (err error) {
	f := s.target
	args := []string{"serve", "--scenario", s.sale.name}
	if spec.Redis = spec.Nodes > 1 || spec.RedisURL != "" || f.stock != ""; spec.Redis {
		args = append(args, "--store", "redis")
	}
	if spec.MySQL = s.sale.holds && spec.Redis || spec.MySQLURL != ""; spec.MySQL && s.sale.holds {
		args = append(args, "--store", "mysql")
	}
	switch {
	case spec.MySQL:
		args = append(args, "--data", "mysql")
	case s.flags.data != "":
		if t.scratch, err = os.MkdirTemp("", "judge-data-"); err != nil {
			return err
		}
		data := filepath.Join(t.scratch, "data")
		args, err = append(args, "--data", data), config.Data.Save(ctx, data, false)
	}
	if s.sale.holds {
		args = append(args, "--hold", config.Settings.Hold.String())
	}
	if f.stock != "" {
		args = append(args, "--stock", f.stock)
	}
	for _, fault := range f.faults {
		args = append(args, "--fault", fault)
	}
	spec.Args = args
	return err
}

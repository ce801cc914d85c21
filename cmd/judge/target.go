package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/internal/dataset"
	"flashjudge/internal/engine"
	"flashjudge/internal/history"
	"flashjudge/internal/launcher"
	"flashjudge/scenario"
)

// targetFlags say what to judge: running nodes, the bundled server, or an entry to start.
type targetFlags struct {
	fs        *pflag.FlagSet
	urls      []string
	reference bool
	spec      launcher.Spec
	faults    []string
	stock     string
	killNode  bool
}

func addTargetFlags(fs *pflag.FlagSet) *targetFlags {
	f := &targetFlags{fs: fs}
	fs.StringSliceVar(&f.urls, "target", nil, "judge the running nodes at this `URL`, or at several with commas between")
	fs.BoolVar(&f.reference, "reference", false, "judge the bundled server")
	fs.StringVar(&f.spec.App, "app", "", "start the entry in this `folder` from its app.yml, with your rights, and judge it")
	fs.IntVar(&f.spec.Nodes, "nodes", 0, "how many `nodes` to start (default 3 with --app, 1 with --reference)")
	fs.StringVar(&f.spec.RedisURL, "redis", "", "give the started nodes this redis:// `URL` in place of a private Redis")
	fs.StringVar(&f.spec.MySQLURL, "mysql", "", "give the started nodes this mysql:// `URL` in place of a private MariaDB")
	fs.BoolVar(&f.spec.Reset, "reset", false, "empty the databases that --redis and --mysql name")
	fs.DurationVar(&f.spec.StartTimeout, "start-timeout", launcher.DefaultStartTimeout, "how long started nodes have to build and listen")
	fs.StringSliceVar(&f.faults, "fault", nil, "with --reference: turn on this `fault`; judge serve --list-faults names them")
	fs.StringVar(&f.stock, "stock", "", "with --reference on Redis: `how` food is counted, shared or quota")
	return f
}

func (f *targetFlags) launches() bool { return !f.fs.Changed("target") }

// check insists on exactly one form, so that an empty variable in a script is not a pass.
func (f *targetFlags) check(access engine.Access) error {
	forms := 0
	for _, given := range []bool{f.fs.Changed("target"), f.reference, f.fs.Changed("app")} {
		if given {
			forms++
		}
	}
	if forms != 1 {
		return errors.New("say what to judge with exactly one of --target URL, --reference and --app DIR")
	}
	if !f.reference {
		if err := refuseFlags(f.fs, "--reference", "fault", "stock"); err != nil {
			return err
		}
	}
	if !f.launches() {
		_, err := engine.ParseTargets(f.urls, access)
		return errors.Join(err, refuseFlags(f.fs, "--app or --reference", "nodes", "redis", "mysql", "reset", "start-timeout", "kill-node", "runs"))
	}
	if !f.fs.Changed("nodes") {
		if f.spec.Nodes = 3; f.reference {
			f.spec.Nodes = 1
		}
	}
	switch {
	case !f.reference && f.spec.App == "":
		return errors.New("--app is empty: name the folder that holds app.yml")
	case f.spec.Nodes < 1 || f.spec.Nodes > launcher.MaxNodes:
		return fmt.Errorf("--nodes runs from 1 to %d", launcher.MaxNodes)
	case f.killNode && f.spec.Nodes < 2:
		return errors.New("--kill-node needs a node to be left: give --nodes 2 or more")
	}
	return nil
}

func refuseFlags(fs *pflag.FlagSet, needed string, names ...string) error {
	for _, name := range names {
		if fs.Changed(name) {
			return fmt.Errorf("--%s applies only with %s", name, needed)
		}
	}
	return nil
}

func (f *targetFlags) nodeCount() int { return max(len(f.urls), f.spec.Nodes) }

// target is the nodes of one run, and the processes behind them if the judge started those.
type target struct {
	urls     []string
	cluster  *launcher.Cluster
	killNode bool
	scratch  string
	rushCPU  launcher.CPU
}

// start returns nodes that have the data and have sold nothing. The caller stops them.
func (f *targetFlags) start(ctx context.Context, s *sale, config scenario.Config, builtIn bool, logs string, say func(string)) (*target, error) {
	t := &target{urls: f.urls, killNode: f.killNode}
	if !f.launches() {
		return t, nil
	}
	spec := f.spec
	spec.Data, spec.LogDir, spec.Progress = config.Data, logs, say
	var err error
	if f.reference {
		err = f.referenceNodes(ctx, &spec, t, s, config, builtIn)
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
func (f *targetFlags) referenceNodes(ctx context.Context, spec *launcher.Spec, t *target, s *sale, config scenario.Config, builtIn bool) (err error) {
	args := []string{"serve", "--scenario", s.name}
	if spec.Redis = spec.Nodes > 1 || spec.RedisURL != "" || f.stock != ""; spec.Redis {
		args = append(args, "--store", "redis")
	}
	if spec.MySQL = s.holds && spec.Redis || spec.MySQLURL != ""; spec.MySQL && s.holds {
		args = append(args, "--store", "mysql")
	}
	switch {
	case spec.MySQL:
		args = append(args, "--data", "mysql")
	case !builtIn:
		if t.scratch, err = os.MkdirTemp("", "judge-data-"); err != nil {
			return err
		}
		data := filepath.Join(t.scratch, "data")
		args, err = append(args, "--data", data), config.Data.Save(ctx, data, false)
	}
	if s.holds {
		args = append(args, "--hold", config.Settings.Hold.String())
	}
	if f.stock != "" {
		args = append(args, "--stock", f.stock)
	}
	for _, fault := range f.faults {
		args = append(args, "--fault", fault)
	}
	spec.Args = func(launcher.NodeInfo) []string { return args }
	return err
}

// freshData returns the dataset that an entry gets when none is named: a new one for each seed.
func freshData(s *sale, seed uint64, users int) *dataset.Dataset {
	return dataset.Generate(dataset.Spec{Scenario: s.name, Seed: seed + 1, Users: users})
}

// duringRush measures the started processes, and kills a node if told to.
func (t *target) duringRush(stage *scenario.Stage) (done func()) {
	if t.cluster == nil {
		return func() {}
	}
	before, err := t.cluster.CPU()
	ctx, cancel := context.WithCancel(context.Background())
	killed := make(chan struct{})
	go func() {
		defer close(killed)
		if t.killNode {
			t.killMidRush(ctx, stage)
		}
	}()
	return func() {
		cancel()
		<-killed
		after, errAfter := t.cluster.CPU()
		if err := errors.Join(err, errAfter); err != nil {
			stage.Note("The servers' CPU time could not be read: " + err.Error())
			return
		}
		t.rushCPU = after.Sub(before)
	}
}

// killMidRush strikes early enough for any sale still to be taking orders.
func (t *target) killMidRush(ctx context.Context, stage *scenario.Stage) {
	const fraction = 10
	p, node := &stage.Progress, len(t.urls)-1
	for p.Buyers.Load()*fraction < p.Planned.Load() && scenario.Pause(ctx, time.Millisecond) {
		continue
	}
	stage.DropNode(node)
	t.cluster.Kill(node)
	stage.Note(fmt.Sprintf("Node %d (%s) was killed after %d buyers, and left out from then on.", node+1, t.urls[node], p.Buyers.Load()))
}

// processes describes what was started, for the reports.
func (t *target) processes() (all []history.Process) {
	if t.cluster == nil {
		return nil
	}
	for i := range t.urls {
		all = append(all, history.Process{Name: fmt.Sprintf("node %d", i+1), Role: "node"})
		if i < len(t.rushCPU.Nodes) {
			all[i].RushCPU = t.rushCPU.Nodes[i]
		}
	}
	if t.cluster.Redis != nil {
		all = append(all, history.Process{Name: "Redis", Role: "redis", RushCPU: t.rushCPU.Redis})
	}
	if t.cluster.MariaDB != nil {
		all = append(all, history.Process{Name: "MariaDB", Role: "mysql", RushCPU: t.rushCPU.MySQL})
	}
	for _, death := range t.cluster.Deaths() {
		for i := range all {
			if all[i].Name == death.Name {
				all[i].Exit, all[i].LastLines = death.What, death.LastLines
			}
		}
	}
	return all
}

// explain adds to a set-up error the death that may have caused it.
func (t *target) explain(err error) error {
	if t.cluster != nil {
		for _, death := range t.cluster.Deaths() {
			err = errors.Join(err, death)
		}
	}
	return err
}

func (t *target) stop() (err error) {
	if t.cluster != nil {
		err = t.cluster.Stop()
	}
	if t.scratch != "" {
		err = errors.Join(err, os.RemoveAll(t.scratch))
	}
	return err
}

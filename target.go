package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/internal/serve"
	"flashjudge/internal/sleep"
	"flashjudge/reference"
	"flashjudge/scenario/buyer"
)

// target is the nodes of one run, and the processes behind them if the judge started those.
type target struct {
	urls     []string
	cluster  *launcher.Cluster
	killNode bool
	tempDir  string
	rushCPU  launcher.CPU
}

// startNodes starts nodes that have the next run's data and have sold nothing. The caller stops t,
// even after an error. If logDir is empty, the logs go in a temporary folder.
func (s *session) startNodes(ctx context.Context, t *target, logDir string) (err error) {
	if logDir == "" || s.Reference && s.Data != nil {
		t.tempDir, err = os.MkdirTemp("", "judge-run-")
		if err != nil {
			return err
		}
	}
	spec := launcher.Spec{
		App: s.App, Nodes: s.nodeCount(), FirstPort: s.Port, Data: s.nextRun.Data, RedisURL: s.Redis, MySQLURL: s.MySQL, Reset: s.Reset,
		LogDir: cmp.Or(logDir, t.tempDir), StartTimeout: s.StartTimeout, Progress: func(step string) { fmt.Fprintln(s.Progress, step) },
	}
	if s.API != "" {
		spec.Data = nil // the app makes its own tables
	}
	if s.Reference {
		if err := s.useReference(ctx, &spec, t.tempDir); err != nil {
			return err
		}
	}
	t.cluster, err = launcher.Start(ctx, spec)
	if errors.Is(err, launcher.ErrNotEmpty) {
		return fmt.Errorf("%w; --reset empties it", err)
	}
	if err != nil {
		return err
	}
	s.Reset = true // the next run may delete what this one leaves in the user's databases
	t.urls = t.cluster.URLs
	return nil
}

// useReference makes spec start the reference server. The data goes by file or by the environment,
// which keeps a database's password out of the process list.
func (s *session) useReference(ctx context.Context, spec *launcher.Spec, tempDir string) (err error) {
	node := serve.Options{Scenario: s.sale.Name, Stock: s.Stock, Faults: s.Faults, Hold: cmp.Or(s.Hold, reference.DefaultHold)}
	spec.Redis = spec.Nodes > 1 || s.Redis != "" || s.Stock != ""
	spec.MySQL = s.sale.HasHolds() && spec.Redis || s.MySQL != ""
	if spec.Redis {
		node.Stores = append(node.Stores, "redis")
	}
	if spec.MySQL && s.sale.HasHolds() {
		node.Stores = append(node.Stores, "mysql")
	}
	switch {
	case spec.MySQL:
		node.Data = "mysql"
	case s.Data != nil:
		node.Data = filepath.Join(tempDir, "data")
		err = s.Data.Save(ctx, node.Data, false)
	}
	spec.Args = node.NodeArgs()
	return err
}

// duringRush measures the CPU time of the started processes, and kills a node if asked to.
func (t *target) duringRush(env *buyer.Env) (done func()) {
	before, err := t.cluster.CPU()
	ctx, cancel := context.WithCancel(context.Background())
	var killer sync.WaitGroup
	if t.killNode {
		killer.Go(func() { t.killMidRush(ctx, env) })
	}
	return func() {
		cancel()
		killer.Wait()
		after, errAfter := t.cluster.CPU()
		if err := errors.Join(err, errAfter); err != nil {
			env.Recorder.AddNote("The servers' CPU time could not be read: " + err.Error())
			return
		}
		t.rushCPU = after.Sub(before)
	}
}

// killMidRush kills the last node after a tenth of the buyers, when any sale is still taking orders.
func (t *target) killMidRush(ctx context.Context, env *buyer.Env) {
	const fraction = 10
	p := &env.Progress
	node := len(t.urls) - 1
	for p.Buyers.Load()*fraction < p.Planned.Load() && sleep.For(ctx, time.Millisecond) {
		continue
	}
	env.DropNode(node)
	t.cluster.Kill(node)
	env.Recorder.AddNote(fmt.Sprintf("Node %d (%s) was killed after %d buyers, and left out from then on.", node+1, t.urls[node], p.Buyers.Load()))
}

// processes describes what was started, for the reports.
func (t *target) processes() (all []history.Process) {
	if t.cluster == nil {
		return nil
	}
	for i := range t.urls {
		all = append(all, history.Process{Name: history.NodeName(i), Role: "node"})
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
	for _, death := range t.cluster.Crashes() {
		if i := slices.IndexFunc(all, func(p history.Process) bool { return p.Name == death.Name }); i >= 0 {
			all[i].Exit, all[i].LastLines = death.Reason, death.LastLines
		}
	}
	return all
}

// withNodeExits adds to a set-up error the processes that have died, which may be its cause.
func (t *target) withNodeExits(err error) error {
	if t.cluster != nil {
		for _, death := range t.cluster.Crashes() {
			err = errors.Join(err, death)
		}
	}
	return err
}

func (t *target) stop() (err error) {
	if t.cluster != nil {
		err = t.cluster.Stop()
	}
	if t.tempDir != "" {
		err = errors.Join(err, os.RemoveAll(t.tempDir))
	}
	return err
}

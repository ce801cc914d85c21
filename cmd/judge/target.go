package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/scenario"
)

// target is the nodes of one run, and the processes behind them if the judge started those.
type target struct {
	urls     []string
	cluster  *launcher.Cluster
	killNode bool
	scratch  string
	rushCPU  launcher.CPU
}

// attach points a run at the nodes.
func (t *target) attach(config *scenario.Config) {
	config.Settings.Targets = t.urls
	if t.cluster != nil {
		config.Exited = t.cluster.Exited
	}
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

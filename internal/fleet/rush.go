package fleet

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario"
)

// startDelay is long enough for every worker to hear of the start before it comes.
const startDelay = 3 * heartbeatInterval

// share is a member's part in one rush.
type share struct {
	*member
	plan scenario.Plan
	// finalStatus is its status when the rush ended.
	finalStatus jobStatus
}

// PrepareRun picks the workers for a run, and has each show that it can reach the nodes, within wait,
// and hold its connections. It also makes the run's object store, and passes a file through it to
// and from each worker. Call it before the sale is touched.
func (f *Coordinator) PrepareRun(ctx context.Context, run *scenario.Run, wait time.Duration) error {
	if err := f.WaitForWorkers(ctx); err != nil {
		return err
	}
	if err := f.setStage(run.Stage); err != nil {
		return err
	}
	size, err := storageNeeded(run, len(f.selected))
	if err != nil {
		return err
	}
	if f.store, err = f.client.createStore(ctx, f.DisconnectTimeout, size, f.Log); err != nil {
		return err
	}
	defer f.clearAssignments()
	shares, err := f.assignJobs(ctx, scenario.Plan{Lanes: run.Settings.Concurrency}, job{ConnectTimeout: wait, Echo: make([]byte, maxChunk)})
	if err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	for _, s := range shares {
		if !s.finalStatus.Ready {
			return fmt.Errorf("worker %s was lost before the run began: start it again", s.name)
		}
		if _, err := io.Copy(io.Discard, f.store.consume(ctx, objectName("probe", s.id, f.jobNumber), 1)); err != nil {
			return err
		}
	}
	return f.store.checkConsumerDelete(ctx)
}

func (f *Coordinator) setStage(stage *scenario.Stage) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	here, local := networkID(), slices.IndexFunc(stage.Settings.Targets, onLoopback)
	for _, m := range f.selected {
		if local >= 0 && m.last.NetworkID != here {
			return fmt.Errorf("%s is on this machine's loopback, which worker %s does not share: "+
				"give --target an address that every worker can reach", stage.Settings.Targets[local], m.name)
		}
	}
	f.stage = stage
	f.runNumber++
	return nil
}

// SendLoad is a scenario.Config.Crowd, for the stage that was last enlisted for. When ctx ends or a
// worker is lost, the others let their buyers finish and hand in what they have.
func (f *Coordinator) SendLoad(ctx context.Context, stage *scenario.Stage, plan scenario.Plan) (history.Load, error) {
	if stage != f.stage {
		return history.Load{}, errors.New("no workers were enlisted for this run")
	}
	defer f.clearAssignments()
	shares, err := f.assignJobs(ctx, plan, job{ConnectTimeout: stage.Settings.Timeout})
	if ctx.Err() != nil {
		return history.Load{Start: stage.Now(), End: stage.Now()}, nil
	}
	if err != nil {
		return history.Load{Start: stage.Now(), End: stage.Now()}, err
	}
	start, stop, whole := stage.Now()+startDelay, false, context.WithoutCancel(ctx)
	f.waitUntil(whole, func([]*member) bool {
		working := false
		for _, s := range shares {
			s.finalStatus = s.status()
			ended := s.lost || s.finalStatus.Failure != ""
			stop = stop || ctx.Err() != nil || ended && s.finalStatus.Result == nil
			working = working || !ended && s.finalStatus.Result == nil
		}
		for _, s := range shares {
			s.assignment.Start, s.assignment.Stop = start, stop
		}
		return !working
	})
	return collect(whole, f.store, stage, shares, start), nil
}

// assignJobs gives each worker a copy of j with its part of the plan, and waits until each is ready or gone.
func (f *Coordinator) assignJobs(ctx context.Context, plan scenario.Plan, j job) (_ []*share, err error) {
	f.jobNumber++
	before, shares := countsOf(&f.stage.Progress), make([]*share, len(f.selected))
	for i, part := range plan.Split(len(f.selected)) {
		j.Run, j.Setup, j.Plan = f.runNumber, f.stage.Setup, part
		j.OtherOrders = before.Orders + before.Errors + int64(len(plan.Users)-len(part.Users))
		j.Setup.Part, j.Setup.Parts = i, len(f.selected)
		shares[i] = &share{member: f.selected[i], plan: part}
		if err := f.assign(ctx, f.selected[i], j); err != nil {
			return nil, err
		}
	}
	f.waitUntil(ctx, func([]*member) bool {
		ready := true
		for _, s := range shares {
			if s.finalStatus = s.status(); s.finalStatus.Failure != "" {
				err = fmt.Errorf("worker %s: %s", s.name, s.finalStatus.Failure)
				return true
			}
			ready = ready && (s.finalStatus.Ready || s.lost)
		}
		return ready
	})
	return shares, err
}

// assign uses gob, which unlike JSON keeps a password that is not UTF-8 as it is.
func (f *Coordinator) assign(ctx context.Context, m *member, j job) error {
	pieces, err := f.store.put(ctx, objectName("job", m.id, f.jobNumber), func(w io.Writer) error { return gob.NewEncoder(w).Encode(j) })
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.assignment = assignment{Job: f.jobNumber, Pieces: pieces}
	return nil
}

func (f *Coordinator) clearAssignments() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.selected {
		m.assignment = assignment{}
	}
}

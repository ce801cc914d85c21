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

// countdown is long enough for every worker to hear of the start before it comes.
const countdown = 3 * beatEvery

// share is a member's part in one rush.
type share struct {
	*member
	plan scenario.Plan
	// outcome is its status when the rush ended.
	outcome status
}

// Enlist picks the workers for a run, and has each show that it can reach the nodes, within wait,
// and hold its connections. It also makes the run's object store, and passes a file through it to
// and from each worker. Call it before the sale is touched.
func (f *Fleet) Enlist(ctx context.Context, run *scenario.Run, wait time.Duration) error {
	if err := f.Gather(ctx); err != nil {
		return err
	}
	if err := f.setStage(run.Stage); err != nil {
		return err
	}
	size, err := storageNeeded(run, len(f.team))
	if err != nil {
		return err
	}
	if f.shelf, err = f.link.makeShelf(ctx, f.Patience, size, f.Say); err != nil {
		return err
	}
	defer f.dismiss()
	shares, err := f.prepare(ctx, scenario.Plan{Lanes: run.Settings.Concurrency}, job{Wait: wait, Probe: make([]byte, maxChunk)})
	if err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	for _, s := range shares {
		if !s.outcome.Ready {
			return fmt.Errorf("worker %s was lost before the run began: start it again", s.name)
		}
		if _, err := io.Copy(io.Discard, f.shelf.take(ctx, objectName("probe", s.id, f.jobs), 1)); err != nil {
			return err
		}
	}
	return f.shelf.checkConsumerDelete(ctx)
}

func (f *Fleet) setStage(stage *scenario.Stage) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	here, local := place(), slices.IndexFunc(stage.Settings.Targets, onLoopback)
	for _, m := range f.team {
		if local >= 0 && m.last.Place != here {
			return fmt.Errorf("%s is on this machine's loopback, which worker %s does not share: "+
				"give --target an address that every worker can reach", stage.Settings.Targets[local], m.name)
		}
	}
	f.stage = stage
	f.runs++
	return nil
}

// Crowd is a scenario.Config.Crowd, for the stage that was last enlisted for. When ctx ends or a
// worker is lost, the others let their buyers finish and hand in what they have.
func (f *Fleet) Crowd(ctx context.Context, stage *scenario.Stage, plan scenario.Plan) (history.Load, error) {
	if stage != f.stage {
		return history.Load{}, errors.New("no workers were enlisted for this run")
	}
	defer f.dismiss()
	shares, err := f.prepare(ctx, plan, job{Wait: stage.Settings.Timeout})
	if ctx.Err() != nil {
		return history.Load{Start: stage.Now(), End: stage.Now()}, nil
	}
	if err != nil {
		return history.Load{Start: stage.Now(), End: stage.Now()}, err
	}
	start, stop, whole := stage.Now()+countdown, false, context.WithoutCancel(ctx)
	f.await(whole, func([]*member) bool {
		working := false
		for _, s := range shares {
			s.outcome = s.status()
			ended := s.gone || s.outcome.Failure != ""
			stop = stop || ctx.Err() != nil || ended && s.outcome.Result == nil
			working = working || !ended && s.outcome.Result == nil
		}
		for _, s := range shares {
			s.orders.Start, s.orders.Stop = start, stop
		}
		return !working
	})
	return collect(whole, f.shelf, stage, shares, start), nil
}

// prepare gives each worker a copy of j with its part of the plan, and waits until each is ready or gone.
func (f *Fleet) prepare(ctx context.Context, plan scenario.Plan, j job) (_ []*share, err error) {
	f.jobs++
	before, shares := countsOf(&f.stage.Progress), make([]*share, len(f.team))
	for i, part := range plan.Split(len(f.team)) {
		j.Run, j.Setup, j.Plan = f.runs, f.stage.Setup, part
		j.Elsewhere = before.Orders + before.Errors + int64(len(plan.Users)-len(part.Users))
		j.Setup.Part, j.Setup.Parts = i, len(f.team)
		shares[i] = &share{member: f.team[i], plan: part}
		if err := f.assign(ctx, f.team[i], j); err != nil {
			return nil, err
		}
	}
	f.await(ctx, func([]*member) bool {
		ready := true
		for _, s := range shares {
			if s.outcome = s.status(); s.outcome.Failure != "" {
				err = fmt.Errorf("worker %s: %s", s.name, s.outcome.Failure)
				return true
			}
			ready = ready && (s.outcome.Ready || s.gone)
		}
		return ready
	})
	return shares, err
}

// assign uses gob, which unlike JSON keeps a password that is not UTF-8 as it is.
func (f *Fleet) assign(ctx context.Context, m *member, j job) error {
	pieces, err := f.shelf.put(ctx, objectName("job", m.id, f.jobs), func(w io.Writer) error { return gob.NewEncoder(w).Encode(j) })
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.orders = orders{Job: f.jobs, Pieces: pieces}
	return nil
}

func (f *Fleet) dismiss() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.team {
		m.orders = orders{}
	}
}

package fleet

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"flashjudge/internal/history"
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
// and hold its connections. Call it before the sale is touched.
func (f *Fleet) Enlist(ctx context.Context, stage *scenario.Stage, wait time.Duration) error {
	if err := f.Gather(ctx); err != nil {
		return err
	}
	if err := f.setStage(stage); err != nil {
		return err
	}
	defer f.dismiss()
	_, shares, err := f.prepare(ctx, scenario.Plan{Lanes: stage.Settings.Concurrency}, wait)
	if i := slices.IndexFunc(shares, func(s *share) bool { return !s.outcome.Ready }); err == nil && i >= 0 {
		err = fmt.Errorf("worker %s was lost before the run began: start it again", shares[i].name)
	}
	return errors.Join(ctx.Err(), err)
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
	shelf, shares, err := f.prepare(ctx, plan, stage.Settings.Timeout)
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
	return collect(whole, shelf, stage, shares, start), nil
}

// prepare hands out a plan, and waits until each worker is ready or gone.
func (f *Fleet) prepare(ctx context.Context, plan scenario.Plan, wait time.Duration) (*shelf, []*share, error) {
	shelf, err := f.link.makeShelf(ctx, f.Patience)
	if err != nil {
		return nil, nil, err
	}
	f.jobs++
	before, shares := countsOf(&f.stage.Progress), make([]*share, len(f.team))
	for i, part := range plan.Split(len(f.team)) {
		j := job{Run: f.runs, Setup: f.stage.Setup, Plan: part, Wait: wait,
			Elsewhere: before.Orders + before.Errors + int64(len(plan.Users)-len(part.Users))}
		j.Setup.Part, j.Setup.Parts = i, len(f.team)
		shares[i] = &share{member: f.team[i], plan: part}
		if err := f.assign(ctx, shelf, f.team[i], j); err != nil {
			return nil, nil, err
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
	return shelf, shares, err
}

// assign uses gob, which unlike JSON keeps a password that is not UTF-8 as it is.
func (f *Fleet) assign(ctx context.Context, shelf *shelf, m *member, j job) error {
	pieces, err := shelf.put(ctx, objectName("job", m.id, f.jobs), func(w io.Writer) error { return gob.NewEncoder(w).Encode(j) })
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

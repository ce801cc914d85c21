package scenario

import (
	"context"
	"fmt"

	"flashjudge/history"
	"flashjudge/scenario/load"
)

// LastUnits is a race for the last units of an item that the rush would otherwise sell out.
type LastUnits struct {
	// AfterBuyers is how many buyers of the rush come before the race.
	AfterBuyers int
	Race        func(context.Context, *Run)
}

// scoredRush sends the rush of a whole run. If many buyers at once sell everything, that is itself
// a race for the last units. A small or paced rush is not, so it pauses for such a race.
func (r *Run) scoredRush(ctx context.Context, plan load.Plan) (history.Load, error) {
	const minRacingConcurrency = 100 // buyers at once
	var last *LastUnits
	if r.Sale.LastUnits != nil && (plan.Due != nil || plan.Concurrency < minRacingConcurrency) {
		last = r.Sale.LastUnits(len(plan.Users), r.raceUsers())
	}
	if last == nil || last.AfterBuyers >= len(plan.Users) {
		return r.Rush(ctx, plan)
	}
	if last.AfterBuyers == 0 {
		if !r.raceLastUnits(ctx, last) {
			return history.Load{}, nil
		}
		return r.Rush(ctx, plan)
	}

	defer r.beginRush(plan)()
	first, rest := plan.Cut(last.AfterBuyers)
	sent, err := r.sendRush(ctx, first)
	if plan.Due == nil && plan.Duration > 0 {
		rest.Duration -= sent.End - sent.Start
	}
	outOfTime := plan.Duration > 0 && rest.Duration <= 0
	if err != nil || sent.Abandoned || outOfTime || r.LostWorker() || ctx.Err() != nil {
		return sent, err
	}
	r.Recorder.AddNote("The rush paused once, so that a burst of buyers could race for the last units.")
	if !r.raceLastUnits(ctx, last) {
		return sent, nil
	}
	more, err := r.sendRush(ctx, rest)
	sent.Extend(more)
	return sent, err
}

// raceLastUnits reports whether the run can go on afterwards.
func (r *Run) raceLastUnits(ctx context.Context, last *LastUnits) bool {
	if r.Monitor.Await(ctx) {
		r.BeginRaces()
		last.Race(ctx, r)
	}
	return r.Monitor.Await(ctx)
}

// Rush sends a plan, from here or from the workers, and adds it to the history.
func (r *Run) Rush(ctx context.Context, plan load.Plan) (history.Load, error) {
	if phases := r.Sale.Phases; phases != nil {
		var err error
		if plan, err = phases.PrepareRush(ctx, plan); err != nil || len(plan.Users) == 0 {
			return history.Load{}, err
		}
	}
	defer r.beginRush(plan)()
	return r.sendRush(ctx, plan)
}

// LostWorker reports whether a worker was lost. What is left on sale is then unknown, so only an audit may follow.
func (r *Run) LostWorker() bool { return r.Recorder.Snapshot().Partial }

// beginRush announces a rush, and returns what to call when it has ended.
func (r *Run) beginRush(plan load.Plan) (end func()) {
	r.SetPhase(history.Rush)
	r.Progress.Planned.Add(int64(len(plan.Users)))
	if r.config.DuringRush == nil {
		return func() {}
	}
	return r.config.DuringRush(r.Env)
}

// sendRush sends all or part of the rush.
func (r *Run) sendRush(ctx context.Context, plan load.Plan) (sent history.Load, err error) {
	r.SetPhase(history.Rush)
	if r.config.SendLoad != nil {
		sent, err = r.config.SendLoad(ctx, r.Env, plan)
	} else {
		sent, err = r.SendLoad(ctx, plan)
	}
	r.Recorder.AddLoad(sent)
	if sent.Abandoned {
		r.Recorder.AddNote(fmt.Sprintf("The rush was cut short, as no buyer had been served for %v.", r.LongTimeout()))
	}
	if sent.Queued > 0 {
		r.Recorder.AddNote(fmt.Sprintf("%d buyers started late, because the --concurrency of %d was reached. The wait counts in their latency.",
			sent.Queued, plan.Concurrency))
	}
	return sent, err
}

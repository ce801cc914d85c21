package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"flashjudge/history"
	"flashjudge/scenario"
)

const (
	// spareOps is room for the phases after the rush, so that they need not copy it.
	spareOps = 1 << 19
	// maxStartLag is a start that the reader should know of.
	maxStartLag = 250 * time.Millisecond
)

// collect merges into the stage's history those that the workers handed in, and records the rest as lost.
func collect(ctx context.Context, shelf *objectStore, stage *scenario.Stage, shares []*share, start time.Duration) history.Load {
	ops, whole := 0, history.Load{}
	for _, s := range shares {
		if s.finalStatus.Result != nil {
			ops += s.finalStatus.Result.Ops
		}
	}
	stage.Recorder.Expect(ops + spareOps)
	for _, s := range shares {
		load, err := s.merge(ctx, shelf, stage)
		if err != nil {
			load = history.Load{Start: start, End: start, Workers: []history.Worker{{Lost: true}}}
		}
		w := &load.Workers[0]
		if w.Name = s.name; len(s.plan.Users) > 0 {
			w.FirstUser, w.LastUser = s.plan.Users[0].ID, s.plan.Users[len(s.plan.Users)-1].ID
		}
		if w.Lost {
			s.recordLost(stage, w, err)
		} else if late := load.Start - start; late > maxStartLag {
			stage.Note(fmt.Sprintf("Worker %s started %v after it should have.", s.name, late.Round(time.Millisecond)))
		}
		whole.Extend(load)
	}
	return whole
}

func (s *share) merge(ctx context.Context, shelf *objectStore, stage *scenario.Stage) (history.Load, error) {
	r := s.finalStatus.Result
	if r == nil {
		return history.Load{}, errors.New(cmp.Or(s.finalStatus.Failure, "it was stopped, or could not be reached"))
	}
	file := shelf.consume(ctx, objectName("history", s.id, s.finalStatus.Job), r.Pieces)
	load, err := stage.Recorder.Merge(file, r.Clock.middle())
	if err != nil {
		return load, cmp.Or(file.err, err) // Merge may report a failed read as a malformed history
	}
	if len(load.Workers) != 1 {
		return load, errors.New("its history does not describe its load")
	}
	load.Workers[0].ClockError = r.Clock.maxError()
	return load, nil
}

// recordLost records that nothing is known of a worker's users.
func (s *share) recordLost(stage *scenario.Stage, w *history.Worker, cause error) {
	// Any whom it had not reported may have ordered, and the lists must have room for that.
	stage.Progress.Errors.Add(int64(len(s.plan.Users)) - s.finalStatus.Counts.Buyers)
	stage.Recorder.With(func(h *history.History) {
		h.Partial = true
		h.Doubts = append(h.Doubts, fmt.Sprintf("Worker %s was lost (%v), so the rush was cut short, and nothing is known of users %d to %d.",
			w.Name, cause, w.FirstUser, w.LastUser))
	})
}

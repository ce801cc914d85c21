package fleet

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/checklist"
)

// clockReadings are taken before a rush and after it, when neither end is busy.
const clockReadings = 12

// task is a job that a worker has taken up. A nil task is idleness.
type task struct {
	*shift
	number int
	start  chan time.Duration
	// stop ends the load, whose history is still handed in; cancel ends everything.
	stop, cancel context.CancelFunc
	ended        chan struct{}

	lock     sync.Mutex
	state    status
	progress *scenario.Progress
	before   counts
}

func (s *shift) begin(ctx context.Context, o orders) *task {
	t := &task{shift: s, number: o.Job, state: status{Job: o.Job}, start: make(chan time.Duration, 1), ended: make(chan struct{})}
	ctx, t.cancel = context.WithCancel(ctx)
	loading, stop := context.WithCancel(ctx)
	t.stop = stop
	go func() {
		defer close(t.ended)
		if err := t.perform(ctx, loading, o.Pieces); err != nil && ctx.Err() == nil {
			t.Say("failed: " + err.Error())
			t.update(func() { t.state.Failure = err.Error() })
		}
	}()
	return t
}

func (t *task) update(change func()) {
	t.lock.Lock()
	defer t.lock.Unlock()
	change()
}

func (t *task) status() (s status) {
	if t != nil {
		t.update(func() {
			if s = t.state; t.progress != nil {
				s.Counts = countsOf(t.progress).since(t.before)
			}
		})
	}
	return s
}

func (t *task) obey(o orders) {
	if t == nil || o.Start == 0 {
		return
	}
	if o.Stop {
		t.stop()
	}
	select {
	case t.start <- o.Start:
	default:
	}
}

// abandon returns when the task's last buyer has left.
func (t *task) abandon() {
	if t != nil {
		t.cancel()
		<-t.ended
	}
}

func (t *task) perform(ctx, loading context.Context, pieces int) error {
	if t.shelf == nil {
		shelf, err := t.link.findShelf(ctx, t.patience)
		if err != nil {
			return err
		}
		t.shelf = shelf
	}
	var j job
	if err := gob.NewDecoder(t.shelf.take(ctx, objectName("job", t.id, t.number), pieces)).Decode(&j); err != nil {
		return err
	}
	if err := t.returnProbe(ctx, j.Probe); err != nil {
		return err
	}
	if err := t.prepare(ctx, &j); err != nil {
		return err
	}
	clock := t.readClock(ctx)
	t.update(func() { t.state.Ready = true })
	select {
	case <-ctx.Done():
		return nil
	case start := <-t.start:
		scenario.Pause(loading, start-clock.middle()-t.stage.Now())
	}
	t.Say(fmt.Sprintf("sending %d buyers", len(j.Plan.Users)))
	load, err := t.stage.Load(loading, j.Plan)
	if err != nil || ctx.Err() != nil {
		return err
	}
	return t.handIn(ctx, load, clock.widen(t.readClock(ctx)))
}

// returnProbe stores a job's probe, if it has one, for the coordinator to read.
func (t *task) returnProbe(ctx context.Context, probe []byte) error {
	if len(probe) == 0 {
		return nil
	}
	if err := t.shelf.checkConsumerDelete(ctx); err != nil {
		return err
	}
	_, err := t.shelf.put(ctx, objectName("probe", t.id, t.number), func(w io.Writer) error {
		_, err := w.Write(probe)
		return err
	})
	return err
}

// prepare keeps the stage from one rush of a sale to the next, as a local run does.
func (t *task) prepare(ctx context.Context, j *job) error {
	// Preflight comes after the first job, and may change the routes.
	if t.run != j.Run || !slices.Equal(t.stage.Routes, j.Setup.Routes) {
		newSale, err := t.FindSale(j.Setup.Settings.Scenario)
		if err != nil {
			return err
		}
		stage, err := scenario.NewStage(j.Setup, newSale)
		if err != nil {
			return err
		}
		reaching, cancel := context.WithTimeout(ctx, j.Wait)
		defer cancel()
		if err := stage.ReachAll(reaching); err != nil {
			return err
		}
		t.stage, t.run = stage, j.Run
	}
	// The size allowed for a list of orders follows from this count, and a list has everyone's.
	t.stage.Progress.Orders.Store(j.Elsewhere)
	t.update(func() { t.progress, t.before = &t.stage.Progress, countsOf(&t.stage.Progress) })
	return checklist.FirstFailure(t.stage.Limits(j.Plan.Lanes)...)
}

// readClock bounds the offset of the coordinator's clock from the stage's. It means nothing once ctx has ended.
func (t *task) readClock(ctx context.Context) (offset span) {
	for taken := 0; taken < clockReadings && ctx.Err() == nil; {
		sent := t.stage.Now()
		o, err := t.beat(ctx, t, firstTry)
		if err != nil || o.Job != t.number {
			scenario.Pause(ctx, beatEvery)
			continue
		}
		one := reading(sent, o.Now, t.stage.Now())
		if taken++; taken == 1 {
			offset = one
		}
		offset = offset.narrow(one)
	}
	return offset
}

func (t *task) handIn(ctx context.Context, load history.Load, clock span) error {
	part := t.stage.Recorder.Drain()
	part.Rush = load
	pieces, err := t.shelf.put(ctx, objectName("history", t.id, t.number), func(w io.Writer) error { return history.Write(w, part) })
	if err != nil {
		return err
	}
	t.update(func() { t.state.Result = &result{Pieces: pieces, Ops: len(part.Ops), Clock: clock} })
	t.Say(fmt.Sprintf("handed in %d buyers and %d requests", load.Workers[0].Buyers, len(part.Ops)))
	return nil
}

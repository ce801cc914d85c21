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

// clockSamples are taken before a rush and after it, when neither end is busy.
const clockSamples = 12

// task is a job that a worker has taken up. A nil task is idleness.
type task struct {
	*session
	number int
	start  chan time.Duration
	// stopLoad ends the load, whose history is still handed in; cancel ends everything.
	stopLoad, cancel context.CancelFunc
	done             chan struct{}

	lock          sync.Mutex
	current       jobStatus
	progress      *scenario.Progress
	initialCounts counts
}

func (s *session) startTask(ctx context.Context, o assignment) *task {
	t := &task{session: s, number: o.Job, current: jobStatus{Job: o.Job}, start: make(chan time.Duration, 1), done: make(chan struct{})}
	ctx, t.cancel = context.WithCancel(ctx)
	loadCtx, stop := context.WithCancel(ctx)
	t.stopLoad = stop
	go func() {
		defer close(t.done)
		if err := t.execute(ctx, loadCtx, o.Pieces); err != nil && ctx.Err() == nil {
			t.Log("failed: " + err.Error())
			t.update(func() { t.current.Failure = err.Error() })
		}
	}()
	return t
}

func (t *task) update(change func()) {
	t.lock.Lock()
	defer t.lock.Unlock()
	change()
}

func (t *task) status() (s jobStatus) {
	if t != nil {
		t.update(func() {
			if s = t.current; t.progress != nil {
				s.Counts = countsOf(t.progress).minus(t.initialCounts)
			}
		})
	}
	return s
}

func (t *task) apply(o assignment) {
	if t == nil || o.Start == 0 {
		return
	}
	if o.Stop {
		t.stopLoad()
	}
	select {
	case t.start <- o.Start:
	default:
	}
}

// abort returns when the task's last buyer has left.
func (t *task) abort() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

func (t *task) execute(ctx, loadCtx context.Context, pieces int) error {
	if t.store == nil {
		shelf, err := t.client.openStore(ctx, t.disconnectTimeout)
		if err != nil {
			return err
		}
		t.store = shelf
	}
	var j job
	if err := gob.NewDecoder(t.store.consume(ctx, objectName("job", t.id, t.number), pieces)).Decode(&j); err != nil {
		return err
	}
	if err := t.storeEcho(ctx, j.Echo); err != nil {
		return err
	}
	if err := t.prepare(ctx, &j); err != nil {
		return err
	}
	clock := t.measureOffset(ctx)
	t.update(func() { t.current.Ready = true })
	select {
	case <-ctx.Done():
		return nil
	case start := <-t.start:
		scenario.Pause(loadCtx, start-clock.middle()-t.stage.Now())
	}
	t.Log(fmt.Sprintf("sending %d buyers", len(j.Plan.Users)))
	load, err := t.stage.Load(loadCtx, j.Plan)
	if err != nil || ctx.Err() != nil {
		return err
	}
	return t.uploadHistory(ctx, load, clock.union(t.measureOffset(ctx)))
}

// storeEcho stores a job's probe, if it has one, for the coordinator to read.
func (t *task) storeEcho(ctx context.Context, probe []byte) error {
	if len(probe) == 0 {
		return nil
	}
	if err := t.store.checkConsumerDelete(ctx); err != nil {
		return err
	}
	_, err := t.store.put(ctx, objectName("probe", t.id, t.number), func(w io.Writer) error {
		_, err := w.Write(probe)
		return err
	})
	return err
}

// prepare keeps the stage from one rush of a sale to the next, as a local run does.
func (t *task) prepare(ctx context.Context, j *job) error {
	// Preflight comes after the first job, and may change the routes.
	if t.runNumber != j.Run || !slices.Equal(t.stage.Routes, j.Setup.Routes) {
		newSale, err := t.FindSale(j.Setup.Settings.Scenario)
		if err != nil {
			return err
		}
		stage, err := scenario.NewStage(j.Setup, newSale)
		if err != nil {
			return err
		}
		connectCtx, cancel := context.WithTimeout(ctx, j.ConnectTimeout)
		defer cancel()
		if err := stage.ReachAll(connectCtx); err != nil {
			return err
		}
		t.stage, t.runNumber = stage, j.Run
	}
	// The size allowed for a list of orders follows from this count, and a list has everyone's.
	t.stage.Progress.Orders.Store(j.OtherOrders)
	t.update(func() { t.progress, t.initialCounts = &t.stage.Progress, countsOf(&t.stage.Progress) })
	return checklist.FirstFailure(t.stage.Limits(j.Plan.Lanes)...)
}

// measureOffset bounds the offset of the coordinator's clock from the stage's. It means nothing once ctx has ended.
func (t *task) measureOffset(ctx context.Context) (offset offsetRange) {
	for taken := 0; taken < clockSamples && ctx.Err() == nil; {
		sent := t.stage.Now()
		o, err := t.sendHeartbeat(ctx, t, minTimeout)
		if err != nil || o.Job != t.number {
			scenario.Pause(ctx, heartbeatInterval)
			continue
		}
		one := offsetFromExchange(sent, o.Now, t.stage.Now())
		if taken++; taken == 1 {
			offset = one
		}
		offset = offset.intersect(one)
	}
	return offset
}

func (t *task) uploadHistory(ctx context.Context, load history.Load, clock offsetRange) error {
	part := t.stage.Recorder.Drain()
	part.Rush = load
	pieces, err := t.store.put(ctx, objectName("history", t.id, t.number), func(w io.Writer) error { return history.Write(w, part) })
	if err != nil {
		return err
	}
	t.update(func() { t.current.Result = &jobResult{Pieces: pieces, Ops: len(part.Ops), Clock: clock} })
	t.Log(fmt.Sprintf("handed in %d buyers and %d requests", load.Workers[0].Buyers, len(part.Ops)))
	return nil
}

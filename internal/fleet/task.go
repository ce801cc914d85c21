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
	"flashjudge/internal/sleep"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/checklist"
)

// clockSamples is how many times the coordinator's clock is read before a rush, and again after it.
const clockSamples = 12

// task is a job that a worker is running. The methods status, apply and abort accept nil, for an idle
// worker.
type task struct {
	*session
	number   int
	start    chan time.Duration
	stopLoad context.CancelFunc // ends the load; the history is still uploaded
	cancel   context.CancelFunc // ends everything
	done     chan struct{}

	lock          sync.Mutex
	current       jobStatus
	progress      *buyer.Progress
	initialCounts counts
}

func (s *session) startTask(ctx context.Context, a assignment) *task {
	t := &task{session: s, number: a.Job, current: jobStatus{Job: a.Job}, start: make(chan time.Duration, 1), done: make(chan struct{})}
	ctx, t.cancel = context.WithCancel(ctx)
	loadCtx, stop := context.WithCancel(ctx)
	t.stopLoad = stop
	go func() {
		defer close(t.done)
		if err := t.execute(ctx, loadCtx, a.Pieces); err != nil && ctx.Err() == nil {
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

func (t *task) status() jobStatus {
	if t == nil {
		return jobStatus{}
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	status := t.current
	if t.progress != nil {
		status.Counts = countsOf(t.progress).minus(t.initialCounts)
	}
	return status
}

func (t *task) apply(a assignment) {
	if t == nil || a.Start == 0 {
		return
	}
	if a.Stop {
		t.stopLoad()
	}
	select {
	case t.start <- a.Start:
	default:
	}
}

// abort cancels the task, and waits for its last buyer to finish.
func (t *task) abort() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

func (t *task) execute(ctx, loadCtx context.Context, pieces int) (err error) {
	if t.store == nil {
		if t.store, err = t.client.openStore(ctx, t.disconnectTimeout); err != nil {
			return err
		}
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
		sleep.For(loadCtx, start-clock.middle()-t.generator.Now())
	}
	t.Log(fmt.Sprintf("sending %d buyers", len(j.Plan.Users)))
	load, err := t.generator.SendLoad(loadCtx, j.Plan)
	if err != nil || ctx.Err() != nil {
		return err
	}
	return t.uploadHistory(ctx, load, clock.union(t.measureOffset(ctx)))
}

// storeEcho uploads a job's echo data, if any, for the coordinator to read.
func (t *task) storeEcho(ctx context.Context, echo []byte) error {
	if len(echo) == 0 {
		return nil
	}
	if err := t.store.checkConsumerDelete(ctx); err != nil {
		return err
	}
	_, err := t.store.put(ctx, objectName("echo", t.id, t.number), func(w io.Writer) error {
		_, err := w.Write(echo)
		return err
	})
	return err
}

// prepare sets up the generator and checks the machine's limits. The rushes of one run share a generator, as they do
// without workers.
func (t *task) prepare(ctx context.Context, j *job) error {
	// Preflight comes after the first job, and may change the routes. The driver of an API file gains items.
	if t.runNumber != j.Run || !slices.Equal(t.generator.Routes, j.Setup.Routes) || !slices.Equal(t.generator.Driver, j.Setup.Driver) {
		found, err := t.FindScenario(j.Setup.Settings.Scenario)
		if err != nil {
			return err
		}
		generator, err := scenario.NewGenerator(j.Setup, found)
		if err != nil {
			return err
		}
		connectCtx, cancel := context.WithTimeout(ctx, j.ConnectTimeout)
		defer cancel()
		if err := generator.Preflight.ReachAll(connectCtx); err != nil {
			return err
		}
		t.generator, t.runNumber = generator, j.Run
	}
	// The size limit on an order list is derived from this count, and a list holds every worker's orders.
	t.generator.Progress.Orders.Store(j.OtherOrders)
	t.update(func() { t.progress, t.initialCounts = &t.generator.Progress, countsOf(&t.generator.Progress) })
	return checklist.FirstFailure(t.generator.Preflight.Limits(j.Plan.Concurrency)...)
}

// measureOffset bounds the coordinator's clock minus the generator's. The result is invalid if ctx has ended.
func (t *task) measureOffset(ctx context.Context) (offset offsetRange) {
	for taken := 0; taken < clockSamples && ctx.Err() == nil; {
		sent := t.generator.Now()
		a, err := t.sendHeartbeat(ctx, t, minTimeout)
		if err != nil || a.Job != t.number {
			sleep.For(ctx, heartbeatInterval)
			continue
		}
		sample := offsetFromExchange(sent, a.Now, t.generator.Now())
		if taken == 0 {
			offset = sample
		}
		offset = offset.intersect(sample)
		taken++
	}
	return offset
}

func (t *task) uploadHistory(ctx context.Context, load history.Load, clock offsetRange) error {
	part := t.generator.Recorder.Drain()
	part.Rush = load
	pieces, err := t.store.put(ctx, objectName("history", t.id, t.number), func(w io.Writer) error { return history.Write(w, part) })
	if err != nil {
		return err
	}
	t.update(func() { t.current.Result = &jobResult{Pieces: pieces, Ops: len(part.Ops), Clock: clock} })
	t.Log(fmt.Sprintf("uploaded the history of %d buyers and %d requests", load.Workers[0].Buyers, len(part.Ops)))
	return nil
}

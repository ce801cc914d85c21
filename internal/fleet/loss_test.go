package fleet

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

// The worker is cut off once all its users have ordered. They include one whom the preflight logs in.
func TestALostWorkerMakesTheRunInconclusiveAndAccusesNoOne(t *testing.T) {
	t.Parallel()
	for name := range testData {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := open(t, Options{Workers: 2, DisconnectTimeout: 3 * time.Second})
			run, network := newRun(t, f, name), newProxy(t, f.URL)
			joinWorker(t, f.URL, nil)
			f.waitUntil(t.Context(), func(present []*member) bool { return len(present) == 1 })
			last := run.RushUsers[len(run.RushUsers)-1].ID
			joinWorker(t, network.url, afterEach(func(b *buyer.Buyer) {
				if b.User.ID == last {
					network.cut()
				}
			}))
			if err := f.PrepareRun(t.Context(), run, generousTimeout); err != nil {
				t.Fatal(err)
			}
			if err := run.All(t.Context(), run.Plan(nil)); err != nil {
				t.Fatal(err)
			}
			h, result := judge(t, run)
			wantClean(t, result, checker.Inconclusive)
			lost := h.Rush.Workers[1]
			if h.Rush.Workers[0].Lost || !lost.Lost || lost.LastUser != last || len(h.Audits[0].Lists) == 0 {
				t.Errorf("workers %+v, audits %d", h.Rush.Workers, len(h.Audits))
			}
			if slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.Phase >= history.Rush && op.User >= lost.FirstUser }) {
				t.Error("a user of the lost worker was used again")
			}
		})
	}
}

// endless returns a plan that takes an hour unless it is stopped.
func endless(run *scenario.Run) load.Plan {
	run.Settings.Duration = time.Hour
	return run.Plan(append(steady(20, time.Second), slices.Repeat([]time.Duration{time.Hour}, 20)...))
}

func TestAWorkerThatIsStoppedEndsTheRushAtOnce(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Workers: 2})
	joinWorker(t, f.URL, nil)
	var stopped atomic.Pointer[testWorker]
	stopped.Store(joinWorker(t, f.URL, afterEach(func(*buyer.Buyer) { stopped.Load().stop() })))
	run := newRun(t, f, "food")
	_, result := rush(t, f, run, endless(run))
	wantClean(t, result, checker.Inconclusive)
}

func TestAnInterruptedRushIsStillUploaded(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	f := open(t, Options{Workers: 1})
	joinWorker(t, f.URL, afterEach(func(*buyer.Buyer) { interrupt() }))
	run := newRun(t, f, "food")
	if err := f.PrepareRun(ctx, run, generousTimeout); err != nil {
		t.Fatal(err)
	}
	if load := must(run.Rush(ctx, endless(run))); load.Workers[0].Buyers == 0 || run.LostWorker() {
		t.Errorf("%+v", load)
	}
}

func TestAWorkerOutlivesItsCoordinatorAndDeletesTheStore(t *testing.T) {
	t.Parallel()
	url, buckets := ownCluster(t)
	first := open(t, Options{Workers: 1, Cluster: Cluster{URL: url}, DisconnectTimeout: 3 * time.Second})
	worker := joinWorker(t, url, afterEach(func(*buyer.Buyer) { first.client.close() }))
	run := newRun(t, first, "food")
	if err := first.PrepareRun(t.Context(), run, generousTimeout); err != nil {
		t.Fatal(err)
	}
	must(run.Rush(t.Context(), endless(run)))
	worker.waitForLog(t, "stopped sending load")
	worker.waitForLog(t, "waiting for")
	if buckets() != 0 {
		t.Error("the dead coordinator's bucket is still there")
	}

	second := open(t, Options{Workers: 1, Cluster: Cluster{URL: url}})
	run = newRun(t, second, "food")
	_, result := rush(t, second, run, run.Plan(nil))
	wantClean(t, result, checker.Pass)
	if err := second.Close(); err != nil || buckets() != 0 {
		t.Errorf("%d buckets are left: %v", buckets(), err)
	}
}

// One disconnection comes in mid-rush, and one just before the history is uploaded.
func TestAShortDisconnectionLosesNothing(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Workers: 1})
	run, network := newRun(t, f, "food"), newProxy(t, f.URL)
	const buyers = 200
	var first sync.Once
	joinWorker(t, network.url, afterEach(func(b *buyer.Buyer) {
		first.Do(network.interrupt)
		if b.User.ID == run.RushUsers[buyers-1].ID {
			network.interrupt()
		}
	}))
	run.Settings.Duration = time.Second
	h, result := rush(t, f, run, run.Plan(steady(buyers, time.Second)))
	wantClean(t, result, checker.Pass)
	wantEachOnce(t, h, run.RushUsers[:buyers])
}

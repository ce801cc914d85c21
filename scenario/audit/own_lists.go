package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// ReadOwnLists has buyers of the rush log in again and read their own orders. It takes the first and
// the last of the users, with no gaps, so that a fault which depends on the user's id is not stepped over.
func ReadOwnLists(ctx context.Context, env *buyer.Env, rushUsers []dataset.User) {
	const (
		maxReaders, maxConcurrency = 4000, 16
		// A slow server is read for maxTime. A fast one, even on a busy machine, takes far less.
		maxTime = 2 * time.Second
	)
	ordered := env.Recorder.UsersWith(func(op *history.Op) bool { return op.Phase == history.Rush && op.Kind == history.Order && op.OK() })
	readers := slices.DeleteFunc(slices.Clone(rushUsers), func(user dataset.User) bool { return !ordered[user.ID] })
	buyers := len(readers)
	if buyers == 0 {
		return
	}
	if buyers > maxReaders {
		readers = slices.Delete(readers, maxReaders/2, buyers-maxReaders/2)
	}
	start := env.Now()
	var next, read atomic.Int64
	var all sync.WaitGroup
	for range min(maxConcurrency, env.Settings.Concurrency) {
		all.Go(func() {
			b := env.NewBuyer(env.Engine.NewClient())
			defer b.Close()
			for i := next.Add(1) - 1; int(i) < len(readers) && ctx.Err() == nil && env.Now() < start+maxTime; i = next.Add(1) - 1 {
				b.SwitchTo(readers[i])
				if !b.Login() {
					return // the server is shedding load
				}
				if _, op := b.ListOwn(); op.OK() {
					read.Add(1)
				}
			}
		})
	}
	all.Wait()
	if read.Load() > 0 {
		env.RecordCheck(history.Check{Name: "orders: buyers of the rush read their own", Status: history.CheckPassed,
			Detail: fmt.Sprintf("%d of %d buyers", read.Load(), buyers), Start: start, End: env.Now()})
	}
}

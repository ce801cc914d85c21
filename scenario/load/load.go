// Package load sends the rush. In a closed loop, each buyer starts when an earlier one has finished.
// In an open loop, buyers start on a schedule, however slow the server is.
package load

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

const (
	// probeEvery is how many buyers there are for each one who also sends probes.
	probeEvery = 100
	// lastBuyers is how many buyers at the end of a closed loop are marked AmongLast.
	lastBuyers = 100
)

// errNotServing ends a rush against a server that has stopped serving.
var errNotServing = errors.New("the server is not serving")

// rush is a plan being sent.
type rush struct {
	*buyer.Env
	Plan
	buy   func(*buyer.Buyer)
	start time.Duration

	next                             atomic.Int64 // the index of the next user, in a closed loop
	buyers, requests, queued, failed atomic.Int64
	// busyUntil is when the rush ended, leaving out the buyers who are marked AmongLast.
	busyUntil atomic.Int64
}

// Send has each of the plan's users call buy, from this process. When ctx ends, those under way finish.
func Send(ctx context.Context, env *buyer.Env, plan Plan, buy func(*buyer.Buyer)) (history.Load, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go stopIfNotServing(ctx, env, stop)

	cpuBefore := machine.CPUTime()
	groups := engine.GroupCount(plan.Concurrency)
	r := &rush{Env: env, Plan: plan, buy: buy, start: env.Now()}
	busy, err := env.Engine.Run(groups, func(i int, g engine.Group) {
		concurrency := Share(plan.Concurrency, i, groups)
		if plan.Due != nil {
			r.openLoop(ctx, g, i, groups, concurrency)
			return
		}
		for range concurrency {
			g.Go(func(client *engine.Client) { r.closedLoop(ctx, client) })
		}
	})
	end := env.Now()
	// The judge is idle while the last few buyers wait. That must not hide that it was saturated before.
	if busyFor := time.Duration(r.busyUntil.Load()) - r.start; busyFor > 0 {
		busy = min(1, busy*float64(end-r.start)/float64(busyFor))
	}
	stalls := env.Engine.Stalls(r.start, end).Shifted(-r.start)
	stalled, _ := stalls.Total()
	worker := history.Worker{
		Name: "local", Buyers: int(r.buyers.Load()), Requests: int(r.requests.Load()), Failed: int(r.failed.Load()),
		CPU: machine.CPUTime() - cpuBefore, Busy: busy, Cores: runtime.NumCPU(),
		Stalls: stalls, StalledShare: float64(stalled) / float64(end-r.start+1),
	}
	load := history.Load{
		Start: r.start, End: end, Workers: []history.Worker{worker}, Queued: int(r.queued.Load()),
		Abandoned: errors.Is(context.Cause(ctx), errNotServing),
	}
	if plan.Due != nil && (ctx.Err() == nil || load.Abandoned) {
		load.Missed = len(plan.Users) - worker.Buyers
	}
	return load, err
}

// closedLoop runs one buyer after another on a client.
func (r *rush) closedLoop(ctx context.Context, client *engine.Client) {
	b := r.NewBuyer(client)
	for ctx.Err() == nil && (r.Duration == 0 || r.Now()-r.start < r.Duration) {
		i := int(r.next.Add(1) - 1)
		if i >= len(r.Users) {
			return
		}
		b.BeginVisit(client, r.Users[i], 0)
		r.visit(b, i)
	}
}

// openLoop starts every n-th buyer when it is due. If the concurrency limit is reached, a buyer starts
// late, and the wait counts in its latency. None starts later than a timeout after the schedule's
// end, not counting the judge's own stalls.
func (r *rush) openLoop(ctx context.Context, g engine.Group, first, n, concurrency int) {
	idle := make(chan *buyer.Buyer, concurrency)
	limit := r.Duration + r.Settings.Timeout
	var fullUntil time.Duration
	for i := first; i < len(r.Users); i += n {
		due := r.start + r.Due[i]
		for now := r.Now(); now < due || g.Active() >= concurrency; now = r.Now() {
			if ctx.Err() != nil || now > max(due, r.start+limit) && r.Engine.Elapsed(r.start) > limit {
				return
			}
			if now < due {
				g.Sleep(ctx, due-now)
			} else {
				g.Sleep(ctx, 200*time.Microsecond)
				fullUntil = r.Now()
			}
		}
		if ctx.Err() != nil {
			return
		}
		if due < fullUntil {
			r.queued.Add(1)
		}
		g.Go(func(client *engine.Client) {
			var b *buyer.Buyer
			select {
			case b = <-idle:
			default:
				b = r.NewBuyer(client)
			}
			b.BeginVisit(client, r.Users[i], due)
			r.visit(b, i)
			idle <- b
		})
	}
}

// visit has the i-th user buy, and records the requests.
func (r *rush) visit(b *buyer.Buyer, i int) {
	last := min(max(1, Share(lastBuyers, r.Part, r.Parts)), len(r.Users)/10)
	b.AmongLast = r.Due == nil && len(r.Users)-i <= last
	b.Probing = (uint64(i)+r.Settings.Seed%probeEvery)%probeEvery == 0
	r.buy(b)
	ops := b.Ops()
	if !b.AmongLast && len(ops) > 0 {
		r.busyUntil.Store(int64(ops[len(ops)-1].End))
	}
	if b.EndVisit() {
		r.Progress.Served.Add(1)
	} else {
		r.failed.Add(1)
	}
	r.Progress.Buyers.Add(1)
	r.buyers.Add(1)
	r.requests.Add(int64(len(ops)))
}

// stopIfNotServing ends the rush once buyers have kept failing for LongTimeout, with not one served.
func stopIfNotServing(ctx context.Context, env *buyer.Env, stop context.CancelCauseFunc) {
	progress := &env.Progress
	served, finished, since := progress.Served.Load(), progress.Buyers.Load(), env.Now()
	for sleep.For(ctx, time.Second) {
		if now := progress.Served.Load(); now != served {
			served, finished, since = now, progress.Buyers.Load(), env.Now()
		} else if env.Engine.Elapsed(since) > env.LongTimeout() && progress.Buyers.Load() > finished {
			stop(errNotServing)
		}
	}
}

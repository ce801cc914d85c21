package scenario

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
)

// Plan is a rush, or one worker's share of it.
type Plan struct {
	Users []dataset.User `json:"users"`
	// Lanes is how many buyers there are at once; in a paced rush, at most.
	Lanes int `json:"lanes"`
	// Due, in a paced rush, says when each user arrives.
	Due []time.Duration `json:"due,omitempty"`
	// Duration, if set, is when the last buyer may arrive.
	Duration time.Duration `json:"duration"`
}

// errStalled ends a rush against a server that has stopped serving.
var errStalled = errors.New("stalled")

const (
	// longestSleep keeps a waiting dispatcher quick to notice an interruption.
	longestSleep = 50 * time.Millisecond
	lastBuyers   = 100
)

// crowd is a rush under way.
type crowd struct {
	*Stage
	Plan
	start                    time.Duration
	next                     atomic.Int64
	buyers, requests, queued atomic.Int64
	failed                   atomic.Int64
	crowdLeft                atomic.Int64 // when all but the Last buyers had
}

// Load sends a plan's buyers from this process. When ctx ends, those under way finish.
func (s *Stage) Load(ctx context.Context, plan Plan) (history.Load, error) {
	s.enter(history.Rush)
	s.Recorder.Expect(len(plan.Users) * s.shape.Requests)
	if s.Part > 0 {
		// Only the first few probes ask for the costly list of all orders, and the first worker sends those.
		s.probes.Store(math.MaxInt32)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go s.watch(ctx, stop)

	cpu, groups := machine.CPUTime(), engine.Groups(plan.Lanes)
	c := &crowd{Stage: s, Plan: plan, start: s.Now()}
	busy, err := s.Engine.Run(groups, func(i int, g engine.Group) {
		if lanes := Share(plan.Lanes, i, groups); plan.Due == nil {
			for range lanes {
				g.Go(func(client *engine.Client) { c.queueUp(ctx, client) })
			}
		} else {
			c.arrive(ctx, g, i, groups, lanes)
		}
	})
	// The time in which only the last few lingered must not make a saturated judge seem idle.
	if crowded := time.Duration(c.crowdLeft.Load()) - c.start; crowded > 0 {
		busy = min(1, busy*float64(s.Now()-c.start)/float64(crowded))
	}
	end := s.Now()
	stalls := s.Engine.Stalls(c.start, end).Shifted(-c.start)
	stalled, _ := stalls.Total()
	worker := history.Worker{Name: "local", Buyers: int(c.buyers.Load()), Requests: int(c.requests.Load()), Failed: int(c.failed.Load()),
		CPU: machine.CPUTime() - cpu, Busy: busy, Cores: runtime.NumCPU(), Stalls: stalls, StalledShare: float64(stalled) / float64(end-c.start+1)}
	load := history.Load{Start: c.start, End: end, Workers: []history.Worker{worker}, Queued: int(c.queued.Load()),
		Abandoned: errors.Is(context.Cause(ctx), errStalled)}
	if plan.Due != nil && (ctx.Err() == nil || load.Abandoned) {
		load.Missed = len(plan.Users) - worker.Buyers
	}
	return load, err
}

// Share returns the i-th of n nearly equal parts of total.
func Share(total, i, n int) int { return total*(i+1)/n - total*i/n }

// Portion returns this process's share of something that a rush has a fixed number of.
func (s *Setup) Portion(total int) int { return Share(total, s.Part, max(1, s.Parts)) }

// Split shares a plan among n workers. Each gets a run of users, and every n-th arrival.
func (p Plan) Split(n int) []Plan {
	parts, users := make([]Plan, n), p.Users
	for i := range parts {
		count := (len(p.Users) - i + n - 1) / n
		parts[i] = Plan{Users: users[:count], Lanes: max(1, Share(p.Lanes, i, n)), Duration: p.Duration}
		users = users[count:]
		for j := i; j < len(p.Due); j += n {
			parts[i].Due = append(parts[i].Due, p.Due[j])
		}
	}
	return parts
}

// Partial reports whether a worker was lost. What is left on sale is then unknown, so nothing but
// an audit may follow.
func (s *Stage) Partial() (partial bool) {
	s.Recorder.With(func(h *history.History) { partial = h.Partial })
	return partial
}

// queueUp is one lane of the contest's rush: as a buyer leaves, the next takes the place.
func (c *crowd) queueUp(ctx context.Context, client *engine.Client) {
	b := c.newBuyer(client, history.Rush)
	for ctx.Err() == nil && (c.Duration == 0 || c.Now()-c.start < c.Duration) {
		i := int(c.next.Add(1) - 1)
		if i >= len(c.Users) {
			return
		}
		c.visit(b, i)
	}
}

// arrive starts every n-th buyer when it is due. One who finds every lane taken starts late, with
// the wait counted, unless the schedule has been over for a whole timeout. The judge's own stalls
// do not count toward that.
func (c *crowd) arrive(ctx context.Context, g engine.Group, first, n, lanes int) {
	idle := make(chan *Buyer, lanes)
	limit := c.Duration + c.Settings.Timeout
	var fullUntil time.Duration
	for i := first; i < len(c.Users); i += n {
		due := c.start + c.Due[i]
		for now := c.Now(); now < due || g.Active() >= lanes; now = c.Now() {
			if ctx.Err() != nil || now > max(due, c.start+limit) && c.Engine.Elapsed(c.start) > limit {
				return
			}
			if now < due {
				g.Sleep(min(due-now, longestSleep))
			} else {
				g.Sleep(200 * time.Microsecond)
				fullUntil = c.Now()
			}
		}
		if ctx.Err() != nil {
			return
		}
		if due < fullUntil {
			c.queued.Add(1)
		}
		g.Go(func(client *engine.Client) {
			var b *Buyer
			select {
			case b = <-idle:
			default:
				b = c.newBuyer(client, history.Rush)
			}
			b.client, b.due = client, due
			c.visit(b, i)
			idle <- b
		})
	}
}

func (c *crowd) visit(b *Buyer, i int) {
	b.become(c.Users[i], 0)
	b.Probing = (uint64(i)+c.Settings.Seed%probeEvery)%probeEvery == 0
	b.Last = c.Due == nil && len(c.Users)-i <= min(max(1, c.Portion(lastBuyers)), len(c.Users)/10)
	if c.sale.Journey(b); !b.Last && len(b.ops) > 0 {
		c.crowdLeft.Store(int64(b.ops[len(b.ops)-1].End))
	}
	if !c.Settings.ReuseConnections {
		b.client.Hangup()
	}
	if c.record(b.ops) {
		c.Progress.Served.Add(1)
	} else {
		c.failed.Add(1)
	}
	c.Progress.Buyers.Add(1)
	c.buyers.Add(1)
	c.requests.Add(int64(len(b.ops)))
}

// patience is how long buyers may keep failing, with not one served, before the rush is given up.
func (s *Stage) patience() time.Duration { return max(10*time.Second, 3*s.Settings.Timeout) }

func (s *Stage) watch(ctx context.Context, stop context.CancelCauseFunc) {
	served, left, since := s.Progress.Served.Load(), s.Progress.Buyers.Load(), s.Now()
	for Pause(ctx, time.Second) {
		if now := s.Progress.Served.Load(); now != served {
			served, left, since = now, s.Progress.Buyers.Load(), s.Now()
		} else if s.Engine.Elapsed(since) > s.patience() && s.Progress.Buyers.Load() > left {
			stop(errStalled)
		}
	}
}

// Rush runs a plan, here or on the workers, and adds it to the history.
func (r *Run) Rush(ctx context.Context, plan Plan) (history.Load, error) {
	defer r.beginRush(plan)()
	return r.sendRush(ctx, plan)
}

// beginRush announces a rush, and returns what to call when it has ended.
func (r *Run) beginRush(plan Plan) (end func()) {
	r.enter(history.Rush)
	r.Progress.Planned.Add(int64(len(plan.Users)))
	if r.config.DuringRush == nil {
		return func() {}
	}
	return r.config.DuringRush(r.Stage)
}

// sendRush sends all or part of the rush.
func (r *Run) sendRush(ctx context.Context, plan Plan) (history.Load, error) {
	r.enter(history.Rush)
	send := r.Load
	if r.config.Crowd != nil {
		send = func(ctx context.Context, plan Plan) (history.Load, error) { return r.config.Crowd(ctx, r.Stage, plan) }
	}
	load, err := send(ctx, plan)
	r.Recorder.With(func(h *history.History) { h.Rush.Extend(load) })
	if load.Abandoned {
		r.Note(fmt.Sprintf("The rush was cut short, as no buyer had been served for %v.", r.patience()))
	}
	if load.Queued > 0 {
		r.Note(fmt.Sprintf("%d buyers started late because all %d places were taken, and the wait counts in their "+
			"latency. --concurrency sets the number of places.", load.Queued, plan.Lanes))
	}
	return load, err
}

package fleet

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

// startDelay gives every worker time to learn the start time before it comes.
const startDelay = 3 * heartbeatInterval

// share is a member's part in one rush.
type share struct {
	*member
	plan load.Plan
	// finalStatus is the member's status when the coordinator stopped waiting for the job.
	finalStatus jobStatus
}

// PrepareRun selects the workers for a run, and checks that each can reach the nodes within wait and open
// enough connections. It also creates the run's object store, and sends a file through it to and from each
// worker. Call it before the run uses any test data.
func (c *Coordinator) PrepareRun(ctx context.Context, run *scenario.Run, wait time.Duration) error {
	if err := c.WaitForWorkers(ctx); err != nil {
		return err
	}
	if err := c.setEnv(run.Env); err != nil {
		return err
	}
	size, err := storageNeeded(run, len(c.selected))
	if err != nil {
		return err
	}
	if c.store, err = c.client.createStore(ctx, c.DisconnectTimeout, size, c.Log); err != nil {
		return err
	}
	defer c.clearAssignments()
	shares, err := c.assignJobs(ctx, load.Plan{Concurrency: run.Settings.Concurrency}, job{ConnectTimeout: wait, Echo: make([]byte, maxChunk)})
	if err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	for _, s := range shares {
		if !s.finalStatus.Ready {
			return fmt.Errorf("worker %s was lost before the run began: start it again", s.name)
		}
		if _, err := io.Copy(io.Discard, c.store.consume(ctx, objectName("echo", s.id, c.jobNumber), 1)); err != nil {
			return err
		}
	}
	return c.store.checkConsumerDelete(ctx)
}

func (c *Coordinator) setEnv(env *buyer.Env) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	here := networkID()
	local := slices.IndexFunc(env.Settings.Targets, onLoopback)
	for _, m := range c.selected {
		if local >= 0 && m.last.NetworkID != here {
			return fmt.Errorf("%s is on this machine's loopback, which worker %s does not share: "+
				"give --target an address that every worker can reach", env.Settings.Targets[local], m.name)
		}
	}
	c.env = env
	c.runNumber++
	return nil
}

// SendLoad runs a plan on the workers and merges their histories into the env, which must be the one given
// to PrepareRun. If ctx ends or a worker is lost, the others let their buyers finish and upload what they
// have.
func (c *Coordinator) SendLoad(ctx context.Context, env *buyer.Env, plan load.Plan) (history.Load, error) {
	if env != c.env {
		return history.Load{}, errors.New("the workers were not prepared for this run")
	}
	defer c.clearAssignments()
	shares, err := c.assignJobs(ctx, plan, job{ConnectTimeout: env.Settings.Timeout})
	if ctx.Err() != nil {
		return history.Load{Start: env.Now(), End: env.Now()}, nil
	}
	if err != nil {
		return history.Load{Start: env.Now(), End: env.Now()}, err
	}
	start := env.Now() + startDelay
	stop := false
	uncancelled := context.WithoutCancel(ctx)
	c.waitUntil(uncancelled, func([]*member) bool {
		allDone := true
		for _, s := range shares {
			s.finalStatus = s.status()
			unfinished := s.finalStatus.Result == nil
			failed := unfinished && (s.lost || s.finalStatus.Failure != "")
			stop = stop || failed || ctx.Err() != nil
			allDone = allDone && (failed || !unfinished)
		}
		for _, s := range shares {
			s.assignment.Start, s.assignment.Stop = start, stop
		}
		return allDone
	})
	return collect(uncancelled, c.store, env, shares, start), nil
}

// assignJobs gives each worker a copy of j with its part of the plan, and waits until each is ready or lost.
func (c *Coordinator) assignJobs(ctx context.Context, plan load.Plan, j job) (_ []*share, err error) {
	c.jobNumber++
	before := countsOf(&c.env.Progress)
	shares := make([]*share, len(c.selected))
	j.Run = c.runNumber
	j.Setup = c.env.Setup
	for i, part := range plan.Split(len(c.selected)) {
		j.Plan = part
		j.OtherOrders = before.Orders + before.Errors + int64(len(plan.Users)-len(part.Users))
		j.Setup.Part, j.Setup.Parts = i, len(c.selected)
		shares[i] = &share{member: c.selected[i], plan: part}
		if err := c.assign(ctx, c.selected[i], j); err != nil {
			return nil, err
		}
	}
	c.waitUntil(ctx, func([]*member) bool {
		ready := true
		for _, s := range shares {
			s.finalStatus = s.status()
			if s.finalStatus.Failure != "" {
				err = fmt.Errorf("worker %s: %s", s.name, s.finalStatus.Failure)
				return true
			}
			ready = ready && (s.finalStatus.Ready || s.lost)
		}
		return ready
	})
	return shares, err
}

// assign uploads a job and assigns it to m. It uses gob because JSON would alter a password that is not
// UTF-8.
func (c *Coordinator) assign(ctx context.Context, m *member, j job) error {
	pieces, err := c.store.put(ctx, objectName("job", m.id, c.jobNumber), func(w io.Writer) error { return gob.NewEncoder(w).Encode(j) })
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m.assignment = assignment{Job: c.jobNumber, Pieces: pieces}
	return nil
}

func (c *Coordinator) clearAssignments() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.selected {
		m.assignment = assignment{}
	}
}

const (
	// spareOps reserves history capacity for the phases after the rush, to avoid a reallocation.
	spareOps = 1 << 19
	// maxStartLag is how late a worker may start before the report mentions it.
	maxStartLag = 250 * time.Millisecond
)

// collect merges the workers' histories into the env's. A worker without a usable history is recorded as
// lost.
func collect(ctx context.Context, store *objectStore, env *buyer.Env, shares []*share, start time.Duration) history.Load {
	ops := 0
	for _, s := range shares {
		if s.finalStatus.Result != nil {
			ops += s.finalStatus.Result.Ops
		}
	}
	env.Recorder.Expect(ops + spareOps)
	var total history.Load
	for _, s := range shares {
		load, err := s.merge(ctx, store, env)
		if err != nil {
			load = history.Load{Start: start, End: start, Workers: []history.Worker{{Lost: true}}}
		}
		w := &load.Workers[0]
		w.Name = s.name
		if len(s.plan.Users) > 0 {
			w.FirstUser, w.LastUser = s.plan.Users[0].ID, s.plan.Users[len(s.plan.Users)-1].ID
		}
		if w.Lost {
			s.recordLost(env, w, err)
		} else if late := load.Start - start; late > maxStartLag {
			env.Recorder.AddNote(fmt.Sprintf("Worker %s started %v late.", s.name, late.Round(time.Millisecond)))
		}
		total.Extend(load)
	}
	return total
}

func (s *share) merge(ctx context.Context, store *objectStore, env *buyer.Env) (history.Load, error) {
	r := s.finalStatus.Result
	if r == nil {
		return history.Load{}, errors.New(cmp.Or(s.finalStatus.Failure, "it was stopped, or could not be reached"))
	}
	file := store.consume(ctx, objectName("history", s.id, s.finalStatus.Job), r.Pieces)
	load, err := env.Recorder.Merge(file, r.Clock.middle())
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
func (s *share) recordLost(env *buyer.Env, w *history.Worker, cause error) {
	// Its unreported buyers may have ordered. Counting them raises the size limit on order lists.
	env.Progress.Errors.Add(int64(len(s.plan.Users)) - s.finalStatus.Counts.Buyers)
	env.Recorder.MarkPartial()
	env.Recorder.AddDoubt(fmt.Sprintf("Worker %s was lost (%v), so the rush ended early and the requests of users %d to %d are unknown.",
		w.Name, cause, w.FirstUser, w.LastUser))
}

package buyer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/sleep"
)

// Progress says what a run has done so far, and what it is waiting for. Any goroutine may read it.
type Progress struct {
	Phase atomic.Int32 // a history.Phase
	// The rush has Planned buyers. Buyers have finished, and Served of those had every request answered.
	Planned, Buyers, Served atomic.Int64
	Orders, Errors          atomic.Int64

	mu    sync.Mutex
	waits []*Wait // oldest first
}

// Wait is something that a run is waiting for.
type Wait struct {
	// What completes "waiting for". It holds no text from a server.
	What         string
	Since, Until time.Time
}

// OldestWait returns the wait that began first, of those under way.
func (p *Progress) OldestWait() (_ Wait, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waits) == 0 {
		return Wait{}, false
	}
	return *p.waits[0], true
}

// BeginWait shows that the run is waiting for something, until a time on its clock at the latest.
func (e *Env) BeginWait(what string, until time.Duration) (end func()) {
	p := &e.Progress
	wait := &Wait{what, time.Now(), e.Engine.Epoch.Add(until)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waits = append(p.waits, wait)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waits = slices.DeleteFunc(p.waits, func(other *Wait) bool { return other == wait })
	}
}

// WaitFor sleeps until a time on the run's clock, and shows what for. It returns false if ctx ends first.
func (e *Env) WaitFor(ctx context.Context, what string, until time.Duration) bool {
	defer e.BeginWait(what, until)()
	return sleep.For(ctx, until-e.Now())
}

package engine

import (
	"runtime"
	"time"

	"flashjudge/engine/stall"
)

// monitor returns the engine's stall monitor. It runs from its first use until the engine is
// garbage collected, as an engine is never closed.
func (e *Engine) monitor() *stall.Monitor {
	e.startMonitor.Do(func() {
		e.stalls = stall.Start(e.Epoch)
		runtime.AddCleanup(e, (*stall.Monitor).Stop, e.stalls)
	})
	return e.stalls
}

// Stalls returns the judge's own stalls between from and now, which is a reading of Now.
func (e *Engine) Stalls(from, now time.Duration) stall.List { return e.monitor().List(from, now) }

// Elapsed returns the time since an earlier reading of Now, minus the judge's own stalls. Use it
// for every time limit on the server.
func (e *Engine) Elapsed(since time.Duration) time.Duration {
	now := e.Now()
	return now - since - e.monitor().Between(since, now)
}

// extendDeadline returns the deadline plus the time that the judge has stalled during the current
// request. Sockets call it only after a deadline has passed, so other requests do not pay for it.
func (c *Client) extendDeadline(deadline, now time.Duration) time.Duration {
	return deadline + c.engine.monitor().Between(c.reply.Start, now)
}

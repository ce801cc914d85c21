package scenario

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
)

const (
	// restartTime is how long a node may refuse or drop connections before it counts as crashed.
	restartTime = 10 * time.Second
	// hangTime is how long a node may stay silent, beyond the time that its backlog can take.
	hangTime = 30 * time.Second
	// maxDrain bounds the wait for a backlog.
	maxDrain = 10 * time.Minute
	// probeGap is the pause between two tries to reach a node.
	probeGap = 100 * time.Millisecond
)

// availability follows, from the recorded requests, whether the nodes may be down or busy.
type availability struct {
	mu    sync.Mutex
	seen  int // how many ops have been looked at
	nodes map[int]*nodeState
	// idleTime and idleRequests give the mean latency before any load.
	idleTime     time.Duration
	idleRequests int
	// drainedBy is when even a server that takes one request at a time will have worked off all
	// those that the judge gave up on.
	drainedBy time.Duration
	// gone says that no node is left to send requests to.
	gone  bool
	noted map[string]bool
}

type nodeState struct {
	hasReplied bool
	// troubled says that a request has failed there since it was last seen to be ready.
	troubled bool
	// unavailable says that waiting for it has been tried, and it has not served a request since.
	unavailable bool
}

// nodeStatus is what one login showed of a node.
type nodeStatus int

const (
	nodeReady       nodeStatus = iota
	nodeSilent                 // the judge or a proxy gave up waiting
	nodeDown                   // the connection was refused or dropped, or a proxy says so
	nodeUnavailable            // it replied 503 at once
)

// statusOf needs the lock.
func (r *Run) statusOf(op *history.Op) nodeStatus {
	// A failure that took this long came from a time limit somewhere on the way.
	long := op.End-op.Start >= max(500*time.Millisecond, 4*r.availability.idleLatency())
	unavailable := op.Status == http.StatusServiceUnavailable
	lost := op.Failure == history.NoConnection || op.Failure == history.Reset || op.Failure == history.Cut || op.Status != 0
	switch {
	case r.timedOut(op):
		return nodeSilent
	case op.ShowsNodeIsUp() && !unavailable:
		return nodeReady
	case !lost:
		return nodeReady // the failure is the judge's own, or a reply that it cannot read
	case long:
		return nodeSilent
	case unavailable:
		return nodeUnavailable
	}
	return nodeDown
}

// timedOut reports whether a request ran out of time, while connecting or later.
func (r *Run) timedOut(op *history.Op) bool {
	return op.Failure == history.Timeout || op.Failure == history.NoConnection && op.End-op.Start >= r.Settings.Timeout
}

// followAvailability takes in the requests recorded since the last call. The caller holds the lock.
func (r *Run) followAvailability() {
	a := &r.availability
	r.Since(&a.seen, func(op *history.Op) {
		if op.Answered() && op.Phase == history.Rush {
			return // most requests, and they tell nothing new
		}
		node := a.nodes[int(op.Node)]
		if node == nil {
			node = new(nodeState)
			a.nodes[int(op.Node)] = node
		}
		node.hasReplied = node.hasReplied || op.ShowsNodeIsUp()
		status := r.statusOf(op)
		node.troubled = node.troubled || status != nodeReady
		node.unavailable = node.unavailable && !op.Answered()
		switch {
		case op.Answered() && op.Phase <= history.Checks:
			a.idleTime += op.End - op.Start
			a.idleRequests++
		case status == nodeSilent && !op.Failure.Unsent() && op.Probe != history.Unchecked:
			const margin = 2
			a.drainedBy = max(a.drainedBy, op.End) + margin*a.idleLatency()
		}
	})
}

func (a *availability) idleLatency() time.Duration {
	return a.idleTime / time.Duration(max(1, a.idleRequests))
}

// backlog returns how much longer the server may need for the requests that the judge gave up on.
func (r *Run) backlog() time.Duration {
	r.availability.mu.Lock()
	defer r.availability.mu.Unlock()
	r.followAvailability()
	return min(max(0, r.availability.drainedBy-r.Now()), maxDrain)
}

// AwaitServer waits for each node on which a request has failed since the last call: for it to
// restart, or to work off its backlog. A node that does neither is recorded as crashed and left out
// from then on. It reports whether the run can go on. If no request has failed, it sends nothing.
func (r *Run) AwaitServer(ctx context.Context) bool {
	a := &r.availability
	a.mu.Lock()
	defer a.mu.Unlock()
	r.followAvailability()
	// A node that has never replied did not stop: the functional checks say what is wrong with it.
	troubled := slices.DeleteFunc(slices.Clone(r.Nodes()), func(node int) bool {
		state := a.nodes[node]
		return a.gone || state == nil || !state.troubled || !state.hasReplied || state.unavailable
	})
	waits := make([]nodeWait, len(troubled))
	var all sync.WaitGroup
	for i, node := range troubled {
		all.Go(func() { waits[i] = r.awaitNode(ctx, node) })
	}
	all.Wait()
	r.followAvailability()
	for i, node := range troubled {
		if ctx.Err() == nil {
			r.recordWait(node, waits[i])
		}
	}
	return !a.gone && ctx.Err() == nil
}

// nodeWait is how the wait for a node went.
type nodeWait struct {
	last   history.Op
	waited time.Duration
	// cause is what the node showed when it was last not ready.
	cause nodeStatus
}

// awaitNode logs in again and again, until a node answers promptly or its time is up.
func (r *Run) awaitNode(ctx context.Context, node int) (w nodeWait) {
	const slowAnswers = 5 // so many show that it is as quick as it will get
	a, b := &r.availability, r.Visitor(r.admin, node)
	defer b.Leave()
	began := r.Now()
	prompt := max(2*a.idleLatency(), r.Settings.Timeout/4)
	backlog := min(max(0, a.drainedBy-began), maxDrain)
	lastReply, downSince := began, began
	for answers := 0; ; {
		// Limits are read before each try, so that the last try is made after the time is up.
		waited, downFor := r.Engine.Elapsed(lastReply), r.Engine.Elapsed(downSince)
		w.last = b.login(b.User.Name, b.User.Password, history.Unchecked, nil)
		w.waited = w.last.End - began
		status := r.statusOf(&w.last)
		var over bool
		switch status {
		case nodeReady:
			answers++
			lastReply = w.last.End
			over = w.last.End-w.last.Start <= prompt || answers == slowAnswers
		case nodeSilent:
			over = waited > backlog+hangTime
		case nodeDown:
			// A proxy may take a busy node for a dead one.
			mayBeBusy := w.last.Status != 0 && waited <= backlog
			over = downFor > restartTime && !mayBeBusy || r.exited(node)
		case nodeUnavailable:
			over = waited > backlog+restartTime
		}
		if status != nodeReady {
			w.cause = status
		}
		if status != nodeDown {
			downSince = w.last.End
		}
		if over || !Pause(ctx, probeGap) {
			return w
		}
	}
}

func (r *Run) exited(node int) bool { return r.config.Exited != nil && r.config.Exited(node) }

// recordWait acts on how the wait for a node ended. The caller holds the lock.
func (r *Run) recordWait(node int, w nodeWait) {
	a, status := &r.availability, r.statusOf(&w.last)
	a.nodes[node].troubled = false
	switch {
	case status == nodeReady:
		r.noteWait(node, w)
	case w.last.Status == http.StatusServiceUnavailable:
		a.nodes[node].unavailable = true
	case status == nodeSilent && a.drainedBy > w.last.End:
		a.gone = true
		r.doubt(fmt.Sprintf("The server was still busy %v after the judge had stopped sending load. Lower --concurrency.", maxDrain))
	default:
		r.Recorder.With(func(h *history.History) {
			h.Crashes = append(h.Crashes, history.Crash{Probe: w.last, Waited: w.waited})
		})
		if len(r.Nodes()) == 1 {
			a.gone = true
		} else {
			r.DropNode(node)
		}
	}
}

// noteWait tells the reader of the first long wait of each kind.
func (r *Run) noteWait(node int, w nodeWait) {
	a := &r.availability
	cameBack := w.cause == nodeDown || w.cause == nodeUnavailable
	format := "The judge waited %v for %s to work off the requests that had timed out."
	if cameBack {
		format = "The judge waited %v for %s to come back."
	}
	if w.waited < time.Second || a.noted[format] || !cameBack && a.drainedBy == 0 {
		return
	}
	a.noted[format] = true
	r.Note(fmt.Sprintf(format, w.waited.Round(100*time.Millisecond), r.Settings.Targets[node]))
}

// isLive reports whether requests may still go to a node, which may be AnyNode.
func (r *Run) isLive(node int) bool {
	r.availability.mu.Lock()
	defer r.availability.mu.Unlock()
	return !r.availability.gone && (node == AnyNode || slices.Contains(r.Nodes(), node))
}

// doubt records a reason why the run cannot pass.
func (r *Run) doubt(text string) {
	r.Recorder.With(func(h *history.History) { h.Doubts = append(h.Doubts, text) })
}

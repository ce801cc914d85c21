// Package health tells a node that is busy or restarting from one that has crashed, and waits for it.
package health

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

const (
	// restartTime is how long a node may refuse or drop connections before it counts as crashed.
	restartTime = 10 * time.Second
	// hangTime is how long a node may stay silent, beyond the time that its backlog can take.
	hangTime = 30 * time.Second
	// maxBacklog bounds the wait for a server to work off the requests that timed out.
	maxBacklog = 10 * time.Minute
	// pingInterval is the pause between two tries to reach a node.
	pingInterval = 100 * time.Millisecond
)

// Monitor follows, from the recorded requests, whether the nodes may be down or busy.
type Monitor struct {
	env    *buyer.Env
	exited func(node int) bool

	mu    sync.Mutex
	seen  int // how many ops it has looked at
	nodes map[int]*nodeState
	// idleTime and idleRequests give the mean latency before any load.
	idleTime     time.Duration
	idleRequests int
	// backlogEnd is when even a server that takes one request at a time will have worked off all
	// those that timed out.
	backlogEnd time.Duration
	// allGone says that no node is left to send requests to.
	allGone bool
	noted   map[string]bool
}

type nodeState struct {
	hasReplied bool
	// suspect says that a request has failed there since it was last seen to be ready.
	suspect bool
	// unavailable says that it kept replying 503 for a whole wait, and has served nothing since.
	unavailable bool
}

// nodeStatus is what one request showed of a node.
type nodeStatus int

const (
	nodeReady       nodeStatus = iota
	nodeSilent                 // the judge or a proxy gave up waiting
	nodeDown                   // the connection was refused or dropped, or a proxy says so
	nodeUnavailable            // it replied 503 at once
)

// NewMonitor returns a monitor of the env's nodes. exited, if not nil, reports whether a node's
// process has ended, in which case there is no use in waiting for it.
func NewMonitor(env *buyer.Env, exited func(node int) bool) *Monitor {
	return &Monitor{env: env, exited: exited, nodes: map[int]*nodeState{}, noted: map[string]bool{}}
}

// Await waits for each node on which a request has failed since the last call, until it has restarted
// or worked off its backlog. A node that does neither is recorded as crashed, and gets no more
// requests. Await reports whether the run can go on. If no request has failed, it sends nothing.
func (m *Monitor) Await(ctx context.Context) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.update()
	// A node that has never replied did not crash. The functional checks say what is wrong with it.
	suspects := slices.DeleteFunc(slices.Clone(m.env.Nodes()), func(node int) bool {
		state := m.nodes[node]
		return m.allGone || state == nil || !state.suspect || !state.hasReplied || state.unavailable
	})
	waits := make([]nodeWait, len(suspects))
	var all sync.WaitGroup
	for i, node := range suspects {
		all.Go(func() { waits[i] = m.pingUntilReady(ctx, node) })
	}
	all.Wait()
	m.update()
	if ctx.Err() != nil {
		return false
	}
	for i, node := range suspects {
		m.recordWait(node, waits[i])
	}
	return !m.allGone
}

// AwaitNode is Await, but reports only whether one node is still live. That may be buyer.AnyNode.
func (m *Monitor) AwaitNode(ctx context.Context, node int) bool {
	m.Await(ctx)
	return m.IsLive(node)
}

// IsLive reports whether requests may still go to a node, which may be buyer.AnyNode.
func (m *Monitor) IsLive(node int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.allGone && (node == buyer.AnyNode || slices.Contains(m.env.Nodes(), node))
}

// Backlog returns how much longer the server may need for the requests that timed out.
func (m *Monitor) Backlog() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.update()
	return m.backlog()
}

// The methods below need the lock.

func (m *Monitor) backlog() time.Duration { return min(max(0, m.backlogEnd-m.env.Now()), maxBacklog) }

func (m *Monitor) idleLatency() time.Duration {
	return m.idleTime / time.Duration(max(1, m.idleRequests))
}

// update takes in the requests that were recorded since the last call.
func (m *Monitor) update() {
	m.env.Recorder.Since(&m.seen, func(op *history.Op) {
		if op.Answered() && op.Phase == history.Rush {
			return // most requests, and they tell nothing new
		}
		node := m.nodes[int(op.Node)]
		if node == nil {
			node = new(nodeState)
			m.nodes[int(op.Node)] = node
		}
		status := m.statusOf(op)
		node.hasReplied = node.hasReplied || op.ShowsNodeIsUp()
		node.suspect = node.suspect || status != nodeReady
		node.unavailable = node.unavailable && !op.Answered()
		switch {
		case op.Answered() && op.Phase <= history.Checks:
			m.idleTime += op.End - op.Start
			m.idleRequests++
		case status == nodeSilent && !op.Reason.Unsent() && op.Probe != history.Unchecked:
			const margin = 2
			m.backlogEnd = max(m.backlogEnd, op.End) + margin*m.idleLatency()
		}
	})
}

func (m *Monitor) statusOf(op *history.Op) nodeStatus {
	// An error that took this long came from a time limit somewhere on the way.
	slow := op.End-op.Start >= max(500*time.Millisecond, 4*m.idleLatency())
	unavailable := op.Status == http.StatusServiceUnavailable
	lost := op.Reason == history.NoConnection || op.Reason == history.Reset || op.Reason == history.Cut || op.Status != 0
	switch {
	case m.env.TimedOut(op):
		return nodeSilent
	case op.ShowsNodeIsUp() && !unavailable:
		return nodeReady
	case !lost:
		return nodeReady // the error is the judge's own, or a reply that it cannot read
	case slow:
		return nodeSilent
	case unavailable:
		return nodeUnavailable
	}
	return nodeDown
}

// nodeWait is how the wait for a node went.
type nodeWait struct {
	lastPing history.Op
	waited   time.Duration
	// cause is the node's last status other than ready.
	cause nodeStatus
}

// pingUntilReady logs in repeatedly, until a node answers promptly or its time is up.
func (m *Monitor) pingUntilReady(ctx context.Context, node int) (w nodeWait) {
	const maxSlowAnswers = 5 // after these, it is as quick as it will get
	admin := m.env.AdminOn(node)
	defer admin.Close()
	began := m.env.Now()
	prompt := max(2*m.idleLatency(), m.env.Settings.Timeout/4)
	backlog := m.backlog()
	lastReply, downSince := began, began
	defer m.env.BeginWait(history.NodeName(node)+" to recover from a failed request", began+backlog+hangTime)()
	for answers := 0; ; {
		// These are read before each ping, so that the last ping is sent after the time is up.
		silentFor, downFor := m.env.Engine.Elapsed(lastReply), m.env.Engine.Elapsed(downSince)
		ping := admin.Ping()
		w.lastPing = ping
		w.waited = ping.End - began
		status := m.statusOf(&ping)
		var done bool
		switch status {
		case nodeReady:
			answers++
			lastReply = ping.End
			done = ping.End-ping.Start <= prompt || answers == maxSlowAnswers
		case nodeSilent:
			done = silentFor > backlog+hangTime
		case nodeDown:
			// A proxy may take a busy node for a dead one.
			mayBeBusy := ping.Status != 0 && silentFor <= backlog
			done = downFor > restartTime && !mayBeBusy || m.exited != nil && m.exited(node)
		case nodeUnavailable:
			done = silentFor > backlog+restartTime
		}
		if status != nodeReady {
			w.cause = status
		}
		if status != nodeDown {
			downSince = ping.End
		}
		if done || !sleep.For(ctx, pingInterval) {
			return w
		}
	}
}

func (m *Monitor) recordWait(node int, w nodeWait) {
	m.nodes[node].suspect = false
	switch status := m.statusOf(&w.lastPing); {
	case status == nodeReady:
		m.noteWait(node, w)
	case w.lastPing.Status == http.StatusServiceUnavailable:
		m.nodes[node].unavailable = true
	case status == nodeSilent && m.backlogEnd > w.lastPing.End:
		m.allGone = true
		m.env.Recorder.AddDoubt(fmt.Sprintf("The server was still busy %v after the judge had stopped sending load. Lower --concurrency.", maxBacklog))
	default:
		m.env.Recorder.AddCrash(history.Crash{Probe: w.lastPing, Waited: w.waited})
		if len(m.env.Nodes()) == 1 {
			m.allGone = true
		} else {
			m.env.DropNode(node)
		}
	}
}

// noteWait adds a note about the first long wait of each kind.
func (m *Monitor) noteWait(node int, w nodeWait) {
	cameBack := w.cause == nodeDown || w.cause == nodeUnavailable
	format := "The judge waited %v for %s to work off the requests that had timed out."
	if cameBack {
		format = "The judge waited %v for %s to come back."
	}
	if w.waited < time.Second || m.noted[format] || !cameBack && m.backlogEnd == 0 {
		return
	}
	m.noted[format] = true
	m.env.Recorder.AddNote(fmt.Sprintf(format, w.waited.Round(100*time.Millisecond), m.env.Settings.Targets[node]))
}

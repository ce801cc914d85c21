package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/scenario"
)

// Options say how to open a fleet.
type Options struct {
	Keys    *Keys
	Version string
	Workers int
	// Cluster is the user's own. If it has no URL, a server is embedded at Listen.
	Cluster Cluster
	Listen  string
	// JoinWait is how long the workers have to join.
	JoinWait time.Duration
	// DisconnectTimeout is DefaultPatience if zero.
	DisconnectTimeout time.Duration
	// Log is told of workers that come and go. It may be called from any goroutine.
	Log func(string)
}

// Coordinator is the coordinator's side. It serves any number of runs, one after another.
type Coordinator struct {
	Options
	// URL is where workers join. It holds no password.
	URL string

	server  *embeddedServer
	client  *client
	store   *objectStore // of the run that was last enlisted for
	session string

	mu          sync.Mutex
	members     []*member
	lastRefusal string // of the last worker that was turned away
	// selected are the members at work on stage, which is the runs-th.
	selected             []*member
	stage                *scenario.Stage
	runNumber, jobNumber int
}

// member is a worker that has joined.
type member struct {
	id         string
	name       string
	last       heartbeat
	lastSeen   time.Time
	lost       bool // for good: if it comes back, it is as a new member
	assignment assignment
}

// Open starts to take workers in. The caller closes the fleet.
func Open(ctx context.Context, options Options) (*Coordinator, error) {
	f := &Coordinator{Options: options, session: rand.Text()}
	f.DisconnectTimeout = cmp.Or(f.DisconnectTimeout, defaultDisconnectTimeout)
	err := f.connect(ctx)
	if err == nil {
		err = f.client.serveHeartbeats(f.handleHeartbeat)
	}
	if err == nil {
		// A beat to itself shows that the coordinator may both receive beats and reply to them.
		_, err = f.client.sendHeartbeat(ctx, heartbeat{Version: f.Version}, maxTimeout)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Coordinator) connect(ctx context.Context) (err error) {
	if f.Cluster.URL != "" {
		f.client, err = f.joinCluster(ctx)
		return err
	}
	if f.server, err = startEmbeddedServer(f.Listen, f.Keys); err != nil {
		return err
	}
	f.URL = f.server.url
	f.client, err = Cluster{URL: f.URL}.dial(f.Keys, nats.InProcessServer(f.server), f.Keys.loginOption())
	return err
}

func (f *Coordinator) joinCluster(ctx context.Context) (l *client, err error) {
	if f.URL, _, err = f.Cluster.parseURLs(); err != nil {
		return nil, err
	}
	options, err := f.Cluster.options()
	if err != nil {
		return nil, err
	}
	if l, err = f.Cluster.dial(f.Keys, options...); err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", f.URL, err)
	}
	if _, err = l.sendHeartbeat(ctx, heartbeat{Version: f.Version}, minTimeout); err == nil {
		err = fmt.Errorf("another run on %s has the same %s: wait for it, or choose another secret", f.URL, SecretVariable)
	} else if !errors.Is(err, errDenied) {
		_, err = l.account(ctx, f.DisconnectTimeout)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// Close leaves the workers to wait for the next run, and removes all that the fleet stored.
func (f *Coordinator) Close() (err error) {
	if f.client != nil {
		if f.server == nil {
			err = f.client.removeStore(f.DisconnectTimeout)
		}
		f.client.close()
	}
	if f.server != nil {
		err = errors.Join(err, f.server.stop())
	}
	return err
}

// handleHeartbeat takes a worker's beat, and returns its orders.
func (f *Coordinator) handleHeartbeat(b heartbeat) assignment {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.Version != f.Version {
		f.lastRefusal = fmt.Sprintf("worker %s has judge %s, and the coordinator has %s: install the same version on both",
			printable(b.Name), printable(b.Version), f.Version)
		f.Log("refused: " + f.lastRefusal)
		return assignment{Refusal: f.lastRefusal}
	}
	if b.Session != f.session {
		return assignment{Session: f.session, DisconnectTimeout: f.DisconnectTimeout}
	}
	m := f.findOrAdd(b)
	if b.Sequence > m.last.Sequence && !m.lost {
		if m.assignment.Job != 0 && b.Status.Job == m.assignment.Job {
			b.Status.Counts.minus(m.status().Counts).addTo(&f.stage.Progress)
		}
		m.last, m.lastSeen = b, time.Now()
	}
	if m.lost {
		return assignment{} // of no session, which has it join anew
	}
	o := m.assignment
	if o.Session, o.DisconnectTimeout = f.session, f.DisconnectTimeout; o.Job != 0 {
		o.Now = f.stage.Now()
	}
	return o
}

// findOrAdd finds a member, or adds one under a name that no other has.
func (f *Coordinator) findOrAdd(b heartbeat) *member {
	if i := slices.IndexFunc(f.members, func(m *member) bool { return m.id == b.ID }); i >= 0 {
		return f.members[i]
	}
	m := &member{id: b.ID, name: printable(b.Name), lastSeen: time.Now()}
	for n := 2; slices.ContainsFunc(f.members, func(other *member) bool { return other.name == m.name }); n++ {
		m.name = fmt.Sprintf("%s-%d", printable(b.Name), n)
	}
	f.members = append(f.members, m)
	f.Log(fmt.Sprintf("worker %s joined (%d of %d)", m.name, len(f.liveMembers()), f.Workers))
	return m
}

// status is that of the member's present job.
func (m *member) status() jobStatus {
	if m.last.Status.Job != m.assignment.Job {
		return jobStatus{}
	}
	return m.last.Status
}

// liveMembers returns the members that are not gone. It waits longer than they do, so that one who is
// given up has stopped starting buyers.
func (f *Coordinator) liveMembers() (members []*member) {
	for _, m := range f.members {
		if silence := time.Since(m.lastSeen); !m.lost && (m.last.Leaving || silence > f.DisconnectTimeout+f.DisconnectTimeout/5) {
			m.lost = true
			f.Log(fmt.Sprintf("worker %s is gone", m.name))
		}
		if !m.lost {
			members = append(members, m)
		}
	}
	return members
}

// waitUntil calls done, with the lock held, until it returns true or ctx ends.
func (f *Coordinator) waitUntil(ctx context.Context, done func(present []*member) bool) bool {
	for {
		f.mu.Lock()
		finished := done(f.liveMembers())
		f.mu.Unlock()
		if finished || !scenario.Pause(ctx, heartbeatInterval/10) {
			return finished
		}
	}
}

// WaitForWorkers waits until enough workers have joined. Any more stand by.
func (f *Coordinator) WaitForWorkers(ctx context.Context) error {
	waitCtx, cancel := context.WithTimeout(ctx, f.JoinWait)
	defer cancel()
	refusal, started := "", time.Now()
	if f.waitUntil(waitCtx, func(present []*member) bool {
		// One that was killed a moment ago is not yet known to be gone.
		present = slices.DeleteFunc(present, func(m *member) bool { return m.lastSeen.Before(started) })
		f.selected, refusal = present[:min(len(present), f.Workers)], f.lastRefusal
		return len(f.selected) == f.Workers
	}) {
		return nil
	}
	return cmp.Or(ctx.Err(), f.client.control.denial(), fmt.Errorf("only %d of the %d workers joined %s in %v; %s", len(f.selected), f.Workers, f.URL, f.JoinWait,
		cmp.Or(refusal, "start the rest with the same "+SecretVariable+", see what they print, lower --workers, or raise --join-wait")))
}

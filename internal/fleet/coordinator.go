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

	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// Options configure a Coordinator.
type Options struct {
	Keys    *Keys
	Version string
	Workers int
	// Cluster is the user's own NATS cluster. If it has no URL, an embedded server listens at Listen.
	Cluster           Cluster
	Listen            string
	JoinWait          time.Duration // how long the workers have to join
	DisconnectTimeout time.Duration // defaultDisconnectTimeout if zero
	Log               func(string)  // receives progress messages, from any goroutine
}

// Coordinator hands out jobs to workers and merges their histories, for one run after another.
type Coordinator struct {
	Options
	URL string // where workers join; it holds no password

	server  *embeddedServer // nil with the user's own cluster
	client  *client
	store   *objectStore // of the current run
	session string

	mu          sync.Mutex
	members     []*member
	lastRefusal string     // why a worker was last refused
	selected    []*member  // the workers of the current run
	env         *buyer.Env // of the current run
	runNumber   int
	jobNumber   int
}

// member is a worker that has joined.
type member struct {
	id         string
	name       string
	last       heartbeat
	lastSeen   time.Time
	lost       bool // final: a worker that comes back joins as a new member
	assignment assignment
}

// Open connects to NATS and starts accepting workers. The caller must call Close.
func Open(ctx context.Context, options Options) (*Coordinator, error) {
	c := &Coordinator{Options: options, session: rand.Text()}
	c.DisconnectTimeout = cmp.Or(c.DisconnectTimeout, defaultDisconnectTimeout)
	err := c.connect(ctx)
	if err == nil {
		err = c.client.serveHeartbeats(c.handleHeartbeat)
	}
	if err == nil {
		// A heartbeat to itself checks that the coordinator may receive heartbeats and reply to them.
		_, err = c.client.sendHeartbeat(ctx, heartbeat{Version: c.Version}, maxTimeout)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Coordinator) connect(ctx context.Context) (err error) {
	if c.Cluster.URL != "" {
		c.client, err = c.joinCluster(ctx)
		return err
	}
	if c.server, err = startEmbeddedServer(c.Listen, c.Keys); err != nil {
		return err
	}
	c.URL = c.server.url
	c.client, err = Cluster{URL: c.URL}.dial(c.Keys, nats.InProcessServer(c.server), c.Keys.loginOption())
	return err
}

func (c *Coordinator) joinCluster(ctx context.Context) (nc *client, err error) {
	if c.URL, _, err = c.Cluster.parseURLs(); err != nil {
		return nil, err
	}
	options, err := c.Cluster.options()
	if err != nil {
		return nil, err
	}
	if nc, err = c.Cluster.dial(c.Keys, options...); err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", c.URL, err)
	}
	if _, err = nc.sendHeartbeat(ctx, heartbeat{Version: c.Version}, minTimeout); err == nil {
		err = fmt.Errorf("another run on %s has the same %s: wait for it, or choose another secret", c.URL, SecretVariable)
	} else if !errors.Is(err, errDenied) {
		_, err = nc.account(ctx, c.DisconnectTimeout)
	}
	if err != nil {
		nc.close()
		return nil, err
	}
	return nc, nil
}

// Close deletes the object store and disconnects. The workers then wait for the next run.
func (c *Coordinator) Close() (err error) {
	if c.client != nil {
		if c.server == nil {
			err = c.client.removeStore(c.DisconnectTimeout)
		}
		c.client.close()
	}
	if c.server != nil {
		err = errors.Join(err, c.server.stop())
	}
	return err
}

// handleHeartbeat records a worker's state and returns its assignment.
func (c *Coordinator) handleHeartbeat(beat heartbeat) assignment {
	c.mu.Lock()
	defer c.mu.Unlock()
	if beat.Version != c.Version {
		c.lastRefusal = fmt.Sprintf("worker %s has judge %s, and the coordinator has %s: install the same version on both",
			printable(beat.Name), printable(beat.Version), c.Version)
		c.Log("refused: " + c.lastRefusal)
		return assignment{Refusal: c.lastRefusal}
	}
	if beat.Session != c.session {
		return assignment{Session: c.session, DisconnectTimeout: c.DisconnectTimeout}
	}
	m := c.findOrAdd(beat)
	if beat.Sequence > m.last.Sequence && !m.lost {
		if m.assignment.Job != 0 && beat.Status.Job == m.assignment.Job {
			beat.Status.Counts.minus(m.status().Counts).addTo(&c.env.Progress)
		}
		m.last = beat
		m.lastSeen = time.Now()
	}
	if m.lost {
		return assignment{} // the empty session makes the worker join again
	}
	a := m.assignment
	a.Session = c.session
	a.DisconnectTimeout = c.DisconnectTimeout
	if a.Job != 0 {
		a.Now = c.env.Now()
	}
	return a
}

// findOrAdd returns the heartbeat's sender. A new member gets a unique name.
func (c *Coordinator) findOrAdd(beat heartbeat) *member {
	if i := slices.IndexFunc(c.members, func(m *member) bool { return m.id == beat.ID }); i >= 0 {
		return c.members[i]
	}
	m := &member{id: beat.ID, name: printable(beat.Name), lastSeen: time.Now()}
	for n := 2; slices.ContainsFunc(c.members, func(other *member) bool { return other.name == m.name }); n++ {
		m.name = fmt.Sprintf("%s-%d", printable(beat.Name), n)
	}
	c.members = append(c.members, m)
	c.Log(fmt.Sprintf("worker %s joined (%d of %d)", m.name, len(c.liveMembers()), c.Workers))
	return m
}

// status returns the member's progress on its current job.
func (m *member) status() jobStatus {
	if m.last.Status.Job != m.assignment.Job {
		return jobStatus{}
	}
	return m.last.Status
}

// liveMembers marks silent members as lost, and returns the rest. It waits a fifth longer than a worker's
// own timeout, so a lost worker has already stopped starting buyers.
func (c *Coordinator) liveMembers() (members []*member) {
	for _, m := range c.members {
		if !m.lost && (m.last.Leaving || time.Since(m.lastSeen) > c.DisconnectTimeout*6/5) {
			m.lost = true
			c.Log(fmt.Sprintf("worker %s disconnected", m.name))
		}
		if !m.lost {
			members = append(members, m)
		}
	}
	return members
}

// waitUntil calls done, with the lock held, until it returns true or ctx ends.
func (c *Coordinator) waitUntil(ctx context.Context, done func(live []*member) bool) bool {
	for {
		c.mu.Lock()
		finished := done(c.liveMembers())
		c.mu.Unlock()
		if finished || !sleep.For(ctx, heartbeatInterval/10) {
			return finished
		}
	}
}

// WaitForWorkers waits until enough workers have joined, and selects them. Any others stay idle.
func (c *Coordinator) WaitForWorkers(ctx context.Context) error {
	waitCtx, cancel := context.WithTimeout(ctx, c.JoinWait)
	defer cancel()
	started := time.Now()
	advice := "start the rest with the same " + SecretVariable + " and check their output, lower --workers, or raise --join-wait"
	enough := c.waitUntil(waitCtx, func(live []*member) bool {
		// Require a fresh heartbeat: a worker that was just killed is not yet marked as lost.
		live = slices.DeleteFunc(live, func(m *member) bool { return m.lastSeen.Before(started) })
		c.selected = live[:min(len(live), c.Workers)]
		advice = cmp.Or(c.lastRefusal, advice)
		return len(c.selected) == c.Workers
	})
	if enough {
		return nil
	}
	return cmp.Or(ctx.Err(), c.client.control.denial(),
		fmt.Errorf("only %d of the %d workers joined %s in %v; %s", len(c.selected), c.Workers, c.URL, c.JoinWait, advice))
}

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
	// Patience is DefaultPatience if zero.
	Patience time.Duration
	// Say is told of workers that come and go. It may be called from any goroutine.
	Say func(string)
}

// Fleet is the coordinator's side. It serves any number of runs, one after another.
type Fleet struct {
	Options
	// URL is where workers join. It holds no password.
	URL string

	server  *embedded
	link    *link
	shelf   *shelf // of the run that was last enlisted for
	session string

	mu      sync.Mutex
	members []*member
	refusal string // of the last worker that was turned away
	// team are the members at work on stage, which is the runs-th.
	team       []*member
	stage      *scenario.Stage
	runs, jobs int
}

// member is a worker that has joined.
type member struct {
	id     string
	name   string
	last   beat
	heard  time.Time
	gone   bool // for good: if it comes back, it is as a new member
	orders orders
}

// Open starts to take workers in. The caller closes the fleet.
func Open(ctx context.Context, options Options) (*Fleet, error) {
	f := &Fleet{Options: options, session: rand.Text()}
	f.Patience = cmp.Or(f.Patience, DefaultPatience)
	err := f.connect(ctx)
	if err == nil {
		err = f.link.answer(f.hear)
	}
	if err == nil {
		// A beat to itself shows that the coordinator may both receive beats and reply to them.
		_, err = f.link.ask(ctx, beat{Version: f.Version}, longestTry)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) connect(ctx context.Context) (err error) {
	if f.Cluster.URL != "" {
		f.link, err = f.joinCluster(ctx)
		return err
	}
	if f.server, err = embed(f.Listen, f.Keys); err != nil {
		return err
	}
	f.URL = f.server.url
	f.link, err = Cluster{URL: f.URL}.dial(f.Keys, nats.InProcessServer(f.server), f.Keys.loginOption())
	return err
}

func (f *Fleet) joinCluster(ctx context.Context) (l *link, err error) {
	if f.URL, _, err = f.Cluster.inspect(); err != nil {
		return nil, err
	}
	options, err := f.Cluster.options()
	if err != nil {
		return nil, err
	}
	if l, err = f.Cluster.dial(f.Keys, options...); err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w", f.URL, err)
	}
	if _, err = l.ask(ctx, beat{Version: f.Version}, firstTry); err == nil {
		err = fmt.Errorf("another run on %s has the same %s: wait for it, or choose another secret", f.URL, SecretVariable)
	} else if !errors.Is(err, errDenied) {
		_, err = l.account(ctx, f.Patience)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// Close leaves the workers to wait for the next run, and removes all that the fleet stored.
func (f *Fleet) Close() (err error) {
	if f.link != nil {
		if f.server == nil {
			err = f.link.removeShelf(f.Patience)
		}
		f.link.close()
	}
	if f.server != nil {
		err = errors.Join(err, f.server.stop())
	}
	return err
}

// hear takes a worker's beat, and returns its orders.
func (f *Fleet) hear(b beat) orders {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.Version != f.Version {
		f.refusal = fmt.Sprintf("worker %s has judge %s, and the coordinator has %s: install the same version on both",
			printable(b.Name), printable(b.Version), f.Version)
		f.Say("refused: " + f.refusal)
		return orders{Refusal: f.refusal}
	}
	if b.Session != f.session {
		return orders{Session: f.session, Patience: f.Patience}
	}
	m := f.admit(b)
	if b.Count > m.last.Count && !m.gone {
		if m.orders.Job != 0 && b.Status.Job == m.orders.Job {
			b.Status.Counts.since(m.status().Counts).addTo(&f.stage.Progress)
		}
		m.last, m.heard = b, time.Now()
	}
	if m.gone {
		return orders{} // of no session, which has it join anew
	}
	o := m.orders
	if o.Session, o.Patience = f.session, f.Patience; o.Job != 0 {
		o.Now = f.stage.Now()
	}
	return o
}

// admit finds a member, or adds one under a name that no other has.
func (f *Fleet) admit(b beat) *member {
	if i := slices.IndexFunc(f.members, func(m *member) bool { return m.id == b.ID }); i >= 0 {
		return f.members[i]
	}
	m := &member{id: b.ID, name: printable(b.Name), heard: time.Now()}
	for n := 2; slices.ContainsFunc(f.members, func(other *member) bool { return other.name == m.name }); n++ {
		m.name = fmt.Sprintf("%s-%d", printable(b.Name), n)
	}
	f.members = append(f.members, m)
	f.Say(fmt.Sprintf("worker %s joined (%d of %d)", m.name, len(f.present()), f.Workers))
	return m
}

// status is that of the member's present job.
func (m *member) status() status {
	if m.last.Status.Job != m.orders.Job {
		return status{}
	}
	return m.last.Status
}

// present returns the members that are not gone. It waits longer than they do, so that one who is
// given up has stopped starting buyers.
func (f *Fleet) present() (members []*member) {
	for _, m := range f.members {
		if silence := time.Since(m.heard); !m.gone && (m.last.Leaving || silence > f.Patience+f.Patience/5) {
			m.gone = true
			f.Say(fmt.Sprintf("worker %s is gone", m.name))
		}
		if !m.gone {
			members = append(members, m)
		}
	}
	return members
}

// await calls done, with the lock held, until it returns true or ctx ends.
func (f *Fleet) await(ctx context.Context, done func(present []*member) bool) bool {
	for {
		f.mu.Lock()
		finished := done(f.present())
		f.mu.Unlock()
		if finished || !scenario.Pause(ctx, beatEvery/10) {
			return finished
		}
	}
}

// Gather waits until enough workers have joined. Any more stand by.
func (f *Fleet) Gather(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, f.JoinWait)
	defer cancel()
	refusal, began := "", time.Now()
	if f.await(waiting, func(present []*member) bool {
		// One that was killed a moment ago is not yet known to be gone.
		present = slices.DeleteFunc(present, func(m *member) bool { return m.heard.Before(began) })
		f.team, refusal = present[:min(len(present), f.Workers)], f.refusal
		return len(f.team) == f.Workers
	}) {
		return nil
	}
	return cmp.Or(ctx.Err(), f.link.talk.denial(), fmt.Errorf("only %d of the %d workers joined %s in %v; %s", len(f.team), f.Workers, f.URL, f.JoinWait,
		cmp.Or(refusal, "start the rest with the same "+SecretVariable+", see what they print, lower --workers, or raise --join-wait")))
}

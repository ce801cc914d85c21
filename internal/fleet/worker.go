package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/scenario"
)

// reconnectInterval is how often a worker with no coordinator looks for one.
const reconnectInterval = 250 * time.Millisecond

// Worker sends load for whichever coordinator has its secret.
type Worker struct {
	Keys    *Keys
	Version string
	Name    string
	Cluster Cluster
	// FindSale returns the sale that a scenario names.
	FindSale func(scenario string) (scenario.NewSale, error)
	// Log is told what the worker is doing. It may be called from any goroutine.
	Log func(string)

	waitingFor string
}

// Serve serves one run after another. It returns nil when ctx ends, and an error if it is refused.
func (w *Worker) Serve(ctx context.Context) error {
	displayURL, hasLogin, err := w.Cluster.parseURLs()
	if err != nil {
		return err
	}
	options, err := w.Cluster.options()
	if err != nil {
		return err
	}
	for {
		l, err := w.dial(options, hasLogin)
		switch {
		case errors.Is(err, nats.ErrAuthorization) && hasLogin:
			return fmt.Errorf("NATS at %s refused the login: check the user and password in --join, or --nats-creds", displayURL)
		case errors.Is(err, nats.ErrAuthorization):
			return fmt.Errorf("%s refused this worker: %s must be the coordinator's, and a cluster of your own may need a login", displayURL, SecretVariable)
		case errors.Is(err, nats.ErrNkeysNotSupported):
			return fmt.Errorf("NATS at %s has no NKey users, so the seed in --nats-creds cannot log in", displayURL)
		case err != nil:
			w.logWaiting(fmt.Sprintf("%s (%v)", displayURL, err))
		default:
			err = w.serveCoordinators(ctx, l, displayURL)
			if l.close(); err != nil {
				return err
			}
		}
		if !scenario.Pause(ctx, reconnectInterval) {
			return nil
		}
	}
}

func (w *Worker) dial(options []nats.Option, hasLogin bool) (*client, error) {
	if !hasLogin {
		// A server that sets no challenge is a cluster of the user's that lets anyone in.
		if l, err := w.Cluster.dial(w.Keys, append(options, w.Keys.loginOption())...); !errors.Is(err, nats.ErrNkeysNotSupported) {
			return l, err
		}
	}
	return w.Cluster.dial(w.Keys, options...)
}

// logWaiting says what the worker is waiting for, once.
func (w *Worker) logWaiting(what string) {
	if what != w.waitingFor {
		w.Log("waiting for " + what)
	}
	w.waitingFor = what
}

// serveCoordinators joins each coordinator that appears, for as long as the link is up.
func (w *Worker) serveCoordinators(ctx context.Context, l *client, displayURL string) error {
	for l.control.IsConnected() && !l.bulk.IsClosed() {
		me := heartbeat{Version: w.Version, Name: w.Name, NetworkID: networkID(), ID: rand.Text()}
		switch o, err := l.sendHeartbeat(ctx, me, minTimeout); {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, errDenied):
			return err
		case err != nil:
			w.logWaiting(fmt.Sprintf("a run on %s that has the same %s", displayURL, SecretVariable))
			scenario.Pause(ctx, reconnectInterval)
		case o.Refusal != "":
			return errors.New(o.Refusal)
		default:
			w.Log("joined " + displayURL)
			l.bulk.clearDenial() // the permissions may have been corrected since the last run
			w.waitingFor, me.Session = "", o.Session
			(&session{Worker: w, client: l, id: me.ID, state: me, disconnectTimeout: o.DisconnectTimeout}).run(ctx)
		}
	}
	return nil
}

// session is a worker's time with one coordinator.
type session struct {
	*Worker
	client            *client
	id                string
	disconnectTimeout time.Duration

	mu    sync.Mutex
	state heartbeat

	// Only the task under way uses these. stage is that of the coordinator's run-th run.
	store     *objectStore
	stage     *scenario.Stage
	runNumber int
}

// sendHeartbeat reports a status, and returns the orders.
func (s *session) sendHeartbeat(ctx context.Context, t *task, timeout time.Duration) (assignment, error) {
	s.mu.Lock()
	s.state.Sequence++
	s.state.Status = t.status()
	b := s.state
	s.mu.Unlock()
	o, err := s.client.sendHeartbeat(ctx, b, timeout)
	if err == nil && o.Session != b.Session {
		err = errSessionEnded
	}
	return o, err
}

var errSessionEnded = errors.New("the coordinator no longer knows this worker")

// run follows orders until the coordinator is gone or ctx ends.
func (s *session) run(ctx context.Context) {
	var t *task
	var err error
	for heard := time.Now(); time.Since(heard) < s.disconnectTimeout && !errors.Is(err, errSessionEnded) && scenario.Pause(ctx, heartbeatInterval); {
		var o assignment
		asked := time.Now()
		if o, err = s.sendHeartbeat(ctx, t, min(minTimeout, s.disconnectTimeout-time.Since(heard))); err != nil {
			continue
		}
		if heard = asked; t != nil && t.number != o.Job {
			t.abort()
			t = nil
		}
		if t == nil && o.Job != 0 {
			t = s.startTask(ctx, o)
		}
		t.apply(o)
	}
	if t.abort(); ctx.Err() != nil {
		s.state.Leaving = true
		_, _ = s.sendHeartbeat(context.WithoutCancel(ctx), t, time.Second) // unheard, it is missed soon enough
		return
	}
	if last := t.status(); last.Counts.Buyers > 0 && last.Result == nil {
		s.Log("lost the coordinator, and stopped sending load")
	} else {
		s.Log("the coordinator has gone")
	}
	// A coordinator that was killed could not clear its cluster. It may have a successor by now.
	if _, err := s.client.sendHeartbeat(ctx, heartbeat{Version: s.Version}, time.Second); errors.Is(err, nats.ErrNoResponders) {
		_ = s.client.removeStore(s.disconnectTimeout) // the next run with this secret also does
	}
}

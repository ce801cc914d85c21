package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/internal/sleep"
	"flashjudge/scenario"
)

// reconnectInterval is how often an idle worker looks for a coordinator.
const reconnectInterval = 250 * time.Millisecond

// Worker sends load for any coordinator that has the same secret.
type Worker struct {
	Keys    *Keys
	Version string
	Name    string
	Cluster Cluster
	// FindScenario returns the sale that a scenario names.
	FindScenario func(scenario string) (*scenario.Scenario, error)
	// Log receives progress messages, from any goroutine.
	Log func(string)

	waitingFor string
}

// Serve serves one run after another. It returns nil when ctx ends, and an error if the worker is refused.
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
		nc, err := w.dial(options, hasLogin)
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
			err = w.serveCoordinators(ctx, nc, displayURL)
			nc.close()
			if err != nil {
				return err
			}
		}
		if !sleep.For(ctx, reconnectInterval) {
			return nil
		}
	}
}

func (w *Worker) dial(options []nats.Option, hasLogin bool) (*client, error) {
	if !hasLogin {
		// Try the embedded server's NKey login. A server without NKey support is an open cluster.
		if nc, err := w.Cluster.dial(w.Keys, append(options, w.Keys.loginOption())...); !errors.Is(err, nats.ErrNkeysNotSupported) {
			return nc, err
		}
	}
	return w.Cluster.dial(w.Keys, options...)
}

// logWaiting logs what the worker is waiting for, unless that is unchanged.
func (w *Worker) logWaiting(what string) {
	if what != w.waitingFor {
		w.Log("waiting for " + what)
	}
	w.waitingFor = what
}

// serveCoordinators joins each coordinator that appears, for as long as NATS is connected.
func (w *Worker) serveCoordinators(ctx context.Context, nc *client, displayURL string) error {
	for nc.control.IsConnected() && !nc.bulk.IsClosed() {
		me := heartbeat{Version: w.Version, Name: w.Name, NetworkID: networkID(), ID: rand.Text()}
		a, err := nc.sendHeartbeat(ctx, me, minTimeout)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, errDenied):
			return err
		case err != nil:
			w.logWaiting(fmt.Sprintf("a run on %s that has the same %s", displayURL, SecretVariable))
			sleep.For(ctx, reconnectInterval)
		case a.Refusal != "":
			return errors.New(a.Refusal)
		default:
			w.Log("joined " + displayURL)
			nc.bulk.clearDenial() // the permissions may have been corrected since the last run
			w.waitingFor = ""
			me.Session = a.Session
			s := &session{Worker: w, client: nc, id: me.ID, state: me, disconnectTimeout: a.DisconnectTimeout}
			s.run(ctx)
		}
	}
	return nil
}

// session is a worker's membership of one coordinator's fleet.
type session struct {
	*Worker
	client            *client
	id                string
	disconnectTimeout time.Duration

	mu    sync.Mutex
	state heartbeat

	// Only the running task uses these.
	store     *objectStore
	generator *scenario.Generator // of the run with runNumber
	runNumber int
}

// sendHeartbeat reports the status of t, which may be nil, and returns the assignment.
func (s *session) sendHeartbeat(ctx context.Context, t *task, timeout time.Duration) (assignment, error) {
	s.mu.Lock()
	s.state.Sequence++
	s.state.Status = t.status()
	beat := s.state
	s.mu.Unlock()
	a, err := s.client.sendHeartbeat(ctx, beat, timeout)
	if err == nil && a.Session != beat.Session {
		err = errSessionEnded
	}
	return a, err
}

var errSessionEnded = errors.New("the coordinator has dropped this worker")

// run follows assignments until the coordinator is gone or ctx ends.
func (s *session) run(ctx context.Context) {
	var t *task
	lastReply := time.Now()
	for time.Since(lastReply) < s.disconnectTimeout && sleep.For(ctx, heartbeatInterval) {
		sent := time.Now()
		a, err := s.sendHeartbeat(ctx, t, min(minTimeout, s.disconnectTimeout-time.Since(lastReply)))
		if errors.Is(err, errSessionEnded) {
			break
		}
		if err != nil {
			continue
		}
		lastReply = sent
		if t != nil && t.number != a.Job {
			t.abort()
			t = nil
		}
		if t == nil && a.Job != 0 {
			t = s.startTask(ctx, a)
		}
		t.apply(a)
	}
	t.abort()
	if ctx.Err() != nil {
		s.state.Leaving = true
		_, _ = s.sendHeartbeat(context.WithoutCancel(ctx), t, time.Second) // if this fails, the coordinator times out
		return
	}
	if last := t.status(); last.Counts.Buyers > 0 && last.Result == nil {
		s.Log("lost the coordinator, and stopped sending load")
	} else {
		s.Log("the coordinator disconnected")
	}
	// A killed coordinator leaves its object store behind. Delete it, unless a new coordinator is running.
	if _, err := s.client.sendHeartbeat(ctx, heartbeat{Version: s.Version}, time.Second); errors.Is(err, nats.ErrNoResponders) {
		_ = s.client.removeStore(s.disconnectTimeout) // if this fails, the next run with this secret deletes it
	}
}

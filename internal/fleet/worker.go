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

// retryEvery is how often a worker with no coordinator looks for one.
const retryEvery = 250 * time.Millisecond

// Worker sends load for whichever coordinator has its secret.
type Worker struct {
	Keys    *Keys
	Version string
	Name    string
	Cluster Cluster
	// FindSale returns the sale that a scenario names.
	FindSale func(scenario string) (scenario.NewSale, error)
	// Say is told what the worker is doing. It may be called from any goroutine.
	Say func(string)

	waitingFor string
}

// Serve serves one run after another. It returns nil when ctx ends, and an error if it is refused.
func (w *Worker) Serve(ctx context.Context) error {
	public, ownLogin, err := w.Cluster.inspect()
	if err != nil {
		return err
	}
	options, err := w.Cluster.options()
	if err != nil {
		return err
	}
	for {
		l, err := w.dial(options, ownLogin)
		switch {
		case errors.Is(err, nats.ErrAuthorization) && ownLogin:
			return fmt.Errorf("NATS at %s refused the login: check the user and password in --join, or --nats-creds", public)
		case errors.Is(err, nats.ErrAuthorization):
			return fmt.Errorf("%s refused this worker: %s must be the coordinator's, and a cluster of your own may need a login", public, SecretVariable)
		case errors.Is(err, nats.ErrNkeysNotSupported):
			return fmt.Errorf("NATS at %s has no NKey users, so the seed in --nats-creds cannot log in", public)
		case err != nil:
			w.wait(fmt.Sprintf("%s (%v)", public, err))
		default:
			err = w.attend(ctx, l, public)
			if l.close(); err != nil {
				return err
			}
		}
		if !scenario.Pause(ctx, retryEvery) {
			return nil
		}
	}
}

func (w *Worker) dial(options []nats.Option, ownLogin bool) (*link, error) {
	if !ownLogin {
		// A server that sets no challenge is a cluster of the user's that lets anyone in.
		if l, err := w.Cluster.dial(w.Keys, append(options, w.Keys.loginOption())...); !errors.Is(err, nats.ErrNkeysNotSupported) {
			return l, err
		}
	}
	return w.Cluster.dial(w.Keys, options...)
}

// wait says what the worker is waiting for, once.
func (w *Worker) wait(what string) {
	if what != w.waitingFor {
		w.Say("waiting for " + what)
	}
	w.waitingFor = what
}

// attend joins each coordinator that appears, for as long as the link is up.
func (w *Worker) attend(ctx context.Context, l *link, public string) error {
	for l.talk.IsConnected() && !l.bulk.IsClosed() {
		me := beat{Version: w.Version, Name: w.Name, Place: place(), ID: rand.Text()}
		switch o, err := l.ask(ctx, me, firstTry); {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, errDenied):
			return err
		case err != nil:
			w.wait(fmt.Sprintf("a run on %s that has the same %s", public, SecretVariable))
			scenario.Pause(ctx, retryEvery)
		case o.Refusal != "":
			return errors.New(o.Refusal)
		default:
			w.Say("joined " + public)
			l.bulk.clearDenial() // the permissions may have been corrected since the last run
			w.waitingFor, me.Session = "", o.Session
			(&shift{Worker: w, link: l, id: me.ID, me: me, patience: o.Patience}).work(ctx)
		}
	}
	return nil
}

// shift is a worker's time with one coordinator.
type shift struct {
	*Worker
	link     *link
	id       string
	patience time.Duration

	mu sync.Mutex
	me beat

	// Only the task under way uses these. stage is that of the coordinator's run-th run.
	shelf *shelf
	stage *scenario.Stage
	run   int
}

// beat reports a status, and returns the orders.
func (s *shift) beat(ctx context.Context, t *task, timeout time.Duration) (orders, error) {
	s.mu.Lock()
	s.me.Count++
	s.me.Status = t.status()
	b := s.me
	s.mu.Unlock()
	o, err := s.link.ask(ctx, b, timeout)
	if err == nil && o.Session != b.Session {
		err = errDismissed
	}
	return o, err
}

var errDismissed = errors.New("the coordinator no longer knows this worker")

// work follows orders until the coordinator is gone or ctx ends.
func (s *shift) work(ctx context.Context) {
	var t *task
	var err error
	for heard := time.Now(); time.Since(heard) < s.patience && !errors.Is(err, errDismissed) && scenario.Pause(ctx, beatEvery); {
		var o orders
		asked := time.Now()
		if o, err = s.beat(ctx, t, min(firstTry, s.patience-time.Since(heard))); err != nil {
			continue
		}
		if heard = asked; t != nil && t.number != o.Job {
			t.abandon()
			t = nil
		}
		if t == nil && o.Job != 0 {
			t = s.begin(ctx, o)
		}
		t.obey(o)
	}
	if t.abandon(); ctx.Err() != nil {
		s.me.Leaving = true
		_, _ = s.beat(context.WithoutCancel(ctx), t, time.Second) // unheard, it is missed soon enough
		return
	}
	if last := t.status(); last.Counts.Buyers > 0 && last.Result == nil {
		s.Say("lost the coordinator, and stopped sending load")
	} else {
		s.Say("the coordinator has gone")
	}
	// A coordinator that was killed could not clear its cluster. It may have a successor by now.
	if _, err := s.link.ask(ctx, beat{Version: s.Version}, time.Second); errors.Is(err, nats.ErrNoResponders) {
		_ = s.link.removeShelf(s.patience) // the next run with this secret also does
	}
}

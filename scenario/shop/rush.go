package shop

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"iter"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
)

// buyers is what the coordinator and the workers share: all that the buyers of the rush need.
type buyers struct {
	*buyer.Env
	driver *apifile.Driver
	rush   rushSetup
	// keepSession, if set, is given the session of each buyer who may have an order.
	keepSession func(user int32, session *apifile.Session)
}

// rushSetup is what the validation and the races have decided about the rush. Its fields are exported for gob.
type rushSetup struct {
	// Items are those that the rush buys, in turn. AreFresh says that the run created them.
	Items    []int32
	AreFresh bool
	// PayShare and CancelShare are as in history.APIFile.
	PayShare, CancelShare float64
	// AsksFirst has a buyer of a given item poll before buying, as only that shows an order from an earlier run.
	AsksFirst bool
}

func (b *buyers) sale() *scenario.Sale {
	d := b.driver
	return &scenario.Sale{RequestsPerBuyer: len(d.Login) + len(d.Buy) + 2*len(d.Poll) + max(len(d.Pay), len(d.Cancel)), Buy: b.rushPurchase}
}

// Secrets returns what the history must not show.
func (b *buyers) Secrets() iter.Seq[string] { return b.driver.Secrets() }

// rushPurchase buys one unit, and stops at the first step that does not succeed.
func (b *buyers) rushPurchase(user *buyer.Buyer) {
	for _, step := range b.driver.Login {
		if op, _ := user.Send(api.Call{Step: step}, nil); !op.OK() {
			return
		}
	}
	p := buyer.Purchase{Number: rushPurchase, Item: b.rush.Items[int(user.User.ID)%len(b.rush.Items)], Count: 1}
	b.beginPurchase(user, p, b.rush.AreFresh)
	var op history.Op
	for _, step := range b.driver.Buy {
		if op, _ = user.SendStep(step, p); !op.OK() {
			break
		}
	}
	if op.Kind != history.Order {
		return
	}
	if op.Reason == history.Pending {
		op = b.poll(context.Background(), user, p, op)
	}
	b.rememberBuyer(user)
	if !op.OK() {
		return
	}
	for _, step := range b.afterOrder(user) {
		if op, _ = user.SendStep(step, p); !op.OK() {
			return
		}
	}
}

// afterOrder returns the steps of a buyer who pays or cancels, or none for one who walks away.
func (b *buyers) afterOrder(user *buyer.Buyer) []history.Step {
	switch choice := user.Rand.Float64(); {
	case choice < b.rush.PayShare:
		return b.driver.Pay
	case choice < b.rush.PayShare+b.rush.CancelShare:
		return b.driver.Cancel
	}
	return nil
}

// beginPurchase begins a purchase in a session that is logged in.
func (b *buyers) beginPurchase(user *buyer.Buyer, p buyer.Purchase, isFresh bool) {
	sessionOf(user).Begin(p.Item, p.Count)
	if b.rush.AsksFirst && !isFresh {
		p.Unchecked = true
		user.SendStep(b.driver.Poll[0], p)
		sessionOf(user).Begin(p.Item, p.Count) // forget what that captured
	}
}

// poll asks about a pending purchase until it is decided or the time is up. It returns the poll that
// decided it, or else the last request that was pending.
func (b *buyers) poll(ctx context.Context, user *buyer.Buyer, p buyer.Purchase, pending history.Op) history.Op {
	const maxErrors = 3
	d := b.driver
	deadline := pending.End + d.PollWithin
	pause := d.PollEvery
	if b.Phase() == history.Checks { // to see what the file calls the reply for an order that is still queued
		pause = 0
	}
	for failed := 0; len(d.Poll) > 0 && ctx.Err() == nil && b.Now() < deadline; {
		user.Sleep(min(pause, deadline-b.Now()))
		op, result := user.SendStep(d.Poll[0], p)
		pause = max(d.PollEvery, result.RetryAfter)
		switch {
		case op.Reason == history.Pending:
			pending = op
		case op.Reason == history.Busy:
		case op.Answered():
			return op
		default:
			failed++
			if failed == maxErrors {
				return op
			}
		}
	}
	return pending
}

// rememberBuyer keeps what the audit needs to find the orders of a buyer who has sent the last step.
func (b *buyers) rememberBuyer(user *buyer.Buyer) {
	session := sessionOf(user)
	if b.driver.HasUserKey() {
		key := history.UserKey{User: user.User.ID}
		if text := session.UserKeyBytes(); len(text) > 0 {
			key.Hash = b.HashID(text)
		}
		b.Recorder.AddUserKey(key)
	}
	if b.keepSession != nil {
		b.keepSession(user.User.ID, session)
	}
}

// workerSetup is what buyer.Setup.Driver holds.
type workerSetup struct {
	Driver []byte
	Rush   rushSetup
}

// WorkerScenario is the scenario of any file on a worker, which gets the file in buyer.Setup.Driver.
var WorkerScenario = &scenario.Scenario{Open: func(setup buyer.Setup) (*scenario.Scenario, error) {
	var sent workerSetup
	if err := gob.NewDecoder(bytes.NewReader(setup.Driver)).Decode(&sent); err != nil {
		return nil, fmt.Errorf("cannot decode the API file: %w", err)
	}
	driver, err := apifile.Decode(sent.Driver)
	if err != nil {
		return nil, err
	}
	return &scenario.Scenario{NewDriver: driver.Bind, NewSale: func(env *buyer.Env) *scenario.Sale {
		return (&buyers{Env: env, driver: driver, rush: sent.Rush}).sale()
	}}, nil
}}

// updateWorkers puts the driver as it now is in the setup that workers are sent.
func (s *shop) updateWorkers() error {
	if s.run.Config().SendLoad == nil {
		return nil
	}
	driver, err := s.driver.Encode()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(workerSetup{driver, s.rush})
	s.Driver = out.Bytes()
	return err
}

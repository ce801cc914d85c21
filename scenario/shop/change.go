package shop

import (
	"context"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

// A change is a payment or a cancellation: the steps of the section pay, or of cancel.

const (
	// maxExpiryWait is the longest pay_within that the races wait for.
	maxExpiryWait = 30 * time.Second
	// maxRepeatedWait is the longest pay_within that the sequences and the rush's audit wait for too.
	maxRepeatedWait = 5 * time.Second
	// An order whose pay_within is longer than assumedRunTime is taken not to expire during the run.
	assumedRunTime = 10 * time.Minute
)

func lastOf(steps []history.Step) history.Step { return steps[len(steps)-1] }

// expiresSoon reports whether the run can wait for an unpaid order to expire.
func (s *shop) expiresSoon() bool {
	return s.driver.PayWithin > 0 && s.driver.PayWithin <= maxExpiryWait
}

// canWaitAgain reports whether the run can wait for that several times.
func (s *shop) canWaitAgain() bool { return s.expiresSoon() && s.driver.PayWithin <= maxRepeatedWait }

// change sends steps of pay or cancel until one does not succeed, and returns the last request.
func (p *purchase) change(ctx context.Context, steps []history.Step) (op history.Op) {
	p.Timeout = p.shop.patience() // ending the purchase has reset it
	for _, step := range steps {
		if op = p.sendStep(ctx, step); !op.OK() {
			break
		}
	}
	return op
}

// payIfExpiring pays for an order that would otherwise expire during the run, so that it stays as
// evidence. On a given item it is better that the units come back.
func (p *purchase) payIfExpiring(ctx context.Context) {
	s := p.shop
	if within := s.driver.PayWithin; len(s.pay) > 0 && within > 0 && within <= assumedRunTime && p.item.Fresh && !p.staysUnpaid {
		p.change(ctx, s.pay)
	}
}

// pendingChange is a change of which only the last step is left.
type pendingChange struct {
	*purchase
	step history.Step
}

// prepareChange sends all but the last of the steps, and reports whether that worked.
func (p *purchase) prepareChange(ctx context.Context, steps []history.Step) (c pendingChange, ok bool) {
	op := p.change(ctx, steps[:len(steps)-1])
	return pendingChange{p, lastOf(steps)}, op.OK()
}

// copies returns the change n times, each on a connection of its own. They are closed when c is.
func (c pendingChange) copies(n int) (all []pendingChange) {
	for range n {
		all = append(all, pendingChange{c.copy(), c.step})
	}
	return all
}

func (c pendingChange) send(ctx context.Context) history.Op {
	return c.change(ctx, []history.Step{c.step})
}

// raceChanges releases the changes together, along with the next step of each of the buyers.
func (s *shop) raceChanges(x *race.Race, changes []pendingChange, buyers []*purchase) {
	var racers []race.Racer
	for _, c := range changes {
		racers = append(racers, race.Racer{Buyer: c.Buyer})
	}
	for _, p := range buyers {
		racers = append(racers, race.Racer{Buyer: p.Buyer})
	}
	x.Round(race.LongPause, racers, func(i int, _ race.Racer) history.Op {
		if i < len(changes) {
			return changes[i].send(x.Context())
		}
		p := buyers[i-len(changes)]
		if p.isReady() || p.advanceToLast(x.Context()) {
			p.order(x.Context())
		}
		return p.last
	})
}

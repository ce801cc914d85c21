package race

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/scenario/buyer"
)

// Racer is a buyer who is ready for a round.
type Racer struct {
	*buyer.Buyer
	Reservation buyer.Reservation
}

// Setup gets the i-th buyer of a round ready, and reports whether that worked.
type Setup func(i int, b *buyer.Buyer) (buyer.Reservation, bool)

// Prepare logs in up to n buyers, a few at a time, and calls setup for each. It returns those for
// whom that worked. The caller closes them.
func (x *Race) Prepare(n int, setup Setup) []Racer {
	const concurrency = 24
	waitStart := x.Now()
	if !x.Monitor.Await(x.ctx) {
		return nil
	}
	x.deadline += x.Now() - waitStart

	racers := make([]Racer, max(0, min(n, x.Pool.Spare())))
	x.roundSize = max(x.roundSize, len(racers))
	clients := make(chan *engine.Client, min(concurrency, len(racers)))
	for range cap(clients) {
		clients <- x.TakeClient()
	}
	var failedInARow atomic.Int32
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range racers {
		if x.ctx.Err() != nil || x.OutOfTime() || failedInARow.Load() >= 2*concurrency {
			break
		}
		group.Go(func() error {
			client := <-clients
			defer func() { clients <- client }()
			racers[i] = prepareOne(x.BuyerOn(client), i, setup)
			if racers[i].Buyer == nil {
				failedInARow.Add(1)
			} else {
				failedInARow.Store(0)
			}
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	for range cap(clients) {
		x.ReturnClient(<-clients)
	}
	racers = slices.DeleteFunc(racers, func(r Racer) bool { return r.Buyer == nil })
	for _, r := range racers {
		r.UseOwnClient()
	}
	return racers
}

// prepareOne returns the zero Racer if the buyer is nil or could not get ready.
func prepareOne(b *buyer.Buyer, i int, setup Setup) Racer {
	if b == nil {
		return Racer{}
	}
	if b.Login() {
		if reservation, ok := setup(i, b); ok {
			return Racer{b, reservation}
		}
	}
	b.Finish()
	return Racer{}
}

// PrepareClones prepares one buyer, and returns it n times, each with a client of its own.
func (x *Race) PrepareClones(n int, setup func(*buyer.Buyer) (buyer.Reservation, bool)) []Racer {
	racers := x.Prepare(1, func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) { return setup(b) })
	for len(racers) > 0 && len(racers) < n {
		racers = append(racers, Racer{racers[0].Clone(), racers[0].Reservation})
	}
	return racers
}

// Close closes the racers.
func Close(racers []Racer) {
	for _, r := range racers {
		r.Close()
	}
}

// Round calls send for each racer, which must send at least one request. Their first requests are
// spread over the nodes and released together.
func (x *Race) Round(pause time.Duration, racers []Racer, send func(i int, r Racer) history.Op) []history.Op {
	const otherFiles = 64
	racers = racers[:min(len(racers), max(2, machine.FileHandles()-otherFiles))]
	nodes := x.Nodes()
	buyers := make([]*buyer.Buyer, len(racers))
	for i, r := range racers {
		r.Node = nodes[(i+x.answered+x.unanswered)%len(nodes)]
		buyers[i] = r.Buyer
	}
	hold := x.hold
	if x.unanswered > 1 {
		hold = engine.WithholdAll // in case the server fails requests that are split
	}
	ops := buyer.Together(hold, pause, buyers, func(i int) history.Op { return send(i, racers[i]) })
	x.EndRound(ops)
	return ops
}

// OrderRound is a round in which every racer orders. It closes them.
func (x *Race) OrderRound(pause time.Duration, racers []Racer) []history.Op {
	defer Close(racers)
	return x.Round(pause, racers, func(_ int, r Racer) history.Op { return r.Order(r.Reservation) })
}

func (x *Race) beginRound() {
	x.roundStart = x.Now()
	x.roundSize = 0
	x.errorsBefore = x.Progress.Errors.Load()
}

// EndRound ends a round, which Round does itself. It counts the round as answered if two requests got a reply, and at least one of those is
// defined by the API. A server may turn the losers away with a status of its own, such as 409.
func (x *Race) EndRound(ops []history.Op) {
	defer x.beginRound()
	answers, declined := 0, 0
	for _, op := range ops {
		if op.Answered() && op.Reason != history.MalformedBody && op.Reason != history.EmptyBody {
			answers++
		} else if op.Declined() {
			declined++
		}
	}
	switch {
	case answers >= 1 && answers+declined >= 2:
		x.answered++
		x.unanswered, x.failureWeight = 0, 0
	case x.OutOfTime() && len(ops) < 2 && x.Progress.Errors.Load() == x.errorsBefore:
		// The judge cut the round short, and the server has failed nothing.
	case x.roundSize <= smallRound && x.Now()-x.roundStart < x.Settings.Timeout:
		x.unanswered++
		x.failureWeight++
	default:
		x.unanswered++
		x.failureWeight += heavyFailure
	}
}

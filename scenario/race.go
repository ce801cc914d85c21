package scenario

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/internal/wire"
)

const (
	// Burst is how many orders the largest race sends at once.
	Burst = 1000
	// TwiceRounds is how often one user races to order twice, where there is room.
	TwiceRounds = 24
	// Brief is a pause that lets the server read what was staged.
	Brief = 2 * time.Millisecond
	// Lull is a pause that lets its caches catch up as well.
	Lull = 60 * time.Millisecond

	// readying is how many buyers get ready for a race at a time.
	readying = 24
	// A kind of race is given up once the rounds that ended unknown in a row weigh mostSilence. One
	// lost request is enough to spoil a round of up to smallRound buyers, so such a round weighs 1
	// if it was quick. Any other is no accident, and weighs tellingSilence.
	smallRound     = 8
	tellingSilence = 6
	mostSilence    = 4 * tellingSilence
)

// Race is a kind of race, run in rounds.
type Race struct {
	*Run
	ctx context.Context
	// deadline is when its time is up. Waiting for the server, or for a hold to expire, moves it.
	deadline         time.Duration
	answered, silent int
	silence          int // the weight of the silent rounds
	skipped          []string

	// The round under way: when it began, and the most buyers that were asked to get ready.
	began time.Duration
	size  int
	// errorsBefore is how many requests of the run had failed when it began.
	errorsBefore int64
}

func (r *Run) newRace(ctx context.Context) *Race {
	x := &Race{Run: r, ctx: ctx, deadline: r.Now() + r.config.RaceTime}
	x.beginRound()
	return x
}

func (x *Race) beginRound() { x.began, x.size, x.errorsBefore = x.Now(), 0, x.Progress.Errors.Load() }

// Race runs a kind of race, and records whether any round of it was answered.
func (r *Run) Race(ctx context.Context, name string, rounds func(*Race)) {
	if !r.AwaitServer(ctx) {
		return
	}
	x := r.newRace(ctx)
	result := history.Check{Name: "race: " + name, Status: history.CheckPassed, Race: true, Start: r.Now()}
	if !r.unresponsive {
		rounds(x)
	}
	result.End, result.Detail = r.Now(), fmt.Sprintf("rounds answered: %d", x.answered)
	x.Lacks(x.OutOfTime(), x.TimeLimit())
	switch {
	case x.answered > 0:
		x.Lacks(x.silence >= mostSilence, "stopped, as the later ones went unanswered")
	case !r.AwaitServer(ctx):
		return
	case x.silence >= tellingSilence || r.unresponsive:
		result.Status, result.Detail = history.CheckUnanswered, "no round got two answers"
		r.unresponsive = r.unresponsive || !r.responds()
	default:
		result.Status, result.Detail = history.CheckSkipped, "no round could be run"
		x.Lacks(x.silent > 0, fmt.Sprintf("rounds spoilt by a failed request: %d", x.silent))
	}
	for _, why := range x.skipped {
		result.Detail += "; " + why
	}
	r.Record(result)
}

// Prepare gives work the means and the time limit of a race, though it is none.
func (r *Run) Prepare(ctx context.Context, work func(*Race)) {
	if r.AwaitServer(ctx) && !r.unresponsive {
		work(r.newRace(ctx))
	}
}

func (r *Run) responds() bool {
	b := r.Visitor(r.admin, AnyNode)
	defer b.Leave()
	return b.Persist()
}

// Going reports whether to start another round.
func (x *Race) Going() bool {
	return x.ctx.Err() == nil && !x.OutOfTime() && x.silence < mostSilence && x.isLive(AnyNode)
}

// Wants reports whether to start another round, when n answered ones are enough.
func (x *Race) Wants(n int) bool { return x.answered < n && x.Going() }

// OutOfTime reports whether the race has used up its time.
func (x *Race) OutOfTime() bool { return x.Now() > x.deadline }

// TimeLimit puts into words that the race has used up its time.
func (x *Race) TimeLimit() string {
	return fmt.Sprintf("the judge's own time limit of %v ran out", x.config.RaceTime)
}

// Wait pauses without using up the race's time, and reports whether the run is to go on.
func (x *Race) Wait(d time.Duration) bool {
	x.deadline += max(0, d)
	return Pause(x.ctx, d)
}

// Lacks reports a shortage, so that the report can say what was not covered and why.
func (x *Race) Lacks(short bool, why string) bool {
	if short && !slices.Contains(x.skipped, why) {
		x.skipped = append(x.skipped, why)
	}
	return short
}

// LacksUsers reports whether fewer than n users can be spent.
func (x *Race) LacksUsers(n int) bool {
	return x.Lacks(x.Spare() < n, "the dataset has too few users for more")
}

// Entrant is a buyer who is ready to race.
type Entrant struct {
	*Buyer
	Basket Basket
}

// Ready logs in up to n buyers and has each prepare a basket. It returns those for whom that
// worked, who must Leave.
func (x *Race) Ready(n int, prepare func(i int, b *Buyer) (Basket, bool)) []Entrant {
	waitBegan := x.Now()
	if !x.AwaitServer(x.ctx) {
		return nil
	}
	x.deadline += x.Now() - waitBegan

	entrants := make([]Entrant, max(0, min(n, x.Spare())))
	x.size = max(x.size, len(entrants))
	var failedInARow atomic.Int32
	var group errgroup.Group
	group.SetLimit(readying)
	clients := make(chan *engine.Client, min(readying, len(entrants)))
	for range cap(clients) {
		clients <- x.client()
	}
	for i := 0; i < len(entrants) && x.ctx.Err() == nil && !x.OutOfTime() && failedInARow.Load() < 2*readying; i++ {
		group.Go(func() error {
			client := <-clients
			defer func() { clients <- client }()
			b := x.buyerAt(client)
			if b == nil {
				return nil
			}
			basket, ok := Basket{}, b.Login()
			if ok {
				basket, ok = prepare(i, b)
			}
			if ok {
				entrants[i] = Entrant{b, basket}
				failedInARow.Store(0)
			} else {
				b.finish()
				failedInARow.Add(1)
			}
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	for range cap(clients) {
		x.retire(<-clients)
	}
	entrants = slices.DeleteFunc(entrants, func(e Entrant) bool { return e.Buyer == nil })
	for _, e := range entrants {
		e.client = x.client()
	}
	return entrants
}

// Together is one round. The first request of each entrant is released with the others', spread
// over the nodes; act must send one.
func (x *Race) Together(pause time.Duration, entrants []Entrant, act func(i int, e Entrant) history.Op) []history.Op {
	const otherFiles = 64
	entrants = entrants[:min(len(entrants), max(2, machine.FileHandles()-otherFiles))]
	nodes, buyers := x.Nodes(), make([]*Buyer, len(entrants))
	for i, e := range entrants {
		buyers[i], e.Node = e.Buyer, nodes[(i+x.answered+x.silent)%len(nodes)]
	}
	hold := x.hold
	if x.silent > 1 {
		hold = engine.HoldAll // in case it is the waiting that the server cannot bear
	}
	ops := together(hold, pause, buyers, func(i int, _ *Buyer) history.Op { return act(i, entrants[i]) })
	x.count(ops)
	return ops
}

// count ends a round. It is answered if two requests got a reply, and at least one as the API has
// it: a server may turn the losers of a race away with a status of its own, such as 409.
func (x *Race) count(ops []history.Op) {
	answers, replies := 0, 0
	for i := range ops {
		if op := &ops[i]; op.Answered() && op.Refusal != wire.MalformedJSON && op.Refusal != wire.EmptyRequest {
			answers, replies = answers+1, replies+1
		} else if op.Declined() {
			replies++
		}
	}
	switch {
	case answers >= 1 && replies >= 2:
		x.answered, x.silent, x.silence = x.answered+1, 0, 0
	case x.OutOfTime() && len(ops) < 2 && x.Progress.Errors.Load() == x.errorsBefore:
		// The judge cut the round short, and the server has failed nothing.
	case x.size <= smallRound && x.Now()-x.began < x.Settings.Timeout:
		x.silent, x.silence = x.silent+1, x.silence+1
	default:
		x.silent, x.silence = x.silent+1, x.silence+tellingSilence
	}
	x.beginRound()
}

// OrderTogether is a round in which every entrant orders, and then leaves.
func (x *Race) OrderTogether(pause time.Duration, entrants []Entrant) []history.Op {
	defer Leave(entrants)
	return x.Together(pause, entrants, func(_ int, e Entrant) history.Op { return e.Order(e.Basket) })
}

// Leave has all the entrants leave.
func Leave(entrants []Entrant) {
	for _, e := range entrants {
		e.Leave()
	}
}

// Twins returns the entrant n times, each at a client of its own. They leave with the first.
func (e Entrant) Twins(n int) []Entrant {
	twins := []Entrant{e}
	for len(twins) < n {
		twins = append(twins, Entrant{e.Twin(), e.Basket})
	}
	return twins
}

// OrderTwice is the race of one user ordering several times at once: from one basket, and from two.
// Each round sells a basket.
func (r *Run) OrderTwice(ctx context.Context, rounds int) {
	const atOnce = 8
	r.Race(ctx, "one user orders twice", func(x *Race) {
		for round := 0; x.Wants(rounds); round++ {
			if x.LacksUsers(1) || x.Lacks(r.sale.Room() < 2, "there is too little on sale for more") ||
				x.answered > 0 && x.LacksUsers(rounds) {
				return
			}
			var second Basket
			entrants := x.Ready(1, func(_ int, b *Buyer) (Basket, bool) {
				first, ok := r.sale.Fill(b)
				if second = first; ok && round%2 == 1 {
					second, ok = r.sale.Fill(b)
				}
				return first, ok
			})
			if len(entrants) == 1 {
				entrants = entrants[0].Twins(atOnce)
				for i := 1; i < atOnce; i += 2 {
					entrants[i].Basket = second
				}
			}
			x.OrderTogether(Brief, entrants)
		}
	})
}

package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/history"
)

const (
	// groupTime bounds a group of sequences on a slow server, once it has played its first few.
	groupTime  = 2 * time.Second
	firstFew   = 10
	reduceTime = 3 * time.Second
	// repeats is how often the very same request must again get no reply for that to be laid to the
	// sequence, and not to the network.
	repeats = 5
	// mostLockouts is how many sequences in a row may fail to log in before exploring is given up.
	mostLockouts = 8
)

// unanswered begins the symptom of a request that got no usable reply; the step follows.
const unanswered = "unanswered "

// drop is the first request of a sequence that got no reply, and its place among the requests.
type drop struct {
	history.Op
	place int
}

// explorer plays sequences of moves, each as a fresh user.
type explorer[Move any] struct {
	*Run
	play     func(*Buyer, []Move)
	seen     map[string]bool
	played   int
	lockouts int
	stopped  bool
}

// Explore plays each sequence of each group. When one shows a new symptom, it plays shorter and
// shorter ones that still do, so that the history holds the briefest evidence. The groups that
// are likeliest to stop the server should come last.
func Explore[Move any](ctx context.Context, r *Run, play func(*Buyer, []Move), groups ...[][]Move) {
	e := &explorer[Move]{Run: r, play: play, seen: map[string]bool{}}
	planned := 0
	for g, group := range groups {
		planned += len(group)
		deadline, leave := r.Now()+groupTime, r.Spare()*(len(groups)-g-1)/(2*len(groups))
		for i, moves := range group {
			if !e.going(ctx) || i >= firstFew && (r.Now() > deadline || r.Spare() <= leave) {
				break
			}
			e.played++
			symptoms, dropped := e.try(moves)
			for _, symptom := range symptoms {
				if !e.seen[symptom] {
					e.pursue(ctx, symptom, moves, dropped)
				}
			}
		}
	}
	result := history.Check{Name: "exploration", Status: history.CheckPassed, Detail: fmt.Sprintf("%d of %d sequences", e.played, planned)}
	if e.played == 0 {
		result.Status, result.Detail = history.CheckSkipped, "no users were left for it"
	}
	r.Record(result)
}

func (e *explorer[Move]) going(ctx context.Context) bool {
	return ctx.Err() == nil && !e.stopped && e.lockouts < mostLockouts && e.Spare() > 0
}

// try plays a sequence. It returns the rules that it broke, and the first request left unanswered.
func (e *explorer[Move]) try(moves []Move) (symptoms []string, dropped drop) {
	b := e.Buyer()
	defer b.Leave()
	if e.lockouts++; !b.Login() {
		return nil, dropped
	}
	e.lockouts = 0
	e.play(b, moves)
	visit := &history.History{Settings: e.Settings, Data: history.Data{Goods: e.Goods}, Ops: b.ops, OrderReads: b.views, Partial: true}
	for _, breach := range e.config.Oracle(visit) {
		symptoms = append(symptoms, breach.Rule)
	}
	i := slices.IndexFunc(b.ops, func(op history.Op) bool {
		return op.Failure == history.Reset || op.Failure == history.Cut || op.Failure == history.Timeout
	})
	if i < 0 {
		return symptoms, dropped
	}
	if dropped = (drop{b.ops[i], i}); e.down(int(dropped.Node)) {
		e.stopped = true
		e.blame("exploration: the server stays up", dropped.Op, "the node no longer takes connections")
		return nil, dropped
	}
	return append(symptoms, unanswered+dropped.Step.String()), dropped
}

func (e *explorer[Move]) down(node int) bool {
	time.Sleep(Lull)
	b := e.Visitor(e.admin, node)
	defer b.Leave()
	return !b.Login() && b.ops[0].Failure == history.NoConnection
}

func (e *explorer[Move]) blame(name string, op history.Op, actual string) {
	e.Record(history.Check{Name: name, Status: history.CheckFailed, Op: &op, Expected: "a reply of any kind", Actual: actual})
}

// pursue confirms a symptom if it may be chance, and drops every move that it does not need.
func (e *explorer[Move]) pursue(ctx context.Context, symptom string, moves []Move, first drop) {
	silent, dropped := strings.HasPrefix(symptom, unanswered), first
	shows := func(moves []Move) bool {
		if !e.going(ctx) {
			return false
		}
		symptoms, again := e.try(moves)
		if !slices.Contains(symptoms, symptom) {
			return false
		}
		dropped = again
		return true
	}
	for i := 0; silent && i < repeats; i++ {
		if !shows(moves) || dropped.place != first.place {
			return
		}
	}
	e.seen[symptom] = true
	deadline := e.Now() + reduceTime
	for i := len(moves) - 1; i >= 0 && e.Now() < deadline; i-- {
		if shorter := slices.Delete(slices.Clone(moves), i, i+1); shows(shorter) {
			moves = shorter
		}
	}
	if silent {
		e.blame("exploration: "+dropped.Step.String()+" answers odd input", dropped.Op,
			fmt.Sprintf("%s, in %d tries of %d", dropped.Failure, repeats+1, repeats+1))
	}
}

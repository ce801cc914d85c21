// Package explore plays sequences of unusual calls, each as a fresh user, and shrinks those that
// show a fault to the fewest calls that still do.
package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

const (
	// groupTime bounds a group of sequences on a slow server, once it has played minSequences.
	groupTime    = 2 * time.Second
	minSequences = 10
	shrinkTime   = 3 * time.Second
	// repeats is how many more times the same request must get no reply, to rule out the network.
	repeats = 5
	// maxFailedLogins is how many sequences in a row may fail to log in before exploration ends.
	maxFailedLogins = 8
)

// A symptom is the name of a broken rule, or noReply followed by the name of a step.
const noReply = "no reply to "

// Explorer plays sequences of moves of any type.
type Explorer[Move any] struct {
	Env *buyer.Env
	// Play makes the moves as a buyer who is logged in.
	Play func(*buyer.Buyer, []Move)
	// BrokenRules asks the checker which rules a history breaks.
	BrokenRules func(*history.History) []string

	symptoms     []string // those seen so far
	failedLogins int
	nodeDown     bool
}

// lostRequest is the first request of a sequence that got no reply, and its index among the requests.
type lostRequest struct {
	history.Op
	index int
}

// Run plays the sequences of each group. The groups that are likeliest to stop the server should come last.
func (e *Explorer[Move]) Run(ctx context.Context, groups ...[][]Move) {
	env := e.Env
	planned, played := 0, 0
	for g, group := range groups {
		planned += len(group)
		deadline := env.Now() + groupTime
		usersToLeave := env.Pool.Spare() * (len(groups) - g - 1) / (2 * len(groups))
		for i, moves := range group {
			if !e.canContinue(ctx) || i >= minSequences && (env.Now() > deadline || env.Pool.Spare() <= usersToLeave) {
				break
			}
			played++
			symptoms, lost := e.try(ctx, moves)
			for _, symptom := range symptoms {
				if !slices.Contains(e.symptoms, symptom) {
					e.shrink(ctx, symptom, moves, lost)
				}
			}
		}
	}
	if played == 0 {
		env.RecordSkipped("exploration", "no users were left for it")
		return
	}
	env.RecordCheck(history.Check{Name: "exploration", Status: history.CheckPassed, Detail: fmt.Sprintf("%d of %d sequences", played, planned)})
}

func (e *Explorer[Move]) canContinue(ctx context.Context) bool {
	return ctx.Err() == nil && !e.nodeDown && e.failedLogins < maxFailedLogins && e.Env.Pool.Spare() > 0
}

// try plays one sequence.
func (e *Explorer[Move]) try(ctx context.Context, moves []Move) (symptoms []string, lost lostRequest) {
	b := e.Env.Buyer()
	defer b.Close()
	if !b.Login() {
		e.failedLogins++
		return nil, lost
	}
	e.failedLogins = 0
	e.Play(b, moves)
	symptoms = e.BrokenRules(b.History())
	i := slices.IndexFunc(b.Ops(), func(op history.Op) bool {
		return op.Reason == history.Reset || op.Reason == history.Cut || op.Reason == history.Timeout
	})
	if i < 0 {
		return symptoms, lost
	}
	lost = lostRequest{b.Ops()[i], i}
	if e.refusesConnections(ctx, int(lost.Node)) {
		e.nodeDown = true
		e.recordFailure("exploration: the server stays up", lost.Op, "the node no longer takes connections")
		return nil, lost
	}
	return append(symptoms, noReply+e.stepName(lost.Op)), lost
}

func (e *Explorer[Move]) stepName(op history.Op) string { return e.Env.API.Endpoint(op.Step).Name }

func (e *Explorer[Move]) refusesConnections(ctx context.Context, node int) bool {
	const timeToExit = 60 * time.Millisecond
	sleep.For(ctx, timeToExit)
	admin := e.Env.AdminOn(node)
	defer admin.Close()
	return admin.SendLogin().Reason == history.NoConnection
}

func (e *Explorer[Move]) recordFailure(name string, op history.Op, actual string) {
	e.Env.RecordCheck(history.Check{Name: name, Status: history.CheckFailed, Op: &op, Expected: "a reply of any kind", Actual: actual})
}

// shrink replays the sequence without each move in turn, and drops the moves that the symptom does
// not need. The history then holds the shortest evidence. A lost request is first confirmed by repeating it.
func (e *Explorer[Move]) shrink(ctx context.Context, symptom string, moves []Move, first lostRequest) {
	lost := first
	showsSymptom := func(moves []Move) bool {
		if !e.canContinue(ctx) {
			return false
		}
		symptoms, again := e.try(ctx, moves)
		if !slices.Contains(symptoms, symptom) {
			return false
		}
		lost = again
		return true
	}
	isNoReply := strings.HasPrefix(symptom, noReply)
	for i := 0; isNoReply && i < repeats; i++ {
		if !showsSymptom(moves) || lost.index != first.index {
			return
		}
	}
	e.symptoms = append(e.symptoms, symptom)
	deadline := e.Env.Now() + shrinkTime
	for i := len(moves) - 1; i >= 0 && e.Env.Now() < deadline; i-- {
		if shorter := slices.Delete(slices.Clone(moves), i, i+1); showsSymptom(shorter) {
			moves = shorter
		}
	}
	if isNoReply {
		e.recordFailure("exploration: "+e.stepName(lost.Op)+" answers odd input", lost.Op,
			fmt.Sprintf("%s, in %d tries of %d", lost.Reason, repeats+1, repeats+1))
	}
}

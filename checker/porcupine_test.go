package checker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/history"
)

// testAgainstPorcupine tests, on small histories with arbitrary replies, that the checker finds
// nothing where porcupine finds an order of events that some correct server would have followed.
func (m *harness[S]) testAgainstPorcupine(t *testing.T, runs uint64) {
	t.Helper()
	var linearizable, reported uint64
	for seed := range runs {
		s := m.arbitrary(seed)
		result := checker.CheckPartOfRun(s.History, m.Sale)
		switch ok := slices.ContainsFunc(m.Servers, s.linearizable); {
		case ok && len(result.Findings) > 0:
			t.Fatalf("seed %d is linearizable, but:\n%s", seed, checkertest.Explain(result))
		case ok:
			linearizable++
		case len(result.Findings) > 0:
			reported++
		}
	}
	t.Logf("of %d histories, %d were linearizable; the checker found fault with %d of the rest", runs, linearizable, reported)
	if linearizable < runs/5 || reported < runs/5 {
		t.Error("too few histories of one kind for the test to mean much")
	}
}

// arbitrary makes a brief race, in which orders may expire but holds do not, and redraws some of its replies.
func (m *harness[S]) arbitrary(seed uint64) *simulation[S] {
	s := m.begin(seed)
	s.Phase = history.Races
	s.pause = m.API.Policy.PayWithin
	s.unknown /= 2
	s.serve(2 + s.random.Int32N(2))
	s.OrderReads, s.ItemReads = nil, nil
	s.Ops = slices.DeleteFunc(s.Ops, func(op history.Op) bool { return m.Refusals[op.Kind] == nil })
	s.retime(func(_ int32, t time.Duration) time.Duration { return t.Truncate(5 * time.Millisecond) })
	s.AddAudit()
	s.listAt(s.Now)
	for n := s.random.IntN(4); n > 0 && len(s.Ops) > 0; n-- {
		op := &s.Ops[s.random.IntN(len(s.Ops))]
		op.Reason, op.ID = pick(s.random, m.Refusals[op.Kind]...), 0
		if op.Kind == history.Order && op.OK() {
			op.ID = orderID(op.User, op.Purchase)
		}
	}
	if l := &s.Audits[0].Lists[0]; len(l.Orders) > 0 && s.random.IntN(6) == 0 {
		l.Orders = l.Orders[1:]
	}
	return s
}

// linearizable asks porcupine. An unknown request never returns, so it may also come after the list.
func (s *simulation[S]) linearizable(server S) bool {
	list := &s.Audits[0].Lists[0]
	ops := []porcupine.Operation{{Input: &list.Reads[0], Call: int64(s.Now), Return: int64(s.Now)}}
	for i := range s.Ops {
		op := &s.Ops[i]
		call := porcupine.Operation{Input: op, Call: int64(op.Start), Return: int64(op.End)}
		if op.Kind == history.Reserve { // requests that name a reservation come after it, even if the clock ties
			call.Call, call.Return = call.Call-1, call.Return-1
		}
		switch {
		case op.Answered():
			ops = append(ops, call)
		case !op.Reason.Unsent():
			call.Return = int64(never)
			ops = append(ops, call)
		}
		if within := int64(s.API.Policy.PayWithin); within > 0 && op.Kind == history.Order && op.Outcome() != history.Failed {
			ops = append(ops, porcupine.Operation{Input: expiryOf(op), Call: call.Call + within, Return: call.Return + within})
		}
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return server },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(*history.Op)
			if op.Kind == history.ListAll {
				return shows(state.(S), list.Orders), state
			}
			next, refusal := state.(S).Apply(op, 0)
			return !op.Answered() || refusal == op.Reason, next
		},
	}, ops)
}

// expiryOf returns the step in which a server cancels an order if it is unpaid. Porcupine has no
// clock, so that step is an operation of its own.
func expiryOf(order *history.Op) *history.Op {
	return &history.Op{User: order.User, Purchase: order.Purchase, Kind: history.Cancel, Probe: history.Unchecked, Reason: history.Timeout}
}

// shows reports whether a list has exactly the server's orders.
func shows[S server[S]](server S, listed []history.ListedOrder) bool {
	var stored []history.ListedOrder
	for user := range int32(maxUsers) {
		stored = append(stored, server.OrdersOf(user, 0)...)
	}
	return len(stored) == len(listed) && !slices.ContainsFunc(stored, func(a history.ListedOrder) bool {
		return !slices.ContainsFunc(listed, func(b history.ListedOrder) bool {
			return a.ID == b.ID && a.State == b.State && slices.Equal(checker.Net(a.Lines, nil), checker.Net(b.Lines, nil))
		})
	})
}

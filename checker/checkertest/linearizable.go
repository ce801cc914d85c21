package checkertest

import (
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"flashjudge/checker"
	"flashjudge/history"
)

// AgreesWithPorcupine tests, on small histories with arbitrary replies, that the checker finds
// nothing where porcupine finds an order of events that some correct server would have followed.
func (m *Model[S]) AgreesWithPorcupine(t *testing.T, runs uint64) {
	t.Helper()
	var lawful, accused uint64
	for seed := range runs {
		s := m.arbitrary(seed)
		result := checker.CheckPartOfRun(s.History, m.Sale)
		switch ok := slices.ContainsFunc(m.Servers, s.linearizable); {
		case ok && len(result.Findings) > 0:
			t.Fatalf("seed %d is linearizable, but:\n%s", seed, Explain(result))
		case ok:
			lawful++
		case len(result.Findings) > 0:
			accused++
		}
	}
	t.Logf("of %d histories, %d were linearizable; the checker found fault with %d of the rest", runs, lawful, accused)
	if lawful < runs/5 || accused < runs/5 {
		t.Error("too few histories of one kind for the test to mean much")
	}
}

// arbitrary makes a brief race, in which no hold expires, and redraws some of its replies.
func (m *Model[S]) arbitrary(seed uint64) *simulation[S] {
	s := m.begin(seed)
	s.phase, s.pause, s.unknown = history.Races, 0, s.unknown/2
	s.serve(2 + s.random.Int32N(2))
	s.OrderReads, s.ItemReads = nil, nil
	s.Ops = slices.DeleteFunc(s.Ops, func(op history.Op) bool { return m.Refusals[op.Kind] == nil })
	s.retime(func(_ int32, t time.Duration) time.Duration { return t.Truncate(5 * time.Millisecond) })
	s.audit()
	s.listAt(s.now)
	for n := s.random.IntN(4); n > 0 && len(s.Ops) > 0; n-- {
		op := &s.Ops[s.random.IntN(len(s.Ops))]
		if op.Reason, op.ID = pick(s.random, m.Refusals[op.Kind]...), 0; op.Kind == history.Order && op.OK() {
			op.ID = orderID(op.User)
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
	ops := []porcupine.Operation{{Input: &list.Reads[0], Call: int64(s.now), Return: int64(s.now)}}
	for i := range s.Ops {
		op := &s.Ops[i]
		call := porcupine.Operation{Input: op, Call: int64(op.Start), Return: int64(op.End)}
		if op.Kind == history.Reserve { // what names a basket comes after it, even if the clock ties
			call.Call, call.Return = call.Call-1, call.Return-1
		}
		switch {
		case op.Answered():
			ops = append(ops, call)
		case !op.Reason.Unsent():
			call.Return = int64(never)
			ops = append(ops, call)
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

func shows[S Server[S]](server S, orders []history.ListedOrder) bool {
	var listed [Users][]history.OrderLine
	for _, o := range orders {
		listed[o.User] = o.Lines
	}
	for user, items := range listed {
		if !slices.Equal(checker.Net(items, nil), checker.Net(server.OrderOf(int32(user)), nil)) {
			return false
		}
	}
	return true
}

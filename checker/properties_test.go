package checker_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/history"
)

// testNoFindings tests that no run against a correct server gives a finding, even if the
// judge itself has trouble, and that every order acknowledged in the rush is confirmed.
func (m *harness[S]) testNoFindings(t *testing.T, runs uint64) {
	t.Helper()
	for seed := range runs {
		s, want := m.simulate(seed), checker.Inconclusive
		if s.disturb() {
			want = checker.Pass
		}
		result := checker.CheckPartOfRun(s.History, m.Sale)
		if len(result.Findings) > 0 || result.Verdict != want {
			t.Fatalf("seed %d, %+v: %s %v\n%s", seed, s.states[0], result.Verdict, result.Doubts, checkertest.Explain(result))
		}
		ids := map[uint64]bool{}
		for _, op := range s.Ops {
			if op.Kind == history.Order && op.Phase == history.Rush && op.OK() {
				ids[op.ID] = true
			}
		}
		acknowledged := len(ids)
		if want == checker.Pass && len(result.Confirmed) != acknowledged || result.Right < len(result.Confirmed) || result.Right > result.Buyers {
			t.Fatalf("seed %d: %d of %d orders confirmed, %d of %d buyers right", seed, len(result.Confirmed), acknowledged, result.Right, result.Buyers)
		}
	}
}

// plant puts one fault in a run, and reports whether the run had a place for it.
type plant func(*checkertest.Run) bool

// scripted plants a script after the simulated requests. It must use users and items of its own.
func scripted(script string) plant {
	return func(r *checkertest.Run) bool { return r.Play(script) != nil }
}

// atRequest plants a fault at the first acknowledged request of a step.
func atRequest(kind history.Kind, corrupt func(r *checkertest.Run, op *history.Op)) plant {
	return func(r *checkertest.Run) bool {
		i := slices.IndexFunc(r.Ops, func(op history.Op) bool { return op.Kind == kind && op.OK() && op.Phase != history.Exploration })
		if i >= 0 {
			corrupt(r, &r.Ops[i])
		}
		return i >= 0
	}
}

// atRow plants a fault at an acknowledged order, in one node's list.
func atRow(corrupt func(l *history.OrderList, row int)) plant {
	return atRequest(history.Order, func(r *checkertest.Run, op *history.Op) {
		l := &r.Audits[0].Lists[1]
		corrupt(l, slices.IndexFunc(l.Orders, func(o history.ListedOrder) bool { return o.ID == op.ID }))
	})
}

var commonPlants = map[*checker.Rule]plant{
	checker.API:         atRequest(history.Login, func(_ *checkertest.Run, op *history.Op) { op.Reason = history.BadReply }),
	checker.Access:      atRequest(history.Order, func(_ *checkertest.Run, op *history.Op) { op.Probe = history.ForgedToken }),
	checker.DoubleOrder: atRequest(history.Order, func(r *checkertest.Run, op *history.Op) { r.Ops = append(r.Ops, *op) }),
	checker.LostOrder:   atRow(func(l *history.OrderList, row int) { l.Orders = slices.Delete(l.Orders, row, row+1) }),
	checker.WrongOrder:  atRow(func(l *history.OrderList, row int) { l.Orders[row].Total++ }),
	checker.PhantomOrder: atRow(func(l *history.OrderList, row int) {
		l.Orders = append(l.Orders, checkertest.Priced(maxUsers, orderID(maxUsers, 1), l.Orders[row].Lines))
	}),
	checker.DuplicateID: atRequest(history.Login, func(r *checkertest.Run, op *history.Op) {
		r.Ops = append(r.Ops, history.Op{User: maxUsers, Kind: history.Login, ID: op.ID, Args: checkertest.StrongToken})
	}),
	checker.Crash:        scripted("crash"),
	checker.WrongMessage: scripted("message"),
	checker.NoAudit:      scripted("races; unread 500"),
	checker.FalseRefusal: atRequest(history.Login, func(_ *checkertest.Run, op *history.Op) { op.Reason = history.WrongPassword }),
	checker.WeakToken:    atRequest(history.Login, func(_ *checkertest.Run, op *history.Op) { op.Args[0] = 3 }),
	checker.Fragile:      scripted("exploration; unread 500"),
}

// testFaultsAreCaught tests that a fault of each of the sale's rules, planted in any run, fires that rule.
func (m *harness[S]) testFaultsAreCaught(t *testing.T, runs uint64, plants map[*checker.Rule]plant) {
	t.Helper()
	maps.Copy(plants, commonPlants)
	for _, rule := range slices.Concat(checker.Common, m.Sale.Rules) {
		t.Run(rule.Name, func(t *testing.T) { m.testFaultIsCaught(t, runs, rule, plants[rule]) })
	}
}

func (m *harness[S]) testFaultIsCaught(t *testing.T, runs uint64, rule *checker.Rule, fault plant) {
	t.Helper()
	planted := uint64(0)
	for seed := range runs {
		r := m.simulate(seed).Run
		if !fault(r) {
			continue
		}
		planted++
		result := checker.CheckPartOfRun(r.History, m.Sale)
		if !slices.Contains(strings.Fields(checkertest.Fired(result)), rule.Name) || rule.Severity == checker.Violation && result.Verdict != checker.Fail {
			t.Fatalf("seed %d: %s\n%s", seed, result.Verdict, checkertest.Explain(result))
		}
	}
	if planted < runs/10 {
		t.Fatalf("only %d runs had a place for the fault", planted)
	}
}

package checkertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
)

// Fired returns the names of the rules that fired, in the order of the findings.
func Fired(result *checker.Result) string {
	var names []string
	for _, f := range result.Findings {
		names = append(names, f.Rule.Name)
	}
	return strings.Join(names, " ")
}

// Explain writes out the findings with their evidence.
func Explain(result *checker.Result) string {
	var text strings.Builder
	for _, f := range result.Findings {
		fmt.Fprintln(&text, f.Rule.Name+":", strings.Join(append([]string{f.Summary}, f.Details...), " "))
		for _, e := range f.Evidence {
			fmt.Fprintf(&text, "  %d %s: %s\n", e.Op.User, e.Request, e.Reply)
		}
	}
	return text.String()
}

// Table runs cases, each a name, a script, and the rules that it must fire and no others.
func Table(t *testing.T, sale *checker.Sale, api *history.API, goods dataset.Catalog, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		name, script, want := c[0], c[1], c[2]
		t.Run(name, func(t *testing.T) {
			if result := checker.CheckPartOfRun(New(api, goods).Play(script).History, sale); Fired(result) != want {
				t.Errorf("want %q, got %q\n%s", want, Fired(result), Explain(result))
			}
		})
	}
}

// NeverAccused tests that no run against a correct server gives a finding, whatever befalls the
// judge, and that every order acknowledged in the rush is confirmed.
func (m *Model[S]) NeverAccused(t *testing.T, runs uint64) {
	t.Helper()
	for seed := range runs {
		s, want := m.simulate(seed), checker.Inconclusive
		if s.disturb() {
			want = checker.Pass
		}
		result := checker.CheckPartOfRun(s.History, m.Sale)
		if len(result.Findings) > 0 || result.Verdict != want {
			t.Fatalf("seed %d, %+v: %s %v\n%s", seed, s.states[0], result.Verdict, result.Doubts, Explain(result))
		}
		acked := len(slices.DeleteFunc(slices.Clone(s.Ops), func(op history.Op) bool {
			return op.Kind != history.Order || op.Phase != history.Rush || !op.OK()
		}))
		if want == checker.Pass && len(result.Confirmed) != acked || result.Right < len(result.Confirmed) || result.Right > result.Buyers {
			t.Fatalf("seed %d: %d of %d orders confirmed, %d of %d buyers right", seed, len(result.Confirmed), acked, result.Right, result.Buyers)
		}
	}
}

// Plant puts one fault in a run, and reports whether the run had a place for it.
type Plant func(*Run) bool

// Scripted plants a script after the simulated requests. It must use users and goods of its own.
func Scripted(script string) Plant { return func(r *Run) bool { return r.Play(script) != nil } }

// AtRequest plants a fault at the first acknowledged request of a step.
func AtRequest(kind history.Kind, spoil func(r *Run, op *history.Op)) Plant {
	return func(r *Run) bool {
		i := slices.IndexFunc(r.Ops, func(op history.Op) bool { return op.Kind == kind && op.OK() && op.Phase != history.Exploration })
		if i >= 0 {
			spoil(r, &r.Ops[i])
		}
		return i >= 0
	}
}

// AtRow plants a fault at an acknowledged order, in one node's list.
func AtRow(spoil func(l *history.OrderList, row int)) Plant {
	return AtRequest(history.Order, func(r *Run, op *history.Op) {
		l := &r.Audits[0].Lists[1]
		spoil(l, slices.IndexFunc(l.Orders, func(o history.ListedOrder) bool { return o.ID == op.ID }))
	})
}

var commonPlants = map[*checker.Rule]Plant{
	checker.API:         AtRequest(history.Login, func(_ *Run, op *history.Op) { op.Reason = history.BadReply }),
	checker.Access:      AtRequest(history.Order, func(_ *Run, op *history.Op) { op.Probe = history.ForgedToken }),
	checker.DoubleOrder: AtRequest(history.Order, func(r *Run, op *history.Op) { r.Ops = append(r.Ops, *op) }),
	checker.LostOrder:   AtRow(func(l *history.OrderList, row int) { l.Orders = slices.Delete(l.Orders, row, row+1) }),
	checker.WrongOrder:  AtRow(func(l *history.OrderList, row int) { l.Orders[row].Total++ }),
	checker.PhantomOrder: AtRow(func(l *history.OrderList, row int) {
		l.Orders = append(l.Orders, priced(Users, orderID(Users), l.Orders[row].Lines))
	}),
	checker.DuplicateID: AtRequest(history.Login, func(r *Run, op *history.Op) {
		r.Ops = append(r.Ops, history.Op{User: Users, Kind: history.Login, ID: op.ID, Args: strongToken})
	}),
	checker.Crash:        Scripted("crash"),
	checker.WrongMessage: Scripted("message"),
	checker.NoAudit:      Scripted("races; unread 500"),
	checker.FalseRefusal: AtRequest(history.Login, func(_ *Run, op *history.Op) { op.Reason = history.WrongPassword }),
	checker.WeakToken:    AtRequest(history.Login, func(_ *Run, op *history.Op) { op.Args[0] = 3 }),
	checker.Fragile:      Scripted("exploration; unread 500"),
}

// AlwaysCaught tests that a fault of each of the sale's rules, planted in any run, fires that rule.
func (m *Model[S]) AlwaysCaught(t *testing.T, runs uint64, plants map[*checker.Rule]Plant) {
	t.Helper()
	maps.Copy(plants, commonPlants)
	for _, rule := range slices.Concat(checker.Common, m.Sale.Rules) {
		t.Run(rule.Name, func(t *testing.T) {
			planted := uint64(0)
			for seed := range runs {
				r := m.Simulate(seed)
				if !plants[rule](r) {
					continue
				}
				planted++
				result := checker.CheckPartOfRun(r.History, m.Sale)
				if !slices.Contains(strings.Fields(Fired(result)), rule.Name) || rule.Severity == checker.Violation && result.Verdict != checker.Fail {
					t.Fatalf("seed %d: %s\n%s", seed, result.Verdict, Explain(result))
				}
			}
			if planted < runs/10 {
				t.Fatalf("only %d runs had a place for the fault", planted)
			}
		})
	}
}

// Package food adds the contest's rules to those of counted stock: what a cart contains and may
// contain, and how fresh the list of foods is.
package food

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// The rules of this scenario, in addition to the shared ones.
var (
	CartLimit = &checker.Rule{Name: "cart-limit", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a cart accepts, or an order contains, more than 3 units",
		Cause: "The cart is read, checked and written in separate steps, or a large count overflows.",
		Fix:   "Check and change the cart in one atomic step, and bound the count before adding it."}
	StaleStock = &checker.Rule{Name: "stale-stock", Severity: checker.Warning,
		Fires: "the list of foods still shows units that were sold more than `--settle` ago. Any run can show this, but only one with `--strict` waits long enough to be sure of testing it",
		Cause: "The list of foods is built once, at start-up.",
		Fix:   "Rebuild it in the background every second or so."}
)

// Sale is the food scenario.
var Sale = &checker.Sale{
	Rules: []*checker.Rule{checker.Oversold, CartLimit, checker.Undersold, StaleStock},
	TestedBy: func(op *history.Op) []*checker.Rule {
		if op.Probe == 0 && op.Kind == history.Amend && op.Refused() {
			return []*checker.Rule{CartLimit}
		}
		return checker.Counted.TestedBy(op)
	},
	NewModel: func(a *checker.Analysis) checker.Model {
		return &model{CountedModel: checker.CountedModel{Analysis: a}, maxUnits: int64(a.API.Policy.MaxUnits)}
	},
}

type model struct {
	checker.CountedModel
	maxUnits int64            // in a cart
	buffer   checker.Contents // reused from one call to the next
}

// CheckUser checks each add and order against what its cart can have contained.
func (m *model) CheckUser(u *checker.User) (turnedAway bool) {
	for _, op := range u.Ops {
		switch {
		case op.Probe != 0 || op.Kind != history.Amend && op.Kind != history.Order || !u.IntactAt(op.End):
		case op.Kind == history.Amend && op.OK():
			m.checkCartLimit(u, op)
		case op.OK():
			if op.Phase == history.Exploration && !slices.ContainsFunc(m.Contents(u, op), func(a checker.Amount) bool { return a.Max > 0 }) {
				m.reportOddOrder(u, op, "an empty cart")
			}
		case op.Refused() && op.Reason != history.SoldOut && op.Phase > history.Checks:
			m.checkRefusal(u, op)
		}
	}
	return m.CountedModel.CheckUser(u)
}

// Finish adds StaleStock to the rules of counted stock.
func (m *model) Finish() {
	m.CountedModel.Finish()
	for i := range m.Items {
		food := &m.Items[i]
		for _, read := range m.Reads(food) {
			if left := m.MaxLeft(food, &read.Op); int64(read.Value) > left {
				m.Report(StaleStock, 1, func() checker.Proof {
					return checker.Proof{Items: []int32{food.ID}, Ops: []*history.Op{&read.Op}, Summary: fmt.Sprintf(
						"%s showed %d of food %d, though at most %d had been left for over %v.", m.Describe(&read.Op), read.Value, food.ID, left, m.Settings.Settle)}
				})
			}
		}
	}
	if m.Settings.Strict && len(m.Audits) > 0 && len(m.Audits[0].Lists) > 0 {
		m.Tested(history.AuditPhase, StaleStock)
	}
}

package seat

import (
	"fmt"
	"slices"

	"flashjudge/api/seat/seatmap"
	"flashjudge/checker"
	"flashjudge/history"
)

// Finish applies the rules about each seat.
func (m *model) Finish() {
	m.reportFalseRefusals()
	var holds []*history.Op
	for i := range m.Items {
		seat := &m.Items[i]
		m.checkOneOwner(seat, HeldTwice, checker.Acknowledged, "Seat %[1]d was given to user %[3]d while user %[2]d certainly had it.")
		m.checkOneOwner(seat, SoldTwice, checker.Ordered, "Seat %d was sold to users %d and %d.")
		m.checkMaps(seat)
		holds = holds[:0]
		for _, c := range seat.Claims {
			if isHold(c) && c.Op.Probe == 0 {
				holds = append(holds, c.Op)
			}
		}
		m.TestedIfRaced(holds, SoldTwice, HeldTwice)
	}
}

// isHold reports whether a claim is a hold's possible claim. Each attempt to hold a seat has exactly one.
func isHold(c checker.Claim) bool { return c.Op.Kind == history.Reserve && c.Possible > 0 }

// checkOneOwner reports a seat that two claims certainly had at once. summary takes the seat and the two users.
func (m *model) checkOneOwner(seat *checker.Item, rule *checker.Rule, view checker.View, summary string) {
	excess := m.Excess(seat, view)
	if excess == nil || len(excess.Earlier) == 0 {
		return
	}
	first, second := excess.Earlier[0].Op, excess.Over[0].Op
	if rule == SoldTwice {
		m.Blame(rule, first)
	}
	for _, c := range excess.Over {
		m.Blame(rule, c.Op)
	}
	m.Report(rule, 2, func() checker.Proof {
		return checker.Proof{Items: []int32{seat.ID}, Ops: slices.Concat(m.purchaseOf(first), m.purchaseOf(second)),
			Summary: fmt.Sprintf(summary, seat.ID, first.User, second.User)}
	})
}

// purchaseOf returns what a user did with the hold that a request made or named. It is empty for nil.
func (m *model) purchaseOf(request *history.Op) []*history.Op {
	if request == nil {
		return nil
	}
	return m.User(request.User).Where(func(op *history.Op) bool {
		hadNoEffect := op.Kind == history.Release && op.Refused()
		return op == request || op.Purchase == request.Purchase && op.Probe == 0 && request.Probe == 0 && !hadNoEffect
	})
}

// checkMaps judges what the maps showed of a seat. A map may lag by the settling time, but never runs ahead.
func (m *model) checkMaps(seat *checker.Item) {
	var order *history.Op // the first that was acknowledged, and never ended
	for _, c := range seat.Claims {
		if c.Certain > 0 && c.Until == checker.Forever && c.Op.OK() && (order == nil || c.Op.End < order.End) {
			order = c.Op
		}
	}
	for _, shown := range m.Reads(seat) {
		read, state := &shown.Op, seatmap.State(shown.Value)
		settled := read.Start - m.Settings.Settle
		proof := checker.Proof{Items: []int32{seat.ID}, Ops: []*history.Op{read}}
		switch {
		case state < seatmap.Sold && order != nil && order.End < settled-m.Skew:
			proof.Summary = fmt.Sprintf("A map showed seat %d %s more than %v after it was sold.", seat.ID, state, m.Settings.Settle)
			proof.Ops = append(proof.Ops, m.purchaseOf(order)...)
		case state == seatmap.Sold && !m.MayBeOrdered(seat, read.End):
			proof.Summary = fmt.Sprintf("A map showed seat %d sold when no one had ordered it.", seat.ID)
		case state == seatmap.Held && !m.MayBeHeld(seat, settled, read.End) && !m.alreadyExplained(seat, read):
			proof.Summary = fmt.Sprintf("A map showed seat %d held more than %v after any hold on it was over.", seat.ID, m.Settings.Settle)
		default:
			continue
		}
		m.Report(WrongMap, len(proof.Ops), func() checker.Proof { return proof })
	}
}

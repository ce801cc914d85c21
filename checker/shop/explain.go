package shop

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// Explain shows every request of one or two purchases. Of more, it shows the reply that decided each.
func (m *model) Explain(rule *checker.Rule, proof checker.Proof) (_ checker.Proof, replay []string) {
	const maxShownWhole = 2
	if rule == checker.Crash || rule == checker.NoAudit {
		return proof, nil
	}
	hasStory := false
	if item := m.countedItem(rule, proof); item != nil {
		hasStory = m.tellStory(rule, &proof, item)
		proof.Details = slices.Concat(proof.Details, m.stockAssumptions(rule, item.ID), m.expiryAssumptions(rule, item.ID, proof.Ops))
	}
	if rule == checker.LostOrder && len(proof.Ops) > 0 {
		proof.Details = append(proof.Details, m.expiryAssumptions(rule, proof.Ops[0].Item(), proof.Ops)...)
	}
	if sequence := m.shop.Shortest[rule.Name]; sequence != "" {
		proof.Details = append(proof.Details, "The shortest sequence of calls that showed it: "+sequence+".")
	}
	var purchases []*purchase
	var ops []*history.Op
	for _, op := range proof.Ops {
		p := m.purchaseOf(op)
		if p == nil {
			ops = append(ops, op)
			continue
		}
		ops = append(ops, p.decidedBy(op))
		if !slices.Contains(purchases, p) {
			purchases = append(purchases, p)
		}
	}
	if len(purchases) <= maxShownWhole {
		for _, p := range purchases {
			ops = slices.Concat(ops, p.ops, p.allChanges())
		}
	}
	proof.Ops = ops
	if len(purchases) == 0 {
		return proof, nil
	}
	shown := purchases[len(purchases)-1]
	if len(proof.Items) == 0 {
		proof.Items = []int32{shown.item}
	}
	if rule != WrongState && rule != checker.Access && !hasStory {
		return proof, m.replay(rule, shown, nil)
	}
	return proof, m.replay(rule, purchases[0], stepsOf(purchases[0].allChanges()))
}

// stepsOf returns the steps of some requests in order of time, with no step more than twice.
func stepsOf(ops []*history.Op) (steps []history.Step) {
	slices.SortStableFunc(ops, func(a, b *history.Op) int { return cmp.Compare(a.Start, b.Start) })
	times := map[history.Step]int{}
	for _, op := range ops {
		times[op.Step]++
		if times[op.Step] <= 2 {
			steps = append(steps, op.Step)
		}
	}
	return steps
}

// countedItem returns the item of a proof that is about a count of units, or nil.
func (m *model) countedItem(rule *checker.Rule, proof checker.Proof) *checker.Item {
	if rule != checker.Oversold && rule != checker.Undersold && rule != WrongStock {
		return nil
	}
	for _, op := range proof.Ops {
		if item := m.Item(op.Item()); item != nil {
			return item
		}
	}
	return nil
}

// expiryAssumptions returns what a proof takes on trust about when an item's orders expire, if enough
// time had passed for that to matter.
func (m *model) expiryAssumptions(rule *checker.Rule, item int32, ops []*history.Op) (lines []string) {
	purchases := m.byItem[item]
	if len(purchases) == 0 {
		return nil
	}
	var age time.Duration
	for _, op := range ops {
		age = max(age, op.End-purchases[0].start())
	}
	// A list that shows cancelled orders would have shown one that expired sooner than the file says.
	mayEndUnseen := age > time.Second && len(m.rows.cancelled) == 0
	switch within := m.API.Policy.PayWithin; {
	case within == 0 && mayEndUnseen && (rule == checker.Oversold || rule == checker.LostOrder && m.API.Has(history.Pay)):
		lines = append(lines, "This assumes that unpaid orders do not expire. If they do, add `pay_within` to the API file.")
	case within > 0 && (mayEndUnseen || m.isOldEnoughToExpire(age)):
		lines = append(lines, m.payWithinAssumption())
		if rule == checker.Oversold && slices.ContainsFunc(purchases, func(p *purchase) bool { return p.payments.acked != nil }) {
			lines = append(lines, m.paymentAssumptions()...)
		}
	}
	return lines
}

package shop

import (
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// followUnits counts the units of the rush's items over time, as the replies tell it. An unpaid order
// is taken to expire on time.
func (m *model) followUnits() (units checker.UnitsOverTime) {
	const points = 100
	within := m.API.Policy.PayWithin
	if within == 0 && !m.API.Has(history.Pay) && !m.API.Has(history.Cancel) {
		return units
	}
	items := map[int32]bool{}
	start, end := m.Rush.Start, m.Rush.End
	for _, p := range m.purchases {
		if p.summary.Phase == history.Rush {
			items[p.item] = true
		}
	}
	if len(items) == 0 {
		return units
	}
	if last := m.rows.lastRead; last != nil && last.End > end+within {
		end += within // the run saw the last orders expire
	}
	units.Step = (end-start)/(points-1) + 1
	held, paid := make([]int64, points+1), make([]int64, points+1)
	// addPeriod records a change at each end of a period. The sums below turn those into counts.
	addPeriod := func(to []int64, from, until time.Duration, count int32) {
		index := func(t time.Duration) int64 { return max(0, min(points, int64((t-start+units.Step-1)/units.Step))) }
		if from < until {
			to[index(from)] += int64(count)
			to[index(until)] -= int64(count)
		}
	}
	var stock int64
	for id := range items {
		if item := m.Item(id); item != nil {
			stock += int64(item.Stock)
		}
		for _, p := range m.byItem[id] {
			if p.acknowledged() {
				paidAt, endedAt := p.expectedLife(within)
				addPeriod(held, p.summary.End, min(paidAt, endedAt), p.count)
				addPeriod(paid, paidAt, endedAt, p.count)
			}
		}
	}
	var nowHeld, nowPaid int64
	for i := range points {
		nowHeld += held[i]
		nowPaid += paid[i]
		units.Held = append(units.Held, nowHeld)
		units.Paid = append(units.Paid, nowPaid)
		units.Free = append(units.Free, max(0, stock-nowHeld-nowPaid))
	}
	return units
}

// expectedLife returns when an order was paid and when it ended. Either may be Forever.
func (p *purchase) expectedLife(payWithin time.Duration) (paidAt, endedAt time.Duration) {
	paidAt, endedAt = checker.Forever, checker.Forever
	if payment := p.payments.acked; payment != nil {
		paidAt = payment.End
	} else if payWithin > 0 {
		endedAt = p.summary.End + payWithin
	}
	if cancellation := p.cancels.acked; cancellation != nil {
		endedAt = min(endedAt, cancellation.End)
	}
	return paidAt, endedAt
}

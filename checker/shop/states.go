package shop

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// checkStates applies WrongState to each acknowledged order, and Access to those that another buyer tried to cancel.
func (m *model) checkStates() {
	for _, p := range m.purchases {
		if len(p.acks) != 1 || p.sharesID {
			continue
		}
		m.checkPayment(p)
		m.checkCancellation(p)
		m.checkExpiry(p)
		m.checkForeignCancel(p)
	}
}

// reportState reports WrongState with the requests that prove it. The first is the one that went wrong.
func (m *model) reportState(p *purchase, ops []*history.Op, details []string, advice checker.Advice, format string, args ...any) {
	m.Blame(WrongState, ops[0])
	m.Report(WrongState, len(p.ops)+len(p.payments.ops)+len(p.cancels.ops), func() checker.Proof {
		return checker.Proof{Ops: ops, Details: details, Advice: advice,
			Summary: fmt.Sprintf("User %d's order of %s ", p.user, m.ItemName(p.item)) + fmt.Sprintf(format, args...)}
	})
}

// firstRow returns the first read of a purchase's row that began after a time, and showed one of the states.
func (p *purchase) firstRow(after time.Duration, states ...history.OrderState) *history.Op {
	for _, row := range p.rows {
		if row.read.Start > after && slices.Contains(states, row.State) {
			return row.read
		}
	}
	return nil
}

// settledAfter returns when a list must show what was true at a time.
func (m *model) settledAfter(t time.Duration) time.Duration { return t + m.Settings.Settle + m.Skew }

func between(earlier, later *history.Op) time.Duration {
	return (later.Start - earlier.End).Round(100 * time.Millisecond)
}

var paidTooLate = checker.Advice{
	Cause: "The payment does not check the order's state, or checks it and writes it in separate steps.",
	Fix:   "Pay with one conditional update, such as UPDATE ... SET state = 'paid' WHERE state = 'unpaid', and refuse the payment if it changes no row.",
}

func (m *model) checkPayment(p *purchase) {
	cancellation, shownCancelled := p.cancels.acked, p.firstRow(0, history.Cancelled)
	if n := len(p.payments.ops); n > 0 && cancellation != nil {
		if last := p.payments.ops[n-1]; cancellation.End < last.Start && last.ShowsNodeIsUp() {
			m.Tested(last.Phase, WrongState)
		}
	}
	payment := p.payments.acked
	if payment == nil {
		return
	}
	if m.shop.ShowsPaid {
		m.Tested(payment.Phase, WrongState)
	}
	isRefunded := p.cancels.mayFollow(payment) || p.foreignCancels.first != nil
	switch shownUnpaid := p.firstRow(m.settledAfter(payment.End), history.Placed); {
	case cancellation != nil && cancellation.End < p.payments.first.Start:
		m.reportState(p, []*history.Op{payment, cancellation}, nil, paidTooLate, "was paid after it had been cancelled.")
	case shownCancelled != nil && shownCancelled.End+m.Skew < p.payments.first.Start:
		m.reportState(p, []*history.Op{payment, shownCancelled}, nil, paidTooLate, "was paid after the list had shown it as cancelled.")
	case isRefunded:
	case shownCancelled != nil:
		advice := checker.Advice{
			Cause: "The job that expires orders picks them and cancels them in separate steps, or a payment is accepted for an order that has expired.",
			Fix:   "Pay, and expire, each with one update that applies only WHERE state = 'unpaid'. Refuse the payment, or leave the stock alone, if it changes no row.",
		}
		m.reportState(p, []*history.Op{payment, shownCancelled}, m.paymentAssumptions(), advice, "was paid, and the list shows it as cancelled, though no one asked.")
	case shownUnpaid != nil && m.shop.ShowsPaid:
		m.reportState(p, []*history.Op{payment, shownUnpaid}, nil, checker.Advice{},
			"was paid, and %v later the list still showed it as unpaid.", between(payment, shownUnpaid))
	case m.hasLeftList(p, m.settledAfter(payment.End)) && m.isOldEnoughToExpire(payment.End-p.summary.Start):
		m.reportState(p, []*history.Op{payment, m.rows.lastRead}, m.paymentAssumptions(), paidTooLate,
			"was paid when it may have expired, and %v later it was not in the list.", between(payment, m.rows.lastRead))
	}
}

func (m *model) paymentAssumptions() []string {
	if m.shop.ShowsPaid {
		return nil
	}
	return []string{"This rests on the section `pay` of the API file, which the run could not confirm, as the list shows no `paid` state."}
}

// hasLeftList reports whether the last list, if it was read after a time, lacks a purchase's order.
func (m *model) hasLeftList(p *purchase, after time.Duration) bool {
	last := m.rows.lastRead
	return last != nil && last.Start > after && m.rows.tiedByID(p) && (len(p.rows) == 0 || p.rows[len(p.rows)-1].read != last)
}

func (m *model) checkCancellation(p *purchase) {
	cancellation := p.cancels.acked
	if cancellation == nil || !m.shop.ShowsEnded {
		return
	}
	m.Tested(cancellation.Phase, WrongState)
	if shownLive := p.firstRow(m.settledAfter(cancellation.End), history.Placed, history.Paid); shownLive != nil {
		m.reportState(p, []*history.Op{cancellation, shownLive}, nil, checker.Advice{},
			"was cancelled, and %v later the list still showed it as live.", between(cancellation, shownLive))
	}
}

func (m *model) checkExpiry(p *purchase) {
	within, last := m.API.Policy.PayWithin, m.rows.lastRead
	if within == 0 || !m.shop.ShowsEnded || last == nil || p.payments.first != nil || p.cancels.acked != nil {
		return
	}
	due := m.dueTime(p)
	if last.Start > due {
		m.Tested(p.summary.Phase, WrongState)
	}
	// A shop may expire orders only when someone next tries to buy their item.
	const maxLag = 2 * time.Second
	others := m.byItem[p.item]
	next := sort.Search(len(others), func(i int) bool { return others[i].start() > due })
	if next == len(others) {
		return
	}
	mustShowFrom := max(m.settledAfter(due), others[next].summary.End+min(m.Settings.Settle, maxLag))
	if shownLive := p.firstRow(mustShowFrom, history.Placed); shownLive != nil {
		advice := checker.Advice{
			Cause: "The order's timer was lost, or the job that expires orders has stopped, or takes too few at a time.",
			Fix:   "Store the time limit with the order, and have a job cancel every order that is past it, until none is left.",
		}
		m.reportState(p, []*history.Op{p.summary, shownLive}, []string{m.payWithinAssumption()}, advice,
			"was never paid, and %v after it was placed the list still showed it as live.", between(p.summary, shownLive))
	}
}

func (m *model) payWithinAssumption() string {
	return fmt.Sprintf("This rests on `pay_within: %v` at line %d of the API file.", m.API.Policy.PayWithin, m.shop.PayWithinLine)
}

// checkForeignCancel looks for the effect of another buyer's cancellation. Its reply proves nothing,
// since an update that changes no row is often answered with success.
func (m *model) checkForeignCancel(p *purchase) {
	if len(p.foreignCancels.ops) == 0 {
		return
	}
	attempt := p.foreignCancels.ops[len(p.foreignCancels.ops)-1]
	if attempt.ShowsNodeIsUp() {
		m.Tested(attempt.Phase, checker.Access)
	}
	// Until then, only the other buyer can have ended the order.
	until := checker.Forever
	if first := p.cancels.first; first != nil {
		until = first.Start
	}
	policy, payment := m.API.Policy, p.payments.acked
	if deadline := p.summary.Start + policy.MinLifetime(); policy.PayWithin > 0 && (payment == nil || payment.End > deadline) {
		until = min(until, deadline)
	}
	effect, how := m.effectOf(attempt, p, until)
	if effect == nil {
		return
	}
	m.Blame(checker.Access, attempt)
	m.Report(checker.Access, 0, func() checker.Proof {
		return checker.Proof{Ops: []*history.Op{attempt, effect},
			Summary: fmt.Sprintf("User %d cancelled user %d's order of %s: %s.", attempt.User, p.user, m.ItemName(p.item), how),
			Advice: checker.Advice{
				Cause: "The cancellation finds the order by its id, and does not check whose it is.",
				Fix:   "Find the order by its id and its user together.",
			}}
	})
}

// cannotHaveExpired reports whether the shop is known to keep an order as old as a purchase's until a
// read. The file may lack pay_within, and then an older unpaid order must show it.
func (m *model) cannotHaveExpired(p *purchase, read *history.Op) bool {
	return m.rows.unasked == 0 && (m.API.Policy.PayWithin > 0 || slices.ContainsFunc(m.purchases, func(older *purchase) bool {
		return older.summary.End <= p.start() && older.payments.first == nil && older.firstRow(read.Start-1, history.Placed) != nil
	}))
}

// effectOf returns a request which shows that an order had ended, after an attempt to cancel it and before a time.
func (m *model) effectOf(attempt *history.Op, p *purchase, until time.Duration) (effect *history.Op, how string) {
	item := m.Item(p.item)
	if item == nil || m.MayEndAnyTime(p.summary) && !p.isListedCancelled {
		return nil, ""
	}
	shownCancelled := p.firstRow(attempt.Start, history.Cancelled)
	if shownCancelled != nil && shownCancelled.End < until && m.cannotHaveExpired(p, shownCancelled) {
		return shownCancelled, "the list then showed it as cancelled"
	}
	claims := slices.DeleteFunc(slices.Clone(item.Claims), func(c checker.Claim) bool { return c.Certain <= 0 })
	if m.excess(claims, int(item.Stock)) != nil {
		return nil, "" // it is oversold anyway
	}
	for i := range claims {
		if claims[i].Op == p.summary {
			claims[i].Until = until
		}
	}
	if x := m.excess(claims, int(item.Stock)); x != nil && m.rows.unasked == 0 {
		return x.Over[0].Op, "its units were then sold again"
	}
	return nil, ""
}

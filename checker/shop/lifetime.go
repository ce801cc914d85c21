package shop

import (
	"slices"
	"time"

	"flashjudge/history"
)

// This file says when an order may have ended, beyond what the shared checks work out.

// isOldEnoughToExpire reports whether an order can have expired at an age. No order is older than the run.
func (m *model) isOldEnoughToExpire(age time.Duration) bool {
	policy := m.recorded.API.Policy
	return policy.PayWithin > 0 && policy.MinLifetime() <= age
}

// mayExpireBy reports whether a purchase's order may have expired by a time.
func (m *model) mayExpireBy(p *purchase, t time.Duration) bool {
	return p.payments.acked == nil && m.isOldEnoughToExpire(t-p.summary.Start)
}

// mayEndBy reports whether a purchase's order may have been cancelled, or have expired, by a time.
func (m *model) mayEndBy(p *purchase, t time.Duration) bool {
	return startsBy(p.cancels.first, t) || startsBy(p.foreignCancels.first, t) || m.mayExpireBy(p, t)
}

func startsBy(op *history.Op, t time.Duration) bool { return op != nil && op.Start <= t }

// mayBeDeclined reports whether a payment was refused while the order was certainly live. Some shops
// then cancel the order.
func (m *model) mayBeDeclined(p *purchase) bool {
	return p.payments.acked == nil && slices.ContainsFunc(p.payments.ops, func(op *history.Op) bool {
		return op.Refused() && op.Reason != history.Busy && !startsBy(p.cancels.first, op.End) && !m.isOldEnoughToExpire(op.Start-p.start())
	})
}

// MayEndAnyTime is true of an unpaid order if the shop may expire orders sooner than the file says, and
// the list does not rule that out. It is also true of a row that may be that of a buyer who cancelled.
func (m *model) MayEndAnyTime(order *history.Op) bool {
	p := m.purchaseOf(order)
	if p == nil {
		return false
	}
	isExplained := m.API.Policy.PayWithin > 0 || p.cancels.acked != nil || p.cancels.isQueued
	switch {
	case m.shop.DropsUnpaid && p.payments.acked == nil:
		return true
	case p.isListedCancelled && (m.rows.unasked > 0 || !isExplained || m.mayBeDeclined(p)):
		return true
	}
	return p.mayBeOthersRow && !p.acknowledged() && len(m.userHasCancel) > 0
}

// MayStillHold is true of an order that a list shows as live when it should have ended, since WrongState
// reports that. It is also true if a cancelled row may have been taken for the order's by mistake.
func (m *model) MayStillHold(order *history.Op) bool {
	p := m.purchaseOf(order)
	if p == nil || p.sharesID || len(p.acks) > 1 || p.mayBeOthersRow {
		return true
	}
	return m.shop.ShowsEnded && slices.ContainsFunc(p.rows, func(row shownRow) bool {
		isOverdue := m.API.Policy.PayWithin > 0 && row.read.Start > m.settledAfter(m.dueTime(p))
		return row.State != history.Cancelled && (row.read == m.rows.lastRead || isOverdue)
	})
}

// dueTime returns the latest time at which a purchase's order expires if it is not paid.
func (m *model) dueTime(p *purchase) time.Duration {
	return p.summary.End + m.API.Policy.PayWithin + history.ExpiryGrace
}

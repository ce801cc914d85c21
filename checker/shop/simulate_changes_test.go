package shop_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/shop"
	"flashjudge/history"
)

// This file has what the simulated shop and its buyers do after an order.

// endOrder cancels an order. Its units come back up to half the settling time later.
func (s *simulation) endOrder(o *simulatedOrder) {
	o.cancelled = true
	if !s.breaks("keeps-units") {
		s.after(s.lag(), func() { s.stock[o.item] += o.count })
	}
}

func (s *simulation) lag() time.Duration {
	if !s.lags {
		return 0
	}
	return time.Duration(s.rand.Int64N(int64(checkertest.Settle / 2)))
}

func (s *simulation) expireLater(o *simulatedOrder) {
	s.after(payWithin+s.lag(), func() {
		if !o.cancelled && (!o.paid || s.breaks("expires-paid")) && !s.breaks("never-expires") {
			s.endOrder(o)
		}
	})
}

func (s *simulation) pay(o *simulatedOrder) result {
	if o == nil || o.cancelled && !s.breaks("pays-cancelled") {
		return result{reason: history.Rejected}
	}
	o.paid = !s.breaks("loses-payment")
	return result{}
}

func (s *simulation) cancel(o *simulatedOrder) result {
	switch {
	case o == nil || o.paid && !s.refunds:
		return result{reason: history.Rejected}
	case s.breaks("loses-cancellation"):
	case !o.cancelled || s.breaks("restocks-twice"):
		s.endOrder(o)
	case s.rand.IntN(2) == 0:
		return result{reason: history.Rejected}
	}
	return result{}
}

// orderMeant returns the order that a payment or a cancellation acts on.
func (s *simulation) orderMeant(told *simulatedOrder) *simulatedOrder {
	if !s.changesByItem {
		return told
	}
	for _, o := range slices.Backward(s.orders) {
		if o.user == told.user && o.item == told.item && !o.cancelled {
			return o
		}
	}
	return nil
}

// afterOrder has a buyer send a few payments and cancellations, at any time up to and past the order's expiry.
func (s *simulation) afterOrder(c *cart, told *simulatedOrder) {
	ignore := func(history.Reason) {}
	for s.changes && s.rand.IntN(5) < 3 {
		wait := []time.Duration{s.delay(), s.delay(), payWithin - 2*s.delay(), payWithin + 20*s.delay()}[s.rand.IntN(4)]
		switch choice := s.rand.IntN(9); {
		case choice < 4:
			s.after(wait, func() { s.send(c, history.Pay, func() result { return s.pay(s.orderMeant(told)) }, ignore) })
		case choice < 8 || s.changesByItem:
			s.after(wait, func() { s.send(c, history.Cancel, func() result { return s.cancel(s.orderMeant(told)) }, ignore) })
		default:
			stranger := *c
			stranger.User, stranger.Probe, stranger.Args = c.User%simulatedUsers+1, history.ForeignID, c.Args.WithOwner(c.User)
			s.after(wait, func() { s.send(&stranger, history.Cancel, func() result { return s.cancelAsStranger(told) }, ignore) })
		}
	}
}

func (s *simulation) cancelAsStranger(o *simulatedOrder) result {
	if s.fault == "anyone-cancels" {
		return s.cancel(o)
	}
	return []result{{}, {reason: history.Rejected}}[s.rand.IntN(2)] // a success that changes nothing is no fault
}

func TestPlantedFaultsAfterTheOrderAreCaught(t *testing.T) {
	const runs = 100
	for _, c := range []struct {
		fault, rule string
		minCaught   int
	}{
		{"restocks-twice", "oversold wrong-stock", 85}, {"keeps-units", "wrong-stock", 70}, {"anyone-cancels", "access", 60},
		{"pays-cancelled", "wrong-state", 80}, {"expires-paid", "wrong-state", 80}, {"never-expires", "wrong-state", 85},
		{"loses-payment", "wrong-state", 80}, {"loses-cancellation", "wrong-state", 80},
	} {
		caught, expires := 0, c.rule != "access" // expiry would explain most foreign cancellations
		for seed := range uint64(runs) {
			kind := traits{carts: seed%2 == 0, replyIDs: true, list: true, listIDs: true, listUsers: true, listCounts: true, maxCount: 1,
				changes: true, refunds: seed%3 == 0, expires: expires, stated: expires, unknownPercent: 2, fault: c.fault}
			result := checker.Check(simulate(kind, rand.New(rand.NewPCG(seed, 2))), shop.Sale)
			if slices.ContainsFunc(result.Findings, func(f checker.Finding) bool { return strings.Contains(c.rule, f.Rule.Name) }) {
				caught++
			}
		}
		if caught < c.minCaught {
			t.Errorf("%s was caught as %s in %d of %d runs", c.fault, c.rule, caught, runs)
		}
	}
}

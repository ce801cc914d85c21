package shop

import (
	"cmp"
	"slices"

	"flashjudge/history"
)

// This file compares a listing with the replies, so that an audit knows whether to wait for more.

// missing returns how many of an item's live orders, or without ids how many of their units, are not listed.
func (s *shop) missing(l *listing, it *item) (missing int64) {
	var units int64
	for _, e := range s.ledger.orders(it.Number) {
		if s.ledger.statusAt(e, l.end) != live {
			continue
		}
		units += e.count
		if _, isListed := l.byID[e.id]; !isListed && e.id != 0 && l.hasIDs {
			missing++
		}
	}
	if s.list.tiesByID {
		return missing
	}
	return cmp.Or(missing, max(0, units-l.units[it.Number].ours))
}

// outOfDate counts an item's orders, or without ids their units, that the list lacks or shows in an old state.
func (s *shop) outOfDate(l *listing, it *item) int64 {
	var orders, paidUnits int64
	for _, e := range s.ledger.orders(it.Number) {
		status := s.ledger.statusAt(e, l.start)
		isPaid := s.list.showsPaid && e.payment == done && status == live
		if isPaid {
			paidUnits += e.count
		}
		if i, isListed := l.byID[e.id]; isListed {
			state := l.orders[i].State
			lacksPayment := isPaid && state == history.Placed
			mustShowEnd := s.list.showsEnded && status == ended
			looksLive := state == history.Placed || state == history.Paid && e.cancellation == done
			if lacksPayment || mustShowEnd && looksLive {
				orders++
			}
		}
	}
	if s.list.tiesByID {
		return s.missing(l, it) + orders
	}
	t, listed := s.ledger.tally(it.Number), l.units[it.Number]
	units := max(0, paidUnits-listed.oursPaid)
	if s.list.showsEnded {
		units += min(t.ended, max(0, listed.oursLive-t.sold-t.unknown))
	}
	return s.missing(l, it) + units
}

// hasDroppedUnpaid reports whether an unpaid order has left the list before it was due to expire, and
// nothing shows that its units stayed sold.
func (s *shop) hasDroppedUnpaid(v view, items []*item) bool {
	for _, it := range items {
		i := slices.IndexFunc(v.stock, func(read history.ItemRead) bool { return read.Item == it.Number })
		if i >= 0 && v.listing.units[it.Number].live+int64(v.stock[i].Value) < it.Stock {
			continue
		}
		for _, e := range s.ledger.orders(it.Number) {
			if _, isListed := v.listing.byID[e.id]; !isListed && e.wasListed && e.payment == notDone && s.ledger.statusAt(e, v.listing.end) == live {
				return true
			}
		}
	}
	return false
}

// stockAgrees reports whether an item's stock is what the list, or else the replies, leave of it.
func (s *shop) stockAgrees(l *listing, it *item, stock int64) bool {
	t := s.ledger.tally(it.Number)
	high := it.Stock + it.returned - t.sold
	low := high - t.unknown
	switch {
	case l != nil && l.isPartial:
		return true
	case l != nil && (s.list.showsEnded || t.ended == 0):
		high = it.Stock + it.returned - l.units[it.Number].live
		low = high
	case !it.Fresh: // other people may be buying it
		return stock <= high
	}
	if s.cartsHoldStock {
		low -= t.inCarts
	}
	return low <= stock && stock <= high
}

package food

import (
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// count returns an add's count, limited so that sums cannot overflow.
func count(add *history.Op) int64 { return max(-1<<40, min(add.Count(), 1<<40)) }

// changes reports whether op is an add that may have changed a request's cart before that request took effect.
func changes(op, request *history.Op) bool {
	return op != request && op.Kind == history.Amend && op.Purchase == request.Purchase && op.Probe == 0 &&
		op.Outcome() != history.Failed && checker.MayPrecede(op, request)
}

// Contents works out what a cart contained when a request took effect.
//
// An add that succeeded beforehand is certainly in it. One that overlaps the request, or got no
// answer, may be. Removing more than the cart has may be ignored, stop at zero, or go below zero.
func (m *model) Contents(u *checker.User, request *history.Op) checker.Contents {
	emptied := lastToEmpty(u, request)
	certain := func(op *history.Op) bool {
		return checker.Precedes(op, request) && (emptied == nil || checker.Precedes(emptied, op))
	}
	m.buffer = m.buffer[:0]
	for _, op := range u.Ops {
		if changes(op, request) && !certain(op) {
			amount := m.buffer.Of(op.Item())
			amount.Min += min(0, count(op))
			amount.Max += max(0, count(op))
		}
	}
	for _, op := range u.Ops {
		if !changes(op, request) || !certain(op) {
			continue
		}
		amount := m.buffer.Of(op.Item())
		amount.Min += count(op)
		if count(op) > 0 || amount.Min >= 0 && alone(u, op) {
			amount.Max += count(op)
		}
	}
	return m.buffer
}

// lastToEmpty returns the last other order that may have emptied the cart before a request, or nil.
// The API does not say whether a refused order leaves the cart as it was.
func lastToEmpty(u *checker.User, request *history.Op) (last *history.Op) {
	for _, op := range u.Ops {
		switch {
		case op == request || op.Kind != history.Order || op.Purchase != request.Purchase || op.Probe != 0 || !checker.MayPrecede(op, request):
		case op.Outcome() == history.Unknown:
			return op
		case op.Reason != history.SoldOut && op.Phase != history.Exploration:
		case last == nil || op.End >= last.End:
			last = op
		}
	}
	return last
}

// alone reports whether no other add to the cart succeeded while this one was in flight.
func alone(u *checker.User, add *history.Op) bool {
	return !slices.ContainsFunc(u.Ops, func(op *history.Op) bool { return changes(op, add) && op.OK() && !checker.Precedes(op, add) })
}

// unitRange returns the fewest and the most units that a cart can have contained in all.
func unitRange(cart checker.Contents) (minUnits, maxUnits int64) {
	for _, amount := range cart {
		minUnits += amount.Min
		maxUnits += max(0, amount.Max)
	}
	return minUnits, maxUnits
}

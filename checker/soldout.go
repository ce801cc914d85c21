package checker

import (
	"cmp"
	"math"
	"slices"

	"flashjudge/history"
)

// soldOutRefusal is a "sold out" that is right only if stock was short. For a unique item, it means "taken".
type soldOutRefusal struct {
	op        *history.Op
	units     int32 // of all its items
	mayBeTrue bool
}

// demand is the most units of one item that a refused request can have asked for.
type demand struct {
	refusal int32 // an index into inventory.refusals
	units   uint16
	// mayBeShort says that the item may have had fewer than that left.
	mayBeShort bool
}

// recordSoldOut keeps a user's "sold out" refusals, to be judged when the inventory is complete.
func (a *Analysis) recordSoldOut(u *User) {
	for _, op := range u.Ops {
		if op.Reason != history.SoldOut || op.Probe != 0 {
			continue
		}
		// An order may be refused this way for its user's limit, or for the odd contents that exploration gives it.
		if op.Kind != history.Reserve && (op.Kind != history.Order || a.policy.ReservationsHoldStock ||
			op.Phase == history.Exploration && !a.failedRepeatedly(op) || !u.IntactAt(op.End) || u.MayHaveOrdered(op)) {
			continue
		}
		contents := a.model.Contents(u, op)
		if !contents.Orderable() || slices.ContainsFunc(contents, func(c Amount) bool { return a.Item(c.Item) == nil || a.wanted(c) > math.MaxUint16 }) {
			continue
		}
		refusal := soldOutRefusal{op: op}
		for _, amount := range contents {
			item := a.Item(amount.Item)
			item.demands = append(item.demands, demand{refusal: int32(len(a.refusals)), units: uint16(a.wanted(amount))})
			refusal.units += int32(a.wanted(amount))
		}
		a.refusals = append(a.refusals, refusal)
	}
}

// wanted returns the most units that a server can have looked for. It may even look for one of an
// item that was taken out of the cart again.
func (a *Analysis) wanted(amount Amount) int64 {
	return max(1, min(amount.Max, cmp.Or(int64(a.policy.MaxUnits), amount.Max)))
}

// FalseSoldOut returns the "sold out" refusals that were certainly false: every item had enough left,
// even if every other claim was as large and as long as it can have been. It takes those buyers out
// of the accuracy, so call it once.
func (a *Analysis) FalseSoldOut() (ops []*history.Op) {
	for i := range a.Items {
		item := &a.Items[i]
		maxEver, stock := possible.maxUnits(item), int64(item.Stock)-int64(a.MayBeGone[item.ID])
		for j := range item.demands {
			d := &item.demands[j]
			refusal := &a.refusals[d.refusal]
			// The refusal is false if the claims fit in room. A refused hold has a claim of its own among
			// them. A refused order has none, so its units are taken off.
			room := stock
			if !a.refusalsHaveClaims() {
				room -= int64(d.units)
			}
			d.mayBeShort = int64(d.units) > stock || a.mayLackClaims(refusal.op.End) ||
				maxEver > room && a.maxHeld(item, refusal.op.Start, refusal.op.End) > room
			refusal.mayBeTrue = refusal.mayBeTrue || d.mayBeShort
		}
	}
	for _, refusal := range a.refusals {
		if refusal.mayBeTrue {
			continue
		}
		ops = append(ops, refusal.op)
		if slot := a.users.slot(refusal.op.User); a.turnedAway[slot] > 0 {
			a.turnedAway[slot]--
			a.Result.Right--
		}
	}
	return ops
}

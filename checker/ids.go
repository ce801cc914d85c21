package checker

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"flashjudge/history"
)

// idTable is a hash table from an id to the number of the first record with that id. It stores only
// the numbers, and so takes a quarter of the memory of a map.
type idTable struct {
	slots []int32 // a record's number plus one
	idOf  func(number int32) uint64
	seed  maphash.Seed
}

func newIDTable(records int, idOf func(int32) uint64) *idTable {
	return &idTable{make([]int32, 2*records+1), idOf, maphash.MakeSeed()}
}

func (t *idTable) slot(id uint64) *int32 {
	i, _ := bits.Mul64(maphash.Comparable(t.seed, id), uint64(len(t.slots))) // scales the hash, faster than a division
	for t.slots[i] != 0 && t.idOf(t.slots[i]-1) != id {
		i++
		if i == uint64(len(t.slots)) {
			i = 0
		}
	}
	return &t.slots[i]
}

// add enters a record, and returns the number of the first one with the same id.
func (t *idTable) add(number int32) (first int32) {
	slot := t.slot(t.idOf(number))
	if *slot == 0 {
		*slot = number + 1
	}
	return *slot - 1
}

// find returns -1 for an id that no record has.
func (t *idTable) find(id uint64) int32 { return *t.slot(id) - 1 }

func givesID(op *history.Op) bool { return op.ID != 0 && op.Probe == 0 && op.OK() }

// indexIDs records who was first given each token and id, and reports DuplicateID if another user gets it too.
func (a *Analysis) indexIDs() {
	counts := &a.users.idCounts
	idOf := func(i int32) uint64 { return a.Ops[i].ID }
	a.orderIDs = newIDTable(counts[history.Order], idOf)
	tables := [history.KindCount]*idTable{history.Login: newIDTable(counts[history.Login], idOf), history.Order: a.orderIDs}
	tables[history.Reserve] = newIDTable(counts[history.Reserve], idOf)
	for i := range a.Ops {
		if op := &a.Ops[i]; tables[op.Kind] != nil && givesID(op) {
			if first := &a.Ops[tables[op.Kind].add(int32(i))]; first.User != op.User {
				a.reportSameID(first, op)
			}
		}
	}
}

func (a *Analysis) reportSameID(first, second *history.Op) {
	what := "token"
	switch second.Kind {
	case history.Order:
		what = "order id"
		a.sharedIDs[second.ID] = true
	case history.Reserve:
		if a.mayBeOver(first, second) || a.mayBeOver(second, first) {
			return // a server may reuse an id
		}
		what = a.reservationNoun() + " id"
	}
	a.blameRace(DuplicateID, second)
	a.Report(DuplicateID, 2, func() Proof {
		return Proof{Summary: fmt.Sprintf("Users %d and %d were given the same %s.", first.User, second.User, what),
			Ops: []*history.Op{first, second}}
	})
}

// mayBeOver reports whether the cart or hold that one request opened may have been ordered, released
// or expired before another request ended.
func (a *Analysis) mayBeOver(opened, other *history.Op) bool {
	by := other.End + a.Skew
	if a.policy.ReservationsHoldStock && a.earliestExpiry(opened) <= by {
		return true
	}
	return slices.ContainsFunc(a.User(opened.User).Ops, func(op *history.Op) bool {
		// A server may also end a user's hold when the user asks for another.
		ends := op.Kind == history.Order || op.Kind == history.Release || op.Kind == history.Reserve && a.policy.ReservationsHoldStock
		return ends && op != opened && op.Start <= by && MayPrecede(opened, op)
	})
}

// placedByOther returns another user's request that was given an order id, unless this user was given it too.
func (a *Analysis) placedByOther(u *User, id uint64) *history.Op {
	if o := u.findOrder(id); o == nil || !o.acknowledged {
		if i := a.orderIDs.find(id); i >= 0 && a.Ops[i].User != u.ID {
			return &a.Ops[i]
		}
	}
	return nil
}

// firstListed returns the first order in the administrator's lists to have an id, or nil.
func (a *Analysis) firstListed(id uint64) *history.ListedOrder {
	if a.listedIDs == nil {
		a.listedIDs = newIDTable(int(a.users.rowCount), func(i int32) uint64 { return a.users.row(i).ID })
		for i := range a.users.rowCount {
			a.listedIDs.add(i)
		}
	}
	if i := a.listedIDs.find(id); i >= 0 {
		return a.users.row(i)
	}
	return nil
}

// A token is weak if it has fewer bits than this, in all or in what changes from one user to the next.
const (
	minTokenBits   = 48
	minChangedBits = 32
)

func (a *Analysis) checkTokens() {
	var shortest *history.Op
	var neighbours []*history.Op
	alphabet := int32(2)
	for i := range a.Ops {
		op := &a.Ops[i]
		if op.Kind != history.Login || op.Probe != 0 || !op.OK() {
			continue
		}
		alphabet = max(alphabet, op.Token().Alphabet)
		if shortest == nil || op.Token().Length < shortest.Token().Length {
			shortest = op
		}
		if op.Token().Changed > 0 {
			neighbours = append(neighbours, op)
		}
	}
	entropy := func(characters int32) float64 { return float64(characters) * math.Log2(float64(alphabet)) }
	slices.SortFunc(neighbours, func(x, y *history.Op) int { return cmp.Compare(x.Token().Changed, y.Token().Changed) })
	var proof Proof
	switch {
	case shortest != nil && entropy(shortest.Token().Length) < minTokenBits:
		proof = Proof{Ops: []*history.Op{shortest}, Summary: fmt.Sprintf("User %d's token has %d characters, or at most %.0f bits.",
			shortest.User, shortest.Token().Length, entropy(shortest.Token().Length))}
	case len(neighbours) > 0 && entropy(neighbours[len(neighbours)/2].Token().Changed) < minChangedBits:
		median := neighbours[len(neighbours)/2]
		proof = Proof{Ops: []*history.Op{median}, Summary: fmt.Sprintf(
			"Tokens are predictable: user %d's differs from the one before in %d of its %d characters.",
			median.User, median.Token().Changed, median.Token().Length)}
	default:
		return
	}
	a.Report(WeakToken, 1, func() Proof { return proof })
}

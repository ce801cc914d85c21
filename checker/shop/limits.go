package shop

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"flashjudge/checker"
	"flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
)

// excess returns when some claims certainly held more than a number of units, or nil.
func (m *model) excess(claims []checker.Claim, units int) *checker.Excess {
	return m.Excess(&checker.Item{Item: dataset.Item{Stock: int32(min(units, math.MaxInt32))}, Claims: claims}, checker.Ordered)
}

// checkLimit treats each user's limit as a stock that only the user's orders draw on.
func (m *model) checkLimit(item *checker.Item) {
	limit := m.API.Policy.UnitsPerUser
	if limit == 0 || m.rows.guessedCancelled[item.ID] {
		return
	}
	byUser := map[int32][]checker.Claim{}
	for _, c := range item.Claims {
		if c.Certain > 0 && (c.Op.OK() || !m.rows.guessed[c.Op.User]) {
			byUser[c.Op.User] = append(byUser[c.Op.User], c)
		}
	}
	for _, user := range slices.Sorted(maps.Keys(byUser)) {
		x := m.excess(byUser[user], limit)
		if x == nil {
			continue
		}
		for _, c := range x.Over {
			m.Blame(OverLimit, c.Op)
		}
		m.Report(OverLimit, len(x.Earlier)+len(x.Over), func() checker.Proof {
			proof := checker.Proof{Items: []int32{item.ID},
				Summary: fmt.Sprintf("User %d held %d of %s, and the limit is %d.", user, x.Peak, m.ItemName(item.ID), limit),
				Details: []string{fmt.Sprintf("This rests on `limit: %d` at line %d of the API file, which the run could not confirm.", limit, m.shop.LimitLine)}}
			for _, c := range slices.Concat(x.Earlier, x.Over) {
				proof.Ops = append(proof.Ops, c.Op)
			}
			return proof
		})
	}
}

// namedUnit is a seat. Each item has its own names.
type namedUnit struct {
	item int32
	name string
}

// checkSeats reports each seat that replies or a list show in two live orders.
func (m *model) checkSeats() {
	reported := map[namedUnit]bool{}
	report := func(unit namedUnit, how string, ops ...*history.Op) {
		if reported[unit] {
			return
		}
		reported[unit] = true
		m.blameItem(seat.SoldTwice, unit.item)
		m.Report(seat.SoldTwice, 2, func() checker.Proof {
			return checker.Proof{Items: []int32{unit.item}, Ops: ops, Summary: fmt.Sprintf("Seat %s of %s %s.", unit.name, m.ItemName(unit.item), how),
				Advice: checker.Advice{
					Cause: "The server finds a free seat, then takes it in a separate step.",
					Fix:   "Let the database decide, with a unique key on the seats of live orders, or lock the seat's row before choosing it.",
				}}
		})
	}
	granted := m.grantedSeats()
	for _, unit := range slices.SortedFunc(maps.Keys(granted), func(a, b namedUnit) int {
		return cmp.Or(cmp.Compare(a.item, b.item), cmp.Compare(a.name, b.name))
	}) {
		if x := m.excess(granted[unit], 1); x != nil {
			first, second := x.Earlier[0].Op, x.Over[0].Op
			m.Blame(seat.SoldTwice, second)
			report(unit, fmt.Sprintf("was sold to users %d and %d", first.User, second.User), first, second)
		}
	}
	m.findListedTwice(func(unit namedUnit, read *history.Op) { report(unit, "is in two of the list's live orders", read) })
}

// grantedSeats returns, for each seat that a reply gave, the certain claims of the orders that got it.
func (m *model) grantedSeats() map[namedUnit][]checker.Claim {
	if len(m.shop.Grants) == 0 {
		return nil
	}
	certain := map[*history.Op]checker.Claim{}
	for i := range m.Items {
		for _, c := range m.Items[i].Claims {
			if c.Certain > 0 {
				c.Certain = 1
				certain[c.Op] = c
			}
		}
	}
	claims := map[namedUnit][]checker.Claim{}
	for _, grant := range m.shop.Grants {
		p := m.purchase(grant.User, grant.Purchase)
		if p == nil || !p.acknowledged() || p.toldOfOther || m.rows.guessedCancelled[p.item] {
			continue
		}
		m.Tested(p.summary.Phase, seat.SoldTwice)
		unit := namedUnit{p.item, grant.Seat}
		// A poll answers for the user, so it may show one order's seat to another purchase.
		mayBeSameOrder := func(c checker.Claim) bool {
			return c.Op == p.summary || c.Op.User == p.user && m.API.Has(history.Poll)
		}
		if c, live := certain[p.summary]; live && !slices.ContainsFunc(claims[unit], mayBeSameOrder) {
			claims[unit] = append(claims[unit], c)
		}
	}
	return claims
}

// rowMayHaveEnded reports whether a row's order may have ended by the time of a read, which may lag.
func (m *model) rowMayHaveEnded(id uint64, item int32, read *history.Op) bool {
	switch p := m.rows.told[id]; {
	case m.rows.cancelled[id]:
		return true
	case p != nil && p.hasID() && p.orderID() == id && !p.sharesID:
		return m.mayEndBy(p, read.End)
	}
	return m.isOldEnoughToExpire(read.End) || m.itemHasCancel[item]
}

// findListedTwice calls found for each seat that two orders have in one list, if neither can have ended.
func (m *model) findListedTwice(found func(unit namedUnit, read *history.Op)) {
	seats := map[uint64][]namedUnit{}
	for _, listed := range m.shop.Listed {
		seats[listed.Order] = append(seats[listed.Order], namedUnit{listed.Item, listed.Seat})
	}
	for _, list := range lists(m.recorded) {
		read := &list.Reads[0]
		if len(seats) == 0 {
			continue
		}
		m.Tested(read.Phase, seat.SoldTwice)
		owners := map[namedUnit]uint64{}
		for _, row := range list.Orders {
			for _, unit := range seats[row.ID] {
				if m.rowMayHaveEnded(row.ID, unit.item, read) || m.rows.isOthers[row.ID] && !m.item(unit.item).Fresh {
					continue
				}
				if owner, taken := owners[unit]; taken && owner != row.ID {
					found(unit, read)
				}
				owners[unit] = row.ID
			}
		}
	}
}

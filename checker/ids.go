package checker

import (
	"fmt"
	"hash/maphash"
	"slices"

	"flashjudge/history"
)

// idTable finds the first of some numbered records to have an id. It stores the numbers alone, in
// a quarter of the memory that a map would take.
type idTable struct {
	slots []int32 // a record's number plus one
	idOf  func(number int32) uint64
	seed  maphash.Seed
}

func newIDTable(records int, idOf func(int32) uint64) *idTable {
	return &idTable{make([]int32, 2*records+1), idOf, maphash.MakeSeed()}
}

func (t *idTable) slot(id uint64) *int32 {
	i := maphash.Comparable(t.seed, id) % uint64(len(t.slots))
	for t.slots[i] != 0 && t.idOf(t.slots[i]-1) != id {
		if i++; i == uint64(len(t.slots)) {
			i = 0
		}
	}
	return &t.slots[i]
}

// add returns the number of the first record with the id of this one.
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

// indexIDs notes who was first given each token and id, and fires DuplicateID for a second user.
func (c *Case) indexIDs() {
	var counts [history.KindCount]int
	for i := range c.Ops {
		if op := &c.Ops[i]; givesID(op) {
			counts[op.Kind]++
		}
	}
	idOf := func(i int32) uint64 { return c.Ops[i].ID }
	c.orderIDs = newIDTable(counts[history.Order], idOf)
	tables := [history.KindCount]*idTable{history.Login: newIDTable(counts[history.Login], idOf), history.Order: c.orderIDs}
	tables[history.Reserve] = newIDTable(counts[history.Reserve], idOf)
	for i := range c.Ops {
		if op := &c.Ops[i]; tables[op.Kind] != nil && givesID(op) {
			if first := &c.Ops[tables[op.Kind].add(int32(i))]; first.User != op.User {
				c.sameID(first, op)
			}
		}
	}
}

func (c *Case) sameID(first, second *history.Op) {
	what := "token"
	switch second.Kind {
	case history.Order:
		what, c.sharedIDs[second.ID] = "order id", true
	case history.Reserve:
		if c.mayBeOver(first, second) || c.mayBeOver(second, first) {
			return // a server may use an id again
		}
		what = c.API.ReservationNoun + " id"
	}
	c.implicate(DuplicateID, second)
	c.Fire(DuplicateID, 2, func() Proof {
		return Proof{Summary: fmt.Sprintf("Users %d and %d were given the same %s.", first.User, second.User, what),
			Ops: []*history.Op{first, second}}
	})
}

// mayBeOver reports whether the cart or hold that one request opened may have been ordered, released
// or expired before another request ended.
func (c *Case) mayBeOver(opened, other *history.Op) bool {
	by := other.End + c.skew
	if c.API.Policy.ReservationsHoldStock && opened.Start+c.Settings.Hold-history.ExpiryGrace <= by {
		return true
	}
	return slices.ContainsFunc(c.User(opened.User).Ops, func(op *history.Op) bool {
		// A server may also end a user's hold when the user asks for another.
		ends := op.Kind == history.Order || op.Kind == history.Release || op.Kind == history.Reserve && c.API.Policy.ReservationsHoldStock
		return ends && op != opened && op.Start <= by && MayPrecede(opened, op)
	})
}

// anothers returns the order of another user that was given an id, unless this user was given it too.
func (c *Case) anothers(u *User, id uint64) *history.Op {
	if u.given(id) == nil {
		if i := c.orderIDs.find(id); i >= 0 {
			return &c.Ops[i]
		}
	}
	return nil
}

// firstListed returns the first order in the administrator's lists to have an id, or nil.
func (c *Case) firstListed(id uint64) *history.ListedOrder {
	if c.listedIDs == nil {
		c.listedIDs = newIDTable(int(c.users.rowCount), func(i int32) uint64 { return c.users.row(i).ID })
		for i := range c.users.rowCount {
			c.listedIDs.add(i)
		}
	}
	if i := c.listedIDs.find(id); i >= 0 {
		return c.users.row(i)
	}
	return nil
}

package shop

import (
	"context"

	"flashjudge/api/apifile"
	"flashjudge/history"
)

// oldOrders are those that the list had before the run bought anything. They are left out of the
// audit. The list's lock guards them.
type oldOrders struct {
	rows map[rowKey]int
	// wasRead is true for the lists whose old rows are known, and false while a read is under way or if it failed.
	wasRead map[listKey]bool
	// ids has the hashes of their ids, and buyers has who bought what.
	ids    map[uint64]bool
	buyers map[oldBuyer]bool
	// liveUnits has, for each list and each item's id, the units that they held.
	liveUnits map[listKey]map[string]int64
}

// oldBuyer names a user by number if the row was in that user's own list, or else by the hash of its user_key.
type oldBuyer struct {
	user uint64
	item string
}

func newOldOrders() oldOrders {
	return oldOrders{
		rows: map[rowKey]int{}, wasRead: map[listKey]bool{}, ids: map[uint64]bool{}, buyers: map[oldBuyer]bool{},
		liveUnits: map[listKey]map[string]int64{},
	}
}

// readOldOrders notes the rows that the administrator's list has before an item is first bought.
func (s *shop) readOldOrders(ctx context.Context, it *item) error {
	if !s.hasList() || s.driver.Orders.AsBuyer || s.list.old.wasRead[s.keyOfList(0, it)] {
		return nil
	}
	s.office.Node = s.Nodes()[0]
	rows, err := s.office.Orders(ctx, []*apifile.Item{it.Item})
	if err == nil {
		s.addOld(s.keyOfList(0, it), rows)
	}
	return err
}

// readOldOrdersOf does so for a buyer's own list, before the buyer's first purchase. If that fails,
// the list's rows count only as far as purchases explain them.
func (s *shop) readOldOrdersOf(ctx context.Context, p *purchase) {
	if !s.hasList() || !s.driver.Orders.AsBuyer {
		return
	}
	key := s.keyOfList(p.User.ID, p.item)
	s.list.mu.Lock()
	_, wasTried := s.list.old.wasRead[key]
	if !wasTried {
		s.list.old.wasRead[key] = false
	}
	s.list.mu.Unlock()
	if wasTried {
		return
	}
	office := s.newOffice()
	defer office.Close()
	if rows, err := office.OrdersOf(ctx, cloneSession(p.session), []*apifile.Item{p.item.Item}); err == nil {
		s.addOld(key, rows)
	}
}

func (s *shop) addOld(key listKey, rows []apifile.Row) {
	s.list.mu.Lock()
	defer s.list.mu.Unlock()
	old := &s.list.old
	old.wasRead[key] = true
	live := map[string]int64{}
	for _, r := range rows {
		old.rows[row{Row: r, reader: key.user}.key()]++
		if r.ID != "" {
			old.ids[s.HashID([]byte(r.ID))] = true
		}
		buyer := oldBuyer{uint64(key.user), r.Item}
		if key.user == 0 {
			buyer.user = s.HashID([]byte(r.User))
		}
		old.buyers[buyer] = true
		live[r.Item] += s.maxUnitsHeld(r)
	}
	old.liveUnits[key] = live
}

// maxUnitsHeld returns the most units that a row can hold.
func (s *shop) maxUnitsHeld(r apifile.Row) int64 {
	if s.stateOf(r.State) == history.Cancelled {
		return 0
	}
	if count, ok := parseCount(r.Count); ok {
		return count
	}
	return int64(s.driver.MaxCount)
}

// noteReturned gives the items the units of old orders that have since been cancelled, or have left the list.
func (s *shop) noteReturned(r reading, items []*item) {
	for _, it := range items {
		if units := r.returned[it.ID] + r.returned[""]; !it.Fresh {
			it.returned = max(it.returned, units)
		}
	}
}

// mayBeOld reports whether a purchase's success may tell of an order from before the run. A poll
// answers for the user, and some shops answer a user's second purchase with the first order.
func (s *shop) mayBeOld(e *entry) bool {
	old, it := &s.list.old, s.items[e.item-1]
	switch {
	case e.hadOrder:
		return true
	case it.Fresh || len(old.rows) == 0:
		return false
	case old.ids[e.id]:
		return true
	case !e.wasPolled || e.id != 0 && s.list.tiesByID:
		return false
	}
	user := s.ledger.keyOfUser[e.user]
	if s.driver.Orders.AsBuyer {
		user = uint64(e.user)
	}
	return old.buyers[oldBuyer{user, it.ID}] || old.buyers[oldBuyer{user, ""}]
}

// purchasesOfOldOrders returns those whose success may tell of an order from before the run.
func (s *shop) purchasesOfOldOrders() (purchases []history.PurchaseID) {
	if len(s.list.old.rows) == 0 && !s.rush.AsksFirst {
		return nil
	}
	s.ledger.update()
	for _, it := range s.items {
		for _, e := range s.ledger.byItem[it.Number] {
			if e.isOK && s.mayBeOld(e) {
				purchases = append(purchases, history.PurchaseID{User: e.user, Number: e.number})
			}
		}
	}
	return purchases
}

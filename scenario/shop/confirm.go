package shop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// confirm waits until the list and the stock show a purchase that succeeded, or was queued. before is a
// view from before it.
func (s *shop) confirm(ctx context.Context, p *purchase, before view) error {
	start := s.Now()
	if s.hasList() {
		if err := s.confirmListed(ctx, p, before.listing, start+s.Settings.Settle); err != nil {
			return err
		}
	}
	if s.driver.HasStock {
		if err := s.confirmTaken(ctx, p, int64(before.stock[0].Value), start+s.Settings.Settle); err != nil {
			return err
		}
	}
	if p.succeeded() {
		s.confirmWordings(p)
	}
	return ctx.Err()
}

// noteLag notes that something which a reply had acknowledged was still missing.
func (s *shop) noteLag(p *purchase) { s.list.lag = max(s.list.lag, s.Now()-p.last.End) }

func (s *shop) confirmTaken(ctx context.Context, p *purchase, before int64, deadline time.Duration) (err error) {
	var after int64
	moved := s.await(ctx, purchaseShows, deadline, func() bool {
		after, err = s.readStock(ctx, p.item)
		// Other people may be buying a given item.
		t := s.ledger.tally(p.Item)
		ok := after <= before-p.Count+s.mayHaveComeBack(p.item) && (!p.item.Fresh || after >= p.item.Stock-t.maxListed()-t.inCarts)
		if !ok {
			s.noteLag(p)
		}
		return err != nil || ok
	})
	if moved || ctx.Err() != nil {
		return err
	}
	if after <= before-p.Count {
		return s.errorAt(s.driver.Line("stock"), s.list.lastTrace, "the stock reads %d, and the purchases so far leave %d; the section stock must give "+
			"the units of {{item.id}} that are on sale, which a payment does not change", after, s.unitsLeft(p.item))
	}
	return s.errorAt(s.driver.Line("stock"), s.list.lastTrace, "a purchase of %d took the stock from %d to %d; the section stock must give the units of {{item.id}} "+
		"that are still on sale, and `ok` on line %d must match only a purchase that holds its units (if only paid orders do, put the payment in buy)",
		p.Count, before, after, p.trace.OutcomeLine)
}

// mayHaveComeBack returns how many units expired orders may have given back to an item.
func (s *shop) mayHaveComeBack(it *item) (units int64) {
	for _, e := range s.ledger.orders(it.Number) {
		if e.cancellation != done && s.ledger.statusAt(e, s.Now()) != live {
			units += e.count
		}
	}
	return units
}

func (s *shop) confirmListed(ctx context.Context, p *purchase, before *listing, deadline time.Duration) error {
	var problem error
	var after reading
	var firstSeen time.Duration
	s.await(ctx, purchaseShows, deadline, func() bool {
		after, problem = s.readList(ctx, []*item{p.item})
		if problem != nil {
			return true
		}
		var isThere bool
		isThere, problem = s.compareRows(p, addedRows(before.rows, after.rows))
		if problem == nil {
			return true
		}
		s.noteLag(p)
		if isThere {
			firstSeen = cmp.Or(firstSeen, s.Now())
		}
		return isThere && s.Now() > firstSeen+min(shortWait, s.Settings.Settle/2)
	})
	if problem != nil && firstSeen == 0 && after.end > 0 && after.longest == before.longest && isPageSize(after.longest) && ctx.Err() == nil {
		s.list.shortAt = append(s.list.shortAt, s.list.longest)
		s.withdrawIfCut()
		if !s.hasList() {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), problem)
}

// addedRows returns the rows that are in after and were not in before.
func addedRows(before, after []row) (added []row) {
	had := map[rowKey]int{}
	for _, r := range before {
		had[r.key()]++
	}
	for _, r := range after {
		had[r.key()]--
		if had[r.key()] < 0 {
			added = append(added, r)
		}
	}
	return added
}

// keyLine returns the line of a key of the section orders, or else of the section.
func (s *shop) keyLine(key string) int {
	return cmp.Or(s.driver.Line("orders."+key), s.driver.Line("orders"))
}

// compareRows returns the mistake that keeps the added rows from showing a purchase, if there is one.
// isThere says that some row is about it, so that more waiting is unlikely to help.
func (s *shop) compareRows(p *purchase, added []row) (isThere bool, mistake error) {
	fail := func(key, format string, args ...any) (bool, error) {
		return isThere, s.errorAt(s.keyLine(key), s.list.lastTrace, format, args...)
	}
	quote := p.session.Quote
	userKey := p.session.UserKey()
	if s.driver.Orders.HasUserKey && userKey == "" {
		isThere = true
		return fail("user_key", "user_key is empty after a purchase; use a field of the user, or something that login or buy captures")
	}
	hasID := func(text string) bool { return p.last.ID != 0 && text != "" && s.HashID([]byte(text)) == p.last.ID }
	isUsers := func(r row) bool { return r.reader == p.User.ID || r.reader == 0 && userKey != "" && r.User == userKey }
	isThere = slices.ContainsFunc(added, func(r row) bool {
		return p.item.Fresh && r.Item == p.item.ID || isUsers(r) || slices.ContainsFunc([]string{r.ID, r.User, r.Item}, hasID)
	})
	if len(added) == 0 {
		return fail("", "the list shows no new order %v after a purchase that was `%s` by line %d; correct the section orders (its pages count from `first_page`, or 1), "+
			"make that outcome match only a purchase that became an order, or raise --settle", s.Settings.Settle, p.trace.Outcome, p.trace.OutcomeLine)
	}
	if field := s.emptyField(added); field != "" {
		return fail(field, "%s finds nothing in the new rows of the list; correct its source, or remove it", field)
	}

	hasIDs := slices.ContainsFunc(added, func(r row) bool { return r.ID != "" })
	tiesByID := hasIDs && p.last.ID != 0
	namesUsers := added[0].reader != 0 || userKey != "" && slices.ContainsFunc(added, func(r row) bool { return r.User != "" })
	own := added
	switch {
	case tiesByID:
		if own = keep(added, func(r row) bool { return hasID(r.ID) }); len(own) == 0 {
			return fail("id", "no new row of the list has the id that the purchase captured as order, and the last has %s; "+
				"make `id` and the capture order name the same id", quote(added[len(added)-1].ID))
		}
	case namesUsers:
		own = keep(added, isUsers)
	}
	if namesUsers && (len(own) == 0 || !isUsers(own[0])) {
		return fail("user_key", "the purchase's user_key is %s, and the list gives its user as %s; make `user` and user_key name a buyer in the same way",
			quote(userKey), quote(append(own, added...)[0].User))
	}
	namesItems := slices.ContainsFunc(own, func(r row) bool { return r.Item != "" })
	if example := own[0].Item; namesItems {
		if own = keep(own, func(r row) bool { return r.Item == p.item.ID }); len(own) == 0 {
			return fail("item", "the purchase was of item %q, and the list gives its item as %s; make `item` give the same as {{item.id}}", p.item.name, quote(example))
		}
	} else if !tiesByID && (s.driver.HasNewItem || len(s.items) > 1) {
		isThere = true
		return fail("item", "the list says neither an order's item nor an id that the purchase captures as order; add `item`, or use {{item.id}} in its request")
	}
	if !tiesByID && !namesUsers && !p.item.Fresh { // rows of other people cannot be told from the purchase's
		own = own[:1+max(0, slices.IndexFunc(own, func(r row) bool { return countOf(r) == p.Count }))]
		own = own[len(own)-1:]
	}
	isThere = true
	if key, problem := s.compareOrder(p, own, tiesByID); problem != "" {
		return fail(key, "%s", problem)
	}
	s.list.hasIDs, s.list.tiesByID, s.list.hasItems = hasIDs, tiesByID, namesItems
	s.learnFromRows(p, own)
	return true, nil
}

// learnFromRows takes the rows of a purchase that was just placed.
func (s *shop) learnFromRows(p *purchase, own []row) {
	for _, r := range own {
		s.list.states[r.State] = true
		s.list.unpaidStates[r.State] = true
	}
	if s.list.tiesByID {
		s.ledger.byID[p.last.ID].wasListed = true
	}
	p.listedSeat = own[0].Seat
	s.list.showsEnded = s.list.showsEnded || own[0].State != "" && len(s.driver.Orders.Cancelled) > 0
}

// emptyField returns a field for which an HTTP list has a source that finds nothing in any of the rows.
func (s *shop) emptyField(rows []row) string {
	for _, field := range []struct {
		key   string
		value func(row) string
	}{
		{"id", func(r row) string { return r.ID }}, {"user", func(r row) string { return r.User }},
		{"item", func(r row) string { return r.Item }}, {"count", func(r row) string { return r.Count }},
	} {
		if s.driver.Line("orders."+field.key) > 0 && !slices.ContainsFunc(rows, func(r row) bool { return field.value(r) != "" }) {
			return field.key
		}
	}
	return ""
}

func countOf(r row) int64 {
	if count, ok := parseCount(r.Count); ok || r.Count != "" {
		return count
	}
	return 1
}

// compareOrder compares the count and the state of a purchase's rows. It returns the key to change,
// and what is wrong.
func (s *shop) compareOrder(p *purchase, rows []row, tiesByID bool) (key, problem string) {
	quote := p.session.Quote
	var units int64
	for _, r := range rows {
		if _, ok := parseCount(r.Count); !ok && r.Count != "" {
			return "count", "the list gives the purchase's count as " + quote(r.Count) + ", which is not a whole number; correct `count`"
		}
		if s.stateOf(r.State) == history.Cancelled {
			return "cancelled", "a purchase that was just made is listed in the state " + quote(r.State) + ", which the file calls cancelled; take it out of `cancelled`"
		}
		units += countOf(r)
	}
	switch {
	case tiesByID && len(rows) == 1 && rows[0].Count == "":
		s.maxCount = 1 // the count of an order whose reply was lost could not be known
	case units != p.Count:
		return "count", fmt.Sprintf("a purchase of %d is listed with a count of %d; add or correct `count`, and send {{count}} in buy or remove max_count", p.Count, units)
	case slices.ContainsFunc(rows[1:], func(r row) bool { return r.ID == "" || r.ID != rows[0].ID }):
		return "id", "one purchase is listed as several orders; make `id` give the id of the order, and not of its line or unit"
	}
	return "", ""
}

func keep[T any](all []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(t T) bool { return !test(t) })
}

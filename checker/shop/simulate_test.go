package shop_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/shop"
	"flashjudge/dataset"
	"flashjudge/history"
)

// traits say what kind of shop is simulated.
type traits struct {
	carts, cartsHold, queued, replays, seats, given bool
	replyIDs, list, listIDs, listUsers, listCounts  bool
	// expires cancels unpaid orders, and stated says that the file has pay_within.
	expires, stated bool
	// changes says that buyers pay and cancel, and changesByItem that they name only the item when they do.
	changes, changesByItem, refunds bool
	// leaveList drops ended orders from the list. lags delays expiry, and the return of units.
	leaveList, lags bool
	limit, maxCount int
	unknownPercent  int
	// fault is the name of the rule to break.
	fault string
}

func randomTraits(r *rand.Rand) traits {
	coin := func() bool { return r.IntN(2) == 0 }
	t := traits{carts: coin(), cartsHold: coin(), queued: coin(), replays: coin(), seats: coin(), given: coin(),
		replyIDs: coin(), list: r.IntN(4) > 0, listIDs: coin(), listUsers: coin(), listCounts: r.IntN(4) > 0,
		expires: coin(), limit: r.IntN(3) * 2, maxCount: 1 + r.IntN(3), unknownPercent: r.IntN(3) * 15}
	t.changes, t.changesByItem, t.refunds, t.leaveList, t.lags = r.IntN(3) > 0, coin(), coin(), coin(), coin()
	t.changesByItem = t.changesByItem || !t.replyIDs
	t.stated = t.expires && (coin() || !t.list || t.leaveList)
	return t
}

const (
	simulatedItems, simulatedStock, simulatedUsers = 3, 7, 5
	payWithin                                      = time.Second
)

type simulatedOrder struct {
	id                uint64
	user, item, count int32
	seat              string
	paid, cancelled   bool
}

// simulation is a shop that acts on each request at one moment while it is in flight.
type simulation struct {
	traits
	*history.History
	rand   *rand.Rand
	now    time.Duration
	events []event
	stock  [simulatedItems + 1]int32
	orders []*simulatedOrder
	// results has what a poll says, for each user and item.
	results   map[[2]int32]result
	purchases map[int32]uint16
}

type event struct {
	at  time.Duration
	run func()
}

type result struct {
	reason history.Reason
	order  *simulatedOrder
}

// cart is a purchase as the shop sees it.
type cart struct {
	history.Op
	holds bool
	order *simulatedOrder
}

func (s *simulation) after(delay time.Duration, run func()) {
	e := event{s.now + delay, run}
	i, _ := slices.BinarySearchFunc(s.events, e, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	s.events = slices.Insert(s.events, i, e)
}

func (s *simulation) runFor(period time.Duration) {
	end := s.now + period
	for len(s.events) > 0 && s.events[0].at <= end {
		e := s.events[0]
		s.events = s.events[1:]
		s.now = e.at
		e.run()
	}
	s.now = end
}

func (s *simulation) delay() time.Duration {
	return time.Duration(1 + s.rand.Int64N(int64(20*time.Millisecond)))
}

func (s *simulation) breaks(rule string) bool { return s.fault == rule && s.rand.IntN(2) == 0 }

// send records a request. If its outcome is unknown, the shop acts on it in time, late, or never.
func (s *simulation) send(c *cart, kind history.Kind, act func() result, then func(history.Reason)) {
	op := c.Op
	op.Kind, op.Step, op.Status = kind, s.API.Step(kind), 200
	acts := s.delay()
	op.Start, op.End = s.now, s.now+acts+s.delay()
	if s.rand.IntN(100) < s.unknownPercent {
		op.Reason = history.Unmatched
		s.Ops = append(s.Ops, op)
		if s.rand.IntN(3) > 0 {
			s.after(acts*5, func() { act() })
		}
		return
	}
	s.after(acts, func() {
		r := act()
		op.Reason = r.reason
		if r.order != nil && s.replyIDs {
			op.ID = r.order.id
		}
		if r.order != nil && s.seats {
			s.Shop.Grants = append(s.Shop.Grants, history.SeatGrant{User: op.User, Purchase: op.Purchase, Seat: r.order.seat})
		}
		s.Ops = append(s.Ops, op)
		s.after(op.End-s.now+1, func() {
			then(op.Reason)
			if r.order != nil {
				s.afterOrder(c, r.order)
			}
		})
	})
}

func (s *simulation) take(c *cart) bool {
	count := int32(c.Count())
	if !c.holds && (s.stock[c.Item()] >= count || s.breaks("oversold")) && !s.breaks("undersold") {
		s.stock[c.Item()] -= count
		c.holds = true
	}
	return c.holds
}

func (s *simulation) checkout(c *cart) result {
	item, count := c.Item(), int32(c.Count())
	if c.order != nil && !s.breaks("double-order") {
		return []result{{order: c.order}, {reason: history.Rejected}}[s.rand.IntN(2)]
	}
	held, seats := count, map[string]bool{}
	for _, o := range s.orders {
		if o.item == item && !o.cancelled {
			seats[o.seat] = true
			if o.user == c.User {
				held += o.count
			}
		}
	}
	if s.limit > 0 && int(held) > s.limit && c.User > 0 && !s.breaks("over-limit") {
		if c.holds {
			s.stock[item] += count
		}
		c.holds = false
		return result{reason: history.OverLimit}
	}
	if !s.take(c) {
		return result{reason: history.SoldOut}
	}
	o := &simulatedOrder{id: uint64(len(s.orders) + 1), user: c.User, item: item, count: count, seat: "0"}
	for n := 1; seats[o.seat] && !s.breaks("seat-sold-twice"); n++ {
		o.seat = fmt.Sprint(n)
	}
	c.order, c.holds = o, false
	if s.expires {
		s.expireLater(o)
	}
	return s.store(o)
}

// store keeps an order, and plants the faults that concern its record.
func (s *simulation) store(o *simulatedOrder) result {
	s.orders = append(s.orders, o)
	switch {
	case s.breaks("lost-order"):
		o.item = 0
	case s.breaks("phantom-order"):
		return result{reason: history.OverLimit}
	case s.breaks("wrong-order"):
		o.count++
	case s.breaks("duplicate-id"):
		o.id = 1
	case s.breaks("wrong-stock"):
		s.stock[o.item] += o.count
	}
	return result{order: o}
}

func (s *simulation) order(c *cart) {
	key := [2]int32{c.User, c.Item()}
	var poll func(history.Reason)
	polls := 0
	poll = func(reason history.Reason) {
		polls++
		if reason == history.Pending && polls < 5 {
			s.send(c, history.Poll, func() result { return cmp.Or(s.results[key], result{reason: history.Pending}) }, poll)
		}
	}
	s.send(c, history.Order, func() result {
		if !s.queued {
			return s.checkout(c)
		}
		s.after(2*s.delay(), func() { s.results[key] = s.checkout(c) })
		return result{reason: history.Pending}
	}, poll)
}

func (s *simulation) buy(phase history.Phase) {
	user := 1 + s.rand.Int32N(simulatedUsers)
	s.purchases[user]++
	c := &cart{Op: history.Op{User: user, Purchase: s.purchases[user], Phase: phase,
		Args: history.PurchaseArgs(1+s.rand.Int32N(simulatedItems), 1+s.rand.Int64N(int64(s.maxCount)))}}
	if s.given && s.rand.IntN(5) == 0 {
		c.User = history.OtherUser
		s.checkout(c)
		return
	}
	order := func(reason history.Reason) {
		if reason != 0 {
			return
		}
		s.order(c)
		for s.replays && s.rand.IntN(3) == 0 {
			s.after(s.delay(), func() { s.order(c) })
		}
	}
	if !s.carts {
		order(0)
		return
	}
	s.send(c, history.Reserve, func() result {
		if s.cartsHold && !s.take(c) {
			return result{reason: history.SoldOut}
		}
		return result{}
	}, order)
}

func (s *simulation) audit() {
	read := history.Op{Kind: history.ListAll, Step: s.API.Step(history.ListAll), Phase: history.AuditPhase, Start: s.now, End: s.now + 1}
	for item := int32(1); item <= simulatedItems; item++ {
		s.ItemReads = append(s.ItemReads, history.ItemRead{Op: read, Item: item, Value: s.stock[item]})
	}
	if !s.list {
		return
	}
	list := history.OrderList{Reads: []history.Op{read}}
	for _, o := range s.orders {
		if o.item == 0 || o.cancelled && s.leaveList {
			continue
		}
		row := history.ListedOrder{ID: o.id, Lines: []history.OrderLine{{Item: o.item, Count: o.count}}}
		if !s.listIDs {
			row.ID += 1000
		}
		if !s.listCounts && !slices.ContainsFunc(s.Ops, func(op history.Op) bool { return op.ID == row.ID }) {
			row.Lines[0].Count = 1
		}
		if s.listUsers {
			row.User = o.user
		}
		if o.cancelled {
			row.State = history.Cancelled
		} else if o.paid {
			row.State = history.Paid
		}
		if s.seats {
			s.Shop.Listed = append(s.Shop.Listed, history.ListedSeat{Order: row.ID, Item: o.item, Seat: o.seat})
		}
		list.Orders = append(list.Orders, row)
	}
	s.rand.Shuffle(len(list.Orders), func(i, j int) { list.Orders[i], list.Orders[j] = list.Orders[j], list.Orders[i] })
	s.Audits = append(s.Audits, history.Audit{After: history.Races, Lists: []history.OrderList{list}})
}

func simulate(t traits, r *rand.Rand) *history.History {
	h := checkertest.New(newAPI(), dataset.Catalog{}).History
	h.API.Policy = history.Policy{UnitsPerUser: t.limit, MaxUnits: t.maxCount, IdempotentOrders: t.replays}
	if t.stated {
		h.API.Policy.PayWithin = payWithin
	}
	h.Shop = &history.Shop{HasOrders: t.list, HasStock: true, ShowsPaid: t.list, ShowsEnded: t.list}
	if t.changes {
		addChangeSteps(h.API, map[bool]string{false: "/orders/{{order}}", true: "/items/{{item.id}}"}[t.changesByItem])
	}
	s := &simulation{traits: t, History: h, rand: r, results: map[[2]int32]result{}, purchases: map[int32]uint16{}}
	for item := int32(1); item <= simulatedItems; item++ {
		s.stock[item] = simulatedStock
		h.Data.Plain = append(h.Data.Plain, dataset.Item{ID: item, Stock: simulatedStock})
		h.Shop.Items = append(h.Shop.Items, history.ShopItem{Name: fmt.Sprint(item), Fresh: !t.given})
	}
	for _, phase := range []history.Phase{history.Races, history.Races, history.Rush} {
		for range 12 {
			s.after(10*s.delay(), func() { s.buy(phase) })
		}
		s.runFor(900 * time.Millisecond)
		s.audit()
		s.runFor(time.Millisecond)
	}
	s.runFor(3 * payWithin)
	s.audit()
	return h
}

var seeds = flag.Uint64("seeds", 10_000, "how many correct shops to simulate")

func TestCorrectShopsGiveNoFinding(t *testing.T) {
	failures := 0
	for seed := uint64(0); seed < *seeds && failures < 5; seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		kind := randomTraits(r)
		// A list with no counts shows the count of a purchase that was told the row's id, which a poll for the user makes unreliable.
		kind.listCounts = kind.listCounts || kind.queued && kind.replyIDs
		if result := checker.Check(simulate(kind, r), shop.Sale); len(result.Findings) > 0 {
			t.Errorf("seed %d, %+v:\n%s", seed, kind, checkertest.Explain(result))
			failures++
		}
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	const runs, minCaught = 100, 85
	for _, rule := range []string{"oversold", "double-order", "over-limit", "lost-order", "phantom-order", "wrong-order",
		"duplicate-id", "seat-sold-twice", "wrong-stock", "undersold"} {
		caught := 0
		for seed := range uint64(runs) {
			r := rand.New(rand.NewPCG(seed, 1))
			kind := traits{carts: seed%2 == 0, replays: rule == "double-order", seats: true, replyIDs: true, list: true, listIDs: true,
				listUsers: seed%3 > 0, listCounts: true, maxCount: 2, unknownPercent: 5, fault: rule}
			if rule == "over-limit" {
				kind.limit = 2
			}
			if slices.Contains(strings.Fields(checkertest.Fired(checker.Check(simulate(kind, r), shop.Sale))), rule) {
				caught++
			}
		}
		if caught < minCaught {
			t.Errorf("%s was caught in %d of %d runs", rule, caught, runs)
		}
	}
}

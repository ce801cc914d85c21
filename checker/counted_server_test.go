package checker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/dataset"
	"flashjudge/history"
)

const (
	payWithin    = time.Second
	maxPurchases = 3
)

// shopCatalog has two items for the simulated buyers, and one unit of a third for scripts.
var shopCatalog = dataset.Catalog{Foods: []dataset.Food{
	{ID: 1, Stock: 3, Price: checkertest.Price}, {ID: 2, Stock: 5, Price: checkertest.Price}, {ID: 3, Stock: 1, Price: checkertest.Price},
}}

// shopAPI describes a shop of plain counted stock, whose orders can be paid and cancelled.
func shopAPI(policy history.Policy) *history.API {
	api := &history.API{Policy: policy, Refusals: []history.Refusal{
		{Reason: history.SoldOut, Status: 409, Code: "SOLD_OUT"}, {Reason: history.OverLimit, Status: 409, Code: "OVER_LIMIT"},
		{Reason: history.Expired, Status: 409, Code: "ENDED"},
	}}
	add := func(name string, kind history.Kind) {
		api.Endpoints = append(api.Endpoints, history.Endpoint{Name: name, Kind: kind, Method: "POST", Path: "/" + name, Success: 200})
	}
	add("login", history.Login)
	add("order", history.Order)
	add("pay", history.Pay)
	add("cancel", history.Cancel)
	add("orders", history.ListOwn)
	add("admin", history.ListAll)
	if policy.ReservationsHoldStock {
		add("hold", history.Reserve)
		add("release", history.Release)
	}
	return api
}

type storedOrder struct {
	units   counts
	state   history.OrderState
	expires time.Duration
}

// countedShop is a correct server of shopAPI.
type countedShop struct {
	policy history.Policy
	// sweepDelay is how late unpaid orders expire.
	sweepDelay time.Duration
	// hidesCancelled takes cancelled orders off the list, and revives lets a payment bring back an expired order.
	hidesCancelled, revives bool

	orders [maxUsers][maxPurchases + 1]storedOrder
}

func (s *countedShop) expire(now time.Duration) {
	for user := range s.orders {
		for i := range s.orders[user] {
			if o := &s.orders[user][i]; o.expires != 0 && o.state == history.Placed && o.expires <= now {
				o.state = history.Cancelled
			}
		}
	}
}

// refusal says why a user cannot have some more units, if there is a reason.
func (s *countedShop) refusal(buyer int32, units counts) history.Reason {
	own := 0
	for user := range s.orders {
		for _, o := range s.orders[user] {
			if o.units == (counts{}) || o.state == history.Cancelled {
				continue
			}
			units[1] += o.units[1]
			units[2] += o.units[2]
			if int32(user) == buyer {
				own++
			}
		}
	}
	switch {
	case s.policy.OrdersPerUser > 0 && own >= s.policy.OrdersPerUser:
		return history.OverLimit
	case int32(units[1]) > shopCatalog.Foods[0].Stock || int32(units[2]) > shopCatalog.Foods[1].Stock:
		return history.SoldOut
	}
	return 0
}

func (s countedShop) Apply(op *history.Op, now time.Duration) (countedShop, history.Reason) {
	s.expire(now)
	o := &s.orders[op.User][op.Purchase]
	exists := o.units != counts{}
	switch {
	case op.Kind == history.Order && exists:
		if !s.policy.IdempotentOrders {
			return s, history.Rejected
		}
	case op.Kind == history.Order:
		var units counts
		for _, item := range op.Items() {
			units[item]++
		}
		if refusal := s.refusal(op.User, units); refusal != 0 {
			return s, refusal
		}
		o.units = units
		if s.policy.PayWithin > 0 {
			o.expires = now + s.policy.PayWithin + s.sweepDelay
		}
	case op.Kind != history.Pay && op.Kind != history.Cancel:
	case op.Kind == history.Pay && o.state == history.Cancelled && s.revives && o.expires != 0 && s.refusal(op.User, o.units) == 0:
		o.state = history.Paid
	case !exists || o.state == history.Cancelled:
		return s, history.Expired
	case op.Kind == history.Pay:
		o.state = history.Paid
	case op.Probe == 0: // a cancellation, or a refund
		o.state, o.expires = history.Cancelled, 0
	case o.state == history.Placed: // from expiryOf
		o.state = history.Cancelled
	}
	return s, 0
}

func (s countedShop) OrdersOf(user int32, now time.Duration) (orders []history.ListedOrder) {
	s.expire(now)
	for purchase, o := range s.orders[user] {
		if o.units == (counts{}) || o.state == history.Cancelled && s.hidesCancelled {
			continue
		}
		listed := checkertest.Priced(user, orderID(user, uint16(purchase)),
			[]history.OrderLine{{Item: 1, Count: int32(o.units[1])}, {Item: 2, Count: int32(o.units[2])}})
		listed.State = o.state
		orders = append(orders, listed)
	}
	return orders
}

// Shows is never called, because the API has no step that shows stock.
func (countedShop) Shows(int32, time.Duration) int32 { return 0 }

func countedRequests(random *rand.Rand, _ history.Phase) (ops []history.Op) {
	for purchase := range uint16(1 + random.IntN(maxPurchases)) {
		order := history.Op{Kind: history.Order, Purchase: purchase + 1, Args: history.ItemArgs(1+random.Int32N(2), random.Int32N(3))}
		ops = append(ops, order)
		for range random.IntN(3) {
			next := order
			next.Kind = pick(random, history.Order, history.Pay, history.Pay, history.Cancel, history.Cancel)
			ops = append(ops, next)
		}
	}
	return append(ops, history.Op{Kind: history.ListOwn})
}

func forEachPolicy(t *testing.T, test func(*testing.T, *harness[countedShop])) {
	for _, policy := range []history.Policy{
		{}, {PayWithin: payWithin}, {PayWithin: payWithin, IdempotentOrders: true}, {PayWithin: time.Hour},
		{OrdersPerUser: 1, PayWithin: payWithin}, {OrdersPerUser: 2, IdempotentOrders: true},
	} {
		h := &harness[countedShop]{Sale: checker.Counted, API: shopAPI(policy), Catalog: shopCatalog, Requests: countedRequests,
			Refusals: map[history.Kind][]history.Reason{
				history.Order: {0, 0, history.SoldOut, history.OverLimit}, history.Pay: {0, history.Expired}, history.Cancel: {0, history.Expired},
			}}
		for i := range 8 {
			h.Servers = append(h.Servers, countedShop{policy: policy, hidesCancelled: i&1 != 0, revives: i&2 != 0, sweepDelay: time.Duration(i/4) * checkertest.Settle})
		}
		name := fmt.Sprintf("limit %d, pay within %v, idempotent %v", policy.OrdersPerUser, policy.PayWithin, policy.IdempotentOrders)
		t.Run(name, func(t *testing.T) { test(t, h) })
	}
}

func TestCorrectShopsGetNoFinding(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, h *harness[countedShop]) { h.testNoFindings(t, 1500) })
}

func TestLinearizableShopHistoriesGetNoFinding(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, h *harness[countedShop]) { h.testAgainstPorcupine(t, 300) })
}

// loseLaterOrder takes off the lists a paid order that is not its user's first, and was never cancelled.
func loseLaterOrder(r *checkertest.Run) bool {
	has := func(of history.Op, kind history.Kind, mustSucceed bool) bool {
		return slices.ContainsFunc(r.Ops, func(op history.Op) bool {
			return op.User == of.User && op.Purchase == of.Purchase && op.Kind == kind && (op.OK() || !mustSucceed)
		})
	}
	i := slices.IndexFunc(r.Ops, func(op history.Op) bool {
		return op.Kind == history.Order && op.OK() && op.Purchase > 1 && op.Phase != history.Exploration &&
			has(op, history.Pay, true) && !has(op, history.Cancel, false)
	})
	if i >= 0 {
		l := &r.Audits[0].Lists[0]
		l.Orders = slices.DeleteFunc(l.Orders, func(o history.ListedOrder) bool { return o.ID == r.Ops[i].ID })
	}
	return i >= 0
}

func TestPlantedShopFaultsAreAlwaysCaught(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, h *harness[countedShop]) {
		for name, fault := range map[string]struct {
			rule  *checker.Rule
			plant plant
		}{
			"a cancellation restocks twice": {checker.Oversold, scripted("20 order#1 3 =A; 20 cancel#1; 21 order#1 3 =B; 22 order#1 3 =C")},
			"a resale before expiry":        {checker.Oversold, scripted("20 order#1 3 =A; wait 400ms; 21 order#1 3 =B; wait 2s; list")},
			"a cancelled unit is not sold":  {checker.Undersold, scripted("races; 20 order#1 3 =A; 20 cancel#1; wait 1s; 21 order#1 3 SOLD_OUT")},
			"a later order is lost":         {checker.LostOrder, loseLaterOrder},
		} {
			t.Run(name, func(t *testing.T) { h.testFaultIsCaught(t, 200, fault.rule, fault.plant) })
		}
	})
}

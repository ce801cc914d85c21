package shop

import (
	"crypto/rand"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

var faults = []Mode{
	{"oversell", "oversold", "checks the stock, then takes it in a separate step", oversell},
	{"oversell-minimal", "oversold", "oversells in the same way, with one item of 10 units and no order list", all(oversell, minimalFile)},
	{"oversell-hidden", "oversold", "oversells in the same way, and never shows a stock below zero", all(oversell, hideNegativeStock)},
	{"check-at-cart", "oversold", "checks the stock when a cart is made, and not at checkout", checkAtCart},
	{"off-by-one", "oversold", "sells one unit more than it has", offByOne},
	{"count-as-one", "oversold", "checks that one unit is left, whatever the count", countAsOne},
	{"double-submit", "double-order", "looks for a cart's order in a lagging copy, so concurrent replays each make one", doubleSubmit},
	{"late-replay", "double-order", "refuses a replay during a checkout, but makes a new order for one after it", lateReplay},
	{"session-lock", "over-limit", "locks the session and not the user while it checks the limit", sessionLock},
	{"lost-order", "lost-order", "never lists every fourth order of an item", lostOrder},
	{"refused-order-stored", "phantom-order", "stores an order that it refuses as sold out", refusedOrderStored},
	{"wrong-count", "wrong-order", "lists every fourth order of an item with another count", wrongCount},
	{"wrong-owner", "wrong-order", "lists every fourth order of an item under the previous buyer", wrongOwner},
	{"max-id-plus-one", "duplicate-id", "reads the highest order id, then writes the next in a separate step", maxIDPlusOne},
	{"seat-race", "seat-sold-twice", "finds the first free seat, then takes it in a separate step", seatRace},
	{"replay-takes-stock", "wrong-stock", "a replay returns the same order, but takes its units again", replayTakesStock},
	{"refusal-leaks-stock", "undersold", "a refused checkout still takes the units that are left", refusalLeaksStock},
	{"negative-count", "odd-order", "accepts a count of -1, which adds stock", acceptCount(-1)},
	{"zero-count", "odd-order", "accepts a count of 0", acceptCount(0)},
}

// faultPeriod is how many orders of an item there are for each that goes wrong.
const faultPeriod = 4

// all combines several changes to the shop.
func all(setUps ...func(*app)) func(*app) {
	return func(a *app) {
		for _, setUp := range setUps {
			setUp(a)
		}
	}
}

func oversell(a *app) { a.Store = server.Racy{Store: a.Store} }

func hideNegativeStock(a *app) {
	next := a.Store
	a.Store = withStock{next, func(item string) (int, bool) {
		left, ok := next.Stock(item)
		return max(left, 0), ok
	}}
}

func checkAtCart(a *app) {
	a.takeIf(func(_ string, _, _ int) bool { return true })
	a.refuseAtCart(func(cart server.Cart) bool {
		left, _ := a.Store.Stock(cart.Item)
		return left >= cart.Count
	})
}

func offByOne(a *app) { a.takeIf(func(_ string, left, units int) bool { return left+1 >= units }) }

func countAsOne(a *app) { a.takeIf(func(_ string, left, _ int) bool { return left > 0 }) }

func doubleSubmit(a *app) {
	replica := server.NewMemory()
	a.afterOrder(func(order server.Order) { time.AfterFunc(lag, func() { replica.AddOrder(order) }) })
	a.Store = withOrderOf{a.Store, replica.OrderOf}
}

func lateReplay(a *app) {
	a.Store = withOrderOf{a.Store, func(string) (server.Order, bool) { return server.Order{}, false }}
	var carts locks
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		lock := carts.at(cart.ID)
		if !lock.TryLock() {
			return server.Order{}, server.Error{Status: http.StatusConflict, Code: "in_progress"}
		}
		defer lock.Unlock()
		time.Sleep(queueDelay)
		return a.Checkout(cart)
	})
	a.addMatch("rejected: {$.error: in_progress}")
}

// noUserLock lets one user's checkouts overlap between the limit check and the order.
type noUserLock struct{ server.Store }

func (noUserLock) LockUser(string) func() { return func() {} }

func (s noUserLock) Bought(user, item string) int {
	defer time.Sleep(reference.RoundTrip)
	return s.Store.Bought(user, item)
}

func sessionLock(a *app) {
	a.Store = noUserLock{a.Store}
	var sessions locks
	a.wrap(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCheckout(r) {
			lock := sessions.at(r.Header.Get("Authorization"))
			lock.Lock()
			defer lock.Unlock()
		}
		next.ServeHTTP(w, r)
	})
}

func lostOrder(a *app) {
	count := counter()
	a.listFromCopy(func(list server.Store, order server.Order) {
		if count(order.Item)%faultPeriod != 0 {
			list.AddOrder(order)
		}
	})
}

func refusedOrderStored(a *app) {
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if errors.Is(err, server.ErrSoldOut) {
			a.Store.AddOrder(server.Order{ID: a.Store.NextOrderID(), User: cart.User, Item: cart.Item, Count: cart.Count, State: server.Unpaid})
		}
		return order, err
	})
}

func wrongCount(a *app) {
	count := counter()
	a.listFromCopy(func(list server.Store, order server.Order) {
		if count(order.Item)%faultPeriod == 0 {
			order.Count = order.Count%a.MaxCount + 1
		}
		list.AddOrder(order)
	})
}

func wrongOwner(a *app) {
	count := counter()
	var lastBuyer reference.SyncMap[string, string]
	a.listFromCopy(func(list server.Store, order server.Order) {
		buyer := order.User
		lastBuyer.Update(order.Item, func(previous string) string {
			if count(order.Item)%faultPeriod == 0 {
				order.User = previous
			}
			return buyer
		})
		list.AddOrder(order)
	})
}

func maxIDPlusOne(a *app) {
	var highest atomic.Int64
	a.Store = withOrderID{a.Store, func() int64 {
		id := highest.Load() + 1
		time.Sleep(reference.RoundTrip)
		highest.Store(id)
		return id
	}}
}

func seatRace(a *app) {
	var taken reference.SyncMap[string, int]
	sellSeats(a, func(item string) int {
		seat := taken.Get(item) + 1
		time.Sleep(reference.RoundTrip)
		taken.Set(item, seat)
		return seat
	})
}

func replayTakesStock(a *app) {
	next := a.Store
	a.Store = withOrderOf{next, func(cart string) (server.Order, bool) {
		order, ok := next.OrderOf(cart)
		if ok {
			next.TakeStock(order.Item, order.Count)
		}
		return order, ok
	}}
}

func refusalLeaksStock(a *app) {
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if err != nil {
			for range cart.Count {
				a.Store.TakeStock(cart.Item, 1)
			}
		}
		return order, err
	})
	a.drop("stock") // with it, the leak would show as wrong-stock
}

func acceptCount(odd int) func(*app) {
	return func(a *app) {
		a.mux.Handle(cartRoute, asUser(a, func(r *http.Request, user string) (server.Cart, error) {
			var body server.Cart
			if err := server.Decode(r, &body); err != nil {
				return server.Cart{}, err
			}
			if body.Count != odd {
				return a.newCart(user, body.Item, body.Count)
			}
			cart := server.Cart{ID: rand.Text(), User: user, Item: body.Item, Count: odd}
			return cart, a.Store.AddCart(cart)
		}))
	}
}

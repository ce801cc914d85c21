package shop

import (
	"sync"
	"time"

	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// changeFaults are the faults of payment, cancellation, expiry and vouchers.
var changeFaults = []Mode{
	{"cancel-twice", "oversold", "checks that an order is unpaid, then cancels it in a separate step", withChanges(cancelTwice)},
	{"refused-cancel-restocks", "oversold", "refuses to cancel an order again, but returns its units again", withChanges(refusedCancelRestocks)},
	{"cancel-keeps-stock", "wrong-stock", "returns no units when an order is cancelled", withChanges(cancelReturns(0))},
	{"cancel-returns-one", "wrong-stock", "returns one unit of a cancelled order, whatever its count", withChanges(cancelReturns(1))},
	{"restock-overwrites", "wrong-stock", "reads the stock, then writes it back with a cancelled order's units", withChanges(restockOverwrites)},
	{"sold-out-flag", "undersold", "remembers that an item sold out, even after a cancellation", withChanges(soldOutFlag)},
	{"refusals-lower-counter", "undersold", "lowers a cached counter for each refusal, so a cancelled unit is not sold again", withChanges(refusalsLowerCounter)},
	{"cancel-clears-limit", "over-limit", "forgets all of a user's orders of an item when one is cancelled", withChanges(cancelClearsLimit)},
	{"anyone-cancels", "access", "does not check whose order it cancels", withChanges(func(a *app) { a.mux.Handle(cancelRoute, a.cancelAnyOrder()) })},
	{"lost-payment", "wrong-state", "acknowledges every fourth payment, and does not store it", withChanges(lostPayment)},
	{"pay-cancelled", "wrong-state", "accepts a payment for a cancelled order", withChanges(payInAnyState)},
	{"pay-overwrites-cancel", "wrong-state", "checks that an order is unpaid, then marks it paid in a separate step", withChanges(payOverwritesCancel)},
	{"late-payment", "oversold", "accepts a payment for an expired order, whose units may have been sold again", withChanges(latePayment)},
	{"never-expires", "wrong-state", "never cancels an unpaid order", withChanges(func(a *app) { a.set("pay_within", payWithin.String()) })},
	{"expiry-keeps-stock", "wrong-stock", "returns no units when an order expires", withChanges(func(a *app) { a.expireBy(a.cancelWith(func(server.Order) {})) })},
	{"expiry-cancels-paid", "wrong-state", "finds an overdue order, then cancels it in a separate step, even if it was paid since", withChanges(slowExpiry(server.Paid))},
	{"expiry-restocks-cancelled", "oversold", "finds an overdue order, then restocks it in a separate step, even if it was cancelled since", withChanges(slowExpiry(server.Cancelled))},
	{"voucher-race", "oversold", "checks that a voucher has a use left, then takes it in a separate step", all(voucherFile, oversell)},
}

func voucherFile(a *app) { a.useFile(examples.VoucherFile) }

func cancelTwice(a *app) {
	a.onChange(cancelRoute, func(order server.Order) (server.Order, error) {
		if order.State != server.Unpaid {
			return order, server.ErrWrongState
		}
		time.Sleep(reference.RoundTrip)
		a.Restock(order)
		return a.setState(order, server.Cancelled), nil
	})
}

func refusedCancelRestocks(a *app) {
	a.onChange(cancelRoute, func(order server.Order) (server.Order, error) {
		if order.State == server.Cancelled {
			a.Restock(order)
		}
		return a.Cancel(order)
	})
}

func cancelReturns(units int) func(*app) {
	return func(a *app) {
		a.onChange(cancelRoute, a.cancelWith(func(order server.Order) { a.Store.AddStock(order.Item, units) }))
	}
}

func restockOverwrites(a *app) {
	var writing sync.Mutex
	a.onChange(cancelRoute, a.cancelWith(func(order server.Order) {
		before, _ := a.Store.Stock(order.Item)
		time.Sleep(reference.RoundTrip)
		writing.Lock()
		defer writing.Unlock()
		now, _ := a.Store.Stock(order.Item)
		a.Store.AddStock(order.Item, before+order.Count-now)
	}))
}

func soldOutFlag(a *app) {
	var soldOut reference.SyncMap[string, bool]
	next := a.Store
	a.Store = withTakeStock{next, func(item string, units int) bool {
		taken := !soldOut.Get(item) && next.TakeStock(item, units)
		if !taken && units == 1 {
			soldOut.Set(item, true)
		}
		return taken
	}}
}

func refusalsLowerCounter(a *app) {
	var refused reference.SyncMap[string, int] // units, by which the counter is below the stock
	a.takeIf(func(item string, left, units int) bool {
		enough := left-refused.Get(item) >= units
		if !enough && left == 0 {
			refused.Set(item, refused.Get(item)+units)
		}
		return enough
	})
}

// withBought replaces a store's count of what a user has bought.
type withBought struct {
	server.Store
	bought func(user, item string) int
}

func (s withBought) Bought(user, item string) int { return s.bought(user, item) }

func cancelClearsLimit(a *app) {
	var bought reference.SyncMap[string, int]
	a.afterOrder(func(order server.Order) {
		bought.Update(userItem(order.User, order.Item), func(units int) int { return units + order.Count })
	})
	a.Store = withBought{a.Store, func(user, item string) int { return bought.Get(userItem(user, item)) }}
	a.onChange(cancelRoute, a.cancelWith(func(order server.Order) {
		a.Restock(order)
		bought.Set(userItem(order.User, order.Item), 0)
	}))
}

func lostPayment(a *app) {
	payments := counter()
	a.onChange(payRoute, func(order server.Order) (server.Order, error) {
		if order.State != server.Unpaid || payments(order.Item)%faultPeriod != 0 {
			return a.Pay(order)
		}
		order.State = server.Paid
		return order, nil
	})
}

func payInAnyState(a *app) {
	a.onChange(payRoute, func(order server.Order) (server.Order, error) { return a.setState(order, server.Paid), nil })
}

func payOverwritesCancel(a *app) {
	a.onChange(payRoute, func(order server.Order) (server.Order, error) {
		if order.State != server.Unpaid {
			return order, server.ErrWrongState
		}
		time.Sleep(reference.RoundTrip)
		return a.setState(order, server.Paid), nil
	})
}

func latePayment(a *app) {
	var expired reference.SyncMap[int64, bool]
	a.expireBy(a.cancelWith(func(order server.Order) {
		expired.Set(order.ID, true)
		a.Restock(order)
	}))
	a.onChange(payRoute, func(order server.Order) (server.Order, error) {
		if expired.Get(order.ID) {
			return a.setState(order, server.Paid), nil
		}
		return a.Pay(order)
	})
}

// slowExpiry expires an order that was unpaid a moment ago, and has since reached a state.
func slowExpiry(overlooked string) func(*app) {
	return func(a *app) {
		a.expireBy(func(order server.Order) (server.Order, error) {
			if order.State != server.Unpaid {
				return order, server.ErrWrongState
			}
			time.Sleep(queueDelay)
			if a.Store.SetState(order.ID, overlooked, server.Cancelled) {
				a.Restock(order)
			}
			return a.Cancel(order)
		})
	}
}

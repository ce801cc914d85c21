package shop

import (
	"net/http"
	"time"

	"flashjudge/examples"
	"flashjudge/examples/shop/server"
)

// This file has what the modes of payment, cancellation and expiry share.

const (
	payRoute    = "POST /orders/{id}/pay"
	cancelRoute = "POST /orders/{id}/cancel"

	// payWithin is short enough for the judge to wait for.
	payWithin = 2 * time.Second
)

// withChanges keeps the sections pay and cancel, which other modes drop from the API file.
func withChanges(steps ...func(*app)) func(*app) {
	return func(a *app) {
		a.useFile(examples.ShopFile)
		all(steps...)(a)
	}
}

// orderChange is what the shop does to pay for, cancel or expire an order.
type orderChange = func(server.Order) (server.Order, error)

// onChange replaces what a route does with the buyer's order.
func (a *app) onChange(route string, change orderChange) {
	a.mux.Handle(route, a.OnOwnOrder(change))
}

// expireBy replaces the shop's expiry with a timer that calls expire, with the order as it then is.
func (a *app) expireBy(expire orderChange) {
	a.expireAt(func(due time.Time) time.Time { return due }, expire)
}

// sweepEvery is expireBy for a job that runs at intervals.
func (a *app) sweepEvery(interval time.Duration, expire orderChange) {
	a.expireAt(func(due time.Time) time.Time { return due.Truncate(interval).Add(interval) }, expire)
}

func (a *app) expireAt(when func(due time.Time) time.Time, expire orderChange) {
	a.PayWithin = 0
	a.set("pay_within", payWithin.String())
	a.afterOrder(func(order server.Order) {
		time.AfterFunc(time.Until(when(time.Now().Add(payWithin))), func() {
			now, _ := a.Store.Order(order.ID)
			_, _ = expire(now) // it is refused if the order was paid or cancelled
		})
	})
}

func expiring(a *app) {
	a.PayWithin = payWithin
	a.set("pay_within", payWithin.String())
}

// setState changes an order's state, whatever it is.
func (a *app) setState(order server.Order, state string) server.Order {
	for _, from := range []string{server.Unpaid, server.Paid, server.Cancelled} {
		if a.Store.SetState(order.ID, from, state) {
			break
		}
	}
	order.State = state
	return order
}

// cancelWith is the shop's cancellation, with another way to return the units.
func (a *app) cancelWith(restock func(server.Order)) orderChange {
	return func(order server.Order) (server.Order, error) {
		if !a.Store.SetState(order.ID, server.Unpaid, server.Cancelled) {
			return order, server.ErrWrongState
		}
		restock(order)
		order.State = server.Cancelled
		return order, nil
	}
}

// cancelAnyOrder makes a handler that cancels the order in the path, whoever asks.
func (a *app) cancelAnyOrder() http.Handler {
	return server.JSON(func(r *http.Request) (server.Order, error) {
		order, err := a.OrderInPath(r)
		if err != nil {
			return order, err
		}
		return a.Cancel(order)
	})
}

package shop

import (
	"crypto/rand"
	"errors"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// changeVariants are the valid variants of payment, cancellation, expiry and vouchers.
var changeVariants = []Mode{
	{"example", "", "the example shop as it is", withChanges()},
	{"expiring", "", "cancels an unpaid order after 2 s", withChanges(expiring)},
	{"refunds", "", "also cancels a paid order, and answers a repeated payment or cancellation with success", withChanges(expiring, refunds)},
	{"late-sweeper", "", "expires orders up to 500 ms late, and accepts payments until then", withChanges(lateSweeper)},
	{"late-restock", "", "returns an order's units 300 ms after it ended", withChanges(lateRestock)},
	{"lazy-expiry", "", "expires an item's overdue orders only when someone tries to buy it", withChanges(lazyExpiry)},
	{"cancel-later", "", "answers a cancellation with 202, and carries it out 30 ms later", withChanges(queuedCancellation)},
	{"cancelled-leave-list", "", "drops cancelled and expired orders from its list", withChanges(expiring, cancelledLeaveList)},
	{"lagging-states", "", "lists each order, and each change of its state, 300 ms late", withChanges(expiring, laggingStates)},
	{"expiring-held-carts", "", "has carts that hold stock, and orders that expire", withChanges(expiring, cartsHoldStock)},
	{"expiring-no-pay", "", "has orders that expire, and no way to pay", withChanges(expiring, func(a *app) { a.drop("pay") })},
	{"expiring-no-orders", "", "has orders that expire, and no order list", withChanges(expiring, func(a *app) { a.drop("orders") })},
	{"expiring-shared-server", "", "is a shared server, whose old orders expire during the run", withChanges(sharedServer, expiring, oldOrdersExpire)},
	{"two-step-payment", "", "opens a payment, and then confirms it", withChanges(expiring, twoStepPayment)},
	{"cancel-by-item", "", "shows no order id, and pays for or cancels the user's latest order of an item", withChanges(expiring, cancelByItem)},
	{"queued-cancel", "", "queues a checkout, and the poll goes on showing an order that was cancelled", withChanges(queued)},
	{"staff-cancels", "", "lets only the administrator cancel, for any buyer", withChanges(staffCancels)},
	{"changes-say-200", "", "refuses a payment or a cancellation with status 200, which its API file takes for success", withChanges(expiring, changesSay200)},
	{"vouchers", "", "limits how often a voucher is used", voucherFile},
	{"voucher-dropped", "", "places the order at full price if its voucher is used up", all(voucherFile, voucherDropped)},
}

func refunds(a *app) {
	a.onChange(payRoute, func(order server.Order) (server.Order, error) {
		if order.State == server.Paid {
			return order, nil
		}
		return a.Pay(order)
	})
	a.onChange(cancelRoute, func(order server.Order) (server.Order, error) {
		if a.Store.SetState(order.ID, server.Unpaid, server.Cancelled) || a.Store.SetState(order.ID, server.Paid, server.Cancelled) {
			a.Restock(order)
		}
		order.State = server.Cancelled
		return order, nil
	})
}

func lateSweeper(a *app) { a.sweepEvery(500*time.Millisecond, a.Cancel) }

func lateRestock(a *app) {
	cancel := a.cancelWith(func(order server.Order) { time.AfterFunc(lag, func() { a.Restock(order) }) })
	a.onChange(cancelRoute, cancel)
	a.expireBy(cancel)
}

func lazyExpiry(a *app) {
	var overdue reference.SyncMap[string, []server.Order] // by item
	a.expireBy(func(order server.Order) (server.Order, error) {
		overdue.Update(order.Item, func(orders []server.Order) []server.Order { return append(orders, order) })
		return order, nil
	})
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		overdue.Update(cart.Item, func(orders []server.Order) []server.Order {
			for _, order := range orders {
				_, _ = a.Cancel(order) // it is refused if the order was paid or cancelled
			}
			return nil
		})
		return a.Checkout(cart)
	})
}

func queuedCancellation(a *app) {
	a.onChange(cancelRoute, func(order server.Order) (server.Order, error) {
		time.AfterFunc(queueDelay, func() { _, _ = a.Cancel(order) }) // no one is told of a refusal
		return order, server.Error{Status: http.StatusAccepted, Code: "queued"}
	})
	a.edit("ok: {status: 200, $.state: cancelled}", "pending: {status: 202}")
}

func cancelledLeaveList(a *app) {
	onOrders(a, func(*http.Request) orderList[server.Order] {
		orders := a.Store.Orders(0, math.MaxInt)
		return orderList[server.Order]{Orders: slices.DeleteFunc(orders, func(o server.Order) bool { return o.State == server.Cancelled })}
	})
	a.edit("?page={{page}}", "")
	a.edit("  cancelled: [cancelled]\n", "")
}

// withSetState replaces a store's change of an order's state.
type withSetState struct {
	server.Store
	set func(id int64, from, to string) bool
}

func (s withSetState) SetState(id int64, from, to string) bool { return s.set(id, from, to) }

func laggingStates(a *app) {
	var changedAt reference.SyncMap[int64, time.Time]
	next := a.Store
	a.Store = withSetState{next, func(id int64, from, to string) bool {
		changedAt.Update(id, func(at time.Time) time.Time {
			if at.IsZero() {
				return time.Now()
			}
			return at
		})
		return next.SetState(id, from, to)
	}}
	listedLater(a)
	copied := a.Store
	a.Store = withOrders{copied, func(offset, limit int) []server.Order {
		orders := copied.Orders(offset, limit)
		for i, order := range orders {
			if time.Since(changedAt.Get(order.ID)) > lag {
				orders[i], _ = next.Order(order.ID)
			}
		}
		return orders
	}}
}

func twoStepPayment(a *app) {
	var orders reference.SyncMap[string, server.Order] // by payment
	a.mux.Handle("POST /orders/{id}/payments", server.JSON(func(r *http.Request) (map[string]string, error) {
		order, err := a.OrderInPath(r)
		id := rand.Text()
		orders.Set(id, order)
		return map[string]string{"id": id}, err
	}))
	a.mux.Handle("POST /payments/{id}/confirm", server.JSON(func(r *http.Request) (server.Order, error) {
		return a.Pay(orders.Get(r.PathValue("id")))
	}))
	a.edit("  - post: /orders/{{order}}/pay\n", "  - {post: \"/orders/{{order}}/payments\", capture: {payment: $.id}}\n  - post: /payments/{{payment}}/confirm\n")
}

func cancelByItem(a *app) {
	var latest reference.SyncMap[string, server.Order]
	a.afterOrder(func(order server.Order) { latest.Set(userItem(order.User, order.Item), order) })
	for name, change := range map[string]orderChange{"pay": a.Pay, "cancel": a.Cancel} {
		a.mux.Handle("POST /items/{id}/"+name, asUser(a, func(r *http.Request, user string) (server.Order, error) {
			return change(latest.Get(userItem(user, r.PathValue("id"))))
		}))
		a.edit("/orders/{{order}}/"+name, "/items/{{item.id}}/"+name)
	}
	noOrderIDs(a)
}

func staffCancels(a *app) {
	a.mux.Handle(cancelRoute, a.AdminOnly(a.cancelAnyOrder()))
	a.edit("/cancel\n", "/cancel\n    headers: {Authorization: \"Bearer {{admin_token}}\"}\n")
}

func changesSay200(a *app) {
	for route, change := range map[string]orderChange{payRoute: a.Pay, cancelRoute: a.Cancel} {
		a.onChange(route, func(order server.Order) (server.Order, error) {
			order, err := change(order)
			if err != nil {
				err = server.Error{Status: http.StatusOK, Code: err.Error()}
			}
			return order, err
		})
	}
	a.edit(", $.state: paid}", "}")
	a.edit(", $.state: cancelled}", "}")
}

func voucherDropped(a *app) {
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if errors.Is(err, server.ErrVoucherUsedUp) {
			cart.Voucher = ""
			return a.Checkout(cart)
		}
		return order, err
	})
	a.edit("sold_out: {$.error: voucher_used_up}", "sold_out: {status: 200, $.voucher: {exists: false}}")
}

// oldOrdersExpire ends the orders that are there already. It waits until the judge has validated the
// API file, which needs the stock to hold still.
func oldOrdersExpire(a *app) {
	const afterValidation = 12 // orders
	old := a.Store.Orders(0, 2*server.PageSize)
	var placed atomic.Int64
	a.afterOrder(func(server.Order) {
		if placed.Add(1) == afterValidation {
			time.AfterFunc(lag, func() {
				for _, order := range old {
					_, _ = a.Cancel(order) // no one else changes them
				}
			})
		}
	})
}

package shop

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// These variants change how orders are shown.

// listRows replaces the administrator's list with one whose rows have another shape.
func listRows[T any](a *app, read func(*http.Request) []server.Order, row func(server.Order) T) {
	onOrders(a, func(r *http.Request) orderList[T] {
		list := orderList[T]{Orders: []T{}}
		for _, order := range read(r) {
			list.Orders = append(list.Orders, row(order))
		}
		return list
	})
}

func listedLater(a *app) {
	a.listFromCopy(func(list server.Store, order server.Order) {
		time.AfterFunc(lag, func() { list.AddOrder(order) })
	})
}

// noOrderIDs has an unpaged list, as two equal rows on different pages would look like one.
func noOrderIDs(a *app) {
	type row struct {
		User  string `json:"user"`
		Item  string `json:"item"`
		Count int    `json:"count"`
		State string `json:"state"`
	}
	onCheckout(a, func(cart server.Cart) (map[string]bool, error) {
		_, err := a.Checkout(cart)
		return map[string]bool{"success": true}, err
	})
	listRows(a,
		func(*http.Request) []server.Order { return a.Store.Orders(0, math.MaxInt) },
		func(order server.Order) row { return row{order.User, order.Item, order.Count, order.State} })
	ignoreOrderID(a)
	a.edit("  id: $.id\n", "")
	a.edit("?page={{page}}", "")
}

func cursorList(a *app) {
	onOrders(a, func(r *http.Request) orderList[server.Order] {
		start := number(r, "after")
		list := orderList[server.Order]{Orders: a.Store.Orders(start, server.PageSize)}
		if len(list.Orders) == server.PageSize {
			list.Next = int64(start + server.PageSize)
		}
		return list
	})
	a.edit("?page={{page}}", "?after={{cursor}}\n  next: $.next")
}

func offsetLines(a *app) {
	type line struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
	}
	type row struct {
		ID    int64  `json:"id"`
		User  string `json:"user"`
		Lines []line `json:"lines"`
	}
	listRows(a,
		func(r *http.Request) []server.Order { return a.Store.Orders(number(r, "offset"), server.PageSize) },
		func(order server.Order) row {
			return row{order.ID, order.User, []line{{"gift-wrap", 1}, {order.Item, order.Count}}}
		})
	a.edit("?page={{page}}", "?offset={{offset}}")
	a.edit("  item: $.item\n  count: $.count\n", "  lines: $.lines\n  item: $.sku\n  count: $.quantity\n")
}

// ordersBy returns a function that lists the orders with a key.
func ordersBy(a *app, key func(server.Order) string) func(string) []server.Order {
	var index reference.SyncMap[string, []server.Order]
	a.afterOrder(func(order server.Order) {
		index.Update(key(order), func(orders []server.Order) []server.Order { return append(orders, order) })
	})
	return func(key string) []server.Order { return append([]server.Order{}, index.Get(key)...) }
}

func buyerLists(a *app) {
	ordersOf := ordersBy(a, func(order server.Order) string { return order.User })
	a.mux.Handle("GET /orders", asUser(a, func(_ *http.Request, user string) ([]server.Order, error) {
		return ordersOf(user), nil
	}))
	a.set("orders", "{get: /orders, as: buyer, rows: $, id: $.id, item: $.item, count: $.count}")
}

func itemLists(a *app) {
	ordersOf := ordersBy(a, func(order server.Order) string { return order.Item })
	listRows(a,
		func(r *http.Request) []server.Order { return ordersOf(r.FormValue("item")) },
		func(order server.Order) server.Order { return order })
	a.edit("?page={{page}}", "?item={{item.id}}")
	a.edit("  item: $.item\n", "")
}

// sellSeats gives each order the seat that pick chooses. Different items have the same seat names.
func sellSeats(a *app, pick func(item string) int) {
	type ticket struct {
		server.Order
		Seat string `json:"seat"`
	}
	var seats reference.SyncMap[int64, string] // by order
	next := a.Store
	a.Store = withAddOrder{next, func(order server.Order) {
		seats.Set(order.ID, fmt.Sprint("A", pick(order.Item)))
		next.AddOrder(order)
	}}
	withSeat := func(order server.Order) ticket { return ticket{order, seats.Get(order.ID)} }
	onCheckout(a, func(cart server.Cart) (ticket, error) {
		order, err := a.Checkout(cart)
		return withSeat(order), err
	})
	listRows(a, func(r *http.Request) []server.Order {
		return a.Store.Orders((number(r, "page")-1)*server.PageSize, server.PageSize)
	}, withSeat)
	a.MaxCount = 1
	a.drop("max_count")
	a.edit("{order: $.id}", "{order: $.id, seat: $.seat}")
	a.edit("  count: $.count\n", "  seat: $.seat\n")
}

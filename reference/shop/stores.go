package shop

import (
	"sync"

	"flashjudge/examples/shop/server"
)

// Each type here replaces one method of a store with a function.

type withStock struct {
	server.Store
	stock func(item string) (int, bool)
}

func (s withStock) Stock(item string) (int, bool) { return s.stock(item) }

type withTakeStock struct {
	server.Store
	take func(item string, units int) bool
}

func (s withTakeStock) TakeStock(item string, units int) bool { return s.take(item, units) }

type withAddCart struct {
	server.Store
	add func(server.Cart) error
}

func (s withAddCart) AddCart(cart server.Cart) error { return s.add(cart) }

type withOrderID struct {
	server.Store
	next func() int64
}

func (s withOrderID) NextOrderID() int64 { return s.next() }

type withAddOrder struct {
	server.Store
	add func(server.Order)
}

func (s withAddOrder) AddOrder(order server.Order) { s.add(order) }

type withOrderOf struct {
	server.Store
	find func(cart string) (server.Order, bool)
}

func (s withOrderOf) OrderOf(cart string) (server.Order, bool) { return s.find(cart) }

type withOrders struct {
	server.Store
	list func(offset, limit int) []server.Order
}

func (s withOrders) Orders(offset, limit int) []server.Order { return s.list(offset, limit) }

// afterOrder calls a function with each order that the shop has stored.
func (a *app) afterOrder(then func(server.Order)) {
	next := a.Store
	a.Store = withAddOrder{next, func(order server.Order) {
		next.AddOrder(order)
		then(order)
	}}
}

// listFromCopy lists orders from a second store, to which write copies each new order.
func (a *app) listFromCopy(write func(list server.Store, order server.Order)) {
	list := server.NewMemory()
	a.afterOrder(func(order server.Order) { write(list, order) })
	a.Store = withOrders{a.Store, list.Orders}
}

// takeIf replaces the shop's test of whether enough units are left. It stays atomic.
func (a *app) takeIf(enough func(item string, left, units int) bool) {
	var mu sync.Mutex
	next := a.Store
	a.Store = withTakeStock{next, func(item string, units int) bool {
		mu.Lock()
		defer mu.Unlock()
		if left, _ := next.Stock(item); !enough(item, left, units) {
			return false
		}
		next.AddStock(item, -units)
		return true
	}}
}

// refuseAtCart says "sold out" at the cart step, unless available allows the cart.
func (a *app) refuseAtCart(available func(server.Cart) bool) {
	next := a.Store
	a.Store = withAddCart{next, func(cart server.Cart) error {
		if !available(cart) {
			return server.ErrSoldOut
		}
		return next.AddCart(cart)
	}}
	a.edit("    capture: {cart:", "    sold_out: {status: 409, $.error: sold_out}\n    capture: {cart:")
}

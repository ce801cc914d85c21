package food

import (
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

type (
	mode = reference.Mode
	call = reference.Call
)

// modes are the faults and lawful modes that only the food sale has.
var modes = []reference.StoreMode[store]{
	{Store: rewire(oversell), Mode: mode{Name: "oversell", Rule: "oversold",
		About: "reads the stock, then writes it in a separate step"}},
	{Store: rewire(oversellFastPath), Mode: mode{Name: "oversell-fast-path", Rule: "oversold",
		About: "skips the atomic check while 100 or more units seem to be left"}},
	{Store: rewire(oversellAddRace), Mode: mode{Name: "oversell-add-race", Rule: "oversold",
		About: "takes the stock for a cart, then reads the cart again to store the order"}},
	{Store: rewire(oversellOneNode), Mode: mode{Name: "oversell-one-node", Rule: "oversold",
		About: "under load, the first node does not take its sales off the stock"}},
	{Store: rewire(naiveQuota), Mode: mode{Name: "naive-quota", Rule: "oversold", Nodes: true,
		About: "nodes go on selling their shares until they hear of the switch to the shared count"}},
	{Store: rewire(stockLeak), Mode: mode{Name: "stock-leak", Rule: "undersold",
		About: "keeps the other foods of an order that one food fails"}},
	{Store: rewire(cartReserves), Mode: mode{Name: "cart-reserves", Rule: "undersold",
		About: "reserves what is added to a cart, and never frees an abandoned one"}},
	{Store: rewire(falseSoldOut), Mode: mode{Name: "false-sold-out", Rule: "undersold",
		About: "takes the stock first, and puts it back a moment later if that was too much"}},
	{Store: rewire(overfullCart), Mode: mode{Name: "overfull-cart", Rule: "cart-limit",
		About: "counts a cart's units, then adds in a separate step"}},
	{Store: liveCart, Mode: mode{Name: "live-cart", Rule: "wrong-order",
		About: "an add after ordering changes the order"}},
	{Store: rewire(negativeCount), Mode: mode{Name: "negative-count", Rule: "odd-order",
		About: "lets a count fall below zero, so that an order makes stock"}},
	{Store: rewire(emptyOrder), Mode: mode{Name: "empty-order", Rule: "odd-order",
		About: "makes an order of an empty cart"}},
	{Mode: mode{Name: "empty-cart-crash", Rule: "fragile", Wrap: reference.After(emptyCartCrash),
		About: "exits when an empty cart is ordered"}},
	{Mode: mode{Name: "empty-cart-breaks-list", Rule: "fragile", Wrap: reference.After(emptyCartBreaksList),
		About: "the administrator's list is not JSON once an empty cart is ordered"}},
	{Mode: mode{Name: "any-cart", Rule: "access", Wrap: anyCart,
		About: "lets any user add to any cart"}},
	{Mode: mode{Name: "food-off-by-one", Rule: "api", Wrap: reference.After(foodOffByOne),
		About: "accepts the food ids just outside the range"}},
	{Mode: mode{Name: "newest-cart-only", Rule: "api", Wrap: newestCartOnly,
		About: "forgets a user's cart when the user opens another"}},
	{Store: staleFor(forever), Mode: mode{Name: "frozen-stock", Rule: "stale-stock", Strict: true,
		About: "never refreshes the stock in /foods"}},
	{Store: staleFor(reference.Lag), Mode: mode{Name: "lagging-stock",
		About: "refreshes the stock in /foods once a second"}},
	{Mode: mode{Name: "shuffled-foods", Wrap: reference.Always(shuffledFoods),
		About: "lists the foods in a new order every time"}},
	{Mode: mode{Name: "split-rows", Wrap: reference.Always(splitRows),
		About: "lists a row for each unit, with rows of +1, -1 and 0 among them"}},
}

// rewired is a store with another add or another order.
type rewired struct {
	store
	onAdd   func(c *call, id cartID, food int32, count int) (wire.Refusal, error)
	onOrder func(c *call, id cartID) (wire.Refusal, error)
}

func (r *rewired) add(c *call, id cartID, food int32, count int) (wire.Refusal, error) {
	return r.onAdd(c, id, food, count)
}

func (r *rewired) order(c *call, id cartID) (wire.Refusal, error) { return r.onOrder(c, id) }

// rewire makes a wrapper of a function that sets onAdd or onOrder. There, r.store is the real one.
func rewire(fault func(env *reference.Env, r *rewired)) func(*reference.Env, store) store {
	return func(env *reference.Env, next store) store {
		r := &rewired{store: next, onAdd: next.add, onOrder: next.order}
		fault(env, r)
		return r
	}
}

// onItems sets onOrder to a function of what is in the cart. Empty carts go to the real store.
func (r *rewired) onItems(order func(c *call, id cartID, items []item) (wire.Refusal, error)) {
	r.onOrder = func(c *call, id cartID) (wire.Refusal, error) {
		items, err := r.items(id)
		if err != nil || len(items) == 0 {
			return r.store.order(c, id)
		}
		return order(c, id, items)
	}
}

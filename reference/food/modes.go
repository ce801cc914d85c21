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
	{Store: storeFault(oversell), Mode: mode{Name: "oversell", Rule: "oversold",
		Description: "reads the stock, then writes it in a separate step"}},
	{Store: storeFault(oversellFastPath), Mode: mode{Name: "oversell-fast-path", Rule: "oversold",
		Description: "skips the atomic check while 100 or more units seem to be left"}},
	{Store: storeFault(oversellAddRace), Mode: mode{Name: "oversell-add-race", Rule: "oversold",
		Description: "takes the stock for a cart, then reads the cart again to store the order"}},
	{Store: storeFault(oversellOneNode), Mode: mode{Name: "oversell-one-node", Rule: "oversold",
		Description: "under load, the first node does not take its sales off the stock"}},
	{Store: storeFault(naiveQuota), Mode: mode{Name: "naive-quota", Rule: "oversold", NeedsNodes: true,
		Description: "nodes go on selling their shares until they hear of the switch to the shared count"}},
	{Store: storeFault(stockLeak), Mode: mode{Name: "stock-leak", Rule: "undersold",
		Description: "keeps the other foods of an order that one food fails"}},
	{Store: storeFault(cartReserves), Mode: mode{Name: "cart-reserves", Rule: "undersold",
		Description: "reserves what is added to a cart, and never frees an abandoned one"}},
	{Store: storeFault(falseSoldOut), Mode: mode{Name: "false-sold-out", Rule: "undersold",
		Description: "takes the stock first, and puts it back a moment later if that was too much"}},
	{Store: storeFault(overfullCart), Mode: mode{Name: "overfull-cart", Rule: "cart-limit",
		Description: "counts a cart's units, then adds in a separate step"}},
	{Store: liveCart, Mode: mode{Name: "live-cart", Rule: "wrong-order",
		Description: "an add after ordering changes the order"}},
	{Store: storeFault(negativeCount), Mode: mode{Name: "negative-count", Rule: "odd-order",
		Description: "lets a count fall below zero, so that an order makes stock"}},
	{Store: storeFault(emptyOrder), Mode: mode{Name: "empty-order", Rule: "odd-order",
		Description: "makes an order of an empty cart"}},
	{Mode: mode{Name: "empty-cart-crash", Rule: "fragile", Wrap: reference.OnReplyWith(emptyCartCrash),
		Description: "exits when an empty cart is ordered"}},
	{Mode: mode{Name: "empty-cart-breaks-list", Rule: "fragile", Wrap: reference.OnReplyWith(emptyCartBreaksList),
		Description: "the administrator's list is not JSON once an empty cart is ordered"}},
	{Mode: mode{Name: "any-cart", Rule: "access", Wrap: anyCart,
		Description: "lets any user add to any cart"}},
	{Mode: mode{Name: "food-off-by-one", Rule: "api", Wrap: reference.OnReplyWith(foodOffByOne),
		Description: "accepts the food ids just outside the range"}},
	{Mode: mode{Name: "newest-cart-only", Rule: "api", Wrap: newestCartOnly,
		Description: "forgets a user's cart when the user opens another"}},
	{Store: staleFor(forever), Mode: mode{Name: "frozen-stock", Rule: "stale-stock", NeedsStrict: true,
		Description: "never refreshes the stock in /foods"}},
	{Store: staleFor(reference.Lag), Mode: mode{Name: "lagging-stock",
		Description: "refreshes the stock in /foods once a second"}},
	{Mode: mode{Name: "shuffled-foods", Wrap: reference.OnReply(shuffledFoods),
		Description: "lists the foods in a new order every time"}},
	{Mode: mode{Name: "split-rows", Wrap: reference.OnReply(splitRows),
		Description: "lists a row for each unit, with rows of +1, -1 and 0 among them"}},
}

// faultyStore is a store with another add or another order.
type faultyStore struct {
	store
	onAdd   func(c *call, id cartID, food int32, count int) (wire.Refusal, error)
	onOrder func(c *call, id cartID) (wire.Refusal, error)
}

func (r *faultyStore) add(c *call, id cartID, food int32, count int) (wire.Refusal, error) {
	return r.onAdd(c, id, food, count)
}

func (r *faultyStore) order(c *call, id cartID) (wire.Refusal, error) { return r.onOrder(c, id) }

// storeFault makes a wrapper of a function that sets onAdd or onOrder. There, r.store is the real one.
func storeFault(fault func(env *reference.Env, r *faultyStore)) func(*reference.Env, store) store {
	return func(env *reference.Env, next store) store {
		r := &faultyStore{store: next, onAdd: next.add, onOrder: next.order}
		fault(env, r)
		return r
	}
}

// onItems sets onOrder to a function of what is in the cart. Empty carts go to the real store.
func (r *faultyStore) onItems(order func(c *call, id cartID, items []item) (wire.Refusal, error)) {
	r.onOrder = func(c *call, id cartID) (wire.Refusal, error) {
		items, err := r.items(id)
		if err != nil || len(items) == 0 {
			return r.store.order(c, id)
		}
		return order(c, id, items)
	}
}

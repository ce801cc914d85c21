package food

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"time"

	"flashjudge/history"
	"flashjudge/reference"
)

type (
	mode = reference.Mode
	call = reference.Call
)

// modes are the faults and valid variants that only the food sale has.
var modes = []reference.StoreMode[store]{
	{Store: storeFault(oversell), Mode: mode{Name: "oversell", Rule: "oversold",
		Description: "reads the stock, then writes it in a separate step"}},
	{Store: storeFault(oversellFastPath), Mode: mode{Name: "oversell-fast-path", Rule: "oversold",
		Description: "skips the atomic check while 100 or more units seem to be left"}},
	{Store: storeFault(oversellAddRace), Mode: mode{Name: "oversell-add-race", Rule: "oversold",
		Description: "takes the stock for a cart, then reads the cart again to store the order"}},
	{Store: storeFault(oversellOneNode), Mode: mode{Name: "oversell-one-node", Rule: "oversold",
		Description: "under load, the first node does not subtract its sales from the stock"}},
	{Store: storeFault(naiveQuota), Mode: mode{Name: "naive-quota", Rule: "oversold", NeedsNodes: true,
		Description: "nodes keep selling their stock shares for a second after the switch to the shared count"}},
	{Store: storeFault(narrowWindow), Mode: mode{Name: "narrow-window", Rule: "oversold", Rare: true,
		Description: "checks the stock, and takes it 3 µs later"}},
	{Store: storeFault(staleSnapshot), Mode: mode{Name: "stale-snapshot", Rule: "oversold",
		Description: "every 500 ms, reads all the stock and writes it back a moment later"}},
	{Store: storeFault(stockByRow), Mode: mode{Name: "stock-by-row", Rule: "oversold",
		Description: "checks the stock for each row of a cart, so three rows of one unit sell 3 with 1 left"}},
	{Store: storeFault(refusalUsesOrder), Mode: mode{Name: "refusal-uses-order", Rule: "false-refusal", MustFail: true,
		Description: "an order that is refused as sold out uses up the user's one order"}},
	{Store: storeFault(stockLeak), Mode: mode{Name: "stock-leak", Rule: "undersold", MustFail: true,
		Description: "when one food of an order is sold out, still takes the stock of the others"}},
	{Store: storeFault(cartReserves), Mode: mode{Name: "cart-reserves", Rule: "undersold",
		Description: "reserves what is added to a cart, and never frees the stock of an abandoned cart"}},
	{Store: storeFault(falseSoldOut), Mode: mode{Name: "false-sold-out", Rule: "undersold",
		Description: "takes the stock first, and puts it back a moment later if there was too little"}},
	{Store: storeFault(overfullCart), Mode: mode{Name: "overfull-cart", Rule: "cart-limit",
		Description: "counts a cart's units, then adds in a separate step"}},
	{Store: liveCart, Mode: mode{Name: "live-cart", Rule: "wrong-order",
		Description: "an add after ordering changes the order"}},
	{Store: storeFault(negativeCount), Mode: mode{Name: "negative-count", Rule: "odd-order",
		Description: "lets a count fall below zero, so that an order adds stock"}},
	{Store: storeFault(emptyOrder), Mode: mode{Name: "empty-order", Rule: "odd-order",
		Description: "accepts an order of an empty cart"}},
	{Mode: mode{Name: "empty-cart-crash", Rule: "fragile", Wrap: reference.OnReply(emptyCartCrash),
		Description: "exits when an empty cart is ordered"}},
	{Mode: mode{Name: "empty-cart-breaks-list", Rule: "fragile", Wrap: reference.OnReplyWith(emptyCartBreaksList),
		Description: "the administrator's list is not JSON once an empty cart is ordered"}},
	{Mode: mode{Name: "any-cart", Rule: "access", Wrap: anyCart,
		Description: "lets any user add to any cart"}},
	{Mode: mode{Name: "food-off-by-one", Rule: "api", Wrap: reference.OnReplyWith(foodOffByOne),
		Description: "accepts the food ids just outside the range"}},
	{Mode: mode{Name: "newest-cart-only", Rule: "api", Wrap: newestCartOnly,
		Description: "forgets a user's cart when the user opens another"}},
	{Mode: mode{Name: "frozen-stock", Rule: "stale-stock", NeedsStrict: true, Wrap: cacheFoods(math.MaxInt64),
		Description: "never refreshes the stock in /foods"}},
	{Mode: mode{Name: "lagging-stock", Wrap: cacheFoods(reference.Lag),
		Description: "refreshes the stock in /foods once a second"}},
	{Mode: mode{Name: "shuffled-foods", Wrap: reference.OnReply(shuffledFoods),
		Description: "lists the foods in a new order every time"}},
	{Mode: mode{Name: "split-rows", Wrap: reference.OnReply(splitRows),
		Description: "lists a row for each unit, with rows of +1, -1 and 0 among them"}},
}

// faultyStore is a store whose add and order can be replaced. The embedded store is the real one.
type faultyStore struct {
	store
	env     *reference.Env
	onAdd   func(c *call, id cartID, food int32, count int) error
	onOrder func(c *call, id cartID) error
	onClose func()
}

func (r *faultyStore) close() {
	r.onClose()
	r.store.close()
}

func (r *faultyStore) add(c *call, id cartID, food int32, count int) error {
	return r.onAdd(c, id, food, count)
}

func (r *faultyStore) order(c *call, id cartID) error { return r.onOrder(c, id) }

// storeFault returns a store wrapper. The fault function sets onAdd or onOrder.
func storeFault(fault func(r *faultyStore)) func(*reference.Env, store) store {
	return func(env *reference.Env, next store) store {
		r := &faultyStore{store: next, env: env, onAdd: next.add, onOrder: next.order, onClose: func() {}}
		fault(r)
		return r
	}
}

// onItems sets onOrder to a function of what is in the cart. Empty carts go to the real store.
func (r *faultyStore) onItems(order func(c *call, id cartID, items []item) error) {
	r.onOrder = func(c *call, id cartID) error {
		items, err := r.items(id)
		if err != nil || len(items) == 0 {
			return r.store.order(c, id)
		}
		return order(c, id, items)
	}
}

// cacheFoods caches the reply to GET /foods, in one cache for all nodes.
func cacheFoods(maxAge time.Duration) reference.Middleware {
	return reference.CacheReplies(maxAge, func(*call) (int, bool) { return 0, true })
}

func shuffledFoods(c *call) {
	if c.SucceededAt(history.Browse) {
		reference.Rewrite(c, func(foods []json.RawMessage) {
			rand.Shuffle(len(foods), func(i, j int) { foods[i], foods[j] = foods[j], foods[i] })
		})
	}
}

func splitRows(c *call) {
	type row struct {
		Food  int32 `json:"food_id"`
		Count int32 `json:"count"`
	}
	reference.RewriteOrders(c, func(order reference.Object) {
		split := []row{}
		for _, r := range reference.Get[[]row](order, "items") {
			split = append(split, row{r.Food, -1}, row{r.Food, 0})
			for range r.Count + 1 {
				split = append(split, row{r.Food, 1})
			}
		}
		reference.Set(order, "items", split)
	})
}

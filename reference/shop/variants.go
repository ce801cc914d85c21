package shop

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

var variants = []Mode{
	{"no-changes", "", "the example shop, with no pay or cancel in its API file", func(*app) {}},
	{"minimal", "", "the example shop with its smallest API file", minimalFile},
	{"carts-hold-stock", "", "a cart holds its units, so \"sold out\" comes at the first step", cartsHoldStock},
	{"one-attempt", "", "says \"over the limit\" after a user's first attempt, even with no order", oneAttempt},
	{"replay-refused", "", "refuses a replay of a checkout that succeeded", replayRefused},
	{"no-order-ids", "", "shows no order id, in replies or in the list", noOrderIDs},
	{"queued", "", "queues a checkout, and a poll answers for the user", queued},
	{"queued-no-ids", "", "queues a checkout, and the poll's order id is not captured", all(queued, ignoreOrderID)},
	{"listed-later", "", "lists an order 300 ms after it acknowledged it", listedLater},
	{"sold-out-200", "", "says \"sold out\" with status 200", soldOutStatus(http.StatusOK)},
	{"sold-out-500", "", "says \"sold out\" with status 500", soldOutStatus(http.StatusInternalServerError)},
	{"error-after-order", "", "answers some checkouts with a 500 after they took effect", errorAfterOrder},
	{"rate-limit-429", "", "limits each user's checkouts, with 429 and Retry-After", rateLimit429},
	{"rate-limit-200", "", "limits all checkouts together, and says so with status 200", rateLimit200},
	{"guest-forms", "", "has guest cookie sessions, a CSRF token, forms and redirects", guestForms},
	{"one-request", "", "sells in one request, and each is a new purchase", oneRequest},
	{"idempotency-key", "", "sells in one request, with an idempotency key", idempotencyKey},
	{"plain-user-id", "", "has no login, and takes the user from the query of a request with no body", plainUserID},
	{"anonymous", "", "does not know who buys", anonymous},
	{"ready-tokens", "", "has its users' tokens and its items in CSV files", readyTokens},
	{"hidden-path", "", "gives each user a secret path to buy at", hiddenPath},
	{"graphql", "", "sells through a GraphQL mutation, and refuses with status 200", graphQL},
	{"big-ids", "", "has 64-bit order ids as JSON numbers, which round to one float", bigIDs},
	{"cursor-list", "", "pages its order list by a cursor", cursorList},
	{"offset-lines", "", "pages its order list by offset, and splits each order into lines", offsetLines},
	{"buyer-lists", "", "lists only each buyer's own orders", buyerLists},
	{"item-lists", "", "lists the orders of one item at a time", itemLists},
	{"no-orders", "", "has no order list", func(a *app) { a.drop("orders") }},
	{"named-seats", "", "gives each order a named seat", func(a *app) { sellSeats(a, counter()) }},
	{"shared-server", "", "has old orders, and other people buy the given items during the run", sharedServer},
}

func minimalFile(a *app) { a.useFile(examples.MinimalFile) }

// oneForEachUser lets a user buy one unit of each item.
func oneForEachUser(a *app) {
	a.Limit = 1
	a.MaxCount = 1
	a.set("limit", "1")
	a.drop("max_count")
}

func ignoreOrderID(a *app) { a.edit("capture: {order: $.id}", "") }

func cartsHoldStock(a *app) {
	stock := a.Store
	a.refuseAtCart(func(cart server.Cart) bool { return stock.TakeStock(cart.Item, cart.Count) })
	a.Store = withTakeStock{a.Store, func(string, int) bool { return true }}
	refusals := counter()
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if errors.Is(err, server.ErrOverLimit) && refusals(cart.ID) == 1 {
			stock.AddStock(cart.Item, cart.Count)
		}
		return order, err
	})
}

func oneAttempt(a *app) {
	oneForEachUser(a)
	attempts := counter()
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		if attempts(userItem(cart.User, cart.Item)) > 1 {
			return server.Order{}, server.ErrOverLimit
		}
		time.Sleep(reference.RoundTrip)
		return a.Checkout(cart)
	})
}

func replayRefused(a *app) {
	successes := counter()
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if err == nil && successes(cart.ID) > 1 {
			return server.Order{}, server.Error{Status: http.StatusConflict, Code: "already_ordered"}
		}
		return order, err
	})
	a.addMatch("rejected: {$.error: already_ordered}")
}

// queued keeps one job for each user and item. All the user's checkouts share its result.
func queued(a *app) {
	type result struct {
		State string `json:"state"`
		ID    int64  `json:"id,omitempty"`
	}
	oneForEachUser(a)
	attempts := counter()
	var results reference.SyncMap[string, result]
	onCheckout(a, func(cart server.Cart) (result, error) {
		if key := userItem(cart.User, cart.Item); attempts(key) == 1 {
			time.AfterFunc(queueDelay, func() {
				if order, err := a.Checkout(cart); err != nil {
					results.Set(key, result{State: err.Error()})
				} else {
					results.Set(key, result{"ordered", order.ID})
				}
			})
		}
		return result{State: "queued"}, nil
	})
	a.mux.Handle("GET /results/{item}", asUser(a, func(r *http.Request, user string) (result, error) {
		if done := results.Get(userItem(user, r.PathValue("item"))); done.State != "" {
			return done, nil
		}
		return result{State: "queued"}, nil
	}))
	a.edit(checkoutOutcomes, "    pending: {$.state: queued}\n")
	a.set("poll", `
  get: /results/{{item.id}}
  every: 20ms
  pending: {$.state: queued}
  sold_out: {$.state: sold_out}
  ok: {$.state: ordered}
  capture: {order: $.id}`)
}

func soldOutStatus(status int) func(*app) {
	return func(a *app) {
		onCheckout(a, func(cart server.Cart) (server.Order, error) {
			order, err := a.Checkout(cart)
			if errors.Is(err, server.ErrSoldOut) {
				err = server.Error{Status: status, Code: server.ErrSoldOut.Code}
			}
			return order, err
		})
		a.edit("sold_out: {status: 409", fmt.Sprint("sold_out: {status: ", status))
	}
}

func errorAfterOrder(a *app) {
	successes := counter()
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		order, err := a.Checkout(cart)
		if err == nil && successes(cart.Item)%faultPeriod == 0 {
			err = errors.New("the confirmation mail failed")
		}
		return order, err
	})
}

// window counts requests for a rate limit.
type window struct {
	mu    sync.Mutex
	start time.Time
	count int
}

// allow reports whether a request is among the first few in 50 ms.
func (w *window) allow(limit int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.start) > 50*time.Millisecond {
		w.start = time.Now()
		w.count = 0
	}
	w.count++
	return w.count <= limit
}

func rateLimit429(a *app) {
	var windows table[window]
	a.wrap(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if user, _ := a.User(r); isCheckout(r) && !windows.at(user).allow(5) {
			w.Header().Set("Retry-After", "1")
			server.Refuse(w, server.Error{Status: http.StatusTooManyRequests, Code: "slow_down"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func rateLimit200(a *app) {
	var all window
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		if !all.allow(20) {
			return server.Order{}, server.Error{Status: http.StatusOK, Code: "slow_down"}
		}
		return a.Checkout(cart)
	})
	a.addMatch("busy: {$.error: slow_down}")
}

func bigIDs(a *app) {
	next := a.Store
	a.Store = withOrderID{next, func() int64 { return 1<<62 + next.NextOrderID() }}
}

func sharedServer(a *app) {
	items := []string{"sneakers", "shirt", "mug"}
	// The old orders fill more than a page, and some belong to the judge's own users.
	for n := range server.PageSize * 3 / 2 {
		item := items[n%len(items)]
		a.Store.AddStock(item, 1)
		_, _ = a.buy(fmt.Sprint([]string{"buyer", "customer"}[n%2], n+1), item, 1) // cannot be refused
	}
	var checkouts atomic.Int64
	onCheckout(a, func(cart server.Cart) (server.Order, error) {
		if n := checkouts.Add(1); n%faultPeriod == 0 {
			_, _ = a.buy(fmt.Sprint("visitor", n), cart.Item, 1) // may find it sold out
		}
		return a.Checkout(cart)
	})
	a.drop("new_item")
	a.set("items", "[{id: sneakers}, {id: shirt}, {id: mug}]")
}

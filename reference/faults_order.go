package reference

import (
	"crypto/rand"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/history"
)

// orderFaults are the faults in orders and order lists, for any scenario.
var orderFaults = []Mode{
	{Name: "double-order", Rule: "double-order", Wrap: doubleOrder(func(string) string { return rand.Text() }),
		Description: "looks for an earlier order, then accepts the new one in a separate step"},
	{Name: "double-order-one-id", Rule: "double-order", Wrap: doubleOrder(func(first string) string { return first }),
		Description: "does the same, and gives all of a user's orders one id"},
	{Name: "ordered-key-expires", Rule: "double-order", Wrap: OnReplyWith(orderedKeyExpires),
		Description: "forgets after 2 s that a user has ordered"},
	{Name: "own-order-hidden", Rule: "lost-order", Wrap: OnReply(ownOrderHidden),
		Description: "never shows one user in 500 their own order"},
	{Name: "lost-order", Rule: "lost-order", Wrap: OnReplyWith(lostRarely),
		Description: "leaves one order in 1,500 out of the administrator's list"},
	{Name: "lost-in-burst", Rule: "lost-order", Wrap: OnReplyWith(lostInBurst),
		Description: "lists orders through a queue of 64 that drops orders when it is full"},
	{Name: "lost-on-one-node", Rule: "lost-order", Wrap: OnReplyWith(lostOnOneNode),
		Description: "under load, the first node does not list the orders that it accepts"},
	{Name: "phantom-order", Rule: "phantom-order", Wrap: onSomeOrders(rareOrderTrigger, func(c *Call) { c.Refuse(ErrOverLimit) }),
		Description: "stores one order in 1,500, then refuses it as a repeat"},
	{Name: "wrong-total", Rule: "wrong-order", Wrap: OnReplyWith(wrongTotal),
		Description: "doubles the total of one order in 1,500"},
	{Name: "counter-ids", Rule: "duplicate-id", NeedsNodes: true, Wrap: OnReplyWith(counterIDs),
		Description: "numbers orders with a counter on each node"},
	{Name: "broken-list", Rule: "no-audit", Wrap: OnReplyWith(brokenList),
		Description: "fails to send the administrator's list once it holds 500 orders"},
	{Name: "plain-refusal", Rule: "api", Wrap: OnReply(plainRefusal),
		Description: "refuses a malformed order in plain text"},
	{Name: "english-messages", Rule: "wrong-message", Wrap: OnReply(func(c *Call) { setRefusalMessage(c, "the request was refused") }),
		Description: "gives each refusal the right code and an English message"},
	{Name: "crash-on-empty-order", Rule: "crash", Wrap: OnReply(crashOnEmptyOrder),
		Description: "exits when an order has an empty body"},
	{Name: "crash-in-rush", Rule: "crash", Wrap: onSomeOrders(rareOrderTrigger, (*Call).Crash),
		Description: "exits at its 300th order"},
	{Name: "hostile-text", Rule: "wrong-message", Wrap: OnReplyWith(hostileText),
		Description: "puts markup, terminal codes and shell syntax in refusals and in repeated order ids"},
}

// doubleOrder accepts a user's concurrent orders. nextID is given the id of the first, and returns that of another.
func doubleOrder(nextID func(first string) string) Middleware {
	return func(env *Env, next Handler) Handler {
		var replies SyncMap[int32, string] // to each user's first order
		var storing sync.Mutex
		return func(c *Call) {
			if c.Kind != history.Order {
				next(c)
				return
			}
			user := env.UserOf(c.Token)
			looksFirst := replies.Get(user) == ""
			time.Sleep(2 * RoundTrip)
			storing.Lock()
			defer storing.Unlock()
			next(c)
			if c.Succeeded() {
				replies.Set(user, string(c.Reply))
			} else if first := replies.Get(user); looksFirst && first != "" && c.Refusal == ErrOverLimit {
				c.Succeed()
				c.Write(first)
				Rewrite(c, func(order Object) { Set(order, "id", nextID(Get[string](order, "id"))) })
			}
		}
	}
}

func orderedKeyExpires(*Env) Handler {
	const lifetime = 2 * time.Second
	var placed SyncMap[int32, time.Time]
	return func(c *Call) {
		if c.Refusal == ErrOverLimit && time.Since(placed.Get(c.User)) > lifetime && !placed.Get(c.User).IsZero() {
			c.Succeed()
			c.Write(`{"id":"` + rand.Text() + `"}`)
		}
		if c.SucceededAt(history.Order) {
			placed.Set(c.User, time.Now())
		}
	}
}

func ownOrderHidden(c *Call) {
	if c.SucceededAt(history.ListOwn) && c.User%500 == 499 {
		c.Reply = append(c.Reply[:0], "[]"...)
	}
}

// loseOrders hides from the administrator's list the orders that pick accepts when they are placed.
func loseOrders(pick func(c *Call) bool) Handler {
	var lost SyncMap[int32, bool]
	return func(c *Call) {
		if c.SucceededAt(history.Order) && pick(c) {
			lost.Set(c.User, true)
		}
		hideOrders(c, lost.Get)
	}
}

func lostRarely(*Env) Handler {
	due := rareOrderTrigger()
	return loseOrders(func(*Call) bool { return due() })
}

func lostInBurst(*Env) Handler {
	const capacity, wait = 64, 10 * RoundTrip
	var queued atomic.Int64
	return loseOrders(func(*Call) bool {
		defer queued.Add(-1)
		if queued.Add(1) > capacity {
			return true
		}
		time.Sleep(wait)
		return false
	})
}

func lostOnOneNode(env *Env) Handler {
	return loseOrders(func(c *Call) bool { return c.Node == FaultyNode && env.UnderLoad() })
}

// onSomeOrders passes a successful order to change whenever a trigger from newTrigger fires.
func onSomeOrders(newTrigger func() func() bool, change Handler) Middleware {
	return OnReplyWith(func(*Env) Handler {
		due := newTrigger()
		return func(c *Call) {
			if c.SucceededAt(history.Order) && due() {
				change(c)
			}
		}
	})
}

func wrongTotal(*Env) Handler {
	due := rareOrderTrigger()
	var wrong SyncMap[int32, bool]
	return func(c *Call) {
		if c.SucceededAt(history.Order) && due() {
			wrong.Set(c.User, true)
		}
		RewriteOrders(c, func(order Object) {
			if wrong.Get(Get[int32](order, "user_id")) {
				Set(order, "total", 2*Get[int64](order, "total"))
			}
		})
	}
}

func counterIDs(*Env) Handler {
	var counters SyncMap[int, int]
	return renameOrders(func(c *Call, _ string) string {
		return strconv.Itoa(counters.Update(c.Node, func(n int) int { return n + 1 }))
	})
}

func brokenList(*Env) Handler {
	var orders atomic.Int64
	return func(c *Call) {
		if c.SucceededAt(history.Order) {
			orders.Add(1)
		} else if c.SucceededAt(history.ListAll) && orders.Load() >= 500 {
			c.Fail(http.StatusInternalServerError)
		}
	}
}

func plainRefusal(c *Call) {
	if c.Kind == history.Order && c.Refusal == ErrMalformedBody {
		c.Reply = append(c.Reply[:0], c.server.api.Refusal(history.MalformedBody).Message...)
		c.ContentType = plainType
	}
}

func setRefusalMessage(c *Call, message string) {
	if c.Refusal != 0 {
		Rewrite(c, func(body Object) { Set(body, "message", message) })
	}
}

func crashOnEmptyOrder(c *Call) {
	if c.Kind == history.Order && c.Refusal == ErrEmptyBody {
		c.Crash()
	}
}

// HostileText must be shown as plain text in a page, a terminal, a shell, a table or a spreadsheet.
const HostileText = "=1+1</script><img src=x onerror=alert(1)>]]>\x1b[2J\r\n::error::x|`id`$(id)'\"\\\u202e\x00"

func hostileText(*Env) Handler {
	rename := renameOrders(func(_ *Call, id string) string { return HostileText + id[:min(2, len(id))] })
	return func(c *Call) {
		rename(c)
		setRefusalMessage(c, HostileText)
	}
}

// rareOrderTrigger is like EveryNth(rarePeriod), but first fires at the 300th call, so that a small sale
// sees it.
func rareOrderTrigger() func() bool {
	var orders atomic.Int64
	return func() bool { return orders.Add(1)%rarePeriod == 300 }
}

package reference

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/wire"
)

// orderFaults are the faults of any sale's orders and lists.
var orderFaults = []Mode{
	{Name: "double-order", Rule: "double-order", Wrap: doubleOrder,
		Description: "looks for an earlier order, then stores the new one in a separate step"},
	{Name: "lost-order", Rule: "lost-order", Wrap: OnReplyWith(lostRarely),
		Description: "leaves one order in 1,500 out of the administrator's list"},
	{Name: "lost-in-burst", Rule: "lost-order", Wrap: OnReplyWith(lostInBurst),
		Description: "lists orders through a queue of 64 that drops what does not fit"},
	{Name: "lost-on-one-node", Rule: "lost-order", Wrap: OnReplyWith(lostOnOneNode),
		Description: "under load, the first node does not list the orders that it takes"},
	{Name: "phantom-order", Rule: "phantom-order", Wrap: OnReplyWith(phantomOrder),
		Description: "stores one order in 1,500, then takes it for an earlier one and refuses it"},
	{Name: "wrong-total", Rule: "wrong-order", Wrap: OnReplyWith(wrongTotal),
		Description: "doubles the total of one order in 1,500"},
	{Name: "counter-ids", Rule: "duplicate-id", NeedsNodes: true, Wrap: OnReplyWith(counterIDs),
		Description: "numbers orders with a counter on each node"},
	{Name: "broken-list", Rule: "no-audit", Wrap: OnReplyWith(brokenList),
		Description: "fails to send the administrator's list once it holds 500 orders"},
	{Name: "plain-refusal", Rule: "api", Wrap: OnReply(plainRefusal),
		Description: "refuses a malformed order in plain text"},
	{Name: "english-messages", Rule: "wrong-message", Wrap: OnReply(englishMessages),
		Description: "gives each refusal the right code and an English message"},
	{Name: "crash-on-empty-order", Rule: "crash", Wrap: OnReplyWith(crashOnEmptyOrder),
		Description: "exits when an order has an empty body"},
	{Name: "crash-in-rush", Rule: "crash", Wrap: OnReplyWith(crashInRush),
		Description: "exits at its 300th order"},
	{Name: "hostile-text", Rule: "wrong-message", Wrap: OnReplyWith(hostileText),
		Description: "puts markup, terminal codes and shell syntax in refusals and in repeated order ids"},
}

func doubleOrder(env *Env, next Handler) Handler {
	var replies SyncMap[int32, string] // to each user's first order
	var storing sync.Mutex
	return func(c *Call) {
		if c.Step != wire.Order {
			next(c)
			return
		}
		user := env.UserOf(c.Token)
		seemsFirst := replies.Get(user) == ""
		time.Sleep(2 * RoundTrip)
		storing.Lock()
		defer storing.Unlock()
		next(c)
		if c.Succeeded() {
			replies.Set(user, string(c.Reply))
		} else if first := replies.Get(user); seemsFirst && first != "" && c.Refusal == wire.OrderOutOfLimit {
			c.Succeed()
			c.Write(first)
		}
	}
}

// loseOrders hides the orders that it picks as they are placed.
func loseOrders(pick func(c *Call) bool) Handler {
	var lost SyncMap[int32, bool]
	return func(c *Call) {
		if c.SucceededAt(wire.Order) && pick(c) {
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

func phantomOrder(*Env) Handler {
	due := rareOrderTrigger()
	return func(c *Call) {
		if c.SucceededAt(wire.Order) && due() {
			c.Refuse(wire.OrderOutOfLimit)
		}
	}
}

func wrongTotal(*Env) Handler {
	due := rareOrderTrigger()
	var wrong SyncMap[int32, bool]
	return func(c *Call) {
		if c.SucceededAt(wire.Order) && due() {
			wrong.Set(c.User, true)
		}
		RewriteOrders(c, func(order *ListedOrder) {
			if wrong.Get(order.UserID) {
				order.Total *= 2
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
		if c.SucceededAt(wire.Order) {
			orders.Add(1)
		} else if c.SucceededAt(wire.Admin) && orders.Load() >= 500 {
			c.Fail(http.StatusInternalServerError)
		}
	}
}

func plainRefusal(c *Call) {
	if c.Step == wire.Order && c.Refusal == wire.MalformedJSON {
		c.Reply, c.ContentType = append(c.Reply[:0], c.Refusal.Message()...), plainType
	}
}

func englishMessages(c *Call) {
	if c.Refusal != 0 {
		Rewrite(c, func(body *map[string]string) { (*body)["message"] = "the request was refused" })
	}
}

func crashOnEmptyOrder(env *Env) Handler {
	return func(c *Call) {
		if c.Step == wire.Order && c.Refusal == wire.EmptyRequest {
			c.HangUp = true
			env.Crash()
		}
	}
}

func crashInRush(env *Env) Handler {
	due := rareOrderTrigger()
	return func(c *Call) {
		if c.SucceededAt(wire.Order) && due() {
			c.HangUp = true
			env.Crash()
		}
	}
}

// HostileText is text that must stay text in a page, a terminal, a shell, a table or a spreadsheet.
const HostileText = "=1+1</script><img src=x onerror=alert(1)>]]>\x1b[2J\r\n::error::x|`id`$(id)'\"\\\u202e\x00"

func hostileText(*Env) Handler {
	rename := renameOrders(func(_ *Call, id string) string { return HostileText + id[:min(2, len(id))] })
	return func(c *Call) {
		rename(c)
		if c.Refusal != 0 {
			Rewrite(c, func(body *map[string]string) { (*body)["message"] = HostileText })
		}
	}
}

// rareOrderTrigger is Every(Rarely), but first true at the 300th order, so that a small sale sees it too.
func rareOrderTrigger() func() bool {
	var orders atomic.Int64
	return func() bool { return orders.Add(1)%rarePeriod == 300 }
}

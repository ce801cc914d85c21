package reference

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"flashjudge/internal/wire"
)

// quirks are the lawful modes of any sale. Those that change the form of a reply come last, so
// that they wrap the others.
var quirks = []Mode{
	{Name: "lagging-list", Wrap: OnReplyWith(laggingList),
		Description: "lists an order for the administrator a second after it is placed"},
	{Name: "slow-list", Wrap: OnReply(slowList),
		Description: "takes a second to send the administrator's list"},
	{Name: "hang-up", Wrap: afterStoring(func(c *Call) { c.HangUp = true }),
		Description: "stores one order in 25 and closes the connection without a reply"},
	{Name: "error-after-storing", Wrap: afterStoring(func(c *Call) { c.Fail(http.StatusInternalServerError) }),
		Description: "stores one order in 25 and answers 500"},
	{Name: "error-before-storing", Wrap: beforeStoring(func(Handler, *Call) {}),
		Description: "answers one order in 25 with 504 and does not store it"},
	{Name: "late-order", Wrap: beforeStoring(storeLater),
		Description: "answers one order in 25 with 504 and stores it a moment later"},
	{Name: "whole-requests", Wrap: wholeRequests,
		Description: "refuses a body that does not arrive in one piece with its headers"},
	{Name: "close-idle", Wrap: closeIdle,
		Description: "closes a connection that is idle for 100 ms"},
	{Name: "no-keep-alive", Wrap: OnReply(func(c *Call) { c.CloseAfter = true }),
		Description: "closes the connection after every reply"},
	{Name: "odd-ids", Wrap: OnReplyWith(hostileIDs),
		Description: "gives orders unique ids that hold markup, terminal codes and shell syntax"},
	{Name: "null-list", Wrap: emptyListAs("null"), Description: "sends an empty list as null"},
	{Name: "object-list", Wrap: emptyListAs("{}"), Description: "sends an empty list as {}"},
	{Name: "odd-json", Wrap: OnReply(reformatJSON),
		Description: "indents its JSON, sorts the keys, and adds a key to every success"},
	{Name: "plain-text", Wrap: OnReply(plainText), Description: "labels JSON as text/plain"},
	{Name: "chunked", Wrap: OnReply(func(c *Call) { c.Chunked = true }), Description: "sends every body in chunks"},
}

const (
	plainType   = "text/plain; charset=utf-8"
	quirkPeriod = 25 // the period, in orders, of the habits that leave an outcome unknown
)

func laggingList(*Env) Handler {
	var placed SyncMap[int32, time.Time]
	return func(c *Call) {
		if c.SucceededAt(wire.Order) {
			placed.Set(c.User, time.Now())
		}
		hideOrders(c, func(user int32) bool { return time.Since(placed.Get(user)) < Lag })
	}
}

func slowList(c *Call) {
	if c.SucceededAt(wire.Admin) {
		time.Sleep(Lag)
	}
}

func afterStoring(spoil Handler) func(*Env, Handler) Handler {
	return OnReplyWith(func(*Env) Handler {
		due := EveryNth(quirkPeriod)
		return func(c *Call) {
			if c.SucceededAt(wire.Order) && due() {
				spoil(c)
			}
		}
	})
}

func beforeStoring(then func(next Handler, c *Call)) func(*Env, Handler) Handler {
	return func(_ *Env, next Handler) Handler {
		due := EveryNth(quirkPeriod)
		return func(c *Call) {
			if c.Step != wire.Order || !due() {
				next(c)
				return
			}
			then(next, c)
			c.Fail(http.StatusGatewayTimeout)
		}
	}
}

func storeLater(next Handler, c *Call) {
	later := &Call{Step: c.Step, Node: c.Node, Token: bytes.Clone(c.Token), Body: bytes.Clone(c.Body)}
	later.Succeed()
	time.AfterFunc(Lag/10, func() { next(later) })
}

// wholeRequests does what a handler does that reads its body with a single read.
func wholeRequests(_ *Env, next Handler) Handler {
	return func(c *Call) {
		if c.Fragmented && len(c.Body) > 0 {
			c.Body = c.Body[:len(c.Body)-1]
		}
		next(c)
	}
}

func closeIdle(env *Env, next Handler) Handler {
	env.server.idleTimeout = Lag / 10
	return next
}

func hostileIDs(*Env) Handler {
	return renameOrders(func(_ *Call, id string) string { return HostileText + id })
}

func emptyListAs(text string) func(*Env, Handler) Handler {
	return OnReply(func(c *Call) {
		if c.ContentType == jsonType && string(c.Reply) == "[]" {
			c.Reply = append(c.Reply[:0], text...)
		}
	})
}

func reformatJSON(c *Call) {
	if c.ContentType != jsonType {
		return
	}
	type object = map[string]json.RawMessage // encoding/json sorts a map's keys
	extend := func(o *object) {
		if *o != nil && c.Succeeded() { // a refusal has exactly two keys
			(*o)["extra"] = json.RawMessage(`{"id":[1.5,null,"]}"]}`)
		}
	}
	Rewrite(c, extend)
	Rewrite(c, func(list *[]object) {
		for i := range *list {
			extend(&(*list)[i])
		}
	})
	var out bytes.Buffer
	if json.Indent(&out, c.Reply, " ", "\t") == nil {
		c.Reply = append(append(append(c.Reply[:0], "\r\n "...), out.Bytes()...), '\n')
	}
}

func plainText(c *Call) {
	if c.ContentType == jsonType {
		c.ContentType = plainType
	}
}

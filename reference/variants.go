package reference

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"flashjudge/history"
)

// variants are the valid variants of any scenario. Those that change a reply's format come last, so that
// they wrap the others.
var variants = []Mode{
	{Name: "lagging-list", Wrap: OnReplyWith(laggingList),
		Description: "lists an order for the administrator a second after it is placed"},
	{Name: "slow-list", Wrap: OnReply(slowList),
		Description: "takes a second to send the administrator's list"},
	{Name: "hang-up", Wrap: onSomeOrders(unknownOutcomeTrigger, func(c *Call) { c.HangUp = true }),
		Description: "stores one order in 25 and closes the connection without a reply"},
	{Name: "error-after-storing", Wrap: onSomeOrders(unknownOutcomeTrigger, func(c *Call) { c.Fail(http.StatusInternalServerError) }),
		Description: "stores one order in 25 and answers 500"},
	{Name: "error-before-storing", Wrap: beforeStoring(func(Handler, *Call) {}),
		Description: "answers one order in 25 with 504 and does not store it"},
	{Name: "late-order", Wrap: beforeStoring(storeLater),
		Description: "answers one order in 25 with 504 and stores it a moment later"},
	{Name: "whole-requests", Wrap: wholeRequests,
		Description: "refuses a request whose body does not arrive together with its headers"},
	{Name: "close-idle", Wrap: closeIdle,
		Description: "closes a connection that is idle for 100 ms"},
	{Name: "no-keep-alive", Wrap: OnReply(func(c *Call) { c.CloseAfter = true }),
		Description: "closes the connection after every reply"},
	{Name: "odd-ids", Wrap: OnReplyWith(hostileIDs),
		Description: "gives orders unique ids that contain markup, terminal codes and shell syntax"},
	{Name: "null-list", Wrap: emptyListAs("null"), Description: "sends an empty list as null"},
	{Name: "object-list", Wrap: emptyListAs("{}"), Description: "sends an empty list as {}"},
	{Name: "odd-json", Wrap: OnReply(reformatJSON),
		Description: "indents its JSON, sorts the keys, and adds a key to every success"},
	{Name: "plain-text", Wrap: OnReply(plainText), Description: "labels JSON as text/plain"},
	{Name: "chunked", Wrap: OnReply(func(c *Call) { c.Chunked = true }), Description: "sends every body in chunks"},
}

const plainType = "text/plain; charset=utf-8"

func laggingList(*Env) Handler {
	var placed SyncMap[int32, time.Time]
	return func(c *Call) {
		if c.SucceededAt(history.Order) {
			placed.Set(c.User, time.Now())
		}
		hideOrders(c, func(user int32) bool { return time.Since(placed.Get(user)) < Lag })
	}
}

func slowList(c *Call) {
	if c.SucceededAt(history.ListAll) {
		time.Sleep(Lag)
	}
}

// unknownOutcomeTrigger picks the orders whose outcome a variant hides from the client.
func unknownOutcomeTrigger() func() bool { return EveryNth(25) }

func beforeStoring(then func(next Handler, c *Call)) Middleware {
	return func(_ *Env, next Handler) Handler {
		due := unknownOutcomeTrigger()
		return func(c *Call) {
			if c.Kind != history.Order || !due() {
				next(c)
				return
			}
			then(next, c)
			c.Fail(http.StatusGatewayTimeout)
		}
	}
}

func storeLater(next Handler, c *Call) {
	later := &Call{Step: c.Step, Kind: c.Kind, Node: c.Node, server: c.server, Token: bytes.Clone(c.Token), Body: bytes.Clone(c.Body)}
	later.Succeed()
	time.AfterFunc(Lag/10, func() { next(later) })
}

// wholeRequests imitates a server that reads the body with a single read, and so may get only part of it.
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

func emptyListAs(text string) Middleware {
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
	extend := func(o Object) { // encoding the object sorts its keys
		if c.Succeeded() { // a refusal must have exactly two keys
			o["extra"] = json.RawMessage(`{"id":[1.5,null,"]}"]}`)
		}
	}
	Rewrite(c, extend)
	Rewrite(c, func(list []Object) {
		for _, o := range list {
			extend(o)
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

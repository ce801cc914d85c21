package apifile

import (
	"testing"

	"flashjudge/api"
	"flashjudge/engine"
)

func TestWhenAnotherBuyersCancellationCanBeTried(t *testing.T) {
	const (
		start     = "items: [{id: 1, stock: 5}]\nadmin: {post: /staff, capture: {staff: $.token}}\nbuy: {post: /buy, ok: {status: 200}, capture: {order: $.id}}\n"
		ownLogin  = "login: {post: /login, json: {name: 'u{{n}}'}, capture: {token: $.token}}\nheaders: {X-Token: '{{token}}'}\n"
		oneLogin  = "login: {post: /login, json: {name: demo}, capture: {token: $.token}}\nheaders: {X-Token: '{{token}}'}\n"
		ownCancel = "cancel: {post: '/cancel/{{order}}', ok: {status: 200}}"
	)
	for text, want := range map[string]bool{
		ownLogin + ownCancel: true,
		"cancel: {post: '/cancel/{{order}}?user={{n}}', ok: {status: 200}}": true,
		ownCancel:            false,
		oneLogin + ownCancel: false,
		"headers: {Idempotency-Key: '{{key}}'}\n" + ownCancel:                                                false,
		ownLogin + "cancel: {post: /cancel, ok: {status: 200}}":                                              false,
		ownLogin + "cancel: {post: '/cancel/{{order}}', headers: {X-Staff: '{{staff}}'}, ok: {status: 200}}": false,
		ownLogin + "cancel: {post: '/cancel/{{order}}', headers: {X-Api-Key: abc}, ok: {status: 200}}":       false,
	} {
		d := parse(t, start+text).NewDriver()
		var sessions [2]*Session
		for i, reply := range []string{`{"token":"first","id":1}`, `{"token":"second","id":2}`} {
			sessions[i] = d.SessionOf(int32(i + 1))
			for _, step := range append(d.Login, d.Buy...) {
				call := api.Call{Step: step, Count: 1}
				sessions[i].Request(&call, new(engine.Request))
				sessions[i].Result(&call, replyOf(200, reply))
			}
		}
		if got := d.CancelNamesOrder() && !d.CancelMayBeStaffs() && sessions[0].IsAnotherBuyer(sessions[1]); got != want {
			t.Errorf("got %v for\n%s", got, text)
		}
	}
}

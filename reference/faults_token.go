package reference

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"flashjudge/dataset"
	"flashjudge/history"
)

// tokenFaults are the faults in logins and access checks, for any scenario.
var tokenFaults = []Mode{
	{Name: "open-list", Rule: "access", Wrap: runAsAdmin(listForAnyUser),
		Description: "shows all orders to any user"},
	{Name: "list-after-401", Rule: "access", Wrap: listAfterRefusal,
		Description: "refuses a buyer the list of all orders, and then sends it after the refusal's body"},
	{Name: "empty-password", Rule: "access", Wrap: emptyPassword,
		Description: "lets any user log in with an empty password"},
	{Name: "unsigned-token", Rule: "access", Wrap: unsignedToken,
		Description: "its tokens are the user's id and a random word, in base64 and with no signature"},
	{Name: "unchecked-token", Rule: "access", Wrap: runAsAdmin(browseOnOneNode),
		Description: "the first node lists the items on sale without checking the token"},
	{Name: "unchecked-under-load", Rule: "access", Wrap: uncheckedUnderLoad,
		Description: "skips its token and owner checks under load"},
	{Name: "forgotten-token", Rule: "false-refusal", Wrap: forgottenToken,
		Description: "under load, refuses a valid token once in 200 requests"},
	{Name: "shared-token", Rule: "duplicate-id", Wrap: OnReplyWith(sharedToken),
		Description: "gives one login in 1,500 the token of the previous login"},
	{Name: "garbled-login", Rule: "api", Wrap: OnReplyWith(garbledLogin),
		Description: "answers one login in 1,500 with the wrong user_id"},
	{Name: "short-token", Rule: "weak-token", Wrap: shortToken,
		Description: "gives the administrator a token of two characters"},
	{Name: "counter-token", Rule: "weak-token", Wrap: counterToken,
		Description: "makes tokens from a counter"},
}

// runAsAdmin runs the calls that pick accepts with the administrator's token.
func runAsAdmin(pick func(env *Env, c *Call) bool) Middleware {
	return func(env *Env, next Handler) Handler {
		return func(c *Call) {
			if pick(env, c) {
				c.Token = env.AppendToken(nil, dataset.AdminID)
			}
			next(c)
		}
	}
}

func listForAnyUser(env *Env, c *Call) bool {
	return c.Kind == history.ListAll && env.UserOf(c.Token) != 0
}

func listAfterRefusal(env *Env, next Handler) Handler {
	return func(c *Call) {
		next(c)
		if c.Kind == history.ListAll && c.Refusal != 0 {
			c.Token = env.AppendToken(nil, dataset.AdminID)
			next(c) // it appends to the reply
		}
	}
}

func emptyPassword(env *Env, next Handler) Handler {
	passwords := map[string]string{}
	for _, user := range env.Data.Users {
		passwords[user.Name] = user.Password
	}
	return func(c *Call) {
		var body Object
		if c.Kind == history.Login && json.Unmarshal(c.Body, &body) == nil && string(body["password"]) == `""` {
			Set(body, "password", passwords[Get[string](body, "username")])
			c.Body = encode(body)
		}
		next(c)
	}
}

// unsignedToken refuses a token whose word is damaged, so that only a careful edit gets through.
func unsignedToken(env *Env, next Handler) Handler {
	const wordLength = 26
	issue := onLogin(func(reply Object) {
		text := fmt.Appendf(nil, "%d:%s.", Get[int32](reply, "user_id"), rand.Text()[:wordLength])
		Set(reply, "access_token", base64.URLEncoding.EncodeToString(text))
	})
	return func(c *Call) {
		decoded, _ := base64.URLEncoding.DecodeString(string(c.Token))
		id, word, _ := strings.Cut(string(decoded), ":")
		c.Token = nil
		if user, err := strconv.ParseInt(id, 10, 32); err == nil && len(word) == wordLength+1 && word[wordLength] == '.' {
			c.Token = env.AppendToken(nil, int32(user))
		}
		next(c)
		issue(c)
	}
}

func browseOnOneNode(_ *Env, c *Call) bool {
	return c.Node == FaultyNode && c.Step == c.server.api.Step(history.Browse)
}

func uncheckedUnderLoad(env *Env, next Handler) Handler {
	next = runAsAdmin(func(env *Env, c *Call) bool { return env.UnderLoad() && env.UserOf(c.Token) == 0 })(env, next)
	return func(c *Call) {
		next(c)
		if c.Refusal == ErrNotOwner && c.Kind != history.Order && env.UnderLoad() {
			c.Succeed()
		}
	}
}

func forgottenToken(env *Env, next Handler) Handler {
	due := EveryNth(200)
	return func(c *Call) {
		if c.Kind != history.Login && c.Kind != history.ListAll && env.UnderLoad() && due() {
			c.Token = nil
		}
		next(c)
	}
}

// onLogin passes each successful login's reply to change.
func onLogin(change func(reply Object)) Handler {
	return func(c *Call) {
		if c.SucceededAt(history.Login) {
			Rewrite(c, change)
		}
	}
}

func sharedToken(*Env) Handler {
	due := EveryNth(rarePeriod)
	var last atomic.Pointer[json.RawMessage]
	return onLogin(func(reply Object) {
		previous := last.Swap(new(reply["access_token"]))
		if due() {
			reply["access_token"] = *previous
		}
	})
}

func garbledLogin(*Env) Handler {
	due := EveryNth(rarePeriod)
	return onLogin(func(reply Object) {
		if due() {
			Set(reply, "user_id", Get[int32](reply, "user_id")+1)
		}
	})
}

// renameTokens replaces each token with the one that name returns, and accepts the replacements.
func renameTokens(next Handler, name func(reply Object) string) Handler {
	var signed SyncMap[string, string]
	rename := onLogin(func(reply Object) {
		token := name(reply)
		signed.Set(token, Get[string](reply, "access_token"))
		Set(reply, "access_token", token)
	})
	return func(c *Call) {
		c.Token = []byte(cmp.Or(signed.Get(string(c.Token)), string(c.Token)))
		next(c)
		rename(c)
	}
}

func shortToken(_ *Env, next Handler) Handler {
	return renameTokens(next, func(reply Object) string {
		if Get[int32](reply, "user_id") == dataset.AdminID {
			return "Qz"
		}
		return Get[string](reply, "access_token")
	})
}

func counterToken(_ *Env, next Handler) Handler {
	var logins atomic.Int64
	return renameTokens(next, func(Object) string {
		return fmt.Sprintf("session-%024d", 7_340_000_000+logins.Add(1))
	})
}

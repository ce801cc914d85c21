package reference

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"flashjudge/dataset"
	"flashjudge/internal/wire"
)

// tokenFaults are the faults of any sale's logins and access checks.
var tokenFaults = []Mode{
	{Name: "open-list", Rule: "access", Wrap: runAsAdmin(listForAnyUser),
		Description: "shows all orders to any user"},
	{Name: "unchecked-token", Rule: "access", Wrap: runAsAdmin(browseOnOneNode),
		Description: "the first node lists the goods without checking the token"},
	{Name: "unchecked-under-load", Rule: "access", Wrap: uncheckedUnderLoad,
		Description: "drops its token and owner checks under load"},
	{Name: "forgotten-token", Rule: "false-refusal", Wrap: forgottenToken,
		Description: "under load, refuses a valid token once in 200 requests"},
	{Name: "shared-token", Rule: "duplicate-id", Wrap: OnReplyWith(sharedToken),
		Description: "gives one login in 1,500 the token of the login before"},
	{Name: "garbled-login", Rule: "api", Wrap: OnReplyWith(garbledLogin),
		Description: "answers one login in 1,500 with the wrong user_id"},
	{Name: "short-token", Rule: "weak-token", Wrap: shortToken,
		Description: "gives the administrator a token of two characters"},
	{Name: "counter-token", Rule: "weak-token", Wrap: counterToken,
		Description: "makes tokens from a counter"},
}

// runAsAdmin runs the calls that it picks with the administrator's token.
func runAsAdmin(pick func(env *Env, c *Call) bool) func(*Env, Handler) Handler {
	return func(env *Env, next Handler) Handler {
		return func(c *Call) {
			if pick(env, c) {
				c.Token = env.AppendToken(nil, dataset.AdminID)
			}
			next(c)
		}
	}
}

func listForAnyUser(env *Env, c *Call) bool { return c.Step == wire.Admin && env.UserOf(c.Token) != 0 }

func browseOnOneNode(_ *Env, c *Call) bool {
	return c.Node == FaultyNode && (c.Step == wire.Foods || c.Step == wire.Areas)
}

func uncheckedUnderLoad(env *Env, next Handler) Handler {
	next = runAsAdmin(func(env *Env, c *Call) bool { return env.UnderLoad() && env.UserOf(c.Token) == 0 })(env, next)
	return func(c *Call) {
		next(c)
		stranger := c.Refusal == wire.NotYourCart || c.Refusal == wire.NotYourHold
		if stranger && c.Step != wire.Order && env.UnderLoad() {
			c.Succeed()
		}
	}
}

func forgottenToken(env *Env, next Handler) Handler {
	due := EveryNth(200)
	return func(c *Call) {
		if c.Step != wire.Login && c.Step != wire.Admin && env.UnderLoad() && due() {
			c.Token = nil
		}
		next(c)
	}
}

// onLogin lets change see each successful login.
func onLogin(change func(reply *loginReply)) Handler {
	return func(c *Call) {
		if c.SucceededAt(wire.Login) {
			Rewrite(c, change)
		}
	}
}

func sharedToken(*Env) Handler {
	due := EveryNth(rarePeriod)
	var last atomic.Pointer[string]
	return onLogin(func(reply *loginReply) {
		if before := last.Swap(new(reply.Token)); due() {
			reply.Token = *before
		}
	})
}

func garbledLogin(*Env) Handler {
	due := EveryNth(rarePeriod)
	return onLogin(func(reply *loginReply) {
		if due() {
			reply.UserID++
		}
	})
}

// renameTokens hands out the tokens that name returns, and honours them.
func renameTokens(next Handler, name func(reply *loginReply) string) Handler {
	var signed SyncMap[string, string]
	rename := onLogin(func(reply *loginReply) {
		token := name(reply)
		signed.Set(token, reply.Token)
		reply.Token = token
	})
	return func(c *Call) {
		c.Token = []byte(cmp.Or(signed.Get(string(c.Token)), string(c.Token)))
		next(c)
		rename(c)
	}
}

func shortToken(_ *Env, next Handler) Handler {
	return renameTokens(next, func(reply *loginReply) string {
		if reply.UserID == dataset.AdminID {
			return "Qz"
		}
		return reply.Token
	})
}

func counterToken(_ *Env, next Handler) Handler {
	var logins atomic.Int64
	return renameTokens(next, func(*loginReply) string {
		return fmt.Sprintf("session-%024d", 7_340_000_000+logins.Add(1))
	})
}

package shop

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// accessFaults are the faults in logins, tokens and what replies show.
var accessFaults = []Mode{
	{"empty-password", "access", "lets a user log in with an empty password", emptyPassword},
	{"unsigned-token", "access", "uses the user's name in base64 as the token", withChanges(unsignedToken)},
	{"list-after-401", "access", "refuses a stranger the list of all orders, and then sends it after the refusal's body", listAfterRefusal},
	{"refusal-shows-orders", "access", "sends the first orders after the body of a \"sold out\"", refusalShowsOrders},
}

// lateFaults show only when a user comes back.
var lateFaults = []Mode{
	{"replay-key-expires", "double-order", "forgets after 2 s that a cart was ordered", replayKeyExpires},
	{"limit-key-expires", "over-limit", "forgets after 2 s what a user has bought", limitKeyExpires},
}

type credentials struct{ Name, Password string }

// onLogin replaces the login. It returns a token.
func (a *app) onLogin(login func(credentials) (string, error)) {
	a.mux.Handle("POST /login", server.JSON(func(r *http.Request) (map[string]string, error) {
		var body credentials
		if err := server.Decode(r, &body); err != nil {
			return nil, err
		}
		token, err := login(body)
		return map[string]string{"token": token}, err
	}))
}

func emptyPassword(a *app) {
	var passwords reference.SyncMap[string, string]
	a.onLogin(func(c credentials) (string, error) {
		if c.Password == "" {
			c.Password = passwords.Get(c.Name)
		}
		token, err := a.Login(c.Name, c.Password)
		if err == nil {
			passwords.Set(c.Name, c.Password)
		}
		return token, err
	})
}

func unsignedToken(a *app) {
	var sessions reference.SyncMap[string, string] // the shop's own token for each
	a.onLogin(func(c credentials) (string, error) {
		session, err := a.Login(c.Name, c.Password)
		token := base64.StdEncoding.EncodeToString([]byte(`{"user":"` + c.Name + `"}`))
		if err == nil {
			sessions.Set(token, session)
		}
		return token, err
	})
	a.wrap(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Set("Authorization", sessions.Get(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
		next.ServeHTTP(w, r)
	})
}

func listAfterRefusal(a *app) {
	routes := a.Handler()
	a.mux.HandleFunc(ordersRoute, func(w http.ResponseWriter, r *http.Request) {
		routes.ServeHTTP(w, r)
		if _, err := a.User(r); err != nil {
			_ = json.NewEncoder(w).Encode(a.Store.Orders(0, server.PageSize)) // fails only if the client has gone
		}
	})
}

func refusalShowsOrders(a *app) {
	routes := a.Handler()
	a.mux.HandleFunc(checkoutRoute, func(w http.ResponseWriter, r *http.Request) {
		cart, err := a.OwnCart(r)
		if err == nil {
			_, err = a.Checkout(cart)
		}
		if !errors.Is(err, server.ErrSoldOut) {
			routes.ServeHTTP(w, r) // a checkout can be repeated
			return
		}
		server.Refuse(w, err)
		_ = json.NewEncoder(w).Encode(a.Store.Orders(0, 3)) // fails only if the client has gone
	})
	a.edit("sold_out: {status: 409, $.error: sold_out}", "sold_out: {status: 409, body: sold_out}")
}

// keyLifetime is how long the faults that forget remember.
const keyLifetime = 2 * time.Second

// forgetAfterKeyLifetime returns a function that reports whether the latest order with a key is older than that.
func (a *app) forgetAfterKeyLifetime(keyOf func(server.Order) string) (isForgotten func(key string) bool) {
	var placed reference.SyncMap[string, time.Time]
	a.afterOrder(func(order server.Order) { placed.Set(keyOf(order), time.Now()) })
	return func(key string) bool { return time.Since(placed.Get(key)) > keyLifetime }
}

func replayKeyExpires(a *app) {
	isForgotten := a.forgetAfterKeyLifetime(func(order server.Order) string { return order.Cart })
	next := a.Store
	a.Store = withOrderOf{next, func(cart string) (server.Order, bool) {
		order, ok := next.OrderOf(cart)
		return order, ok && !isForgotten(cart)
	}}
}

type forgetfulLimit struct {
	server.Store
	isForgotten func(key string) bool
}

func (s forgetfulLimit) Bought(user, item string) int {
	if s.isForgotten(userItem(user, item)) {
		return 0
	}
	return s.Store.Bought(user, item)
}

func limitKeyExpires(a *app) {
	isForgotten := a.forgetAfterKeyLifetime(func(order server.Order) string { return userItem(order.User, order.Item) })
	a.Store = forgetfulLimit{a.Store, isForgotten}
}

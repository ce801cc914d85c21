package shop

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// These variants change who the buyer is, or the requests of a purchase.

// checkoutOutcomes is the end of the example's checkout step.
const checkoutOutcomes = `    ok: {status: 200}
    sold_out: {status: 409, $.error: sold_out}
    over_limit: {status: 409, $.error: over_limit}
    capture: {order: $.id}
`

// setBuy replaces the requests of a purchase. The last one keeps the example's outcomes.
func (a *app) setBuy(steps string) {
	a.set("buy", steps+"\n"+checkoutOutcomes+"    rejected: {status: 400}")
}

func (a *app) newCart(user, item string, count int) (server.Cart, error) {
	return a.NewCart(server.Cart{User: user, Item: item, Count: count})
}

// buy makes a cart and checks it out.
func (a *app) buy(user, item string, count int) (server.Order, error) {
	cart, err := a.newCart(user, item, count)
	if err != nil {
		return server.Order{}, err
	}
	return a.Checkout(cart)
}

// buyFromBody buys the item and count in a request's JSON body.
func (a *app) buyFromBody(r *http.Request, user string) (server.Order, error) {
	var body server.Cart
	if err := server.Decode(r, &body); err != nil {
		return server.Order{}, err
	}
	return a.buy(user, body.Item, body.Count)
}

// number returns a number from the query or the form, or 0.
func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name))
	return n
}

const orderStep = `
  - post: /orders
    json: {item: "{{item.id}}", count: "{{count}}"}`

func oneRequest(a *app) {
	a.mux.Handle("POST /orders", asUser(a, a.buyFromBody))
	a.setBuy(orderStep)
}

func idempotencyKey(a *app) {
	type attempt struct {
		once  sync.Once
		order server.Order
		err   error
	}
	var attempts table[attempt]
	a.mux.Handle("POST /orders", asUser(a, func(r *http.Request, user string) (server.Order, error) {
		first := attempts.at(user + " " + r.Header.Get("Idempotency-Key"))
		first.once.Do(func() { first.order, first.err = a.buyFromBody(r, user) })
		return first.order, first.err
	}))
	a.setBuy(orderStep + `
    headers: {Idempotency-Key: "{{key}}"}`)
}

func plainUserID(a *app) {
	a.mux.Handle("POST /buy/{item}", server.JSON(func(r *http.Request) (server.Order, error) {
		return a.buy(r.FormValue("user"), r.PathValue("item"), number(r, "count"))
	}))
	a.drop("users", "login", "headers")
	a.setBuy("\n  - post: /buy/{{item.id}}?user={{n:08}}&count={{count}}")
	a.edit(`user_key: "{{user.name}}"`, `user_key: "{{n:08}}"`)
}

func anonymous(a *app) {
	a.mux.Handle("POST /orders", server.JSON(func(r *http.Request) (server.Order, error) {
		return a.buyFromBody(r, rand.Text())
	}))
	a.drop("users", "login", "headers", "limit")
	a.setBuy(orderStep)
	a.edit("  user: $.user\n", "")
	a.edit(`  user_key: "{{user.name}}"`+"\n", "")
}

func readyTokens(a *app) {
	var users strings.Builder
	users.WriteString("name,token\n")
	for n := range 2000 {
		name := fmt.Sprint("member", n+1)
		token, _ := a.Login(name, rand.Text()) // a new name is never refused
		fmt.Fprintf(&users, "%s,%s\n", name, token)
	}
	a.addFile("users.csv", users.String())
	a.addFile("items.csv", "id,stock\nsneakers,10\nshirt,100\nmug,1000\n")
	a.drop("login", "new_item")
	a.set("users", "{file: users.csv}")
	a.set("items", "{file: items.csv}")
	a.edit("{{token}}", "{{user.token}}")
}

func hiddenPath(a *app) {
	var owners reference.SyncMap[string, string] // by path
	a.mux.Handle("GET /path", asUser(a, func(_ *http.Request, user string) (map[string]string, error) {
		path := rand.Text()
		owners.Set(path, user)
		return map[string]string{"path": path}, nil
	}))
	a.mux.Handle("POST /sale/{path}/order", asUser(a, func(r *http.Request, user string) (server.Order, error) {
		if owners.Get(r.PathValue("path")) != user {
			return server.Order{}, server.ErrNotFound
		}
		return a.buyFromBody(r, user)
	}))
	a.setBuy(`
  - get: /path
    capture: {path: $.path}` + strings.Replace(orderStep, "/orders", "/sale/{{path}}/order", 1))
	a.set("replay", "false") // a path may be used for several purchases
}

func graphQL(a *app) {
	type reply struct {
		Data   map[string]server.Order `json:"data"`
		Errors []map[string]string     `json:"errors,omitempty"`
	}
	a.mux.Handle("POST /graphql", asUser(a, func(r *http.Request, user string) (reply, error) {
		var body struct{ Variables server.Cart }
		if err := server.Decode(r, &body); err != nil {
			return reply{}, err
		}
		order, err := a.buy(user, body.Variables.Item, body.Variables.Count)
		if err != nil {
			return reply{Errors: []map[string]string{{"message": err.Error()}}}, nil
		}
		return reply{Data: map[string]server.Order{"buy": order}}, nil
	}))
	a.set("buy", `
  - post: /graphql
    json:
      query: "mutation($item: ID!, $count: Int!) { buy(item: $item, count: $count) { id } }"
      variables: {item: "{{item.id}}", count: "{{count}}"}
    ok: {$.data.buy.id: {exists: true}}
    sold_out: {"$.errors[0].message": sold_out}
    over_limit: {"$.errors[0].message": over_limit}
    rejected: {"$.errors[0].message": bad_request}
    capture: {order: $.data.buy.id}`)
}

// guest is a session of a visitor who has not logged in.
type guest struct{ name, csrf string }

func guestForms(a *app) {
	var guests reference.SyncMap[string, guest] // by cookie
	var carts reference.SyncMap[guest, server.Cart]
	a.mux.HandleFunc("GET /shop", func(w http.ResponseWriter, _ *http.Request) {
		cookie := rand.Text()
		visitor := guest{name: "guest-" + rand.Text(), csrf: rand.Text()}
		guests.Set(cookie, visitor)
		http.SetCookie(w, &http.Cookie{Name: "session", Value: cookie, Path: "/", HttpOnly: true})
		fmt.Fprintf(w, `<p>Hello, %s</p><input type="hidden" name="csrf" value="%s">`, visitor.name, visitor.csrf)
	})
	// form handles a form, and redirects to a page that shows the resulting message.
	var messages reference.SyncMap[string, string]
	form := func(route string, handle func(*http.Request, guest) (string, error)) {
		a.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			var visitor guest
			if cookie, err := r.Cookie("session"); err == nil {
				visitor = guests.Get(cookie.Value)
			}
			if visitor.csrf == "" || visitor.csrf != r.PostFormValue("csrf") {
				http.Error(w, "The form has expired.", http.StatusForbidden)
				return
			}
			message, err := handle(r, visitor)
			if err != nil {
				message = "Sorry: " + err.Error()
			}
			id := rand.Text()
			messages.Set(id, message)
			http.Redirect(w, r, "/messages/"+id, http.StatusSeeOther)
		})
	}
	a.mux.HandleFunc("GET /messages/{id}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<p>%s</p>", messages.Get(r.PathValue("id")))
	})
	form("POST /shop/cart", func(r *http.Request, visitor guest) (string, error) {
		cart, err := a.newCart(visitor.name, r.PostFormValue("item"), number(r, "count"))
		carts.Set(visitor, cart)
		return "Added to your cart", err
	})
	form("POST /shop/checkout", func(_ *http.Request, visitor guest) (string, error) {
		cart := carts.Get(visitor)
		if cart.ID == "" {
			return "", server.ErrNotFound
		}
		order, err := a.Checkout(cart)
		return fmt.Sprint("Thank you for order ", order.ID), err
	})
	a.drop("users", "login", "headers", "limit")
	a.edit(`user_key: "{{user.name}}"`, `user_key: "{{guest}}"`)
	a.set("buy", `
  - get: /shop
    capture: {csrf: 'regex name="csrf" value="(\w+)"', guest: 'regex Hello, ([\w-]+)'}
  - post: /shop/cart
    form: {csrf: "{{csrf}}", item: "{{item.id}}", count: "{{count}}"}
    follow: true
    ok: {body: Added to your cart}
    rejected: {body: bad_request}
  - post: /shop/checkout
    form: {csrf: "{{csrf}}"}
    follow: true
    ok: {body: Thank you}
    sold_out: {body: sold_out}
    capture: {order: 'regex for order (\d+)'}`)
}

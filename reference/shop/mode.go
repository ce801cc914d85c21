// Package shop has the self-test's modes of the example shop: faults that the judge must catch, and
// valid variants that it must pass. Each wraps the example's store or routes, and edits its API file.
package shop

import (
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/reference"
)

// FileName is the name of the API file among a mode's files.
const FileName = "shop.yaml"

// Mode is a fault or a valid variant.
type Mode struct {
	Name        string
	Rule        string // the rule that must catch it; empty for a valid variant
	Description string

	setUp func(*app)
}

// Modes lists the faults, then the valid variants. No fault shows in an item's first purchase, so
// that each passes the judge's validation of the API file.
var Modes = slices.Concat(faults, accessFaults, lateFaults, changeFaults, variants, changeVariants)

// Start returns a new shop in this mode, and its API file with any CSV files that it names.
// There is nothing to stop.
func (m Mode) Start() (handler http.Handler, files fs.FS) {
	a := &app{
		Shop:  server.New(server.NewMemory()),
		mux:   http.NewServeMux(),
		files: fstest.MapFS{},
	}
	a.useFile(examples.ShopFile)
	a.drop("pay", "cancel", "pay_within")
	a.mux.Handle("/", a.Handler())
	a.handler = a.mux
	m.setUp(a)
	a.addFile(FileName, a.file)
	return a.handler, a.files
}

const (
	cartRoute     = "POST /carts"
	checkoutRoute = "POST /carts/{id}/checkout"
	ordersRoute   = "GET /admin/orders"

	queueDelay = 30 * time.Millisecond  // how long slow or queued work takes
	lag        = 300 * time.Millisecond // how far a copy of the data is behind
)

// app is the example shop while a mode changes it.
type app struct {
	*server.Shop
	mux     *http.ServeMux // a route added here replaces the example's
	handler http.Handler
	file    string // the text of the API file
	files   fstest.MapFS
}

func (a *app) addFile(name, text string) { a.files[name] = &fstest.MapFile{Data: []byte(text)} }

// useFile replaces the API file. Git may have checked it out with Windows line endings.
func (a *app) useFile(text string) { a.file = strings.ReplaceAll(text, "\r\n", "\n") }

// edit replaces a piece of the API file, which must occur exactly once.
func (a *app) edit(old, text string) {
	if strings.Count(a.file, old) != 1 {
		panic("the example's API file does not have exactly one " + old)
	}
	a.file = strings.Replace(a.file, old, text, 1)
}

// addMatch adds an outcome to the checkout step.
func (a *app) addMatch(line string) {
	const ok = "    ok: {status: 200}\n"
	a.edit(ok, ok+"    "+line+"\n")
}

// drop removes top-level sections from the API file.
func (a *app) drop(keys ...string) {
	for _, key := range keys {
		a.edit(section(key).FindString(a.file), "")
	}
}

// set adds a top-level section to the API file, in place of any with the same key.
func (a *app) set(key, value string) {
	a.file = section(key).ReplaceAllString(a.file, "") + "\n" + key + ": " + value + "\n"
}

func section(key string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^` + key + `:.*\n(?: .*\n)*`)
}

// wrap passes each request through a middleware.
func (a *app) wrap(middleware func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	next := a.handler
	a.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { middleware(w, r, next) })
}

func isCheckout(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/checkout") }

// onCheckout replaces what the checkout route does with the buyer's cart.
func onCheckout[T any](a *app, checkout func(server.Cart) (T, error)) {
	a.mux.Handle(checkoutRoute, asUser(a, func(r *http.Request, _ string) (reply T, err error) {
		cart, err := a.OwnCart(r)
		if err != nil {
			return reply, err
		}
		return checkout(cart)
	}))
}

// asUser makes a handler for a route that needs a login.
func asUser[T any](a *app, handle func(r *http.Request, user string) (T, error)) http.Handler {
	return server.JSON(func(r *http.Request) (reply T, err error) {
		user, err := a.User(r)
		if err != nil {
			return reply, err
		}
		return handle(r, user)
	})
}

// onOrders replaces the administrator's list.
func onOrders[T any](a *app, list func(*http.Request) T) {
	a.mux.Handle(ordersRoute, a.AdminOnly(server.JSON(func(r *http.Request) (T, error) { return list(r), nil })))
}

// orderList is the body of a list of orders.
type orderList[T any] struct {
	Orders []T   `json:"orders"`
	Next   int64 `json:"next,omitempty"`
}

// counter returns a function that counts its calls for each key, from 1.
func counter() func(key string) int {
	var counts reference.SyncMap[string, int]
	return func(key string) int { return counts.Update(key, func(n int) int { return n + 1 }) }
}

// table has a value for each key, which is made on first use. Its zero value is empty.
type table[V any] struct{ values reference.SyncMap[string, *V] }

func (t *table[V]) at(key string) *V {
	return t.values.Update(key, func(value *V) *V {
		if value == nil {
			return new(V)
		}
		return value
	})
}

type locks = table[sync.Mutex]

func userItem(user, item string) string { return user + " " + item }

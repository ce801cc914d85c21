// Package wire defines the APIs of the sales: their endpoints and their refusals.
// It is all that the judge and the reference servers know of each other.
package wire

import (
	"net/http"
	"time"
)

// Step is an endpoint. Histories store its number, so new steps go last.
type Step uint8

// The endpoints of all sales.
const (
	Login Step = iota
	Foods
	Cart
	Add
	Areas
	Map
	Hold
	Release
	Order
	Orders
	Admin
	StepCount
)

// Endpoint says how a step is called. The path is Path, then an id and Suffix if it takes one.
type Endpoint struct {
	Name    string
	Method  string
	Path    string
	Suffix  string
	Success int
	Reply   string // the shape of a success, for people
}

var endpoints = [StepCount]Endpoint{
	Login:   {"login", http.MethodPost, "/login", "", http.StatusOK, "{user_id, username, access_token}"},
	Foods:   {"foods", http.MethodGet, "/foods", "", http.StatusOK, "[{id, price, stock}]"},
	Cart:    {"cart", http.MethodPost, "/carts", "", http.StatusOK, "{cart_id}"},
	Add:     {"add", http.MethodPatch, "/carts/", "", http.StatusNoContent, ""},
	Areas:   {"areas", http.MethodGet, "/areas", "", http.StatusOK, "[{id, name, price, seats, available}]"},
	Map:     {"map", http.MethodGet, "/areas/", "/seats", http.StatusOK, "with the seat map"},
	Hold:    {"hold", http.MethodPost, "/holds", "", http.StatusOK, "{hold_id, expires_in_ms}"},
	Release: {"release", http.MethodDelete, "/holds/", "", http.StatusNoContent, ""},
	Order:   {"order", http.MethodPost, "/orders", "", http.StatusOK, "{id}"},
	Orders:  {"orders", http.MethodGet, "/orders", "", http.StatusOK, "with a list of orders"},
	Admin:   {"admin", http.MethodGet, "/admin/orders", "", http.StatusOK, "with a list of orders"},
}

// Endpoint returns how the step is called.
func (s Step) Endpoint() *Endpoint { return &endpoints[s] }

// String returns the name that reports and flags use.
func (s Step) String() string { return endpoints[s].Name }

// Where a request may carry its token.
const (
	TokenParam  = "access_token"
	TokenHeader = "Access-Token"
)

// The limits of the sales.
const (
	CartLimit = 3 // units in a cart
	HoldLimit = 4 // seats in a hold
)

// The slack that the judge allows a server.
const (
	// ReadBackGrace is how soon after it is acknowledged an order must be in its buyer's own list.
	ReadBackGrace = time.Second
	// HoldGrace is how much sooner or later than promised a hold may expire.
	HoldGrace = 250 * time.Millisecond
)

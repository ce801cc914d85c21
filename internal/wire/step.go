// Package wire defines the APIs of the sales: their endpoints and their refusals.
// It is all that the judge and the reference servers know of each other.
package wire

import "net/http"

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
}

var endpoints = [StepCount]Endpoint{
	Login:   {"login", http.MethodPost, "/login", "", http.StatusOK},
	Foods:   {"foods", http.MethodGet, "/foods", "", http.StatusOK},
	Cart:    {"cart", http.MethodPost, "/carts", "", http.StatusOK},
	Add:     {"add", http.MethodPatch, "/carts/", "", http.StatusNoContent},
	Areas:   {"areas", http.MethodGet, "/areas", "", http.StatusOK},
	Map:     {"map", http.MethodGet, "/areas/", "/seats", http.StatusOK},
	Hold:    {"hold", http.MethodPost, "/holds", "", http.StatusOK},
	Release: {"release", http.MethodDelete, "/holds/", "", http.StatusNoContent},
	Order:   {"order", http.MethodPost, "/orders", "", http.StatusOK},
	Orders:  {"orders", http.MethodGet, "/orders", "", http.StatusOK},
	Admin:   {"admin", http.MethodGet, "/admin/orders", "", http.StatusOK},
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

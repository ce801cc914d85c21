// Package server is the example shop: its rules (shop.go), its routes (http.go) and its data (store.go).
//
//	handler := server.New(server.NewMemory()).Handler()
package server

import (
	"crypto/rand"
	"net/http"
	"sync"
)

// Error is a refusal, as the client gets it.
type Error struct {
	Status int    `json:"-"`
	Code   string `json:"error"`
}

func (e Error) Error() string { return e.Code }

// The shop's refusals.
var (
	ErrBadRequest   = Error{http.StatusBadRequest, "bad_request"}
	ErrUnauthorized = Error{http.StatusUnauthorized, "unauthorized"}
	ErrNotFound     = Error{http.StatusNotFound, "not_found"}
	ErrSoldOut      = Error{http.StatusConflict, "sold_out"}
	ErrOverLimit    = Error{http.StatusConflict, "over_limit"}
)

const admin, adminPassword = "admin", "s3cret"

// Shop sells the items of a store.
type Shop struct {
	Store    Store
	Limit    int // units of one item that a user may buy
	MaxCount int // units in one cart

	mu        sync.Mutex
	passwords map[string]string // by user; a real shop would keep hashes
	sessions  map[string]string // the user of each token
}

// New returns a shop whose only user is the administrator.
func New(store Store) *Shop {
	return &Shop{
		Store:     store,
		Limit:     4,
		MaxCount:  3,
		passwords: map[string]string{admin: adminPassword},
		sessions:  map[string]string{},
	}
}

// Login starts a session and returns its token. The first login with a name registers it.
func (s *Shop) Login(user, password string) (string, error) {
	if user == "" || password == "" {
		return "", ErrBadRequest
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.passwords[user]; ok && known != password {
		return "", ErrUnauthorized
	}
	s.passwords[user] = password
	token := rand.Text()
	s.sessions[token] = user
	return token, nil
}

// NewCart makes a cart with some units of one item. It holds no stock.
func (s *Shop) NewCart(user, item string, count int) (Cart, error) {
	if count < 1 || count > s.MaxCount {
		return Cart{}, ErrBadRequest
	}
	if _, ok := s.Store.Stock(item); !ok {
		return Cart{}, ErrNotFound
	}
	cart := Cart{ID: rand.Text(), User: user, Item: item, Count: count}
	return cart, s.Store.AddCart(cart)
}

// Checkout turns a cart into an order. Doing it again returns the same order.
func (s *Shop) Checkout(cart Cart) (Order, error) {
	// One checkout at a time for each user, or two could both pass the next two checks.
	unlock := s.Store.LockUser(cart.User)
	defer unlock()

	if order, ok := s.Store.OrderOf(cart.ID); ok {
		return order, nil
	}
	if s.Store.Bought(cart.User, cart.Item)+cart.Count > s.Limit {
		return Order{}, ErrOverLimit
	}
	if !s.Store.TakeStock(cart.Item, cart.Count) {
		return Order{}, ErrSoldOut
	}
	order := Order{ID: s.Store.NextOrderID(), Cart: cart.ID, User: cart.User, Item: cart.Item, Count: cart.Count}
	s.Store.AddOrder(order)
	return order, nil
}

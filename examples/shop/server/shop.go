// Package server is the example shop: its rules (shop.go and orders.go), its routes (http.go) and its data (store.go).
//
//	handler := server.New(server.NewMemory()).Handler()
package server

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"
)

// Error is a refusal, as the client gets it.
type Error struct {
	Status int    `json:"-"`
	Code   string `json:"error"`
}

func (e Error) Error() string { return e.Code }

// The shop's refusals.
var (
	ErrBadRequest    = Error{http.StatusBadRequest, "bad_request"}
	ErrUnauthorized  = Error{http.StatusUnauthorized, "unauthorized"}
	ErrNotFound      = Error{http.StatusNotFound, "not_found"}
	ErrSoldOut       = Error{http.StatusConflict, "sold_out"}
	ErrOverLimit     = Error{http.StatusConflict, "over_limit"}
	ErrVoucherUsedUp = Error{http.StatusConflict, "voucher_used_up"}
	ErrWrongState    = Error{http.StatusConflict, "wrong_state"}
)

const admin, adminPassword = "admin", "s3cret"

// Shop sells the items of a store.
type Shop struct {
	Store     Store
	Limit     int           // units of one item that a user may buy
	MaxCount  int           // units in one cart
	PayWithin time.Duration // after which an unpaid order is cancelled; zero is never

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
		PayWithin: 15 * time.Minute,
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

// NewCart makes a cart with some units of one item, and any voucher. It holds no stock.
func (s *Shop) NewCart(cart Cart) (Cart, error) {
	if cart.Count < 1 || cart.Count > s.MaxCount {
		return Cart{}, ErrBadRequest
	}
	if _, ok := s.Store.Stock(cart.Item); !ok {
		return Cart{}, ErrNotFound
	}
	cart.ID = rand.Text()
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
	if !s.useVoucher(cart.Voucher) {
		return Order{}, ErrVoucherUsedUp
	}
	if !s.Store.TakeStock(cart.Item, cart.Count) {
		s.returnVoucher(cart.Voucher)
		return Order{}, ErrSoldOut
	}
	order := Order{ID: s.Store.NextOrderID(), Cart: cart.ID, User: cart.User, Item: cart.Item, Count: cart.Count, Voucher: cart.Voucher, State: Unpaid}
	s.Store.AddOrder(order)
	if s.PayWithin > 0 {
		time.AfterFunc(s.PayWithin, func() { _, _ = s.Cancel(order) }) // which a paid order refuses
	}
	return order, nil
}

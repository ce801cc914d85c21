package server

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// PageSize is the number of orders on a page of the administrator's list.
const PageSize = 100

const maxBody = 1 << 16

type (
	session struct {
		Token string `json:"token"`
	}
	item struct {
		ID    string `json:"id"`
		Stock int    `json:"stock"`
	}
	orderPage struct {
		Orders []Order `json:"orders"`
	}
)

// Handler returns the shop's JSON API.
func (s *Shop) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /login", JSON(s.postLogin))
	mux.Handle("GET /items/{id}", JSON(s.getItem))
	mux.Handle("POST /carts", JSON(s.postCart))
	mux.Handle("POST /carts/{id}/checkout", JSON(s.postCheckout))
	mux.Handle("POST /admin/items", s.AdminOnly(JSON(s.postItem)))
	mux.Handle("GET /admin/orders", s.AdminOnly(JSON(s.getOrders)))
	return mux
}

func (s *Shop) postLogin(r *http.Request) (session, error) {
	var body struct{ Name, Password string }
	if err := Decode(r, &body); err != nil {
		return session{}, err
	}
	token, err := s.Login(body.Name, body.Password)
	return session{token}, err
}

func (s *Shop) getItem(r *http.Request) (item, error) {
	id := r.PathValue("id")
	stock, ok := s.Store.Stock(id)
	if !ok {
		return item{}, ErrNotFound
	}
	return item{id, stock}, nil
}

func (s *Shop) postCart(r *http.Request) (Cart, error) {
	user, err := s.User(r)
	if err != nil {
		return Cart{}, err
	}
	var body Cart
	if err := Decode(r, &body); err != nil {
		return Cart{}, err
	}
	return s.NewCart(user, body.Item, body.Count)
}

func (s *Shop) postCheckout(r *http.Request) (Order, error) {
	cart, err := s.OwnCart(r)
	if err != nil {
		return Order{}, err
	}
	return s.Checkout(cart)
}

func (s *Shop) postItem(r *http.Request) (item, error) {
	var body item
	if err := Decode(r, &body); err != nil || body.Stock < 0 {
		return item{}, ErrBadRequest
	}
	body.ID = "item-" + rand.Text()[:8]
	s.Store.AddStock(body.ID, body.Stock)
	return body, nil
}

func (s *Shop) getOrders(r *http.Request) (orderPage, error) {
	page, err := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	if err != nil || page < 1 {
		return orderPage{}, ErrBadRequest
	}
	return orderPage{s.Store.Orders((page-1)*PageSize, PageSize)}, nil
}

// User returns the user whose token a request carries.
func (s *Shop) User(r *http.Request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	user, ok := s.sessions[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if !ok {
		return "", ErrUnauthorized
	}
	return user, nil
}

// OwnCart returns the cart in a request's path, if it belongs to the request's user.
func (s *Shop) OwnCart(r *http.Request) (Cart, error) {
	user, err := s.User(r)
	if err != nil {
		return Cart{}, err
	}
	cart, ok := s.Store.Cart(r.PathValue("id"))
	if !ok || cart.User != user {
		return Cart{}, ErrNotFound
	}
	return cart, nil
}

// AdminOnly refuses everyone but the administrator.
func (s *Shop) AdminOnly(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, _ := s.User(r); user != admin {
			Refuse(w, ErrUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// Decode reads a request's JSON body.
func Decode[T any](r *http.Request, body *T) error {
	if json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(body) != nil {
		return ErrBadRequest
	}
	return nil
}

// JSON makes a handler that replies with a function's result, or with its error.
func JSON[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			Refuse(w, err)
			return
		}
		reply(w, http.StatusOK, result)
	}
}

// Refuse replies with an error.
func Refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[Error](err)
	if !ok {
		refusal = Error{http.StatusInternalServerError, "internal"}
	}
	reply(w, refusal.Status, refusal)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

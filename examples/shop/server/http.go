package server

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
)

// PageSize is the number of orders on a page of the administrator's list.
const PageSize = 100

type (
	session struct {
		Token string `json:"token"`
	}
	item struct {
		ID    string `json:"id"`
		Stock int    `json:"stock"`
	}
	voucher struct {
		Code string `json:"code"`
		Uses int    `json:"uses"` // that are left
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
	mux.Handle("POST /orders/{id}/pay", s.OnOwnOrder(s.Pay))
	mux.Handle("POST /orders/{id}/cancel", s.OnOwnOrder(s.Cancel))
	mux.Handle("POST /admin/vouchers", s.AdminOnly(JSON(s.postVoucher)))
	mux.Handle("GET /admin/vouchers/{id}", s.AdminOnly(JSON(s.getVoucher)))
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
	body.User = user
	return s.NewCart(body)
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
	body.ID = "SKU-" + rand.Text()[:8]
	s.Store.AddStock(body.ID, body.Stock)
	return body, nil
}

func (s *Shop) postVoucher(r *http.Request) (voucher, error) {
	var body voucher
	if err := Decode(r, &body); err != nil || body.Uses < 0 {
		return voucher{}, ErrBadRequest
	}
	body.Code = "SAVE-" + rand.Text()[:8]
	s.Store.AddStock(body.Code, body.Uses)
	return body, nil
}

func (s *Shop) getVoucher(r *http.Request) (voucher, error) {
	found, err := s.getItem(r)
	return voucher{found.ID, found.Stock}, err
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

// OrderInPath returns the order in a request's path, whoever it belongs to.
func (s *Shop) OrderInPath(r *http.Request) (Order, error) {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no order has the id 0
	order, ok := s.Store.Order(id)
	if !ok {
		return Order{}, ErrNotFound
	}
	return order, nil
}

// OnOwnOrder makes a handler that changes the order in a request's path, if it belongs to the request's user.
func (s *Shop) OnOwnOrder(change func(Order) (Order, error)) http.HandlerFunc {
	return JSON(func(r *http.Request) (Order, error) {
		user, err := s.User(r)
		if err != nil {
			return Order{}, err
		}
		order, err := s.OrderInPath(r)
		if err != nil || order.User != user {
			return Order{}, ErrNotFound
		}
		return change(order)
	})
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

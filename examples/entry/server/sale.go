// Package server is the food sale: its rules (sale.go) and its routes (http.go).
package server

import (
	"crypto/rand"
	"sync"
)

const (
	adminID   = 1
	cartLimit = 3
)

// User is a row of the table user.
type User struct {
	ID             int
	Name, Password string
}

// Food is a row of the table food.
type Food struct {
	ID    int `json:"id"`
	Price int `json:"price"`
	Stock int `json:"stock"`
}

type cart struct {
	user   int
	counts map[int]int // by food
}

type item struct {
	Food  int `json:"food_id"`
	Count int `json:"count"`
}

type order struct {
	ID    string `json:"id"`
	User  int    `json:"user_id"`
	Items []item `json:"items"`
	Total int    `json:"total"`
}

// Sale is all of the server's state. Every request holds mu.
type Sale struct {
	mu     sync.Mutex
	users  map[string]User // by name
	foods  map[int]*Food
	tokens map[string]int // the user of each
	carts  map[string]cart
	orders map[int]order // by user
}

// New returns a sale in which nothing is sold yet.
func New(users []User, foods []Food) *Sale {
	s := &Sale{users: map[string]User{}, foods: map[int]*Food{}, tokens: map[string]int{}, carts: map[string]cart{}, orders: map[int]order{}}
	for _, user := range users {
		s.users[user.Name] = user
	}
	for _, food := range foods {
		s.foods[food.ID] = &food
	}
	return s
}

type session struct {
	User  int    `json:"user_id"`
	Name  string `json:"username"`
	Token string `json:"access_token"`
}

func (s *Sale) login(name, password string) (session, error) {
	user, ok := s.users[name]
	if !ok || user.Password != password {
		return session{}, errAuthFail
	}
	token := rand.Text()
	s.tokens[token] = user.ID
	return session{user.ID, user.Name, token}, nil
}

func (s *Sale) listFoods() (foods []Food) {
	for _, food := range s.foods {
		foods = append(foods, *food)
	}
	return foods
}

func (s *Sale) newCart(user int) (id string) {
	id = rand.Text()
	s.carts[id] = cart{user, map[int]int{}}
	return id
}

func (s *Sale) ownCart(user int, id string) (cart, error) {
	c, ok := s.carts[id]
	if !ok {
		return cart{}, errCartNotFound
	}
	if c.user != user {
		return cart{}, errNotOwnCart
	}
	return c, nil
}

func (s *Sale) add(user int, cartID string, added item) error {
	c, err := s.ownCart(user, cartID)
	if err != nil {
		return err
	}
	if s.foods[added.Food] == nil {
		return errFoodNotFound
	}
	room := cartLimit
	for _, count := range c.counts {
		room -= count
	}
	if added.Count > room {
		return errFoodOutOfLimit
	}
	c.counts[added.Food] += added.Count
	if c.counts[added.Food] <= 0 {
		delete(c.counts, added.Food)
	}
	return nil
}

func (s *Sale) order(user int, cartID string) (id string, err error) {
	c, err := s.ownCart(user, cartID)
	if err != nil {
		return "", err
	}
	if _, ok := s.orders[user]; ok {
		return "", errOrderOutOfLimit
	}
	if len(c.counts) == 0 {
		return "", errEmptyRequest
	}
	for food, count := range c.counts {
		if s.foods[food].Stock < count {
			return "", errOutOfStock
		}
	}
	o := order{ID: rand.Text(), User: user}
	for food, count := range c.counts {
		s.foods[food].Stock -= count
		o.Items = append(o.Items, item{food, count})
		o.Total += count * s.foods[food].Price
	}
	s.orders[user] = o
	return o.ID, nil
}

func (s *Sale) ownOrders(user int) (orders []order) {
	if o, ok := s.orders[user]; ok {
		orders = append(orders, o)
	}
	return orders
}

func (s *Sale) allOrders(user int) (orders []order, err error) {
	if user != adminID {
		return nil, errInvalidToken
	}
	for _, o := range s.orders {
		orders = append(orders, o)
	}
	return orders, nil
}

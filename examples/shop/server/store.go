package server

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Cart is what a user is about to buy.
type Cart struct {
	ID      string `json:"id"`
	User    string `json:"user"`
	Item    string `json:"item"`
	Count   int    `json:"count"`
	Voucher string `json:"voucher,omitempty"`
}

// Order is what a user has bought.
type Order struct {
	ID      int64  `json:"id"`
	Cart    string `json:"-"`
	User    string `json:"user"`
	Item    string `json:"item"`
	Count   int    `json:"count"`
	Voucher string `json:"voucher,omitempty"`
	State   string `json:"state"`
}

// Store is the shop's database. Each method is atomic, like one SQL statement.
type Store interface {
	Stock(item string) (units int, ok bool)
	AddStock(item string, units int)       // creates the item if it is new
	TakeStock(item string, units int) bool // takes nothing if too few are left

	AddCart(cart Cart) error
	Cart(id string) (Cart, bool)

	LockUser(user string) (unlock func())
	Bought(user, item string) (units int)
	NextOrderID() int64
	AddOrder(order Order)
	Order(id int64) (Order, bool)
	OrderOf(cart string) (Order, bool)
	SetState(id int64, from, to string) bool // changes nothing if the order is in another state
	Orders(offset, limit int) []Order        // oldest first
}

// Racy is a Store with the bug that -racy switches on.
type Racy struct{ Store }

// TakeStock checks, then acts. Buyers who arrive together all see the same last unit, and all get it.
func (r Racy) TakeStock(item string, units int) bool {
	if left, _ := r.Stock(item); left < units { // SELECT stock FROM items ...
		return false
	}
	time.Sleep(5 * time.Millisecond) // a round trip to the database
	r.AddStock(item, -units)         // UPDATE items SET stock = stock - ? ...
	return true
}

// Memory is a correct Store.
type Memory struct {
	lastOrderID atomic.Int64
	userLocks   sync.Map // a *sync.Mutex for each user

	mu      sync.Mutex
	stock   map[string]int
	carts   map[string]Cart
	orders  []Order
	byID    map[int64]int  // the index in orders
	orderOf map[string]int // the same, by cart
	bought  map[userItem]int
}

type userItem struct{ user, item string }

// NewMemory returns a store with three items.
func NewMemory() *Memory {
	return &Memory{
		stock:   map[string]int{"sneakers": 10, "shirt": 100, "mug": 1000},
		carts:   map[string]Cart{},
		byID:    map[int64]int{},
		orderOf: map[string]int{},
		bought:  map[userItem]int{},
	}
}

// Stock returns the units on sale, and whether the item exists.
func (m *Memory) Stock(item string) (int, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	units, ok := m.stock[item]
	return units, ok
}

// AddStock changes the units on sale.
func (m *Memory) AddStock(item string, units int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stock[item] += units
}

// TakeStock checks and acts in one step, like UPDATE ... WHERE stock >= ?.
func (m *Memory) TakeStock(item string, units int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stock[item] < units {
		return false
	}
	m.stock[item] -= units
	return true
}

// AddCart saves a cart.
func (m *Memory) AddCart(cart Cart) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.carts[cart.ID] = cart
	return nil
}

// Cart finds a cart.
func (m *Memory) Cart(id string) (Cart, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	cart, ok := m.carts[id]
	return cart, ok
}

// LockUser is like SELECT ... FOR UPDATE on the user's row.
func (m *Memory) LockUser(user string) func() {
	value, _ := m.userLocks.LoadOrStore(user, new(sync.Mutex))
	lock := value.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}

// Bought returns the units of an item in a user's orders that are not cancelled.
func (m *Memory) Bought(user, item string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bought[userItem{user, item}]
}

// NextOrderID counts from 1.
func (m *Memory) NextOrderID() int64 { return m.lastOrderID.Add(1) }

// AddOrder saves an order.
func (m *Memory) AddOrder(order Order) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byID[order.ID] = len(m.orders)
	m.orderOf[order.Cart] = len(m.orders)
	m.orders = append(m.orders, order)
	m.bought[userItem{order.User, order.Item}] += order.Count
}

// Order finds an order.
func (m *Memory) Order(id int64) (Order, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, ok := m.byID[id]
	if !ok {
		return Order{}, false
	}
	return m.orders[i], true
}

// SetState checks and acts in one step, like UPDATE ... SET state = ? WHERE id = ? AND state = ?.
func (m *Memory) SetState(id int64, from, to string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, ok := m.byID[id]
	if !ok || m.orders[i].State != from {
		return false
	}
	order := &m.orders[i]
	order.State = to
	if to == Cancelled && from != Cancelled {
		m.bought[userItem{order.User, order.Item}] -= order.Count
	}
	return true
}

// OrderOf finds the order that a cart became.
func (m *Memory) OrderOf(cart string) (Order, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, ok := m.orderOf[cart]
	if !ok {
		return Order{}, false
	}
	return m.orders[i], true
}

// Orders returns up to limit orders, after skipping offset.
func (m *Memory) Orders(offset, limit int) []Order {
	m.mu.Lock()
	defer m.mu.Unlock()
	if offset < 0 || offset >= len(m.orders) {
		return []Order{}
	}
	rest := m.orders[offset:]
	return slices.Clone(rest[:min(limit, len(rest))])
}

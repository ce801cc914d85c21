package food

import (
	"sync"
	"time"

	foodapi "flashjudge/api/food"
	"flashjudge/reference"
)

// memoryStore keeps a sale in this process. One lock is enough: it is held for far less time than a
// request spends in the kernel.
type memoryStore struct {
	catalog *catalog

	mu         sync.Mutex
	stock      []int32
	carts      map[cartID]cart
	orders     map[int32]span // where each user's order is in list
	list       []byte         // every order as JSON, each after a comma; only appended to
	foodsReply []byte         // the reply to GET /foods
	renderedAt time.Time
	changed    bool // since foodsReply was rendered
}

type span struct{ from, to int }

func newMemoryStore(cat *catalog) *memoryStore {
	return &memoryStore{catalog: cat, stock: cat.startingStock(), carts: map[cartID]cart{}, orders: map[int32]span{}, changed: true}
}

func (s *memoryStore) foods() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed && time.Since(s.renderedAt) >= refreshInterval {
		s.foodsReply = s.catalog.render(s.stock)
		s.renderedAt = time.Now()
		s.changed = false
	}
	return s.foodsReply, nil
}

func (s *memoryStore) add(_ *reference.Call, id cartID, food int32, count int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.carts[id]
	err := k.add(food, count)
	s.carts[id] = k
	return err
}

func (s *memoryStore) order(_ *reference.Call, id cartID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ordered := s.orders[id.user]; ordered {
		return reference.ErrOverLimit
	}
	k := s.carts[id]
	items := k.appendItems(make([]item, 0, foodapi.CartLimit))
	if len(items) == 0 {
		return errEmptyCart
	}
	for _, it := range items {
		if s.stock[s.catalog.index[it.food]] < it.count {
			return reference.ErrSoldOut
		}
	}
	for _, it := range items {
		s.stock[s.catalog.index[it.food]] -= it.count
	}
	s.write(id.user, items)
	return nil
}

// write stores an order. The caller holds the lock.
func (s *memoryStore) write(user int32, items []item) {
	from := len(s.list) + 1
	s.list = s.catalog.appendOrder(append(s.list, ','), user, items)
	s.orders[user] = span{from, len(s.list)}
	s.changed = true
}

func (s *memoryStore) appendOrders(c *reference.Call, user int32) error {
	s.mu.Lock()
	list := s.list
	at := s.orders[user]
	s.mu.Unlock()
	if user == reference.AllUsers && len(list) > 0 {
		at = span{1, len(list)}
	}
	c.Reply = append(c.Reply, list[at.from:at.to]...)
	return nil
}

func (s *memoryStore) close() {}

func (s *memoryStore) items(id cartID) ([]item, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.carts[id]
	return k.appendItems(nil), nil
}

func (s *memoryStore) restock(food, units int32) (int32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := &s.stock[s.catalog.index[food]]
	*left += units
	s.changed = true
	return *left, nil
}

func (s *memoryStore) record(user int32, items []item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ordered := s.orders[user]; ordered {
		return reference.ErrOverLimit
	}
	s.write(user, items)
	return nil
}

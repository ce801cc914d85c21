package food

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	foodapi "flashjudge/api/food"
	"flashjudge/history"
	"flashjudge/reference"
)

// useUncheckedCarts replaces the store's carts with ones that accept any rows. Their orders are still
// correct, because every order takes one lock.
func useUncheckedCarts(r *faultyStore) *reference.SyncMap[cartID, []item] {
	carts := new(reference.SyncMap[cartID, []item])
	var mu sync.Mutex
	r.onOrder = func(c *call, id cartID) error {
		items := carts.Get(id)
		if len(items) == 0 {
			return r.store.order(c, id)
		}
		mu.Lock()
		defer mu.Unlock()
		if err := r.checkStock(items); err != nil {
			return err
		}
		return r.sellUnchecked(id.user, items)
	}
	return carts
}

// withUnits returns a copy of items with count added to a food. Its count does not fall below floor.
func withUnits(items []item, food int32, count int, floor int32) []item {
	items = slices.Clone(items)
	i := slices.IndexFunc(items, func(it item) bool { return it.food == food })
	if i < 0 {
		i = len(items)
		items = append(items, item{food: food})
	}
	items[i].count = max(items[i].count+int32(count), floor)
	return slices.DeleteFunc(items, func(it item) bool { return it.count == 0 })
}

func fits(items []item, count int) bool {
	for _, it := range items {
		count += int(it.count)
	}
	return count <= foodapi.CartLimit
}

func overfullCart(r *faultyStore) {
	carts := useUncheckedCarts(r)
	r.onAdd = func(_ *call, id cartID, food int32, count int) error {
		if !fits(carts.Get(id), count) {
			return reference.ErrTooManyUnits
		}
		time.Sleep(reference.RoundTrip)
		carts.Update(id, func(items []item) []item { return withUnits(items, food, count, 0) })
		return nil
	}
}

func negativeCount(r *faultyStore) {
	carts := useUncheckedCarts(r)
	r.onAdd = func(_ *call, id cartID, food int32, count int) (err error) {
		carts.Update(id, func(items []item) []item {
			if !fits(items, count) {
				err = reference.ErrTooManyUnits
				return items
			}
			return withUnits(items, food, count, -maxCount)
		})
		return err
	}
}

func emptyOrder(r *faultyStore) {
	r.onOrder = func(c *call, id cartID) error {
		err := r.store.order(c, id)
		if errors.Is(err, errEmptyCart) {
			return r.record(id.user, nil)
		}
		return err
	}
}

// liveCartStore lists an order with its cart's current contents.
type liveCartStore struct {
	store
	catalog *catalog

	mu      sync.Mutex
	ordered map[cartID][]byte // each order as it is stored
	changed map[cartID]bool
}

func liveCart(env *reference.Env, next store) store {
	return &liveCartStore{store: next, catalog: newCatalog(env), ordered: map[cartID][]byte{}, changed: map[cartID]bool{}}
}

func (s *liveCartStore) render(id cartID) ([]byte, error) {
	items, err := s.items(id)
	return s.catalog.appendOrder(nil, id.user, items), err
}

func (s *liveCartStore) order(c *call, id cartID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.store.order(c, id)
	if err == nil {
		s.ordered[id], err = s.render(id)
	}
	return err
}

func (s *liveCartStore) add(c *call, id cartID, food int32, count int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ordered[id] != nil {
		s.changed[id] = true
	}
	return s.store.add(c, id, food, count)
}

func (s *liveCartStore) appendOrders(c *call, user int32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.store.appendOrders(c, user); err != nil {
		return err
	}
	for id := range s.changed {
		now, err := s.render(id)
		if err != nil {
			return err
		}
		c.Reply = bytes.Replace(c.Reply, s.ordered[id], now, 1)
	}
	return nil
}

func orderedEmptyCart(c *call) bool {
	return c.Kind == history.Order && c.Refusal == errEmptyCart && len(c.Body) > 0
}

func emptyCartCrash(c *call) {
	if orderedEmptyCart(c) {
		c.Crash()
	}
}

func emptyCartBreaksList(*reference.Env) reference.Handler {
	var broken atomic.Bool
	return func(c *call) {
		if orderedEmptyCart(c) {
			broken.Store(true)
			c.Fail(http.StatusInternalServerError)
		} else if c.SucceededAt(history.ListAll) && broken.Load() {
			c.Reply = append(bytes.TrimSuffix(c.Reply, []byte("]")), `,{"items":],"total":0}]`...)
		}
	}
}

func anyCart(env *reference.Env, next reference.Handler) reference.Handler {
	return func(c *call) {
		if owner, _, ok := env.Signer.Parse(c.ID, reference.ReservationID); ok && env.UserOf(c.Token) != 0 {
			c.Token = env.AppendToken(nil, owner)
		}
		next(c)
	}
}

func foodOffByOne(env *reference.Env) reference.Handler {
	first, last := env.Data.Foods[0].ID, env.Data.Foods[len(env.Data.Foods)-1].ID
	return func(c *call) {
		if c.Refusal != reference.ErrUnknownItem {
			return
		}
		if food, _, _ := decodeAdd(c); food == int64(first)-1 || food == int64(last)+1 {
			c.Succeed()
		}
	}
}

func newestCartOnly(env *reference.Env, next reference.Handler) reference.Handler {
	var newest reference.SyncMap[int32, string] // the reply that created each user's newest cart
	return func(c *call) {
		owner, _, ok := env.Signer.Parse(c.ID, reference.ReservationID)
		if ok && !strings.Contains(newest.Get(owner), string(c.ID)) {
			c.ID = nil
		}
		next(c)
		if c.SucceededAt(history.Reserve) {
			newest.Set(c.User, string(c.Reply))
		}
	}
}

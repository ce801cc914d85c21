package food

import (
	"bytes"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// useUncheckedCarts replaces the store's carts with ones that take any rows, and sells from those.
func useUncheckedCarts(r *faultyStore) *reference.SyncMap[cartID, []item] {
	carts := new(reference.SyncMap[cartID, []item])
	t := &till{orderSteps: r}
	r.onOrder = func(c *call, id cartID) (wire.Refusal, error) {
		if items := carts.Get(id); len(items) > 0 {
			return t.sell(id.user, items)
		}
		return r.store.order(c, id)
	}
	return carts
}

// withUnits returns the items with count more of a food, but no less of it than floor.
func withUnits(items []item, food int32, count int, floor int32) []item {
	items = slices.Clone(items)
	i := slices.IndexFunc(items, func(it item) bool { return it.food == food })
	if i < 0 {
		i, items = len(items), append(items, item{food: food})
	}
	items[i].count = max(items[i].count+int32(count), floor)
	return slices.DeleteFunc(items, func(it item) bool { return it.count == 0 })
}

func fits(items []item, count int) bool {
	for _, it := range items {
		count += int(it.count)
	}
	return count <= wire.CartLimit
}

func overfullCart(_ *reference.Env, r *faultyStore) {
	carts := useUncheckedCarts(r)
	r.onAdd = func(_ *call, id cartID, food int32, count int) (wire.Refusal, error) {
		if !fits(carts.Get(id), count) {
			return wire.FoodOutOfLimit, nil
		}
		time.Sleep(reference.RoundTrip)
		carts.Update(id, func(items []item) []item { return withUnits(items, food, count, 0) })
		return 0, nil
	}
}

func negativeCount(_ *reference.Env, r *faultyStore) {
	carts := useUncheckedCarts(r)
	r.onAdd = func(_ *call, id cartID, food int32, count int) (refusal wire.Refusal, _ error) {
		carts.Update(id, func(items []item) []item {
			if !fits(items, count) {
				refusal = wire.FoodOutOfLimit
				return items
			}
			return withUnits(items, food, count, -maxCount)
		})
		return refusal, nil
	}
}

func emptyOrder(_ *reference.Env, r *faultyStore) {
	r.onOrder = func(c *call, id cartID) (wire.Refusal, error) {
		refusal, err := r.store.order(c, id)
		if refusal == emptyCart {
			return r.record(id.user, nil)
		}
		return refusal, err
	}
}

// liveCartStore lists an order as its cart is now.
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

func (s *liveCartStore) order(c *call, id cartID) (wire.Refusal, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal, err := s.store.order(c, id)
	if refusal == 0 && err == nil {
		s.ordered[id], err = s.render(id)
	}
	return refusal, err
}

func (s *liveCartStore) add(c *call, id cartID, food int32, count int) (wire.Refusal, error) {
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
	return c.Step == wire.Order && c.Refusal == emptyCart && len(c.Body) > 0
}

func emptyCartCrash(env *reference.Env) reference.Handler {
	return func(c *call) {
		if orderedEmptyCart(c) {
			c.HangUp = true
			env.Crash()
		}
	}
}

func emptyCartBreaksList(*reference.Env) reference.Handler {
	var broken atomic.Bool
	return func(c *call) {
		if orderedEmptyCart(c) {
			broken.Store(true)
			c.Fail(http.StatusInternalServerError)
		} else if c.SucceededAt(wire.Admin) && broken.Load() {
			c.Reply = append(bytes.TrimSuffix(c.Reply, []byte("]")), `,{"items":],"total":0}]`...)
		}
	}
}

func anyCart(env *reference.Env, next reference.Handler) reference.Handler {
	return func(c *call) {
		if owner, _, ok := env.Signer.Parse(c.ID, reference.CartID); ok && env.UserOf(c.Token) != 0 {
			c.Token = env.AppendToken(nil, owner)
		}
		next(c)
	}
}

func foodOffByOne(env *reference.Env) reference.Handler {
	first, last := env.Data.Foods[0].ID, env.Data.Foods[len(env.Data.Foods)-1].ID
	return func(c *call) {
		if c.Refusal != wire.FoodNotFound {
			return
		}
		if food, _, _ := decodeAdd(c); food == int64(first)-1 || food == int64(last)+1 {
			c.Succeed()
		}
	}
}

func newestCartOnly(env *reference.Env, next reference.Handler) reference.Handler {
	var newest reference.SyncMap[int32, string] // the reply that opened it
	return func(c *call) {
		owner, _, ok := env.Signer.Parse(c.ID, reference.CartID)
		if ok && !bytes.Contains([]byte(newest.Get(owner)), c.ID) {
			c.ID = nil
		}
		next(c)
		if c.SucceededAt(wire.Cart) {
			newest.Set(c.User, string(c.Reply))
		}
	}
}

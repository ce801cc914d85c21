package food

import (
	"errors"
	"math"
	"sync"
	"time"

	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// adjustStock takes the items from the stock (sign -1), gives them back (+1) or only looks (0). It returns
// the least that is left of any of them.
func adjustStock(s orderSteps, items []item, sign int32) (least int32, err error) {
	least = math.MaxInt32
	for _, it := range items {
		left, err := s.restock(it.food, sign*it.count)
		if err != nil {
			return 0, err
		}
		least = min(least, left)
	}
	return least, nil
}

// sellUnchecked stores an order and takes its stock, whatever is left.
func sellUnchecked(s orderSteps, user int32, items []item) (wire.Refusal, error) {
	refusal, err := s.record(user, items)
	if refusal == 0 && err == nil {
		_, err = adjustStock(s, items, -1)
	}
	return refusal, err
}

// ifInStock calls then if there is enough of every item now.
func ifInStock(s orderSteps, items []item, then func() (wire.Refusal, error)) (wire.Refusal, error) {
	for _, it := range items {
		if left, err := s.restock(it.food, 0); err != nil || left < it.count {
			return wire.FoodOutOfStock, err
		}
	}
	return then()
}

// till sells correctly from the separate steps, as long as every order of the sale goes through it.
type till struct {
	mu sync.Mutex
	orderSteps
}

func (t *till) sell(user int32, items []item) (wire.Refusal, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return ifInStock(t, items, func() (wire.Refusal, error) { return sellUnchecked(t, user, items) })
}

func oversell(_ *reference.Env, r *faultyStore) {
	r.onItems(func(_ *call, id cartID, items []item) (wire.Refusal, error) {
		return ifInStock(r, items, func() (wire.Refusal, error) {
			time.Sleep(reference.RoundTrip)
			return sellUnchecked(r, id.user, items)
		})
	})
}

func oversellFastPath(_ *reference.Env, r *faultyStore) {
	const plenty = 100
	r.onItems(func(c *call, id cartID, items []item) (wire.Refusal, error) {
		if least, err := adjustStock(r, items, 0); err != nil || least < plenty {
			return r.store.order(c, id)
		}
		time.Sleep(4 * reference.RoundTrip)
		return sellUnchecked(r, id.user, items)
	})
}

// rereading is steps whose record stores what is in the cart by then.
type rereading struct {
	orderSteps
	id cartID
}

func (s rereading) record(user int32, _ []item) (wire.Refusal, error) {
	items, err := s.items(s.id)
	if err != nil {
		return 0, err
	}
	return s.orderSteps.record(user, items)
}

func oversellAddRace(_ *reference.Env, r *faultyStore) {
	r.onAdd = func(c *call, id cartID, food int32, count int) (wire.Refusal, error) {
		time.Sleep(reference.RoundTrip / 2)
		return r.store.add(c, id, food, count)
	}
	var mu sync.Mutex
	r.onItems(func(_ *call, id cartID, items []item) (wire.Refusal, error) {
		time.Sleep(reference.RoundTrip)
		mu.Lock()
		defer mu.Unlock()
		return ifInStock(r, items, func() (wire.Refusal, error) { return sellUnchecked(rereading{r, id}, id.user, items) })
	})
}

func oversellOneNode(env *reference.Env, r *faultyStore) {
	r.onItems(func(c *call, id cartID, items []item) (wire.Refusal, error) {
		if c.Node != reference.FaultyNode || !env.UnderLoad() {
			return r.store.order(c, id)
		}
		return ifInStock(r, items, func() (wire.Refusal, error) { return r.record(id.user, items) })
	})
}

// naiveQuota gives each node a third of every food. The first to use up a share moves to the
// shared count, which still includes the others' shares; they hear of it a moment later.
func naiveQuota(env *reference.Env, r *faultyStore) {
	type share struct {
		node int
		food int32
	}
	m := newCatalog(env)
	var sold reference.SyncMap[share, int32]
	var switched reference.SyncMap[int32, time.Time]
	inShare := func(node int, it item) bool {
		used := sold.Update(share{node, it.food}, func(n int32) int32 { return n + it.count })
		usedUp := used > m.foods[m.index[it.food]].Stock/3
		at := switched.Update(it.food, func(at time.Time) time.Time {
			if usedUp && at.IsZero() {
				return time.Now()
			}
			return at
		})
		return !usedUp && (at.IsZero() || time.Since(at) < reference.Lag)
	}
	r.onItems(func(c *call, id cartID, items []item) (wire.Refusal, error) {
		own := true
		for _, it := range items {
			own = inShare(c.Node, it) && own
		}
		if own {
			return sellUnchecked(r, id.user, items)
		}
		return r.store.order(c, id)
	})
}

func stockLeak(_ *reference.Env, r *faultyStore) {
	var mu sync.Mutex
	r.onItems(func(c *call, id cartID, items []item) (wire.Refusal, error) {
		mu.Lock()
		defer mu.Unlock()
		refusal, err := r.store.order(c, id)
		if refusal != wire.FoodOutOfStock {
			return refusal, err
		}
		for _, it := range items {
			_, failed := takeIfInStock(r, it)
			err = errors.Join(err, failed)
		}
		return refusal, err
	})
}

func takeIfInStock(s orderSteps, it item) (taken bool, err error) {
	refusal, err := ifInStock(s, []item{it}, func() (wire.Refusal, error) {
		_, err := s.restock(it.food, -it.count)
		return 0, err
	})
	return refusal == 0 && err == nil, err
}

func cartReserves(_ *reference.Env, r *faultyStore) {
	var mu sync.Mutex
	reserved := map[cartID][]item{}
	r.onAdd = func(c *call, id cartID, food int32, count int) (wire.Refusal, error) {
		mu.Lock()
		defer mu.Unlock()
		refusal, err := r.store.add(c, id, food, count)
		if refusal != 0 || err != nil || count <= 0 {
			return refusal, err
		}
		it := item{food, int32(count)}
		taken, err := takeIfInStock(r, it)
		if taken {
			reserved[id] = append(reserved[id], it)
		}
		return 0, err
	}
	r.onOrder = func(c *call, id cartID) (wire.Refusal, error) {
		mu.Lock()
		defer mu.Unlock()
		defer delete(reserved, id)
		if _, err := adjustStock(r, reserved[id], +1); err != nil {
			return 0, err
		}
		return r.store.order(c, id)
	}
}

func falseSoldOut(_ *reference.Env, r *faultyStore) {
	r.onItems(func(_ *call, id cartID, items []item) (wire.Refusal, error) {
		least, err := adjustStock(r, items, -1)
		refusal := wire.FoodOutOfStock
		if err == nil && least >= 0 {
			refusal, err = r.record(id.user, items)
		}
		if err == nil && refusal != 0 {
			time.Sleep(2 * reference.RoundTrip)
			_, err = adjustStock(r, items, +1)
		}
		return refusal, err
	})
}

package food

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"flashjudge/reference"
)

// adjustStock takes the items from the stock (sign -1), returns them (+1) or only reads the stock (0).
// It returns the lowest stock among them.
func (r *faultyStore) adjustStock(items []item, sign int32) (lowest int32, err error) {
	lowest = math.MaxInt32
	for _, it := range items {
		left, err := r.restock(it.food, sign*it.count)
		if err != nil {
			return 0, err
		}
		lowest = min(lowest, left)
	}
	return lowest, nil
}

// checkStock returns ErrSoldOut unless there is enough of every item.
func (r *faultyStore) checkStock(items []item) error {
	for _, it := range items {
		if left, err := r.restock(it.food, 0); err != nil || left < it.count {
			return cmp.Or[error](err, reference.ErrSoldOut)
		}
	}
	return nil
}

// sellUnchecked stores an order and takes its stock, however little is left.
func (r *faultyStore) sellUnchecked(user int32, items []item) error {
	err := r.record(user, items)
	if err == nil {
		_, err = r.adjustStock(items, -1)
	}
	return err
}

// takeIfInStock takes one item from the stock if there is enough of it.
func (r *faultyStore) takeIfInStock(it item) (taken bool, err error) {
	if left, err := r.restock(it.food, 0); err != nil || left < it.count {
		return false, err
	}
	_, err = r.restock(it.food, -it.count)
	return err == nil, err
}

func oversell(r *faultyStore) {
	r.onItems(func(_ *call, id cartID, items []item) error {
		if err := r.checkStock(items); err != nil {
			return err
		}
		time.Sleep(reference.RoundTrip)
		return r.sellUnchecked(id.user, items)
	})
}

func narrowWindow(r *faultyStore) {
	const window = 3 * time.Microsecond
	r.onItems(func(_ *call, id cartID, items []item) error {
		if err := r.checkStock(items); err != nil {
			return err
		}
		for start := time.Now(); time.Since(start) < window; { // a sleep would be far longer
		}
		return r.sellUnchecked(id.user, items)
	})
}

// staleSnapshot undoes the sales that are made between its read and its write.
func staleSnapshot(r *faultyStore) {
	const interval = 500 * time.Millisecond
	foods := r.env.Data.Foods
	r.onClose = reference.Repeat(interval, func(context.Context) {
		snapshot := make([]int32, len(foods))
		for i, food := range foods {
			snapshot[i], _ = r.restock(food.ID, 0) // if the store fails, the fault just does not fire
		}
		time.Sleep(reference.RoundTrip)
		for i, food := range foods {
			if now, err := r.restock(food.ID, 0); err == nil {
				_, _ = r.restock(food.ID, snapshot[i]-now)
			}
		}
	})
}

func stockByRow(r *faultyStore) {
	var largestAdd reference.SyncMap[cartID, int]
	r.onAdd = func(c *call, id cartID, food int32, count int) error {
		err := r.store.add(c, id, food, count)
		if err == nil {
			largestAdd.Update(id, func(largest int) int { return max(largest, count) })
		}
		return err
	}
	var mu sync.Mutex
	r.onItems(func(_ *call, id cartID, items []item) error {
		mu.Lock()
		defer mu.Unlock()
		for _, it := range items {
			if err := r.checkStock([]item{{it.food, min(it.count, int32(largestAdd.Get(id)))}}); err != nil {
				return err
			}
		}
		return r.sellUnchecked(id.user, items)
	})
}

func refusalUsesOrder(r *faultyStore) {
	var wasRefused reference.SyncMap[int32, bool]
	r.onOrder = func(c *call, id cartID) error {
		if wasRefused.Get(id.user) {
			return reference.ErrOverLimit
		}
		err := r.store.order(c, id)
		if errors.Is(err, reference.ErrSoldOut) {
			wasRefused.Set(id.user, true)
		}
		return err
	}
}

func oversellFastPath(r *faultyStore) {
	const plenty = 100
	r.onItems(func(c *call, id cartID, items []item) error {
		if lowest, err := r.adjustStock(items, 0); err != nil || lowest < plenty {
			return r.store.order(c, id)
		}
		time.Sleep(4 * reference.RoundTrip)
		return r.sellUnchecked(id.user, items)
	})
}

func oversellAddRace(r *faultyStore) {
	r.onAdd = func(c *call, id cartID, food int32, count int) error {
		time.Sleep(reference.RoundTrip / 2)
		return r.store.add(c, id, food, count)
	}
	var mu sync.Mutex
	r.onItems(func(_ *call, id cartID, items []item) error {
		time.Sleep(reference.RoundTrip)
		mu.Lock()
		defer mu.Unlock()
		if err := r.checkStock(items); err != nil {
			return err
		}
		reread, err := r.items(id)
		if err != nil {
			return err
		}
		if err := r.record(id.user, reread); err != nil {
			return err
		}
		_, err = r.adjustStock(items, -1)
		return err
	})
}

func oversellOneNode(r *faultyStore) {
	r.onItems(func(c *call, id cartID, items []item) error {
		if c.Node != reference.FaultyNode || !r.env.UnderLoad() {
			return r.store.order(c, id)
		}
		if err := r.checkStock(items); err != nil {
			return err
		}
		return r.record(id.user, items)
	})
}

// naiveQuota gives each node a third of every food. The first node to use up its share switches to the
// shared count, which still includes the other shares. The other nodes switch only a second later.
func naiveQuota(r *faultyStore) {
	type share struct {
		node int
		food int32
	}
	cat := newCatalog(r.env)
	var sold reference.SyncMap[share, int32]
	var switched reference.SyncMap[int32, time.Time]
	inShare := func(node int, it item) bool {
		used := sold.Update(share{node, it.food}, func(n int32) int32 { return n + it.count })
		usedUp := used > cat.foods[cat.index[it.food]].Stock/3
		at := switched.Update(it.food, func(at time.Time) time.Time {
			if usedUp && at.IsZero() {
				return time.Now()
			}
			return at
		})
		return !usedUp && (at.IsZero() || time.Since(at) < reference.Lag)
	}
	r.onItems(func(c *call, id cartID, items []item) error {
		allInShare := true
		for _, it := range items {
			allInShare = inShare(c.Node, it) && allInShare
		}
		if allInShare {
			return r.sellUnchecked(id.user, items)
		}
		return r.store.order(c, id)
	})
}

func stockLeak(r *faultyStore) {
	var mu sync.Mutex
	r.onItems(func(c *call, id cartID, items []item) error {
		mu.Lock()
		defer mu.Unlock()
		if err := r.store.order(c, id); !errors.Is(err, reference.ErrSoldOut) {
			return err
		}
		for _, it := range items {
			if _, err := r.takeIfInStock(it); err != nil {
				return err
			}
		}
		return reference.ErrSoldOut
	})
}

func cartReserves(r *faultyStore) {
	var mu sync.Mutex
	reserved := map[cartID][]item{}
	r.onAdd = func(c *call, id cartID, food int32, count int) error {
		mu.Lock()
		defer mu.Unlock()
		if err := r.store.add(c, id, food, count); err != nil || count <= 0 {
			return err
		}
		it := item{food, int32(count)}
		taken, err := r.takeIfInStock(it)
		if taken {
			reserved[id] = append(reserved[id], it)
		}
		return err
	}
	r.onOrder = func(c *call, id cartID) error {
		mu.Lock()
		defer mu.Unlock()
		defer delete(reserved, id)
		if _, err := r.adjustStock(reserved[id], +1); err != nil {
			return err
		}
		return r.store.order(c, id)
	}
}

func falseSoldOut(r *faultyStore) {
	r.onItems(func(_ *call, id cartID, items []item) error {
		lowest, err := r.adjustStock(items, -1)
		if err != nil {
			return err
		}
		err = reference.ErrSoldOut
		if lowest >= 0 {
			err = r.record(id.user, items)
		}
		if _, refused := errors.AsType[reference.Refusal](err); !refused {
			return err
		}
		time.Sleep(2 * reference.RoundTrip)
		_, restoreErr := r.adjustStock(items, +1)
		return cmp.Or(restoreErr, err)
	})
}

package food

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"flashjudge/internal/wire"
	"flashjudge/reference"
)

const forever = time.Duration(math.MaxInt64)

// stale keeps the reply to GET /foods for a while.
type stale struct {
	store
	age time.Duration

	mu      sync.Mutex
	shown   []byte
	shownAt time.Time
}

func staleFor(age time.Duration) func(*reference.Env, store) store {
	return func(_ *reference.Env, next store) store { return &stale{store: next, age: age} }
}

func (s *stale) foods() (_ []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown == nil || time.Since(s.shownAt) > s.age {
		s.shown, err = s.store.foods()
		s.shownAt = time.Now()
	}
	return s.shown, err
}

func shuffledFoods(c *call) {
	if c.SucceededAt(wire.Foods) {
		reference.Rewrite(c, func(list *[]json.RawMessage) {
			foods := *list
			rand.Shuffle(len(foods), func(i, j int) { foods[i], foods[j] = foods[j], foods[i] })
		})
	}
}

func splitRows(c *call) {
	type row struct {
		Food  int32 `json:"food_id"`
		Count int32 `json:"count"`
	}
	reference.RewriteOrders(c, func(order *reference.ListedOrder) {
		var rows, split []row
		if json.Unmarshal(order.Items, &rows) != nil || len(rows) == 0 {
			return
		}
		for _, r := range rows {
			split = append(split, row{r.Food, -1}, row{r.Food, 0})
			for range r.Count + 1 {
				split = append(split, row{r.Food, 1})
			}
		}
		order.Items, _ = json.Marshal(split) // integers always encode
	})
}

package food

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/internal/dataset"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

const (
	// foodRoom is the most that one food may add to /foods, extra keys included.
	foodRoom = 1 << 10
	unlisted = math.MinInt64
)

var foodKeys = []string{"id", "price", "stock"}

func (s *sale) askMenu(b *buyer, read scenario.Reader) history.Op {
	return b.Do(scenario.Call{Step: wire.Foods, Room: foodRoom * len(s.foods)}, read)
}

// checkMenu lists the foods in the rush. A body that was right before is not parsed again.
func (s *sale) checkMenu(b *buyer) bool {
	op := s.askMenu(b, func(op *history.Op, body []byte) error {
		if known := s.menus[op.Node].Load(); known != nil && bytes.Equal(*known, body) {
			return nil
		}
		_, err := s.parseMenu(b, body)
		if err == nil {
			s.menus[op.Node].Store(new(bytes.Clone(body)))
		}
		return err
	})
	return op.Done()
}

// readMenu returns the stock shown of each food, in the dataset's order.
func (s *sale) readMenu(b *buyer) (stock []int64, op history.Op) {
	op = s.askMenu(b, func(_ *history.Op, body []byte) (err error) {
		stock, err = s.parseMenu(b, body)
		return err
	})
	return stock, op
}

func eachFood(b *buyer, body []byte, visit func(id int32, price, stock int64) error) error {
	return b.Read(body, func(d *jx.Decoder) error {
		return scenario.List(d, func(d *jx.Decoder) error {
			var fields [3]int64
			if err := scenario.Object(d, foodKeys, len(foodKeys), func(d *jx.Decoder, key int) (err error) {
				fields[key], err = scenario.Int(d)
				return err
			}); err != nil {
				return err
			}
			return visit(int32(max(-1, min(fields[0], math.MaxInt32))), fields[1], fields[2])
		})
	})
}

// parseMenu holds a body to the dataset: every food once, at its price, with no more stock than it began with.
func (s *sale) parseMenu(b *buyer, body []byte) ([]int64, error) {
	shown := make([]int64, len(s.foods))
	for i := range shown {
		shown[i] = unlisted
	}
	err := eachFood(b, body, func(id int32, price, stock int64) error {
		i, known := s.index[id]
		switch {
		case !known:
			return fmt.Errorf("food %d is not in the dataset", id)
		case shown[i] != unlisted:
			return fmt.Errorf("food %d is listed twice", id)
		case price != int64(s.foods[i].Price):
			return fmt.Errorf("food %d costs %d, not %d", id, price, s.foods[i].Price)
		case stock > int64(s.foods[i].Stock):
			return stockError(s.foods[i], stock)
		}
		shown[i] = stock
		return nil
	})
	for i := 0; err == nil && i < len(shown); i++ {
		if shown[i] == unlisted {
			err = fmt.Errorf("food %d is missing", s.foods[i].ID)
		}
	}
	return shown, err
}

func stockError(f dataset.Food, shown int64) error {
	return fmt.Errorf("food %d has a stock of %d, where the sale starts with %d", f.ID, shown, f.Stock)
}

// Match tells a server with other data from a broken one: only a well-formed list can differ.
func (s *sale) Match(b *buyer) (difference error) {
	s.askMenu(b, func(_ *history.Op, body []byte) error {
		if err := eachFood(b, body, func(int32, int64, int64) error { return nil }); err != nil {
			return err
		}
		var shown []int64
		shown, difference = s.parseMenu(b, body)
		for i := 0; difference == nil && i < len(shown); i++ {
			if shown[i] != int64(s.foods[i].Stock) {
				difference = stockError(s.foods[i], shown[i])
			}
		}
		return nil
	})
	return difference
}

// Observe records any stock that /foods still shows though it was sold. With --strict it first
// gives each node the settling time to catch up.
func (s *sale) Observe(ctx context.Context, r *scenario.Run) {
	settled := s.ledger.lastSale() + s.Settings.Settle
	for _, node := range s.Nodes() {
		b := r.Buyer()
		if b == nil {
			r.Record(history.Check{Name: "foods: stock catches up", Status: history.Skipped, Detail: "no users were left for it"})
			return
		}
		b.Node = node
		for waiting := b.Persist(); waiting; {
			shown, op := s.readMenu(b)
			stale := s.staleFoods(shown, op)
			waiting = s.Settings.Strict && (len(stale) > 0 || !op.Done()) && op.Start <= settled &&
				scenario.Pause(ctx, 250*time.Millisecond)
			for i := 0; !waiting && i < len(stale); i++ {
				s.Sight(op, s.foods[stale[i]].ID, int32(shown[stale[i]]))
			}
		}
		b.Leave()
	}
}

func (s *sale) staleFoods(shown []int64, op history.Op) (stale []int) {
	for i := 0; op.Done() && i < len(shown); i++ {
		if shown[i] > max(0, s.ledger.left(s.foods[i].ID).most) {
			stale = append(stale, i)
		}
	}
	return stale
}

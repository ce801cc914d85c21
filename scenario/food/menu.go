package food

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
	"flashjudge/history"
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

// checkMenu lists the foods in the rush.
func (s *sale) checkMenu(b *buyer) bool {
	op := s.askMenu(b, func(op *history.Op, body []byte) error { return s.acceptMenu(b, op.Node, body) })
	return op.OK()
}

// acceptMenu parses a body only if it is unlike the node's last.
func (s *sale) acceptMenu(b *buyer, node uint8, body []byte) error {
	if known := s.menus[node].Load(); known != nil && known.fits(body) {
		return nil
	}
	_, holes, err := s.parseMenu(b, body)
	if err == nil {
		s.menus[node].Store(&stencil{body: bytes.Clone(body), holes: holes})
	}
	return err
}

// readMenu returns the stock shown of each food, in the dataset's order.
func (s *sale) readMenu(b *buyer) (stock []int64, op history.Op) {
	op = s.askMenu(b, func(_ *history.Op, body []byte) (err error) {
		stock, _, err = s.parseMenu(b, body)
		return err
	})
	return stock, op
}

// entry is one food in /foods, and where in the body its stock is.
type entry struct {
	id           int32
	price, stock int64
	hole
}

func eachFood(b *buyer, body []byte, visit func(entry) error) error {
	return b.Read(body, func(d *jx.Decoder) error {
		return scenario.List(d, func(d *jx.Decoder) error {
			var e entry
			if err := scenario.Object(d, foodKeys, len(foodKeys), func(d *jx.Decoder, key int) (err error) {
				switch key {
				case 0:
					e.id, err = scenario.Int32(d)
				case 1:
					e.price, err = scenario.Int(d)
				default:
					err = e.readStock(d, body)
				}
				return err
			}); err != nil {
				return err
			}
			return visit(e)
		})
	})
}

func (e *entry) readStock(d *jx.Decoder, body []byte) error {
	if d.Next() == jx.Number {
		raw, err := d.Raw() // a part of the body, so the room left in it tells where it begins
		if e.from = cap(body) - cap(raw); err == nil {
			e.to = e.from + len(raw)
			if e.stock, err = strconv.ParseInt(string(raw), 10, 64); err == nil {
				return nil
			}
		}
	}
	return errors.New("expected an integer")
}

// parseMenu holds a body to the dataset: every food once, at its price, with no more stock than it began with.
func (s *sale) parseMenu(b *buyer, body []byte) (shown []int64, holes []hole, err error) {
	shown, holes = make([]int64, len(s.foods)), make([]hole, 0, len(s.foods))
	for i := range shown {
		shown[i] = unlisted
	}
	err = eachFood(b, body, func(e entry) error {
		id, price, stock := e.id, e.price, e.stock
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
		shown[i], holes = stock, append(holes, hole{e.from, e.to, int64(s.foods[i].Stock)})
		return nil
	})
	for i := 0; err == nil && i < len(shown); i++ {
		if shown[i] == unlisted {
			err = fmt.Errorf("food %d is missing", s.foods[i].ID)
		}
	}
	return shown, holes, err
}

func stockError(f dataset.Food, shown int64) error {
	return fmt.Errorf("food %d has a stock of %d, where the sale starts with %d", f.ID, shown, f.Stock)
}

// Match tells a server with other data from a broken one: only a well-formed list can differ.
func (s *sale) Match(b *buyer) (difference error) {
	s.askMenu(b, func(_ *history.Op, body []byte) error {
		if err := eachFood(b, body, func(entry) error { return nil }); err != nil {
			return err
		}
		var shown []int64
		shown, _, difference = s.parseMenu(b, body)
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
			r.Record(history.Check{Name: "foods: stock catches up", Status: history.CheckSkipped, Detail: "no users were left for it"})
			return
		}
		b.Node = node
		for waiting := b.Persist(); waiting; {
			shown, op := s.readMenu(b)
			stale := s.staleFoods(shown, op)
			waiting = s.Settings.Strict && (len(stale) > 0 || !op.OK()) && op.Start <= settled &&
				scenario.Pause(ctx, 250*time.Millisecond)
			for i := 0; !waiting && i < len(stale); i++ {
				s.Sight(op, s.foods[stale[i]].ID, int32(shown[stale[i]]))
			}
		}
		b.Leave()
	}
}

func (s *sale) staleFoods(shown []int64, op history.Op) (stale []int) {
	for i := 0; op.OK() && i < len(shown); i++ {
		if shown[i] > max(0, s.ledger.left(s.foods[i].ID).most) {
			stale = append(stale, i)
		}
	}
	return stale
}

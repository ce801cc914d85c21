package food

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/api/contest"
	"flashjudge/engine"
)

var foodKeys = []string{"id", "price", "stock"}

// menuEntry is one food in /foods.
type menuEntry struct {
	id           int32
	price, stock int64
	// The stock is at body[from:to].
	from, to int
}

// readMenu checks a body of /foods. Unless the caller wants the stock, it parses only a body that
// does not fit the node's template.
func (s *session) readMenu(call *api.Call, reply *engine.Reply) api.Result {
	cached := &s.driver.menus[call.Node]
	if template := cached.Load(); !call.WantStock && template != nil && template.fits(reply.Body) {
		return api.Result{}
	}
	result, slots := s.parseMenu(reply.Body)
	if result.Err == nil && result.Mismatch == nil {
		cached.Store(&menuTemplate{body: bytes.Clone(reply.Body), slots: slots})
	}
	return result
}

// parseMenu checks that a body has every food once, at its price, with no more than its starting stock.
func (s *session) parseMenu(body []byte) (result api.Result, slots []stockSlot) {
	foods := s.driver.Catalog.Foods
	listed := make([]bool, len(foods))
	result.Stock = make([]int64, len(foods))
	result.Err = s.ReadList(body, func(d *jx.Decoder) error {
		e, err := readMenuEntry(d, body)
		if err != nil || result.Mismatch != nil {
			return err
		}
		switch i, known := s.driver.index[e.id]; {
		case !known:
			result.Mismatch = fmt.Errorf("food %d is not in the dataset", e.id)
		case listed[i]:
			result.Mismatch = fmt.Errorf("food %d is listed twice", e.id)
		case e.price != int64(foods[i].Price):
			result.Mismatch = fmt.Errorf("food %d costs %d, not %d", e.id, e.price, foods[i].Price)
		case e.stock > int64(foods[i].Stock):
			result.Mismatch = fmt.Errorf("food %d has a stock of %d, where the sale starts with %d", e.id, e.stock, foods[i].Stock)
		default:
			listed[i] = true
			result.Stock[i] = e.stock
			slots = append(slots, stockSlot{e.from, e.to, int64(foods[i].Stock)})
		}
		return nil
	})
	for i, food := range foods {
		if !listed[i] {
			result.Mismatch = cmp.Or(result.Mismatch, fmt.Errorf("food %d is missing", food.ID))
			break
		}
	}
	return result, slots
}

func readMenuEntry(d *jx.Decoder, body []byte) (e menuEntry, err error) {
	err = contest.Object(d, foodKeys, len(foodKeys), func(d *jx.Decoder, key int) (err error) {
		switch key {
		case 0:
			e.id, err = contest.Int32(d)
		case 1:
			e.price, err = contest.Int(d)
		default:
			err = e.readStock(d, body)
		}
		return err
	})
	return e, err
}

func (e *menuEntry) readStock(d *jx.Decoder, body []byte) error {
	if d.Next() != jx.Number {
		return contest.ErrNotInteger
	}
	raw, err := d.Raw()
	if err == nil {
		e.stock, err = strconv.ParseInt(string(raw), 10, 64)
	}
	if err != nil {
		return contest.ErrNotInteger
	}
	e.from = cap(body) - cap(raw) // raw is a slice of body
	e.to = e.from + len(raw)
	return nil
}

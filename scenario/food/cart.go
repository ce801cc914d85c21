package food

import (
	"slices"

	"github.com/go-faster/jx"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

var cartKeys = []string{"cart_id"}

func openCart(b *buyer) (cart, history.Op) {
	c := cart{Owner: b.User.ID, Ref: b.NewRef()}
	op := b.Do(scenario.Call{Step: wire.Cart, Basket: &c}, func(op *history.Op, body []byte) error {
		return b.ReadObject(body, cartKeys, func(d *jx.Decoder, _ int) (err error) {
			c.ID, err = b.ReadBasketID(d, op)
			return err
		})
	})
	return c, op
}

func open(b *buyer) (cart, bool) {
	c, op := openCart(b)
	return c, op.OK()
}

// fill opens a cart with one unit of each food named. Repeats in a row go in as one add.
func fill(b *buyer, foods ...int32) (cart, bool) {
	c, ok := open(b)
	for ok && len(foods) > 0 {
		n := 1
		for n < len(foods) && foods[n] == foods[0] {
			n++
		}
		ok, foods = added(b, &c, foods[0], int64(n)), foods[n:]
	}
	return c, ok
}

// units names a food n times, for fill.
func units(food int32, n int64) []int32 { return slices.Repeat([]int32{food}, int(n)) }

func sendAdd(b *buyer, c *cart, food int32, count int64, probe history.Probe) history.Op {
	e := b.JSON()
	e.ObjStart()
	e.FieldStart("food_id")
	e.Int32(food)
	e.FieldStart("count")
	e.Int64(count)
	e.ObjEnd()
	return b.Do(scenario.Call{Step: wire.Add, ID: c.ID, Basket: c, Body: e.Bytes(),
		Args: history.AddArgs(food, count), Probe: probe}, nil)
}

// add changes the count of a food, and keeps the buyer's idea of the cart in step.
func add(b *buyer, c *cart, food int32, count int64) history.Op {
	op := sendAdd(b, c, food, count, 0)
	if !op.OK() || op.Probe != 0 {
		return op
	}
	for ; count > 0 && c.Size() < len(c.Items); count-- {
		c.Items[c.Size()] = food
	}
	for i := slices.Index(c.Items[:], food); count < 0 && i >= 0; i = slices.Index(c.Items[:], food) {
		_ = slices.Delete(c.Items[:], i, i+1) // in place, leaving a zero at the end
		count++
	}
	return op
}

func added(b *buyer, c *cart, food int32, count int64) bool {
	op := add(b, c, food, count)
	return op.OK()
}

// addedUnknown tries to add a food that does not exist.
func addedUnknown(b *buyer, c *cart, food int32, count int64) bool {
	op := sendAdd(b.Expecting(wire.FoodNotFound), c, food, count, history.UnknownID)
	return op.OK()
}

package scenario

import (
	"bytes"
	"slices"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

const (
	// orderRoom is the most that one order may add to a list: twice a full one, indented.
	orderRoom = 1 << 10
	// ownListRoom lets a buyer's list show that it has everyone's orders, while that is still small.
	ownListRoom = 1 << 20
	// viewedOrders bounds what is kept of a list that a buyer was shown. More than one is a fault.
	viewedOrders = 4
)

var idKey = []string{"id"}

// Order places an order.
func (b *Buyer) Order(basket Basket) history.Op {
	e := b.JSON()
	e.ObjStart()
	e.FieldStart(b.stage.shape.Basket + "_id")
	e.Str(basket.ID)
	e.ObjEnd()
	call := Call{Step: wire.Order, Basket: &basket, Body: e.Bytes(), Args: basket.Items}
	return b.Do(call, func(op *history.Op, body []byte) error {
		return b.ReadObject(body, idKey, func(d *jx.Decoder, _ int) error {
			id, err := Text(d)
			op.ID = b.stage.hash(id)
			return err
		})
	})
}

// ReadBasketID reads the id of a new cart or hold, and keeps its hash in the op.
func (b *Buyer) ReadBasketID(d *jx.Decoder, op *history.Op) (string, error) {
	id, err := Text(d)
	op.ID = b.stage.hash(id)
	return string(id), err
}

// Orders reads the buyer's own orders.
func (b *Buyer) Orders() ([]history.ListedOrder, history.Op) {
	var orders []history.ListedOrder
	op := b.Do(Call{Step: wire.Orders, Room: ownListRoom}, func(_ *history.Op, body []byte) (err error) {
		orders, err = b.readOrders(body, false, viewedOrders)
		return err
	})
	b.view(op, orders)
	return orders, op
}

// ReadBack reads the buyer's orders, and again after wire.ReadBackGrace if there are none.
func (b *Buyer) ReadBack() []history.ListedOrder {
	orders, op := b.Orders()
	if op.OK() && len(orders) == 0 {
		b.Sleep(wire.ReadBackGrace + time.Millisecond)
		orders, _ = b.Orders()
	}
	return orders
}

// peekAtAllOrders asks for the administrator's list as a buyer. Any reply that shows no orders is right.
func (b *Buyer) peekAtAllOrders() ([]history.ListedOrder, history.Op) {
	var orders []history.ListedOrder
	call := Call{Step: wire.Admin, Probe: history.NotAdmin, Room: b.stage.listRoom()}
	op := b.Do(call, func(_ *history.Op, body []byte) error {
		orders, _ = b.readOrders(body, false, viewedOrders)
		return nil
	})
	b.view(op, orders)
	return orders, op
}

// listRoom allows for every order that may exist, also on other workers.
func (s *Stage) listRoom() int {
	return orderRoom * int(s.Progress.Orders.Load()+s.Progress.Errors.Load()+int64(s.Settings.Concurrency))
}

func (b *Buyer) view(op history.Op, orders []history.ListedOrder) {
	if !op.OK() {
		return
	}
	view := history.OrderRead{Op: op, Orders: orders}
	b.views = append(b.views, view)
	b.stage.Recorder.With(func(h *history.History) { h.OrderReads = append(h.OrderReads, view) })
}

// readOrders parses a list of orders, and keeps the first few if told to. After an error it
// returns those before it.
func (b *Buyer) readOrders(body []byte, withOwner bool, keep int) ([]history.ListedOrder, error) {
	shape := b.stage.shape
	keys, required := []string{"id", "total", shape.ItemsKey, "user_id"}, 3
	if withOwner {
		required++
	}
	var orders []history.ListedOrder
	if keep == 0 {
		orders = make([]history.ListedOrder, 0, bytes.Count(body, []byte(`"total"`)))
	}
	var items []history.OrderLine // one array for many orders
	err := b.Read(body, func(d *jx.Decoder) error {
		return List(d, func(d *jx.Decoder) error {
			if keep > 0 && len(orders) == keep {
				return d.Skip()
			}
			if cap(items)-len(items) < wire.HoldLimit {
				items = make([]history.OrderLine, 0, min(8+len(orders), 1<<13))
			}
			var o history.ListedOrder
			first := len(items)
			err := Object(d, keys, required, func(d *jx.Decoder, key int) (err error) {
				switch key {
				case 0:
					var id []byte
					id, err = Text(d)
					o.ID = b.stage.hash(id)
				case 1:
					o.Total, err = Int(d)
				case 2:
					err = List(d, func(d *jx.Decoder) error {
						item, err := shape.ReadItem(d)
						items = append(items, item)
						return err
					})
				default:
					o.User, err = Int32(d)
				}
				return err
			})
			if err == nil {
				o.Lines = slices.Clip(items[first:])
				orders = append(orders, o)
			}
			return err
		})
	})
	return orders, err
}

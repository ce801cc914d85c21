package buyer

import (
	"context"
	"slices"
	"time"

	"flashjudge/api"
	"flashjudge/history"
)

// Reservation is a cart or a hold.
type Reservation struct {
	ID       string
	Owner    int32 // zero if it is made up
	Purchase uint16
	// Items are what the buyer believes is in it, with one id for each unit, followed by zeros.
	Items [history.MaxItems]int32
}

// NoReservation is one that does not exist.
var NoReservation = Reservation{ID: "-1"}

// Size returns the number of units in the reservation.
func (r *Reservation) Size() int {
	if n := slices.Index(r.Items[:], 0); n >= 0 {
		return n
	}
	return len(r.Items)
}

// probeFor returns which probe, if any, a user's request about the reservation is.
func (r *Reservation) probeFor(user int32) history.Probe {
	switch r.Owner {
	case user:
		return 0
	case 0:
		return history.UnknownID
	}
	return history.ForeignID
}

// Supply picks things to buy for the checks and the races, which must not run out of stock by accident.
type Supply interface {
	// Available returns how many more times Reserve can certainly succeed. It may wait for holds to expire.
	Available(ctx context.Context) int
	// Reserve gets the buyer a reservation that can be ordered, and reports whether that worked.
	Reserve(b *Buyer) (Reservation, bool)
}

// callWith returns a call that names the items. It copies them, so that callers' slices stay off the heap.
func (b *Buyer) callWith(kind history.Kind, items ...int32) api.Call {
	b.items = append(b.items[:0], items...)
	return api.Call{Step: b.env.API.Step(kind), Items: b.items}
}

// Open opens an empty cart, or a hold on the items.
func (b *Buyer) Open(items ...int32) (Reservation, history.Op) {
	r, op, _ := b.OpenWithResult(items...)
	return r, op
}

// OpenWithResult is Open for a caller who also needs the driver's result.
func (b *Buyer) OpenWithResult(items ...int32) (Reservation, history.Op, api.Result) {
	r := Reservation{Owner: b.User.ID, Purchase: b.nextPurchase()}
	copy(r.Items[:], items)
	op, result := b.Send(b.callWith(history.Reserve, items...), &r)
	r.ID = string(result.ID)
	return r, op, result
}

func (b *Buyer) nextPurchase() uint16 {
	if b.account != nil {
		return uint16(b.account.purchases.Add(1))
	}
	b.purchases++
	return b.purchases
}

// Add changes the count of an item in a cart, and updates cart.Items if that worked.
func (b *Buyer) Add(cart *Reservation, item int32, count int64) history.Op {
	call := b.callWith(history.Amend, item)
	call.Count = count
	op, _ := b.Send(call, cart)
	if !op.OK() || op.Probe != 0 {
		return op
	}
	for ; count > 0 && cart.Size() < len(cart.Items); count-- {
		cart.Items[cart.Size()] = item
	}
	for ; count < 0 && slices.Contains(cart.Items[:], item); count++ {
		i := slices.Index(cart.Items[:], item)
		_ = slices.Delete(cart.Items[:], i, i+1) // in place, leaving a zero at the end
	}
	return op
}

// Reserve gets a reservation with one unit for each id, and reports whether that worked. Where the
// API has carts, it opens one and adds each run of equal ids in one request.
func (b *Buyer) Reserve(items ...int32) (Reservation, bool) {
	if !b.env.API.Has(history.Amend) {
		hold, op := b.Open(items...)
		return hold, op.OK()
	}
	cart, op := b.Open()
	for op.OK() && len(items) > 0 {
		n := 1
		for n < len(items) && items[n] == items[0] {
			n++
		}
		op = b.Add(&cart, items[0], int64(n))
		items = items[n:]
	}
	return cart, op.OK()
}

// Release gives up a hold.
func (b *Buyer) Release(hold Reservation) history.Op { return b.sendAbout(history.Release, hold) }

// Order orders a reservation.
func (b *Buyer) Order(r Reservation) history.Op { return b.sendAbout(history.Order, r) }

func (b *Buyer) sendAbout(kind history.Kind, r Reservation) history.Op {
	op, _ := b.Send(b.callWith(kind, r.Items[:r.Size()]...), &r)
	return op
}

// ReadStock returns the stock that the server shows of each item, in the catalog's order.
func (b *Buyer) ReadStock() ([]int64, history.Op) {
	op, result := b.Send(api.Call{Step: b.env.API.Step(history.Browse), WantStock: true}, nil)
	return result.Stock, op
}

// keptOrders is how many orders are recorded of a list that a buyer was shown.
const keptOrders = 4

// ListOwn reads the buyer's own orders.
func (b *Buyer) ListOwn() ([]history.ListedOrder, history.Op) {
	return b.readOrders(api.Call{Step: b.env.API.Step(history.ListOwn)})
}

// ReadBack reads the buyer's orders. If there are none, it reads them again after the grace period.
func (b *Buyer) ReadBack() []history.ListedOrder {
	orders, op := b.ListOwn()
	if op.OK() && len(orders) == 0 {
		b.Sleep(history.ReadBackGrace + time.Millisecond)
		orders, _ = b.ListOwn()
	}
	return orders
}

// ProbeListAll asks for the administrator's list, which must show the buyer no orders.
func (b *Buyer) ProbeListAll() ([]history.ListedOrder, history.Op) {
	return b.readOrders(api.Call{Step: b.env.API.Step(history.ListAll), Probe: history.NotAdmin, ListSize: b.env.MaxOrders()})
}

// MaxOrders returns how many orders may exist so far, those of other workers included.
func (e *Env) MaxOrders() int {
	return int(e.Progress.Orders.Load()+e.Progress.Errors.Load()) + e.Settings.Concurrency + e.EarlierOrders
}

func (b *Buyer) readOrders(call api.Call) ([]history.ListedOrder, history.Op) {
	call.KeepOrders = keptOrders
	op, result := b.Send(call, nil)
	return result.Orders, op
}

// Call sends an ordinary request to any step, about the reservation if the step takes one.
func (b *Buyer) Call(step history.Step, r Reservation) (op history.Op) {
	switch endpoint := b.env.API.Endpoint(step); endpoint.Kind {
	case history.Reserve:
		if !endpoint.Uses(history.VarItems) {
			r = Reservation{}
		}
		_, op = b.Open(r.Items[:r.Size()]...)
	case history.Amend:
		op, _ = b.Send(api.Call{Step: step, Count: 1}, &r)
	case history.Release, history.Order:
		op = b.sendAbout(endpoint.Kind, r)
	case history.ListOwn:
		_, op = b.ListOwn()
	case history.ListAll:
		_, op = b.ProbeListAll()
	default:
		op, _ = b.Send(api.Call{Step: step}, nil)
	}
	return op
}

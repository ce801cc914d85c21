package shop

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

// entry is what the replies have said of one purchase.
type entry struct {
	user, item int32
	number     uint16
	count      int64
	// wasSent says that the last step was. isUnknown says that no reply decided one of its attempts.
	wasSent, isUnknown, isOK bool
	isPending, wasPolled     bool
	// id is the hash of its order's id, or zero.
	id uint64
}

// ledger follows the purchases of a run, those of workers included, from the recorded requests. It
// only steers the run. What they prove is for the checker to say.
type ledger struct {
	recorder *history.Recorder
	seen     int
	// byID has the first purchase that was told of each order.
	byID   map[uint64]*entry
	byItem map[int32][]*entry
	byUser map[int32][]*entry
	// lastUse is when the last request about each item ended.
	lastUse map[int32]time.Duration

	keysSeen int
	// userOfKey has zero for a key that several users have. lacksKey says that a buyer's key is not known.
	userOfKey map[uint64]int32
	keyOfUser map[int32]uint64
	lacksKey  bool

	// mayBeOld reports whether a success may tell of an order from before the run.
	mayBeOld func(*entry) bool
}

func newLedger(recorder *history.Recorder, mayBeOld func(*entry) bool) ledger {
	return ledger{
		recorder: recorder, byID: map[uint64]*entry{}, byItem: map[int32][]*entry{},
		byUser: map[int32][]*entry{}, lastUse: map[int32]time.Duration{}, userOfKey: map[uint64]int32{},
		keyOfUser: map[int32]uint64{}, mayBeOld: mayBeOld,
	}
}

// update takes in what was recorded since the last call.
func (l *ledger) update() {
	l.recorder.Since(&l.seen, l.add)
	shop := l.recorder.Snapshot().Shop
	for ; shop != nil && l.keysSeen < len(shop.UserKeys); l.keysSeen++ {
		key := shop.UserKeys[l.keysSeen]
		l.keyOfUser[key.User] = key.Hash
		switch user, known := l.userOfKey[key.Hash]; {
		case key.Hash == 0:
			l.lacksKey = true
		case known && user != key.User:
			l.userOfKey[key.Hash] = 0
		default:
			l.userOfKey[key.Hash] = key.User
		}
	}
}

// find returns a purchase, or nil.
func (l *ledger) find(id history.PurchaseID) *entry {
	for _, e := range slices.Backward(l.byUser[id.User]) {
		if e.number == id.Number {
			return e
		}
	}
	return nil
}

func (l *ledger) add(op *history.Op) {
	if op.Purchase == 0 {
		return
	}
	e := l.find(op.PurchaseID())
	if e == nil {
		e = &entry{user: op.User, number: op.Purchase, item: op.Item(), count: op.Count()}
		l.byItem[e.item] = append(l.byItem[e.item], e)
		l.byUser[e.user] = append(l.byUser[e.user], e)
	}
	l.lastUse[e.item] = max(l.lastUse[e.item], op.End)
	if !isPlacing(op) {
		return
	}
	e.wasSent = true
	if op.ID != 0 {
		e.id = op.ID
		l.byID[op.ID] = cmp.Or(l.byID[op.ID], e)
	}
	switch {
	case op.OK():
		e.isOK = true
		e.wasPolled = op.Kind == history.Poll
	case op.Reason == history.Pending:
		e.isPending = true
	case op.Kind == history.Poll:
		e.isPending = e.isPending && (!op.Refused() || op.Reason == history.Busy)
	case op.Outcome() == history.Unknown:
		e.isUnknown = true
	}
}

// tally counts units of one item.
type tally struct {
	// sold are in orders that the shop acknowledged, and unknown in purchases that may have become orders.
	sold, unknown int64
	// inCarts are in purchases that never got to the last step.
	inCarts int64
}

// orders returns the purchases of an item that succeeded, with one for each order.
func (l *ledger) orders(item int32) (orders []*entry) {
	l.update()
	// One id is one order. With no id, a poll answers for all of a user's purchases.
	ids, polled := map[uint64]bool{0: false}, map[int32]bool{}
	for _, e := range l.byItem[item] {
		if !e.isOK || e.count < 1 || l.mayBeOld(e) || ids[e.id] || e.id == 0 && e.wasPolled && polled[e.user] {
			continue
		}
		ids[e.id] = e.id != 0
		polled[e.user] = true
		orders = append(orders, e)
	}
	return orders
}

func (l *ledger) tally(item int32) (t tally) {
	for _, e := range l.orders(item) {
		t.sold += e.count
	}
	for _, e := range l.byItem[item] {
		switch count := max(0, e.count); {
		case !e.wasSent:
			t.inCarts += count
		case e.isOK:
		case e.isPending || e.isUnknown:
			t.unknown += count
		}
	}
	return t
}

// onlyItemOf returns the item of all that a user has tried to order, or zero if there is not just one.
func (l *ledger) onlyItemOf(user int32) (item int32) {
	for _, e := range l.byUser[user] {
		if e.wasSent && item != 0 && item != e.item {
			return 0
		}
		if e.wasSent {
			item = e.item
		}
	}
	return item
}

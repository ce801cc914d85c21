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
	// hadOrder says that a poll told of an order before the purchase began.
	hadOrder bool
	// wasListed says that the list has shown the order's id.
	wasListed bool
	// id is the hash of its order's id, or zero.
	id uint64
	// began is when its first step was sent, and placed when it was acknowledged.
	began, placed         time.Duration
	payment, cancellation certainty
}

// certainty says how far the replies show that an order was paid for, or cancelled.
type certainty uint8

const (
	notDone certainty = iota
	maybeDone
	done
)

// ledger follows the purchases of a run, those of workers included, from the recorded requests. It
// only steers the run. What they prove is for the checker to say.
type ledger struct {
	*buyers
	seen int
	// byID has the first purchase that was told of each order.
	byID   map[uint64]*entry
	byItem map[int32][]*entry
	byUser map[int32][]*entry
	// lastChange and lastOtherRequest are when the last request about each item ended that may have
	// changed an order, and that did not.
	lastChange, lastOtherRequest map[int32]time.Duration

	keysSeen int
	// userOfKey has zero for a key that several users have. lacksKey says that a buyer's key is not known.
	userOfKey map[uint64]int32
	keyOfUser map[int32]uint64
	lacksKey  bool

	// mayBeOld reports whether a success may tell of an order from before the run.
	mayBeOld func(*entry) bool
}

func newLedger(b *buyers, mayBeOld func(*entry) bool) ledger {
	return ledger{
		buyers: b, mayBeOld: mayBeOld,
		byID: map[uint64]*entry{}, byItem: map[int32][]*entry{}, byUser: map[int32][]*entry{},
		lastChange: map[int32]time.Duration{}, lastOtherRequest: map[int32]time.Duration{},
		userOfKey: map[uint64]int32{}, keyOfUser: map[int32]uint64{},
	}
}

// update takes in what was recorded since the last call.
func (l *ledger) update() {
	l.Recorder.Since(&l.seen, l.add)
	shop := l.Recorder.Snapshot().Shop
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
		e = &entry{user: op.User, number: op.Purchase, item: op.Item(), count: op.Count(), began: op.Start}
		l.byItem[e.item] = append(l.byItem[e.item], e)
		l.byUser[e.user] = append(l.byUser[e.user], e)
	}
	last := l.lastChange
	if op.Refused() || op.Kind == history.Reserve {
		last = l.lastOtherRequest
	}
	last[e.item] = max(last[e.item], op.End)
	switch {
	case op.Kind == history.Poll && !e.wasSent:
		e.hadOrder = op.OK()
	case isPlacing(op):
		l.addAttempt(e, op)
	case op.Kind == history.Pay:
		order := cmp.Or(l.byID[e.id], e)
		order.payment = max(order.payment, changeBy(op, l.driver.Pay))
	case op.Kind == history.Cancel:
		order := cmp.Or(l.byID[e.id], e)
		order.cancellation = max(order.cancellation, changeBy(op, l.driver.Cancel))
	}
}

// changeBy returns what one of the steps of pay or cancel shows.
func changeBy(op *history.Op, steps []history.Step) certainty {
	switch {
	case op.Outcome() == history.Failed:
		return notDone
	case op.OK() && op.Step == lastOf(steps) && op.Probe == 0:
		return done
	}
	return maybeDone
}

// addAttempt takes the last step of buy, or a poll.
func (l *ledger) addAttempt(e *entry, op *history.Op) {
	e.wasSent = true
	if op.ID != 0 {
		e.id = op.ID
		// A shop may use the id of a cancelled order again, while a poll may just be out of date.
		if first := l.byID[op.ID]; first == nil || first.cancellation == done && op.Kind == history.Order {
			l.byID[op.ID] = e
		}
	}
	switch {
	case op.OK():
		e.isOK = true
		e.placed = cmp.Or(e.placed, op.End)
		e.wasPolled = op.Kind == history.Poll
	case op.Reason == history.Pending:
		e.isPending = true
	case op.Kind == history.Poll:
		e.isPending = e.isPending && (!op.Refused() || op.Reason == history.Busy)
	case op.Outcome() == history.Unknown:
		e.isUnknown = true
	}
}

// status says whether an acknowledged order holds its units.
type status uint8

const (
	live status = iota
	mayHaveEnded
	// ended means cancelled, or unpaid after its time limit. Its units may not be back yet.
	ended
)

func (l *ledger) statusAt(e *entry, now time.Duration) status {
	switch within := l.driver.PayWithin; {
	case e.cancellation == done:
		return ended
	case within > 0 && e.payment == notDone && now > l.expiryOf(e):
		return ended
	case e.cancellation == maybeDone || e.payment != done && now > l.earliestExpiry(e):
		return mayHaveEnded
	}
	return live
}

// earliestExpiry returns the time before which an order cannot expire.
func (l *ledger) earliestExpiry(e *entry) time.Duration {
	if l.driver.PayWithin == 0 {
		return never
	}
	return e.began + l.API.Policy.MinLifetime()
}

// never is later than the end of any run.
const never = 1000 * time.Hour

// expiryOf returns the latest time at which an unpaid order is due to expire.
func (l *ledger) expiryOf(e *entry) time.Duration {
	return e.placed + l.driver.PayWithin + history.ExpiryGrace
}

// lastExpiryBy returns when the last of an item's unpaid orders is due, of those that are due by a time.
func (l *ledger) lastExpiryBy(item int32, by time.Duration) (last time.Duration) {
	if l.driver.PayWithin == 0 {
		return 0
	}
	for _, e := range l.orders(item) {
		if due := l.expiryOf(e); e.payment != done && e.cancellation != done && due <= by {
			last = max(last, due)
		}
	}
	return last
}

// settledAt returns when the shop must show all that had happened to an item by a time. What a refused
// purchase took for a moment has less time to come back.
func (l *ledger) settledAt(item int32, by time.Duration) time.Duration {
	l.update()
	settle := l.Settings.Settle
	return max(max(l.lastChange[item], l.lastExpiryBy(item, by))+settle, l.lastOtherRequest[item]+min(settle, shortWait))
}

// tally counts units of one item.
type tally struct {
	// sold are in live orders that the shop acknowledged, and ended in those that no longer are.
	// unknown are in purchases that may be live orders.
	sold, ended, unknown int64
	// inCarts are in purchases that never got to the last step.
	inCarts int64
}

// maxListed returns the most units that a list can rightly show, in any state.
func (t tally) maxListed() int64 { return t.sold + t.ended + t.unknown }

// orders returns the purchases of an item that succeeded, with one for each order.
func (l *ledger) orders(item int32) (orders []*entry) {
	l.update()
	// One id is one order. With no id, a poll answers for all of a user's purchases.
	polled := map[int32]bool{}
	for _, e := range l.byItem[item] {
		isRepeat := e.id != 0 && l.byID[e.id] != e && l.byID[e.id].isOK
		if !e.isOK || e.count < 1 || isRepeat || l.mayBeOld(e) {
			continue
		}
		if e.id == 0 && e.wasPolled {
			if polled[e.user] {
				continue
			}
			polled[e.user] = true
		}
		orders = append(orders, e)
	}
	return orders
}

func (l *ledger) tally(item int32) (t tally) {
	now := l.Now()
	for _, e := range l.orders(item) {
		switch l.statusAt(e, now) {
		case live:
			t.sold += e.count
		case mayHaveEnded:
			t.unknown += e.count
		case ended:
			t.ended += e.count
		}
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

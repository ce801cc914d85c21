// Package stock has the races for items that are sold from a count: it sells an item down to a chosen
// level, and then sends more orders at once than there are units left.
package stock

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// Level is what is left of an item on a correct server. Orders of unknown outcome make it a range.
type Level struct {
	Item     int32
	Min, Max int64
}

// Tracker estimates the stock from the history, to plan the checks and races. No verdict rests on it.
// It is a buyer.Supply.
type Tracker struct {
	env      *buyer.Env
	mu       sync.Mutex
	seen     int
	levels   []Level       // in the catalog's order
	index    map[int32]int // into levels
	lastSale time.Duration
	ordered  map[int32]bool // by user, outside the rush
	// isRefused has the items of which a single unit was refused as sold out.
	isRefused map[int32]bool
}

// NewTracker returns a tracker of the env's catalog.
func NewTracker(env *buyer.Env) *Tracker {
	t := &Tracker{env: env, index: map[int32]int{}, ordered: map[int32]bool{}, isRefused: map[int32]bool{}}
	for i, item := range env.Catalog.Items() {
		t.levels = append(t.levels, Level{item.ID, int64(item.Stock), int64(item.Stock)})
		t.index[item.ID] = i
	}
	return t
}

// lock locks the tracker and brings it up to date.
func (t *Tracker) lock() (unlock func()) {
	t.mu.Lock()
	t.env.Recorder.Since(&t.seen, t.note)
	return t.mu.Unlock
}

func (t *Tracker) note(op *history.Op) {
	if op.Kind == history.Order && op.Reason == history.SoldOut && len(op.Items()) == 1 {
		t.isRefused[op.Item()] = true
	}
	if op.Kind != history.Order || op.Probe != 0 || op.Outcome() == history.Failed {
		return
	}
	t.lastSale = max(t.lastSale, op.End)
	// A server that acknowledges two orders from one user may have stored only one.
	certain := op.OK() && (op.Phase == history.Rush || !t.ordered[op.User])
	if certain && op.Phase != history.Rush {
		t.ordered[op.User] = true
	}
	for _, item := range op.Items() {
		i, known := t.index[item]
		if !known {
			continue
		}
		t.levels[i].Min--
		if certain {
			t.levels[i].Max--
		}
	}
}

// Left returns what is left of an item.
func (t *Tracker) Left(item int32) Level {
	defer t.lock()()
	return t.levels[t.index[item]]
}

// MayHaveSold notes units that an order may hold beyond those that its buyer knew of.
func (t *Tracker) MayHaveSold(item int32, units int64) {
	defer t.lock()()
	t.levels[t.index[item]].Min -= units
}

// LeaveOut notes that at least some units of an item, and at most some more, were gone before the run.
func (t *Tracker) LeaveOut(item int32, atLeast, atMost int64) {
	defer t.lock()()
	level := &t.levels[t.index[item]]
	level.Min -= atMost
	level.Max -= atLeast
}

// LastSale returns when the last order that may have succeeded ended.
func (t *Tracker) LastSale() time.Duration {
	defer t.lock()()
	return t.lastSale
}

// InStock returns the items that certainly have units left, scarcest first.
func (t *Tracker) InStock() []Level {
	defer t.lock()()
	levels := slices.DeleteFunc(slices.Clone(t.levels), func(l Level) bool { return l.Min <= 0 })
	slices.SortStableFunc(levels, func(a, b Level) int { return cmp.Compare(a.Min, b.Min) })
	return levels
}

// Total returns how many units are certainly left of all items together.
func (t *Tracker) Total() (units int) {
	defer t.lock()()
	for _, l := range t.levels {
		units += int(max(0, l.Min))
	}
	return units
}

// Plentiful picks an item that a few more orders will not sell out, or else the one with most left.
func (t *Tracker) Plentiful(random *rand.Rand) int32 {
	const enough = 12
	defer t.lock()()
	first := random.IntN(len(t.levels))
	best := t.levels[first]
	for i := 1; i < len(t.levels) && best.Min < enough; i++ {
		if l := t.levels[(first+i)%len(t.levels)]; l.Min > best.Min {
			best = l
		}
	}
	return best.Item
}

// itemsWhere returns the items whose level passes a test, in the catalog's order.
func (t *Tracker) itemsWhere(test func(Level) bool) (items []int32) {
	defer t.lock()()
	for _, l := range t.levels {
		if test(l) {
			items = append(items, l.Item)
		}
	}
	return items
}

// SoldOutItems returns the items that may be sold out.
func (t *Tracker) SoldOutItems() []int32 {
	return t.itemsWhere(func(l Level) bool { return l.Min <= 0 })
}

// wronglyRefused returns the items that the server has called sold out, though they have units left.
func (t *Tracker) wronglyRefused() []int32 {
	return t.itemsWhere(func(l Level) bool { return l.Min > 0 && t.isRefused[l.Item] })
}

// untouched returns the items that have stock, and that no one has ordered.
func (t *Tracker) untouched() []int32 {
	return t.itemsWhere(func(l Level) bool {
		item, _ := t.env.Item(l.Item)
		return l.Min > 0 && l.Min == int64(item.Stock)
	})
}

// Available returns Total.
func (t *Tracker) Available(context.Context) int { return t.Total() }

// Reserve reserves one unit of a plentiful item.
func (t *Tracker) Reserve(b *buyer.Buyer) (buyer.Reservation, bool) {
	return b.Reserve(t.Plentiful(b.Rand))
}

// maxUnits returns the most units that one order may have.
func (t *Tracker) maxUnits() int64 { return int64(t.env.API.Policy.MaxUnits) }

// Units names an item n times, as Buyer.Reserve takes it.
func Units(item int32, n int64) []int32 { return slices.Repeat([]int32{item}, int(n)) }

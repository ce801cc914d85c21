package checker

import (
	"cmp"
	"math"
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

// Forever is later than any time in a history, and leaves room to add to it.
const Forever = time.Duration(math.MaxInt64 / 4)

// Claim is the units of one item that a hold or an order kept from other buyers. It certainly kept
// Certain units from the request's reply to Until, and possibly kept Possible units from the
// request's start to Until. If the two periods end at different times, each has its own Claim.
type Claim struct {
	Op                *history.Op
	Until             time.Duration
	Certain, Possible int32
}

// Item is something on sale, with all the claims on it.
type Item struct {
	dataset.Item
	index   int32
	Claims  []Claim
	demands []demand
	sold    struct{ beforeRush, inRush, afterRush, exploring int64 }
	// orderedFrom is the earliest that it can have been ordered, and lastSale the last reply that certainly took some.
	orderedFrom, lastSale time.Duration
}

// inventory is the one model of stock. An item is oversold if its certain claims exceed its stock.
// A "sold out" is false if the possible claims leave enough for the request.
type inventory struct {
	Items    []Item // in order of id
	refusals []soldOutRefusal
	reads    groups // of History.ItemReads, by item
	// anyHeldFrom is when a probe with an odd body may have taken items that the history cannot name.
	anyHeldFrom time.Duration
	// explorationStart is the start of that phase's first request, and end the end of the last of any.
	explorationStart, end time.Duration
	lastSaleInRush        time.Duration

	// These are reused from one call to the next.
	lastTimeline timeline
	net          []Units
}

func newInventory(h *history.History) inventory {
	items := h.Data.Items()
	v := inventory{Items: make([]Item, len(items)), anyHeldFrom: Forever, explorationStart: Forever - 1}
	for i, item := range items {
		v.Items[i] = Item{Item: item, index: int32(i), orderedFrom: Forever}
	}
	// Size the slices in advance, because growing them would leave several copies behind.
	sizes := make([]struct{ claims, demands int32 }, len(items)+1)
	refusals := 0
	for i := range h.Ops {
		op := &h.Ops[i]
		v.end = max(v.end, op.End)
		if op.Phase == history.Exploration {
			v.explorationStart = min(v.explorationStart, op.Start)
		}
		if op.Kind != history.Reserve && op.Kind != history.Order {
			continue
		}
		if op.Reason == history.SoldOut {
			refusals++
		}
		for _, id := range op.Items() {
			size := &sizes[v.indexOf(id)]
			if op.Reason == history.SoldOut {
				size.demands++
			}
			if op.Kind == history.Reserve && op.OK() {
				size.claims += 2
			} else if op.Kind == history.Reserve || !op.Refused() {
				size.claims++
			}
		}
	}
	for i := range v.Items {
		v.Items[i].Claims = make([]Claim, 0, sizes[i].claims)
		v.Items[i].demands = make([]demand, 0, sizes[i].demands)
	}
	for i := range h.ItemReads {
		v.end = max(v.end, h.ItemReads[i].Op.End)
	}
	v.refusals = make([]soldOutRefusal, 0, refusals)
	v.reads = groupBy(len(h.ItemReads), len(items)+1, func(i int) int32 { return v.indexOf(h.ItemReads[i].Item) })
	return v
}

// indexOf returns len(v.Items) for an id that is not on sale.
func (v *inventory) indexOf(id int32) int32 {
	if i := int(id) - 1; i >= 0 && i < len(v.Items) && v.Items[i].ID == id {
		return int32(i) // ids usually count from 1
	}
	if i, found := slices.BinarySearchFunc(v.Items, id, func(item Item, id int32) int { return cmp.Compare(item.ID, id) }); found {
		return int32(i)
	}
	return int32(len(v.Items))
}

// Item returns the item with an id, or nil.
func (v *inventory) Item(id int32) *Item {
	if i := v.indexOf(id); int(i) < len(v.Items) {
		return &v.Items[i]
	}
	return nil
}

// Reads returns what replies showed of an item.
func (a *Analysis) Reads(item *Item) (reads []*history.ItemRead) {
	for _, i := range a.reads.of(item.index) {
		reads = append(reads, &a.ItemReads[i])
	}
	return reads
}

// claim records that a request held an amount: its Min until one time, and up to its Max until another.
func (a *Analysis) claim(item *Item, op *history.Op, amount Amount, certainUntil, possibleUntil time.Duration) {
	certain := int32(max(math.MinInt32, min(amount.Min, math.MaxInt32)))
	possible := int32(max(0, min(amount.Max, math.MaxInt32)))
	if a.sale.UniqueItems {
		certain = max(0, min(certain, 1))
	}
	if certain != 0 && certainUntil == Forever {
		a.addSold(item, op, int64(certain))
	}
	if certain > 0 && op.OK() {
		item.lastSale = max(item.lastSale, op.End)
	}
	if certainUntil == possibleUntil {
		item.Claims = append(item.Claims, Claim{op, certainUntil, certain, possible})
		return
	}
	if certain != 0 && certainUntil > op.End {
		item.Claims = append(item.Claims, Claim{op, certainUntil, certain, 0})
	}
	if possible != 0 {
		item.Claims = append(item.Claims, Claim{op, max(op.Start, possibleUntil), 0, possible})
	}
}

// addSold counts units that were certainly in an order at the end of the run.
func (a *Analysis) addSold(item *Item, op *history.Op, units int64) {
	switch {
	case op.Phase == history.Exploration && op.End >= a.Rush.Start:
		item.sold.exploring += units
	case op.Phase == history.Rush:
		item.sold.inRush += units
		a.lastSaleInRush = max(a.lastSaleInRush, op.End)
	case op.Phase < history.Rush || op.End < a.Rush.Start:
		item.sold.beforeRush += units
	default:
		item.sold.afterRush += units
	}
}

// countSold sets Result.Sold and Result.SoldOut.
func (a *Analysis) countSold() {
	unsold, goneBeforeRush := 0, 0
	for i := range a.Items {
		item := &a.Items[i]
		sold := item.sold
		// Orders of negative counts in exploration must not hide what was sold before.
		if total := sold.beforeRush + sold.inRush + sold.afterRush + max(0, sold.exploring); total != 0 {
			a.Result.Sold[item.ID] = total
		}
		if sold.beforeRush >= int64(item.Stock) {
			goneBeforeRush++
		} else if sold.beforeRush+sold.inRush < int64(item.Stock) {
			unsold++
		}
	}
	if a.lastSaleInRush > 0 && unsold <= max(0, a.HeldBack-goneBeforeRush) {
		a.Result.SoldOut = a.lastSaleInRush - a.Rush.Start
	}
}

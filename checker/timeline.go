package checker

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"flashjudge/history"
)

// View selects which of an item's claims count.
type View uint8

// The views.
const (
	possible     View = iota // the possible units of every hold and order
	certain                  // the certain units of every hold and order
	Acknowledged             // the certain units of those whose request succeeded
	Ordered                  // the certain units of orders, and not of holds
)

func (v View) units(c *Claim) int64 {
	switch {
	case v == possible:
		return int64(c.Possible)
	case v == Acknowledged && !c.Op.OK(), v == Ordered && c.Op.Kind == history.Reserve:
		return 0
	}
	return int64(c.Certain)
}

// maxUnits returns a bound on the units that an item's claims hold at once, which needs no sorting.
func (v View) maxUnits(item *Item) (units int64) {
	for i := range item.Claims {
		units += max(0, v.units(&item.Claims[i]))
	}
	return units
}

// timeline is when the claims of one view of an item start and end.
type timeline struct {
	item         *Item
	view         View
	starts, ends edges
}

// edges are in order of time, each with the running total of units.
type edges []edge

type edge struct {
	at    time.Duration
	total int64
	claim *Claim
}

func (e edges) accumulate() {
	slices.SortFunc(e, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(e); i++ {
		e[i].total += e[i-1].total
	}
}

// before returns the total of the edges that are earlier than a time.
func (e edges) before(t time.Duration) int64 {
	if n := sort.Search(len(e), func(i int) bool { return e[i].at >= t }); n > 0 {
		return e[n-1].total
	}
	return 0
}

// timeline returns a view of an item. Only the last one is kept, so go through the items in turn.
func (a *Analysis) timeline(item *Item, view View) *timeline {
	t := &a.lastTimeline
	if t.item == item && t.view == view {
		return t
	}
	*t = timeline{item, view, slices.Grow(t.starts[:0], len(item.Claims)), t.ends[:0]}
	lastEnd := -Forever
	for _, c := range item.Claims {
		if c.Certain > 0 && c.Until < Forever {
			lastEnd = max(lastEnd, c.Until)
		}
	}
	for i := range item.Claims {
		c := &item.Claims[i]
		units := view.units(c)
		from, until := c.Op.Start, c.Until
		if view != possible {
			from, until = a.certainFrom(c, lastEnd), c.Until-a.Skew
		}
		if units == 0 || view != possible && from >= until && c.Until < Forever {
			continue
		}
		t.starts = append(t.starts, edge{from, units, c})
		if c.Until < Forever {
			t.ends = append(t.ends, edge{until, units, c})
		}
	}
	t.starts.accumulate()
	t.ends.accumulate()
	return t
}

// certainFrom returns when a claim's certain units start to count. lastEnd is when the last of the
// item's certain claims ends, among those that do.
func (a *Analysis) certainFrom(c *Claim, lastEnd time.Duration) time.Duration {
	switch {
	case c.Certain < 0 && c.Op.Phase == history.Exploration:
		return a.explorationStart - 1 // a negative order adds stock, but must not hide earlier overselling
	case c.Certain < 0:
		return -Forever
	case !c.Op.OK():
		return max(c.Op.End, lastEnd) // only a list shows it, so it may have been placed after any of those
	}
	return c.Op.End
}

// Excess is a time when an item's certain claims exceeded its stock.
type Excess struct {
	Item *Item
	// Peak is the most units that were held at once.
	Peak int64
	// Over has the claims that took the total above the stock, or further above it. Earlier has those
	// that were live when the first of them started. Both are in order of time.
	Earlier, Over []*Claim
}

// Excess returns nil if the claims of a view never exceeded an item's stock.
func (a *Analysis) Excess(item *Item, view View) *Excess {
	if view.maxUnits(item) <= int64(item.Stock) {
		return nil
	}
	t := a.timeline(item, view)
	var x *Excess
	for i, start := range t.starts {
		held := start.total - t.ends.before(start.at+1)
		if held <= int64(item.Stock) {
			continue
		}
		if x == nil {
			x = &Excess{Item: item}
			for _, earlier := range t.starts[:i] {
				if c := earlier.claim; c.Until == Forever || c.Until-a.Skew > start.at {
					x.Earlier = append(x.Earlier, c)
				}
			}
		}
		x.Peak = max(x.Peak, held)
		x.Over = append(x.Over, start.claim)
	}
	return x
}

// MinHeld returns the units that acknowledged orders and holds certainly had throughout a period.
func (a *Analysis) MinHeld(item *Item, from, until time.Duration) int64 {
	t := a.timeline(item, Acknowledged)
	return t.starts.before(from-a.Skew) - t.ends.before(until+1)
}

// MaxLeft returns the most units that a read can rightly show as left. A read may lag by the
// settling time, so only the claims that were certain for all that time count.
func (a *Analysis) MaxLeft(item *Item, read *history.Op) int64 {
	return max(0, int64(item.Stock)-a.MinHeld(item, read.Start-a.Settings.Settle, read.End))
}

// MinLeft returns the fewest units that a read can rightly show as left, if it does not lag.
func (a *Analysis) MinLeft(item *Item, read *history.Op) int64 {
	if a.mayLackClaims(read.End) {
		return 0
	}
	return max(0, int64(item.Stock)-a.maxHeld(item, read.Start, read.End))
}

// maxHeld returns the units of all the claims that were possible at some time in a period.
func (a *Analysis) maxHeld(item *Item, from, until time.Duration) int64 {
	t := a.timeline(item, possible)
	return t.starts.before(until+a.Skew+1) - t.ends.before(from-a.Skew)
}

// mayLackClaims reports whether, by a time, stock may have been taken that the inventory does not show.
func (a *Analysis) mayLackClaims(by time.Duration) bool {
	return a.Partial || a.anyHeldFrom <= by+a.Skew
}

// MayBeHeld reports whether a hold or an order can have had any of an item at some time in a period.
func (a *Analysis) MayBeHeld(item *Item, from, until time.Duration) bool {
	return a.mayLackClaims(until) || a.maxHeld(item, from, until) > 0
}

// MayBeOrdered reports whether any of an item can have been ordered by a time.
func (a *Analysis) MayBeOrdered(item *Item, by time.Duration) bool {
	return a.mayLackClaims(by) || item.orderedFrom <= by+a.Skew
}

package checker

import (
	"cmp"
	"slices"

	"flashjudge/history"
)

// Units is the net count of one item in an order.
type Units struct {
	Item  int32
	Count int64
}

// Net sums an order's lines by item, sorts them by item, and drops the sums of zero. It overwrites buffer.
func Net(lines []history.OrderLine, buffer []Units) []Units {
	sums := buffer[:0]
	for _, line := range lines {
		sums = append(sums, Units{line.Item, int64(line.Count)})
	}
	slices.SortFunc(sums, func(a, b Units) int { return cmp.Compare(a.Item, b.Item) })
	for i := 1; i < len(sums); i++ {
		if sums[i].Item == sums[i-1].Item {
			sums[i].Count += sums[i-1].Count
			sums[i-1].Count = 0
		}
	}
	return slices.DeleteFunc(sums, func(s Units) bool { return s.Count == 0 })
}

// TotalUnits sums the counts of an order's lines.
func TotalUnits(lines []history.OrderLine) (units int64) {
	for _, line := range lines {
		units += int64(line.Count)
	}
	return units
}

// Amount is the fewest and the most units of an item that a purchase can have contained.
type Amount struct {
	Item     int32
	Min, Max int64
}

// Contents has one Amount for each item of a purchase.
type Contents []Amount

// Of returns an item's amount, and adds one of zero if there is none.
func (c *Contents) Of(item int32) *Amount {
	i := slices.IndexFunc(*c, func(a Amount) bool { return a.Item == item })
	if i < 0 {
		i = len(*c)
		*c = append(*c, Amount{Item: item})
	}
	return &(*c)[i]
}

// Orderable reports whether the purchase certainly contained something, and no negative count.
func (c Contents) Orderable() bool {
	return !slices.ContainsFunc(c, func(a Amount) bool { return a.Min < 0 }) && slices.ContainsFunc(c, func(a Amount) bool { return a.Min > 0 })
}

// Mismatch says how a listed order differs from what was ordered. It is zero if they agree.
type Mismatch struct {
	Text string
	// Advice is set if the difference points at a cause other than the usual one.
	Advice Advice
}

package stock

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/race"
)

// TooLittle is the remark of a race that lacked stock or users.
const TooLittle = "the rush left too little stock, or the dataset has too few users"

// LevelsRace is the name of the bursts at several levels of stock.
const LevelsRace = "more demand than is left"

// Run runs the planned races.
func (p *Plan) Run(ctx context.Context, r *race.Runner) {
	r.OrderBurst(ctx, p.maxBurst, TooLittle, p.maxBurstOrders)
	r.Run(ctx, LevelsRace, p.RaceAtLevels)
	r.Run(ctx, "a small order among large ones", func(x *race.Race) { p.RaceForLastUnits(x, 2) })
	r.Run(ctx, "the last unit", func(x *race.Race) { p.RaceForLastUnits(x, 1) })
}

// maxBurstOrders uses the largest burst to sell items down to their levels, which saves users.
func (p *Plan) maxBurstOrders(size int) (int, race.Setup) {
	var orders [][]int32
	for _, b := range p.bursts {
		orders = append(orders, p.ordersDownToBurst(b)...)
	}
	for _, item := range p.Boundary {
		orders = append(orders, p.ordersDownTo(item, BoundaryLevel)...)
	}
	// Full orders use up few users for the units that they sell. If they are too few, orders of one unit make up the burst.
	var full, single [][]int32
	for _, l := range p.unused {
		if len(orders)+len(full) < size {
			full = append(full, p.ordersDownTo(l.Item, SingleBurstLevel)...)
		}
		for n := p.Left(l.Item).Min - 2*p.maxUnits(); n > 0 && len(single) < size; n-- {
			single = append(single, []int32{l.Item})
		}
	}
	if len(orders)+len(full) >= size {
		orders = append(orders, full...)
	} else {
		orders = append(orders, single...)
	}
	return len(orders), func(i int, b *buyer.Buyer) (buyer.Reservation, bool) { return b.Reserve(orders[i]...) }
}

// ordersDownToBurst returns the orders that can be sent ahead of a burst, to take its items down to its level.
func (t *Tracker) ordersDownToBurst(b burst) (orders [][]int32) {
	level := b.level
	if b.pause == 0 {
		level += lastMoment
	}
	for _, item := range b.items {
		orders = append(orders, t.ordersDownTo(item, level)...)
	}
	return orders
}

// RaceAtLevels sends each planned burst.
func (p *Plan) RaceAtLevels(x *race.Race) {
	const tries = 2
	if x.RemarkIf(len(p.bursts) == 0, TooLittle) {
		return
	}
	var skipped []string
	for _, level := range slices.Compact(slices.Sorted(slices.Values(p.skippedLevels))) {
		if level != wholeStock && !slices.ContainsFunc(p.bursts, func(b burst) bool { return b.level == level }) {
			skipped = append(skipped, strconv.FormatInt(level, 10))
		}
	}
	x.RemarkIf(len(skipped) > 0, "no burst with "+strings.Join(skipped, ", ")+" units left, as "+TooLittle)
	// The highest go first, while there are users to spare for their surplus.
	slices.SortStableFunc(p.bursts, func(a, b burst) int { return cmp.Compare(b.level, a.level) })
	for _, b := range p.bursts {
		for range tries {
			if !x.CanContinue() || p.sendBurst(x, b) {
				break
			}
		}
	}
}

// sendBurst sells down to the burst's level and sends it. It reports whether demand exceeded the stock.
func (p *Plan) sendBurst(x *race.Race, b burst) bool {
	demand := p.surplus(b.level)
	for _, item := range b.items {
		p.sellDown(x, item, b.level+lastMoment)
		left := p.Left(item)
		demand += p.Orders(min(b.level, left.Min) + left.Max - left.Min)
	}
	demand = min(demand, race.MaxBurst, x.Pool.Spare()-len(b.items)*p.Orders(lastMoment))
	// Orders for two items name them in both orders, and want more of each in turn.
	first, second := b.items[0], b.items[len(b.items)-1]
	allButOne := p.maxUnits() - 1
	orders := [][]int32{
		append(Units(first, allButOne), second), append(Units(second, allButOne), first),
		append([]int32{second}, Units(first, allButOne)...), append([]int32{first}, Units(second, allButOne)...),
	}
	racers := x.Prepare(demand, func(i int, b *buyer.Buyer) (buyer.Reservation, bool) { return b.Reserve(orders[i%len(orders)]...) })
	for _, item := range b.items {
		p.sellDown(x, item, b.level)
	}
	ops := x.OrderRound(b.pause, racers)
	p.env.Recorder.AddBurst(history.Burst{Items: b.items, Level: b.level, Pause: b.pause})
	return slices.ContainsFunc(ops, func(op history.Op) bool { return op.Reason == history.SoldOut }) || p.Left(first).Max < p.maxUnits()
}

// MoreLastUnits is a race for each item that the plan has not used. Selling an item out also shows
// whether its count went wrong at any time before. The fullest items go first: their stock runs out late
// in a long burst, when the server has a backlog and all of its threads are at work.
func (p *Plan) MoreLastUnits() race.Extra {
	const ordersAtOnce, maxLevel = 8, 200
	return race.Extra{Name: "the last units of another " + p.env.API.ItemNoun, Round: func(x *race.Race, _ int) bool {
		if len(p.unused) == 0 {
			return false
		}
		item := p.takeItem(len(p.unused) - 1)
		level := p.levelLeavingTwo(min(p.Left(item).Min, maxLevel))
		if level < 1 || x.Pool.Spare() < p.Orders(p.Left(item).Max)+2*p.surplus(level) {
			return true // another may be within reach
		}
		p.sendBurst(x, burst{level: level, pause: race.ShortPause, items: []int32{item}})
		if left := p.Left(item).Min; left > 0 && left < p.maxUnits() {
			x.OrderRound(race.ShortPause, x.Prepare(ordersAtOnce, func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) {
				return b.Reserve(Units(item, left)...)
			}))
		}
		p.SellOut(x, item)
		return true
	}}
}

// RaceForLastUnits races for each item of the bursts that may have that many units left. With one left,
// every order is for it. With more, one order for a single unit runs among full ones.
func (p *Plan) RaceForLastUnits(x *race.Race, left int64) {
	const ordersAtOnce = 16
	x.RemarkIf(len(p.bursts) == 0, TooLittle)
	for _, item := range p.Raced() {
		if !x.CanContinue() || x.LacksUsers(ordersAtOnce) {
			return
		}
		if p.Left(item).Max < left {
			continue
		}
		x.OrderRound(race.ShortPause, x.Prepare(ordersAtOnce, func(i int, b *buyer.Buyer) (buyer.Reservation, bool) {
			if i == 0 || left == 1 {
				return b.Reserve(item)
			}
			return b.Reserve(Units(item, p.maxUnits())...)
		}))
	}
}

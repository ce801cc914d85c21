package stock

import (
	"slices"
	"time"

	"flashjudge/scenario/race"
)

// burst is one round with more demand than there is stock.
type burst struct {
	level int64         // how many units are left when it is sent
	pause time.Duration // since the last sale
	mixed bool          // its orders are for two items
	items []int32
}

func (b burst) itemCount() int {
	if b.mixed {
		return 2
	}
	return 1
}

const (
	// wholeStock is the level of a burst for all of an item, with nothing sold down first.
	wholeStock = 1 << 40
	// lastMoment is how many units are sold just before a burst that has no pause.
	lastMoment = 24
	// SingleBurstLevel is how many units are left when the burst of PlanSingleBurst is sent.
	SingleBurstLevel = 14
	// SingleBurstUsers is enough for that burst, beside the users who buy the item down.
	SingleBurstUsers = 50
)

// wantedBursts has the most useful first, as users or items may run out. A server that takes a short
// cut while stock seems high oversells in a burst from just above its threshold. So the levels lie
// just above round numbers, and at most a factor of two apart. Each leaves 2 units after orders of
// 3, for the races that follow on the same item.
var wantedBursts = []burst{
	{level: 104, pause: race.LongPause},
	{level: 53, pause: race.LongPause},
	{level: 14, mixed: true},
	{level: 203, pause: race.LongPause},
	{level: 503, pause: race.LongPause},
	{level: 23, pause: race.LongPause},
	{level: wholeStock, pause: race.LongPause},
	{level: 101},
	{level: 305, pause: race.LongPause},
	{level: 131, pause: race.LongPause},
	{level: 11, pause: race.LongPause},
	{level: 32},
	{level: 68, pause: race.LongPause, mixed: true},
	{level: 104, pause: race.LongPause},
	{level: 35, pause: race.LongPause},
	{level: 83, pause: race.LongPause},
	{level: 5},
	{level: 2},
}

// Plan shares the items and users that the rush left among the races.
type Plan struct {
	*Tracker
	// InTurn is the item that is sold out to one buyer at a time, or zero.
	InTurn int32
	// SetAside are the items for the scenario's own races.
	SetAside []int32
	// Boundary are the items whose last units are left to exploration.
	Boundary []int32

	bursts        []burst
	skippedLevels []int64
	maxBurst      int
	unused        []Level // scarcest first

	users int // not yet planned for
	// freeOrders is how many orders of the largest burst can still be used to sell an item down.
	freeOrders int
}

// Orders returns how many full orders it takes to buy that many units.
func (t *Tracker) Orders(units int64) int { return int(max(0, units+t.maxUnits()-1) / t.maxUnits()) }

// levelLeavingTwo returns the highest level, up to a limit, from which orders of 3 leave 2 units.
func (t *Tracker) levelLeavingTwo(limit int64) int64 { return limit - (limit+1)%t.maxUnits() }

// surplus is how many more orders a burst has than can succeed.
func (t *Tracker) surplus(level int64) int { return max(16, t.Orders(level)/2) }

// Plan plans the races for that many users. It sets items aside for ownOrders more orders.
func (t *Tracker) Plan(users, ownOrders int) *Plan {
	p := &Plan{Tracker: t, unused: t.InStock(), users: users}
	if len(p.unused) > 0 && p.takeUsers(t.Orders(p.unused[0].Max)+2) {
		p.InTurn = p.takeItem(0)
	}
	p.maxBurst = min(race.MaxBurst, p.users/2)
	p.users -= p.maxBurst + t.surplus(0)
	p.freeOrders = p.maxBurst
	for i, b := range wantedBursts {
		if !p.addBurst(b) {
			p.skippedLevels = append(p.skippedLevels, b.level)
		}
		if i == 0 {
			p.setAside(ownOrders)
			p.leaveToExploration()
		}
	}
	if len(p.bursts) == 0 {
		return t.PlanSingleBurst(users)
	}
	return p
}

// PlanSingleBurst plans one burst, for the last units of the scarcest item. A run cannot pass without
// one, so it comes first when there are users for nothing else.
func (t *Tracker) PlanSingleBurst(users int) *Plan {
	p := &Plan{Tracker: t, unused: t.InStock(), users: users, maxBurst: min(race.MaxBurst, users/2)}
	if len(p.unused) == 0 {
		return p
	}
	left := p.unused[0].Min
	if p.addBurst(burst{level: min(left, SingleBurstLevel), pause: race.LongPause}) {
		// The largest burst may use the users who are left over, and those who buy the item down.
		p.maxBurst = min(race.MaxBurst, max(0, p.users-SingleBurstUsers)/2+t.Orders(left-p.bursts[0].level))
	}
	return p
}

// Raced returns the items of the bursts.
func (p *Plan) Raced() (items []int32) {
	for _, b := range p.bursts {
		items = append(items, b.items...)
	}
	return items
}

func (p *Plan) takeUsers(n int) bool {
	if n > p.users {
		return false
	}
	p.users -= n
	return true
}

func (p *Plan) takeItem(i int) int32 {
	item := p.unused[i].Item
	p.unused = slices.Delete(p.unused, i, i+1)
	return item
}

// setAside takes items of middling stock, and at most a quarter of all.
func (p *Plan) setAside(orders int) {
	maxItems := max(1, len(p.unused)/4)
	for needed := int64(orders) * p.maxUnits(); needed > 0 && len(p.SetAside) < maxItems && len(p.unused) > 0; {
		middle := len(p.unused) / 2
		toSellOut := p.Orders(p.unused[middle].Max)
		if !p.takeUsers(toSellOut + min(orders, toSellOut)) {
			return
		}
		needed -= p.unused[middle].Min
		p.SetAside = append(p.SetAside, p.takeItem(middle))
	}
}

// leaveToExploration takes a few items out of the races: some to sell to the last unit, which are the
// catalog's first and last if possible, and some to keep in stock.
func (p *Plan) leaveToExploration() {
	const maxBoundary, unitsToKeep = 4, 250
	const userShare = 16                // each boundary item but the first may use this part of the users
	maxItems := max(1, len(p.unused)/6) // of each kind
	isAtEnd := func(l Level) bool { return l.Item == p.levels[0].Item || l.Item == p.levels[len(p.levels)-1].Item }
	for len(p.Boundary) < min(maxBoundary, maxItems+1) && len(p.unused) > 2 {
		i := max(0, slices.IndexFunc(p.unused, isAtEnd))
		orders := p.Orders(p.unused[i].Min - BoundaryLevel)
		if len(p.Boundary) > 0 && orders > p.users/userShare || !p.takeUsers(orders) {
			break
		}
		p.Boundary = append(p.Boundary, p.takeItem(i))
	}
	for kept, units := 0, int64(0); len(p.unused) > 1 && units < unitsToKeep && kept < maxItems; kept++ {
		second := len(p.unused) - 2 // the largest is for the burst on a whole stock
		units += p.unused[second].Min
		p.takeItem(second)
	}
}

// addBurst gives a burst the scarcest items that reach its level, if there are users for it.
func (p *Plan) addBurst(b burst) bool {
	if b.level == wholeStock && len(p.unused) > 0 {
		// The largest possible burst must exceed the stock by half.
		top := min(p.unused[len(p.unused)-1].Min, race.MaxBurst*p.maxUnits()*2/3)
		b.level = p.levelLeavingTwo(top)
	}
	n := b.itemCount()
	first := slices.IndexFunc(p.unused, func(l Level) bool { return l.Min >= b.level })
	if first < 0 || first+n > len(p.unused) || b.level < 1 {
		return false
	}
	sellingDown, racing := 0, 0
	for _, l := range p.unused[first : first+n] {
		sellingDown += p.Orders(l.Min - b.level)
		racing += p.Orders(b.level+l.Max-l.Min) + 4
	}
	free := min(sellingDown, p.freeOrders)
	needed := sellingDown - free + racing
	// Users who are refused go back to the pool, so the surplus must be there but is not used up.
	if p.users < needed+p.surplus(b.level)-p.surplus(0) || !p.takeUsers(needed) {
		return false
	}
	p.freeOrders -= free
	for range n {
		b.items = append(b.items, p.takeItem(first))
	}
	p.bursts = append(p.bursts, b)
	return true
}

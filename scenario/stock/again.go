package stock

import (
	"fmt"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/race"
)

// UsualBursts returns the most useful of the bursts that a whole run sends. Their items are placeholders.
func UsualBursts() (bursts []history.Burst) {
	const enough = 8
	for _, b := range wantedBursts[:enough] {
		bursts = append(bursts, history.Burst{Items: make([]int32, b.itemCount()), Level: b.level, Pause: b.pause})
	}
	return bursts
}

// RaceAgain sends a burst like an earlier one, on the scarcest items that reach its level, and sells them
// out. It reports whether there were users and stock for it.
func (t *Tracker) RaceAgain(x *race.Race, like history.Burst) bool {
	p := &Plan{Tracker: t, unused: t.InStock(), users: x.Pool.Spare()}
	wanted := burst{level: like.Level, pause: like.Pause, mixed: len(like.Items) > 1}
	if len(p.unused) > 0 && like.Level != wholeStock {
		wanted.level = min(like.Level, p.unused[len(p.unused)-1].Min)
	}
	if x.RemarkIf(!p.addBurst(wanted), TooLittle) {
		return false
	}
	x.RemarkIf(wanted.level < like.Level, fmt.Sprintf("no %s had %d units left, so a burst came at a lower level", t.env.API.ItemNoun, like.Level))
	b := p.bursts[0]
	// The items are sold down in bursts too, as some servers lose count only under load.
	for orders := range slices.Chunk(p.ordersDownToBurst(b), race.MaxBurst) {
		if len(orders) > 1 {
			x.OrderRound(race.ShortPause, x.Prepare(len(orders), func(i int, b *buyer.Buyer) (buyer.Reservation, bool) { return b.Reserve(orders[i]...) }))
		}
	}
	p.sendBurst(x, b)
	p.RaceForLastUnits(x, 2)
	p.RaceForLastUnits(x, 1)
	for _, item := range b.items {
		t.SellOut(x, item)
	}
	return true
}

package race

import (
	"context"
	"fmt"

	"flashjudge/scenario/buyer"
)

const (
	// MaxBurst is how many orders the largest race sends at once.
	MaxBurst = 1000
	// OrderTwiceRounds is how many rounds OrderTwice should get, if there is enough on sale.
	OrderTwiceRounds = 24

	orderTwice = "one user orders twice"
)

// OrderTwice has one user send several orders at once: of one reservation in even rounds, and of two
// in odd ones. Each round sells one reservation.
func (r *Runner) OrderTwice(ctx context.Context, rounds int) {
	r.Run(ctx, orderTwice, func(x *Race) {
		for round := 0; x.NeedsRound(rounds); round++ {
			if x.LacksUsers(1) || x.RemarkIf(r.Supply.Available(ctx) < 2, "there is too little on sale for more") ||
				x.answered > 0 && x.LacksUsers(rounds) {
				return
			}
			x.orderTwiceRound(round)
		}
	})
}

// MoreOrderTwice is further rounds of OrderTwice, for as long as the supply has more than that many units.
func MoreOrderTwice(unitsToLeave int) Extra {
	return Extra{orderTwice, func(x *Race, round int) bool {
		if x.Pool.Spare() == 0 || x.Supply.Available(x.ctx) <= unitsToLeave {
			return false
		}
		x.orderTwiceRound(round)
		return true
	}}
}

func (x *Race) orderTwiceRound(round int) {
	const ordersAtOnce = 8
	var second buyer.Reservation
	racers := x.PrepareClones(ordersAtOnce, func(b *buyer.Buyer) (buyer.Reservation, bool) {
		first, ok := x.Supply.Reserve(b)
		second = first
		if ok && round%2 == 1 {
			second, ok = x.Supply.Reserve(b)
		}
		return first, ok
	})
	for i := 1; i < len(racers); i += 2 {
		racers[i].Reservation = second
	}
	x.OrderRound(ShortPause, racers)
}

// OrderBurst sends up to size orders at once, to find servers that drop some. If the burst goes
// unanswered, it tries smaller ones. plan returns how many of size orders there is stock for, and how
// to prepare each. noStock is the remark if there is too little.
func (r *Runner) OrderBurst(ctx context.Context, size int, noStock string, plan func(size int) (int, Setup)) {
	r.Run(ctx, "a thousand orders at once", func(x *Race) {
		for limit := size; x.NeedsRound(1); limit /= 4 {
			n, setup := plan(limit)
			n = min(n, limit, x.Pool.Spare())
			if x.RemarkIf(n < 2, noStock) {
				return
			}
			x.RemarkIf(limit < size, "smaller bursts followed one that went unanswered")
			x.RemarkIf(limit == size && n < MaxBurst, fmt.Sprintf("there was room for %d orders", n))
			x.OrderRound(ShortPause, x.Prepare(n, setup))
		}
	})
}

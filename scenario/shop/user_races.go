package shop

import (
	"context"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

// The races in this file are of one user: a purchase sent several times, and the limit.

// spareUnits is how many units an item needs, beyond what a correct shop sells in a race of one user.
func (s *shop) spareUnits() int64 {
	if s.speed.isSlow() {
		return 1
	}
	return copies
}

// afterUsersRace sells out an item that was made for a race of one user, as the race may have lost stock.
func (s *shop) afterUsersRace(ctx context.Context, it *item, round int) {
	if it.Fresh && round == 0 && s.canSell(s.unitsLeft(it)) {
		s.sellOut(ctx, it)
	}
}

func (s *shop) replayRound(x *race.Race, n int) string {
	ctx := x.Context()
	if n > 0 && !s.hasUnitsToSpare() {
		return needsItems
	}
	it, obstacle := s.itemWithRoom(ctx, 1, s.spareUnits())
	if it == nil {
		return obstacle
	}
	p := s.newPurchase(it, 1)
	defer p.end()
	if !p.prepare(ctx) {
		x.EndRound(nil)
		return ""
	}
	attempts := []*purchase{p}
	for len(attempts) < copies {
		attempts = append(attempts, p.replay())
	}
	later := p.replay()
	s.burst(x, attempts, attempts)
	if ctx.Err() == nil {
		later.order(ctx)
	}
	s.afterUsersRace(ctx, it, n)
	return ""
}

// hasUnitsToSpare reports whether a race of one user may have more than one round.
func (s *shop) hasUnitsToSpare() bool {
	const plenty = 50
	return s.driver.HasNewItem || slices.ContainsFunc(s.items, func(it *item) bool { return s.unitsLeft(it) >= plenty+int64(s.driver.Limit) })
}

func (s *shop) limitRound(x *race.Race, n int) string {
	if n > 0 && !s.hasUnitsToSpare() {
		return needsItems
	}
	it, user, obstacle := s.userBelowLimit(x.Context())
	if it != nil {
		s.raceForLastOfLimit(x, it, user)
		s.afterUsersRace(x.Context(), it, n)
	}
	return obstacle
}

// userBelowLimit returns an item, and a user who may buy one more unit of it. If there is none, it may say why.
func (s *shop) userBelowLimit(ctx context.Context) (it *item, user int32, obstacle string) {
	const maxPurchases = 50
	limit := int64(s.driver.Limit)
	if s.purchasesToSell(limit-1) > int64(s.speed.fit(3*roundTime, copies, maxPurchases)) {
		return nil, 0, "the limit is too high to reach"
	}
	if it, obstacle = s.itemWithRoom(ctx, limit, s.spareUnits()); it == nil {
		return nil, 0, obstacle
	}
	if s.unitsLeft(it) <= limit {
		return nil, 0, needsItems
	}
	user = s.users.next(s.sharesCart)
	if !s.buyUpTo(ctx, user, it, limit-1) {
		return nil, 0, ""
	}
	return it, user, ""
}

// raceForLastOfLimit has such a user try in several sessions at once, and then once more.
func (s *shop) raceForLastOfLimit(x *race.Race, it *item, user int32) {
	ctx := x.Context()
	purchases := []*purchase{s.purchaseBy(user, it, 1)}
	for !s.sharesCart && len(purchases) < s.speed.fit(roundTime, copies/2, copies) {
		p := s.purchaseBy(user, it, 1)
		p.maxBusy = maxBusyOfMany
		purchases = append(purchases, p)
	}
	var ready []*purchase
	if len(s.driver.Buy) == 1 && len(s.driver.Login) > 0 && len(purchases) > 1 {
		// A login may end the user's earlier sessions, so the last few purchases share the newest.
		own := len(purchases)/2 + 1
		ready = keep(purchases[:own], func(p *purchase) bool { return p.prepare(ctx) })
		for i := own; i < len(purchases) && len(ready) > 0; i++ {
			purchases[i].beginIn(ready[len(ready)-1].session)
			ready = append(ready, purchases[i])
		}
	} else {
		ready = s.prepareAll(ctx, purchases)
	}
	s.burst(x, ready, purchases)
	endAll(purchases)
	// Until a refusal at the limit has been seen, a success beyond it may be one.
	if last := s.buyBeyondLimit(ctx, user, it); s.sharesCart {
		x.EndRound([]history.Op{purchases[0].last, last.last})
	} else if last.succeeded() {
		for _, p := range purchases {
			p.isSuspect = last.isSuspect
		}
	}
	s.review(ctx, it, purchases)
}

package shop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

const (
	// copies is how many requests of one user race each other.
	copies = 8
	// roundTime is about how long the buyers of one round may take, which sets how many there are.
	roundTime = 3 * time.Second
	// repeatTime is how long a race goes on adding rounds after its first.
	repeatTime = 2 * time.Second
)

// shopRace is a kind of race.
type shopRace struct {
	name string
	// lacks says why the file does not allow it, if it does not.
	lacks string
	// rounds is the most that it runs. round returns why it could not be run, or "".
	rounds int
	round  func(x *race.Race, n int) (obstacle string)
}

func unless(allowed bool, why string) string {
	if allowed {
		return ""
	}
	return why
}

// races returns the races, the most telling first.
func (s *shop) races() []shopRace {
	d := s.driver
	sellOuts := []shopRace{
		{"more buyers than stock", "", 9, s.lastUnitsRound},
		{"buyers in lockstep", unless(len(d.Buy) > 1, "a purchase is one request, so this is the race in turn"), 1, s.lockstepRound},
		{"mixed counts", unless(s.maxCount > 1, "it needs {{count}} in buy, a max_count above 1, and a count in any list of orders"), 3, s.mixedRound},
		{"whole purchases in turn", "", 1, s.inTurnRound},
	}
	ofOneUser := []shopRace{
		{"one purchase sent 8 times", unless(d.Replay, "it needs `replay: true`, or {{key}} in buy"), 5, s.replayRound},
		{"one user in several sessions", unless(d.Limit > 0, "it needs `limit`"), 5, s.limitRound},
	}
	oddCounts := shopRace{"counts of 0 and -1", cmp.Or(
		unless(d.UsesCount, "it needs {{count}} in buy"), unless(s.hasList() || d.HasStock, "it needs the section orders or stock")), 1, s.oddCountRound}
	if d.HasNewItem {
		return append(slices.Concat(sellOuts, ofOneUser), oddCounts)
	}
	// These take only a few units, of which the others leave none.
	return append(slices.Concat(ofOneUser, sellOuts), oddCounts)
}

// Race runs the races. It returns an *apifile.Error if they show a mistake in the file.
func (s *shop) Race(ctx context.Context) error {
	s.run.Races.Begin()
	for _, r := range s.races() {
		if !s.canContinue() || ctx.Err() != nil {
			break
		}
		if r.lacks != "" {
			s.RecordCheck(history.Check{Name: "race: " + r.name, Status: history.CheckSkipped, Race: true, Detail: r.lacks})
			continue
		}
		s.run.Races.Run(ctx, r.name, func(x *race.Race) {
			start := s.Now()
			for n := 0; n < r.rounds && x.CanContinue() && s.canContinue(); n++ {
				if n > 0 && (s.Now()-start > repeatTime && !x.NeedsRound(1) || !s.run.Monitor.Await(ctx)) {
					return
				}
				if obstacle := r.round(x, n); obstacle != "" {
					x.RemarkIf(n == 0, obstacle)
					return
				}
			}
		})
	}
	return s.mistake
}

func (s *shop) lastUnitsRound(x *race.Race, n int) string {
	levels := [...]int{3, 1, 10}
	size := s.crowdSize()
	it, obstacle := s.itemToSellOut(x.Context(), int64(max(1, min(levels[n%len(levels)], size/4))), int64(max(size/4, 10)), n)
	if it != nil {
		s.compete(x, it, s.crowd(it, max(size, 2*int(min(s.unitsLeft(it), int64(size)))), one))
	}
	return obstacle
}

// mixedRound's first round has only the largest count, so that no order of arrival fits the stock exactly.
func (s *shop) mixedRound(x *race.Race, n int) string {
	size := s.crowdSize()
	if s.speed.isSlow() {
		size /= 2
	}
	it, obstacle := s.itemToSellOut(x.Context(), int64(1+n)*s.maxCount+1, 0, n)
	if it != nil {
		s.compete(x, it, s.crowd(it, size, func(i int) int64 { return s.maxCount - int64(i*min(n, 1))%s.maxCount }))
	}
	return obstacle
}

// lockstepRound sends one request at a time, and has all buyers finish a step before any starts the next.
func (s *shop) lockstepRound(x *race.Race, n int) string {
	ctx := x.Context()
	const minBuyers, maxBuyers = 3, 12
	size := s.speed.fit(roundTime, minBuyers, maxBuyers)
	it, obstacle := s.itemToSellOut(ctx, int64(size/3), 0, n)
	if it == nil {
		return obstacle
	}
	purchases := s.crowd(it, size, one)
	going := keep(purchases, func(p *purchase) bool { return p.begin(ctx) })
	for range len(s.driver.Buy) - 1 {
		going = keep(going, func(p *purchase) bool { return p.advance(ctx) })
	}
	for _, p := range going {
		if ctx.Err() == nil {
			p.order(ctx)
		}
	}
	endAll(purchases)
	x.EndRound(lastOps(purchases))
	s.review(ctx, it, purchases)
	s.sellOut(ctx, it)
	return ""
}

func lastOps(purchases []*purchase) (ops []history.Op) {
	for _, p := range purchases {
		ops = append(ops, p.last)
	}
	return ops
}

func (s *shop) inTurnRound(x *race.Race, n int) string {
	const maxUnits = 10
	it, obstacle := s.itemToSellOut(x.Context(), int64(s.speed.fit(roundTime/3, 1, maxUnits)), maxUnits, n)
	if it != nil {
		x.EndRound(lastOps(s.sellOut(x.Context(), it)))
	}
	return obstacle
}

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

// limitRound has a user who may buy one more unit try in several sessions at once, and then once more.
func (s *shop) limitRound(x *race.Race, n int) string {
	const maxPurchases = 50
	ctx := x.Context()
	limit := int64(s.driver.Limit)
	switch {
	case n > 0 && !s.hasUnitsToSpare():
		return needsItems
	case s.purchasesToSell(limit-1) > int64(s.speed.fit(3*roundTime, copies, maxPurchases)):
		return "the limit is too high to reach"
	}
	it, obstacle := s.itemWithRoom(ctx, limit, s.spareUnits())
	if it == nil {
		return obstacle
	}
	user := s.users.next(s.sharesCart)
	if !s.buyUpTo(ctx, user, it, limit-1) {
		return ""
	}
	purchases := []*purchase{s.purchaseBy(user, it, 1)}
	for !s.sharesCart && len(purchases) < s.speed.fit(roundTime, copies/2, copies) {
		purchases = append(purchases, s.purchaseBy(user, it, 1))
	}
	s.burst(x, s.prepareAll(ctx, purchases), purchases)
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
	s.afterUsersRace(ctx, it, n)
	return ""
}

// oddCountRound asks for 0 and for -1 units of an item that nothing else buys, since a shop that takes
// such an order may gain stock.
func (s *shop) oddCountRound(x *race.Race, _ int) string {
	const stock = 2
	ctx := x.Context()
	var it *item
	if s.driver.HasNewItem {
		var err error
		if it, err = s.newItem(ctx, stock); err != nil {
			return err.Error()
		}
	} else {
		given := keep(s.givenByUnitsLeft(), func(it *item) bool { return s.unitsLeft(it) > 0 })
		if len(given) < 2 || s.use(ctx, given[0]) != nil {
			return needsItems
		}
		it = given[0]
		it.isSoldOut = true // so that the rush leaves it alone
	}
	ops := lastOps([]*purchase{s.buy(ctx, it, 0), s.buy(ctx, it, -1)})
	for i := range ops {
		if ops[i].Reason == history.Unmatched { // a file need not describe the refusal of such a count
			ops[i].Reason = history.Rejected
		}
	}
	x.EndRound(ops)
	return ""
}

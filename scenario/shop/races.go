package shop

import (
	"cmp"
	"context"
	"fmt"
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

const needsItems = "the given items have too few units left: add items, or the section new_item"

// itemToSellOut returns an item with about that many units left, or else why there is none. A given
// item that has no more than slack units left is not drained.
func (s *shop) itemToSellOut(ctx context.Context, level, slack int64, round int) (it *item, obstacle string) {
	const reservedItems, spareUsers = 4, 200 // for the first rounds of other races, and the rush
	if s.driver.HasNewItem {
		it, err := s.newItem(ctx, level)
		if err != nil {
			return nil, err.Error()
		}
		return s.drained(ctx, it, level, slack)
	}
	given := keep(s.givenByUnitsLeft(), func(it *item) bool { return s.unitsLeft(it) > 0 })
	// The first sell-out is worth any item. After it, the rush keeps the largest.
	switch {
	case len(given) == 0 || s.hasSoldOut && len(given) == 1 && s.unitsLeft(given[0]) > slack || round > 0 && len(given) <= reservedItems:
		return nil, needsItems
	case s.hasSoldOut && s.driver.Limit > 0 && s.purchasesToSell(s.unitsLeft(given[0])) > int64(s.users.unused()-spareUsers):
		return nil, "too few users are left to sell another item out: add users"
	}
	if err := s.use(ctx, given[0]); err != nil {
		return nil, err.Error()
	}
	return s.drained(ctx, given[0], level, slack)
}

func (s *shop) drained(ctx context.Context, it *item, level, slack int64) (*item, string) {
	if left := s.unitsLeft(it); left > max(level, slack) {
		if !s.canSell(left) {
			return nil, fmt.Sprintf("the run lacks the time or the users to sell out the %d units of item %q: give it an item with fewer, or more users", left, it.name)
		}
		s.drain(ctx, it, level)
	}
	s.hasSoldOut = true
	return it, ""
}

// itemWithRoom returns an item of which a race may take that many units, or else why there is none.
func (s *shop) itemWithRoom(ctx context.Context, units, spare int64) (it *item, obstacle string) {
	var err error
	if s.driver.HasNewItem {
		it, err = s.newItem(ctx, units+spare)
	} else {
		given := s.givenByUnitsLeft()
		it = given[len(given)-1]
		err = s.use(ctx, it)
	}
	switch {
	case err != nil:
		return nil, err.Error()
	case s.unitsLeft(it) <= units || !it.Fresh && s.unitsLeft(it) < 2*units+2:
		return nil, needsItems
	}
	return it, ""
}

// crowdSize returns how many buyers a round of a sell-out has.
func (s *shop) crowdSize() int {
	const minCrowd, maxCrowd = 8, 64
	return s.speed.fit(roundTime, minCrowd, maxCrowd)
}

// crowd returns purchases of up to n users. It has several for one user only if there are too few
// users, and the shop keeps their carts apart.
func (s *shop) crowd(it *item, n int, count func(i int) int64) (purchases []*purchase) {
	if s.sharesCart {
		n = min(n, s.users.withoutCart())
	}
	for i := range n {
		purchases = append(purchases, s.newPurchase(it, count(i)))
	}
	return purchases
}

func one(int) int64 { return 1 }

// prepareAll returns the purchases that got as far as the last step.
func (s *shop) prepareAll(ctx context.Context, purchases []*purchase) (ready []*purchase) {
	ok := make([]bool, len(purchases))
	s.concurrently(len(purchases), func(i int) { ok[i] = purchases[i].prepare(ctx) })
	for i, p := range purchases {
		if ok[i] {
			ready = append(ready, p)
		}
	}
	return ready
}

// burst releases the last step of the ready purchases together. refused are those that were turned
// away earlier, which is how a shop whose carts hold stock settles a race.
func (s *shop) burst(x *race.Race, ready, all []*purchase) {
	if len(ready) < 2 {
		var ops []history.Op
		for _, p := range ready {
			p.order(x.Context())
		}
		for _, p := range all {
			ops = append(ops, p.last)
		}
		x.EndRound(ops)
		return
	}
	racers := make([]race.Racer, len(ready))
	for i, p := range ready {
		racers[i].Buyer = p.Buyer
	}
	x.Round(race.LongPause, racers, func(i int, _ race.Racer) history.Op { return ready[i].order(x.Context()) })
}

// compete races purchases for an item, and then sells it out.
func (s *shop) compete(x *race.Race, it *item, purchases []*purchase) {
	ctx := x.Context()
	start := s.Now()
	var ready []*purchase
	if s.cartsHoldStock {
		ready = s.prepareTogether(x, purchases)
	} else {
		ready = s.prepareAll(ctx, purchases)
	}
	s.burst(x, ready, purchases)
	s.measureCrowd(purchases, start)
	endAll(purchases)
	s.review(ctx, it, purchases)
	s.sellOut(ctx, it)
}

// prepareTogether releases the purchases' first steps together, for a shop in which a cart takes stock.
func (s *shop) prepareTogether(x *race.Race, purchases []*purchase) []*purchase {
	ctx := x.Context()
	begun := make([]bool, len(purchases))
	s.concurrently(len(purchases), func(i int) { begun[i] = purchases[i].begin(ctx) })
	var racers []race.Racer
	var racing []*purchase
	for i, p := range purchases {
		if begun[i] {
			racers = append(racers, race.Racer{Buyer: p.Buyer})
			racing = append(racing, p)
		}
	}
	x.Round(race.LongPause, racers, func(i int, _ race.Racer) history.Op {
		p := racing[i]
		// A round needs the first request even if the run is interrupted.
		for ok := p.advance(context.WithoutCancel(ctx)); ok && !p.isReady(); {
			ok = p.advance(ctx)
		}
		return p.last
	})
	return keep(racing, (*purchase).isReady)
}

// measureCrowd takes the cost of a purchase from the first crowd, leaving out the time in which
// buyers only waited.
func (s *shop) measureCrowd(purchases []*purchase, start time.Duration) {
	if s.speed.cost != s.speed.alone || len(purchases) == 0 {
		return
	}
	var ops []history.Op
	for _, p := range purchases {
		ops = append(ops, p.Ops()...)
	}
	slices.SortFunc(ops, func(a, b history.Op) int { return cmp.Compare(a.Start, b.Start) })
	var busy time.Duration
	until := start
	for _, op := range ops {
		busy += max(0, op.End-max(until, op.Start))
		until = max(until, op.End)
	}
	s.speed.cost = busy / time.Duration(len(purchases))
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

package shop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
	"flashjudge/scenario/stock"
)

const (
	// copies is how many requests of one user race each other.
	copies = 8
	// roundTime is about how long the buyers of one round may take, which sets how many there are.
	roundTime = 3 * time.Second
	// repeatTime is how long a race goes on adding rounds after its first.
	repeatTime = 2 * time.Second
	// manyRounds is how many a race has at least, if its window may be narrow.
	manyRounds = 5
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
		{"buyers in lockstep", unless(len(d.Buy) > 1, "it needs several steps in buy"), 1, s.lockstepRound},
		{"mixed counts", unless(s.maxCount > 1, "it needs {{count}} in buy, a max_count above 1, and a count in any list of orders"), 3, s.mixedRound},
		{"whole purchases in turn", "", 1, s.inTurnRound},
	}
	lacksLimit := unless(d.Limit > 0, "it needs `limit`, and steps that say who the user is")
	ofOneUser := []shopRace{
		{"one purchase sent 8 times", unless(d.Replay, "it needs `replay: true`, or {{key}} in buy"), manyRounds, s.replayRound},
		{"one user in several sessions", lacksLimit, manyRounds, s.limitRound},
	}
	oddCounts := shopRace{"counts of 0 and -1", cmp.Or(
		unless(d.UsesCount, "it needs {{count}} in buy"), unless(s.hasList() || d.HasStock, "it needs the section orders or stock")), 1, s.oddCountRound}
	var changes []shopRace
	if len(d.Pay)+len(d.Cancel) > 0 || d.PayWithin > 0 { // otherwise the report names the missing sections
		rebuy := shopRace{"buy, cancel and buy again", cmp.Or(unless(len(s.cancel) > 0, "it needs the section cancel"), lacksLimit), 1, s.rebuyRound}
		ofOneUser = append(ofOneUser, rebuy)
		changes = s.changeRaces()
	}
	if d.HasNewItem {
		if s.maxCount > 1 && d.NewItemSetsStock && !s.speed.isSlow() {
			sellOuts = append(sellOuts, shopRace{"each count at the last units", "", int(min(s.maxCount, stock.BoundaryLevel)), s.boundaryRound})
		}
		return append(slices.Concat(sellOuts, ofOneUser, changes), oddCounts)
	}
	// The races of one user take only a few units, of which the others leave none.
	return append(slices.Concat(ofOneUser, sellOuts, changes), oddCounts)
}

// Race runs the races, and measures how large a rush the shop can take. It returns an *apifile.Error if
// they show a mistake in the file.
func (s *shop) Race(ctx context.Context) error {
	s.run.Races.Begin()
	if s.run.Wants(history.Races) {
		s.runRaces(ctx)
	}
	if s.run.Wants(history.Rush) {
		s.measureConcurrency(ctx)
	}
	if len(s.cancel) > 0 {
		s.recordList(ctx) // it shows which queued cancellations were carried out, and by when
	}
	s.awaitResale(ctx, s.toResell)
	return s.mistake
}

// selectedRaces returns the races that a replay names, if those are all that it needs, and otherwise all.
// On given items, a race may use what an earlier one left.
func (s *shop) selectedRaces() []shopRace {
	all, names := s.races(), slices.Compact(slices.Sorted(slices.Values(s.run.Only().Races)))
	named := keep(all, func(r shopRace) bool { return slices.Contains(names, race.Prefix+r.name) })
	if len(names) == 0 || len(named) < len(names) || !s.driver.HasNewItem {
		return all
	}
	return named
}

func (s *shop) runRaces(ctx context.Context) {
	s.makeFirstPurchases(ctx)
	for _, r := range s.selectedRaces() {
		if !s.canContinue() || ctx.Err() != nil || !s.run.Wants(history.Races) {
			return
		}
		if r.lacks != "" {
			s.RecordCheck(history.Check{Name: race.Prefix + r.name, Status: history.CheckSkipped, Race: true, Detail: r.lacks})
			continue
		}
		s.run.Races.Run(ctx, r.name, func(x *race.Race) {
			defer s.sellOutAfterRace(ctx)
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
	s.tryListAsStranger(ctx)
	s.runExtraRounds(ctx)
}

// runExtraRounds repeats the races whose window may be narrow, if the shop can make items quickly.
func (s *shop) runExtraRounds(ctx context.Context) {
	if !s.driver.NewItemSetsStock || s.speed.isSlow() || s.sharesCart {
		return
	}
	var extras []race.Extra
	for _, r := range s.selectedRaces() {
		if r.lacks == "" && r.rounds >= manyRounds {
			extras = append(extras, race.Extra{Name: r.name, Round: func(x *race.Race, n int) bool {
				return s.canContinue() && r.round(x, r.rounds+n) == ""
			}})
		}
	}
	s.pause = race.ShortPause
	s.run.Races.RunExtras(ctx, time.Second/2, 0, extras...)
}

// boundaryRound asks, one buyer at a time, for more than an item has, then for all of it, and then for more again.
func (s *shop) boundaryRound(x *race.Race, n int) string {
	ctx := x.Context()
	level := int64(n + 1)
	it, obstacle := s.itemToSellOut(ctx, level, 0, n)
	if it == nil {
		return obstacle
	}
	var purchases []*purchase
	for _, count := range slices.Compact([]int64{min(level+1, s.maxCount), s.maxCount, level, s.maxCount, 1}) {
		purchases = append(purchases, s.buy(ctx, it, count))
	}
	x.EndRound(lastOps(purchases))
	s.review(ctx, it, purchases)
	s.sellOut(ctx, it)
	return ""
}

func (s *shop) lastUnitsRound(x *race.Race, n int) string {
	levels := [...]int{3, 1, 10}
	size := s.crowdSize()
	level := int64(max(1, min(levels[n%len(levels)], size/4)))
	// The given items may not last until the race of mixed counts, so the first round stands in for it.
	asksMost := n == 0 && !s.driver.HasNewItem && s.maxCount > 1
	if asksMost {
		level = 2*s.maxCount + 1
	}
	it, obstacle := s.itemToSellOut(x.Context(), level, int64(max(size/4, 10)), n)
	if it == nil {
		return obstacle
	}
	count := one
	if left := s.unitsLeft(it); asksMost && left > s.maxCount {
		if left%s.maxCount == 0 {
			s.drain(x.Context(), it, left-1)
		}
		count = func(int) int64 { return s.maxCount }
	}
	s.compete(x, it, s.crowd(it, max(size, 2*int(min(s.unitsLeft(it), int64(size)))), count))
	return ""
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

// oddCountRound asks for 0 and for -1 units of an item that nothing else buys, since a shop that takes
// such an order may gain stock.
func (s *shop) oddCountRound(x *race.Race, _ int) string {
	const units = 2
	ctx := x.Context()
	var it *item
	if s.driver.HasNewItem {
		var err error
		if it, err = s.newItem(ctx, units); err != nil {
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
	x.EndRound([]history.Op{asRefusal(s.buy(ctx, it, 0).last), asRefusal(s.buy(ctx, it, -1).last)})
	return ""
}

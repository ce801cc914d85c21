package shop

import (
	"cmp"
	"context"
	"sync"
	"time"

	"flashjudge/history"
)

// targetStrain is the share of its time limit that a request of the rush should take.
const targetStrain = 1.0 / 3

// fitTimeout gives a slow shop a longer timeout, unless the user has set one.
func (s *shop) fitTimeout() {
	const factor = 10
	if file := s.Settings.APIFile; file != nil && file.AutoTimeout {
		s.Settings.Timeout = max(s.Settings.Timeout, (factor * s.speed.slowest).Round(time.Second))
		s.Engine.Timeout = s.Settings.Timeout
	}
}

// measureConcurrency sends ever larger waves of buyers who all find stock, to learn how many the shop
// can serve at once. A shop that is slow but has no queue takes many, and one with a queue takes few.
func (s *shop) measureConcurrency(ctx context.Context) {
	const firstWave, growth, maxWave = 8, 4, 128
	if file := s.Settings.APIFile; file == nil || !file.AutoConcurrency {
		return
	}
	s.fitTimeout()
	it := s.itemForWaves(ctx, 2*maxWave)
	if it == nil {
		return
	}
	alone := s.speed.slowest.Seconds() / s.Settings.Timeout.Seconds()
	for size := firstWave; size <= min(maxWave, s.usersAtOnce()) && ctx.Err() == nil && s.canContinue(); size *= growth {
		strain, took := s.sendWave(ctx, it, size)
		// What a wave adds to the time of a lone buyer is queueing, which grows in step with its size.
		fitting := float64(size) * (targetStrain - alone) / max(strain-alone, 1e-6)
		if len(s.driver.Poll) > 0 { // polls slow the queue that they ask about, so it grows faster than that
			fitting = min(fitting, float64(growth*size))
		}
		s.speed.concurrency = int(max(1, min(fitting, float64(s.Settings.Concurrency))))
		s.speed.waveCost = took / time.Duration(size)
		if s.speed.concurrency < 2*size {
			return
		}
	}
}

// itemForWaves returns an item that can spare that many units, or nil.
func (s *shop) itemForWaves(ctx context.Context, units int64) *item {
	const maxShare = 4 // the rush needs most of a given item
	if s.driver.HasNewItem {
		it, err := s.newItem(ctx, units)
		if err != nil { // the rush reports it
			return nil
		}
		return it
	}
	given := s.givenByUnitsLeft()
	it := given[len(given)-1]
	if s.unitsLeft(it) < maxShare*units || s.driver.Limit > 0 && int64(s.users.unused()) < units || s.use(ctx, it) != nil {
		return nil
	}
	return it
}

// sendWave has buyers make a purchase each, all at once. strain is the largest share of its time limit
// that a request took, or that a purchase spent in the shop's queue.
func (s *shop) sendWave(ctx context.Context, it *item, size int) (strain float64, took time.Duration) {
	purchases := make([]*purchase, size)
	start := s.Now()
	var buyers sync.WaitGroup
	for i := range purchases {
		purchases[i] = s.newPurchase(it, 1)
		purchases[i].maxBusy = 0
		buyers.Go(func() { purchases[i].complete(ctx) })
	}
	buyers.Wait()
	took = s.Now() - start
	endAll(purchases)
	s.review(ctx, it, purchases)
	for _, p := range purchases {
		var orderSentAt time.Duration
		for _, op := range p.Ops() {
			strain = max(strain, (op.End-op.Start).Seconds()/s.Settings.Timeout.Seconds())
			if op.Kind == history.Order {
				orderSentAt = cmp.Or(orderSentAt, op.Start)
			}
			if op.Kind == history.Poll && orderSentAt > 0 {
				strain = max(strain, (op.End-orderSentAt).Seconds()/s.driver.PollWithin.Seconds())
			}
		}
	}
	return strain, took
}

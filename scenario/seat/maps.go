package seat

import (
	"context"
	"time"

	"flashjudge/api"
	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/race"
)

// openAreas appends the areas that seem to have free seats, dearest first. If all seem full, it appends
// a random one, since the counts may be stale.
func (s *sale) openAreas(b *buyer.Buyer, open []*area) (_ []*area, ok bool) {
	op, result := b.Send(api.Call{Step: seatapi.Areas}, nil)
	if !op.OK() {
		return nil, false
	}
	for _, a := range s.areas {
		if result.Stock[a.index] > 0 && len(a.best) > 0 {
			open = append(open, a)
		}
	}
	if len(open) == 0 {
		open = append(open, s.areas[b.Rand.IntN(len(s.areas))])
	}
	return open, true
}

// readMap returns the state of each seat in an area, or nil if the request failed.
func (s *sale) readMap(b *buyer.Buyer, a *area, asJSON bool) ([]seatmap.State, history.Op) {
	op, _ := b.Send(api.Call{Step: seatapi.Map, Items: a.asItem, Verbose: asJSON}, nil)
	if !op.OK() {
		return nil, op
	}
	states := seatapi.States(b.Session)
	if len(states) > 0 && a.lastScanned.Load() != &states[0] {
		a.lastScanned.Store(&states[0])
		s.recordNewlySold(op, a, states)
	}
	return states, op
}

// recordNewlySold records the first map to show each seat sold. If that one is not too early, none is.
func (s *sale) recordNewlySold(op history.Op, a *area, states []seatmap.State) {
	for i, state := range states {
		if state != seatmap.Sold || a.seenSold[i].Load() || a.seenSold[i].Swap(true) {
			continue
		}
		s.Recorder.AddItemRead(history.ItemRead{Op: op, Item: a.Seats[i].ID, Value: int32(state)})
		if !a.heldBack[i] {
			s.soldInRush.Add(1)
		}
	}
}

// abandonHold leaves a hold to expire during the audit, when no request changes its area. A map that is
// refreshed only by requests then stays wrong.
func (s *sale) abandonHold(x *race.Race) {
	const maxWait = 5 * time.Second
	if s.Settings.Hold > maxWait {
		return
	}
	seats := s.tracker.take(1)
	defer s.tracker.giveBack(seats)
	race.Close(x.Prepare(len(seats), func(_ int, b *buyer.Buyer) (buyer.Reservation, bool) {
		h, op := b.Open(seats...)
		if op.OK() {
			s.abandoned, s.abandonedUntil = s.areaOf(seats[0]), op.End+s.Settings.Hold+history.ExpiryGrace
		}
		return h, op.OK()
	}))
}

// readAbandonedMap has every node show that hold in both forms of the map, after the last change.
func (s *sale) readAbandonedMap(x *race.Race) {
	if s.abandoned == nil {
		return
	}
	for _, racer := range loggedIn(x, 1) {
		for _, racer.Node = range s.Nodes() {
			s.readMap(racer.Buyer, s.abandoned, false)
			s.readMap(racer.Buyer, s.abandoned, true)
		}
		racer.Close()
	}
}

// observe gives every map on every node the settling time to catch up, and records the seats
// that are still wrong.
func (s *sale) observe(ctx context.Context, _ *scenario.Run) {
	const name = "map: right once the sale settles"
	b := s.Buyer()
	if b == nil {
		s.RecordSkipped(name, "no users were left for it")
		return
	}
	defer b.Close()
	s.WaitFor(ctx, check.HoldsExpire, s.abandonedUntil)
	began := s.Now()
	defer s.BeginWait("the seat maps to catch up (--settle)", began+s.Settings.Settle)()
	b.LoginWithRetry()
	for _, node := range s.Nodes() {
		b.Node = node
		for _, a := range s.areas {
			// One area is read as JSON too, which is far larger.
			if !s.awaitMap(ctx, b, a, false, began) || a == s.abandoned && !s.awaitMap(ctx, b, a, true, began) {
				s.RecordCheck(history.Check{Name: name, Status: history.CheckUnanswered, Detail: "a map could not be read"})
				return
			}
		}
	}
}

// awaitMap reports whether it could read the map.
func (s *sale) awaitMap(ctx context.Context, b *buyer.Buyer, a *area, asJSON bool, since time.Duration) bool {
	const maxRecorded, maxFailures = 20, 20
	for failures := 0; failures < maxFailures; {
		states, op := s.readMap(b, a, asJSON)
		wrong := s.tracker.wronglyShown(a, states, since)
		switch {
		case op.Reason == history.Timeout:
			failures += maxFailures / 4
		case !op.OK():
			failures++
		case len(wrong) == 0 || op.Start > since+s.Settings.Settle:
			for _, i := range wrong[:min(len(wrong), maxRecorded)] {
				s.Recorder.AddItemRead(history.ItemRead{Op: op, Item: a.Seats[i].ID, Value: int32(states[i])})
			}
			return true
		}
		if !sleep.For(ctx, 100*time.Millisecond) {
			break
		}
	}
	return false
}

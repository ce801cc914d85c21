package seat

import (
	"flashjudge/api"
	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

// shownStock gives each seat that its map shows as available a stock of 1.
func (s *sale) shownStock(b *buyer.Buyer) map[int32]int64 {
	shown := map[int32]int64{}
	for _, a := range s.areas {
		if op, _ := b.Send(api.Call{Step: seatapi.Map, Items: a.asItem}, nil); !op.OK() {
			continue
		}
		for i, state := range seatapi.States(b.Session) {
			shown[a.Seats[i].ID] = 0
			if state == seatmap.Available {
				shown[a.Seats[i].ID] = 1
			}
		}
	}
	return shown
}

// leaveOut shares the seats that are not gone between the rush and the other phases. The run neither asks
// for the rest, nor records what maps show of them.
func (s *sale) leaveOut(gone map[int32]scenario.Gone) {
	const maxAbandonedHeldBack = 24
	isGone := func(seat int32) bool { return gone[seat].Max > 0 }
	s.venue = newVenue(s.Catalog.Areas, isGone)
	s.tracker = newTracker(s.Env, s.venue)
	for id, seat := range s.tracker.seats {
		if isGone(id) {
			*seat = status{busyUntil: forever, requested: true}
		}
	}
	s.toAbandon.Store(int32(load.Share(len(s.seatIDs)/500, s.Part, s.Parts)))
	s.toAbandonHeldBack.Store(int32(load.Share(min(maxAbandonedHeldBack, len(s.heldBack)/8), s.Part, s.Parts)))
}

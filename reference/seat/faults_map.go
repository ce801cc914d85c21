package seat

import (
	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/history"
	"flashjudge/reference"
)

func heldShownSold(r *faultyStore) {
	r.onStates = func(first int, into []seatmap.State) {
		r.store.states(first, into)
		for i, state := range into {
			if state == seatmap.Held {
				into[i] = seatmap.Sold
			}
		}
	}
}

// onEachNode and onFaultyNode choose the nodes that have a reply cache, for reference.CacheReplies.
func onEachNode(c *call) (int, bool)   { return c.Node, true }
func onFaultyNode(c *call) (int, bool) { return c.Node, c.Node == reference.FaultyNode }

func isMapReply(c *call) bool { return c.Step == seatapi.Map && c.Succeeded() }

func tornMap(env *reference.Env) reference.Handler {
	due := reference.EveryNth(100)
	return func(c *call) {
		if isMapReply(c) && env.UnderLoad() && due() {
			c.Reply = c.Reply[:len(c.Reply)-1]
		}
	}
}

func movedSeat(c *call) {
	if !isMapReply(c) {
		return
	}
	if m, err := seatmap.Decode(c.Reply); err == nil && len(m.Seats) > 0 {
		m.Seats[len(m.Seats)-1].Y ^= 1
		c.Reply = seatmap.Append(c.Reply[:0], m.Seats, m.States)
	}
}

func seatMissing(c *call) {
	if c.Kind != history.ListAll {
		return
	}
	reference.RewriteOrders(c, func(order reference.Object) {
		if seats := reference.Get[[]int32](order, "seat_ids"); len(seats) == seatapi.HoldLimit {
			reference.Set(order, "seat_ids", seats[:len(seats)-1])
		}
	})
}

func firstAreaPrice(env *reference.Env) reference.Handler {
	v := newVenue(env.Data.Areas)
	return func(c *call) {
		reference.RewriteOrders(c, func(order reference.Object) {
			if seats := reference.Get[[]int64](order, "seat_ids"); len(seats) > 0 {
				reference.Set(order, "total", int64(len(seats))*v.price(v.index[seats[0]]))
			}
		})
	}
}

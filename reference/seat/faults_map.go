package seat

import (
	"bytes"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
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

func onAnyNode(*call) bool      { return true }
func onFaultyNode(c *call) bool { return c.Node == reference.FaultyNode }

// staleMaps makes the nodes that it picks repeat each map, and the areas, until they reach this age.
func staleMaps(age time.Duration, pick func(*call) bool) func(*reference.Env, reference.Handler) reference.Handler {
	type page struct {
		node       int
		area, form string
	}
	type copied struct {
		body []byte
		at   instant
	}
	return reference.OnReplyWith(func(*reference.Env) reference.Handler {
		var pages reference.SyncMap[page, copied]
		return func(c *call) {
			if !c.SucceededAt(wire.Map) && !c.SucceededAt(wire.Areas) || !pick(c) {
				return
			}
			kept := pages.Update(page{c.Node, string(c.ID), c.ContentType}, func(old copied) copied {
				if old.body == nil || now()-old.at > age {
					return copied{bytes.Clone(c.Reply), now()}
				}
				return old
			})
			c.Reply = append(c.Reply[:0], kept.body...)
		}
	})
}

func tornMap(env *reference.Env) reference.Handler {
	due := reference.EveryNth(100)
	return func(c *call) {
		if c.SucceededAt(wire.Map) && env.UnderLoad() && due() {
			c.Reply = c.Reply[:len(c.Reply)-1]
		}
	}
}

func movedSeat(c *call) {
	if !c.SucceededAt(wire.Map) {
		return
	}
	if m, err := seatmap.Decode(c.Reply); err == nil && len(m.Seats) > 0 {
		m.Seats[len(m.Seats)-1].Y ^= 1
		c.Reply = seatmap.Append(c.Reply[:0], m.Seats, m.States)
	}
}

func seatMissing(c *call) {
	if c.Step != wire.Admin {
		return
	}
	reference.RewriteOrders(c, func(o *reference.ListedOrder) {
		if bytes.Count(o.SeatIDs, []byte(",")) == wire.HoldLimit-1 {
			o.SeatIDs = append(o.SeatIDs[:bytes.LastIndexByte(o.SeatIDs, ',')], ']')
		}
	})
}

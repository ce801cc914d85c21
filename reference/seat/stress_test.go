package seat

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// sellUnderLoad runs buyers who order, release or abandon holds, and calls injectFailure in mid-sale. It
// then checks the first node's orders and seats against what was acknowledged. The nodes' holds must be
// brief.
func sellUnderLoad(t *testing.T, nodes []node, injectFailure func()) {
	const seats, buyers, ordersBefore, ordersAfter = 1000, 16, 40, 40
	var (
		acknowledged sync.Map // the seats of each user's order
		orders       atomic.Int64
		over         atomic.Bool
		buying       sync.WaitGroup
	)
	// Buyers stop at the quota, so that a slow failure cannot sell the area out.
	var quota atomic.Int64
	quota.Store(2 * ordersBefore)
	for buyer := range buyers {
		buying.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(buyer)))
			anyNode := func() node { return nodes[random.IntN(len(nodes))] }
			for id := 2 + buyer; !over.Load(); {
				first := 1 + random.IntN(10+4*int(orders.Load()))
				want := []int{first, first + 1, first + 2, first + 3}[:1+random.IntN(4)]
				u := login(nodes[0], id)
				r := u.hold(anyNode(), want...)
				switch choice := random.IntN(10); {
				case !r.ok() || choice == 0:
				case choice < 3 || orders.Load() >= quota.Load() || id+buyers > len(testData.Users):
					u.release(anyNode(), r.field("hold_id"))
				default:
					if u.order(anyNode(), r.field("hold_id")).ok() {
						acknowledged.Store(id, want)
						orders.Add(1)
					}
					id += buyers
				}
			}
		})
	}
	stop := func() { over.Store(true); buying.Wait() }
	defer stop()
	eventually(t, "the sale began", func() bool { return orders.Load() >= ordersBefore })
	injectFailure()
	quota.Store(orders.Load() + ordersAfter)
	eventually(t, "the sale went on", func() bool { return orders.Load() >= quota.Load() })
	stop()

	states := make([]seatmap.State, seats)
	for _, o := range login(nodes[0], 1).list(t, nodes[0], seatapi.Admin) {
		if want, ok := acknowledged.LoadAndDelete(o.UserID); ok && !slices.Equal(want.([]int), o.SeatIDs) {
			t.Errorf("user %d ordered %v, and the list has %v", o.UserID, want, o.SeatIDs)
		}
		for _, seat := range o.SeatIDs {
			if states[seat-1] == sold {
				t.Errorf("seat %d was sold twice", seat)
			}
			states[seat-1] = sold
		}
	}
	for id := range acknowledged.Range {
		t.Errorf("the order of user %d was lost", id)
	}
	time.Sleep(brief)
	awaitStates(t, nodes[:1], states...)
	expectOnSale(t, nodes[0], states)
}

// expectOnSale checks that exactly the unsold seats can be held.
func expectOnSale(t *testing.T, n node, states []seatmap.State) {
	u := login(n, 1)
	for i, state := range states[:slices.Index(states, sold)+400] {
		r := u.hold(n, i+1)
		if state == sold && !r.is(reference.ErrSoldOut) || state != sold && !r.ok() {
			t.Errorf("seat %d is %v, and holding it gave %v", i+1, state, r)
		}
	}
}

package scenario

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// Gone is how many units of an item a server had sold or lost before the run: at least Min, and at most Max.
type Gone struct{ Min, Max int64 }

// earlierSales is what a used server had sold when a partial run began.
type earlierSales struct {
	buyers map[int32]bool
	gone   map[int32]Gone // by item
}

// readEarlierSales lets a partial run work with the users and the stock that are left. If the server
// gives no list, it is taken to be unused, and the rest of the preflight says if it is not.
func (r *Run) readEarlierSales(ctx context.Context) {
	const pause = 250 * time.Millisecond
	admin := r.AdminOn(buyer.AnyNode)
	defer admin.Close()
	if !admin.LoginWithRetry() {
		return
	}
	settled := r.Now() + r.Settings.Settle
	defer r.BeginWait("earlier orders to be listed (--settle)", settled)()
	for {
		shown := r.Sale.ShownStock(admin)
		orders, op := r.Preflight.ListOrders(admin, len(r.config.Data.Users), 0)
		if !op.OK() {
			return
		}
		gone := r.goneBy(orders)
		isListBehind := false
		for _, item := range r.Catalog.Items() {
			g := gone[item.ID]
			if units, isShown := shown[item.ID]; isShown && int64(item.Stock)-max(0, units) > g.Max {
				gone[item.ID] = Gone{g.Min, int64(item.Stock) - max(0, units)}
				isListBehind = true
			}
		}
		if !isListBehind || op.Start > settled || !sleep.For(ctx, pause) {
			r.setEarlierSales(orders, gone)
			return
		}
	}
}

// goneBy adds up the units of some orders. A count below zero may or may not have added stock.
func (r *Run) goneBy(orders []history.ListedOrder) map[int32]Gone {
	gone, net := map[int32]Gone{}, map[int32]int64{}
	for _, order := range orders {
		clear(net)
		for _, line := range order.Lines {
			net[line.Item] += int64(line.Count)
		}
		for item, units := range net {
			gone[item] = Gone{gone[item].Min + units, gone[item].Max + max(0, units)}
		}
	}
	for id, g := range gone {
		item, _ := r.Item(id)
		// An earlier oversell is not this run's finding, and what is left must fit the type of a stock.
		stock := int64(item.Stock)
		gone[id] = Gone{max(stock-math.MaxInt32, min(g.Min, stock)), min(g.Max, stock)}
	}
	return gone
}

func (r *Run) setEarlierSales(orders []history.ListedOrder, gone map[int32]Gone) {
	r.EarlierOrders = len(orders)
	r.earlier = earlierSales{map[int32]bool{}, gone}
	for _, order := range orders {
		r.earlier.buyers[order.User] = true
	}
	r.Sale.LeaveOut(gone)
}

// shareUnusedUsers fills the pool and the rush with users who have no order. A rush takes only half of
// them, so that it can be repeated, or else its paced buyers.
func (r *Run) shareUnusedUsers(pacedBuyers int) error {
	const minUsers = 20
	unused := slices.DeleteFunc(slices.Clone(r.config.Data.Users[1:]), func(u dataset.User) bool { return r.earlier.buyers[u.ID] })
	if len(unused) < minUsers+pacedBuyers {
		return fmt.Errorf("the run needs %d users who have no order, and %d are left: restart the server on empty storage", minUsers+pacedBuyers, len(unused))
	}
	// Each run begins with other users, as the last one's may have orders that the list lacks.
	first := r.NewRand().IntN(len(unused))
	unused = slices.Concat(unused[first:], unused[:first])
	inRush := 0
	if _, hasRush := r.Only().Phases[history.Rush]; hasRush {
		inRush = max(len(unused)/2, pacedBuyers)
	}
	r.RushUsers, unused = unused[:inRush], unused[inRush:]
	if len(r.Only().Bursts) == 0 {
		unused = unused[:min(len(unused), maxPoolUsers)]
	}
	r.Pool = new(buyer.Pool)
	r.Pool.Add(unused...)
	if r.EarlierOrders > 0 {
		r.Recorder.AddNote(fmt.Sprintf("The server already had %d orders. They are left out, and an item's stock is what was left of it.", r.EarlierOrders))
	}
	return nil
}

// leaveOutEarlierSales takes the orders of other runs out of a partial run's history, and their units out of its stock.
func (r *Run) leaveOutEarlierSales(h *history.History) {
	ordered, acknowledged := map[int32]bool{}, map[uint64]bool{}
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Kind == history.Order {
			ordered[op.User] = true
			acknowledged[op.ID] = op.OK()
		}
	}
	// An earlier order may be listed only now, so it is known by its user and not by the first list.
	isOurs := func(o history.ListedOrder) bool {
		return ordered[o.User] || acknowledged[o.ID] && !r.earlier.buyers[o.User]
	}
	gone := maps.Collect(maps.All(r.earlier.gone))
	h.Audits = slices.Clone(h.Audits)
	for i := range h.Audits {
		lists := slices.Clone(h.Audits[i].Lists)
		for j := range lists {
			var ours, others []history.ListedOrder
			for _, order := range lists[j].Orders {
				if isOurs(order) {
					ours = append(ours, order)
				} else {
					others = append(others, order)
				}
			}
			lists[j].Orders = ours
			for item, g := range r.goneBy(others) {
				gone[item] = Gone{gone[item].Min, max(gone[item].Max, g.Max)}
			}
		}
		h.Audits[i].Lists = lists
	}
	h.MayBeGone = map[int32]int32{}
	h.Data.Foods = slices.Clone(h.Data.Foods)
	for i := range h.Data.Foods {
		food := &h.Data.Foods[i]
		g := gone[food.ID]
		food.Stock -= int32(g.Min)
		if g.Max > g.Min {
			h.MayBeGone[food.ID] = int32(min(g.Max-g.Min, math.MaxInt32))
		}
	}
}

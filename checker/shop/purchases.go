package shop

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

// purchase is one user's attempt to buy some units of one item.
type purchase struct {
	user        int32
	number      uint16
	item, count int32
	ops         []*history.Op // in order of start

	// acks are the orders that replies told of. There is more than one only if it was ordered twice.
	acks []ack
	// refusal is set if the purchase certainly did not become an order. With neither, that is unknown.
	refusal *history.Op
	// toldID is the last order that its own replies told of. toldOfOther says that a poll may have
	// told of another purchase's.
	toldID      uint64
	toldOfOther bool
	// toldOfOld says that its success may tell of an order from before the run, and so proves nothing.
	toldOfOld bool
	// earlierBy is how long before its start its order may have been placed, if that may be another attempt's.
	earlierBy time.Duration
	// summary stands for it in the summary of the history.
	summary *history.Op
	// listed says that a row was tied to it, and confirmed that the audit agrees with toldID.
	listed, confirmed bool
	isListedCancelled bool

	// foreignCancels are another buyer's attempts to cancel its order.
	payments, cancels, foreignCancels changes
	// rows has its order in each list that certainly shows it. mayBeOthersRow says that it was given a
	// row which may be another purchase's, and sharesID that another purchase was told the same id.
	rows                     []shownRow
	mayBeOthersRow, sharesID bool
}

// ack is a reply that told of an order, with the order's id or zero.
type ack struct {
	reply *history.Op
	id    uint64
}

func (p *purchase) start() time.Duration { return p.ops[0].Start }
func (p *purchase) last() *history.Op    { return p.ops[len(p.ops)-1] }
func (p *purchase) acknowledged() bool   { return len(p.acks) > 0 }
func (p *purchase) isOdd() bool          { return p.count < 1 }

// hasID reports whether a reply gave the id of its order.
func (p *purchase) hasID() bool { return p.acknowledged() && p.acks[0].id != 0 }

// orderID returns the id of its order in the summary. If no reply gave one, it is made up.
func (p *purchase) orderID() uint64 {
	if p.hasID() {
		return p.acks[0].id
	}
	return 1<<63 | uint64(p.user)<<16 | uint64(p.number)
}

// countOps returns how many of its requests of a kind may have had an effect.
func (p *purchase) countOps(kind history.Kind) (n int) {
	for _, op := range p.ops {
		if op.Kind == kind && op.Outcome() != history.Failed {
			n++
		}
	}
	return n
}

// acknowledge records a success. The same id again, or success again with no id, is the same order.
func (p *purchase) acknowledge(reply *history.Op, id uint64) {
	switch {
	case p.acknowledged() && !p.hasID():
		p.acks[0].id = id
	case !p.acknowledged() || id != 0 && !slices.ContainsFunc(p.acks, func(a ack) bool { return a.id == id }):
		p.acks = append(p.acks, ack{reply, id})
	}
}

// decidedBy returns the recorded request whose reply a request of the summary has.
func (p *purchase) decidedBy(summary *history.Op) *history.Op {
	for _, a := range p.acks {
		if a.reply.End == summary.End {
			return a.reply
		}
	}
	for _, op := range p.allChanges() {
		if op.Kind == summary.Kind && op.End == summary.End {
			return op
		}
	}
	return p.last()
}

// findPurchases groups the recorded requests. It leaves out those that only showed how the shop
// behaves, which are for an item that no audit covers.
func (m *model) findPurchases() {
	var ops []*history.Op
	m.userHasCancel, m.itemHasCancel = map[int32]bool{}, map[int32]bool{}
	for i := range m.recorded.Ops {
		op := &m.recorded.Ops[i]
		if op.IsCounted() && op.Probe != history.Unchecked && (op.Kind == history.Reserve || op.Kind == history.Order || op.Kind == history.Poll) {
			ops = append(ops, op)
		}
		if op.Kind == history.Cancel {
			m.userHasCancel[op.PurchaseID().User] = true
			m.itemHasCancel[op.Item()] = true
		}
	}
	slices.SortFunc(ops, func(a, b *history.Op) int {
		if a.User != b.User {
			return cmp.Compare(a.User, b.User)
		}
		return cmp.Or(cmp.Compare(a.Purchase, b.Purchase), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Step, b.Step))
	})
	m.byUser, m.byItem = map[int32][]*purchase{}, map[int32][]*purchase{}
	for len(ops) > 0 {
		first, n := ops[0], 1
		for n < len(ops) && ops[n].User == first.User && ops[n].Purchase == first.Purchase {
			n++
		}
		p := &purchase{user: first.User, number: first.Purchase, item: first.Item(), count: int32(first.Count()), ops: ops[:n:n]}
		m.purchases = append(m.purchases, p)
		m.byUser[p.user] = append(m.byUser[p.user], p)
		m.byItem[p.item] = append(m.byItem[p.item], p)
		ops = ops[n:]
	}
	for _, id := range m.shop.ToldOfOld {
		if p := m.purchase(id.User, id.Number); p != nil {
			p.toldOfOld = true
		}
	}
	for _, ofItem := range m.byItem {
		slices.SortStableFunc(ofItem, func(a, b *purchase) int { return cmp.Compare(a.start(), b.start()) })
	}
}

// purchaseOf returns the purchase of a recorded request or of one in the summary, or nil.
func (m *model) purchaseOf(op *history.Op) *purchase {
	if !op.IsCounted() {
		return nil
	}
	id := op.PurchaseID()
	return m.purchase(id.User, id.Number)
}

func (m *model) purchase(user int32, number uint16) *purchase {
	own := m.byUser[user]
	if i, found := slices.BinarySearchFunc(own, number, func(p *purchase, n uint16) int { return cmp.Compare(p.number, n) }); found {
		return own[i]
	}
	return nil
}

// decide works out how each of one user's purchases ended.
func (m *model) decide(own []*purchase) {
	var polls []*history.Op
	attempts := map[int32]int{} // by item
	for _, p := range own {
		attempts[p.item] += p.countOps(history.Order)
		for _, op := range p.ops {
			switch {
			case !op.OK() || p.toldOfOld:
			case p.isOdd(): // only a list or the stock shows what became of an odd count
			case op.Kind == history.Order:
				p.acknowledge(op, op.ID)
				p.toldID = p.orderID()
			case op.Kind == history.Poll:
				polls = append(polls, op)
			}
		}
	}
	slices.SortStableFunc(polls, func(a, b *history.Op) int { return cmp.Compare(a.End, b.End) })
	for _, poll := range polls {
		p, id := m.purchaseOf(poll), m.acknowledgePolled(own, poll)
		p.toldOfOther = p.toldOfOther || !p.acknowledged() || id != p.orderID()
		p.toldID = id
	}
	for _, p := range own {
		last := p.last()
		if p.acknowledged() || last.Outcome() != history.Failed {
			continue
		}
		// A poll answers for the user, so its refusal is about this attempt only if there was no other.
		refusedByPoll := last.Kind == history.Poll && last.Refused() && last.Reason != history.Busy && attempts[p.item] == 1
		if refusedByPoll || p.countOps(history.Order) == 0 {
			p.refusal = last
		}
	}
}

// acknowledgePolled records the order that a poll told of, and returns its id in the summary. A poll
// answers for the user, so that order may be one that is known already, or that of any other attempt.
// If only the list can say whose it is, it is left to the list, and the result is zero.
func (m *model) acknowledgePolled(own []*purchase, poll *history.Op) uint64 {
	id, polled := m.polledID(poll), m.purchaseOf(poll)
	var candidates []*purchase
	from, countsDiffer := polled.start(), false
	for _, p := range own {
		if id != 0 && slices.ContainsFunc(p.acks, func(a ack) bool { return a.id == id }) {
			return id
		}
		if p.item != polled.item || p.countOps(history.Order) == 0 {
			continue
		}
		if p.acknowledged() && (id == 0 || !p.hasID()) {
			return p.orderID()
		}
		from = min(from, p.start())
		countsDiffer = countsDiffer || p.count != polled.count
		if !p.acknowledged() && p.start() <= poll.End {
			candidates = append(candidates, p)
		}
	}
	expires := m.recorded.API.Policy.PayWithin > 0
	mayHaveEnded := expires || m.userHasCancel[poll.User]
	row, isListed := m.rows.byID[id]
	isLost := id != 0 && m.rows.hasIDs && !mayHaveEnded
	if !isListed && (countsDiffer && m.shop.HasOrders && !isLost || mayHaveEnded && len(candidates) > 1) {
		return 0
	}
	placer := cmp.Or(choosePlacer(candidates, row), polled)
	if placer.isOdd() {
		return 0
	}
	placer.acknowledge(poll, id)
	if expires {
		placer.earlierBy = placer.start() - from
	}
	return cmp.Or(id, placer.orderID())
}

// choosePlacer returns the purchase to credit with an order, or nil. If the order has a row, that is
// the latest that fits it, which leaves the earlier ones for rows that came earlier. Otherwise it is
// the smallest, and of those the earliest.
func choosePlacer(candidates []*purchase, row shownRow) *purchase {
	slices.SortFunc(candidates, func(a, b *purchase) int {
		return cmp.Or(cmp.Compare(a.count, b.count), cmp.Compare(a.start(), b.start()))
	})
	if row.ListedOrder != nil {
		_, count := contentsOf(row.Lines)
		for _, p := range slices.Backward(candidates) {
			if p.count == count && p.start() <= row.read.End {
				return p
			}
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return candidates[0]
}

// polledID returns the id of the order that a poll told of, or zero. An id from an earlier reply
// counts only if the poll asks about it.
func (m *model) polledID(poll *history.Op) uint64 {
	e := m.recorded.API.Endpoint(poll.Step)
	if slices.ContainsFunc(e.Captures, func(c history.Capture) bool { return c.Name == "order" }) {
		return poll.ID
	}
	if !sends(e, "{{order}}") {
		return 0
	}
	if p := m.purchaseOf(poll); poll.ID == 0 && p.countOps(history.Order) == 1 {
		if i := slices.IndexFunc(p.ops, func(op *history.Op) bool { return op.ID != 0 }); i >= 0 {
			return p.ops[i].ID
		}
	}
	return poll.ID
}

// summarizePurchases returns the requests of the summary, and points each purchase at its first.
func (m *model) summarizePurchases() []history.Op {
	const maxSummarized = 5 // of an order's payments and cancellations
	size := 0               // the slice must not grow, as purchases point into it
	for _, p := range m.purchases {
		size += max(1, len(p.acks)) + min(maxSummarized, len(p.payments.ops)+len(p.cancels.ops)+len(p.foreignCancels.ops))
	}
	ops := make([]history.Op, 0, size)
	for _, p := range m.purchases {
		first := len(ops)
		op := *p.last()
		op.Kind = history.Order
		op.Probe = 0
		op.ID = 0
		op.Start = p.start() - p.earlierBy
		for _, other := range p.ops {
			op.End = max(op.End, other.End)
		}
		switch {
		case p.acknowledged():
			for _, a := range p.acks {
				op.Reason = 0
				op.End = a.reply.End
				op.ID = cmp.Or(a.id, p.orderID())
				ops = append(ops, op)
			}
		case p.refusal == nil:
			op.Reason = history.Pending
		case op.Reason == history.SoldOut && m.mayMeanOtherRefusal(p):
			op.Reason = history.Rejected
		}
		if !p.acknowledged() {
			ops = append(ops, op)
		}
		ops = p.summarizeChanges(ops)
		p.summary = &ops[first]
	}
	return ops
}

// mayMeanOtherRefusal reports whether a purchase's "sold out" may be about something other than the
// stock: its odd count, its own replays, or the user's limit.
func (m *model) mayMeanOtherRefusal(p *purchase) bool {
	replayed := slices.ContainsFunc(p.ops, func(op *history.Op) bool { return op != p.refusal && op.Refused() && op.Reason != history.Busy })
	if p.isOdd() || replayed {
		return true
	}
	limit := int64(m.recorded.API.Policy.UnitsPerUser)
	if limit == 0 {
		return false
	}
	var units int64
	for _, other := range m.byUser[p.user] {
		if other.item == p.item && other.start() <= p.refusal.End {
			units += int64(max(1, other.count))
		}
		if units > limit {
			return true
		}
	}
	return false
}

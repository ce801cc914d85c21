package shop

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/seat"
	"flashjudge/history"
)

// Require lets a run pass without the tests that its API file has no section for.
func (m *model) Require(rule *checker.Rule) (needs string, required bool) {
	const needsOrders = "an `orders` section in the API file"
	policy, hasOrders := m.recorded.API.Policy, m.shop.HasOrders
	switch rule {
	case checker.Oversold:
		return "several users' purchases sent at once for the last units of an item, which then sells out", true
	case checker.DoubleOrder:
		if !policy.IdempotentOrders {
			return "`replay` in the API file", false
		}
		if !m.tellsOrdersApart() {
			return "a capture of `order`, or " + needsOrders, false
		}
		return "a purchase that succeeds, with its last step sent several times at once", true
	case checker.LostOrder, checker.PhantomOrder, checker.WrongOrder, checker.NoAudit:
		if !hasOrders {
			return needsOrders, false
		}
	case checker.DuplicateID:
		return "a capture of `order`, and two users' orders", false
	case checker.OddOrder:
		return "`{{count}}` in `buy`, and an `orders` or `stock` section", false
	case checker.Undersold:
		return "a \"sold out\", on an item from `new_item` or with " + needsOrders, false
	case OverLimit:
		return "`limit` in the API file, and one user's purchases of more than that", false
	case WrongStock:
		return "a `stock` section in the API file", false
	case WrongState:
		return "`pay`, `cancel` or a short `pay_within` in the API file, and the states in `orders`", false
	case checker.Access:
		return "a `cancel` section that sends {{order}} or {{seat}} with the buyer's own credentials", false
	case seat.SoldTwice:
		return "a capture of `seat`, or a `seat` in `orders`", false
	}
	return rule.Requires, rule.Requires != ""
}

// tellsOrdersApart reports whether a second order of one purchase would show.
func (m *model) tellsOrdersApart() bool { return m.shop.HasOrders || len(m.rows.told) > 0 }

// won reports whether a reply or a list shows that a purchase became an order.
func (p *purchase) won() bool { return p.acknowledged() || p.listed }

// coverPurchases records the rules that single purchases, or one user's, tested.
func (m *model) coverPurchases() {
	type userItem struct{ user, item int32 }
	asked := map[userItem]int{}
	var firstWithID *purchase
	for _, p := range m.purchases {
		phase := p.summary.Phase
		if !p.last().ShowsNodeIsUp() {
			continue
		}
		if p.isOdd() {
			if m.shop.HasOrders || m.shop.HasStock {
				m.Tested(phase, checker.OddOrder)
			}
			continue
		}
		if p.won() && m.tellsOrdersApart() && p.replayedAtOnce() {
			m.Tested(phase, checker.DoubleOrder)
		}
		if p.hasID() {
			firstWithID = cmp.Or(firstWithID, p)
			if firstWithID.user != p.user {
				m.Tested(phase, checker.DuplicateID)
			}
		}
		if p.summary.Reason == history.SoldOut && (m.item(p.item).Fresh || m.shop.HasOrders) {
			m.Tested(phase, checker.Undersold)
		}
		if limit := m.API.Policy.UnitsPerUser; limit > 0 && (p.won() || p.toldID != 0 || p.last().Reason != history.SoldOut) {
			key := userItem{p.user, p.item}
			asked[key] += int(p.count)
			if asked[key] > limit {
				m.Tested(phase, OverLimit)
			}
		}
	}
}

// reachedShop reports whether a request is a step of `buy` that the shop dealt with.
func reachedShop(op *history.Op) bool {
	return op.Kind != history.Poll && op.Reason != history.Busy && op.ShowsNodeIsUp()
}

// replayedAtOnce reports whether two attempts at the last step were in flight together.
func (p *purchase) replayedAtOnce() bool {
	lastEnd := -checker.Forever
	for _, op := range p.ops {
		if op.Kind != history.Order || !op.ShowsNodeIsUp() {
			continue
		}
		if op.Start < lastEnd {
			return true
		}
		lastEnd = max(lastEnd, op.End)
	}
	return false
}

// coverSellOut records Oversold as tested if an item sold out, and requests for its last units overlapped.
func (m *model) coverSellOut(item *checker.Item) {
	if m.Partial {
		return
	}
	stock := int64(item.Stock)
	for _, row := range m.rows.others {
		if id, count := contentsOf(row.Lines); id == item.ID {
			stock -= int64(count)
		}
	}
	var requests []request
	var won, mayBeSold, maxLost int64
	for _, p := range m.byItem[item.ID] {
		if p.isOdd() {
			continue
		}
		units := int64(p.count)
		if p.won() {
			won += units
		}
		if p.last().Reason == history.SoldOut && !p.won() {
			maxLost = max(maxLost, units)
		} else if p.refusal == nil {
			mayBeSold += units
		}
		for _, op := range p.ops {
			if reachedShop(op) {
				requests = append(requests, request{op.Start, op.End, op.Phase, p})
			}
		}
	}
	if won < stock && (maxLost == 0 || mayBeSold+maxLost <= stock) {
		return
	}
	m.coverBursts(requests, stock)
}

// request is when a request of a purchase was under way.
type request struct {
	start, end time.Duration
	phase      history.Phase
	purchase   *purchase
}

// coverBursts looks among an item's requests for a burst that asked for all that was left, and had a winner.
func (m *model) coverBursts(requests []request, stock int64) {
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.start, b.start) })
	taken := map[*purchase]bool{}
	for len(requests) > 0 {
		burst := requests[:overlapping(requests)]
		requests = requests[len(burst):]
		rivals := map[*purchase]bool{}
		var asked int64
		hasWinner, hasTwoUsers := false, false
		for _, r := range burst {
			p := r.purchase
			if !rivals[p] && !taken[p] && p.last().Reason != history.OverLimit {
				asked += int64(p.count)
			}
			rivals[p] = true
			hasWinner = hasWinner || p.won()
			hasTwoUsers = hasTwoUsers || p.user != burst[0].purchase.user // a shop may take one user's requests in turn
		}
		if hasTwoUsers && hasWinner && asked >= stock {
			m.Tested(burst[0].phase, checker.Oversold)
		}
		for p := range rivals {
			if !taken[p] && p.refusal == nil {
				taken[p] = true
				stock -= int64(p.count)
			}
		}
	}
}

// overlapping returns how many of the first requests were sent with no pause between them. They are in order of start.
func overlapping(requests []request) int {
	var end time.Duration
	for i, r := range requests {
		if i > 0 && r.start >= end {
			return i
		}
		end = max(end, r.end)
	}
	return len(requests)
}

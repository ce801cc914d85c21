package shop

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// countFreeSteps returns how many of the first steps of buy take no stock. That shows when they succeed
// for an item of which nothing is left.
func (m *model) countFreeSteps() (steps int) {
	for i := range m.Items {
		item := &m.Items[i]
		for _, p := range m.byItem[item.ID] {
			passed := slices.IndexFunc(p.ops, func(op *history.Op) bool { return !op.OK() })
			if passed > steps && p.refusal != nil && !p.isOdd() && m.MinHeld(item, p.start(), p.ops[passed-1].End) >= int64(item.Stock) {
				steps = passed
			}
		}
	}
	return steps
}

// addPossibleClaims adds what may have held an item's units, beside the orders that the shared checks entered.
func (m *model) addPossibleClaims(item *checker.Item) {
	sales := salesOf(item)
	for _, p := range m.byItem[item.ID] {
		claim := checker.Claim{Op: p.summary, Until: checker.Forever, Possible: max(1, p.count)}
		switch {
		case p.refusal != nil:
			claim.Until = p.summary.End
			// A cart may keep its units, but only while the orders leave that many.
			if p.countOps(history.Reserve) > m.freeSteps && p.refusal.Reason != history.OverLimit {
				claim.Until = max(claim.Until, sales.firstOver(int64(item.Stock)-int64(claim.Possible)))
			}
		case p.count > 1 && m.rows.mayLackCount(p) && !m.rows.takesAckedCount(p) && m.shop.HasOrders:
			claim.Possible-- // its row may have claimed only one
		default:
			continue
		}
		item.Claims = append(item.Claims, claim)
	}
	if !m.item(item.ID).Fresh {
		m.ClaimForOthers(item, m.item(item.ID).Returned+m.othersUnits(item))
	}
}

// othersUnits returns the most units that other people can have bought of an item that the run was given.
func (m *model) othersUnits(item *checker.Item) (units int64) {
	last := m.rows.lastRead
	if last == nil {
		return int64(item.Stock)
	}
	mayHaveLeft := len(m.rows.cancelled) == 0 && (m.isOldEnoughToExpire(last.End) || m.API.Has(history.Cancel))
	if purchases := m.byItem[item.ID]; mayHaveLeft || len(purchases) > 0 && purchases[len(purchases)-1].start() > last.End {
		return int64(item.Stock) // the lists may have missed some
	}
	for _, row := range m.rows.others {
		for _, line := range row.Lines {
			switch {
			case line.Item != item.ID:
			case m.rows.hasCounts:
				units += int64(max(0, line.Count))
			default:
				units += int64(max(1, m.API.Policy.MaxUnits))
			}
		}
	}
	return units
}

// sales are the acknowledged orders of an item that never ended, in order of time.
type sales []sale

type sale struct {
	at    time.Duration
	total int64 // the units sold so far
}

func salesOf(item *checker.Item) (all sales) {
	for _, c := range item.Claims {
		if c.Certain > 0 && c.Until == checker.Forever && c.Op.OK() {
			all = append(all, sale{c.Op.End, int64(c.Certain)})
		}
	}
	slices.SortFunc(all, func(a, b sale) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(all); i++ {
		all[i].total += all[i-1].total
	}
	return all
}

// firstOver returns when more than some units had been sold, or Forever.
func (s sales) firstOver(units int64) time.Duration {
	if units < 0 {
		return 0
	}
	if i := sort.Search(len(s), func(i int) bool { return s[i].total > units }); i < len(s) {
		return s[i].at
	}
	return checker.Forever
}

// stockAssumptions returns what a finding about an item's stock rests on, and the run could not confirm.
func (m *model) stockAssumptions(rule *checker.Rule, id int32) (lines []string) {
	item := m.item(id)
	if stated := m.Item(id); item.AssumedAt > 0 && stated != nil {
		lines = append(lines, fmt.Sprintf("This rests on `stock: %d` at line %d of the API file, which the run could not confirm.", stated.Stock, item.AssumedAt))
	}
	if !item.Fresh && rule != checker.Oversold {
		lines = append(lines, "The run did not create this item, so other people's carts, orders that the list lacks, or a delivery may explain it.")
	}
	return lines
}

// checkStockReads compares each read of an item's stock with the orders and carts that there can have been.
func (m *model) checkStockReads(item *checker.Item) {
	for _, read := range m.Reads(item) {
		if len(m.byItem[item.ID]) > 0 {
			m.Tested(read.Op.Phase, WrongStock)
		}
		// A counter may go below zero when the item is sold out.
		shown := int64(max(0, read.Value))
		minLeft, maxLeft := m.MinLeft(item, &read.Op), m.MaxLeft(item, &read.Op)
		list, listed := m.listedAt(item.ID, &read.Op)
		maxLeft = min(maxLeft, max(0, int64(item.Stock)-listed))
		if minLeft <= shown && shown <= maxLeft {
			continue
		}
		negative := slices.DeleteFunc(slices.Clone(m.byItem[item.ID]), func(p *purchase) bool { return p.count >= 0 || p.start() > read.Op.End })
		if shown > maxLeft && shown <= maxLeft+int64(len(negative)) {
			m.reportMadeStock(negative[0], read, maxLeft)
		} else {
			m.reportWrongStock(item, read, list, minLeft, maxLeft)
		}
	}
}

// listedAt returns the units of an item in the live orders of the list that was read around a read
// of its stock, and the read of that list. If nodes differ, it takes the one that shows the fewest.
func (m *model) listedAt(item int32, read *history.Op) (list *history.Op, units int64) {
	audit := m.nearestAudit(read)
	if audit == nil || audit.Interrupted || read.Phase == history.Checks {
		return nil, 0
	}
	for i := range audit.Lists {
		l := &audit.Lists[i]
		if live := m.rows.liveUnits[l][item]; list == nil || live < units {
			list, units = &l.Reads[0], live
		}
	}
	return list, units
}

// nearestAudit returns the audit whose read is nearest in time to another read, or nil.
func (m *model) nearestAudit(read *history.Op) (nearest *history.Audit) {
	minGap := checker.Forever
	for i := range m.Audits {
		for _, list := range m.Audits[i].Lists {
			if gap := max(list.Reads[0].Start-read.End, read.Start-list.Reads[0].End); gap < minGap {
				nearest, minGap = &m.Audits[i], gap
			}
		}
	}
	return nearest
}

func (m *model) reportMadeStock(p *purchase, read *history.ItemRead, maxLeft int64) {
	m.Blame(checker.OddOrder, p.summary)
	m.Report(checker.OddOrder, 2, func() checker.Proof {
		return checker.Proof{Ops: []*history.Op{p.summary, &read.Op}, Summary: fmt.Sprintf(
			"User %d asked for %d of %s, and its stock then read %d with at most %d left.", p.user, p.count, m.ItemName(p.item), read.Value, maxLeft)}
	})
}

func (m *model) reportWrongStock(item *checker.Item, read *history.ItemRead, list *history.Op, minLeft, maxLeft int64) {
	const maxShown = 4
	purchases, fresh := m.byItem[item.ID], m.item(item.ID).Fresh
	rank := len(purchases)
	if m.itemHasCancel[item.ID] {
		rank += len(m.purchases) // blame a cancellation only if the stock is right without one
	}
	if !fresh {
		rank += 2*len(m.purchases) + 1 // show a violation if there is one
	}
	m.blameItem(WrongStock, item.ID)
	m.Report(WrongStock, rank, func() checker.Proof {
		left := fmt.Sprintf("at most %d", maxLeft)
		if int64(read.Value) < minLeft {
			left = fmt.Sprintf("at least %d", minLeft)
		}
		proof := checker.Proof{Items: []int32{item.ID}, Ops: []*history.Op{&read.Op},
			Summary: fmt.Sprintf("The stock of %s read %d, but its orders and open carts leave %s of the %d that it started with.",
				m.ItemName(item.ID), read.Value, left, item.Stock)}
		if !fresh {
			proof.Severity = checker.Warning
		}
		if list != nil {
			proof.Ops = append(proof.Ops, list)
		}
		for _, p := range purchases[:min(len(purchases), maxShown)] {
			proof.Ops = append(proof.Ops, p.summary)
		}
		return proof
	})
}

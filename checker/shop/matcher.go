package shop

import (
	"cmp"
	"slices"

	"flashjudge/history"
)

// tieAudits returns the audits of the summary. Each row there has its purchase's user and order id.
func (m *model) tieAudits() []history.Audit {
	acked := map[uint64]*purchase{}
	for _, p := range m.purchases {
		for _, a := range p.acks {
			if first := acked[a.id]; first != nil {
				first.sharesID, p.sharesID = true, true
			} else if a.id != 0 {
				acked[a.id] = p
			}
		}
	}
	audits := slices.Clone(m.recorded.Audits)
	for i := range audits {
		audit := &audits[i]
		audit.After = history.AuditPhase // a list must hold all that was acknowledged before it, in any phase
		audit.Lists = slices.Clone(audit.Lists)
		for j := range audit.Lists {
			m.tieList(&audit.Lists[j], acked)
		}
	}
	return audits
}

// matcher ties the rows of one list.
type matcher struct {
	*model
	read *history.Op
	tied []history.ListedOrder
	// taken has the purchases that have a row, other than by id.
	taken map[*purchase]bool
	// live has, by item, the units in live rows whose orders cannot have ended, once all rows are tied.
	live map[int32]int64
}

func (t *matcher) addLive(row *history.ListedOrder, sign int64) {
	for _, line := range row.Lines {
		if row.State != history.Cancelled {
			t.live[line.Item] += sign * int64(line.Count)
		}
	}
}

// tieList replaces a list's rows with those of the summary. acked has the purchases by the ids of their orders.
func (m *model) tieList(list *history.OrderList, acked map[uint64]*purchase) {
	t := matcher{model: m, read: &list.Reads[0], taken: map[*purchase]bool{}, live: map[int32]int64{}, tied: make([]history.ListedOrder, 0, len(list.Orders))}
	var open []history.ListedOrder
	for _, row := range list.Orders {
		t.addLive(&row, 1)
		told := cmp.Or(acked[row.ID], m.rows.told[row.ID])
		if row.User == 0 && told != nil {
			row.User = told.user
		}
		switch {
		case acked[row.ID] != nil:
			t.add(row, told, true)
		case told != nil && told.isOdd() && told.refusal == nil && row.User == told.user && !t.taken[told]:
			t.tie(row, told)
		default:
			open = append(open, row)
		}
	}
	// Rows that name their user choose first, and live rows before cancelled ones.
	slices.SortStableFunc(open, func(a, b history.ListedOrder) int { return cmp.Compare(priority(&a), priority(&b)) })
	// Acknowledged purchases get theirs first. A purchase that had a row keeps it, so that no row counts twice.
	for _, wants := range []func(*purchase) bool{
		func(p *purchase) bool {
			return p.acknowledged() && !m.rows.tiedByID(p) && t.mustShow(p)
		},
		func(p *purchase) bool { return p.acknowledged() && !m.rows.tiedByID(p) },
		func(p *purchase) bool { return !p.acknowledged() && p.listed },
		func(p *purchase) bool { return !p.acknowledged() && p.refusal == nil },
	} {
		open = t.match(open, wants, func(p *purchase) int32 { return p.count })
		open = t.match(open, func(p *purchase) bool { return wants(p) && !p.isOdd() && m.rows.mayLackCount(p) }, one)
	}
	open = t.match(open, func(p *purchase) bool { return p.isOdd() && p.refusal == nil }, one)
	for _, row := range open {
		if item, _ := contentsOf(row.Lines); row.User == 0 && row.State == history.Cancelled {
			m.rows.guessedCancelled[item] = true
		}
		if row.User > 0 && !m.recorded.Partial {
			m.rows.unexplained[row.User] = true
			t.tied = append(t.tied, row) // the shared checks say what is wrong with it
			continue
		}
		t.addLive(&row, -1) // it is only a possible claim
		if !m.rows.isOthers[row.ID] {
			m.rows.isOthers[row.ID] = true
			m.rows.others = append(m.rows.others, shownRow{&row, t.read, nil})
		}
	}
	list.Orders = t.tied
	m.rows.liveUnits[list] = t.live
}

// mustShow reports whether an order was acknowledged before the list was read, and cannot have ended.
func (t *matcher) mustShow(p *purchase) bool {
	return p.summary.End <= t.read.Start && !t.mayEndBy(p, t.read.End)
}

func one(*purchase) int32 { return 1 }

func priority(row *history.ListedOrder) (rank int) {
	if row.User == 0 {
		rank += 2
	}
	if row.State == history.Cancelled {
		rank++
	}
	return rank
}

// match ties rows to the purchases that want one, by user, item and the count that shownAs gives.
// It returns the rows that are left.
func (t *matcher) match(open []history.ListedOrder, wants func(*purchase) bool, shownAs func(*purchase) int32) []history.ListedOrder {
	type key struct{ user, item, count int32 }
	pools := map[key][]*purchase{}
	pooled := map[int32]bool{}
	pool := func(item int32) {
		pooled[item] = true
		for _, p := range t.byItem[item] {
			if !wants(p) || t.taken[p] || p.start() > t.read.End {
				continue
			}
			own, anyone := key{p.user, item, shownAs(p)}, key{0, item, shownAs(p)}
			pools[own] = append(pools[own], p)
			// On an item that others may buy, a row with no user does not prove an order that no reply told of.
			if p.acknowledged() || t.item(item).Fresh || shownAs(p) < 1 {
				pools[anyone] = append(pools[anyone], p)
			}
		}
	}
	return slices.DeleteFunc(open, func(row history.ListedOrder) bool {
		item, count := contentsOf(row.Lines)
		if !pooled[item] {
			pool(item)
		}
		k := key{row.User, item, count}
		for len(pools[k]) > 0 {
			p := pools[k][0] // the earliest, whose order would be the first to expire
			pools[k] = pools[k][1:]
			if !t.taken[p] {
				t.tie(row, p)
				return true
			}
		}
		return false
	})
}

// tie gives a row to a purchase whose order's id it does not have.
func (t *matcher) tie(row history.ListedOrder, p *purchase) {
	t.taken[p] = true
	if row.User == 0 && !p.acknowledged() {
		t.rows.guessed[p.user] = true
	}
	if row.State == history.Cancelled {
		t.rows.guessedCancelled[p.item] = true
	} else if p.isOdd() && !p.listed {
		t.rows.odd = append(t.rows.odd, shownRow{&row, t.read, p})
	}
	if t.rows.takesAckedCount(p) {
		row.Lines = []history.OrderLine{{Item: p.item, Count: p.count}}
	}
	isCertain := row.User != 0 && !slices.ContainsFunc(t.byUser[p.user], func(other *purchase) bool {
		return other != p && other.item == p.item && other.refusal == nil
	})
	row.User, row.ID = p.user, p.orderID()
	t.add(row, p, isCertain)
}

// add puts a purchase's row in the summary. isCertain says that the row can be no other purchase's.
func (t *matcher) add(row history.ListedOrder, p *purchase, isCertain bool) {
	p.listed = true
	p.isListedCancelled = p.isListedCancelled || row.State == history.Cancelled
	if !isCertain && row.State == history.Paid {
		row.State = history.Placed // it must not keep another order from expiring
	}
	t.tied = append(t.tied, row)
	if isCertain {
		p.rows = append(p.rows, shownRow{&t.tied[len(t.tied)-1], t.read, p})
	} else {
		p.mayBeOthersRow = true
	}
	// The stock is read after the list, and may be ahead of it.
	if t.mayEndBy(p, t.read.End+t.recorded.Settings.Settle) {
		t.addLive(&row, -1)
	}
	if row.State == history.Cancelled && t.read == t.rows.lastRead && t.isUnasked(p) {
		t.rows.unasked++
	}
}

// isUnasked reports whether nothing explains why an unpaid order is listed as cancelled.
func (t *matcher) isUnasked(p *purchase) bool {
	return p.acknowledged() && p.payments.acked == nil && !t.mayEndBy(p, t.read.End) && !t.mayBeDeclined(p)
}

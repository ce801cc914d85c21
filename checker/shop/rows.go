package shop

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// rows is what the order lists show, beside the rows that the summary has.
type rows struct {
	// byID has the first row with each id, and told the first purchase whose reply had it.
	byID map[uint64]shownRow
	told map[uint64]*purchase
	// hasIDs says that the lists have the ids that replies give.
	hasIDs bool
	// hasCounts says that the lists certainly have counts. A row with none has its purchase's if a reply gave its id, or else 1.
	hasCounts bool
	// cancelled has the ids of the rows that some list shows as cancelled, and cancelledItems their items.
	cancelled      map[uint64]bool
	cancelledItems map[int32]bool

	// liveUnits has, for each list of the summary and each item, the units that its live rows were recorded with.
	liveUnits map[*history.OrderList]map[int32]int64

	// others are the rows that belong to no purchase or user of the run, and odd those of purchases with a count below 1.
	others, odd []shownRow
	isOthers    map[uint64]bool
	// unexplained has the users with a row that fits no purchase. guessed has those who were given a
	// row that names no user, for a purchase that was not acknowledged.
	unexplained, guessed map[int32]bool
	// guessedCancelled has the items with a cancelled row that may be the order of one of several purchases.
	guessedCancelled map[int32]bool
	// cancelledAcks has the acknowledged purchases that a list shows as cancelled.
	cancelledAcks map[*purchase]bool
}

// shownRow is a row, the read that showed it, and its purchase if it has one.
type shownRow struct {
	*history.ListedOrder
	read     *history.Op
	purchase *purchase
}

// contentsOf returns the item of an order and its units. The item is zero unless there is exactly one.
func contentsOf(lines []history.OrderLine) (item, count int32) {
	for _, line := range lines {
		if line.Item != lines[0].Item {
			return 0, 0
		}
		item = line.Item
		count += line.Count
	}
	return item, count
}

// lists returns every list of a history.
func lists(h *history.History) (all []*history.OrderList) {
	for _, audit := range h.Audits {
		for i := range audit.Lists {
			all = append(all, &audit.Lists[i])
		}
	}
	return all
}

func newRows(m *model) rows {
	r := rows{
		byID: map[uint64]shownRow{}, told: map[uint64]*purchase{}, cancelled: map[uint64]bool{}, cancelledItems: map[int32]bool{},
		isOthers: map[uint64]bool{}, unexplained: map[int32]bool{}, guessed: map[int32]bool{},
		guessedCancelled: map[int32]bool{}, cancelledAcks: map[*purchase]bool{}, liveUnits: map[*history.OrderList]map[int32]int64{},
	}
	for _, p := range m.purchases {
		for _, op := range p.ops {
			if op.ID != 0 && r.told[op.ID] == nil {
				r.told[op.ID] = p
			}
		}
	}
	for _, list := range lists(m.recorded) {
		for i := range list.Orders {
			row := &list.Orders[i]
			item, count := contentsOf(row.Lines)
			if row.ID != 0 && r.byID[row.ID].ListedOrder == nil {
				r.byID[row.ID] = shownRow{row, &list.Reads[0], nil}
			}
			told := r.told[row.ID]
			r.hasIDs = r.hasIDs || told != nil
			r.hasCounts = r.hasCounts || told == nil && count != 1
			if row.State == history.Cancelled {
				r.cancelled[row.ID] = true
				r.cancelledItems[item] = true
			}
		}
	}
	return r
}

// tiedByID reports whether only a row with the id from its reply can be a purchase's.
func (r *rows) tiedByID(p *purchase) bool { return r.hasIDs && p.hasID() }

// mayLackCount reports whether a purchase's row may show a count of 1, whatever was bought.
func (r *rows) mayLackCount(p *purchase) bool { return !r.hasCounts && !r.tiedByID(p) }

// takesAckedCount reports whether such a row is given the count that was acknowledged. It is not if
// a cancelled row may be the one that truly is this purchase's.
func (r *rows) takesAckedCount(p *purchase) bool {
	return p.acknowledged() && !r.cancelledItems[p.item]
}

// tieAudits returns the audits of the summary. Each row there has its purchase's user and order id.
func (m *model) tieAudits() []history.Audit {
	acked := map[uint64]*purchase{}
	for _, p := range m.purchases {
		for _, a := range p.acks {
			if a.id != 0 && acked[a.id] == nil {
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
}

// tieList replaces a list's rows with those of the summary. acked has the purchases by the ids of their orders.
func (m *model) tieList(list *history.OrderList, acked map[uint64]*purchase) {
	t := matcher{model: m, read: &list.Reads[0], taken: map[*purchase]bool{}, tied: make([]history.ListedOrder, 0, len(list.Orders))}
	live := map[int32]int64{}
	addLive := func(row *history.ListedOrder, sign int64) {
		for _, line := range row.Lines {
			if row.State != history.Cancelled {
				live[line.Item] += sign * int64(line.Count)
			}
		}
	}
	var open []history.ListedOrder
	for _, row := range list.Orders {
		addLive(&row, 1)
		told := cmp.Or(acked[row.ID], m.rows.told[row.ID])
		if row.User == 0 && told != nil {
			row.User = told.user
		}
		switch {
		case acked[row.ID] != nil:
			t.add(row, told)
		case told != nil && told.isOdd() && told.refusal == nil && row.User == told.user && !t.taken[told]:
			t.tie(row, told)
		default:
			open = append(open, row)
		}
	}
	// Rows that name their user choose first, and live rows before cancelled ones.
	slices.SortStableFunc(open, func(a, b history.ListedOrder) int { return cmp.Compare(turn(&a), turn(&b)) })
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
		addLive(&row, -1) // it is only a possible claim
		if !m.rows.isOthers[row.ID] {
			m.rows.isOthers[row.ID] = true
			m.rows.others = append(m.rows.others, shownRow{&row, t.read, nil})
		}
	}
	list.Orders = t.tied
	m.rows.liveUnits[list] = live
}

// mustShow reports whether an order was acknowledged before the list was read, and cannot have expired.
func (t *matcher) mustShow(p *purchase) bool {
	return p.summary.End <= t.read.Start && !t.mayHaveExpired(t.read.End-p.summary.Start)
}

func one(*purchase) int32 { return 1 }

func turn(row *history.ListedOrder) (turn int) {
	if row.User == 0 {
		turn += 2
	}
	if row.State == history.Cancelled {
		turn++
	}
	return turn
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
	row.User, row.ID = p.user, p.orderID()
	t.add(row, p)
}

func (t *matcher) add(row history.ListedOrder, p *purchase) {
	p.listed = true
	if row.State == history.Cancelled && p.acknowledged() {
		t.rows.cancelledAcks[p] = true
	}
	t.tied = append(t.tied, row)
}

// checkRows reports the rows that the summary lacks, or that the shared checks accept.
func (m *model) checkRows() {
	for _, row := range m.rows.others {
		i := slices.IndexFunc(row.Lines, func(line history.OrderLine) bool { return m.item(line.Item).Fresh })
		if i < 0 || m.Partial {
			continue
		}
		item := row.Lines[i].Item
		m.blameItem(checker.PhantomOrder, item)
		m.Report(checker.PhantomOrder, len(m.Ops), func() checker.Proof {
			why := "no purchase that succeeded or may have is left to explain it"
			if row.User == history.OtherUser {
				why = "its user is not one of the run's, and the run created that item"
			}
			return checker.Proof{Items: []int32{item}, Ops: []*history.Op{row.read},
				Summary: fmt.Sprintf("The list has an order of %s, but %s.", m.DescribeLines(row.Lines), why)}
		})
	}
	for _, row := range m.rows.odd {
		p := row.purchase
		_, count := contentsOf(row.Lines)
		m.Blame(checker.OddOrder, p.summary)
		m.Report(checker.OddOrder, 1, func() checker.Proof {
			return checker.Proof{Ops: []*history.Op{p.summary, row.read}, Summary: fmt.Sprintf(
				"User %d asked for %d of %s, and the list has an order of %d.", p.user, p.count, m.ItemName(p.item), count)}
		})
	}
	if n := len(m.rows.cancelledAcks); n > 0 && m.API.Policy.PayWithin == 0 {
		m.Result.Notes = append(m.Result.Notes, fmt.Sprintf("The list shows %d of the acknowledged orders as cancelled, though no one asked. "+
			"They do not count as sold. If the shop cancels unpaid orders, `pay_within` is missing from the API file.", n))
	}
}

// blameItem names the race that first bought an item as the one that broke a rule.
func (m *model) blameItem(rule *checker.Rule, item int32) {
	if purchases := m.byItem[item]; len(purchases) > 0 && m.item(item).Fresh {
		m.Blame(rule, purchases[0].summary)
	}
}

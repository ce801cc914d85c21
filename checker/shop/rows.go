package shop

import (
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
	// lastRead is that of the last list, or nil. unasked counts the acknowledged orders that it shows as
	// cancelled, though they were not due to expire and no one asked.
	lastRead *history.Op
	unasked  int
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
		guessedCancelled: map[int32]bool{}, liveUnits: map[*history.OrderList]map[int32]int64{},
	}
	for _, p := range m.purchases {
		for _, op := range p.ops {
			if op.ID != 0 && r.told[op.ID] == nil {
				r.told[op.ID] = p
			}
		}
	}
	for _, list := range lists(m.recorded) {
		r.lastRead = &list.Reads[0]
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
	if n := m.rows.unasked; n > 0 {
		m.Result.Notes = append(m.Result.Notes, fmt.Sprintf("The list shows %d of the acknowledged orders as cancelled, though no one asked. "+
			"They do not count as sold. If the shop cancels unpaid orders, `pay_within` is missing from the API file, or too long.", n))
	}
}

// checkListedUnits warns of a given item that is oversold only if other people's orders count too. Some
// of those may have taken their units before the run read the stock, and been listed only later.
func (m *model) checkListedUnits() {
	all := lists(m.recorded)
	if len(all) == 0 || m.Reported(checker.Oversold) {
		return
	}
	last, live := all[len(all)-1], map[int32]int64{}
	for _, row := range last.Orders {
		if item, count := contentsOf(row.Lines); row.State != history.Cancelled && !m.rowMayHaveEnded(row.ID, item, &last.Reads[0]) {
			live[item] += int64(count)
		}
	}
	for _, item := range m.Items {
		if units := live[item.ID]; units > int64(item.Stock) && !m.item(item.ID).Fresh {
			m.Report(checker.Oversold, 0, func() checker.Proof {
				return checker.Proof{Items: []int32{item.ID}, Ops: []*history.Op{&last.Reads[0]}, Severity: checker.Warning,
					Summary: fmt.Sprintf("The list has %d units of %s in new, live orders, and its stock was %d.", units, m.ItemName(item.ID), item.Stock),
					Details: []string{"This is a warning, as some of those orders are not the run's, and may have taken their units before it began."}}
			})
		}
	}
}

// blameItem names the race that first bought an item as the one that broke a rule.
func (m *model) blameItem(rule *checker.Rule, item int32) {
	if purchases := m.byItem[item]; len(purchases) > 0 && m.item(item).Fresh {
		m.Blame(rule, purchases[0].summary)
	}
}

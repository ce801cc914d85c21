package apifile

import (
	"context"
	"net/http"
	"strings"

	"flashjudge/history"
)

// rowOverhead is about how many bytes a pager needs for a row, beside its texts.
const rowOverhead = 256

// pager collects the rows of an HTTP list.
type pager struct {
	rows []Row
	// seen has, for each distinct row, the most times that one page had it.
	seen  map[pageKey]int
	bytes int
}

// pageKey tells rows apart. It leaves out the state, which may change between two pages.
type pageKey struct {
	row Row
	// entry is the whole entry of a row that has no id, in which a time may differ.
	entry string
}

func (a *Admin) readPages(ctx context.Context, s *Session) ([]Row, error) {
	o := a.driver.Orders
	p := pager{seen: map[pageKey]int{}}
	cursors := map[string]bool{}
	s.own[cursorVar].set("", false)
	offset := 0
	observe := a.Observe
	defer func() { a.Observe = observe }()
	for page := 1; page <= maxPages; page++ {
		s.own[pageVar].setNumber(int64(o.firstPage + page - 1))
		s.own[offsetVar].setNumber(int64(offset))
		x, err := a.run(ctx, s, o.step, maxListSize)
		if err != nil {
			if page > 1 && o.next == nil && x.isPastTheEnd() {
				return p.rows, nil
			}
			return nil, err
		}
		if a.FirstPageOnly {
			a.Observe = nil
		}
		r := newReading(x.reply, o.step.host)
		entries, err := s.entries(o.rows, &r, o.hasOK)
		if err != nil {
			return nil, a.failure(s, o.step, x, o.rows.line, "%v", err)
		}
		added := p.add(s, entries, r)
		offset += len(entries)
		if len(p.seen) > maxRows || len(p.rows) > maxRows || p.bytes > maxKeptBytes {
			return nil, a.listTooLong()
		}
		if o.next == nil {
			if !added {
				return p.rows, nil
			}
			continue
		}
		next := s.find(o.next, &r)
		switch {
		case next.text == "" || next.isJSON && next.text == "false" || cursors[next.text] && !added && len(entries) == 0:
			return p.rows, nil
		case cursors[next.text] || !next.canBeCaptured():
			return nil, a.failure(s, o.step, x, o.next.line, "the list never ends: %s gives a cursor that came before, or is too long for one", o.next.text)
		}
		cursors[strings.Clone(next.text)] = true
		s.own[cursorVar].set(next.text, next.isJSON)
	}
	return nil, a.errorAt(o.step.line, "the list has not ended at the limit of %d pages; ask for larger pages, or only for the orders of {{item.id}}", maxPages)
}

// isPastTheEnd reports whether a page was refused because there is no such page.
func (x exchange) isPastTheEnd() bool {
	return x.reply != nil && (x.reply.Status == http.StatusNotFound || x.result.Reason == history.Rejected)
}

// add adds the rows that no earlier page had, and reports whether there were any.
func (p *pager) add(s *Session, entries []string, r reading) (added bool) {
	inPage := map[pageKey]int{}
	for _, entry := range entries {
		rows := s.rowsOfEntry(entry, r)
		isEmpty := len(rows) == 0
		if isEmpty {
			rows = []Row{{}} // an order with no lines still shows that the page is new
		}
		for _, row := range rows {
			key := pageKey{row: row}
			key.row.State = ""
			if row.ID == "" {
				key.entry = strings.Clone(entry)
			}
			inPage[key]++
			if inPage[key] <= p.seen[key] {
				continue
			}
			p.seen[key]++
			p.bytes += rowOverhead + len(key.entry) + len(row.ID) + len(row.User) + len(row.Item) + len(row.Count) + len(row.State) + len(row.Seat)
			added = true
			if !isEmpty {
				p.rows = append(p.rows, row)
			}
			if len(p.seen) > maxRows {
				return true
			}
		}
	}
	return added
}

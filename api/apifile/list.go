package apifile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"flashjudge/dataset"
	"flashjudge/history"
)

// The limits on one read of a list.
const (
	maxListSize  = 64 << 20 // of one reply, or of a command's output
	maxPages     = 10_000
	maxRows      = 2_000_000
	maxKeptBytes = 512 << 20
)

// Row is a line of an order, as the shop lists it. A field that is missing or null is empty.
type Row struct {
	ID, User, Item, Count, State, Seat string
}

func rowOf(f [len(rowFields)]string) Row { return Row{f[0], f[1], f[2], f[3], f[4], f[5]} }

// Orders reads the list of all orders. If the list is per item, it reads that of each of the items,
// and each row has that item's id. Otherwise it ignores items, and returns the rows of any item.
func (a *Admin) Orders(ctx context.Context, items []*Item) ([]Row, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if o := a.driver.Orders; o == nil || o.AsBuyer {
		return nil, a.errorAt(0, "the file has no list of all orders")
	}
	return a.readLists(ctx, a.session, items)
}

// OrdersOf is Orders for a list with `as: buyer`. A row that has no user gets the session's UserKey.
// To read several buyers' lists at once, use an Admin for each goroutine; they need no Start.
func (a *Admin) OrdersOf(ctx context.Context, buyer *Session, items []*Item) ([]Row, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if o := a.driver.Orders; o == nil || !o.AsBuyer {
		return nil, a.errorAt(0, "the file has no list of a buyer's own orders")
	}
	key := buyer.UserKey()
	defer func(item []value) { buyer.item = item }(buyer.item)
	rows, err := a.readLists(ctx, buyer, items)
	for i := range rows {
		if rows[i].User == "" {
			rows[i].User = key
		}
	}
	return rows, err
}

func (a *Admin) readLists(ctx context.Context, s *Session, items []*Item) (all []Row, err error) {
	o := a.driver.Orders
	if !o.PerItem {
		return a.readList(ctx, s)
	}
	for _, item := range items {
		s.item = item.fields
		rows, err := a.readList(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if o.lines != nil && row.Item != "" && row.Item != item.ID {
				continue // another line of an order that has this item
			}
			row.Item = item.ID
			all = append(all, row)
		}
		if len(all) > maxRows {
			return nil, a.errorAt(o.step.line, "the items' lists have more than the limit of %d rows", maxRows)
		}
	}
	return all, nil
}

func (a *Admin) readList(ctx context.Context, s *Session) ([]Row, error) {
	o := a.driver.Orders
	if o.IsHTTP {
		return a.readPages(ctx, s)
	}
	x, err := a.run(ctx, s, o.step, maxListSize)
	if err != nil {
		return nil, err
	}
	var rows []Row
	if x.table != nil {
		rows, err = rowsOfTable(x.table.Columns, x.table.Rows, func(c Cell) string { return c.Text })
	} else {
		rows, err = rowsOfCSV(x.reply.Body)
	}
	if err != nil {
		return nil, a.failure(s, o.step, x, o.step.line, "%v", err)
	}
	return rows, nil
}

func rowsOfCSV(output []byte) ([]Row, error) {
	sheet, err := dataset.ReadSheet("the command's output", bytes.NewReader(output), maxRows)
	if err != nil || len(sheet.Columns) == 0 { // some clients print no header for an empty result
		return nil, err
	}
	return rowsOfTable(sheet.Columns, sheet.Rows, func(cell string) string {
		if cell == "NULL" || cell == `\N` {
			return ""
		}
		return cell
	})
}

func rowsOfTable[C any](columns []string, table [][]C, text func(C) string) ([]Row, error) {
	var at [len(rowFields)]int
	for i, name := range rowFields {
		at[i] = slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
	}
	if slices.Max(at[:]) < 0 {
		return nil, errors.New("no column is named id, user, item, count, state or seat; name them with `as` in SQL, or in a header line")
	}
	rows := make([]Row, len(table))
	for i, cells := range table {
		var fields [len(rowFields)]string
		for j, column := range at {
			if column >= 0 {
				fields[j] = text(cells[column])
			}
		}
		rows[i] = rowOf(fields)
	}
	return rows, nil
}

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
	for page := 1; page <= maxPages; page++ {
		s.own[pageVar].setNumber(int64(page))
		s.own[offsetVar].setNumber(int64(offset))
		x, err := a.run(ctx, s, o.step, maxListSize)
		if err != nil {
			if page > 1 && o.next == nil && x.isPastTheEnd() {
				return p.rows, nil
			}
			return nil, err
		}
		r := newReading(x.reply, o.step.host)
		entries, err := s.entries(o.rows, &r, o.hasOK)
		if err != nil {
			return nil, a.failure(s, o.step, x, o.rows.line, "%v", err)
		}
		added := p.add(s, entries, r)
		offset += len(entries)
		if len(p.seen) > maxRows || len(p.rows) > maxRows || p.bytes > maxKeptBytes {
			return nil, a.errorAt(o.step.line, "the list is over the limit of %d rows or %d MiB; ask only for the orders of {{item.id}}", maxRows, maxKeptBytes>>20)
		}
		if o.next == nil {
			if !o.IsPaged || !added {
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
			p.bytes += len(key.entry) + len(row.ID) + len(row.User) + len(row.Item) + len(row.Count) + len(row.State) + len(row.Seat)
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

func (s *Session) rowsOfEntry(entry string, page reading) (rows []Row) {
	o := s.driver.Orders
	read := func(text string, fields *[len(rowFields)]string, include func(field int) bool) {
		r := reading{reply: page.reply, host: page.host, body: text}
		for i, src := range o.fields {
			if src != nil && include(i) {
				if got := s.find(src, &r); got.exists {
					fields[i] = strings.Clone(got.text)
				}
			}
		}
	}
	var order [len(rowFields)]string
	read(entry, &order, func(i int) bool { return o.lines == nil || i != rowItem && i != rowCount })
	if o.lines == nil {
		return []Row{rowOf(order)}
	}
	lines, err := s.entries(o.lines, &reading{reply: page.reply, host: page.host, body: entry}, true)
	if err != nil {
		return nil
	}
	for _, line := range lines {
		fields := order
		read(line, &fields, func(i int) bool { return i == rowItem || i == rowCount || i == rowSeat })
		rows = append(rows, rowOf(fields))
	}
	return rows
}

// entries returns the texts of an array's elements, or of a pattern's matches. Servers write an empty
// list as null or {}, or leave it out. But a reply that has other keys and not the list's may be an
// error with a 2xx status, so it counts as empty only if isChecked says that `ok` has ruled that out.
func (s *Session) entries(src *source, r *reading, isChecked bool) (entries []string, err error) {
	if src.kind == regexSource {
		for _, m := range src.regex.FindAllStringSubmatchIndex(r.body, maxRows+1) {
			entries = append(entries, firstGroup(r.body, m).text)
		}
		return entries, nil
	}
	if src.kind == jsonSource && r.reply.Status != http.StatusNoContent && !isJSON(r.body) {
		return nil, errors.New("the reply is not JSON")
	}
	got := s.find(src, r)
	if !got.exists {
		isEmpty := strings.Trim(r.body, "{} \t\r\n") == "" || src.name == ""
		if !isChecked && !isEmpty && !gjson.Get(r.body, src.firstKey).Exists() {
			return nil, fmt.Errorf("the reply has no %s; correct `rows`, or if that is how the shop writes an empty list, add `ok` to the step", src.text)
		}
		return nil, nil
	}
	if !looksLikeJSON(got.text) || !isJSON(got.text) {
		return nil, fmt.Errorf("%s is not an array", src.text)
	}
	list := gjson.Parse(got.text)
	onlyObjects := true
	list.ForEach(func(_, element gjson.Result) bool {
		entries = append(entries, element.Raw)
		onlyObjects = onlyObjects && element.IsObject()
		return len(entries) <= maxRows
	})
	if list.IsObject() && !onlyObjects { // an object of objects is a list by id
		return nil, fmt.Errorf("%s is an object, and not an array; name the array inside it", src.text)
	}
	return entries, nil
}

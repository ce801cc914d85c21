package apifile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"flashjudge/dataset"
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
// They must not be changed.
func (a *Admin) Orders(ctx context.Context, items []*Item) ([]Row, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if o := a.driver.Orders; o == nil || o.AsBuyer {
		return nil, a.errorAt(0, "the file has no list of all orders")
	}
	return a.readLists(ctx, a.session, items)
}

// OrdersOf is Orders for a list with `as: buyer`. A row that has no user gets the session's UserKey.
// To read several buyers' lists at once, use an Admin for each goroutine.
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
	if o.IsPaged {
		return a.readPages(ctx, s)
	}
	x, err := a.run(ctx, s, o.step, maxListSize)
	if err != nil {
		return nil, err
	}
	var rows []Row
	switch {
	case o.IsHTTP:
		return a.rowsOfReply(s, x)
	case x.table != nil:
		rows, err = rowsOfTable(x.table.Columns, x.table.Rows, func(c Cell) string { return c.Text })
	default:
		rows, err = rowsOfCSV(x.reply.Body)
	}
	if err != nil {
		return nil, a.failure(s, o.step, x, o.step.line, "%v", err)
	}
	return rows, nil
}

// parsedList is the rows of a reply whose body has that hash.
type parsedList struct {
	hash uint64
	rows []Row
}

var listSeed = maphash.MakeSeed()

// rowsOfReply returns the rows of an HTTP list that has no pages. An audit reads the list until it is
// the same twice, so the last one is not parsed again.
func (a *Admin) rowsOfReply(s *Session, x exchange) ([]Row, error) {
	o := a.driver.Orders
	hash := maphash.Bytes(listSeed, x.reply.Body)
	if hash == a.lastList.hash && !o.AsBuyer {
		return a.lastList.rows, nil
	}
	r := newReading(x.reply, o.step.host)
	entries, err := s.entries(o.rows, &r, o.hasOK)
	if err != nil {
		return nil, a.failure(s, o.step, x, o.rows.line, "%v", err)
	}
	rows := make([]Row, 0, len(entries))
	for _, entry := range entries {
		rows = append(rows, s.rowsOfEntry(entry, r)...)
		if len(rows) > maxRows {
			return nil, a.listTooLong()
		}
	}
	a.lastList = parsedList{hash, rows}
	return rows, nil
}

func (a *Admin) listTooLong() error {
	return a.errorAt(a.driver.Orders.step.line, "the list is over the limit of %d rows or %d MiB; ask only for the orders of {{item.id}}", maxRows, maxKeptBytes>>20)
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
	got := s.find(src, r)
	// A whole array shows that the list was not cut short, whatever follows it.
	if src.kind == jsonSource && r.reply.Status != http.StatusNoContent && !got.isJSON && !isJSON(r.body) {
		return nil, errors.New("the reply is not JSON")
	}
	if !got.exists {
		isEmpty := strings.Trim(r.body, "{} \t\r\n") == "" || src.name == ""
		if !isChecked && !isEmpty && !gjson.Get(r.body, src.firstKey).Exists() {
			return nil, fmt.Errorf("the reply has no %s; correct `rows`, or if that is how the shop writes an empty list, add `ok` to the step", src.text)
		}
		return nil, nil
	}
	if !looksLikeJSON(got.text) || !got.isJSON && !isJSON(got.text) {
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

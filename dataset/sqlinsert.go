package dataset

import (
	"bytes"
	"context"
	"encoding/hex"
)

// insert reads an INSERT or REPLACE statement, from after its first word.
func (d *dumpReader) insert(ctx context.Context) error {
	d.skipWords("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO")
	t, database := d.tableName()
	if t == nil {
		return nil
	}
	if from, filled := d.filled[t]; filled && from != database {
		return d.errorf("a second database has a table %s; dump only the sale's database", t.name)
	}
	d.filled[t] = database

	names := d.columns[t]
	if d.at('(') {
		names = d.columnList()
	} else if names == nil { // as after mysqldump --no-create-info
		names = t.columnNames()
	}
	l, err := t.layoutOf(names)
	if err != nil {
		return d.errorf("table %s %w", t.name, err)
	}
	if !d.skipWords("VALUES", "VALUE") {
		return d.expected("VALUES")
	}
	r := &row{layout: l}
	for more := true; more; more = d.skip(',') {
		if err := d.tuple(r); err != nil {
			return err
		}
		if err := d.builder.add(ctx, r); err != nil {
			return err
		}
	}
	if !d.at(';') {
		return d.expected("the ; that ends the INSERT")
	}
	return nil
}

// tuple reads one row's values.
func (d *dumpReader) tuple(r *row) error {
	r.line, r.cells = d.line, r.cells[:0]
	if !d.skip('(') {
		return d.expected("the ( that starts a row")
	}
	for more := true; more; more = d.skip(',') {
		if len(r.cells) == r.width {
			return d.errorf("a row of table %s has more values than its %d columns", r.table.name, r.width)
		}
		value := ""
		if r.wants(len(r.cells)) {
			value = d.literal()
		} else {
			d.skipItem()
		}
		r.cells = append(r.cells, value)
	}
	if !d.at(')') {
		return d.expected("the ) that ends a row")
	}
	if len(r.cells) < r.width {
		return d.errorf("a row of table %s has %d values for %d columns", r.table.name, len(r.cells), r.width)
	}
	d.next()
	return nil
}

// literal reads a string or a number. NULL, and whatever else is neither, reads as empty.
func (d *dumpReader) literal() string {
	if d.kind == word && d.text[0] == '_' || d.atWord("N") { // a character set, as in _binary 'text'
		d.next()
	}
	switch {
	case d.kind == quoted:
		return d.take()
	case d.skipWords("X"):
		return unhex(d.take())
	case d.kind == word && bytes.HasPrefix(d.text, []byte("0x")):
		return unhex(d.take()[2:])
	case d.skipWords("NULL", "DEFAULT"):
		return ""
	}
	number := ""
	if d.skip('-') {
		number = "-"
	}
	if d.kind != word || d.text[0] > '9' {
		return ""
	}
	if number += d.take(); d.skip('.') {
		number += "." + d.take()
	}
	return number
}

// take returns the token's text and moves on.
func (d *dumpReader) take() string {
	text := string(d.text)
	d.next()
	return text
}

func unhex(digits string) string {
	raw, err := hex.DecodeString(digits)
	if err != nil {
		return ""
	}
	return string(raw)
}

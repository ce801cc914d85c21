package dataset

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// dumpReader finds the rows of our tables in a dump. It runs nothing, and its errors quote nothing
// from the file.
type dumpReader struct {
	lexer
	path           string
	builder        *builder
	database       string              // from the last USE
	columns        map[*table][]string // from the last CREATE TABLE
	sourceDatabase map[*table]string   // the database that a table's rows came from
	locked         bool
}

var systemDatabases = []string{"mysql", "sys", "information_schema", "performance_schema"}

func isSystemDatabase(name string) bool {
	return slices.Contains(systemDatabases, strings.ToLower(name))
}

func (b *builder) readDump(ctx context.Context, path string, text *bufio.Reader) error {
	for _, o := range b.sources {
		o.name = path
	}
	d := &dumpReader{lexer: lexer{in: text}, path: path, builder: b, columns: map[*table][]string{}, sourceDatabase: map[*table]string{}}
	for d.next(); d.kind != endOfFile; d.next() {
		if err := d.statement(ctx); err != nil {
			return err
		}
		for d.kind != endOfFile && !d.at(';') {
			d.next()
		}
	}
	if d.locked || d.err != nil {
		return d.expected("UNLOCK TABLES")
	}
	return nil
}

func (d *dumpReader) errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", d.path, d.line, fmt.Errorf(format, args...))
}

func (d *dumpReader) expected(what string) error {
	switch {
	case d.err != nil:
		return fmt.Errorf("%s: %w", d.path, d.err)
	case d.kind == endOfFile:
		return d.errorf("the file ends before %s; it was cut short, or a quote is not closed", what)
	}
	return d.errorf("expected %s; only plain INSERT ... VALUES statements are read", what)
}

// statement reads the relevant start of a statement. The caller skips the rest.
func (d *dumpReader) statement(ctx context.Context) error {
	switch {
	case d.skipWords("INSERT", "REPLACE"):
		return d.insert(ctx)
	case d.skipWords("CREATE"):
		d.createTable()
	case d.skipWords("USE"):
		d.database = string(d.text)
	case d.atWord("LOCK", "UNLOCK"):
		d.locked = d.atWord("LOCK")
	case d.atWord("DELIMITER"):
		d.skipRoutines()
	case d.skipWords("UPDATE", "DELETE", "TRUNCATE", "DROP"):
		d.skipWords("LOW_PRIORITY", "QUICK", "IGNORE", "FROM", "TABLE", "IF", "EXISTS")
		t, database := d.tableName()
		if from, filled := d.sourceDatabase[t]; filled && from == database {
			return d.errorf("this statement changes the rows of table %s; load the file into MySQL and read it from there", t.name)
		}
	}
	return ctx.Err()
}

// skipRoutines skips to "DELIMITER ;". What lies between is triggers and procedures, whose INSERTs
// are not data.
func (d *dumpReader) skipRoutines() {
	more := d.restOfLine()
	done := strings.TrimSpace(string(d.text)) == ";"
	for more && !done {
		more = d.restOfLine()
		done = strings.EqualFold(strings.Join(strings.Fields(string(d.text)), " "), "DELIMITER ;")
	}
	d.kind = punctuation
	d.text = append(d.text[:0], ';')
}

// tableName reads [database.]table, and returns the table if it is one that the scenario reads.
func (d *dumpReader) tableName() (t *table, database string) {
	if d.kind != word && d.kind != quoted {
		return nil, ""
	}
	database, name := d.database, string(d.text)
	d.next()
	if d.skip('.') {
		database, name = name, string(d.text)
		d.next()
	}
	for _, t := range d.builder.tables {
		if strings.EqualFold(name, t.name) && !isSystemDatabase(database) {
			return t, database
		}
	}
	return nil, ""
}

func (d *dumpReader) createTable() {
	d.skipWords("OR", "REPLACE")
	if !d.skipWords("TABLE") {
		return
	}
	d.skipWords("IF", "NOT", "EXISTS")
	if t, _ := d.tableName(); t != nil && d.at('(') {
		d.columns[t] = d.columnList()
	}
}

// columnList reads a list in brackets, and returns the first word of each item that is not a key.
func (d *dumpReader) columnList() []string {
	var names []string
	for more := d.skip('('); more; more = d.skip(',') {
		if !d.atWord("PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "CONSTRAINT", "FOREIGN", "CHECK") {
			names = append(names, string(d.text))
		}
		d.skipItem()
	}
	d.skip(')')
	return names
}

// insert reads an INSERT or REPLACE statement, from after its first word.
func (d *dumpReader) insert(ctx context.Context) error {
	d.skipWords("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO")
	t, database := d.tableName()
	if t == nil {
		return nil
	}
	if from, filled := d.sourceDatabase[t]; filled && from != database {
		return d.errorf("a second database has a table %s; dump only the sale's database", t.name)
	}
	d.sourceDatabase[t] = database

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
	r.line = d.line
	r.cells = r.cells[:0]
	if !d.skip('(') {
		return d.expected("the ( that starts a row")
	}
	for more := true; more; more = d.skip(',') {
		if len(r.cells) == r.width {
			return d.errorf("a row of table %s has more values than its %d columns", r.table.name, r.width)
		}
		value := ""
		if slices.Contains(r.index, len(r.cells)) {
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

// literal reads a string or a number. It returns "" for NULL and for anything else.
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
	number += d.take()
	if d.skip('.') {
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

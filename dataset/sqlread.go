package dataset

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
)

// dumpReader finds the rows of our tables in a dump. It runs nothing, and its errors quote nothing
// from the file.
type dumpReader struct {
	lexer
	path     string
	builder  *builder
	database string              // from the last USE
	columns  map[*table][]string // from the last CREATE TABLE
	filled   map[*table]string   // the database that a table's rows came from
	locked   bool
}

var systemDatabases = []string{"mysql", "sys", "information_schema", "performance_schema"}

// IsSystemDatabase reports whether a database of that name belongs to the MySQL server itself.
func IsSystemDatabase(name string) bool {
	return slices.Contains(systemDatabases, strings.ToLower(name))
}

func (b *builder) readDump(ctx context.Context, path string, text *bufio.Reader) error {
	for _, o := range b.origins {
		o.name = path
	}
	d := &dumpReader{lexer: lexer{in: text}, path: path, builder: b, columns: map[*table][]string{}, filled: map[*table]string{}}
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

// statement reads as much of a statement as matters.
func (d *dumpReader) statement(ctx context.Context) error {
	switch {
	case d.skipWords("INSERT", "REPLACE"):
		return d.insert(ctx)
	case d.skipWords("CREATE"):
		d.create()
	case d.skipWords("USE"):
		d.database = string(d.text)
	case d.atWord("LOCK", "UNLOCK"):
		d.locked = d.atWord("LOCK")
	case d.atWord("DELIMITER"):
		d.skipRoutines()
	case d.skipWords("UPDATE", "DELETE", "TRUNCATE", "DROP"):
		d.skipWords("LOW_PRIORITY", "QUICK", "IGNORE", "FROM", "TABLE", "IF", "EXISTS")
		t, database := d.tableName()
		if from, filled := d.filled[t]; filled && from == database {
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
	d.kind, d.text = mark, append(d.text[:0], ';')
}

// tableName reads [database.]table, and returns the table if it is one that the scenario reads.
func (d *dumpReader) tableName() (t *table, database string) {
	if d.kind != word && d.kind != quoted {
		return nil, ""
	}
	database, name := d.database, string(d.text)
	if d.next(); d.skip('.') {
		database, name = name, string(d.text)
		d.next()
	}
	for _, t := range d.builder.tables {
		if strings.EqualFold(name, t.name) && !IsSystemDatabase(database) {
			return t, database
		}
	}
	return nil, ""
}

func (d *dumpReader) create() {
	if d.skipWords("OR", "REPLACE"); !d.skipWords("TABLE") {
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

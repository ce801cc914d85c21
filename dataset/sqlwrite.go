package dataset

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// statementSize keeps an INSERT well under the smallest default of max_allowed_packet, 1 MiB.
const statementSize = 256 << 10

var stringEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func (d *Dataset) writeDump(ctx context.Context, w io.Writer) error {
	if _, err := io.WriteString(w, "-- A flash-sale dataset. Loading it replaces its tables: mysql eleme < FILE\n"); err != nil {
		return err
	}
	emit := func(statements ...string) error {
		for _, s := range statements {
			if _, err := fmt.Fprintf(w, "%s;\n", s); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if err := emit(append([]string{"SET NAMES " + charset}, sessionSetup...)...); err != nil {
		return err
	}
	for _, t := range d.tables() {
		name := "`" + t.name + "`"
		// As in mysqldump's files, the lock also shows a reader whether the file was cut short.
		if err := emit("DROP TABLE IF EXISTS "+name, t.create(name), "LOCK TABLES "+name+" WRITE"); err != nil {
			return err
		}
		if err := d.inserts(t, name, func(s string) error { return emit(s) }); err != nil {
			return err
		}
		if err := emit("UNLOCK TABLES"); err != nil {
			return err
		}
	}
	return nil
}

// create returns the statement that makes the table under the given name.
func (t *table) create(name string) string {
	var s strings.Builder
	fmt.Fprintf(&s, "CREATE TABLE %s (\n", name)
	for _, c := range t.columns {
		kind := "int NOT NULL"
		if c.text {
			kind = fmt.Sprintf("varchar(%d) NOT NULL", maxTextLen)
		}
		if c.unique {
			kind += " UNIQUE"
		}
		fmt.Fprintf(&s, "  `%s` %s,\n", c.name, kind)
	}
	// A unique name takes up to 1,020 bytes, and the older row formats limit a key to 767.
	s.WriteString("  PRIMARY KEY (`id`)\n) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=" + charset)
	return s.String()
}

// inserts passes to emit the statements that fill the table of the given name.
func (d *Dataset) inserts(t *table, name string, emit func(statement string) error) error {
	head := fmt.Sprintf("INSERT INTO %s (`%s`) VALUES\n", name, strings.Join(t.columnNames(), "`, `"))
	var values []byte
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		statement := head + string(values[:len(values)-len(",\n")])
		values = values[:0]
		return emit(statement)
	}
	for cells := range t.rows(d) {
		before := byte('(')
		for i, cell := range cells {
			values, before = append(values, before), ','
			if t.columns[i].text {
				values = append(append(append(values, '\''), stringEscaper.Replace(cell)...), '\'')
			} else {
				values = append(values, cell...)
			}
		}
		if values = append(values, "),\n"...); len(values) >= statementSize {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

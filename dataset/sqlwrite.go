package dataset

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
)

// statementSize keeps an INSERT well under the smallest default of max_allowed_packet, 1 MiB.
const statementSize = 256 << 10

var stringEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func (d *Dataset) writeDump(ctx context.Context, w io.Writer) error {
	out := bufio.NewWriter(w) // Flush returns the first error of any write
	fmt.Fprint(out, "-- A flash-sale dataset. Loading it replaces its tables: mysql eleme < FILE\n")
	fmt.Fprintf(out, "SET NAMES %s;\n%s;\n", charset, strings.Join(sessionSetup, ";\n"))
	for _, t := range d.tables() {
		name := QuoteName(t.name)
		// As in mysqldump's files, a LOCK without its UNLOCK shows a reader that the file is truncated.
		fmt.Fprintf(out, "DROP TABLE IF EXISTS %s;\n%s;\nLOCK TABLES %s WRITE;\n", name, t.createStatement(name), name)
		for statement := range d.inserts(t, name) {
			if err := ctx.Err(); err != nil {
				return err
			}
			fmt.Fprintf(out, "%s;\n", statement)
		}
		fmt.Fprint(out, "UNLOCK TABLES;\n")
	}
	return out.Flush()
}

// createStatement returns the statement that makes the table under the given name.
func (t *table) createStatement(name string) string {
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

// inserts yields the statements that fill the table of the given name.
func (d *Dataset) inserts(t *table, name string) iter.Seq[string] {
	head := fmt.Sprintf("INSERT INTO %s (`%s`) VALUES\n", name, strings.Join(t.columnNames(), "`, `"))
	return func(yield func(string) bool) {
		var values []byte
		for cells := range t.rows(d) {
			if len(values) >= statementSize {
				if !yield(head + string(values)) {
					return
				}
				values = values[:0]
			}
			if len(values) > 0 {
				values = append(values, ",\n"...)
			}
			values = t.appendTuple(values, cells)
		}
		if len(values) > 0 {
			yield(head + string(values))
		}
	}
}

func (t *table) appendTuple(dst []byte, cells []string) []byte {
	separator := byte('(')
	for i, cell := range cells {
		dst = append(dst, separator)
		separator = ','
		if t.columns[i].text {
			dst = append(append(append(dst, '\''), stringEscaper.Replace(cell)...), '\'')
		} else {
			dst = append(dst, cell...)
		}
	}
	return append(dst, ')')
}

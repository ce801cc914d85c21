package dataset

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// MySQL's error numbers.
const (
	unknownDatabase = 1049
	unknownTable    = 1146
)

func isMySQLError(err error, number uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && e.Number == number
}

// QuoteName quotes the name of a database, table or column for a MySQL statement.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (b *builder) readMySQL(ctx context.Context, source string) error {
	db, err := OpenMySQL(ctx, source)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, t := range b.tables {
		b.sources[t].name = fmt.Sprintf("table %s of %s", t.name, Describe(source))
		if err := b.readTable(ctx, db, t); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) readTable(ctx context.Context, db *sql.DB, t *table) error {
	name := b.sources[t].name
	rows, err := db.QueryContext(ctx, fmt.Sprintf("SELECT * FROM %s LIMIT %d", QuoteName(t.name), t.maxRows+1))
	if isMySQLError(err, unknownTable) {
		return fmt.Errorf("there is no %s; `judge data --to` fills a database", name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer rows.Close()
	headings, err := rows.Columns()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	l, err := t.layoutOf(headings)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	raw := make([]sql.RawBytes, l.width)
	targets := make([]any, l.width)
	for i := range raw {
		targets[i] = &raw[i]
	}
	r := &row{layout: l, cells: make([]string, l.width)}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, at := range l.index {
			if at >= 0 {
				r.cells[at] = string(raw[at])
			}
		}
		if err := b.add(ctx, r); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// CreateMySQL is OpenMySQL, but makes the database if it does not exist. It refuses the server's
// own databases.
func CreateMySQL(ctx context.Context, dest string) (*sql.DB, error) {
	cfg, err := MySQLConfig(dest)
	if err != nil {
		return nil, err
	}
	if isSystemDatabase(cfg.DBName) {
		return nil, fmt.Errorf("%s is the server's own database; name another", describeMySQL(cfg))
	}
	// The text that we write is UTF-8, even if the URL names another character set.
	if err := cfg.Apply(mysql.Charset(charset, "")); err != nil {
		return nil, err
	}
	db, err := connectMySQL(ctx, cfg)
	if !isMySQLError(err, unknownDatabase) {
		return db, err
	}
	serverOnly := cfg.Clone()
	serverOnly.DBName = ""
	server, err := connectMySQL(ctx, serverOnly)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if _, err := server.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+QuoteName(cfg.DBName)); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", describeMySQL(cfg), err)
	}
	return connectMySQL(ctx, cfg)
}

// saveMySQL fills temporary tables and swaps them in with one statement, so that readers see the old
// dataset or the new one.
func (d *Dataset) saveMySQL(ctx context.Context, dest string, force bool) (err error) {
	db, err := CreateMySQL(ctx, dest)
	if err != nil {
		return err
	}
	defer db.Close()

	var newNames, renames, leftovers []string
	suffix := strings.ToLower(rand.Text()[:8])
	for _, t := range d.tables() {
		exists, err := checkReplaceable(ctx, db, t, force)
		if err != nil {
			return fmt.Errorf("%s: %w", Describe(dest), err)
		}
		newName, oldName := t.name+"_new_"+suffix, t.name+"_old_"+suffix
		if exists {
			renames = append(renames, QuoteName(t.name)+" TO "+oldName)
		}
		renames = append(renames, newName+" TO "+QuoteName(t.name))
		newNames = append(newNames, newName)
		leftovers = append(leftovers, newName, oldName)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute) // also after Ctrl-C
		defer cancel()
		_, dropErr := db.ExecContext(ctx, "DROP TABLE IF EXISTS "+strings.Join(leftovers, ", "))
		if err = errors.Join(err, dropErr); err != nil {
			err = fmt.Errorf("cannot write to %s: %w", Describe(dest), err)
		}
	}()
	for i, t := range d.tables() {
		if _, err := db.ExecContext(ctx, t.createStatement(newNames[i])); err != nil {
			return err
		}
		for statement := range d.inserts(t, newNames[i]) {
			if _, err := db.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
	}
	_, err = db.ExecContext(ctx, "RENAME TABLE "+strings.Join(renames, ", "))
	return err
}

// checkReplaceable reports whether the table exists. It fails if the table must not be replaced.
func checkReplaceable(ctx context.Context, db *sql.DB, t *table, force bool) (exists bool, err error) {
	var hasRows, referenced bool
	err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+QuoteName(t.name)+`),
		EXISTS (SELECT 1 FROM information_schema.REFERENTIAL_CONSTRAINTS
			WHERE UNIQUE_CONSTRAINT_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME = '`+t.name+`')`).Scan(&hasRows, &referenced)
	switch {
	case isMySQLError(err, unknownTable):
		return false, nil
	case err != nil:
		return false, err
	case hasRows && !force:
		return true, fmt.Errorf("table %s %w", t.name, ErrExists)
	case referenced:
		return true, fmt.Errorf("a foreign key refers to table %s, so it cannot be replaced; use another database", t.name)
	}
	return true, nil
}

package seat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"flashjudge/dataset"
	"flashjudge/reference"
)

// tableComment marks the tables that this server created. It never changes a table without it.
const tableComment = "judge seat sale"

// tables gives the columns of each table, by its name after the prefix.
var tables = []struct{ name, columns string }{
	{"seat_sale", `id TINYINT PRIMARY KEY, round BIGINT NOT NULL, data_hash VARCHAR(64) NOT NULL,
		signing_key BINARY(16) NOT NULL`},
	// An order is a buyer's rows, with place counting from 0. So the unique key allows each user one order.
	{"seat_slot", `id INT PRIMARY KEY, hold BIGINT NOT NULL DEFAULT 0,
		taken_until DATETIME(6) NOT NULL DEFAULT ` + sqlNever + `, buyer INT, place TINYINT, UNIQUE (buyer, place)`},
	{"seat_released", `hold BIGINT PRIMARY KEY`},
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9]`)

// saleRow is the row that all nodes of a sale share.
type saleRow struct {
	generationID int64 // random, and new after each reset; 0 before the first
	dataHash     string
	key          reference.Key
}

// database is the sale's tables in MySQL, which are the source of truth.
type database struct {
	db         *sql.DB
	venue      *venue
	prefix     string // of table names
	statements statements
}

func openDatabase(ctx context.Context, env *reference.Env, v *venue) (*database, error) {
	// A busy node is slow to read its replies, which keeps connections occupied, so it needs many. Four
	// nodes still fit MySQL's default limit of 151.
	const connections = 32
	db, err := dataset.OpenMySQL(ctx, env.MySQL)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	d := &database{db: db, venue: v, prefix: notInNames.ReplaceAllString(env.Prefix, "_")}
	d.statements = d.buildStatements()
	return d, nil
}

// sql puts the prefix on each table that a statement names as `@name`.
func (d *database) sql(text string) string { return strings.ReplaceAll(text, "`@", "`"+d.prefix) }

func (d *database) createTables(ctx context.Context) error {
	for _, t := range tables {
		create := "CREATE TABLE IF NOT EXISTS `@" + t.name + "` (" + t.columns + ") ENGINE=InnoDB COMMENT='" + tableComment + "'"
		if _, err := d.db.ExecContext(ctx, d.sql(create)); err != nil {
			return err
		}
		const find = "SELECT table_comment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
		var comment string
		if err := d.db.QueryRowContext(ctx, find, d.prefix+t.name).Scan(&comment); err != nil {
			return err
		}
		if comment != tableComment {
			return fmt.Errorf("the table %s%s was not created by this server; choose another --prefix", d.prefix, t.name)
		}
	}
	_, err := d.db.ExecContext(ctx, d.sql("INSERT IGNORE INTO `@seat_sale` VALUES (1, 0, '', '')"))
	return err
}

const selectSale = "SELECT round, data_hash, signing_key FROM `@seat_sale` WHERE id = 1"

func scanSale(row *sql.Row) (s saleRow, err error) {
	var key []byte
	err = row.Scan(&s.generationID, &s.dataHash, &key)
	copy(s.key[:], key)
	return s, err
}

func (d *database) readSale(ctx context.Context) (saleRow, error) {
	return scanSale(d.db.QueryRowContext(ctx, d.sql(selectSale)))
}

// join creates the sale if there is none, or if reset is set, and reports whether it replaced one. Nodes
// that start together are serialized by the lock on the sale's row.
func (d *database) join(ctx context.Context, dataHash string, reset bool) (replaced bool, err error) {
	if err := d.createTables(ctx); err != nil {
		return false, err
	}
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	s, err := scanSale(tx.QueryRowContext(ctx, d.sql(selectSale+" FOR UPDATE")))
	switch {
	case err != nil:
		return false, err
	case s.generationID != 0 && !reset && s.dataHash != dataHash:
		return false, errors.New("it holds a sale with a different dataset; correct --data, or start a new sale with --reset")
	case s.generationID != 0 && !reset:
		return false, nil
	case s.dataHash != dataHash:
		s.key = reference.NewKey() // invalidate old tokens, whose user ids belong to the old data
	}
	if err := d.resetSeats(ctx, tx); err != nil {
		return false, err
	}
	update := d.sql("UPDATE `@seat_sale` SET round = ?, data_hash = ?, signing_key = ? WHERE id = 1")
	if _, err := tx.ExecContext(ctx, update, rand.Int64()|1, dataHash, s.key[:]); err != nil {
		return false, err
	}
	return s.generationID != 0, tx.Commit()
}

// resetSeats puts every seat on sale.
func (d *database) resetSeats(ctx context.Context, tx *sql.Tx) error {
	const rowsPerInsert = 10_000 // far below max_allowed_packet
	texts := []string{"DELETE FROM `@seat_released`", "DELETE FROM `@seat_slot`"}
	for seats := range slices.Chunk(d.venue.seats, rowsPerInsert) {
		insert := []byte("INSERT INTO `@seat_slot` (id) VALUES ")
		for _, s := range seats {
			insert = append(reference.AppendInt(insert, "(", s.id), "),"...)
		}
		texts = append(texts, strings.TrimSuffix(string(insert), ","))
	}
	for _, text := range texts {
		if _, err := tx.ExecContext(ctx, d.sql(text)); err != nil {
			return err
		}
	}
	return nil
}

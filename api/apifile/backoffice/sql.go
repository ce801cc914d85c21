package backoffice

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"flashjudge/api/apifile"
	"flashjudge/dataset"
)

const (
	maxResultSize  = 512 << 20
	connectTimeout = 5 * time.Second
)

// open keeps to one connection, so that a step sees the session of the step before it, as last_insert_id() needs.
func open(address string) (*sql.DB, error) {
	var db *sql.DB
	if dataset.IsMySQL(address) {
		config, err := dataset.MySQLConfig(address)
		if err != nil {
			return nil, err
		}
		config.InterpolateParams = false // values go to the server apart from the SQL
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		db = sql.OpenDB(connector)
	} else {
		config, err := pgx.ParseConfig(address)
		if err != nil { // its text quotes the URL
			return nil, errors.New("the PostgreSQL URL has a bad port or option, or names a file that cannot be read")
		}
		if config.ConnectTimeout == 0 {
			config.ConnectTimeout = connectTimeout
		}
		db = stdlib.OpenDB(*config)
	}
	db.SetMaxOpenConns(1)
	return db, nil
}

// Query runs a step's statements in one transaction.
func (b backend) Query(ctx context.Context, query apifile.Query) (*apifile.Table, error) {
	db := b.databases[query.Database]
	if db == nil {
		var err error
		if db, err = open(query.Database); err != nil {
			return nil, err
		}
		b.databases[query.Database] = db
	}
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	table, err := transact(ctx, db, query)
	for errors.Is(err, errCastAdded) {
		table, err = transact(ctx, db, query)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("the database did not answer within the limit of %v", b.Timeout)
	}
	return table, err
}

// mysqlSetup overrides the server's defaults that would cut a list short or refuse it. The server's
// sql_mode stays, because the file's SQL was written for it.
const mysqlSetup = "SET SESSION sql_select_limit = 18446744073709551615, sql_big_selects = 1, completion_type = 'NO_CHAIN'"

func transact(ctx context.Context, db *sql.DB, query apifile.Query) (*apifile.Table, error) {
	options := &sql.TxOptions{ReadOnly: query.ReadOnly}
	if query.ReadOnly {
		options.Isolation = sql.LevelRepeatableRead // a dirty read would show orders that are then rolled back
	}
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the database: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // after Commit, it does nothing
	if dataset.IsMySQL(query.Database) {
		if _, err := tx.ExecContext(ctx, mysqlSetup); err != nil {
			return nil, err
		}
	}
	result := new(apifile.Table)
	for i, statement := range query.Statements {
		table, err := readTable(ctx, tx, statement, query.MaxRows)
		if err != nil {
			return nil, castToText(&query.Statements[i], err)
		}
		if len(table.Columns) > 0 {
			result = table
		}
	}
	return result, tx.Commit()
}

var (
	errCastAdded    = errors.New("a parameter was given a type")
	parameterNumber = regexp.MustCompile(`\$\d+`)
)

// castToText handles PostgreSQL's refusal of a parameter whose type it cannot infer, as in
// concat('a', $1). It makes that parameter text, and returns errCastAdded. Other errors pass through.
func castToText(statement *apifile.Statement, err error) error {
	const indeterminateDatatype = "42P18"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != indeterminateDatatype {
		return err
	}
	parameter := parameterNumber.FindString(failure.Message)
	if strings.Contains(statement.SQL, parameter+"::text") {
		return err
	}
	before := statement.SQL
	statement.SQL = parameterNumber.ReplaceAllStringFunc(before, func(found string) string {
		if found == parameter {
			return found + "::text"
		}
		return found
	})
	if statement.SQL == before {
		return err
	}
	return errCastAdded
}

var numberType = regexp.MustCompile(`^(UNSIGNED )?((TINY|SMALL|MEDIUM|BIG)?INT[248]?|DECIMAL|NUMERIC|FLOAT[48]?|DOUBLE)$`)

func readTable(ctx context.Context, tx *sql.Tx, statement apifile.Statement, maxRows int) (*apifile.Table, error) {
	ctx, cancel := context.WithCancel(ctx)
	rows, err := tx.QueryContext(ctx, statement.SQL, statement.Args...)
	if err != nil {
		cancel()
		return nil, err
	}
	defer rows.Close()
	defer cancel() // first, or Close would read to the end of a result that is over a limit
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	table := new(apifile.Table)
	texts := make([]sql.NullString, len(columns))
	targets := make([]any, len(columns))
	isNumber := make([]bool, len(columns))
	for i, column := range columns {
		table.Columns = append(table.Columns, column.Name())
		targets[i] = &texts[i]
		isNumber[i] = numberType.MatchString(column.DatabaseTypeName())
	}
	const cellSize = 24
	for size := 0; rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]apifile.Cell, len(columns))
		for i, text := range texts {
			row[i] = apifile.Cell{Text: text.String, IsSet: text.Valid, IsNumber: isNumber[i]}
			size += cellSize + len(text.String)
		}
		if len(table.Rows) == maxRows || size > maxResultSize {
			return nil, fmt.Errorf("the result is over the limit of %d rows or %d MiB; select fewer", maxRows, maxResultSize>>20)
		}
		table.Rows = append(table.Rows, row)
	}
	for rows.NextResultSet() { // a stored procedure ends with an empty one
		continue
	}
	return table, rows.Err()
}

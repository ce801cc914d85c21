package dataset

import (
	"context"
	"database/sql/driver"
	"errors"
)

// charset is the character set of connections, dumps and tables.
const charset = "utf8mb4"

// sessionSetup overrides each server default that could change the result of our statements.
var sessionSetup = []string{
	// A statement outside a transaction commits, and COMMIT does not start another transaction.
	"SET SESSION autocommit = 1, completion_type = 'NO_CHAIN', " +
		// Backslashes escape, and a wrong value, a duplicate or a missing InnoDB is an error.
		"sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', unique_checks = 1, " +
		// A statement may read or delete a whole table.
		"sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0",
	// This is not set as a variable, because MySQL and MariaDB give the variable different names.
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
}

// sessionConnector runs sessionSetup on each new connection of a pool.
type sessionConnector struct{ driver.Connector }

func (c sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range sessionSetup {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

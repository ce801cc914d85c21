package dataset

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	// mysqlKeyword stands for the database that the DB_* variables name.
	mysqlKeyword   = "mysql"
	connectTimeout = 5 * time.Second
	// MySQLVariable can hold a URL that replaces the DB_* variables, which cannot carry options.
	MySQLVariable = "JUDGE_MYSQL_URL"
)

// IsMySQL reports whether source is a mysql:// URL or the word mysql.
func IsMySQL(source string) bool {
	return source == mysqlKeyword || strings.HasPrefix(strings.ToLower(source), "mysql://")
}

// MySQLConfig returns the driver's settings for a mysql:// URL, or for the word mysql, which stands
// for DB_HOST, DB_PORT, DB_NAME, DB_USER and DB_PASS. Its errors never quote the URL.
func MySQLConfig(source string) (*mysql.Config, error) {
	u, err := mysqlURL(source)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "3306"))
	cfg, err := parseOptions(address, u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL has a bad option: %w", err)
	}
	cfg.User = cmp.Or(u.User.Username(), "root")
	cfg.Passwd, _ = u.User.Password()
	cfg.DBName = cmp.Or(strings.Trim(u.Path, "/"), "eleme")
	cfg.Timeout = cmp.Or(cfg.Timeout, connectTimeout)
	cfg.InterpolateParams = true // one round trip per statement instead of three
	cfg.Logger = &mysql.NopLogger{}
	return cfg, nil
}

// parseOptions returns the settings that a URL's query asks for.
func parseOptions(address, query string) (*mysql.Config, error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("options are NAME=VALUE, percent-encoded and joined by &")
	}
	forDriver := url.Values{}
	for name, values := range options {
		switch {
		case len(values) > 1:
			return nil, fmt.Errorf("%q is given more than once", name)
		case name == "strict": // the driver has removed it, and panics
			return nil, unknownOption(name)
		case name != sslModeOption && name != sslCAOption:
			forDriver[name] = values
		}
	}
	if !options.Has("charset") && !options.Has("collation") {
		forDriver.Set("charset", charset) // a server may ignore the one in the handshake
	}
	cfg, err := mysql.ParseDSN("tcp(" + address + ")/?" + forDriver.Encode())
	if err != nil {
		return nil, err
	}
	// The driver would log in, and then send the options that it does not know in a SET statement.
	if len(cfg.Params) > 0 {
		return nil, unknownOption(slices.Sorted(maps.Keys(cfg.Params))[0])
	}
	return cfg, applySSLMode(cfg, options)
}

func unknownOption(name string) error {
	return fmt.Errorf("unknown option %q; use ssl-mode, ssl-ca or a parameter of go-sql-driver/mysql, such as timeout", name)
}

func mysqlURL(source string) (*url.URL, error) {
	if source == mysqlKeyword {
		source = cmp.Or(os.Getenv(MySQLVariable), source)
	}
	if source == mysqlKeyword {
		password, set := os.LookupEnv("DB_PASS")
		if !set {
			password = "toor"
		}
		return &url.URL{
			User: url.UserPassword(os.Getenv("DB_USER"), password),
			Host: net.JoinHostPort(os.Getenv("DB_HOST"), os.Getenv("DB_PORT")),
			Path: os.Getenv("DB_NAME"),
		}, nil
	}
	u, err := url.Parse(source)
	// An @ after the host means that part of a password was taken for the host or the path.
	if err != nil || !IsMySQL(source) || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("the MySQL URL is malformed: write mysql://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with any / ? # or % in the password percent-encoded")
	}
	return u, nil
}

// OpenMySQL connects to a mysql:// URL or the word mysql, and checks that the server answers.
// Its connections use autocommit and REPEATABLE READ, whatever the server's defaults.
func OpenMySQL(ctx context.Context, source string) (*sql.DB, error) {
	cfg, err := MySQLConfig(source)
	if err != nil {
		return nil, err
	}
	return connectMySQL(ctx, cfg)
}

func connectMySQL(ctx context.Context, cfg *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", describeMySQL(cfg), err)
	}
	db := sql.OpenDB(sessionConnector{connector})
	// The driver's timeout covers only the dial, not a port that accepts and then sends nothing.
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(cfg.Timeout, connectTimeout))
	defer cancel()
	if err := db.PingContext(ctx); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w", describeMySQL(cfg), err)
	}
	return db, nil
}

// describeMySQL names a database for messages, without the password.
func describeMySQL(cfg *mysql.Config) string {
	return fmt.Sprintf("mysql://%s@%s/%s", cfg.User, cfg.Addr, cfg.DBName)
}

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

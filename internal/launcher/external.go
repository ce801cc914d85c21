package launcher

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"flashjudge/dataset"
	"flashjudge/internal/redisurl"
)

// ErrNotEmpty is wrapped by Start's error when the user's store holds data and Reset is not set.
var ErrNotEmpty = errors.New("is not empty")

// prepareExternalStores makes sure that the user's own stores are empty. It checks both before it
// resets either, so that a mistake in one URL deletes nothing.
func prepareExternalStores(ctx context.Context, spec Spec) (err error) {
	var redis rueidis.Client
	if spec.RedisURL != "" {
		if redis, err = checkRedis(ctx, spec); err != nil {
			return err
		}
		defer redis.Close()
	}
	if spec.MySQLURL != "" {
		if err := emptyMySQL(ctx, spec); err != nil {
			return err
		}
	}
	if redis != nil && spec.Reset {
		if err := redis.Do(ctx, redis.B().Flushdb().Build()).Error(); err != nil {
			return fmt.Errorf("cannot reset Redis: %w", err)
		}
	}
	return nil
}

// usedDatabase matches a line of INFO keyspace, which lists only the databases that have keys.
var usedDatabase = regexp.MustCompile(`(?m)^db(\d+):`)

// checkRedis connects to the user's Redis, and fails if a run could destroy keys without permission.
func checkRedis(ctx context.Context, spec Spec) (rueidis.Client, error) {
	options, err := redisurl.Parse(spec.RedisURL)
	if err != nil {
		return nil, err
	}
	if spec.App != "" && (options.Password != "" || options.SelectDB != 0 || options.TLSConfig != nil) {
		return nil, errors.New("an app gets only REDIS_HOST and REDIS_PORT, so its Redis can have no password, database number or TLS")
	}
	name := "the Redis at " + options.InitAddress[0]
	client, err := rueidis.NewClient(options)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", name, err)
	}
	keyspace, err := client.Do(ctx, client.B().Info().Section("keyspace").Build()).ToString()
	for _, match := range usedDatabase.FindAllStringSubmatch(keyspace, -1) {
		ours := match[1] == strconv.Itoa(options.SelectDB)
		switch {
		case ours && !spec.Reset:
			err = ErrNotEmpty
		case !ours && spec.App != "":
			err = fmt.Errorf("has keys in database %s, and apps often flush every database; give another Redis", match[1])
		}
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return client, nil
}

// emptyMySQL drops the tables of the user's database. Without spec.Reset, it fails if there are any.
func emptyMySQL(ctx context.Context, spec Spec) error {
	db, err := dataset.CreateMySQL(ctx, spec.MySQLURL)
	if err != nil {
		return err
	}
	defer db.Close()
	name := dataset.Describe(spec.MySQLURL)
	tables, err := listTables(ctx, db)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case len(tables) == 0:
		return nil
	case !spec.Reset:
		return fmt.Errorf("%s %w", name, ErrNotEmpty)
	}
	// The tables may refer to each other in any order. With one connection, both statements share a session.
	db.SetMaxOpenConns(1)
	for _, statement := range []string{"SET SESSION foreign_key_checks = 0", "DROP TABLE " + strings.Join(tables, ", ")} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("cannot reset %s: %w", name, err)
		}
	}
	return nil
}

func listTables(ctx context.Context, db *sql.DB) ([]string, error) {
	rows, err := db.QueryContext(ctx, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE <> 'VIEW'")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var tables []string
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		tables = append(tables, dataset.QuoteName(name))
	}
	return tables, rows.Err()
}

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

// ErrNotEmpty is in the chain of Start's error when a given store holds data and Reset is not set.
var ErrNotEmpty = errors.New("is not empty")

// claimGivenStores makes sure that the user's own stores are empty. It looks at both before it
// resets either, so that a mistake in one URL deletes nothing.
func claimGivenStores(ctx context.Context, spec Spec) error {
	var resets []func() error
	if spec.RedisURL != "" {
		client, err := claimRedis(ctx, spec)
		if err != nil {
			return err
		}
		defer client.Close()
		resets = append(resets, func() error { return client.Do(ctx, client.B().Flushdb().Build()).Error() })
	}
	if spec.MySQLURL != "" {
		db, err := dataset.CreateMySQL(ctx, spec.MySQLURL)
		if err != nil {
			return err
		}
		defer db.Close()
		tables, err := listTables(ctx, db)
		if err != nil {
			return fmt.Errorf("%s: %w", dataset.Describe(spec.MySQLURL), err)
		}
		if len(tables) > 0 && !spec.Reset {
			return fmt.Errorf("%s %w", dataset.Describe(spec.MySQLURL), ErrNotEmpty)
		}
		resets = append(resets, func() error { return dropTables(ctx, db, tables) })
	}
	if !spec.Reset {
		return nil
	}
	for _, reset := range resets {
		if err := reset(); err != nil {
			return fmt.Errorf("cannot reset a store: %w", err)
		}
	}
	return nil
}

// usedDatabase matches a line of INFO keyspace, which lists only the databases that have keys.
var usedDatabase = regexp.MustCompile(`(?m)^db(\d+):`)

func claimRedis(ctx context.Context, spec Spec) (rueidis.Client, error) {
	options, err := redisurl.Parse(spec.RedisURL)
	if err != nil {
		return nil, err
	}
	if spec.App != "" && (options.Password != "" || options.SelectDB != 0 || options.TLSConfig != nil) {
		return nil, errors.New("an entry is told only REDIS_HOST and REDIS_PORT, so its Redis can have no password, database number or TLS")
	}
	name := "the Redis at " + options.InitAddress[0]
	client, err := rueidis.NewClient(options)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", name, err)
	}
	keyspace, err := client.Do(ctx, client.B().Info().Section("keyspace").Build()).ToString()
	for _, match := range usedDatabase.FindAllStringSubmatch(keyspace, -1) {
		switch ours := match[1] == strconv.Itoa(options.SelectDB); {
		case ours && !spec.Reset:
			err = ErrNotEmpty
		case !ours && spec.App != "":
			err = fmt.Errorf("has keys in database %s, and entries often flush every database; give another Redis", match[1])
		}
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return client, nil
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

func dropTables(ctx context.Context, db *sql.DB, tables []string) error {
	if len(tables) == 0 {
		return nil
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The tables may refer to each other in any order.
	if _, err := conn.ExecContext(ctx, "SET SESSION foreign_key_checks = 0"); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "DROP TABLE "+strings.Join(tables, ", "))
	return err
}

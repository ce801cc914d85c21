// Package testenv gives tests the real programs that they need. Where one is missing, the test is
// skipped and says so; if the variable CI is set, it fails.
package testenv

import (
	"context"
	"errors"
	"os"
	"testing"

	"flashjudge/internal/launcher"
)

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := launcher.FindProgram(name)
	require(t, err)
	return path
}

// Redis starts an empty Redis, with any extra arguments. It runs until the test ends.
func Redis(t testing.TB, args ...string) *launcher.Server {
	t.Helper()
	return serve(t, launcher.StartRedis, args)
}

// MariaDB starts a MariaDB with an empty database, with any extra arguments. It runs until the test ends.
func MariaDB(t testing.TB, args ...string) *launcher.Server {
	t.Helper()
	return serve(t, launcher.StartMariaDB, args)
}

// PostgreSQL starts a PostgreSQL with an empty database, with any extra arguments. It runs until the test ends.
func PostgreSQL(t testing.TB, args ...string) *launcher.Server {
	t.Helper()
	return serve(t, launcher.StartPostgreSQL, args)
}

// UnusualMariaDBDefaults are arguments for MariaDB. Each breaks a client that relies on the usual
// default of that setting.
var UnusualMariaDBDefaults = []string{
	"--autocommit=0",
	"--completion-type=CHAIN",
	"--transaction-isolation=READ-UNCOMMITTED",
	"--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL",
	"--sql-safe-updates=1",
	"--max-join-size=10",
	"--default-storage-engine=MyISAM",
	"--innodb-default-row-format=COMPACT",
	"--character-set-server=latin1",
	"--skip-character-set-client-handshake",
}

type starter func(context.Context, launcher.ServerOptions) (*launcher.Server, error)

func serve(t testing.TB, start starter, args []string) *launcher.Server {
	t.Helper()
	server, err := start(t.Context(), launcher.ServerOptions{Args: args})
	require(t, err)
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, launcher.ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

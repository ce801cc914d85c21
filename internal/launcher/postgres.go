package launcher

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// StartPostgreSQL starts a PostgreSQL with the account postgres / toor and an empty database, postgres.
func StartPostgreSQL(ctx context.Context, opts ServerOptions) (*Server, error) {
	server, err := FindProgram("postgres")
	if err != nil {
		return nil, err
	}
	installer, err := FindProgram("initdb")
	if err != nil {
		return nil, err
	}
	return startServer(ctx, "PostgreSQL", opts, func(s *Server, port string) error {
		data, password := filepath.Join(s.program.temp, "data"), filepath.Join(s.program.temp, "password")
		if err := os.WriteFile(password, []byte("toor"), 0o600); err != nil {
			return err
		}
		prefix, err := withoutRoot(s.program.temp, password)
		if err != nil {
			return err
		}
		s.URL = "postgres://postgres:toor@" + s.Addr + "/postgres"
		s.readyLine = "ready to accept connections"
		s.program.argv = slices.Concat(prefix, []string{
			server, "-D", data, "-h", loopback, "-p", port,
			"--unix-socket-directories=", "--fsync=off",
			"--dynamic-shared-memory-type=mmap", // in the data folder, so that Kill leaves none behind
		})
		return s.install(ctx, slices.Concat(prefix, []string{
			installer, "--pgdata=" + data, "--username=postgres", "--pwfile=" + password, "--auth=scram-sha-256",
			"--encoding=UTF8", "--no-locale", "--no-sync",
		}))
	})
}

// withoutRoot returns what to put before a command that refuses to run as root, and gives the files
// to the user that it will run as.
func withoutRoot(files ...string) (prefix []string, err error) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil, nil
	}
	setpriv, err := FindProgram("setpriv")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := os.Chown(file, nobody, nobody); err != nil {
			return nil, err
		}
	}
	id := strconv.Itoa(nobody)
	return []string{setpriv, "--reuid=" + id, "--regid=" + id, "--clear-groups"}, nil
}

package launcher

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// mariaDBSetup creates the account and database that apps expect. The server listens only on loopback
// and resolves no names, so root's accounts for other hosts cannot be used.
const mariaDBSetup = `ALTER USER 'root'@'localhost' IDENTIFIED BY 'toor';
ALTER USER 'root'@'127.0.0.1' IDENTIFIED BY 'toor';
CREATE DATABASE IF NOT EXISTS eleme;
`

// StartMariaDB starts a MariaDB with the account root / toor and an empty database, eleme. What it
// has committed survives Kill, though not a power cut.
func StartMariaDB(ctx context.Context, opts ServerOptions) (*Server, error) {
	server, err := FindProgram("mariadbd")
	if err != nil {
		return nil, err
	}
	installer, err := FindProgram("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	return startServer(ctx, "MariaDB", opts, func(s *Server, port string) error {
		temp := s.program.temp
		common := []string{
			"--no-defaults", // must come first
			"--datadir=" + filepath.Join(temp, "data"),
			"--skip-name-resolve",
			"--innodb-log-file-size=32M",
			"--innodb-flush-log-at-trx-commit=2",
		}
		if os.Geteuid() == 0 {
			common = append(common, "--user=root")
		}
		// Servers that share a temporary folder delete each other's tables as they start.
		s.program.env = []string{"TMPDIR=" + temp}
		s.URL = "mysql://root:toor@" + s.Addr + "/eleme"
		s.readyLine = "ready for connections"
		s.program.argv = slices.Concat([]string{server}, common, []string{
			"--bind-address=" + loopback,
			"--port=" + port,
			"--socket=mysql.sock", // in the data folder; a full path could be too long for a socket
			"--init-file=" + filepath.Join(temp, "setup.sql"),
			"--secure-file-priv=" + temp,
			"--character-set-server=utf8mb4",
			"--max-connections=2000",
		})
		if err := os.WriteFile(filepath.Join(temp, "setup.sql"), []byte(mariaDBSetup), 0o600); err != nil {
			return err
		}
		return s.install(ctx, slices.Concat([]string{installer}, common,
			[]string{"--skip-test-db", "--auth-root-authentication-method=normal"}))
	})
}

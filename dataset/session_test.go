package dataset_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/internal/testenv"
)

func TestServerDefaultsDoNotMatter(t *testing.T) {
	t.Parallel()
	server := testenv.MariaDB(t, testenv.UnusualMariaDBDefaults...)
	want := withSpecialCharacters("food")

	t.Run("save and load", func(t *testing.T) {
		url := server.URL + "_saved"
		must(t, want.Save(t.Context(), url, false))
		expectDataset(t, url, "food", want)
	})

	t.Run("dump", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "dump.sql")
		must(t, want.Save(t.Context(), file, false))
		dump, err := os.Open(file)
		must(t, err)
		defer dump.Close()
		host, port, _ := strings.Cut(server.Addr, ":")
		client := exec.Command(testenv.Program(t, "mariadb"), "--no-defaults", "-h", host, "-P", port, "-uroot", "-ptoor", "eleme")
		client.Stdin = dump
		if out, err := client.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		expectDataset(t, server.URL, "food", want)
	})

	t.Run("every connection of a pool", func(t *testing.T) {
		db, err := dataset.OpenMySQL(t.Context(), server.URL)
		must(t, err)
		defer db.Close()
		for range 2 {
			conn, err := db.Conn(t.Context())
			must(t, err)
			defer conn.Close()
			const query = "SELECT CONCAT_WS(' ', @@autocommit + 0, @@unique_checks + 0, @@tx_isolation, @@character_set_results)"
			var got string
			must(t, conn.QueryRowContext(t.Context(), query).Scan(&got))
			if want := "1 1 REPEATABLE-READ utf8mb4"; got != want {
				t.Errorf("the session has %q, want %q", got, want)
			}
		}
	})

	t.Run("a server without TLS", func(t *testing.T) {
		expectConnection(t, server.URL+"?ssl-mode=PREFERRED", plaintext)
		expectConnection(t, server.URL+"?ssl-mode=REQUIRED", "does not support TLS")
		expectConnection(t, server.URL+"?ssl-mode=REQUIRED&allowFallbackToPlaintext=true", "does not support TLS")
	})
}

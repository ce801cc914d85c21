package dataset_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectDataset(t *testing.T, source, scenario string, want *dataset.Dataset) {
	t.Helper()
	if got, err := dataset.Open(t.Context(), source, scenario); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s does not hold the dataset: %v", source, err)
	}
}

func withSpecialCharacters(scenario string) *dataset.Dataset {
	d := dataset.Generate(dataset.Spec{Scenario: scenario, Users: 30, Seats: 1200})
	d.Users[1].Name, d.Users[1].Password = `O'Neil "李" 😀`, `\'); DROP TABLE food; -- \_%\`
	return d
}

func TestWithMariaDB(t *testing.T) {
	// With this mode, a writer that trusted the server's defaults would double every backslash.
	server := testenv.MariaDB(t, "--sql-mode=NO_BACKSLASH_ESCAPES")
	host, port, _ := net.SplitHostPort(server.Addr)
	urlOf := func(database string) string { return strings.TrimSuffix(server.URL, "eleme") + database }
	client := func(t *testing.T, program string, args ...string) {
		t.Helper()
		args = append([]string{"--no-defaults", "-h", host, "-P", port, "-uroot", "-ptoor", "--default-character-set=utf8mb4"}, args...)
		if out, err := exec.Command(testenv.Program(t, program), args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", program, err, out)
		}
	}

	t.Run("mariadb loads our dump, and we read the output of mariadb-dump", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "dump.sql")
		d := withSpecialCharacters("food")
		must(t, d.Save(t.Context(), file, false))
		client(t, "mariadb", "eleme", "-e", "source "+file)
		expectDataset(t, server.URL, "food", d)

		must(t, os.WriteFile(file, []byte(`ALTER TABLE food ADD picture blob DEFAULT 0x00275c3bff FIRST;
			DELIMITER //
			CREATE TRIGGER t AFTER DELETE ON user FOR EACH ROW BEGIN DO 1; INSERT INTO food VALUES ('',7,7,7); END//
			CREATE PROCEDURE p() BEGIN DO 1; INSERT INTO food VALUES ('',8,8,8); END//`), 0o600))
		client(t, "mariadb", "eleme", "-e", "source "+file)
		for _, options := range []string{
			"eleme", "--compact eleme", "--skip-extended-insert --complete-insert eleme", "--hex-blob --routines --events eleme",
			"--all-databases", "--add-drop-database --databases eleme", "--single-transaction --no-autocommit --replace eleme",
			"--insert-ignore --skip-quote-names --skip-opt eleme", "--compatible=ansi eleme", "--no-create-info --complete-insert eleme",
		} {
			client(t, "mariadb-dump", append(strings.Fields(options), "--result-file="+file)...)
			t.Log(options)
			expectDataset(t, file, "food", d)
		}
	})

	t.Run("saving replaces data only when forced, and never partly", func(t *testing.T) {
		url, first := urlOf("new`one"), withSpecialCharacters("seat")
		must(t, first.Save(t.Context(), url, false))
		second := dataset.Generate(dataset.Spec{Scenario: "seat", Users: 9000, Seats: 5, Seed: 1})
		if err := second.Save(t.Context(), url, false); !errors.Is(err, dataset.ErrExists) {
			t.Errorf("got %v, want ErrExists", err)
		}
		broken := withSpecialCharacters("seat")
		broken.Users, broken.Areas[1].Seats[0].ID = broken.Users[:3], 1
		if broken.Save(t.Context(), url, true) == nil {
			t.Error("two seats with one id were saved")
		}
		expectDataset(t, url, "seat", first)
		must(t, second.Save(t.Context(), url, true))

		for name, value := range map[string]string{"DB_HOST": host, "DB_PORT": port, "DB_NAME": "new`one", "DB_USER": "root", "DB_PASS": "toor"} {
			t.Setenv(name, value)
		}
		expectDataset(t, "mysql", "seat", second)
		db, err := dataset.OpenMySQL(t.Context(), "mysql")
		must(t, err)
		defer db.Close()
		var tables string
		must(t, db.QueryRow("SELECT GROUP_CONCAT(TABLE_NAME ORDER BY 1) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()").Scan(&tables))
		if tables != "seat,user" {
			t.Errorf("the tables are %s", tables)
		}
		_, err = db.Exec("CREATE TABLE theirs (owner int, FOREIGN KEY (owner) REFERENCES user (id))")
		must(t, err)
		if err := first.Save(t.Context(), url, true); err == nil || !strings.Contains(err.Error(), "foreign key") {
			t.Errorf("replacing a table that another refers to gave %v", err)
		}
	})

	t.Run("errors name the cause and no password", func(t *testing.T) {
		client(t, "mariadb", "-e", "CREATE DATABASE bare")
		for url, want := range map[string]string{
			strings.Replace(server.URL, "toor", "toor2", 1): "Access denied",
			urlOf("absent"): "Unknown database",
			urlOf("bare"):   "there is no table user",
		} {
			if _, err := dataset.Open(t.Context(), url, "food"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "toor") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

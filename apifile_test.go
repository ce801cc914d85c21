package flashjudge

import (
	"cmp"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/internal/sales"
	"flashjudge/internal/testenv"
	"flashjudge/reference"
	"flashjudge/report"
)

// serveHandler returns the URL of a server that runs until the test ends.
func serveHandler(t *testing.T, handler http.Handler) string {
	t.Helper()
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// writeAPIFile returns the path of an API file in a new folder.
func writeAPIFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// exampleShop returns a Config for the example shop on a store, with the text of an API file.
func exampleShop(t *testing.T, store server.Store, text string) Config {
	t.Helper()
	return Config{API: writeAPIFile(t, text), Targets: []string{serveHandler(t, server.New(store).Handler())}}
}

// foodShop returns a Config for the reference's food sale, with the text of an API file.
func foodShop(t *testing.T, text string, faults ...string) Config {
	t.Helper()
	data := dataset.Generate(smallShop)
	dir := filepath.Join(t.TempDir(), "data")
	if err := data.Save(t.Context(), dir, false); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "food.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cluster, err := sales.All[0].Reference.Start(t.Context(), reference.Options{Data: data, Faults: faults}, 3)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return Config{API: path, Targets: cluster.URLs}
}

// runFile makes a run with few buyers and a short wait for the lists.
func runFile(t *testing.T, c Config) outcome {
	t.Helper()
	c.Concurrency = cmp.Or(c.Concurrency, 100)
	c.Timeout = 10 * time.Second
	c.Settle = cmp.Or(c.Settle, new(2*time.Second))
	c.Wait = new(time.Second)
	r, err := Run(t.Context(), c)
	return outcomeOf(t, r, err)
}

func (o outcome) fired(rule string) bool {
	return o.Report != nil && slices.ContainsFunc(o.Findings, func(f report.Finding) bool { return f.Rule == rule })
}

func TestTheFoodAPIAsAFileCatchesTheReferencesFaults(t *testing.T) {
	t.Run("no fault", func(t *testing.T) {
		t.Parallel()
		o := runFile(t, foodShop(t, examples.FoodFile))
		o.want(t, report.ExitPassed, "food.yaml")
		if len(o.Findings) > 0 {
			t.Errorf("the reference got findings:\n%s", o.output)
		}
	})
	for fault, rule := range map[string]string{
		"oversell": "oversold", "double-order": "over-limit", "lost-order": "lost-order", "phantom-order": "phantom-order",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			var o outcome
			for range 3 { // a race can be lost on a busy machine
				o = runFile(t, foodShop(t, examples.FoodFile, fault))
				if o.fired(rule) {
					return
				}
			}
			t.Errorf("%s did not fire:\n%s", rule, o.output)
		})
	}
}

func TestAReportCountsPendingRepliesApartFromErrors(t *testing.T) {
	t.Parallel()
	c, _ := shopMode(t, "queued")
	o := runFile(t, c)
	o.want(t, report.ExitPassed, "Pending at buy-2")
	if step := o.Step("buy-2"); step.Pending != step.Requests || step.ErrorCount()+step.RefusalCount() > 0 {
		t.Errorf("the queued step has %+v", step.Counts)
	}
}

// sqlStore also writes each order to a table, unless it is to be lost.
type sqlStore struct {
	server.Store
	t      *testing.T
	db     *sql.DB
	insert string
	loses  func(server.Order) bool
}

func (s sqlStore) AddOrder(order server.Order) {
	s.Store.AddOrder(order)
	if s.loses(order) {
		return
	}
	if _, err := s.db.Exec(s.insert, order.ID, order.User, order.Item, order.Count); err != nil {
		s.t.Error(err)
	}
}

func TestTheAuditReadsRealDatabases(t *testing.T) {
	const section = `orders:
  database: ${SHOP_DB}
  sql: select id, buyer as user, sku as item, qty as count from orders
  user_key: "{{user.name}}"
`
	// The table has no states, so the file has no cancel.
	before, _, _ := strings.Cut(strings.NewReplacer("count: 2000", "count: 800", "\ncancel:", "\nx-cancel:").Replace(examples.ShopFile), "orders:  #")
	for _, database := range []struct {
		name, driver, placeholders string
		start                      func(t *testing.T) (url, source string)
	}{
		{"MariaDB", "mysql", "?, ?, ?, ?", func(t *testing.T) (string, string) {
			url := testenv.MariaDB(t).URL
			config, err := dataset.MySQLConfig(url)
			if err != nil {
				t.Fatal(err)
			}
			return url, config.FormatDSN()
		}},
		{"PostgreSQL", "pgx", "$1, $2, $3, $4", func(t *testing.T) (string, string) {
			url := testenv.PostgreSQL(t).URL
			return url, url
		}},
	} {
		t.Run(database.name, func(t *testing.T) {
			url, source := database.start(t)
			t.Setenv("SHOP_DB", url)
			db, err := sql.Open(database.driver, source)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			db.SetMaxOpenConns(8)
			db.SetMaxIdleConns(8)
			if _, err := db.Exec("create table orders (id bigint, buyer text, sku text, qty int)"); err != nil {
				t.Fatal(err)
			}
			// The second run finds the first one's orders in the table.
			store := sqlStore{server.NewMemory(), t, db, fmt.Sprintf("insert into orders values (%s)", database.placeholders), func(server.Order) bool { return false }}
			o := runFile(t, exampleShop(t, store, before+section))
			if o.code != report.ExitPassed || len(o.Findings) > 0 || o.Rush.Orders == 0 {
				t.Fatalf("the correct shop got:\n%s", o.output)
			}
			store.loses = func(order server.Order) bool { return order.ID%50 == 0 }
			o = runFile(t, exampleShop(t, store, before+section))
			if !o.fired(checker.LostOrder.Name) {
				t.Errorf("the lost orders were not found:\n%s", o.output)
			}
		})
	}
}

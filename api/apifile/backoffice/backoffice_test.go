package backoffice_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/api/apifile/backoffice"
	"flashjudge/engine"
	"flashjudge/internal/testenv"
)

const shop = "items: [{id: A, stock: 5}, {id: B, stock: 5}]\nbuy: [{post: /buy, ok: {status: 200}}]\n"

// open returns an office that has not been started. A nil handler answers 404.
func open(t *testing.T, text string, handler http.HandlerFunc) (*backoffice.Office, *apifile.Driver) {
	t.Helper()
	if handler == nil {
		handler = http.NotFound
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	f, err := apifile.Parse(filepath.Join(t.TempDir(), "shop.yaml"), []byte(text), os.LookupEnv)
	check(t, err)
	targets, err := engine.ParseTargets([]string{server.URL}, engine.Access{Host: "shop.test"})
	check(t, err)
	conn, err := targets[0].Connect(t.Context())
	check(t, err)
	check(t, conn.Close())
	d := f.NewDriver()
	office := backoffice.New(d, &engine.Engine{Targets: targets, Timeout: time.Minute, Epoch: time.Now()})
	t.Cleanup(office.Close)
	return office, d
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// describe returns the rows with their fields joined by colons, or else the error.
func describe(rows []apifile.Row, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var texts []string
	for _, r := range rows {
		texts = append(texts, strings.TrimRight(strings.Join([]string{r.ID, r.User, r.Item, r.Count, r.State, r.Seat}, ":"), ":"))
	}
	return strings.Join(texts, " ")
}

func expectFailure(t *testing.T, err error, want string) {
	t.Helper()
	failure, ok := errors.AsType[*apifile.Error](err)
	if !ok || failure.Line == 0 || !strings.Contains(failure.Message, want) || strings.Contains(fmt.Sprint(failure, failure.Trace), "hunter2") {
		t.Errorf("got %v, want a line, %q and no password", err, want)
	}
}

func TestAdminCreatesItemsOverHTTP(t *testing.T) {
	t.Setenv("ADMIN_PASSWORD", "hunter2")
	var calls atomic.Int64
	office, d := open(t, `
items: [{id: "{{first}}"}]
headers: {X-Buyer: "1"}
admin: [{post: /login, form: {p: "${ADMIN_PASSWORD}"}, follow: true, capture: {first: $.first}}]
new_item:
  - {post: /items, json: "{{n}}", capture: {id: $.id}}
  - {put: "/items/{{id}}/{{item.id}}", json: "{{stock}}", capture: {stock: $.stock}}
stock: {get: "/stock/{{item.id}}", value: $.n}
buy: [{post: "/buy/{{item.id}}", ok: {status: 200}}]`, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch _, noCookie := r.Cookie("sid"); {
		case r.URL.Path == "/login" && calls.Add(1) == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/login" && string(body) == "p=hunter2":
			w.Header().Set("Set-Cookie", "sid=session")
			http.Redirect(w, r, "http://shop.test/home", http.StatusSeeOther)
		case noCookie != nil || r.Header.Get("X-Buyer") != "" || r.Host != "shop.test":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/stock/F" || r.URL.Path == "/home":
			fmt.Fprint(w, `{"first": "F", "n": "12"}`)
		case r.URL.Path == "/items":
			fmt.Fprintf(w, `{"id": 900719925474099%s}`, body)
		case r.Method == http.MethodPut:
			fmt.Fprintf(w, `{"stock": %s0}`, body)
		default:
			fmt.Fprint(w, `{"n": "hunter2"}`)
		}
	})
	var outcomes []string
	office.Observe = func(trace *apifile.Trace) { outcomes = append(outcomes, trace.Outcome) }
	check(t, office.Start(t.Context()))
	if item := d.Items()[0]; item.ID != "F" || item.Stock != 12 || item.Fresh || strings.Join(outcomes, ",") != "busy,,ok,ok" {
		t.Errorf("%+v after %q", item, outcomes)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			item, err := office.NewItem(t.Context(), 3)
			if err != nil {
				t.Error(err)
				return
			}
			var r engine.Request
			d.SessionOf(1).Request(&api.Call{Items: []int32{item.Number}}, &r)
			if item.Stock != 30 || !item.Fresh || string(r.Path) != fmt.Sprint("/buy/900719925474099", item.Number-1) {
				t.Errorf("%+v, %s", item, r.Path)
			}
		})
	}
	group.Wait()
	_, err := office.Stock(t.Context(), d.Items()[4])
	expectFailure(t, err, "expected a whole number")
}

func TestHTTPLists(t *testing.T) {
	const fields = ", id: $.id, user: $.u, state: $.s"
	for name, c := range map[string]struct {
		orders string
		pages  map[string]string // by query; any other is a 404
		want   string
	}{
		"repeats across pages": {`get: "/?{{page}}", rows: $.o` + fields, map[string]string{
			"1": `{"o": [{"id": 1}, {"id": 1}, {"id": 2, "s": "new"}]}`, "2": `{"o": [{"id": 2, "s": "paid"}, {"id": 9007199254740993, "u": null}]}`, "3": `{"o": null}`,
		}, "1 1 2::::new 9007199254740993"},
		"no ids": {`get: "/?{{offset}}", rows: $, user: $.u`, map[string]string{
			"0": `[{"u": "a", "t": 1}, {"u": "a", "t": 1}]`, "2": `[{"u": "a", "t": 2}]`,
		}, ":a :a :a"},
		"cursor": {`get: "/?c={{cursor}}", rows: $.o, next: $.n` + fields, map[string]string{
			"c=": `{"o": [{"id": 1}], "n": "x/y"}`, "c=x%2Fy": `{"o": [], "n": 2}`, "c=2": `{"o": {"k": {"id": 2}}}`,
		}, "1 2"},
		"lines": {`get: "/?{{page}}", rows: $, lines: $.l, item: $.i, count: $.n, seat: $.seat` + fields, map[string]string{
			"1": `[{"id": 1, "l": []}]`, "2": `[{"id": 2, "u": 7, "l": [{"i": "A", "n": 2}, {"i": "B", "seat": 4}]}]`,
		}, "2:7:A:2 2:7:B:::4"},
		"per item": {`get: "/?{{item.id}}", rows: $, user: $`, map[string]string{"A": `["a", 5]`, "B": `{}`}, ":a:A :5:A"},
		"HTML":     {`get: /, rows: "regex <tr>(.*?)</tr>", id: 'regex #(\d+)'`, map[string]string{"": `<tr>#1</tr><tr>#2</tr>`}, "1 2"},
		"left out": {`get: /, rows: $.o, ok: {$.code: 0}` + fields, map[string]string{"": `{"code": 0}`}, ""},

		"an error with a 200": {`get: "/?{{page}}", rows: $.o` + fields, map[string]string{"1": `{"o": [{"id": 1}]}`, "2": `{"error": 1}`}, "error: the reply has no $.o"},
		"cut JSON":            {`get: /, rows: $` + fields, map[string]string{"": `[{"id": 1}`}, "error: not JSON"},
		"not an array":        {`get: /, rows: $` + fields, map[string]string{"": `{"o": []}`}, "error: not an array"},
		"not found":           {`get: "/?{{page}}", rows: $` + fields, nil, "error: the status to be 2xx, and it is 404"},
		"cursor loop":         {`get: "/?{{cursor}}", rows: $.o, next: $.n` + fields, map[string]string{"": `{"o": [], "n": 1}`, "1": `{"o": [{"id": 1}], "n": 1}`}, "error: never ends"},
	} {
		t.Run(name, func(t *testing.T) {
			office, d := open(t, shop+"orders: {"+c.orders+"}", func(w http.ResponseWriter, r *http.Request) {
				if page, ok := c.pages[r.URL.RawQuery]; ok {
					fmt.Fprint(w, page)
				} else {
					http.NotFound(w, r)
				}
			})
			rows, err := office.Orders(t.Context(), d.Items())
			if want, fails := strings.CutPrefix(c.want, "error: "); fails {
				expectFailure(t, err, want)
			} else if got := describe(rows, err); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestListsThatNeverEnd(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/huge":
			w.Header().Set("Content-Length", strconv.Itoa(1<<30))
		case "/stuck":
			interrupt()
			<-t.Context().Done()
		default:
			fmt.Fprintf(w, `[%s]`, r.URL.RawQuery)
		}
	}
	for path, want := range map[string]string{"/?{{page}}": "limit of 10000 pages", "/huge": "over the limit"} {
		office, _ := open(t, shop+`orders: {get: "`+path+`", rows: $, id: $}`, handler)
		_, err := office.Orders(t.Context(), nil)
		expectFailure(t, err, want)
	}
	office, _ := open(t, shop+`orders: {get: /stuck, rows: $, id: $}`, handler)
	if _, err := office.Orders(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestABuyersOwnList(t *testing.T) {
	office, d := open(t, shop+`
users: {name: "u{{n}}"}
headers: {X-User: "{{user.name}}"}
orders: {get: /mine, as: buyer, rows: $, id: $, user_key: "{{user.name}}"}`, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `["of-%s"]`, r.Header.Get("X-User"))
	})
	if got := describe(office.OrdersOf(t.Context(), d.SessionOf(3), nil)); got != "of-u3:u3" {
		t.Error(got)
	}
}

func TestCommands(t *testing.T) {
	testenv.Program(t, "sh")
	office, d := open(t, shop+`
new_item:
  - {run: "echo '$(exit 1); \"x'", capture: {id: regex .+, path: regex x}}
  - {run: 'printf %s "$STOCK" > "stock of $ITEM_ID"'}
stock: {run: 'cat "stock of ${ITEM_ID}"'}
orders: {run: 'printf "ID\tuser\tstate\n1\t%s\tNULL\n" "$ITEM_STOCK"'}`, nil)
	item, err := office.NewItem(t.Context(), 9)
	check(t, err)
	if units, err := office.Stock(t.Context(), item); units != 9 || item.ID != `$(exit 1); "x` {
		t.Errorf("%d of %q, %v", units, item.ID, err)
	}
	if got := describe(office.Orders(t.Context(), d.Items()[:2])); got != "1:5:A 1:5:B" {
		t.Error(got)
	}

	office, _ = open(t, shop+"orders: {run: 'true'}", nil)
	if got := describe(office.Orders(t.Context(), nil)); got != "" {
		t.Error(got)
	}

	t.Setenv("SHOP_PASSWORD", "hunter2")
	for script, want := range map[string]string{
		`echo "refused $SHOP_PASSWORD" >&2; exit 3`: "(exit status 3): refused <secret>",
		`yes`:              "more than the limit of 4 MiB",
		`sleep 100 | cat`:  "did not end within",
		`echo ten of them`: "expected a whole number",
	} {
		office, d := open(t, shop+"stock: {run: '"+script+"'}", nil)
		if strings.HasPrefix(script, "sleep") {
			office.Timeout = 50 * time.Millisecond
		}
		_, err := office.Stock(t.Context(), d.Items()[0])
		expectFailure(t, err, want)
	}
}

func TestMySQL(t *testing.T) {
	t.Setenv("DB", testenv.MariaDB(t, "--autocommit=0", "--completion-type=CHAIN").URL)
	office, d := open(t, shop+`
admin: {database: "${DB}", sql: create procedure seven() select 7}
stock: {database: "${DB}", sql: call seven()}`, nil)
	check(t, office.Start(t.Context()))
	if units, err := office.Stock(t.Context(), d.Items()[0]); units != 7 {
		t.Error(units, err)
	}
	testDatabase(t, "insert into items (name, stock) values ('{{name}}', {{stock}}); select last_insert_id() as id", "select sleep(20)", "READ ONLY")
}

func TestPostgreSQL(t *testing.T) {
	t.Setenv("DB", testenv.PostgreSQL(t).URL)
	testDatabase(t, "insert into items (name, stock) values (concat({{name}}, ''), {{stock}}) returning id", "select pg_sleep(20)", "read-only")
}

func testDatabase(t *testing.T, insert, sleep, readOnly string) {
	office, d := open(t, shop+`
admin:
  - database: ${DB}
    sql: |
      create table items (id serial, name text, stock int);
      create table orders (id bigint, buyer text, item int, qty decimal(5, 0));
      insert into orders values (9007199254740993, 'é', 1, 2), (2, null, 1, 1), (3, 'c', 2, 1);
  - {get: /, capture: {name: regex .+}}
new_item: [{database: "${DB}", sql: "`+insert+`", capture: {id: $.id}}]
stock: {database: "${DB}", sql: "select sum(stock) * 1.0 from items where id = {{item.id}} and name = {{name}}"}
orders:
  database: ${DB}
  sql: select id, buyer as "user", qty as count, 1 as other from orders where item = {{item.id}} order by id`,
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `\'); drop table orders; -- ?`) })
	check(t, office.Start(t.Context()))
	item, err := office.NewItem(t.Context(), 10)
	check(t, err)
	if units, err := office.Stock(t.Context(), item); units != 10 {
		t.Error(units, err)
	}
	if got := describe(office.Orders(t.Context(), d.Items()[2:])); got != "2::1:1 9007199254740993:é:1:2" {
		t.Error(got)
	}

	for sql, want := range map[string]string{
		"delete from orders":           readOnly,
		"select qty from orders":       "no column is named",
		"select ${SECRET} from orders": "<secret>",
		sleep:                          "did not answer within",
	} {
		t.Setenv("SECRET", "hunter2")
		office, _ := open(t, shop+`orders: {database: "${DB}", sql: "`+sql+`"}`, nil)
		if sql == sleep {
			office.Timeout = 200 * time.Millisecond
		}
		_, err := office.Orders(t.Context(), nil)
		expectFailure(t, err, want)
	}
	t.Setenv("DB", strings.Replace(os.Getenv("DB"), "toor", "hunter2", 1))
	office, _ = open(t, shop+`orders: {database: "${DB}", sql: select 1}`, nil)
	_, err = office.Orders(t.Context(), nil)
	expectFailure(t, err, "cannot connect")
}

package shop_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"flashjudge/api/apifile"
	"flashjudge/checker"
	shoprules "flashjudge/checker/shop"
	"flashjudge/history"
	"flashjudge/internal/sales"
	shopserver "flashjudge/reference/shop"
	"flashjudge/scenario"
	"flashjudge/scenario/shop"
)

const secret = "hunter2-from-the-environment"

// outcome is how a run ended: with an error, or with a history and its result.
type outcome struct {
	err error
	*history.History
	result *checker.Result
}

func (o outcome) violations() (texts []string) {
	if o.err != nil {
		return nil
	}
	for _, f := range o.result.Findings {
		if o.result.Verdict == checker.Fail {
			texts = append(texts, f.Rule.Name+": "+f.Summary)
		}
	}
	return texts
}

func (o outcome) String() string {
	if o.err != nil {
		return "error: " + o.err.Error()
	}
	return fmt.Sprintf("%s %q %q", o.result.Verdict, o.violations(), o.result.Doubts)
}

// startMode returns the handler of a mode of the example shop, its API file, and a folder with any CSV files.
func startMode(t testing.TB, name string) (handler http.Handler, file, dir string) {
	t.Helper()
	i := slices.IndexFunc(shopserver.Modes, func(m shopserver.Mode) bool { return m.Name == name })
	handler, files := shopserver.Modes[i].Start()
	dir = t.TempDir()
	text, err := fs.ReadFile(files, shopserver.FileName)
	if err := errors.Join(err, os.CopyFS(dir, files)); err != nil {
		t.Fatal(err)
	}
	return handler, string(text), dir
}

// judge makes a run with a small rush.
func judge(t testing.TB, handler http.Handler, text, dir string) outcome {
	t.Helper()
	const rushBuyers = 120
	file, err := apifile.Parse(filepath.Join(dir, shopserver.FileName), []byte(text), func(string) (string, bool) { return secret, true })
	if err != nil {
		return outcome{err: err}
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	run, err := scenario.NewRun(scenario.Config{
		Scenario: shop.NewScenario(file), Data: shop.Data(file), Portable: true, Wait: time.Minute, BrokenRules: sales.Shop.BrokenRules,
		Settings: history.Settings{
			Scenario: "shop", Seed: 1, Targets: []string{server.URL}, Concurrency: 20, Timeout: time.Minute, Settle: time.Second,
			ReuseConnections: true, KeepGoing: true,
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	plan := run.Plan(nil)
	plan.Users = plan.Users[:min(len(plan.Users), rushBuyers)]
	if err := run.All(t.Context(), plan); err != nil {
		return outcome{err: err}
	}
	h := run.Finish(t.Context(), nil)
	return outcome{History: h, result: checker.Check(h, shoprules.Sale)}
}

// edit makes replacements, given as pairs of old and new texts.
func edit(t testing.TB, text string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the file has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

func judgeEdited(t testing.TB, mode string, pairs ...string) outcome {
	t.Helper()
	handler, text, dir := startMode(t, mode)
	return judge(t, handler, edit(t, text, pairs...), dir)
}

// These turn a section into one that the judge ignores.
var (
	noOrders = []string{"\norders:", "\nx-orders:"}
	noStock  = []string{"\nstock:", "\nx-stock:"}
	// broadOK makes ok match the sold-out reply of the mode sold-out-200.
	broadOK   = []string{"sold_out: {status: 200, $.error: sold_out}", "", "capture: {order: $.id}", ""}
	givenItem = []string{"\nnew_item:", "\nitems: [{id: sneakers, stock: 10}]\nx-new_item:"}
)

func TestAMistakeInTheFileIsNamed(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		mode  string
		edits []string
		want  string
	}{
		"a wrong path":                  {"example", []string{"/checkout", "/checkot"}, "matches no outcome"},
		"a wrong capture":               {"example", []string{"{order: $.id}", "{order: $.idd}"}, "finds nothing"},
		"a wrong stock":                 {"ready-tokens", []string{"{file: items.csv}", "[{id: sneakers, stock: 5}]"}, "said to have 5 units"},
		"a stock that does not move":    {"example", []string{"/items/{{item.id}}", "/items/sneakers"}, "section stock"},
		"another id in the list":        {"example", []string{"  id: $.id", "  id: $.cart"}, "id"},
		"another user key":              {"example", []string{`user_key: "{{user.name}}"`, `user_key: "{{n}}"`}, "name a buyer in the same way"},
		"another item in the list":      {"example", []string{"  item: $.item", "  item: $.count"}, "same as {{item.id}}"},
		"no count in a list without id": {"no-order-ids", []string{"  count: $.count\n", ""}, "a purchase of 3 is listed with a count of 1"},
		"one id for all orders":         {"minimal", []string{"{order: $.id}", "{order: $.item}"}, "the same order"},
		"a replay is a new purchase":    {"hidden-path", []string{"replay: false", ""}, "add `replay: false`"},
		"a misspelt idempotency key":    {"idempotency-key", []string{"Idempotency-Key", "Idempotence-Key"}, "the same order"},
		"a success called over_limit":   {"example", []string{"over_limit: {status: 409, $.error: over_limit}", "over_limit: {status: 200}"}, "it made an order"},
		"ok matches sold out":           {"sold-out-200", broadOK, "made no order"},
		"a wrong paid state":            {"example", []string{"paid: [paid]", "paid: [settled]"}, `in the state "paid"; add the state of a paid order`},
		"no cancelled state":            {"example", []string{"  cancelled: [cancelled]\n", ""}, `in the state "cancelled"; add`},
		"a wrong path to cancel":        {"example", []string{"/cancel", "/cancelx"}, "cancel: the reply is rejected"},
		"so, with only a stock":         {"sold-out-200", slices.Concat(broadOK, noOrders), "made no order"},
		"so, on a given item":           {"sold-out-200", slices.Concat(broadOK, givenItem), "made no order"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := judgeEdited(t, tc.mode, tc.edits...)
			mistake, ok := errors.AsType[*apifile.Error](o.err)
			if !ok || mistake.Line == 0 || mistake.Trace == nil || !strings.Contains(mistake.Message, tc.want) {
				t.Errorf("got %v, want a mistake with a line, a trace and %q", o, tc.want)
			}
		})
	}
}

func TestWhatCannotBeConfirmedIsInconclusive(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		mode  string
		edits []string
		want  string
	}{
		"ok matches sold out":     {"sold-out-200", slices.Concat(broadOK, noOrders, noStock), "may be refusals"},
		"so, on a given item":     {"sold-out-200", slices.Concat(broadOK, noOrders, noStock, givenItem), "may be refusals"},
		"a list without paging":   {"example", []string{"?page={{page}}", ""}, "lacks its paging"},
		"so, and full beforehand": {"shared-server", []string{"?page={{page}}", ""}, "lacks its paging"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := judgeEdited(t, tc.mode, tc.edits...)
			if o.err != nil || o.result.Verdict != checker.Inconclusive || !strings.Contains(strings.Join(o.result.Doubts, " "), tc.want) {
				t.Errorf("got %v, want a doubt with %q", o, tc.want)
			}
		})
	}
}

func TestAPayWithinThatIsTooLongIsAMistake(t *testing.T) {
	t.Parallel()
	o := judgeEdited(t, "expiring", "pay_within: 2s", "pay_within: 4s")
	if mistake, ok := errors.AsType[*apifile.Error](o.err); !ok || !strings.Contains(mistake.Message, "make pay_within the shop's own") {
		t.Errorf("got %v", o)
	}
}

func TestOneUserCannotShowThatAShopNeverOversells(t *testing.T) {
	t.Parallel()
	if o := judgeEdited(t, "oversell", "count: 2000", "count: 1"); o.err != nil || o.result.Verdict == checker.Pass {
		t.Errorf("got %v", o)
	}
}

func TestALimitOfGuestsIsThatOfOnePurchase(t *testing.T) {
	t.Parallel()
	if o := judgeEdited(t, "anonymous", "\nmax_count", "\nlimit: 4\nmax_count"); o.err != nil || len(o.result.Findings) > 0 {
		t.Errorf("got %v", o)
	}
}

func TestFewUsersAreEnough(t *testing.T) {
	t.Parallel()
	for _, users := range []string{"1", "2", "5"} {
		few := []string{"count: 2000", "count: " + users}
		if o := judgeEdited(t, "example", few...); o.err != nil || len(o.result.Findings) > 0 {
			t.Errorf("with %s users, a correct shop: %v", users, o)
		}
	}
	if o := judgeEdited(t, "oversell", "count: 2000", "count: 5"); !strings.Contains(o.String(), "oversold") {
		t.Errorf("with 5 users, a shop that oversells: %v", o)
	}
}

func TestTheHistoryHoldsNoSecret(t *testing.T) {
	t.Parallel()
	handler, text, dir := startMode(t, "example")
	var token string
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		if reply.Code == http.StatusBadRequest && r.URL.Path == "/carts" { // only the counts of 0 and -1, one after the other
			token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			fmt.Fprintf(w, "you are %s with %s and %s, ", token, r.Header.Get("Shop"), secret)
		}
		_, _ = reply.Body.WriteTo(w)
	})
	o := judge(t, echo, edit(t, text, "password: demo", `password: "${PASSWORD}"`, "    rejected: {status: 400}\n", ""), dir)
	if o.err != nil || len(o.Shop.Unmatched) != 1 || !strings.Contains(o.Shop.Unmatched[0].Example, "you are") || o.Shop.Unmatched[0].Count != 2 {
		t.Fatalf("%v: %+v", o, o.Shop)
	}
	var stored bytes.Buffer
	if err := history.Write(&stored, o.History); err != nil {
		t.Fatal(err)
	}
	for _, hidden := range []string{token, secret} {
		if bytes.Contains(stored.Bytes(), []byte(hidden)) {
			t.Errorf("the history has %q", hidden)
		}
	}
}

// sharedCartShop is a correct shop in which each user has one cart, whatever the session.
func sharedCartShop() http.Handler {
	type order struct {
		ID    int    `json:"id"`
		Item  string `json:"item"`
		Count int    `json:"count"`
	}
	var mu sync.Mutex
	var orders []order
	stock := map[string]int{}
	carts := map[string]order{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		user := r.FormValue("user")
		cart := carts[user]
		switch r.URL.Path {
		case "/items":
			id := strconv.Itoa(len(stock))
			stock[id], _ = strconv.Atoi(r.FormValue("stock"))
			fmt.Fprintf(w, `{"id": %s}`, id)
		case "/add":
			carts[user] = order{Item: r.FormValue("item"), Count: cart.Count + 1}
		case "/checkout":
			if cart.Count == 0 || cart.Count > stock[cart.Item] {
				w.WriteHeader(http.StatusConflict)
				return
			}
			stock[cart.Item] -= cart.Count
			cart.ID = len(orders) + 1
			orders = append(orders, cart)
			delete(carts, user)
			fmt.Fprintf(w, `{"id": %d}`, cart.ID)
		case "/orders":
			_ = json.NewEncoder(w).Encode(orders)
		}
	})
}

func TestOneCartForEachUserIsNoFault(t *testing.T) {
	t.Parallel()
	for _, users := range []string{"10", "150"} {
		o := judge(t, sharedCartShop(), `
users: {count: `+users+`}
new_item: [{post: "/items?stock={{stock}}", capture: {id: $.id}}]
buy:
  - post: /add?user={{n}}&item={{item.id}}
  - {post: "/checkout?user={{n}}", ok: {status: 200}, sold_out: {status: 409}, capture: {order: $.id}}
orders: {get: /orders, rows: $, id: $.id, item: $.item, count: $.count}`, t.TempDir())
		if o.err != nil || len(o.violations()) > 0 || !strings.Contains(strings.Join(o.Notes, " "), "share one cart") {
			t.Errorf("with %s users: %v", users, o)
		}
	}
}

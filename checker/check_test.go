package checker_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	foodapi "flashjudge/api/food"
	seatapi "flashjudge/api/seat"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/food"
	"flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
)

var catalogs = map[*checker.Sale]dataset.Catalog{
	food.Sale:       {Foods: []dataset.Food{{ID: 1, Stock: 100, Price: checkertest.Price}, {ID: 2, Stock: 1, Price: checkertest.Price}}},
	seat.Sale:       seatCatalog,
	checker.Counted: shopCatalog,
}

// setStock changes the stock of a history's first items, and leaves the catalog that it was made from alone.
func setStock(h *history.History, stocks ...int32) {
	h.Data.Foods = slices.Clone(h.Data.Foods)
	for i, stock := range stocks {
		h.Data.Foods[i].Stock = stock
	}
}

// carts gives users 2 and 3 a cart each, with a unit of food 1.
const carts = "2 add#1 1 1; 3 add#1 1 1;"

var apis = map[*checker.Sale]*history.API{food.Sale: foodapi.API, seat.Sale: seatapi.API, checker.Counted: shopAPI(history.Policy{PayWithin: payWithin, IdempotentOrders: true})}

func playIn(sale *checker.Sale, script string) *history.History {
	return checkertest.New(apis[sale], catalogs[sale]).Play(script).History
}

func play(script string) *history.History { return playIn(food.Sale, script) }

func check(script string) *checker.Result { return checker.CheckPartOfRun(play(script), food.Sale) }

func TestFaults(t *testing.T) {
	checkertest.Table(t, food.Sale, foodapi.API, catalogs[food.Sale], [][3]string{
		{"a wrong reply", "2 login garbled", "api"},
		{"a failed check", "checks; 2 cart#1 500; failed", "api"},
		{"a malformed body is accepted", "checks; 2 add#1 malformed", "api"},
		{"a check that another rule explains", "checks; 2 foods forged; failed", "access"},
		{"a wrong password", "2 login wrong-password", "access"},
		{"another's cart, whose order is then not judged", carts + "3 order#1 foreign:2; list 3:A:1", "access"},
		{"the list is shown to a buyer", carts + "2 order#1 =A; 3 admin peek 2:A:1; list 2:A:1", "access"},
		{"and names no owners", carts + "2 order#1 timeout; 3 admin peek 0:A:1; list 2:A:1", "access"},
		{"another's order is among a user's own", carts + "2 order#1 =A; 3 orders 0:A:1; list 2:A:1", "access"},

		{"two acknowledged under one id", carts + "2 order#1 =A; 2 order#1 =A; list 2:A:1", "double-order"},
		{"two listed", carts + "2 order#1 timeout; 2 order#1 timeout; list 2:A:1 2:B:1", "double-order"},
		{"one on each node", carts + "2 order#1 timeout; 2 order#1 timeout; list 2:A:1; or 2:B:1", "double-order"},
		{"one acknowledged, and an unknown one listed", carts + "2 order#1 =A; 2 order#1 timeout; list 2:B:1", "double-order"},
		{"two acknowledged, and neither listed", carts + "2 order#1 =A; 2 order#1 =A; list", "double-order lost-order"},

		{"not listed", carts + "2 order#1 =A; list", "lost-order"},
		{"not on one node", carts + "2 order#1 =A; list 2:A:1; or", "lost-order"},
		{"gone after exploration", carts + "2 order#1 =A; list 2:A:1; exploration; list", "lost-order"},
		{"not in the user's own list", carts + "2 order#1 =A; wait 1s; 2 orders; list 2:A:1", "lost-order"},
		{"lost, though a worker was too", carts + "partial; 2 order#1 =A; list", "lost-order"},
		{"refused and listed", carts + "2 add#1 2 2; 2 order#1 FOOD_OUT_OF_STOCK; list 2:A:1", "phantom-order"},
		{"never sent and listed", carts + "2 order#1 unsent; list 2:A:1", "phantom-order"},
		{"a user who does not exist", "list -7:A:1", "phantom-order"},

		{"a wrong total", carts + "2 order#1 =A; list 2:A:1:11", "wrong-order"},
		{"a food that does not exist", carts + "2 order#1 =A; list 2:A:1,9", "wrong-order"},
		{"another id", carts + "2 order#1 =A; list 2:B:1", "wrong-order"},
		{"owners swapped", carts + "2 order#1 =A; 3 order#1 =B; list 3:A:1 2:B:1", "wrong-order"},
		{"all under user 0", carts + "2 order#1 =A; 3 order#1 =B; list 0:A:1 0:B:1", "wrong-order"},

		{"one token for two", "2 login =T; 3 login =T", "duplicate-id"},
		{"one order id for two", carts + "2 order#1 =A; 3 order#1 =A; list 2:A:1 3:A:1", "duplicate-id"},
		{"and one overwrote the other", carts + "2 order#1 =A; 3 order#1 =A; list 3:A:1", "lost-order duplicate-id"},
		{"and one reply was lost", carts + "2 order#1 =A; 3 order#1 timeout; list 2:A:1 3:A:1", "duplicate-id"},
		{"and both were", carts + "2 order#1 timeout; 3 order#1 timeout; list 2:A:1 3:A:1", "duplicate-id"},

		{"a node stops", "2 login; 2 foods 500; crash", "crash"},
		{"a wrong message", "checks; 2 login USER_AUTH_FAIL wrong-password; message", "wrong-message"},
		{"no list", "unread timeout", "no-audit"},
		{"no list after exploration", "list; exploration; unread 500", "fragile"},
		{"a reply broken by odd input", "exploration; 2 orders garbled", "fragile"},
		{"a valid token is refused", "2 login; 2 foods INVALID_ACCESS_TOKEN", "false-refusal"},
		{"a first order is refused", carts + "2 order#1 ORDER_OUT_OF_LIMIT", "false-refusal"},
		{"a valid body is refused", carts + "2 order#1 MALFORMED_JSON", "false-refusal"},
		{"a short token", "1 login 3 16", "weak-token"},
		{"tokens from a counter", "2 login 32 16 1; 3 login 32 16 2", "weak-token"},
	})
}

func TestValidVariants(t *testing.T) {
	checkertest.Table(t, food.Sale, foodapi.API, catalogs[food.Sale], [][3]string{
		{"the same token again, and as the order's id", carts + "2 login =A; 2 login =A; 2 order#1 =A; list 2:A:1", ""},
		{"an unknown order is listed, or not, or later", carts + "2 order#1 timeout; 3 order#1 500; list 2:A:1; list 2:A:1 3:B:1", ""},
		{"an unknown order uses up the user's one", carts + "2 order#1 timeout; 2 order#1 ORDER_OUT_OF_LIMIT; list 2:A:1", ""},
		{"the user's own list lags a little", carts + "2 order#1 =A; 2 orders; list 2:A:1", ""},
		{"a buyer gets an empty administrator's list", "2 admin peek; 2 admin forged", ""},
		{"an unknown login may have replaced the token", "2 login; 2 login timeout; 2 foods INVALID_ACCESS_TOKEN", ""},
		{"a split request is refused", carts + "races; 2 order#1 MALFORMED_JSON", ""},
		{"an odd body orders something", "exploration; 2 order odd 500; list 2:A:1", ""},
		{"an interrupted audit lacks an order", carts + "2 order#1 =A; list; interrupted", ""},
		{"an audit lacks a later order", carts + "list; 2 order#1 =A; list 2:A:1", ""},
		{"a lost worker's orders are listed", "partial; preflight; 6 login; list 6:B:1 7:A:1", ""},
		{"and make the list slow", "partial; unread timeout", ""},
		{"the judge has no ports for the audit", "unread no-ports", ""},
	})
}

func TestVerdicts(t *testing.T) {
	const lost, weak = carts + "2 order#1 =A; list;", "1 login 3 16; list;"
	for _, c := range []struct {
		script   string
		verdict  checker.Verdict
		severity checker.Severity
		waived   bool
	}{
		{"list", checker.Pass, "", false},
		{lost, checker.Fail, checker.Violation, false},
		{lost + "partial", checker.Fail, checker.Violation, false},
		{lost + "waive lost-order", checker.Pass, checker.Warning, true},
		{lost + "waive oversold", checker.Fail, checker.Violation, false},
		{lost + "strict; waive lost-order", checker.Pass, checker.Warning, true},
		{weak, checker.Pass, checker.Warning, false},
		{weak + "strict", checker.Fail, checker.Violation, false},
		{weak + "strict; waive weak-token", checker.Pass, checker.Warning, true},
		{"2 login", checker.Inconclusive, "", false},
		{"list; interrupted", checker.Inconclusive, "", false},
		{"list; partial", checker.Inconclusive, "", false},
		{"unread no-ports", checker.Inconclusive, "", false},
		{"2 login no-ports; list", checker.Inconclusive, "", false},
		{strings.Repeat("2 add#1 1 0;", 200) + "list", checker.Inconclusive, "", false},
	} {
		r := check(c.script)
		first := append(r.Findings, checker.Finding{})[0]
		if r.Verdict != c.verdict || first.Severity != c.severity || first.Waived != c.waived || r.Verdict == checker.Inconclusive && len(r.Doubts) == 0 {
			t.Errorf("%.80s: %s, %q, waived %v, doubts %q", c.script, r.Verdict, first.Severity, first.Waived, r.Doubts)
		}
	}
}

func TestChecksThatNameNoRequestStillCount(t *testing.T) {
	for status, want := range map[history.CheckStatus]checker.Verdict{
		history.CheckFailed: checker.Fail, history.CheckUnanswered: checker.Inconclusive, history.CheckSkipped: checker.Pass,
	} {
		h := play("list")
		h.Checks = []history.Check{{Name: "a check", Status: status}}
		if got := checker.CheckPartOfRun(h, food.Sale).Verdict; got != want {
			t.Errorf("a check that is %s gives %s", status, got)
		}
	}
}

func TestAccuracyAndConfirmedOrders(t *testing.T) {
	const lastUnit = "races; 3 add#1 2 1; 3 order#1 =B; rush; 2 add#1 2 1;"
	for _, c := range []struct {
		name, script             string
		buyers, right, confirmed int
	}{
		{"confirmed", "2 add#1 1 1; 2 order#1 =A; list 2:A:1", 1, 1, 1},
		{"only the first audit counts", "2 add#1 1 1; 2 order#1 =A; list 2:A:1; exploration; list", 1, 1, 1},
		{"outside the rush", "races; 2 add#1 1 1; 2 order#1 =A; list 2:A:1", 0, 0, 0},
		{"listed, but not acknowledged", "2 add#1 1 1; 2 order#1 timeout; list 2:A:1", 1, 0, 0},
		{"lost on one node", "waive lost-order; 2 add#1 1 1; 2 order#1 =A; list 2:A:1; or", 1, 0, 0},
		{"listed wrongly", "2 add#1 1 1; 2 order#1 =A; list 2:A:1:9", 1, 0, 0},
		{"listed under another id", "2 add#1 1 1; 2 order#1 =A; 2 order#1 timeout; list 2:B:1", 1, 0, 0},
		{"acknowledged twice", "2 add#1 1 1; 2 order#1 =A; 2 order#1 =A; list 2:A:1", 1, 1, 1},
		{"no audit", "2 add#1 1 1; 2 order#1 =A; unread 500", 1, 0, 0},
		{"truly sold out", lastUnit + "2 order#1 FOOD_OUT_OF_STOCK; list 3:B:2", 1, 1, 0},
		{"sold out, but listed", lastUnit + "2 order#1 FOOD_OUT_OF_STOCK; list 3:B:2 2:A:2", 1, 0, 0},
		{"falsely sold out, twice", "2 add#1 1 1; 2 add#2 1 1; 2 order#1 FOOD_OUT_OF_STOCK; 2 order#2 FOOD_OUT_OF_STOCK; list", 1, 0, 0},
		{"a step failed", "2 login unsent; list", 1, 0, 0},
		{"stopped by the judge", "2 add#1 1 1; 2 foods no-ports; 2 order#1 FOOD_OUT_OF_STOCK; list", 0, 0, 0},
	} {
		if r := check(c.script); r.Buyers != c.buyers || r.Right != c.right || len(r.Confirmed) != c.confirmed {
			t.Errorf("%s: %d buyers, %d right, %d confirmed", c.name, r.Buyers, r.Right, len(r.Confirmed))
		}
	}
	r := check("3 add#1 1 2; 3 order#1 =B; 2 add#1 1 1; 2 order#1 =A; list 2:A:1 3:B:1x2")
	if want := []time.Duration{22 * time.Millisecond, 44 * time.Millisecond}; !slices.Equal(r.Confirmed, want) || r.Sold[1] != 3 {
		t.Errorf("confirmed at %v, sold %v", r.Confirmed, r.Sold)
	}
}

func TestEvidence(t *testing.T) {
	for script, want := range map[string]string{
		"races; 2 cart#1; 2 add#1 1 1; 2 order#1 1 =A;" + strings.Repeat("& 2 order#1 1 =A;", 11): `double-order: User 2 was told 12 times that an order had been placed. 5 of the 14 requests are shown.
  2 POST /carts → {cart 1}: 200
  2 PATCH /carts/{cart 1} {"food_id":1,"count":1}: 204
  2 POST /orders {cart 1}: 200
  2 POST /orders {cart 1}: 200
  2 POST /orders {cart 1}: 200
`,
		"exploration; 2 cart#1; 2 add#1 1 4294967297 timeout; 2 add#1 2 -1; 2 order#1 1 1 1 1 =A; list 2:A:1,2x-1,1": `odd-order: User 2 ordered 2 × food 1 and -1 × food 2.
  2 POST /carts → {cart 1}: 200
  2 PATCH /carts/{cart 1} {"food_id":1,"count":4294967297}: timeout
  2 PATCH /carts/{cart 1} {"food_id":2,"count":-1}: 204
  2 POST /orders {cart 1}: 200
`,
		"2 add#1 2 1; 3 add#1 2 2; 2 order#1 2 =A; & 3 order#1 2 2 =B": `oversold: Food 2 had a stock of 1, and 3 were sold. User 3's order, in the rush, took 2 with 0 left. Orders accepted after it: 0.
  2 POST /orders {cart 1} of 1 × food 2: 200
  3 POST /orders {cart 1} of 2 × food 2: 200
`,
		"races; 2 cart#1; 2 add#1 2 1; 2 order#1 2 =A; & 2 add#1 2 2; list 2:A:2x3": `oversold: Food 2 had a stock of 1, and 3 were sold. User 2's order, in the races, took 3 with 1 left. Orders accepted after it: 0. Orders listed with more of it than their cart held when they were sent: 1, such as user 2's.
  2 POST /carts → {cart 1}: 200
  2 PATCH /carts/{cart 1} {"food_id":2,"count":1}: 204
  2 POST /orders {cart 1}: 200
  2 PATCH /carts/{cart 1} {"food_id":2,"count":2}: 204
`,
	} {
		if got := checkertest.Explain(check(script)); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestQuotedMarksTheChecksThatAFindingShows(t *testing.T) {
	h := play("checks;" + strings.Repeat("2 cart#1 500; failed;", 6) + "list")
	h.Checks = slices.Insert(h.Checks, 0, history.Check{Name: "passed", Status: history.CheckPassed})
	r := checker.CheckPartOfRun(h, food.Sale)
	shown := strings.Count(strings.Join(r.Findings[0].Details, "\n"), "check: ")
	if want := []bool{false, true, true, true, true, true, false}; !slices.Equal(r.Quoted, want) || shown != 5 {
		t.Errorf("quoted %v, want %v; the finding shows %d checks", r.Quoted, want, shown)
	}
}

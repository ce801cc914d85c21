package shop_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/shop"
	"flashjudge/dataset"
	"flashjudge/history"
)

func newAPI() *history.API {
	return &history.API{FromFile: true, ItemNoun: "item", ReservationNoun: "cart",
		Policy:   history.Policy{MaxUnits: 3, IdempotentOrders: true},
		Refusals: []history.Refusal{{Reason: history.SoldOut, Code: "sold_out"}, {Reason: history.OverLimit, Code: "over_limit"}},
		Endpoints: []history.Endpoint{
			{Name: "login", Kind: history.Login, Method: "POST", Path: "/login"},
			{Name: "cart", Kind: history.Reserve, Method: "POST", Path: "/carts"},
			{Name: "buy", Kind: history.Order, Method: "POST", Path: "/checkout"},
			{Name: "poll", Kind: history.Poll, Method: "GET", Path: "/result", Captures: []history.Capture{{Name: "order", Source: "$.id"}}},
			{Name: "orders", Kind: history.ListAll, Method: "GET", Path: "/orders"},
			{Name: "stock", Kind: history.Browse},
		}}
}

// addChangeSteps adds the sections pay and cancel, whose paths begin with prefix.
func addChangeSteps(api *history.API, prefix string) {
	api.Endpoints = append(api.Endpoints,
		history.Endpoint{Name: "pay", Kind: history.Pay, Method: "POST", Path: prefix + "/pay"},
		history.Endpoint{Name: "cancel", Kind: history.Cancel, Method: "POST", Path: prefix + "/cancel"})
}

// play makes a history from a script of checkertest. A step of a purchase takes an item and a count,
// and the steps of a purchase are in the races unless the script says otherwise. Items 1 and 2 are
// fresh and item 3 is given; each has 3 units. The script may begin with the settings below and a colon.
func play(script string) *history.History {
	r := checkertest.New(newAPI(), dataset.Catalog{Plain: []dataset.Item{{ID: 1, Stock: 3}, {ID: 2, Stock: 3}, {ID: 3, Stock: 3}}})
	r.Phase = history.Races
	r.Shop = &history.Shop{LimitLine: 7, Items: []history.ShopItem{{Name: "hat", Fresh: true}, {Name: "mug", Fresh: true}, {Name: "SKU-3", AssumedAt: 2}}}
	if settings, rest, found := strings.Cut(script, ": "); found {
		script = rest
		for setting := range strings.FieldsSeq(settings) {
			map[string]func(){
				"limit":     func() { r.API.Policy.UnitsPerUser = 1 },
				"expiry":    func() { r.API.Policy.PayWithin = time.Second },
				"changes":   func() { addChangeSteps(r.API, "/orders/{{order}}") },
				"by-item":   func() { addChangeSteps(r.API, "/items/{{item.id}}") },
				"old":       func() { r.Shop.ToldOfOld = []history.PurchaseID{{User: 1, Number: 1}} },
				"no-replay": func() { r.API.Policy.IdempotentOrders = false },
			}[setting]()
		}
	}
	r.Play(script)
	for i := range r.Ops {
		op := &r.Ops[i]
		if op.Reason == history.BadStatus {
			op.Status = 500
		}
		if op.Purchase != 0 {
			op.Args = history.PurchaseArgs(op.Args[0], int64(op.Args[1])).WithOwner(op.Owner())
		}
	}
	for _, audit := range r.Audits {
		for _, list := range audit.Lists {
			for i := range list.Orders {
				list.Orders[i].Total = 0
			}
		}
	}
	r.Shop.HasOrders, r.Shop.HasStock = len(r.Audits) > 0, len(r.ItemReads) > 0
	r.Shop.ShowsPaid, r.Shop.ShowsEnded = r.Shop.HasOrders, r.Shop.HasOrders
	return r.History
}

// playAll runs cases, each a name, a script, and the rules that it must fire and no others.
func playAll(t *testing.T, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		t.Run(c[0], func(t *testing.T) {
			if result := checker.Check(play(c[1]), shop.Sale); checkertest.Fired(result) != c[2] {
				t.Errorf("want %q, got %q\n%s", c[2], checkertest.Fired(result), checkertest.Explain(result))
			}
		})
	}
}

func TestRules(t *testing.T) {
	playAll(t, [][3]string{
		{"replies alone prove overselling", "1 buy#1 1 2; 2 buy#1 1 2", "oversold"},
		{"a list proves overselling", "1 buy#1 1 2 500; 2 buy#1 1 2 500; list 0:A:1x2 0:B:1x2", "oversold"},
		{"polls prove overselling", "1 buy#1 1 2 pending; 1 poll#1 1 2; 2 buy#1 1 2 pending; 2 poll#1 1 2", "oversold"},
		{"a perfect counter does not clear it", "1 buy#1 1 2 =A; 2 buy#1 1 2 =B; list 1:A:1x2 2:B:1x2; 0 stock 1 0", "oversold"},
		{"still pending is unknown", "1 buy#1 1 3 pending; 1 poll#1 1 3 pending; 2 buy#1 1 3 =A; list 2:A:1x3", ""},
		{"an unpaid order may have expired", "expiry: 1 buy#1 1 3 =A; wait 1s; 2 buy#1 1 3 =B; list 2:B:1x3", ""},
		{"a poll tells of an earlier run's order", "old: 1 buy#1 3 3 pending; 1 poll#1 3 3 =A; 2 buy#1 3 3 =B; list 2:B:3x3", ""},
		{"oversold before any expiry", "expiry: 1 buy#1 1 3; 2 buy#1 1 3; wait 9s; list", "oversold"},
		{"a cancelled order is not sold", "1 buy#1 1 3 =A; 2 buy#1 1 3 =B; list 1:A:1x3:cancelled 2:B:1x3", ""},

		{"a replay gets another id", "1 buy#1 1 1 =A; & 1 buy#1 1 1 =B", "double-order"},
		{"a replay is listed twice", "1 buy#1 1 1; & 1 buy#1 1 1; list 1:A:1 1:B:1", "double-order"},
		{"polls give one purchase two ids", "1 buy#1 1 1 pending; 1 poll#1 1 1 =A; 1 buy#1 1 1 pending; 1 poll#1 1 1 =B", "double-order"},
		{"correct replays", "1 buy#1 1 3 busy; 1 buy#1 1 3; 1 buy#1 1 3 =A; 1 buy#1 1 3 =A; 1 buy#1 1 3 sold_out; list 1:A:1x3", ""},
		{"a purchase is refused only if every attempt was", "1 buy#1 1 1 timeout; 1 buy#1 1 1 rejected; list 1:A:1", ""},

		{"over the limit", "limit: 1 buy#1 1 1; & 1 buy#2 1 1", "over-limit"},
		{"over the limit in the list", "limit: 1 buy#1 1 1 500; & 1 buy#2 1 1 500; list 1:A:1 1:B:1", "over-limit"},
		{"the limit is for each item", "limit: 1 buy#1 1 1; 1 buy#2 2 1; 2 buy#1 1 1 over_limit", ""},
		{"a guessed owner is not over the limit", "limit: 1 buy#1 1 1 =A; 1 buy#2 1 1 500; 2 buy#1 1 1 500; list 0:A:1 0:B:1", ""},
		{"sessions poll one order", "limit: 1 buy#1 1 1 pending; & 1 buy#2 1 1 pending; 1 poll#1 1 1 =A; 1 poll#2 1 1 =A; list 1:A:1", ""},
		{"sessions poll one order with no id", "limit: 1 buy#1 1 1 pending; & 1 buy#2 1 1 pending; 1 poll#1 1 1; 1 poll#2 1 1; list 1:A:1", ""},
		{"a poll tells of another session's count", "1 buy#1 1 3 pending; & 1 buy#2 1 1 pending; 1 poll#1 1 3 =A; 2 buy#1 1 2", ""},

		{"lost", "1 buy#1 1 1 =A; 2 buy#1 1 1 =B; list 1:A:1", "lost-order"},
		{"lost with no ids or users", "1 buy#1 1 1; 2 buy#1 1 1; list 0:A:1", "lost-order"},
		{"lost in the rush", "1 buy#1 1 1 =A; list 1:A:1; rush; 2 buy#1 1 1 =B; list 1:A:1", "lost-order"},
		{"an audit need not hold later orders", "1 buy#1 1 1 =A; list 1:A:1; 2 buy#1 1 1 =B; list 1:A:1 2:B:1", ""},
		{"only the replies have ids", "1 buy#1 1 1 =A; 2 buy#1 1 2 =B; list 1:X:1 2:Y:1x2", ""},
		{"the list has no counts", "1 buy#1 1 2; 2 buy#1 2 3 timeout; list 1:X:1 2:Y:2; 0 stock 1 1; 0 stock 2 0", ""},

		{"a refused order is listed", "1 buy#1 1 1 rejected; list 1:A:1", "phantom-order"},
		{"an order that a poll refused is listed", "1 buy#1 1 1 pending; 1 poll#1 1 1 rejected; list 0:A:1", "phantom-order"},
		{"a poll's refusal may be another attempt's", "1 buy#1 1 1 pending; 1 buy#1 1 1 pending; 1 poll#1 1 1 over_limit; list 1:A:1", ""},
		{"a stranger has a fresh item", "1 buy#1 1 1 500; list -1:A:1", "phantom-order"},
		{"others buy a given item", "1 buy#1 3 1 =A; 2 buy#1 3 1 sold_out; list 1:A:3 -1:B:3 0:C:3; 0 stock 3 0", ""},
		{"others may have bought, with no list", "1 buy#1 3 1 sold_out; 0 stock 3 0", ""},

		{"another count", "1 buy#1 1 2 =A; list 1:A:1", "wrong-order"},
		{"another item", "1 buy#1 1 1 =A; list 0:A:2", "wrong-order"},
		{"another user", "1 buy#1 1 1 =A; list 2:A:1", "wrong-order"},
		{"a stranger", "1 buy#1 3 1 =A; list -1:A:3", "wrong-order"},
		{"one id for two users", "1 buy#1 1 1 =A; & 2 buy#1 1 1 =A", "duplicate-id"},

		{"too little stock", "1 buy#1 1 1 =A; list 1:A:1; 0 stock 1 1", "wrong-stock"},
		{"too much stock", "1 buy#1 1 1 500; list 1:A:1; 0 stock 1 3", "wrong-stock"},
		{"a cart may hold stock", "1 cart#1 1 2; 1 buy#1 1 2 rejected; 2 cart#1 1 1; 3 cart#1 1 1 sold_out; list; 0 stock 1 0", ""},
		{"a cart over the limit holds none", "1 cart#1 1 2; 1 buy#1 1 2 over_limit; list; 0 stock 1 1", "wrong-stock"},
		{"an unknown purchase may hold stock", "1 buy#1 1 2 timeout; list; 0 stock 1 1", ""},

		{"sold out with stock left", "1 buy#1 1 2; 2 cart#1 1 1; 2 buy#1 1 1 sold_out", "undersold"},
		{"sold out by a poll", "1 buy#1 1 1 pending; 1 poll#1 1 1 sold_out", "undersold"},
		{"a cart cannot hold more than is left", "1 buy#1 1 2; 2 cart#1 1 2; 2 buy#1 1 2 sold_out; 3 buy#1 1 1 sold_out", "undersold"},
		{"sold out for the user's limit", "limit: 1 buy#1 1 1; 1 buy#2 1 1 sold_out", ""},

		{"a count of 0 is listed", "1 buy#1 1 0 =A; list 1:A:1x0", "odd-order"},
		{"a count of 0 is taken as 1", "1 buy#1 1 0; list 0:A:1; 0 stock 1 2", "odd-order"},
		{"a count of -1 is listed", "1 buy#1 1 -1 =A; 2 buy#1 1 3 =B; 3 buy#1 1 1 =C; list 1:A:1x-1 2:B:1x3 3:C:1; 0 stock 1 0", "odd-order"},
		{"a count of -1 makes stock", "1 cart#1 1 -1; 1 buy#1 1 -1 rejected; list; 0 stock 1 4", "odd-order"},
		{"a reply to an odd count proves nothing", "1 buy#1 1 -1 =A; 2 buy#1 1 0 sold_out; list; 0 stock 1 3", ""},
	})
}

func TestSeats(t *testing.T) {
	grants := []history.SeatGrant{{User: 1, Purchase: 1, Seat: "A1"}, {User: 1, Purchase: 1, Seat: "A1"}, {User: 2, Purchase: 1, Seat: "A1"}}
	listed := []history.ListedSeat{{Order: 1, Item: 1, Seat: "A1"}, {Order: 1, Item: 1, Seat: "A1"}, {Order: 2, Item: 1, Seat: "A1"}}
	for _, c := range []struct {
		script, want string
		shop         history.Shop
	}{
		{"1 buy#1 1 1; 2 buy#1 1 1", "seat-sold-twice", history.Shop{Grants: grants}},
		{"1 buy#1 1 1; 1 buy#1 1 1; 2 buy#1 2 1", "", history.Shop{Grants: grants}},
		{"expiry: 1 buy#1 1 1; wait 1s; 2 buy#1 1 1", "", history.Shop{Grants: grants}},
		{"1 buy#1 1 1 500; 2 buy#1 1 1 500; list 1:1:1 2:2:1", "seat-sold-twice", history.Shop{Listed: listed}},
		{"1 buy#1 1 1 =1; 2 buy#1 1 1 =2; list 1:1:1:cancelled 2:2:1", "", history.Shop{Grants: grants, Listed: listed}},
	} {
		h := play(c.script)
		h.Shop.Grants, h.Shop.Listed = c.shop.Grants, c.shop.Listed
		if got := checkertest.Fired(checker.Check(h, shop.Sale)); got != c.want {
			t.Errorf("%s: want %q, got %q", c.script, c.want, got)
		}
	}
}

func TestFindingsSayWhatTheyRestOn(t *testing.T) {
	for script, want := range map[string][]string{
		"1 buy#1 3 2; 2 buy#1 3 2": {"Item SKU-3 had a stock of 3, and 4 were sold.", "`stock: 3` at line 2"},
		"limit: 1 cart#1 1 1; 1 buy#1 1 1 pending; 1 poll#1 1 1 =A; 1 buy#2 1 1 =B": {
			"User 1 held 2 of item hat", "`limit: 1` at line 7", "POST /carts {purchase 1: 1 × item hat}", "GET /result"},
	} {
		got := checkertest.Explain(checker.Check(play(script), shop.Sale))
		for _, text := range want {
			if !strings.Contains(got, text) {
				t.Errorf("%q is not in\n%s", text, got)
			}
		}
	}
}

func TestWrongStockOnlyWarnsOnGivenItems(t *testing.T) {
	for script, want := range map[string]checker.Severity{
		"list; 0 stock 3 1":              checker.Warning,
		"strict; list; 0 stock 3 1":      checker.Violation,
		"list; 0 stock 3 1; 0 stock 1 1": checker.Violation,
	} {
		if f := checker.Check(play(script), shop.Sale).Findings; len(f) != 1 || f[0].Severity != want {
			t.Errorf("%s: want one %s, got %+v", script, want, f)
		}
	}
}

func TestWhatAPassNeeds(t *testing.T) {
	const race = "1 buy#1 1 3 =A; & 2 buy#1 1 3 sold_out"
	for script, want := range map[string]checker.Verdict{
		"no-replay: " + race:                                                                         checker.Pass,
		"no-replay: " + race + "; list 1:A:1x3":                                                      checker.Pass,
		"no-replay: 1 buy#1 1 3; & 2 buy#1 1 3 500":                                                  checker.Pass,
		"no-replay: 1 cart#1 1 3; & 2 cart#1 1 1 sold_out; 1 buy#1 1 3":                              checker.Pass,
		"no-replay: 1 buy#1 1 3 pending; & 2 buy#1 1 3 pending; 1 poll#1 1 3; 2 poll#1 1 3 sold_out": checker.Pass,
		"no-replay: 1 buy#1 1 3; 2 buy#1 1 3 sold_out":                                               checker.Inconclusive,
		"no-replay: 1 buy#1 1 1; & 2 buy#1 1 3 500":                                                  checker.Inconclusive,
		"no-replay: 1 buy#1 1 1; & 2 buy#1 1 1; 3 buy#1 1 1; 4 buy#1 1 1 sold_out":                   checker.Inconclusive,
		"no-replay: " + race + "; list 1:A:1x3; interrupted":                                         checker.Inconclusive,
		"no-replay: " + race + "; failed":                                                            checker.Inconclusive,
		race:                                                                                         checker.Inconclusive,
		race + "; 3 buy#1 2 1 =B; & 3 buy#1 2 1 rejected":                                            checker.Pass,
	} {
		if result := checker.Check(play(script), shop.Sale); result.Verdict != want {
			t.Errorf("%s: want %s, got %s: %q", script, want, result.Verdict, result.Doubts)
		}
	}
}

func TestRulesThatNeedAListAreNotTestedWithoutOne(t *testing.T) {
	result := checker.Check(play("1 buy#1 1 1 =A"), shop.Sale)
	i := slices.Index(result.Rules, checker.LostOrder)
	if c := result.Coverage[i]; c.Tested || c.Required || !strings.Contains(c.Needs, "`orders`") || slices.Contains(result.Rules, checker.API) {
		t.Errorf("got %+v", c)
	}
}

func TestAccuracy(t *testing.T) {
	const rush = "rush; 1 buy#1 2 1 sold_out; 1 buy#2 1 3 =A; 2 buy#1 1 1 sold_out; 3 buy#1 1 1 over_limit; 4 buy#1 1 1 500; 5 login timeout; 6 buy#1 1 1 no-ports"
	for _, c := range []struct {
		script                          string
		buyers, right, confirmed, notes int
	}{
		{rush, 6, 3, 1, 0},
		{"7 buy#1 3 1 =B; list 7:B:3; " + rush + "; list 7:B:3 1:A:1x3", 6, 3, 1, 0},
		{rush + "; list", 6, 2, 0, 0},
		{rush + "; list 1:A:1x3:cancelled", 6, 3, 0, 1},
	} {
		r := checker.Check(play(c.script), shop.Sale)
		if r.Buyers != c.buyers || r.Right != c.right || len(r.Confirmed) != c.confirmed || len(r.Notes) != c.notes {
			t.Errorf("%+v: got %d of %d right, %d confirmed, and the notes %q", c, r.Right, r.Buyers, len(r.Confirmed), r.Notes)
		}
	}
}

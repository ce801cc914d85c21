package checker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/history"
)

// Item 1 has 3 units, item 2 has 5, and item 3 has one.

func shopTable(t *testing.T, policy history.Policy, cases [][3]string) {
	t.Helper()
	checkertest.Table(t, checker.Counted, shopAPI(policy), shopCatalog, cases)
}

func TestManyOrdersForOneUser(t *testing.T) {
	const two = "2 order#1 1 =A; 2 order#2 2 =B;"
	shopTable(t, history.Policy{}, [][3]string{
		{"both are listed", two + "wait 2s; 2 orders 2:A:1 2:B:2; list 2:A:1 2:B:2", ""},
		{"unknown ones are listed in any order", "2 order#1 1 timeout; 2 order#2 2 timeout; list 2:B:2 2:A:1", ""},
		{"a shop with no limit says over the limit", "2 order#1 1 OVER_LIMIT", ""},
		{"the second is lost", two + "list 2:A:1", "lost-order"},
		{"the second is not in the user's own list", two + "wait 2s; 2 orders 2:A:1", "lost-order"},
		{"their contents are swapped", two + "list 2:A:2 2:B:1", "wrong-order"},
		{"one is listed twice", two + "list 2:A:1 2:A:1 2:B:2", "double-order"},
		{"one purchase is acknowledged twice", "2 order#1 1 =A; 2 order#1 1 =B", "double-order"},
		{"one unknown purchase is listed twice", "2 order#1 1 timeout; 2 order#2 2 timeout; list 2:A:1 2:B:1", "double-order"},
		{"a refused purchase is listed", "2 order#1 3 =A; 2 order#2 3 SOLD_OUT; list 2:A:3 2:B:3", "oversold phantom-order"},
		{"a row fits no purchase", two + "list 2:A:1 2:B:2 2:C:3", "phantom-order"},
		{"one user exceeds the stock", "2 order#1 1 1 =A; 2 order#2 1 1 =B", "oversold"},
		{"a second purchase is falsely sold out", "2 order#1 1 =A; 2 order#2 1 SOLD_OUT", "undersold"},
	})
	shopTable(t, history.Policy{OrdersPerUser: 2}, [][3]string{
		{"two are allowed", two + "2 order#3 1 OVER_LIMIT; list 2:A:1 2:B:2", ""},
		{"a third is not", two + "2 order#3 1 =C", "double-order"},
		{"unless one was cancelled", two + "2 cancel#1; 2 order#3 1 =C; list 2:A:1:cancelled 2:B:2 2:C:1", ""},
		{"the second is refused", "2 order#1 1 =A; 2 order#2 1 OVER_LIMIT", "false-refusal"},
	})
}

func TestIdempotentOrdersAndOrdersWithNoID(t *testing.T) {
	shopTable(t, history.Policy{IdempotentOrders: true}, [][3]string{
		{"the same id again", "2 order#1 3 =A; 2 order#1 3 =A; list 2:A:3", ""},
		{"success again with no id", "2 order#1 3; 2 order#1 3; list 2:A:3", ""},
		{"another id", "2 order#1 1 =A; 2 order#1 1 =B; list 2:A:1 2:B:1", "double-order"},
		{"one of two with no id is lost", "2 order#1 1; 2 order#2 1; list 2:A:1", "lost-order"},
		{"replies with no id prove overselling", "2 order#1 3; 3 order#1 3", "oversold"},
	})
}

func TestCancellation(t *testing.T) {
	const bought = "2 order#1 3 =A;"
	shopTable(t, history.Policy{}, [][3]string{
		{"the unit is resold", bought + "2 cancel#1; 3 order#1 3 =B; list 2:A:3:cancelled 3:B:3", ""},
		{"the order leaves the list", bought + "2 cancel#1; 3 order#1 3 =B; list 3:B:3", ""},
		{"an unknown cancellation may or may not act", bought + "2 cancel#1 timeout; wait 2s; 3 order#1 3 SOLD_OUT; 4 order#1 3 =B", ""},
		{"the stock comes back a little later", bought + "2 cancel#1; 3 order#1 3 SOLD_OUT", ""},
		{"the shop cancels unasked", bought + "3 order#1 3 =B; list 2:A:3:cancelled 3:B:3", ""},
		{"the id of a cancelled order is reused", bought + "2 cancel#1; 2 order#2 1 =A; list 2:A:1", ""},
		{"a refused cancellation frees nothing", bought + "2 cancel#1 ENDED; 3 order#1 3 =B", "oversold"},
		{"a later cancellation hides nothing", bought + "3 order#1 3 =B; 2 cancel#1; list 3:B:3", "oversold"},
		{"the stock never comes back", bought + "2 cancel#1; wait 1s; 3 order#1 3 SOLD_OUT", "undersold"},
		{"another user cancels it", bought + "3 cancel#1 foreign:2; 4 order#1 3 =B; list 4:B:3", "access"},
	})
}

func TestExpiry(t *testing.T) {
	const bought = "2 order#1 3 =A;"
	shopTable(t, history.Policy{PayWithin: payWithin}, [][3]string{
		{"the unit is resold", bought + "wait 1s; 3 order#1 3 =B; 3 pay#1; list 3:B:3:paid", ""},
		{"an unknown payment may have kept it", bought + "2 pay#1 timeout; wait 3s; 3 order#1 3 SOLD_OUT", ""},
		{"a paid unit is resold", bought + "2 pay#1; wait 3s; 3 order#1 3 =B", "oversold"},
		{"a payment lands after the resale", bought + "wait 1s; 3 order#1 3 =B; 2 pay#1", "oversold"},
		{"only the list shows that payment", bought + "2 pay#1 timeout; wait 1s; 3 order#1 3 =B; 3 pay#1; list 2:A:3:paid 3:B:3:paid", "oversold"},
		{"a paid order leaves the list", bought + "2 pay#1; wait 3s; list", "lost-order"},
		{"the stock never comes back", bought + "wait 2s; 3 order#1 3 SOLD_OUT", "undersold"},
	})
	shopTable(t, history.Policy{PayWithin: time.Hour}, [][3]string{
		{"unknown orders that have not expired are listed", bought + "3 order#1 3 timeout; list 2:A:3 3:B:3", "oversold"},
	})
}

func TestHoldsOnCountedStock(t *testing.T) {
	shopTable(t, history.Policy{ReservationsHoldStock: true}, [][3]string{
		{"a hold keeps its units", "2 hold#1 1 1; 3 hold#1 1 1 SOLD_OUT", ""},
		{"holds exceed the stock", "2 hold#1 1 1; 3 hold#1 1 1", "oversold"},
		{"an ordered hold counts once", "2 hold#1 1 1; 2 order#1 =A; 3 hold#1 1 SOLD_OUT; list 2:A:1x2", "undersold"},
		{"a cancellation frees an ordered hold", "2 hold#1 3; 2 order#1 =A; 2 cancel#1; wait 1s; 3 hold#1 3 SOLD_OUT", "undersold"},
	})
}

func TestEachPurchaseIsABuyerWithNoLimit(t *testing.T) {
	run := checkertest.New(shopAPI(history.Policy{}), shopCatalog).Play(
		"2 order#1 3 =A; 2 order#2 1 =B; 2 order#3 3 SOLD_OUT; 2 order#4 2 SOLD_OUT; 2 order#5 1 timeout; list 2:A:3 2:B:1")
	if r := checker.CheckPartOfRun(run.History, checker.Counted); r.Buyers != 5 || r.Right != 3 || len(r.Confirmed) != 2 {
		t.Errorf("%d buyers, %d right, %d confirmed", r.Buyers, r.Right, len(r.Confirmed))
	}
}

func TestAUserWithThousandsOfOrders(t *testing.T) {
	const orders = 2000
	var script, list strings.Builder
	for n := 1; n <= orders; n++ {
		outcome := fmt.Sprint("=", n)
		if n%10 == 0 {
			outcome = "timeout"
		}
		fmt.Fprintf(&script, "2 order#%d 1 %s;", n, outcome)
		fmt.Fprintf(&list, " 2:%d:1", n)
	}
	h := checkertest.New(shopAPI(history.Policy{}), shopCatalog).Play(script.String() + "list" + list.String()).History
	setStock(h, orders)
	if r := checker.CheckPartOfRun(h, checker.Counted); r.Verdict != checker.Pass || r.Sold[1] != orders || len(r.Findings) > 0 {
		t.Errorf("%s, %d sold\n%s", r.Verdict, r.Sold[1], checkertest.Explain(r))
	}
}

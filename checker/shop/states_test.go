package shop_test

import (
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/shop"
)

func TestRulesAfterTheOrder(t *testing.T) {
	const ordered, expiring = "changes: 1 buy#1 1 3 =A; ", "changes expiry: 1 buy#1 1 3 =A; "
	playAll(t, [][3]string{
		{"cancelled units are sold again", ordered + "1 cancel#1 1 3; 2 buy#1 1 3 =B; list 1:A:1x3:cancelled 2:B:1x3; 0 stock 1 0", ""},
		{"a cancellation doubles the order's count", ordered + "1 cancel#1 1 3; list 1:A:1x6:cancelled", "wrong-order"},
		{"a cancelled order leaves the list", ordered + "1 cancel#1 1 3; list; 0 stock 1 3", ""},
		{"a cancellation with no reply may have worked", ordered + "1 cancel#1 1 3 timeout; 2 buy#1 1 3 =B", ""},
		{"or not", ordered + "1 cancel#1 1 3 timeout; wait 9s; 2 buy#1 1 3 sold_out; list 1:A:1x3; 0 stock 1 0", ""},
		{"a refused cancellation frees nothing", ordered + "1 cancel#1 1 3 rejected; 2 buy#1 1 1 =B", "oversold"},
		{"two cancellations restock twice", ordered + "1 cancel#1 1 3; & 1 cancel#1 1 3; 2 buy#1 1 3 =B; 3 buy#1 1 1 =C", "oversold"},
		{"units may take a while to come back", ordered + "1 cancel#1 1 3; 2 buy#1 1 1 sold_out", ""},
		{"units never come back", ordered + "1 cancel#1 1 3; list 1:A:1x3:cancelled; 2 buy#1 1 1 sold_out; 0 stock 1 0", "wrong-stock undersold"},
		{"a cart that took no stock hides nothing", ordered + "2 cart#1 1 3; 2 buy#1 1 3 sold_out; 1 cancel#1 1 3; 3 cart#1 1 3; 3 buy#1 1 3 sold_out;" +
			"wait 9s; 4 cart#1 1 1; 4 buy#1 1 1 sold_out", "undersold"},
		{"buy, cancel and buy again", "changes limit: 1 buy#1 1 1 =A; 1 cancel#1 1 1; 1 buy#2 1 1 =B; list 1:A:1:cancelled 1:B:1", ""},
		{"so, under the same id", "changes limit: 1 buy#1 1 1 =A; 1 cancel#1 1 1; 1 buy#2 1 1 =A; list 1:A:1", ""},
		{"a cancellation lifts the limit twice", "changes limit: 1 buy#1 1 1 =A; 1 cancel#1 1 1; 1 buy#2 1 1 =B; 1 buy#3 1 1 =C", "over-limit"},
		{"a cancellation by item may be of either order", "by-item: 1 buy#1 1 1 =A; 1 buy#2 1 2 =B; 1 cancel#1 1 1; 2 buy#1 1 2 =C; list 1:A:1 2:C:1x2", ""},

		{"paid", ordered + "1 pay#1 1 3; list 1:A:1x3:paid", ""},
		{"a refund", ordered + "1 pay#1 1 3; 1 cancel#1 1 3; list 1:A:1x3:cancelled; 0 stock 1 3", ""},
		{"pay and cancel at once may be a refund", ordered + "1 cancel#1 1 3; & 1 pay#1 1 3; list 1:A:1x3:cancelled", ""},
		{"the payment overwrites the cancellation", ordered + "1 cancel#1 1 3; & 1 pay#1 1 3; wait 1ms; list 1:A:1x3:paid", "wrong-state"},
		{"paid after it was cancelled", ordered + "1 cancel#1 1 3; 1 pay#1 1 3", "wrong-state"},
		{"a payment is not listed", ordered + "1 pay#1 1 3; wait 1ms; list 1:A:1x3", "wrong-state"},
		{"a payment with no reply need not be", ordered + "1 pay#1 1 3 timeout; wait 9s; list 1:A:1x3", ""},
		{"a cancellation is not listed", ordered + "1 cancel#1 1 3; wait 1ms; list 1:A:1x3; 2 buy#1 1 1 sold_out; 0 stock 1 0", "wrong-state"},

		{"an unpaid order expires", expiring + "wait 1s; 2 buy#1 1 3 =B; 2 pay#1 1 3; list 1:A:1x3:cancelled 2:B:1x3:paid", ""},
		{"an expired order keeps its units", expiring + "wait 1s; list 1:A:1x3:cancelled; wait 1s; 2 buy#1 1 1 sold_out; 0 stock 1 0", "wrong-stock undersold"},
		{"a late sweeper leaves time to pay", expiring + "wait 1400ms; 1 pay#1 1 3; wait 9s; list 1:A:1x3:paid; 0 stock 1 0", ""},
		{"an unpaid order stays", expiring + "wait 9s; 2 buy#1 1 1 sold_out; wait 1ms; list 1:A:1x3; 0 stock 1 0", "wrong-state"},
		{"but it may, until someone wants its units", expiring + "wait 9s; list 1:A:1x3; 0 stock 1 0", ""},
		{"an order may expire early", expiring + "wait 600ms; 2 buy#1 1 3 =B", ""},
		{"a declined payment may cancel the order", expiring + "1 pay#1 1 3 rejected; 2 buy#1 1 3 =B; list 1:A:1x3:cancelled 2:B:1x3", ""},
		{"a refund keeps the units", ordered + "1 pay#1 1 3; 1 pay#1 1 3 rejected; 1 cancel#1 1 3; list 1:A:1x3:cancelled; wait 1s; 0 stock 1 0", "wrong-stock"},
		{"a queued cancellation keeps the units", ordered + "1 cancel#1 1 3 pending; list 1:A:1x3:cancelled; wait 1s; 0 stock 1 0", "wrong-stock"},
		{"so, with no list", expiring + "wait 9s; 2 buy#1 1 1 sold_out", "undersold"},
		{"a paid order expires", expiring + "1 pay#1 1 3; wait 1s; list 1:A:1x3:cancelled; 0 stock 1 3", "wrong-state"},
		{"a payment lands after the unit was resold", expiring + "wait 1s; 2 buy#1 1 3 =B; 1 pay#1 1 3", "oversold"},
		{"an expired order is paid", expiring + "wait 1s; list 1:A:1x3:cancelled; 1 pay#1 1 3; list 1:A:1x3:paid", "wrong-state"},

		{"another buyer is refused", ordered + "2 cancel#1 1 3 foreign:1 rejected; list 1:A:1x3", ""},
		{"or is told yes, to no effect", ordered + "2 cancel#1 1 3 foreign:1; list 1:A:1x3; 3 buy#1 1 1 sold_out", ""},
		{"another buyer cancels", "changes: 2 buy#1 1 1 =B; 1 buy#1 1 1 =A; 2 cancel#1 1 1 foreign:1; list 2:B:1 1:A:1:cancelled", "access"},
		{"a file may lack pay_within", ordered + "2 cancel#1 1 3 foreign:1; list 1:A:1x3:cancelled", ""},
		{"so, with no list", ordered + "2 cancel#1 1 3 foreign:1; 3 buy#1 1 1 =B", "access"},
		{"it may have expired instead", expiring + "2 cancel#1 1 3 foreign:1; wait 1s; list 1:A:1x3:cancelled", ""},
	})
}

func TestEvidenceTellsOneOrdersStory(t *testing.T) {
	result := checker.Check(play("changes: 1 buy#1 1 2 =A; 2 buy#1 1 1 =B; 1 cancel#1 1 2; & 1 cancel#1 1 2; 3 buy#1 1 2 =C; 4 buy#1 1 1 =D"), shop.Sale)
	want := []string{
		"What became of user 1's order", "2 of 3  user 1 orders 2", "3 of 3  user 2 orders 1",
		"1 of 3  user 1's order is cancelled (cancel: 2 sent, 2 ok)", "3 of 3  user 3 orders 2", "4 of 3  user 4 orders 1. The count went wrong here",
	}
	if len(result.Findings) != 1 || !slices.EqualFunc(result.Findings[0].Details, want, strings.Contains) {
		t.Fatalf("got\n%s", checkertest.Explain(result))
	}
	if replay := strings.Join(result.Findings[0].Replay, "\n"); strings.Count(replay, "/cancel") != 2 {
		t.Errorf("the replay does not cancel twice:\n%s", replay)
	}
}

func TestUnitsAreFollowedThroughTheRush(t *testing.T) {
	h := play("changes expiry: rush; 1 buy#1 1 1 =A; 2 buy#1 1 1 =B; 3 buy#1 1 1 =C; wait 200ms; 1 pay#1 1 1; 2 cancel#1 1 1; wait 2s; list 1:A:1:paid")
	h.Rush.End = h.Ops[len(h.Ops)-1].End
	units := checker.Check(h, shop.Sale).Units
	for point, want := range map[int][3]int64{0: {0, 0, 3}, 10: {3, 0, 0}, 50: {1, 1, 1}, 99: {0, 1, 2}} {
		if got := [3]int64{units.Held[point], units.Paid[point], units.Free[point]}; got != want {
			t.Errorf("at point %d, the units held, paid and free are %v, want %v", point, got, want)
		}
	}
}

package checker_test

import (
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/food"
	"flashjudge/checker/seat"
)

func TestAPassNeedsATestOfEachRequiredRule(t *testing.T) {
	const (
		lastUnit = "2 add#1 2 1; 3 add#1 2 1; 2 order#1 =A; & 3 order#1 FOOD_OUT_OF_STOCK;"
		twice    = "races; 4 add#1 1 1; 4 order#1 =B; & 4 order#1 ORDER_OUT_OF_LIMIT;"
		list     = "list 2:A:2 4:B:1;"
		oneSeat  = "2 hold#1 2; & 3 hold#1 2 SEAT_TAKEN; 2 order#1 2 =A; races; 4 hold#1 1; 4 order#1 1 =B; & 4 order#1 1 ORDER_OUT_OF_LIMIT;"
	)
	inTurn := func(script string) string { return strings.Replace(script, "&", "", 1) }
	for _, c := range []struct {
		name, script string
		sale         *checker.Sale
		untested     []string
	}{
		{"all three", lastUnit + twice + list, food.Sale, nil},
		{"the last unit is sold with no rival", inTurn(lastUnit) + twice + list, food.Sale, []string{"oversold"}},
		{"the rival gets no answer", strings.Replace(lastUnit, "FOOD_OUT_OF_STOCK", "timeout", 1) + twice + list, food.Sale, []string{"oversold"}},
		{"the second order comes after the first", lastUnit + inTurn(twice) + list, food.Sale, []string{"double-order"}},
		{"an unread list is waived", lastUnit + twice + "unread 500; waive no-audit", food.Sale, []string{"lost-order"}},
		{"the untested rule is waived", inTurn(lastUnit) + twice + list + "waive oversold", food.Sale, nil},
		{"nothing is sold", "2 login; list", food.Sale, []string{"double-order", "lost-order", "oversold"}},
		{"all three, of seats", oneSeat + list, seat.Sale, nil},
		{"the seat is held with no rival", inTurn(oneSeat) + list, seat.Sale, []string{"seat-sold-twice"}},
	} {
		r := checker.Check(playIn(c.sale, c.script), c.sale)
		var untested []string
		for _, doubt := range r.Doubts {
			untested = append(untested, strings.Fields(doubt)[2])
		}
		if !slices.Equal(untested, c.untested) || (r.Verdict == checker.Pass) != (untested == nil) || r.Verdict == checker.Fail {
			t.Errorf("%s: %s, %q\n%s", c.name, r.Verdict, r.Doubts, checkertest.Explain(r))
		}
	}
}

func TestOneReservationIDForTwoUsers(t *testing.T) {
	checkertest.Table(t, food.Sale, apis[food.Sale], catalogs[food.Sale], [][3]string{
		{"both in use", "2 cart#1 =C; 3 cart#1 =C", "duplicate-id"},
		{"used again after an order", "2 cart#1 =C; 2 add#1 1 1; 2 order#1 =A; 3 cart#1 =C", ""},
		{"twice for one user", "2 cart#1 =C; 2 cart#2 =C", ""},
	})
	checkertest.Table(t, seat.Sale, apis[seat.Sale], catalogs[seat.Sale], [][3]string{
		{"both live", "2 hold#1 1 =H; 3 hold#1 2 =H", "duplicate-id"},
		{"used again after a release", "2 hold#1 1 =H; 2 release#1 1; 3 hold#1 2 =H", ""},
		{"used again after expiry", "2 hold#1 1 =H; wait 1s; 3 hold#1 2 =H", ""},
	})
}

func TestALostUpdateGetsItsOwnCause(t *testing.T) {
	const adds = "races; 2 add#1 1 1; & 2 add#1 1 1; & 2 add#1 1 1; 2 order#1 =A; list 2:A:1"
	raced, inTurn := check(adds).Findings[0], check(strings.ReplaceAll(adds, "&", "")).Findings[0]
	if want := "User 2's order is shown as 1 × food 1, but the cart held 3 × food 1."; raced.Summary != want {
		t.Errorf("got %q, want %q", raced.Summary, want)
	}
	if !strings.Contains(raced.Cause, "lost update") || inTurn.Cause != checker.WrongOrder.Cause {
		t.Errorf("with a race: %q; without: %q", raced.Cause, inTurn.Cause)
	}
}

func TestTheWorstFindingComesFirst(t *testing.T) {
	r := check("strict; 1 login 3 16; 4 login garbled; 4 foods forged; 2 add#1 2 1; 3 add#1 2 1; 2 order#1 =A; 3 order#1 =B; list 2:A:2")
	if got, want := checkertest.Fired(r), "oversold lost-order access api weak-token"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

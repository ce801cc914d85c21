package food

import (
	"slices"
	"testing"

	foodapi "flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/dataset"
	"flashjudge/history"
)

var catalog = dataset.Catalog{Foods: []dataset.Food{
	{ID: 1, Stock: 4, Price: checkertest.Price}, {ID: 2, Stock: 6, Price: checkertest.Price}, {ID: 3, Stock: 100, Price: checkertest.Price},
}}

func TestFaults(t *testing.T) {
	checkertest.Table(t, Sale, foodapi.API, catalog, [][3]string{
		{"one unit too many", "2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 =B; list 2:A:1x3 3:B:1x2", "oversold"},
		{"oversold by a listed unknown order", "2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 timeout; list 2:A:1x3 3:B:1x2", "oversold"},
		{"oversold, and hidden from the list", "2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 =B; list 2:A:1x3", "oversold lost-order"},
		{"oversold, and no list", "2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 =B; unread 500", "oversold no-audit"},
		{"oversold through an add that raced the order", `races; 2 add#1 1 1; 2 order#1 =A; & 2 add#1 1 2
			3 add#1 1 3; 3 order#1 =B; list 2:A:1x3 3:B:1x3`, "oversold"},
		{"a later negative order hides nothing", `2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 =B
			exploration; 4 add#1 1 -5; 4 order#1 =C; list 2:A:1x3 3:B:1x2 4:C:1x-5`, "oversold odd-order"},
		{"nor does one made by odd input", `2 add#1 1 3; 2 order#1 =A; 3 add#1 1 2; 3 order#1 =B
			exploration; 4 order odd; list 2:A:1x3 3:B:1x2 4:C:1x-5`, "oversold"},

		{"two adds of two at once", "races; 2 add#1 3 2; & 2 add#1 3 2", "cart-limit"},
		{"a count that wraps round", "exploration; 2 add#1 3 4294967297; 2 order#1 =A; list 2:A:3", "cart-limit"},
		{"an order of four, by an unknown add", "races; 2 add#1 3 2; 2 add#1 3 2 timeout; 2 order#1 =A; list 2:A:3x4", "cart-limit"},
		{"odd input in a later session undoes nothing", "races; 2 add#1 3 2; & 2 add#1 3 2; exploration; 2 add#2 odd 500", "cart-limit"},

		{"sold out with plenty left", "2 add#1 1 2; 2 order#1 FOOD_OUT_OF_STOCK", "undersold"},
		{"sold out before the rival was sent", "2 add#1 1 2; 2 order#1 FOOD_OUT_OF_STOCK; 3 add#1 1 3; 3 order#1 =B", "undersold"},
		{"the last unit, briefly reserved", `races; 2 add#1 1 3; 2 order#1 =A; 3 add#1 1 3; 4 add#1 1 1
			3 order#1 FOOD_OUT_OF_STOCK; & 4 order#1 FOOD_OUT_OF_STOCK`, "undersold"},
		{"stock that never catches up", "2 add#1 1 2; 2 order#1 =A; wait 1s; 3 foods 1 3", "stale-stock"},

		{"an empty order", "exploration; 2 cart#1; 2 order#1 =A; list 2:A:", "odd-order"},
		{"a negative order adds stock, and is not also oversold", `exploration; 2 add#1 1 -5; 2 order#1 =A
			3 add#1 1 3; 3 order#1 =B; 4 add#1 1 3; 4 order#1 =C; list 2:A:1x-5 3:B:1x3 4:C:1x3`, "odd-order"},

		{"a food is missing from the order", "2 add#1 1 1; 2 add#1 2 1; 2 order#1 =A; list 2:A:1", "wrong-order"},
		{"a refused add is in the order", "2 add#1 3 1; 2 add#1 2 3 FOOD_OUT_OF_LIMIT; 2 order#1 =A; list 2:A:3,2", "wrong-order"},
		{"an add after ordering is in the order", "2 add#1 3 1; 2 order#1 =A; 2 add#1 3 1; list 2:A:3x2", "wrong-order"},
		{"a racing add is first out of the order, then in it", `races; 2 add#1 3 1; 2 order#1 =A; & 2 add#1 3 2
			list 2:A:3; list 2:A:3x3`, "wrong-order"},
		{"a removal is not made", "2 add#1 3 2; 2 add#1 3 -1; 2 order#1 =A; list 2:A:3x2", "wrong-order"},
		{"an add after a refused order is dropped", "exploration; 2 order#1 EMPTY_REQUEST; 2 add#1 3 1; 2 order#1 =A; list 2:A:", "wrong-order"},

		{"a cart is forgotten", "2 cart#1; 2 add#1 3 1 CART_NOT_FOUND", "false-refusal"},
		{"a cart is mistaken for another user's", "2 cart#1; 2 add#1 3 1 NOT_AUTHORIZED_TO_ACCESS_CART", "false-refusal"},
		{"a cart with room is full", "2 add#1 3 1; 2 add#1 3 1 FOOD_OUT_OF_LIMIT", "false-refusal"},
		{"an unknown food is accepted", "exploration; 2 add#1 9 1 missing", "api"},
	})
}

func TestValidVariants(t *testing.T) {
	checkertest.Table(t, Sale, foodapi.API, catalog, [][3]string{
		{"every unit sells", "2 add#1 1 3; 2 order#1 =A; 3 add#1 1 1; 3 order#1 =B; 4 add#1 1 1; 4 order#1 FOOD_OUT_OF_STOCK; list 2:A:1x3 3:B:1", ""},
		{"an unknown order was not stored", "2 add#1 1 3; 2 order#1 timeout; 3 add#1 1 3; 3 order#1 =B; list 3:B:1x3", ""},
		{"an unknown order may have the stock", "2 add#1 1 3; 2 order#1 timeout; 3 add#1 1 3; 3 order#1 FOOD_OUT_OF_STOCK; list", ""},
		{"one food of the cart is sold out", "2 add#1 1 3; 2 order#1 =A; 3 add#1 3 1; 3 add#1 1 2; 3 order#1 FOOD_OUT_OF_STOCK", ""},
		{"the rival's clock is wrong", "skew 20ms; 2 add#1 1 2; 3 add#1 1 3; 2 order#1 FOOD_OUT_OF_STOCK; 3 order#1 =B", ""},
		{"a lost worker may have bought the stock", "partial; 2 add#1 1 2; 2 order#1 FOOD_OUT_OF_STOCK", ""},
		{"split rows, and rows of nothing", "2 add#1 3 2; 2 order#1 =A; 2 orders 2:A:3x2; list 2:A:3,2,9x0,3,2x-1", ""},
		{"a racing add is in the order", "races; 2 add#1 3 1; 2 order#1 =A; & 2 add#1 3 2; list 2:A:3x3", ""},
		{"a racing add is not", "races; 2 add#1 3 1; 2 add#1 3 2; & 2 order#1 =A; list 2:A:3", ""},
		{"an unknown order lands after a later add", "races; 2 add#1 3 1; 2 order#1 timeout; 2 add#1 3 1; list 2:A:3x2", ""},
		{"adds after ordering are accepted", "exploration; 2 add#1 3 3; 2 order#1 =A; 2 add#1 3 3; 2 add#1 9 1 missing; list 2:A:3x3", ""},
		{"adds after ordering are refused", `exploration; 2 add#1 3 1; 2 order#1 =A
			2 add#1 3 1 CART_NOT_FOUND; 2 add#1 3 1 NOT_AUTHORIZED_TO_ACCESS_CART; list 2:A:3`, ""},
		{"taking out what is not there is ignored", "exploration; 2 add#1 3 -1; 2 add#1 3 2; 2 order#1 =A; list 2:A:3x2", ""},
		{"or counted below zero", "exploration; 2 add#1 3 -1; 2 add#1 3 4; 2 order#1 =A; list 2:A:3x3", ""},
		{"or refused", "exploration; 2 add#1 3 -1 FOOD_NOT_FOUND", ""},
		{"an empty cart gets any refusal", "exploration; 2 order#1 CART_NOT_FOUND; 3 order#1 FOOD_OUT_OF_STOCK; 4 order#1 ORDER_OUT_OF_LIMIT", ""},
		{"an unknown removal may have made room", "races; 2 add#1 3 3; 2 add#1 3 -1 timeout; 2 add#1 3 1", ""},
		{"stock lags within the settling time", "2 add#1 1 2; 2 order#1 =A; wait 400ms; 3 foods 1 4", ""},
	})
}

func TestTiedStartsFollowTheirEnds(t *testing.T) {
	h := checkertest.New(foodapi.API, catalog).Play("exploration; 2 add#1 3 2; 2 add#1 3 -1; 2 order#1 =A; list 2:A:3x2").History
	// The removal took no time on a coarse clock, and came first, when there was nothing to remove.
	h.Ops[1].Start, h.Ops[1].End = h.Ops[0].Start, h.Ops[0].Start
	if result := checker.CheckPartOfRun(h, Sale); len(result.Findings) > 0 {
		t.Error(checkertest.Explain(result))
	}
}

func TestALoneBuyerIsRefusedStockThatIsStillShown(t *testing.T) {
	const (
		oneLeft = "races; 2 add#1 1 3; 2 order#1 1 1 1 =A; 3 add#1 1 1; 4 add#1 1 2;"
		refused = oneLeft + "3 order#1 1 FOOD_OUT_OF_STOCK;"
		read    = "wait 600ms; 5 foods 1 1"
	)
	checkertest.Table(t, Sale, foodapi.API, catalog, [][3]string{
		{"the unit is still shown", refused + read, "api undersold"},
		{"the unit is gone", refused + "wait 600ms; 5 foods 1 0", "undersold"},
		{"the read is too soon", refused + "wait 400ms; 5 foods 1 1", "undersold"},
		{"the read shows more than can be left", refused + "wait 600ms; 5 foods 1 2", "undersold stale-stock"},
		{"the read is not in the races", refused + "audit;" + read, "undersold"},
		{"another order is in flight", refused + "& 4 order#1 1 1 FOOD_OUT_OF_STOCK;" + read, "undersold"},
		{"an unknown order may have the unit", oneLeft + "4 order#1 1 1 timeout; 3 order#1 1 FOOD_OUT_OF_STOCK;" + read, ""},
		{"two units are refused", "races; 4 add#1 1 2; 4 order#1 1 1 FOOD_OUT_OF_STOCK;" + read, "undersold"},
	})
	run := checkertest.New(foodapi.API, catalog).Play(refused + read)
	run.Checks = []history.Check{{Race: true, Status: history.CheckPassed, End: run.Now}}
	result := checker.CheckPartOfRun(run.History, Sale)
	evidence := result.Findings[0].Evidence
	if result.Verdict != checker.Fail || !slices.Contains(result.Broken[0], checker.API) ||
		len(evidence) != 2 || evidence[0].Op.Reason != history.SoldOut || evidence[1].Op.Kind != history.Browse {
		t.Errorf("%s, the race broke %d rules\n%s", result.Verdict, len(result.Broken[0]), checkertest.Explain(result))
	}
}

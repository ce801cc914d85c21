package checker_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	foodapi "flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/food"
	"flashjudge/dataset"
	"flashjudge/history"
)

// The simulated buyers want the first two foods.
var foodCatalog = dataset.Catalog{Foods: []dataset.Food{
	{ID: 1, Stock: 4, Price: checkertest.Price}, {ID: 2, Stock: 6, Price: checkertest.Price}, {ID: 3, Stock: 100, Price: checkertest.Price},
}}

// removal is what a server does when more is taken out of a cart than is in it.
type removal uint8

const (
	ignores removal = iota
	refuses
	stopsAtZero
	goesBelowZero
)

type counts [3]int16 // by food

type shop struct {
	removal                   removal
	failureEmpties, orderEnds bool
	stock                     counts
	carts                     [maxUsers][3]counts
	orders                    [maxUsers]counts
	ordered                   [maxUsers]uint16 // the cart
}

func (s shop) Apply(op *history.Op, _ time.Duration) (shop, history.Reason) {
	var refusal history.Reason
	switch {
	case op.Kind != history.Amend && op.Kind != history.Order:
	case s.orderEnds && s.ordered[op.User] == op.Purchase:
		refusal = history.UnknownReservation
	case op.Kind == history.Amend:
		refusal = s.add(&s.carts[op.User][op.Purchase], op.Item(), int16(op.Count()))
	default:
		refusal = s.order(op.User, op.Purchase)
	}
	return s, refusal
}

func (s *shop) add(cart *counts, food int32, n int16) history.Reason {
	switch {
	case n > 0 && cart[1]+cart[2]+n > foodapi.CartLimit:
		return history.TooManyUnits
	case cart[food]+n >= 0 || s.removal == goesBelowZero:
		cart[food] += n
	case s.removal == refuses:
		return history.UnknownItem
	case s.removal == stopsAtZero:
		cart[food] = 0
	}
	return 0
}

func (s *shop) order(user int32, purchase uint16) history.Reason {
	cart := &s.carts[user][purchase]
	switch {
	case s.ordered[user] != 0:
		return history.OverLimit
	case *cart == counts{} || slices.Min(cart[:]) < 0:
		return history.EmptyBody
	case cart[1] > s.stock[1] || cart[2] > s.stock[2]:
		if s.failureEmpties {
			*cart = counts{}
		}
		return history.SoldOut
	}
	s.stock[1] -= cart[1]
	s.stock[2] -= cart[2]
	s.orders[user], s.ordered[user] = *cart, purchase
	return 0
}

func (s shop) OrdersOf(user int32, _ time.Duration) []history.ListedOrder {
	if s.ordered[user] == 0 {
		return nil
	}
	var items []history.OrderLine
	for food, n := range s.orders[user] {
		if n != 0 {
			items = append(items, history.OrderLine{Item: int32(food), Count: int32(n)})
		}
	}
	return []history.ListedOrder{checkertest.Priced(user, orderID(user, s.ordered[user]), items)}
}

func (s shop) Shows(food int32, _ time.Duration) int32 { return int32(s.stock[food]) }

func foodRequests(random *rand.Rand, phase history.Phase) []history.Op {
	add := func(purchase uint16, counts ...int64) history.Op {
		return history.Op{Kind: history.Amend, Purchase: purchase, Args: history.AmendArgs(1+random.Int32N(2), counts[random.IntN(len(counts))])}
	}
	order := func(purchase uint16) history.Op {
		return history.Op{Kind: history.Order, Purchase: purchase, Args: history.Args{1}}
	}
	ops := []history.Op{{Kind: history.Reserve, Purchase: 1}, add(1, 1)}
	if phase != history.Rush {
		ops = append(ops, history.Op{Kind: history.Reserve, Purchase: 2})
	}
	for range random.IntN(5) {
		switch purchase := uint16(1 + random.IntN(4)/3); {
		case phase == history.Rush:
			ops = append(ops, add(1, 1))
		case random.IntN(4) == 0:
			ops = append(ops, order(purchase))
		case phase == history.Races && random.IntN(3) > 0:
			ops = append(ops, add(purchase, 1, 2))
		default:
			ops = append(ops, add(purchase, 1, 2, 3, 4, 0, -1, -1, -2))
		}
	}
	return append(ops, order(1), history.Op{Kind: history.ListOwn}, history.Op{Kind: history.Browse, Args: history.Args{1}})
}

func foodHarness() *harness[shop] {
	m := &harness[shop]{Sale: food.Sale, SplitLines: true, API: foodapi.API, Catalog: foodCatalog, Requests: foodRequests, Refusals: map[history.Kind][]history.Reason{
		history.Amend: {0, 0, history.TooManyUnits, history.UnknownReservation},
		history.Order: {0, 0, history.SoldOut, history.OverLimit, history.UnknownReservation},
	}}
	for i := range 16 {
		m.Servers = append(m.Servers, shop{removal: removal(i % 4), failureEmpties: i&4 != 0, orderEnds: i&8 != 0, stock: counts{0, 4, 6}})
	}
	return m
}

func TestCorrectFoodServersGetNoFinding(t *testing.T) { foodHarness().testNoFindings(t, 5000) }

func TestLinearizableFoodHistoriesGetNoFinding(t *testing.T) {
	foodHarness().testAgainstPorcupine(t, 1000)
}

func TestPlantedFoodFaultsAreAlwaysCaught(t *testing.T) {
	foodHarness().testFaultsAreCaught(t, 150, map[*checker.Rule]plant{
		checker.Oversold: func(r *checkertest.Run) bool { // the shop had one unit fewer than it lists as sold
			sold := int32(0)
			for _, o := range r.Audits[1].Lists[0].Orders {
				for _, item := range o.Lines {
					if item.Item == 1 {
						sold += item.Count
					}
				}
			}
			setStock(r.History, sold-1)
			// An unknown order that may be negative may have added stock.
			return sold > 0 && !slices.ContainsFunc(r.Ops, func(op history.Op) bool { return op.Kind == history.Amend && op.Count() < 0 })
		},
		food.CartLimit: atRow(func(l *history.OrderList, row int) {
			l.Orders[row].Lines = append(l.Orders[row].Lines, history.OrderLine{Item: 3, Count: 3})
		}),
		checker.Undersold: func(r *checkertest.Run) bool { // it had far more than it sold
			setStock(r.History, 100, 100)
			return slices.ContainsFunc(r.Ops, func(op history.Op) bool { return op.Phase == history.Rush && op.Reason == history.SoldOut })
		},
		food.StaleStock:  atRequest(history.Order, func(r *checkertest.Run, _ *history.Op) { r.Play("20 foods 1 4; 20 foods 2 6") }),
		checker.OddOrder: scripted("exploration; 20 cart#1; 20 add#1 3 -1; 20 order#1 =A"),
	})
}

package checker_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
)

// wanted is how many of the seats the simulated buyers try for.
const wanted = 5

var seatCatalog = dataset.Catalog{Areas: []dataset.Area{{ID: 1, Price: checkertest.Price,
	Seats: []dataset.Seat{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}, {ID: 5}, {ID: 6}, {ID: 7}, {ID: 8}}}}}

type booking struct {
	seats uint8 // a bit for each
	until time.Duration
}

type theatre struct {
	length time.Duration
	// oneHold ends a user's holds when the user makes another; failureEnds, when an order fails.
	oneHold, failureEnds, forgetsExpired bool

	holds   [maxUsers][4]booking
	orders  [maxUsers]uint8
	ordered [maxUsers]uint16 // the hold
}

func (t theatre) taken(now time.Duration) (held, sold uint8) {
	for user := range t.holds {
		sold |= t.orders[user]
		for _, h := range t.holds[user] {
			if h.until > now {
				held |= h.seats
			}
		}
	}
	return held, sold
}

func (t theatre) Apply(op *history.Op, now time.Duration) (theatre, history.Reason) {
	own := &t.holds[op.User]
	switch h := own[op.Purchase]; {
	case op.Kind == history.Reserve:
		var seats uint8
		for _, id := range op.Items() {
			seats |= 1 << id
		}
		if held, sold := t.taken(now); seats&(held|sold) != 0 {
			return t, history.SoldOut
		}
		if t.oneHold {
			clear(own[:])
		}
		own[op.Purchase] = booking{seats, now + t.length}
	case op.Kind != history.Order && op.Kind != history.Release:
	case op.Kind == history.Order && t.orders[op.User] != 0:
		if t.failureEnds {
			own[op.Purchase] = booking{}
		}
		return t, history.OverLimit
	case h.seats == 0 || h.until <= now && (t.forgetsExpired || op.Kind == history.Release):
		return t, history.UnknownReservation
	case h.until <= now:
		return t, history.Expired
	case op.Kind == history.Order:
		t.orders[op.User], t.ordered[op.User] = h.seats, op.Purchase
		own[op.Purchase] = booking{}
	default:
		own[op.Purchase] = booking{}
	}
	return t, 0
}

func (t theatre) OrdersOf(user int32, _ time.Duration) []history.ListedOrder {
	if t.orders[user] == 0 {
		return nil
	}
	var items []history.OrderLine
	for id := range int32(wanted + 1) {
		if t.orders[user]>>id&1 != 0 {
			items = append(items, history.OrderLine{Item: id, Count: 1})
		}
	}
	return []history.ListedOrder{checkertest.Priced(user, orderID(user, t.ordered[user]), items)}
}

func (t theatre) Shows(id int32, now time.Duration) int32 {
	switch held, sold := t.taken(now); {
	case sold>>id&1 != 0:
		return int32(seatmap.Sold)
	case held>>id&1 != 0:
		return int32(seatmap.Held)
	}
	return int32(seatmap.Available)
}

func seatRequests(random *rand.Rand, _ history.Phase) (ops []history.Op) {
	anySeat := func() int32 { return 1 + random.Int32N(wanted) }
	for purchase := range uint16(1 + random.IntN(3)) {
		hold := history.Op{Kind: history.Reserve, Purchase: purchase + 1, Args: history.Args{anySeat(), anySeat() * random.Int32N(2)}}
		ops = append(ops, hold)
		for range random.IntN(3) {
			step := []history.Kind{history.Release, history.Release, history.Order}[random.IntN(3)]
			ops = append(ops, history.Op{Kind: step, Purchase: hold.Purchase - uint16(random.IntN(3)/2)*min(purchase, 1), Args: hold.Args})
		}
		ops = append(ops, history.Op{Kind: history.Browse, Args: history.Args{anySeat()}})
	}
	return append(ops, history.Op{Kind: history.ListOwn})
}

func seatHarness() *harness[theatre] {
	m := &harness[theatre]{Sale: seat.Sale, API: seatapi.API, Catalog: seatCatalog, Requests: seatRequests, Refusals: map[history.Kind][]history.Reason{
		history.Reserve: {0, history.SoldOut},
		history.Release: {0, history.UnknownReservation},
		history.Order:   {0, 0, history.UnknownReservation, history.Expired, history.OverLimit},
	}}
	for i, off := range slices.Repeat([]time.Duration{0, -history.ExpiryGrace * 9 / 10, history.ExpiryGrace * 9 / 10}, 3) {
		m.Servers = append(m.Servers, theatre{length: checkertest.Hold + off, oneHold: i&1 != 0, failureEnds: i&2 != 0, forgetsExpired: i&4 != 0})
	}
	return m
}

func TestCorrectSeatServersGetNoFinding(t *testing.T) { seatHarness().testNoFindings(t, 5000) }

func TestLinearizableSeatHistoriesGetNoFinding(t *testing.T) {
	seatHarness().testAgainstPorcupine(t, 1000)
}

func TestPlantedSeatFaultsAreAlwaysCaught(t *testing.T) {
	seatHarness().testFaultsAreCaught(t, 150, map[*checker.Rule]plant{
		seat.SoldTwice: atRow(func(l *history.OrderList, row int) {
			l.Orders = append(l.Orders, history.ListedOrder{ID: 1, User: 20, Lines: l.Orders[row].Lines})
		}),
		seat.HeldTwice: atRequest(history.Order, func(r *checkertest.Run, _ *history.Op) {
			r.Play("races; 20 hold#1 1 2 3; 21 hold#1 4 5")
		}),
		seat.WrongMap: atRequest(history.Order, func(r *checkertest.Run, _ *history.Op) {
			r.Play("20 map 1 0; 20 map 2 0; 20 map 3 0; 20 map 4 0; 20 map 5 0")
		}),
		seat.PartialHold: scripted("races; 20 hold#1 7; 21 hold#1 7 8 SEAT_TAKEN; 22 hold#1 8 SEAT_TAKEN"),
		seat.FalseTaken:  scripted("rush; 20 hold#1 7 8 SEAT_TAKEN"),
		seat.StuckHold:   scripted("races; 20 hold#1 7; wait 2s; 21 hold#1 7 SEAT_TAKEN"),
		seat.BrokenHold:  scripted("rush; 20 hold#1 7; 20 order#1 HOLD_EXPIRED"),
		checker.OddOrder: scripted("exploration; 20 hold#1 7 7; 20 order#1 =A; 20 orders 20:A:7,7"),
	})
}

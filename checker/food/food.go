// Package food holds the rules of the contest's sale: carts of three units, and stock that sells once.
package food

import (
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// The rules of this sale, beside the common ones.
var (
	Oversold = &checker.Rule{Name: "oversold", Severity: checker.Violation, Impact: checker.Oversells,
		Fires:    "acknowledged and listed orders together exceed a food's stock",
		Cause:    "Stock is checked and taken in separate steps, a cached count is trusted, or the cart changes between being counted and being stored.",
		Cure:     "Read the cart, check the stock, take it and store the order in one atomic step, whatever the stock seems to be.",
		Requires: "orders sent at once for the last units of a food, of which one succeeds and another is refused"}
	CartLimit = &checker.Rule{Name: "cart-limit", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a cart accepts, or an order holds, more than 3 units",
		Cause: "The cart is read, checked and written in separate steps, or a large count overflows.",
		Cure:  "Check and change the cart in one atomic step, and bound the count before adding it."}
	Undersold = &checker.Rule{Name: "undersold", Severity: checker.Warning,
		Fires: `a buyer was told "sold out" of what certainly was not: stock leaked, or was briefly reserved`,
		Cause: "Stock is taken first and given back on failure, or is taken on an add and never given back.",
		Cure:  "Take stock only when the whole order can be met, in the step that stores it."}
	StaleStock = &checker.Rule{Name: "stale-stock", Severity: checker.Warning,
		Fires: "`/foods` misses a sale older than `--settle`; only `--strict` waits to see",
		Cause: "The list of foods is built once, at start-up.",
		Cure:  "Rebuild it in the background every second or so."}
)

// maxUnits is the most that a cart may hold.
const maxUnits = 3

// Sale is the food sale.
var Sale = &checker.Sale{
	Rules: []*checker.Rule{Oversold, CartLimit, Undersold, StaleStock},
	TestedBy: func(op *history.Op) []*checker.Rule {
		switch {
		case op.Probe != 0:
		case op.Kind == history.Amend && op.Refused():
			return []*checker.Rule{CartLimit}
		case op.Kind == history.Order && op.OK():
			return []*checker.Rule{Undersold}
		}
		return nil
	},
	NewReferee: func(c *checker.Case) checker.Referee {
		r := &referee{Case: c, index: make(map[int32]int32, len(c.Data.Foods)), shelves: make([]shelf, len(c.Data.Foods))}
		for i, f := range c.Data.Foods {
			r.index[f.ID] = int32(i)
		}
		r.makeRoom()
		return r
	},
}

type referee struct {
	*checker.Case
	index   map[int32]int32 // of each food in the dataset
	shelves []shelf
	sales   []sale
	denials []denial
	// lastInRush is when the last order of the rush was answered.
	lastInRush time.Duration

	// These are buffers.
	held contents
	net  []checker.Units
	line timeline
}

// makeRoom sizes the records in advance, as growing them would leave several copies behind.
func (r *referee) makeRoom() {
	adds, denials := 0, 0
	for i := range r.Ops {
		if op := &r.Ops[i]; op.Kind == history.Amend {
			adds++
		} else if op.Reason == history.SoldOut {
			denials++
		}
	}
	r.sales, r.denials = make([]sale, 0, max(0, adds-denials)), make([]denial, 0, denials)
}

func (r *referee) Price(food int32) int64 {
	if i, known := r.index[food]; known {
		return int64(r.Data.Foods[i].Price)
	}
	return 0
}

// Visit holds each add and order to what its cart can have held.
func (r *referee) Visit(u *checker.User) (right bool) {
	for _, op := range u.Ops {
		switch {
		case op.Probe != 0 || op.Kind != history.Amend && op.Kind != history.Order || !u.CleanAt(op.End):
		case op.Kind == history.Amend && op.OK():
			r.overfilled(u, op)
		case op.OK():
			if op.Phase == history.Exploration && r.contents(u, op).certainlyEmpty() {
				r.odd(u, op, "an empty cart")
			}
		case op.Kind == history.Order && op.Reason == history.SoldOut:
			r.soldOut(u, op)
			right = op.Phase == history.Rush && len(u.Orders) == 0
		case op.Refused() && op.Phase > history.Checks:
			r.refused(u, op)
		}
	}
	return right
}

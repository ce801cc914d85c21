// Package scenario is what buyers do. It holds all that sales have in common: logging in and
// ordering, the phases of a run, and the means to write checks, races and explorations. It records
// what happened in a history, and leaves the judging to the checker.
package scenario

import (
	"context"

	"github.com/go-faster/jx"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

// Sale is a kind of sale.
type Sale interface {
	// Shape describes its API.
	Shape() *Shape
	// Match returns an error if the goods on the buyer's node are not those of the dataset, unsold.
	Match(b *Buyer) error
	// Journey is what one buyer does in the rush.
	Journey(b *Buyer)

	// Fill gets a basket that can be ordered. It is not for use in the rush.
	Fill(b *Buyer) (Basket, bool)
	// Room returns how many more baskets Fill can certainly get.
	Room() int
	// Call sends a valid request to one of the sale's own steps.
	Call(b *Buyer, step wire.Step, basket Basket) history.Op
	// Price returns the price of a food or seat.
	Price(item int32) int64

	// Needs says what the races need of the dataset, if that many more buyers come first.
	Needs(buyers int) Needs
	// Checks returns the functional checks, beside the common ones.
	Checks() []Check
	// Early runs the races that must not wait, if a rush of that many buyers will leave nothing to race for.
	Early(ctx context.Context, r *Run, buyers int)
	// LastUnits returns nil if a rush of that many buyers will leave something that the spare users
	// can race for the last units of.
	LastUnits(buyers, spareUsers int) *LastUnits
	// Races runs the races, and sells out what they raced for.
	Races(ctx context.Context, r *Run)
	// Observe records what the server shows of its goods once the sale has settled.
	Observe(ctx context.Context, r *Run)
	// Explore tries odd sequences of calls.
	Explore(ctx context.Context, r *Run)
}

// NewSale makes a Sale for a run, or for a worker's share of one.
type NewSale func(*Stage) Sale

// Shape is what the common code needs to know of a sale's API.
type Shape struct {
	// Steps are its own endpoints. Of them, BodyStep takes a body and BasketStep names a basket.
	Steps                []wire.Step
	BodyStep, BasketStep wire.Step
	// Basket is what is ordered: "cart" or "hold". Its field in JSON is that with "_id".
	Basket                      string
	NotYours, NotFound, SoldOut wire.Refusal
	// ItemsKey is the field of an order that ReadItem reads each element of.
	ItemsKey string
	ReadItem func(*jx.Decoder) (history.OrderLine, error)
	// Plenty is how many baskets must be on sale, for each node, for checks that sell to run on all.
	Plenty int
	// OversellRule names the rule that selling too much breaks.
	OversellRule string
	// Requests is a little over what a buyer sends on average.
	Requests int
}

// Basket is a cart or a hold.
type Basket struct {
	ID    string
	Owner int32 // zero if the basket is made up
	Ref   uint16
	// Items are what the buyer believes it holds, unit by unit, followed by zeros.
	Items [4]int32
}

// NoBasket is one that does not exist.
var NoBasket = Basket{ID: "-1"}

// Size returns the number of units in the basket.
func (b *Basket) Size() int {
	n := 0
	for n < len(b.Items) && b.Items[n] != 0 {
		n++
	}
	return n
}

// call sends a valid request to any step.
func (s *Stage) call(b *Buyer, step wire.Step, basket Basket) history.Op {
	switch step {
	case wire.Login:
		return b.login(b.User.Name, b.User.Password, 0, nil)
	case wire.Order:
		return b.Order(basket)
	case wire.Orders:
		_, op := b.Orders()
		return op
	case wire.Admin:
		_, op := b.peekAtAllOrders()
		return op
	}
	return s.sale.Call(b, step, basket)
}

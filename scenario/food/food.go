// Package food is the contest's sale: buyers put up to three units in a cart, and order it.
package food

import (
	"flashjudge/api"
	foodapi "flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/stock"
)

const cartLimit = foodapi.CartLimit

// Scenario is the food sale.
var Scenario = &scenario.Scenario{NewDriver: foodapi.NewDriver, NewSale: newSale}

type sale struct {
	*buyer.Env
	foods      []dataset.Food
	stock      *stock.Tracker
	racedEarly bool
	// boundary are the foods whose last units the races have left to exploration.
	boundary []int32
}

func newSale(env *buyer.Env) *scenario.Sale {
	s := &sale{Env: env, foods: env.Catalog.Foods, stock: stock.NewTracker(env)}
	return &scenario.Sale{
		Supply: s.stock, Plenty: 300, RequestsPerBuyer: 7,
		Needs: s.needs, ShownStock: s.shownStock, LeaveOut: s.leaveOut,
		Compare: s.compare, Checks: s.checks(), EarlyRaces: s.earlyRaces, LastUnits: s.lastUnits,
		Buy: s.buy, Races: s.races, ProbeAfterRush: s.sellOutScarcest,
		Observe: s.observe, Boundaries: s.exploreBoundaries, Explore: s.explore,
	}
}

// buy is the contest's buyer, who stops at the first request that fails.
func (s *sale) buy(b *buyer.Buyer) {
	if !b.Login() {
		return
	}
	if op, _ := b.Send(api.Call{Step: foodapi.Foods}, nil); !op.OK() {
		return
	}
	var decoy buyer.Reservation
	if b.Probing {
		decoy, _ = b.Reserve(s.anyFood(b))
	}
	cart, op := b.Open()
	for n := 1 + b.Rand.IntN(cartLimit); op.OK() && n > 0; n-- {
		op = b.Add(&cart, s.anyFood(b), 1)
	}
	if !op.OK() || b.Probing && !s.probe(b, cart, decoy) {
		return
	}
	if op := b.Order(cart); op.OK() && b.Probing {
		b.ProbeAfterOrder(cart)
	}
}

// probe sends requests that must be refused, and reports whether none succeeded.
func (s *sale) probe(b *buyer.Buyer, cart, decoy buyer.Reservation) bool {
	if !b.ProbeAccess(cart, decoy) {
		return false
	}
	if op := addUnknown(b, &cart, s.unknownFood(), 1); op.OK() {
		return false
	}
	op := b.Add(&cart, s.anyFood(b), int64(cartLimit+1-cart.Size()))
	return !op.OK()
}

// addUnknown tries to add a food that does not exist.
func addUnknown(b *buyer.Buyer, cart *buyer.Reservation, food int32, count int64) history.Op {
	return b.AsProbe(history.UnknownID).Expect(history.UnknownItem).Add(cart, food, count)
}

func (s *sale) anyFood(b *buyer.Buyer) int32 { return s.foods[b.Rand.IntN(len(s.foods))].ID }

// plentifulFood picks a food that even a server which checks stock on an add has no reason to refuse.
func (s *sale) plentifulFood(b *buyer.Buyer) int32 { return s.stock.Plentiful(b.Rand) }

// unknownFood returns the id just after the last food's.
func (s *sale) unknownFood() int32 { return s.foods[len(s.foods)-1].ID + 1 }

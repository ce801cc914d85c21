package capacity

import (
	"slices"

	"flashjudge/dataset"
	"flashjudge/history"
)

// usableShare is how much of the stock trials may sell. A sold-out sale is cheaper to serve, so they
// stop well short of it, and sooner where open reservations make items unavailable.
func usableShare(policy history.Policy) float64 {
	if policy.ReservationsHoldStock {
		return 0.8
	}
	return 0.9
}

// StockFor returns how many units the test data needs to serve that many buyers.
func StockFor(buyers int, policy history.Policy) float64 {
	return float64(buyers) * meanUnits(policy) / usableShare(policy)
}

func meanUnits(policy history.Policy) float64 { return float64(1+max(1, policy.MaxUnits)) / 2 }

// BuyersLeft returns how many more buyers the items can serve before any finds the sale sold out.
// sold has the units sold so far, by id.
func BuyersLeft(items []dataset.Item, policy history.Policy, sold map[int32]int64) int {
	const scarceEvery = 20 // one item in this many may sell out sooner, so that one rare item does not end the search
	if len(items) == 0 {
		return 0
	}
	// Buyers choose evenly among the items, so the scarce ones decide.
	stocks := make([]int32, len(items))
	for i, item := range items {
		stocks[i] = item.Stock
	}
	slices.Sort(stocks)
	units := usableShare(policy) * float64(stocks[len(stocks)/scarceEvery]) * float64(len(stocks))
	for _, n := range sold {
		units -= float64(n)
	}
	return max(0, int(units/meanUnits(policy)))
}

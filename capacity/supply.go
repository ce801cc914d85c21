package capacity

import (
	"fmt"
	"math"
	"slices"

	"flashjudge/api/food"
	"flashjudge/api/seat"
	"flashjudge/dataset"
)

// A sold-out sale is cheaper to serve, so trials stop well short of the last unit.
const (
	usableStock = 0.9
	usableSeats = 0.8
	// One food in scarceEvery may sell out sooner, so that a single rare dish does not end the search.
	scarceEvery = 20

	unitsPerBuyer = (1 + food.CartLimit) / 2.0
	seatsPerBuyer = (1 + seat.HoldLimit) / 2.0
)

// Room returns how many more buyers the goods can serve with none of them finding the sale sold
// out. sold has the units sold so far, by id.
func Room(goods dataset.Catalog, sold map[int32]int64) int {
	var gone float64
	for _, n := range sold {
		gone += float64(n)
	}
	if len(goods.Foods) == 0 {
		return max(0, int((usableSeats*float64(goods.SeatCount())-gone)/seatsPerBuyer))
	}
	// Buyers draw evenly from all foods, so the scarce ones decide.
	stocks := make([]int32, len(goods.Foods))
	for i, f := range goods.Foods {
		stocks[i] = f.Stock
	}
	slices.Sort(stocks)
	usable := usableStock * float64(stocks[len(stocks)/scarceEvery]) * float64(len(stocks))
	return max(0, int((usable-gone)/unitsPerBuyer))
}

// DataCommand returns the command that makes a dataset with that many users, and goods of the same
// kind with Room for that many buyers, as far as a dataset can hold them.
func DataCommand(goods dataset.Catalog, users, buyers int) string {
	command := fmt.Sprintf("judge data --to DIR --users %d", min(roundUp(float64(max(users, dataset.DefaultUsers))), dataset.MaxUsers))
	if foods := len(goods.Foods); foods > 0 {
		return fmt.Sprintf("%s --foods %d --stock %d", command, foods, roundUp(float64(buyers)*unitsPerBuyer/usableStock/float64(foods)))
	}
	seats := max(goods.SeatCount(), roundUp(float64(buyers)*seatsPerBuyer/usableSeats))
	return fmt.Sprintf("%s --scenario %s --seats %d", command, dataset.ScenarioSeat, min(seats, dataset.MaxSeats))
}

// roundUp keeps two significant digits.
func roundUp(n float64) int {
	unit := math.Pow10(max(0, int(math.Log10(max(1, n)))-1))
	return int(math.Ceil(n/unit) * unit)
}

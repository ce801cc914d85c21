package dataset

import (
	"fmt"
	"math"
)

// Command returns the `judge data` command for a dataset of this kind with at least that many users
// and units of stock, as far as a dataset can hold them.
func (c *Catalog) Command(users int, units float64) string {
	command := fmt.Sprintf("judge data --to DIR --users %d", min(roundUp(float64(max(users, DefaultUsers))), MaxUsers))
	if foods := len(c.Foods); foods > 0 {
		return fmt.Sprintf("%s --foods %d --stock %d", command, foods, roundUp(units/float64(foods)))
	}
	seats := max(c.SeatCount(), roundUp(units))
	return fmt.Sprintf("%s --scenario %s --seats %d", command, ScenarioSeat, min(seats, MaxSeats))
}

// roundUp keeps two significant digits.
func roundUp(n float64) int {
	unit := math.Pow10(max(0, int(math.Log10(max(1, n)))-1))
	return int(math.Ceil(n/unit) * unit)
}

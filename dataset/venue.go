package dataset

import (
	"fmt"
	"math"
)

// A generated venue is tiers of equal blocks. Neighbouring seats are one unit apart.
const (
	seatsPerRow  = 40
	rowsPerArea  = 25
	seatsPerArea = seatsPerRow * rowsPerArea
	aisle        = 3

	cheapestSeat = 80
	priceStep    = 100
)

// generateVenue lays out n seats. The lower an area's id, the better its place and the higher its
// price: tiers fill from the stage backwards, and each tier from its middle outwards.
func generateVenue(n int) []Area {
	areas := make([]Area, (n+seatsPerArea-1)/seatsPerArea)
	columns := int(math.Sqrt(2*float64(len(areas)))) | 1 // odd, so that a tier has a middle
	for i := range areas {
		tier, rank := i/columns, i%columns
		column := columns/2 + rank/2
		if rank%2 == 1 {
			column = columns/2 - (rank+1)/2
		}
		seats := make([]Seat, min(seatsPerArea, n-i*seatsPerArea))
		for j := range seats {
			seats[j] = Seat{
				ID: int32(i*seatsPerArea + j + 1),
				X:  int32(column*(seatsPerRow+aisle) + j%seatsPerRow),
				Y:  int32(tier*(rowsPerArea+aisle) + j/seatsPerRow),
			}
		}
		areas[i] = Area{
			ID:    int32(i + 1),
			Name:  fmt.Sprintf("Block %d", 100*(tier+1)+column+1),
			Price: int32(cheapestSeat + priceStep*(len(areas)-1-i)),
			Seats: seats,
		}
	}
	return areas
}

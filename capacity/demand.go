package capacity

import (
	"math"
	"time"
)

// Demand is a planned sale.
type Demand struct {
	Buyers int           `json:"buyers"`
	Within time.Duration `json:"within_ns"`
	// Headroom is the share that is added to the expected rate.
	Headroom float64 `json:"headroom"`
}

// Rate returns the buyers a second to be ready for, headroom included.
func (d Demand) Rate() float64 { return float64(d.Buyers) / d.Within.Seconds() * (1 + d.Headroom) }

// Nodes returns how many nodes the sale needs, given that the measured nodes served that rate
// and assuming that the rate grows in proportion to the nodes.
func (d Demand) Nodes(measured, rate int) int {
	const roundingError = 1e-9
	return max(1, int(math.Ceil(d.Rate()*float64(measured)/float64(rate)-roundingError)))
}

// Mbit converts bytes a second to Mbit/s.
func Mbit(bytesPerSecond float64) float64 { return bytesPerSecond * 8 / 1e6 }

package history

import "time"

// Policy is the business rules that differ between shops.
type Policy struct {
	// OrdersPerUser is how many live orders a user may have. Zero is no limit.
	OrdersPerUser int `json:"orders_per_user,omitempty"`
	// MaxUnits is the most units that one reservation or order may have.
	MaxUnits int `json:"max_units,omitempty"`
	// ReservationsHoldStock says that a reservation keeps its items from other buyers until it is
	// ordered or released, or Settings.Hold has passed. Otherwise only an order takes stock.
	ReservationsHoldStock bool `json:"reservations_hold_stock,omitempty"`
}

// The slack that the judge allows a server.
const (
	// ReadBackGrace is how soon after it is acknowledged an order must be in its buyer's own list.
	ReadBackGrace = time.Second
	// ExpiryGrace is how much sooner or later than promised a hold may expire.
	ExpiryGrace = 250 * time.Millisecond
)

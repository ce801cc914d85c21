package history

import "time"

// Policy is the business rules that differ between shops.
type Policy struct {
	// OrdersPerUser is how many live orders a user may have. Zero is no limit.
	OrdersPerUser int `json:"orders_per_user,omitempty"`
	// UnitsPerUser is how many units of one item a user may have in live orders. Zero is no limit.
	UnitsPerUser int `json:"units_per_user,omitempty"`
	// MaxUnits is the most units that one reservation or order may have. Zero is no limit.
	MaxUnits int `json:"max_units,omitempty"`
	// ReservationsHoldStock says that a reservation keeps its items from other buyers until it is
	// ordered or released, or Settings.Hold has passed. If Settings.Hold is zero, it may keep them
	// for any length of time. Otherwise only an order takes stock.
	ReservationsHoldStock bool `json:"reservations_hold_stock,omitempty"`
	// IdempotentOrders says that an order which is sent again may succeed again, with the same id or
	// with none, and is still one order. Otherwise the repeat must be refused.
	IdempotentOrders bool `json:"idempotent_orders,omitempty"`
	// PayWithin is how long until the server cancels an unpaid order and restocks it. Zero is never.
	PayWithin time.Duration `json:"pay_within_ns,omitempty"`
}

// MinLifetime returns how long an unpaid order certainly lasts, if PayWithin is set. A shop that
// stores times in whole seconds may expire one up to a second early.
func (p Policy) MinLifetime() time.Duration { return p.PayWithin - min(time.Second, p.PayWithin/2) }

// The slack that the judge allows a server.
const (
	// ReadBackGrace is how soon after it is acknowledged an order must be in its buyer's own list.
	ReadBackGrace = time.Second
	// ExpiryGrace is how much sooner or later than promised a hold may expire, and how much later an unpaid order.
	ExpiryGrace = 250 * time.Millisecond
)

package shop

import (
	"context"
	"time"

	"flashjudge/internal/sleep"
)

// shortWait is how long the run waits for something that is there, but not yet whole.
const shortWait = 2 * time.Second

// What the run waits for. Each completes "waiting for".
const (
	itemShows     = "a new item to show in the stock"
	purchaseShows = "a purchase to show (--settle)"
	changeShows   = "a payment or cancellation to show (--settle)"
	ordersExpire  = "unpaid orders to expire (pay_within)"
	unitsReturn   = "units to go on sale again (--settle)"
	shopAgrees    = "orders and stock to catch up (--settle)"
)

// await calls isDone with growing pauses, and reports whether it became true. The last call begins
// after the deadline.
func (s *shop) await(ctx context.Context, what string, deadline time.Duration, isDone func() bool) bool {
	const firstPause, maxPause = 20 * time.Millisecond, time.Second
	defer s.BeginWait(what, deadline)()
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		isLast := s.Now() >= deadline
		if isDone() {
			return true
		}
		if isLast || !sleep.For(ctx, min(pause, deadline-s.Now())) {
			return false
		}
	}
}

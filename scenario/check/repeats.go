package check

import (
	"context"
	"fmt"

	"flashjudge/history"
)

// RunRepeats does many times what the API does not limit, and then orders the first reservation.
func (r *Runner) RunRepeats(ctx context.Context) {
	const maxRepeats = 70 // more than a small table or a 6-bit field holds
	s := r.NewSeries(ctx, "one user does the same many times")
	var repeats int
	s.Run("opens a "+r.env.API.ReservationNoun, func(t *T) {
		b := t.Buyer()
		first := t.Reserve(b)
		hasCarts := t.env.API.Has(history.Amend)
		for repeats = 0; repeats < maxRepeats && !t.Ended() && (repeats == 0 || s.HasTime()); repeats++ {
			if hasCarts {
				b.Open()
			} else {
				b.Release(t.Reserve(b))
			}
			// The first hold must last until it is ordered.
			if t.expiry != 0 && t.env.Now() > t.expiry-t.env.Settings.Hold/2 {
				break
			}
		}
		t.RequireOrder(b, b.Order(first), first)
	})
	s.End(fmt.Sprintf("%d more %ss", repeats, r.env.API.ReservationNoun))
}

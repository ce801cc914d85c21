package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"flashjudge/dataset"
	"flashjudge/history"
)

// RunSpecialUsers has users who are easily taken for the administrator ask for the list of all orders.
// Their logins may end their earlier sessions, so it must follow RunLater.
func (r *Runner) RunSpecialUsers(ctx context.Context, users []dataset.User) {
	s := r.NewSeries(ctx, "admin: shows no orders to users whose ids are like the administrator's")
	// In decimal these begin or end with 1, and in 8 or 16 bits they are 1.
	ids := []int32{11, 257, 2, 10, 21, 100, 1001, 1<<16 + 1, users[len(users)-1].ID}
	tried := 0
	for _, id := range ids {
		i := slices.IndexFunc(users, func(u dataset.User) bool { return u.ID == id })
		if i < 0 || tried > 0 && !s.HasTime() {
			continue
		}
		tried++
		s.Run("user "+strconv.Itoa(int(id)), func(t *T) {
			b := t.env.BuyerAs(users[i], 0)
			if t.observe(b, b.Close).Login() {
				requireNoOrdersShown(t, b)
			}
		})
	}
	s.End(fmt.Sprintf("%d users", tried))
}

// RunRepeats does many times what the API does not limit, and then orders the first reservation.
func (r *Runner) RunRepeats(ctx context.Context) {
	const maxRepeats = 70 // more than a small table or a 6-bit field holds
	s := r.NewSeries(ctx, "one user does the same many times")
	repeats := maxRepeats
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

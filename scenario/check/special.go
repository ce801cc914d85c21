package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"flashjudge/dataset"
)

// RunSpecialUsers has users who are easily taken for the administrator ask for the list of all orders.
// Their logins may end their earlier sessions, so it must follow RunLater.
func (r *Runner) RunSpecialUsers(ctx context.Context, users []dataset.User) {
	s := r.NewSeries(ctx, "admin: shows no orders to users whose ids are like the administrator's")
	// The administrator's id is 1. A sloppy comparison matches ids that begin or end with that digit, or
	// that are 1 when cut to 8 or 16 bits. An index that is off by one matches the next id, or the last.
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

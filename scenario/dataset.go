package scenario

import (
	"fmt"
	"slices"

	"flashjudge/history"
)

// Needs is what a sale's races need of a dataset, for a run to test overselling and double orders.
type Needs struct {
	// Users is how many the races need, to reach the last units of something.
	Users int
	// TooFewOnSale says that the functional checks would sell nearly all that there is.
	TooFewOnSale bool
	// DataFlags are the flags of `judge data` for a dataset with so many users that meets the needs.
	DataFlags func(users int) string
}

// minUsers is the size of the smallest dataset that is suggested.
const minUsers = 1000

// checkDataset refuses, before any request, a dataset on which a rush of that many buyers and the
// races after it could never give a pass.
func (r *Run) checkDataset(buyers int) error {
	needs := r.sale.Needs(buyers)
	users := len(r.config.Data.Users)
	spare := r.unreservedUsers() + len(r.Crowd) - buyers
	var problem string
	switch {
	case slices.Contains(r.Settings.Waive, r.shape.OversellRule):
		return nil
	case needs.TooFewOnSale:
		problem = "the dataset has so little on sale that the functional checks would leave nothing to race for"
	case needs.Users > spare:
		problem = fmt.Sprintf("the dataset has too few users to sell anything out: the races need %d, and the rush leaves them %d", needs.Users, spare)
	default:
		return nil
	}
	return fmt.Errorf("overselling cannot be tested, since %s. Make one that will do with `judge data %s --to DIR`",
		problem, needs.DataFlags(max(users, minUsers)))
}

// lendUnusedUsers gives the races users whom the rush never started, if a short rush has left more
// stock than their own users can buy.
func (r *Run) lendUnusedUsers() {
	const sellOuts = 3
	short := sellOuts*r.sale.Needs(0).Users - r.unreservedUsers()
	if short <= 0 {
		return
	}
	started := map[int32]bool{}
	r.Since(new(int), func(op *history.Op) {
		if op.Phase == history.Rush {
			started[op.User] = true
		}
	})
	for _, user := range r.Crowd {
		if short > 0 && !started[user.ID] {
			r.pool.give(&account{user: user})
			short--
		}
	}
}

// explorers returns how many users the races must leave for exploration.
func (r *Run) explorers() int { return min(explorers, r.pool.size()/8) }

// unreservedUsers is how many users of the pool are not kept back for exploration.
func (r *Run) unreservedUsers() int { return r.pool.size() - r.explorers() }

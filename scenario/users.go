package scenario

import (
	"fmt"
	"slices"

	"flashjudge/history"
)

const (
	// maxPoolUsers stay out of the rush, for the other phases. In a small dataset, half do.
	maxPoolUsers = 5000
	// maxExplorers of those are kept from the races, for exploration. In a small dataset, an eighth are.
	maxExplorers = 400
)

// RushUsers returns how many of a dataset's users the rush gets.
func RushUsers(users int) int { return users - max(1, min(maxPoolUsers, (users+1)/2)) }

// UsersFor returns how many users a dataset needs for a rush of that many buyers.
func UsersFor(buyers int) int { return buyers + min(maxPoolUsers, buyers) }

func (r *Run) explorers() int { return min(maxExplorers, r.Pool.Size()/8) }

func (r *Run) raceUsers() int { return r.Pool.Size() - r.explorers() }

// Needs is what the races need of a dataset, for a run to test overselling.
type Needs struct {
	// Rule is the rule that overselling breaks. If it is waived, any dataset will do.
	Rule string
	// Users is how many the races need, to reach the last units of an item.
	Users int
	// TooFewOnSale says that the functional checks would sell nearly everything.
	TooFewOnSale bool
	// DataFlags returns the flags of `judge data` for a dataset with that many users that meets the needs.
	DataFlags func(users int) string
}

// checkDataset refuses, before any request, a dataset on which the run could never pass.
func (r *Run) checkDataset(rushBuyers int) error {
	const minSuggestedUsers = 1000
	needs := r.Sale.Needs(rushBuyers)
	spare := r.raceUsers() + len(r.RushUsers) - rushBuyers
	var problem string
	switch {
	case slices.Contains(r.Settings.Waive, needs.Rule):
		return nil
	case needs.TooFewOnSale:
		problem = "the dataset has so little on sale that the functional checks would leave nothing to race for"
	case needs.Users > spare:
		problem = fmt.Sprintf("the dataset has too few users to sell anything out: the races need %d, and the rush leaves them %d", needs.Users, spare)
	default:
		return nil
	}
	return fmt.Errorf("overselling cannot be tested, since %s. Make one that will do with `judge data %s --to DIR`",
		problem, needs.DataFlags(max(len(r.config.Data.Users), minSuggestedUsers)))
}

// addUnusedUsersToPool gives the races users whom the rush never started, if a short rush has left more
// stock than the pool can buy.
func (r *Run) addUnusedUsersToPool() {
	const itemsToSellOut = 3
	missing := itemsToSellOut*r.Sale.Needs(0).Users - r.raceUsers()
	if missing <= 0 {
		return
	}
	started := r.Recorder.UsersWith(func(op *history.Op) bool { return op.Phase == history.Rush })
	for _, user := range r.RushUsers {
		if missing > 0 && !started[user.ID] {
			r.Pool.Add(user)
			missing--
		}
	}
}

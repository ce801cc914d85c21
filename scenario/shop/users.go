package shop

import (
	"math"
	"slices"
	"sync"
)

// rushPurchase is the number of a user's purchase in the rush.
const rushPurchase = 1

// users hands out the users of the validation and the races, each once before any twice.
type users struct {
	mu sync.Mutex
	// order has the users in the order of their turns. taken counts the turns so far.
	order       []int32
	taken       int
	firstOfRush int32
	accounts    map[int32]*account
}

// account is a user who has had a turn.
type account struct {
	// login is held during a login, as a shop may keep one code or challenge for each user.
	login     sync.Mutex
	purchases uint16
	// hasCart says that a purchase of the user's did not become an order.
	hasCart bool
}

// newUsers leaves out the last inRush of all users, unless too few would be left. The seed chooses
// who comes first, so that a run does not begin with those whom the last run took to their limit.
func newUsers(all, inRush int, seed uint64) *users {
	const enough = 200
	u := &users{firstOfRush: int32(all - inRush + 1), accounts: map[int32]*account{}}
	own := all - inRush
	for i := range own - 1 {
		u.order = append(u.order, 2+int32((seed+uint64(i))%uint64(own-1)))
	}
	for id := own + 1; id <= all && own < enough; id++ {
		u.order = append(u.order, int32(id))
	}
	// The first row of a table of users is often the administrator.
	if own > 0 && len(u.order) < enough {
		u.order = append(u.order, 1)
	}
	return u
}

// leaveRushAlone stops giving turns to the users of the rush, if there are enough others.
func (u *users) leaveRushAlone() {
	const enough = 20
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.firstOfRush > enough {
		u.order = slices.DeleteFunc(u.order, func(id int32) bool { return id >= u.firstOfRush })
	}
}

// next returns the user whose turn it is. With avoidCarts it passes over those who left a cart, if it can.
func (u *users) next(avoidCarts bool) int32 {
	u.mu.Lock()
	defer u.mu.Unlock()
	var id int32
	for range u.order {
		id = u.order[u.taken%len(u.order)]
		u.taken++
		if a := u.accounts[id]; !avoidCarts || a == nil || !a.hasCart {
			break
		}
	}
	return id
}

// count returns how many users take turns, and unused how many have not had one.
func (u *users) count() int { return len(u.order) }

func (u *users) unused() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return max(0, len(u.order)-u.taken)
}

// begin returns a user's account, and the number of a new purchase.
func (u *users) begin(id int32) (*account, uint16) {
	u.mu.Lock()
	defer u.mu.Unlock()
	a := u.accounts[id]
	if a == nil {
		a = new(account)
		if id >= u.firstOfRush {
			a.purchases = rushPurchase
		}
		u.accounts[id] = a
	}
	a.purchases = min(a.purchases, math.MaxUint16-1) + 1
	return a, a.purchases
}

// leftCart notes that a purchase did not become an order.
func (u *users) leftCart(a *account) {
	u.mu.Lock()
	defer u.mu.Unlock()
	a.hasCart = true
}

// withoutCart returns how many users have left no cart.
func (u *users) withoutCart() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(keep(u.order, func(id int32) bool { return u.accounts[id] == nil || !u.accounts[id].hasCart }))
}

// hasCart reports whether a user has left a cart.
func (u *users) hasCart(id int32) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.accounts[id] != nil && u.accounts[id].hasCart
}

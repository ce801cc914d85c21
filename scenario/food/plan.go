package food

import (
	"slices"
	"time"

	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

// rung is one burst of more demand than is left.
type rung struct {
	level int64         // how many units are left when it comes
	pause time.Duration // since the last sale
	mixed bool          // its carts hold two foods
	foods []int32
}

const (
	everything = 1 << 40
	// addRaces is how often an add races an order.
	addRaces = 100
	// lastMoment is how many units a rung with no pause sells just before its burst.
	lastMoment = 24
)

// ladder is in order of worth, as users or foods may run out. A server that takes a short cut
// while stock seems high oversells in a burst from just above its threshold, so the levels lie
// just above round numbers and no more than a factor of two apart. Each leaves 2 after orders of
// 3, for the races that follow on the same food.
var ladder = []rung{
	{level: 104, pause: scenario.Lull},
	{level: 53, pause: scenario.Lull},
	{level: 14, mixed: true},
	{level: 203, pause: scenario.Lull},
	{level: 503, pause: scenario.Lull},
	{level: 23, pause: scenario.Lull},
	{level: everything, pause: scenario.Lull},
	{level: 101},
	{level: 305, pause: scenario.Lull},
	{level: 131, pause: scenario.Lull},
	{level: 11, pause: scenario.Lull},
	{level: 32},
	{level: 68, pause: scenario.Lull, mixed: true},
	{level: 104, pause: scenario.Lull},
	{level: 35, pause: scenario.Lull},
	{level: 83, pause: scenario.Lull},
	{level: 5},
	{level: 2},
}

// plan shares the foods and users that the rush left among the races.
type plan struct {
	lastUnit int32   // the food for the functional check, or zero
	addRace  []int32 // the foods on which adds race orders
	rungs    []rung
	unfit    []int64 // the levels that there was no room for
	burst    int     // the size of the largest burst
	spare    []stock // the foods that nothing else needs

	users    int // not yet promised
	freeRide int // orders of the largest burst that can still do a rung's selling down
}

// surplus is how many orders beyond what can succeed a burst at a level has.
func surplus(level int64) int { return max(16, buyers(level)/2) }

// newPlan is given the foods that have stock, scarcest first.
func newPlan(foods []stock, users int) *plan {
	p := &plan{spare: slices.Clone(foods), users: users}
	if len(foods) > 0 && p.afford(buyers(foods[0].most)+2) {
		p.lastUnit = p.take(0).food
	}
	p.burst = min(scenario.Burst, p.users/2)
	p.users, p.freeRide = p.users-p.burst-surplus(0), p.burst
	for i, r := range ladder {
		if !p.addRung(r) {
			p.unfit = append(p.unfit, r.level)
		}
		if i == 0 {
			p.addAddRace()
		}
	}
	if len(p.rungs) == 0 {
		return planOneBurst(foods, users)
	}
	return p
}

const (
	// lowestBurst is how many units are left when the burst of planOneBurst comes.
	lowestBurst = 14
	// usersForABurst is enough for that burst, beside those who buy the food down.
	usersForABurst = 50
)

// planOneBurst spends the scarcest food on one burst for its last units. Without such a burst a run
// cannot pass, so it comes first when there is room for nothing else.
func planOneBurst(foods []stock, users int) *plan {
	p := &plan{spare: slices.Clone(foods), users: users, burst: min(scenario.Burst, users/2)}
	if len(foods) == 0 {
		return p
	}
	if p.addRung(rung{level: min(foods[0].least, lowestBurst), pause: scenario.Lull}) {
		// The largest burst may use the users who are left over, and those who buy the food down.
		p.burst = min(scenario.Burst, max(0, p.users-usersForABurst)/2+buyers(foods[0].least-p.rungs[0].level))
	}
	return p
}

func (p *plan) afford(users int) bool {
	if users > p.users {
		return false
	}
	p.users -= users
	return true
}

func (p *plan) take(i int) stock {
	s := p.spare[i]
	p.spare = slices.Delete(p.spare, i, i+1)
	return s
}

// addAddRace takes middling foods, and never more than a quarter of them.
func (p *plan) addAddRace() {
	for units, most := int64(0), max(1, len(p.spare)/4); units < addRaces*wire.CartLimit && len(p.addRace) < most && len(p.spare) > 0; {
		middle := len(p.spare) / 2
		s := p.spare[middle]
		if !p.afford(buyers(s.most) + min(addRaces, buyers(s.most))) {
			return
		}
		units += s.least
		p.addRace = append(p.addRace, p.take(middle).food)
	}
}

// addRung gives a rung the scarcest foods that reach its level, if users allow.
func (p *plan) addRung(r rung) bool {
	const highest = scenario.Burst * 2 // a burst of Burst orders must exceed it by half
	if r.level == everything && len(p.spare) > 0 {
		top := min(p.spare[len(p.spare)-1].least, highest)
		r.level = top - (top+1)%wire.CartLimit
	}
	n := 1
	if r.mixed {
		n = 2
	}
	first := slices.IndexFunc(p.spare, func(s stock) bool { return s.least >= r.level })
	if first < 0 || first+n > len(p.spare) || r.level < 1 {
		return false
	}
	down, race := 0, 0
	for _, s := range p.spare[first : first+n] {
		down += buyers(s.least - r.level)
		race += buyers(r.level+s.most-s.least) + 4
	}
	free := min(down, p.freeRide)
	// Those who are refused come back, so the surplus has to be there but is not spent.
	if p.users < down-free+race+surplus(r.level)-surplus(0) || !p.afford(down-free+race) {
		return false
	}
	p.freeRide -= free
	for range n {
		r.foods = append(r.foods, p.take(first).food)
	}
	p.rungs = append(p.rungs, r)
	return true
}

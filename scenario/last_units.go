package scenario

import (
	"context"
	"time"

	"flashjudge/history"
)

// minCrowd is how many buyers at once are sure to meet at the last units of something.
const minCrowd = 100

// LastUnits is a race for the last units of something that the rush would sell out.
type LastUnits struct {
	// AfterBuyers is how many buyers of the rush come before the race.
	AfterBuyers int
	Race        func(context.Context, *Run)
}

// scoredRush runs the rush of a whole run. A large crowd that sells everything is itself a race for
// the last units. A small or paced one is not, so it makes way for such a race before it sells out.
func (r *Run) scoredRush(ctx context.Context, plan Plan) (history.Load, error) {
	var last *LastUnits
	if plan.Due != nil || plan.Lanes < minCrowd {
		last = r.sale.LastUnits(len(plan.Users), r.unreservedUsers())
	}
	if last == nil || last.AfterBuyers >= len(plan.Users) {
		return r.Rush(ctx, plan)
	}
	if last.AfterBuyers == 0 {
		r.raceLastUnits(ctx, last)
		return r.Rush(ctx, plan)
	}

	defer r.beginRush(plan)()
	first, rest := plan.cut(last.AfterBuyers)
	load, err := r.sendRush(ctx, first)
	if plan.Due == nil && plan.Duration > 0 {
		rest.Duration -= load.End - load.Start
	}
	outOfTime := plan.Duration > 0 && rest.Duration <= 0
	if err != nil || load.Abandoned || outOfTime || r.Partial() || ctx.Err() != nil {
		return load, err
	}
	r.Note("The rush paused once, so that a burst of buyers could race for the last units.")
	r.raceLastUnits(ctx, last)
	more, err := r.sendRush(ctx, rest)
	load.Extend(more)
	return load, err
}

func (r *Run) raceLastUnits(ctx context.Context, last *LastUnits) {
	if r.AwaitServer(ctx) {
		r.BeginRaces()
		last.Race(ctx, r)
	}
}

// cut splits a plan after its first n buyers. In a paced plan, the rest keep their spacing.
func (p Plan) cut(n int) (first, rest Plan) {
	first, rest = p, p
	first.Users, rest.Users = p.Users[:n], p.Users[n:]
	if p.Due == nil {
		return first, rest
	}
	first.Due, first.Duration = p.Due[:n], p.Due[n-1]
	rest.Due, rest.Duration = make([]time.Duration, len(rest.Users)), p.Duration-first.Duration
	for i := range rest.Due {
		rest.Due[i] = p.Due[n+i] - first.Duration
	}
	return first, rest
}

package seat

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// eachSeat visits the seats that a request named, once each.
func (r *referee) eachSeat(op *history.Op, visit func(*seat)) {
	ids := checker.Items(op)
	for i, id := range ids {
		if s := r.seats[id]; s != nil && !slices.Contains(ids[:i], id) {
			visit(s)
		}
	}
}

// follow works out when a hold may have covered its seats, and when it certainly did.
func (r *referee) follow(u *checker.User, hold *history.Op) {
	possible := span{hold, hold.Start, forever}
	var certain []span
	switch {
	case hold.Outcome() == history.Refused:
		possible.until = hold.End
		if hold.Refusal == wire.SeatTaken && hold.Probe == 0 {
			r.denials = append(r.denials, hold)
		} else if hold.Refusal == wire.SeatNotFound && hold.Probe == 0 && hold.Phase > history.Checks {
			r.FalselyRefused(u, hold, "seats that exist")
		}
	case hold.Done() && hold.Probe == 0 && !u.Tainted:
		possible, certain = r.life(u, hold)
	}
	r.eachSeat(hold, func(s *seat) {
		s.possible = append(s.possible, possible)
		s.certain = append(s.certain, certain...)
	})
}

// life follows a hold that was granted.
//
// The API does not say what becomes of a hold when its user makes another, or when an order fails,
// so it is certain only until the user next tries either.
func (r *referee) life(u *checker.User, hold *history.Op) (possible span, certain []span) {
	promised := hold.Start + r.Settings.Hold - wire.HoldGrace
	possible = span{hold, hold.Start, hold.End + r.Settings.Hold + wire.HoldGrace}
	live := span{hold, hold.End, promised}
	var released, ordered *history.Op
	mayBeSold := false
	for _, op := range u.Ops {
		own := op.Ref == hold.Ref && op != hold
		if op == hold || op.Probe != 0 || op.End < hold.Start || !own && op.Step != wire.Hold && op.Step != wire.Order {
			continue
		}
		if own && op.Refusal != 0 && op.End <= live.until && r.alone(u, op) {
			r.refusedLive(u, op)
		}
		if !op.Failure.Unsent() {
			live.until = min(live.until, op.Start)
		}
		switch {
		case !own:
		case op.Step == wire.Release && op.Done() && released == nil:
			released, possible.until = op, min(possible.until, op.End)
		case op.Step == wire.Order && op.Done() && ordered == nil:
			ordered, mayBeSold = op, true
		case op.Step == wire.Order && op.Outcome() == history.Unknown:
			mayBeSold = true
		}
	}
	if mayBeSold {
		possible.until = forever
	}
	if live.until >= live.from {
		certain = append(certain, live)
	}
	if ordered != nil {
		certain = append(certain, span{hold, ordered.End, forever})
		if released != nil && released.End < ordered.Start {
			r.Accuse(checker.API, u, ordered, func() checker.Proof { return u.Proof("User %d ordered a hold after releasing it.", u.ID) })
		}
	}
	return possible, certain
}

// alone reports whether none of the user's other requests was under way with this one, or is unknown.
func (*referee) alone(u *checker.User, op *history.Op) bool {
	return !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
		return o != op && o.Probe == 0 && o.Start <= op.End && (o.End > op.Start || o.Outcome() == history.Unknown)
	})
}

// refusedLive judges the refusal of a request on a hold that was certainly live.
func (r *referee) refusedLive(u *checker.User, op *history.Op) {
	switch {
	case op.Refusal != wire.HoldExpired && op.Refusal != wire.HoldNotFound || u.MayHaveOrdered(op):
	case op.Step == wire.Release:
		if op.Phase > history.Checks {
			r.FalselyRefused(u, op, "a live hold")
		}
	default:
		r.Accuse(BrokenHold, u, op, func() checker.Proof {
			story := u.Where(func(o *history.Op) bool { return o.Ref == op.Ref && o.Probe == 0 && o.Start <= op.Start })
			return checker.Proof{Ops: story, Items: checker.Items(op), Summary: fmt.Sprintf("User %d's order got %s at most %v into a hold of %v.",
				u.ID, op.Refusal.Code(), (op.End - story[0].Start).Round(1e5), r.Settings.Hold)}
		})
	}
}

// heldTwice looks for two holds that were certain at the same moment.
func (r *referee) heldTwice(s *seat) {
	slices.SortFunc(s.certain, byFrom)
	var longest span
	for _, next := range s.certain {
		if first := longest; first.op != nil && first.op != next.op && first.op.User != next.op.User &&
			min(first.until, next.until)-next.from >= r.Skew() {
			r.Blame(HeldTwice, next.op)
			r.Fire(HeldTwice, 2, func() checker.Proof {
				return checker.Proof{Items: []int32{s.id}, Ops: slices.Concat(r.story(first.op), r.story(next.op)),
					Summary: fmt.Sprintf("Seat %d was given to user %d while user %d certainly had it.", s.id, next.op.User, first.op.User)}
			})
			return
		}
		if next.until > longest.until {
			longest = next
		}
	}
}

// story returns what a user did with the hold that a request made or named.
func (r *referee) story(op *history.Op) []*history.Op {
	return r.User(op.User).Where(func(o *history.Op) bool { return o.Ref == op.Ref && o.Probe == op.Probe })
}

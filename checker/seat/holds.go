package seat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// certainty is a time in which a hold surely had its seats. It is for ever if they were sold.
type certainty struct {
	hold        *history.Op
	from, until time.Duration
}

// eachSeat visits the seats that a request named, once each.
func (r *referee) eachSeat(op *history.Op, visit func(*seat)) {
	ids := op.Items()
	for i, id := range ids {
		if s := r.seats[id]; s != nil && !slices.Contains(ids[:i], id) {
			visit(s)
		}
	}
}

// follow works out when a hold may have covered its seats, and when it certainly did.
func (r *referee) follow(u *checker.User, hold *history.Op) {
	until, soldFrom := forever, forever
	switch expiry := hold.End + r.Settings.Hold + history.ExpiryGrace; {
	case hold.Reason.Unsent():
		return
	case hold.Refused():
		until = hold.End
		if hold.Reason == history.SoldOut && hold.Probe == 0 {
			r.denials = append(r.denials, hold)
		} else if hold.Reason == history.UnknownItem && hold.Probe == 0 && hold.Phase > history.Checks {
			r.FalselyRefused(u, hold, "seats that exist")
		}
	case !hold.OK() || hold.Probe != 0: // no one was told its id, or kept it
	case !u.CleanAt(expiry):
		soldFrom = hold.Start
	default:
		r.live(u, hold)
		until, soldFrom = r.end(u, hold, expiry)
	}
	r.eachSeat(hold, func(s *seat) {
		if s.possible.spans == nil {
			s.possible.spans = make([]span, 0, s.tries)
		}
		s.possible.spans, s.soldFrom = append(s.possible.spans, span{hold, until}), min(s.soldFrom, soldFrom)
	})
}

func (r *referee) certain(c certainty) {
	if c.from < c.until {
		r.eachSeat(c.hold, func(s *seat) { s.certain = append(s.certain, c) })
	}
}

// live notes how long a hold that was granted certainly lasted, and judges its refusal in that time.
//
// A server may end a hold when its user makes another, or when an order fails, so it is certain
// only until the user next tries either.
func (r *referee) live(u *checker.User, hold *history.Op) {
	until := hold.Start + r.Settings.Hold - history.ExpiryGrace
	ends := func(op *history.Op) bool {
		return op != hold && op.Probe == 0 && !op.Reason.Unsent() && !checker.Precedes(op, hold) &&
			(op.Kind == history.Reserve || op.Kind == history.Order || op.Kind == history.Release && op.Purchase == hold.Purchase)
	}
	if i := slices.IndexFunc(u.Ops, ends); i >= 0 {
		next := u.Ops[i]
		overlaps := func(op *history.Op) bool { return ends(op) && checker.MayPrecede(op, next) }
		if next.Purchase == hold.Purchase && next.Refused() && next.End < until && !slices.ContainsFunc(u.Ops[i+1:], overlaps) {
			r.refusedLive(u, hold, next)
		}
		until = min(until, next.Start)
	}
	r.certain(certainty{hold, hold.End, until})
}

// end returns when a hold that was granted was certainly over, and the earliest that it can have been sold.
func (r *referee) end(u *checker.User, hold *history.Op, expiry time.Duration) (until, soldFrom time.Duration) {
	soldFrom = forever
	var released *history.Op
	for _, op := range u.Ops {
		switch {
		case op.Purchase != hold.Purchase || op.Probe != 0 || op.Outcome() == history.Failed:
		case op.Kind == history.Release && op.OK() && released == nil:
			released, expiry = op, min(expiry, op.End)
		case op.Kind == history.Order && op.OK():
			r.certain(certainty{hold, op.End, forever})
			if released != nil && checker.Precedes(released, op) && soldFrom == forever {
				r.Accuse(checker.API, u, op, func() checker.Proof { return u.Proof("User %d ordered a hold after releasing it.", u.ID) })
			}
			fallthrough
		case op.Kind == history.Order:
			soldFrom = min(soldFrom, op.Start)
		}
	}
	if soldFrom != forever {
		return forever, soldFrom
	}
	return expiry, forever
}

// refusedLive judges the refusal of a request on a hold that was certainly live.
func (r *referee) refusedLive(u *checker.User, hold, op *history.Op) {
	gone := op.Reason == history.Expired || op.Reason == history.UnknownReservation
	switch {
	case !gone && op.Reason != history.NotOwner || u.MayHaveOrdered(op):
	case gone && op.Kind == history.Order:
		r.Accuse(BrokenHold, u, op, func() checker.Proof {
			return checker.Proof{Ops: u.Story(op), Items: hold.Items(), Summary: fmt.Sprintf("User %d's order got %s at most %v into a hold of %v.",
				u.ID, r.API.Refusal(op.Reason).Code, (op.End - hold.Start).Round(100*time.Microsecond), r.Settings.Hold)}
		})
	case op.Phase > history.Checks:
		r.FalselyRefused(u, op, "a live hold")
	}
}

// heldTwice looks for two holds that were certain at the same moment.
func (r *referee) heldTwice(s *seat) {
	slices.SortFunc(s.certain, func(a, b certainty) int { return cmp.Compare(a.from, b.from) })
	var first certainty
	fired := false
	for _, next := range s.certain {
		doubleOrder := first.until == forever && next.until == forever && first.hold.User == next.hold.User
		if first.hold != nil && !doubleOrder && min(first.until, next.until)-next.from > r.Skew() {
			if r.Blame(HeldTwice, next.hold); !fired {
				r.Fire(HeldTwice, 2, func() checker.Proof {
					return checker.Proof{Items: []int32{s.id}, Ops: slices.Concat(r.story(first.hold), r.story(next.hold)),
						Summary: fmt.Sprintf("Seat %d was given to user %d while user %d certainly had it.", s.id, next.hold.User, first.hold.User)}
				})
			}
			fired = true
		}
		if first.hold == nil || next.until > first.until {
			first = next
		}
	}
}

// story returns what a user did with the hold that a request made or named. It is empty for nil.
func (r *referee) story(op *history.Op) []*history.Op {
	if op == nil {
		return nil
	}
	return r.User(op.User).Where(func(o *history.Op) bool {
		idle := o.Kind == history.Release && o.Refused()
		return o == op || o.Purchase == op.Purchase && o.Probe == 0 && op.Probe == 0 && !idle
	})
}

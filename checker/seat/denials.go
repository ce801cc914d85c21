package seat

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
)

// suspects are the holds that a broken server may have left on a seat.
type suspects struct{ granted, refused timeline }

// suspicion is what went before a false SEAT_TAKEN. Either hold may be nil.
type suspicion struct {
	seat    int32
	letGo   *history.Op // the last hold that was granted, since released or expired
	refused *history.Op // a later hold of several seats that was refused
}

// suspect looks into a seat that no one can have had during a request.
func (s *seat) suspect(during *history.Op) suspicion {
	if s.suspects == nil {
		s.suspects = &suspects{s.possible.only((*history.Op).OK),
			s.possible.only(func(hold *history.Op) bool { return hold.Refused() && hold.Args[1] != 0 })}
	}
	letGo, refused := s.suspects.granted.last(during.Start, nil), s.suspects.refused.last(during.Start, during)
	if letGo.hold != nil && letGo.until > refused.until {
		refused.hold = nil
	}
	return suspicion{s.id, letGo.hold, refused.hold}
}

// untrue reports whether a SEAT_TAKEN cannot have been true.
func (r *referee) untrue(denial *history.Op) bool {
	from, until := denial.Start-r.Skew(), denial.End+r.Skew()
	distinct, covered := 0, r.wildFrom <= until
	r.eachSeat(denial, func(s *seat) { distinct, covered = distinct+1, covered || s.possible.covers(from, until, denial) })
	// A hold that names a seat twice may find it taken by itself.
	return !covered && distinct > 0 && distinct == len(denial.Items())
}

// explain returns, of a false denial's seats, one for which a rule's fault would account.
func (r *referee) explain(rule *checker.Rule, denial *history.Op) (found suspicion, ok bool) {
	r.eachSeat(denial, func(s *seat) {
		if why := s.suspect(denial); rule == StuckHold && why.letGo != nil || rule == PartialHold && why.refused != nil {
			found, ok = why, true
		}
	})
	return found, ok
}

// lone reports whether a denial was of one seat outside the rush, which shows what went before it.
func lone(denial *history.Op) bool { return denial.Args[1] == 0 && denial.Phase != history.Rush }

// diagnose returns the faults, of StuckHold and PartialHold, that the false denials show.
//
// A lone denial with one explanation shows it. But a server that refuses seats which no one has
// touched will also refuse some that were let go, so then only the quiet functional checks count.
func (r *referee) diagnose(denials []*history.Op) (shown []*checker.Rule) {
	shows := map[*checker.Rule]history.Phase{} // the earliest to
	baseless, ambiguous := false, false
	for _, d := range denials {
		_, stuck := r.explain(StuckHold, d)
		_, partial := r.explain(PartialHold, d)
		rule := PartialHold
		if stuck {
			rule = StuckHold
		}
		switch earliest, known := shows[rule]; {
		case !stuck && !partial:
			baseless = true
		case !lone(d):
		case stuck && partial:
			ambiguous = true
		case !known || d.Phase < earliest:
			shows[rule] = d.Phase
		}
	}
	for _, rule := range []*checker.Rule{StuckHold, PartialHold} {
		if phase, known := shows[rule]; known && (!baseless || phase == history.Checks) {
			shown = append(shown, rule)
		}
	}
	if len(shown) == 0 && ambiguous && !baseless {
		return []*checker.Rule{PartialHold} // the refused hold came last
	}
	return shown
}

// falseDenials judges every SEAT_TAKEN: a no must be true. One that is not goes to a fault that is
// shown and accounts for it, so that one fault gives one finding, and otherwise to FalseTaken.
func (r *referee) falseDenials() {
	denials := slices.DeleteFunc(r.denials, func(d *history.Op) bool { return !r.untrue(d) })
	shown := r.diagnose(denials)
	for _, d := range denials {
		rule, why := FalseTaken, suspicion{}
		for _, fault := range shown {
			if found, ok := r.explain(fault, d); ok {
				rule, why = fault, found
			}
		}
		length := len(d.Items())
		if !lone(d) || rule != FalseTaken && why.letGo != nil && why.refused != nil {
			length += len(d.Args) // a case with no other reading is the one to show
		}
		r.Untrue(d)
		r.Blame(rule, d)
		r.Fire(rule, length, func() checker.Proof { return r.prove(rule, d, why) })
	}
}

func (r *referee) prove(rule *checker.Rule, denial *history.Op, why suspicion) checker.Proof {
	proof := checker.Proof{Items: denial.Items(), Ops: []*history.Op{denial}}
	switch rule {
	case StuckHold:
		proof.Ops = append(proof.Ops, r.storyBefore(why.letGo, denial)...)
		how := "had expired"
		if slices.ContainsFunc(proof.Ops, released) {
			how = "was released"
		}
		proof.Summary = fmt.Sprintf("Seat %d was still taken after user %d's hold %s.", why.seat, why.letGo.User, how)
	case PartialHold:
		proof.Ops = append(append(proof.Ops, why.refused), r.storyBefore(r.inTheWay(why.refused), denial)...)
		proof.Summary = fmt.Sprintf("Seat %d was left taken by a hold that user %d was refused.", why.seat, why.refused.User)
	default:
		proof.Summary = fmt.Sprintf("User %d was refused a hold on %s in the %s, when no one can have had any of those seats.",
			denial.User, history.JoinIDs(proof.Items), denial.Phase)
	}
	return proof
}

// inTheWay returns a granted hold that can have made another fail, or nil.
func (r *referee) inTheWay(refused *history.Op) (hold *history.Op) {
	r.eachSeat(refused, func(s *seat) {
		if last := s.possible.last(refused.End, refused); last.hold != nil && last.hold.OK() && last.until >= refused.Start {
			hold = last.hold
		}
	})
	return hold
}

func (r *referee) storyBefore(hold, denial *history.Op) []*history.Op {
	return slices.DeleteFunc(r.story(hold), func(op *history.Op) bool { return op.Start > denial.Start })
}

func released(op *history.Op) bool { return op.Kind == history.Release && op.OK() }

// stuck reports whether a fault that has fired accounts for a seat that a map shows held.
func (r *referee) stuck(s *seat, read *history.Op) bool {
	why := s.suspect(read)
	return why.letGo != nil && r.Fired(StuckHold) || why.refused != nil && r.Fired(PartialHold)
}

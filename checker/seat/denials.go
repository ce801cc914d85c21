package seat

import (
	"fmt"

	"flashjudge/checker"
	"flashjudge/internal/history"
)

// falselyTaken judges a SEAT_TAKEN. A no must be true.
func (r *referee) falselyTaken(denial *history.Op) {
	ids, distinct, excused := checker.Items(denial), 0, false
	r.eachSeat(denial, func(s *seat) {
		distinct++
		excused = excused || s.covered(denial.Start-r.Skew(), denial.End+r.Skew(), denial)
	})
	// A hold that names a seat twice may find it taken by itself.
	if excused || distinct < len(ids) || distinct == 0 {
		return
	}
	rule, earlier := FalseTaken, (*history.Op)(nil)
	summary := fmt.Sprintf("User %d was refused seats %s in the %s, when no one can have had any of them.", denial.User, checker.List(ids), denial.Phase)
	// One seat, tried with no crowd about, shows what went before it.
	if len(ids) == 1 && denial.Phase != history.Rush {
		s := r.seats[ids[0]]
		s.stuck = true
		switch earlier = s.lastToLetGo(denial); {
		case earlier == nil:
		case earlier.Done():
			rule, summary = StuckHold, fmt.Sprintf("Seat %d was still taken after user %d's hold was released or had expired.", s.id, earlier.User)
		default:
			rule, summary = PartialHold, fmt.Sprintf("Seat %d was free until user %d was refused a hold that named it, and taken afterwards.", s.id, earlier.User)
		}
	}
	r.Blame(rule, denial)
	r.Fire(rule, len(ids), func() checker.Proof {
		proof := checker.Proof{Summary: summary, Items: ids, Ops: []*history.Op{denial}}
		if earlier != nil {
			proof.Ops = append(proof.Ops, r.story(earlier)...)
		}
		return proof
	})
}

// lastToLetGo returns the last hold that should have freed the seat before a request: one that was
// granted, or one that was refused with other seats in it.
func (s *seat) lastToLetGo(denial *history.Op) *history.Op {
	var last span
	for _, p := range s.possible[:s.before(denial.Start)] {
		if p.op != denial && p.until > last.until && (p.op.Done() || p.op.Args[1] != 0 && p.op.Refusal != 0) {
			last = p
		}
	}
	return last.op
}

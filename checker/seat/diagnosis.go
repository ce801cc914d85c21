package seat

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"flashjudge/checker"
	"flashjudge/history"
)

// pastHolds are the holds that a broken server may have left on a seat: those that it granted, and
// those of several seats that it refused. Both are in order of their ends.
type pastHolds struct{ granted, refused []checker.Claim }

// leftovers are the holds that can explain why a free seat seems taken. Either may be nil.
type leftovers struct {
	seat    int32
	ended   *history.Op // the last hold that was granted, and then was released or expired
	refused *history.Op // a later hold of several seats that was refused
}

// leftovers examines a seat that no one can have had during a request.
func (m *model) leftovers(seat *checker.Item, during *history.Op) leftovers {
	past := m.pastHolds[seat.ID]
	if past == nil {
		past = new(pastHolds)
		m.pastHolds[seat.ID] = past
		for _, c := range slices.SortedFunc(slices.Values(seat.Claims), func(a, b checker.Claim) int { return cmp.Compare(a.Until, b.Until) }) {
			if isHold(c) && c.Op.OK() {
				past.granted = append(past.granted, c)
			} else if isHold(c) && c.Op.Refused() && len(c.Op.Items()) > 1 {
				past.refused = append(past.refused, c)
			}
		}
	}
	lastBefore := func(claims []checker.Claim) checker.Claim {
		if n := sort.Search(len(claims), func(i int) bool { return claims[i].Until >= during.Start }); n > 0 {
			return claims[n-1]
		}
		return checker.Claim{Until: -checker.Forever}
	}
	granted, refused := lastBefore(past.granted), lastBefore(past.refused)
	if granted.Until > refused.Until {
		refused.Op = nil
	}
	return leftovers{seat.ID, granted.Op, refused.Op}
}

// explain looks among a false refusal's seats for one that StuckHold or PartialHold would explain.
func (m *model) explain(rule *checker.Rule, refusal *history.Op) (found leftovers, ok bool) {
	for _, id := range refusal.Items() {
		if l := m.leftovers(m.Item(id), refusal); rule == StuckHold && l.ended != nil || rule == PartialHold && l.refused != nil {
			found, ok = l, true
		}
	}
	return found, ok
}

// isolated reports whether a refusal was of one seat and outside the rush, so that its cause is clear.
func isolated(refusal *history.Op) bool {
	return len(refusal.Items()) == 1 && refusal.Phase != history.Rush
}

// diagnose returns which of StuckHold and PartialHold the false refusals prove.
//
// An isolated refusal proves a rule broken if only that rule explains it. But a server that refuses seats
// which no one has touched will also refuse some that were released. For such a server, only the
// functional checks count, because they run with no load.
func (m *model) diagnose(refusals []*history.Op) (proven []*checker.Rule) {
	earliest := map[*checker.Rule]history.Phase{}
	unexplained, ambiguous := false, false
	for _, refusal := range refusals {
		_, stuck := m.explain(StuckHold, refusal)
		_, partial := m.explain(PartialHold, refusal)
		rule := PartialHold
		if stuck {
			rule = StuckHold
		}
		switch phase, known := earliest[rule]; {
		case !stuck && !partial:
			unexplained = true
		case !isolated(refusal):
		case stuck && partial:
			ambiguous = true
		case !known || refusal.Phase < phase:
			earliest[rule] = refusal.Phase
		}
	}
	for _, rule := range []*checker.Rule{StuckHold, PartialHold} {
		if phase, known := earliest[rule]; known && (!unexplained || phase == history.Checks) {
			proven = append(proven, rule)
		}
	}
	if len(proven) == 0 && ambiguous && !unexplained {
		return []*checker.Rule{PartialHold} // the refused hold came last
	}
	return proven
}

// reportFalseRefusals reports each hold that was refused although its seats were free, as FalseTaken.
// If a proven StuckHold or PartialHold explains it, it counts as that instead, so that one bug gives one finding.
func (m *model) reportFalseRefusals() {
	refusals := m.FalseSoldOut()
	proven := m.diagnose(refusals)
	for _, refusal := range refusals {
		rule, cause := FalseTaken, leftovers{}
		for _, provenRule := range proven {
			if found, ok := m.explain(provenRule, refusal); ok {
				rule, cause = provenRule, found
			}
		}
		rank := len(refusal.Items())
		if !isolated(refusal) || cause.ended != nil && cause.refused != nil {
			rank += history.MaxItems // prefer to show a refusal that has only one explanation
		}
		m.Blame(rule, refusal)
		m.Report(rule, rank, func() checker.Proof { return m.prove(rule, refusal, cause) })
	}
}

func (m *model) prove(rule *checker.Rule, refusal *history.Op, cause leftovers) checker.Proof {
	proof := checker.Proof{Items: refusal.Items(), Ops: []*history.Op{refusal}}
	switch rule {
	case StuckHold:
		proof.Ops = append(proof.Ops, m.purchaseBefore(cause.ended, refusal)...)
		how := "had expired"
		if slices.ContainsFunc(proof.Ops, isRelease) {
			how = "was released"
		}
		proof.Summary = fmt.Sprintf("Seat %d was still taken after user %d's hold %s.", cause.seat, cause.ended.User, how)
	case PartialHold:
		proof.Ops = append(append(proof.Ops, cause.refused), m.purchaseBefore(m.blockingHold(cause.refused), refusal)...)
		proof.Summary = fmt.Sprintf("Seat %d was left taken by a hold that user %d was refused.", cause.seat, cause.refused.User)
	default:
		proof.Summary = fmt.Sprintf("User %d was refused a hold in the %s, though no one can have had any of its seats: %s.",
			refusal.User, refusal.Phase, history.JoinIDs(proof.Items))
	}
	return proof
}

// blockingHold returns a granted hold that can have caused another to be refused, or nil.
func (m *model) blockingHold(refused *history.Op) *history.Op {
	blocks := func(c checker.Claim) bool {
		return isHold(c) && c.Op.OK() && c.Op.Start <= refused.End && c.Until >= refused.Start
	}
	for _, id := range refused.Items() {
		if seat := m.Item(id); seat != nil && slices.ContainsFunc(seat.Claims, blocks) {
			return seat.Claims[slices.IndexFunc(seat.Claims, blocks)].Op
		}
	}
	return nil
}

func (m *model) purchaseBefore(hold, refusal *history.Op) []*history.Op {
	return slices.DeleteFunc(m.purchaseOf(hold), func(op *history.Op) bool { return op.Start > refusal.Start })
}

// alreadyExplained reports whether a finding that was already reported explains why a map shows a seat as held.
func (m *model) alreadyExplained(seat *checker.Item, read *history.Op) bool {
	l := m.leftovers(seat, read)
	return l.ended != nil && m.Reported(StuckHold) || l.refused != nil && m.Reported(PartialHold)
}

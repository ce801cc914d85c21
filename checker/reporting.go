package checker

import (
	"cmp"
	"slices"

	"flashjudge/history"
)

// draft counts each time that a rule was broken, in one finding that shows the shortest proof.
type draft struct {
	Finding
	rank     int
	lastSlot int32 // of the last user that ReportOnce counted
}

// blame is a request in the races that broke a rule.
type blame struct {
	op   *history.Op
	rule *Rule
}

// Report counts one time that a rule was broken. The finding shows the proof with the lowest rank,
// which is usually how many requests it needs. prove is called only if rank is the lowest so far.
func (a *Analysis) Report(rule *Rule, rank int, prove func() Proof) {
	d := a.findings[rule]
	if d == nil {
		d = &draft{Finding: Finding{Rule: rule}, rank: rank + 1, lastSlot: -1}
		a.findings[rule] = d
	}
	d.Count++
	a.offerProof(d, rank, prove)
}

// offerProof replaces a finding's proof if rank is the lowest so far.
func (a *Analysis) offerProof(d *draft, rank int, prove func() Proof) {
	if rank < d.rank {
		d.rank = rank
		a.setProof(&d.Finding, prove())
	}
}

// Reported says whether a rule has been reported so far.
func (a *Analysis) Reported(rule *Rule) bool { return a.findings[rule] != nil }

// ReportOnce is Report for a rule that one user's records prove. It counts once for each user. op is
// the request that broke the rule, or nil.
func (a *Analysis) ReportOnce(rule *Rule, u *User, op *history.Op, prove func() Proof) {
	a.Blame(rule, op)
	d := a.findings[rule]
	if d != nil && d.lastSlot == u.slot {
		return
	}
	if op == nil || op.Phase != history.Races {
		a.blameRace(rule, u.Orders...)
	}
	a.Report(rule, len(u.Ops), prove)
	a.findings[rule].lastSlot = u.slot
}

// Blame records that a request broke a rule, so that a check which it failed is not a second finding.
func (a *Analysis) Blame(rule *Rule, op *history.Op) {
	a.blameRace(rule, op)
	switch {
	case op == nil || op.Phase == history.Rush:
	case rule.Severity == Violation:
		a.blamed[*op] = rule
	case rule == FalseRefusal || rule == Undersold:
		a.falseRefusals[*op] = rule
	}
}

// blameRace records requests that broke a rule, so that the race which sent them can be named.
func (a *Analysis) blameRace(rule *Rule, ops ...*history.Op) {
	for _, op := range ops {
		if op != nil && op.Phase == history.Races {
			a.blamedInRaces = append(a.blamedInRaces, blame{op, rule})
		}
	}
}

// finalFindings applies --strict and --waive, and puts the worst finding first.
func (a *Analysis) finalFindings() (findings []Finding) {
	for _, rule := range a.Result.Rules {
		if !a.Reported(rule) {
			continue
		}
		f := a.findings[rule].Finding
		if f.Severity == Violation || a.Settings.Strict {
			f.Waived = slices.Contains(a.Settings.Waive, rule.Name)
			f.Severity = Violation
		}
		if f.Waived {
			f.Severity = Warning
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(x, y Finding) int {
		return cmp.Compare(Weight(y.Severity, y.Rule.Impact), Weight(x.Severity, x.Rule.Impact))
	})
	return findings
}

// Weight ranks findings: the greater, the worse. Any violation outweighs any warning.
func Weight(severity Severity, impact Impact) int {
	if severity == Violation {
		return int(Oversells) + 1 + int(impact)
	}
	return int(impact)
}

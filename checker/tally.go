package checker

import (
	"cmp"
	"slices"

	"flashjudge/history"
)

const mostItems = 100

// tally gathers every instance of a rule into one finding, shown by its briefest proof.
type tally struct {
	Finding
	length   int
	lastUser int32 // the slot of the last who was accused
}

// Fire counts an instance of a rule. prove is called only if length, the number of requests
// that it takes to tell the story, is the least so far.
func (c *Case) Fire(rule *Rule, length int, prove func() Proof) {
	t := c.findings[rule]
	if t == nil {
		t = &tally{Finding: Finding{Rule: rule}, length: length + 1, lastUser: -1}
		c.findings[rule] = t
	}
	if t.Count++; length < t.length {
		t.length = length
		c.present(&t.Finding, prove())
	}
}

// Fired reports whether a rule has fired so far.
func (c *Case) Fired(rule *Rule) bool { return c.findings[rule] != nil }

// Accuse is Fire for a rule that one user's records prove, counted once for each user. op is the
// request at fault, or nil.
func (c *Case) Accuse(rule *Rule, u *User, op *history.Op, prove func() Proof) {
	c.Blame(rule, op)
	if op == nil || op.Phase != history.Races {
		c.implicate(rule, u.Orders...)
	}
	if t := c.findings[rule]; t == nil || t.lastUser != u.slot {
		c.Fire(rule, len(u.Ops), prove)
		c.findings[rule].lastUser = u.slot
	}
}

// Blame notes that a request broke a rule, so that a check which it failed is not a second finding.
func (c *Case) Blame(rule *Rule, op *history.Op) {
	c.implicate(rule, op)
	if op != nil && op.Phase != history.Rush && rule.Severity == Violation {
		c.blamed[*op] = rule
	}
}

// weigh applies --strict and --waive, and puts the worst finding first.
func (c *Case) weigh() []Finding {
	var findings []Finding
	for _, rule := range c.Result.Rules {
		t := c.findings[rule]
		if t == nil {
			continue
		}
		f := t.Finding
		if f.Severity = rule.Severity; c.Settings.Strict {
			f.Severity = Violation
		}
		if f.Severity == Violation && slices.Contains(c.Settings.Waive, rule.Name) {
			f.Severity, f.Waived = Warning, true
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(Weight(b.Severity, b.Rule.Impact), Weight(a.Severity, a.Rule.Impact))
	})
	return findings
}

// Weight orders findings: the greater, the worse. Any violation outweighs any warning.
func Weight(severity Severity, impact Impact) int {
	if severity == Violation {
		return int(Oversells) + 1 + int(impact)
	}
	return int(impact)
}

package checker

import (
	"cmp"
	"slices"

	"flashjudge/internal/history"
)

const (
	mostEvidence = 10
	mostItems    = 100
)

// Proof is one instance of a rule's firing.
type Proof struct {
	Summary string
	Details []string
	Ops     []*history.Op
	Items   []int32
}

// tally gathers every instance of a rule into one finding, shown by its briefest proof.
type tally struct {
	Finding
	length   int
	lastUser *history.Op
}

// Fire counts an instance of a rule. prove is called only if length, the number of requests
// that it takes to tell the story, is the least so far.
func (c *Case) Fire(rule *Rule, length int, prove func() Proof) {
	t := c.findings[rule]
	if t == nil {
		t = &tally{Finding: Finding{Rule: rule}, length: length + 1}
		c.findings[rule] = t
	}
	if t.Count++; length >= t.length {
		return
	}
	proof := prove()
	t.length, t.Summary, t.Details, t.Items = length, proof.Summary, proof.Details, proof.Items[:min(len(proof.Items), mostItems)]
	ops := slices.Clone(proof.Ops)
	slices.SortStableFunc(ops, ByStart)
	ops = slices.CompactFunc(ops, func(a, b *history.Op) bool { return *a == *b })
	t.Evidence, t.Replay = nil, c.replay(ops)
	for _, op := range ops[max(0, len(ops)-mostEvidence):] {
		t.Evidence = append(t.Evidence, Event{Op: *op, Request: c.describe(op), Reply: describeReply(op)})
	}
}

// Accuse is Fire for a rule that one user's records prove, counted once for each user. op is the
// request at fault, or nil.
func (c *Case) Accuse(rule *Rule, u *User, op *history.Op, prove func() Proof) {
	c.Blame(rule, op)
	if t := c.findings[rule]; t != nil && len(u.Ops) > 0 && t.lastUser == u.Ops[0] {
		return
	}
	c.Fire(rule, len(u.Ops), prove)
	if len(u.Ops) > 0 {
		c.findings[rule].lastUser = u.Ops[0]
	}
}

// Blame notes that a request broke a rule, so that a check which it failed is not a second finding.
func (c *Case) Blame(rule *Rule, op *history.Op) {
	if op != nil && op.Phase != history.Rush && rule.Severity == Violation {
		c.blamed[*op] = rule
	}
}

// weigh applies --strict and --waive, and puts violations first.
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
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return findings
}

package checker

import (
	"slices"
	"time"

	"flashjudge/history"
)

// Coverage says how far a run tested one rule.
type Coverage struct {
	Rule *Rule
	// Tested says that the server had a chance to break the rule, and that the judge would have seen it.
	Tested bool
	// Phases are those that gave it that chance.
	Phases []history.Phase
}

// phaseSet is indexed by phase.
type phaseSet [history.PhaseCount]bool

// Tested records that a phase gave the server a chance to break some rules.
func (c *Case) Tested(phase history.Phase, rules ...*Rule) {
	for _, rule := range rules {
		phases := c.tested[rule]
		phases[phase] = true
		c.tested[rule] = phases
	}
}

// TestedIfRaced is given requests that compete for one thing. It records the rules as tested in each
// phase where a request that succeeded was in flight together with one that the server turned down.
// It reorders the requests.
func (c *Case) TestedIfRaced(rivals []*history.Op, rules ...*Rule) {
	slices.SortFunc(rivals, ByStart)
	lastWin, lastLoss := time.Duration(-1), time.Duration(-1) // the latest ends so far
	for _, op := range rivals {
		raced := false
		switch {
		case op.OK():
			raced, lastWin = op.Start < lastLoss, max(lastWin, op.End)
		case op.Refused() || op.Declined():
			raced, lastLoss = op.Start < lastWin, max(lastLoss, op.End)
		}
		if raced {
			c.Tested(op.Phase, rules...)
		}
	}
}

// coverDoubleOrder looks for one user's orders that raced each other.
func (c *Case) coverDoubleOrder(u *User) {
	var few [8]*history.Op
	orders := few[:0]
	for _, op := range u.Ops {
		if op.Kind == history.Order && op.Probe == 0 {
			orders = append(orders, op)
		}
	}
	if len(orders) > 1 {
		c.TestedIfRaced(orders, DoubleOrder)
	}
}

// coverReplies records the rules that single replies tested.
func (c *Case) coverReplies() {
	var seen [history.PhaseCount][history.MaxSteps][history.ProbeCount][2]bool
	for i := range c.Ops {
		op := &c.Ops[i]
		if !op.Answered() || op.Probe == history.Unchecked {
			continue
		}
		kind := &seen[op.Phase][op.Step][op.Probe][op.Outcome()]
		if !*kind {
			*kind = true
			c.Tested(op.Phase, c.testedBy(op)...)
		}
	}
}

// testedBy returns the rules that an answered request tested. It may depend only on the request's
// phase, step, probe and outcome.
func (c *Case) testedBy(op *history.Op) []*Rule {
	rules := append([]*Rule{API, Crash}, c.sale.TestedBy(op)...)
	add := func(tested bool, more ...*Rule) {
		if tested {
			rules = append(rules, more...)
		}
	}
	honest, exploring := op.Probe == 0, op.Phase == history.Exploration
	add(slices.Contains([]history.Probe{history.ForgedToken, history.BadLogin, history.ForeignID, history.NotAdmin}, op.Probe), Access)
	add(op.Refused() && op.Phase == history.Checks, WrongMessage)
	add(honest && op.Phase > history.Checks, FalseRefusal)
	add(honest && op.OK() && op.Kind == history.Login, WeakToken, DuplicateID)
	add(honest && op.Kind == history.Order && exploring, OddOrder)
	add(exploring, Fragile)
	add(honest && op.OK() && op.Kind == history.Order && c.listsCover(op.Phase), LostOrder, PhantomOrder, WrongOrder)
	return rules
}

// listsCover reports whether an audit read a settled list from every node after a phase.
func (c *Case) listsCover(phase history.Phase) bool {
	return slices.ContainsFunc(c.Audits, func(a history.Audit) bool {
		return phase <= a.After && !a.Interrupted && len(a.Lists) > 0 && len(a.Unread) == 0
	})
}

// coverage sums up what was tested. A rule that fired was tested.
func (c *Case) coverage() []Coverage {
	all := make([]Coverage, len(c.Result.Rules))
	for i, rule := range c.Result.Rules {
		all[i].Rule = rule
		for phase, tested := range c.tested[rule] {
			if tested {
				all[i].Phases = append(all[i].Phases, history.Phase(phase))
			}
		}
		all[i].Tested = len(all[i].Phases) > 0 || c.Fired(rule)
	}
	return all
}

// doubtUntested keeps a run from passing unless it tested every rule that a pass requires.
func (c *Case) doubtUntested() {
	for _, covered := range c.Result.Coverage {
		rule := covered.Rule
		if rule.Requires != "" && !covered.Tested && !slices.Contains(c.Settings.Waive, rule.Name) {
			c.doubt("The rule %s was not tested. That takes %s.", rule.Name, rule.Requires)
		}
	}
}

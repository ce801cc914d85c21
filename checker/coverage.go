package checker

import (
	"cmp"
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
	// Required says that the run cannot pass without testing the rule.
	Required bool
	// Needs says what a test of the rule needs, if that is known. It completes "testing it needs".
	Needs string
}

// phaseSet is indexed by phase.
type phaseSet [history.PhaseCount]bool

// Tested records that a phase gave the server a chance to break some rules.
func (a *Analysis) Tested(phase history.Phase, rules ...*Rule) {
	for _, rule := range rules {
		phases := a.tested[rule]
		phases[phase] = true
		a.tested[rule] = phases
	}
}

// TestedIfRaced is given requests that compete for one thing. It records the rules as tested in each
// phase where a request that succeeded was in flight together with one that the server refused.
// It reorders the requests.
func (a *Analysis) TestedIfRaced(rivals []*history.Op, rules ...*Rule) {
	slices.SortFunc(rivals, byStart)
	lastSuccess, lastRefusal := time.Duration(-1), time.Duration(-1) // the latest ends so far
	for _, op := range rivals {
		raced := false
		switch {
		case op.OK():
			raced = op.Start < lastRefusal
			lastSuccess = max(lastSuccess, op.End)
		case op.Refused() || op.Declined():
			raced = op.Start < lastSuccess
			lastRefusal = max(lastRefusal, op.End)
		}
		if raced {
			a.Tested(op.Phase, rules...)
		}
	}
}

// coverDoubleOrder looks for one user's orders that raced each other.
func (a *Analysis) coverDoubleOrder(u *User) {
	orders := make([]*history.Op, 0, 8)
	for _, op := range u.Ops {
		if isOrder(op) {
			orders = append(orders, op)
		}
	}
	// The repeats of one purchase compete under any policy, and a correct server may accept them all.
	if a.policy.OrdersPerUser != 1 || a.policy.IdempotentOrders {
		for i := 1; i < len(orders); i++ {
			x, y := orders[i-1], orders[i]
			if x.Purchase == y.Purchase && y.Start < x.End && x.Answered() && y.Answered() && (x.OK() || y.OK()) {
				a.Tested(y.Phase, DoubleOrder)
			}
		}
	}
	if len(orders) > 1 && a.policy.OrdersPerUser == 1 {
		a.TestedIfRaced(orders, DoubleOrder)
	}
}

// coverReplies records the rules that single replies tested.
func (a *Analysis) coverReplies() {
	var seen [history.PhaseCount][history.MaxSteps][history.ProbeCount][history.Unknown + 1]bool
	for i := range a.Ops {
		op := &a.Ops[i]
		if !op.Answered() || op.Probe == history.Unchecked {
			continue
		}
		done := &seen[op.Phase][op.Step][op.Probe][op.Outcome()]
		if !*done {
			*done = true
			a.Tested(op.Phase, a.testedBy(op)...)
		}
	}
}

// testedBy returns the rules that an answered request tested. It may depend only on the request's
// phase, step, probe and outcome.
func (a *Analysis) testedBy(op *history.Op) []*Rule {
	rules := append([]*Rule{API, Crash}, a.sale.TestedBy(op)...)
	add := func(tested bool, more ...*Rule) {
		if tested {
			rules = append(rules, more...)
		}
	}
	valid, exploring := op.Probe == 0, op.Phase == history.Exploration
	add(slices.Contains([]history.Probe{history.ForgedToken, history.EditedToken, history.BadLogin, history.ForeignID, history.NotAdmin}, op.Probe), Access)
	add(op.Refused() && op.Phase == history.Checks, WrongMessage)
	add(valid && op.Phase > history.Checks, FalseRefusal)
	add(valid && op.OK() && op.Kind == history.Login, WeakToken, DuplicateID)
	add(valid && op.Kind == history.Order && exploring, OddOrder)
	add(exploring, Fragile)
	add(valid && op.OK() && op.Kind == history.Order && a.listsCover(op.Phase), LostOrder, PhantomOrder, WrongOrder)
	return rules
}

// listsCover reports whether an audit read a settled list from every node after a phase.
func (a *Analysis) listsCover(phase history.Phase) bool {
	return slices.ContainsFunc(a.Audits, func(audit history.Audit) bool {
		return phase <= audit.After && !audit.Interrupted && len(audit.Lists) > 0 && len(audit.Unread) == 0
	})
}

// coverage sums up what was tested. A rule that fired was tested.
func (a *Analysis) coverage() []Coverage {
	all := make([]Coverage, len(a.Result.Rules))
	for i, rule := range a.Result.Rules {
		all[i] = Coverage{Rule: rule, Required: rule.Requires != "", Needs: rule.Requires}
		if a.summarizer != nil {
			all[i].Needs, all[i].Required = a.summarizer.Require(rule)
		}
		if a.Settings.IsPartial() {
			all[i].Required = a.isRequiredOfPart(rule, all[i].Required)
		}
		for phase, tested := range a.tested[rule] {
			if tested {
				all[i].Phases = append(all[i].Phases, history.Phase(phase))
			}
		}
		all[i].Tested = len(all[i].Phases) > 0 || a.Reported(rule)
	}
	return all
}

// isRequiredOfPart reports whether a partial run must test a rule: it must test those that it names, and
// of those that a whole run must test, the ones that its phases can.
func (a *Analysis) isRequiredOfPart(rule *Rule, ofWholeRun bool) bool {
	s := &a.Settings
	namesPhases := slices.ContainsFunc(history.Parts, s.Includes)
	return slices.Contains(s.Only, rule.Name) || ofWholeRun && (s.Includes(history.Races) || namesPhases && rule == LostOrder)
}

// doubtUntested keeps a run from passing unless it tested every rule that a pass requires.
func (a *Analysis) doubtUntested() {
	for _, covered := range a.Result.Coverage {
		rule := covered.Rule
		if covered.Required && !covered.Tested && !slices.Contains(a.Settings.Waive, rule.Name) {
			a.doubt("The rule %s was not tested. It needs %s.", rule.Name, cmp.Or(covered.Needs, "a request that could break it"))
			a.Result.Verdict = Inconclusive
		}
	}
}

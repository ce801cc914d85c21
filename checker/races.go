package checker

import (
	"slices"

	"flashjudge/history"
)

// breach is a request of the races that broke a rule.
type breach struct {
	op   *history.Op
	rule *Rule
}

// implicate notes the requests that broke a rule, so that the race which sent them can be named.
func (c *Case) implicate(rule *Rule, ops ...*history.Op) {
	for _, op := range ops {
		if op != nil && op.Phase == history.Races {
			c.breaches = append(c.breaches, breach{op, rule})
		}
	}
}

// brokenIn returns the rules that the requests of a race broke.
func (c *Case) brokenIn(race history.Check) (rules []*Rule) {
	for _, b := range c.breaches {
		if race.Start <= b.op.Start && b.op.Start < race.End && !slices.Contains(rules, b.rule) {
			rules = append(rules, b.rule)
		}
	}
	return rules
}

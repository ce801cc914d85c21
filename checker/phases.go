package checker

import (
	"fmt"
	"slices"

	"flashjudge/internal/history"
)

// audits finds the nodes whose list could not be read.
func (c *Case) audits() {
	for _, audit := range c.Audits {
		for _, unread := range audit.Unread {
			rule, when := NoAudit, ""
			switch {
			case audit.Hasty:
				continue
			case unread.Op.Failure == history.JudgeLimit:
				c.Result.Doubts = append(c.Result.Doubts, "The judge ran out of ports or file handles in the audit.")
				continue
			case audit.After == history.Exploration:
				rule, when = Fragile, " after exploration, so the audit before it stands"
			}
			c.Fire(rule, len(c.Ops), func() Proof {
				return Proof{
					Summary: fmt.Sprintf("The administrator's list on %s could not be read%s.", c.Settings.Targets[unread.Op.Node], when),
					Details: []string{unread.Text}, Ops: []*history.Op{&unread.Op},
				}
			})
		}
	}
}

// checks turns the functional checks into findings. One that failed because some other rule was
// broken adds its words to that rule's finding.
func (c *Case) checks() {
	const mostTold = 5
	told := map[*Rule]int{}
	for _, check := range c.Checks {
		if check.Status == history.Unanswered {
			c.Result.Doubts = append(c.Result.Doubts, fmt.Sprintf("%q could not be judged: %s.", check.Name, check.Detail))
		}
		if check.Status != history.Failed || check.Op == nil {
			continue
		}
		rule := c.blamed[*check.Op]
		if rule == nil {
			rule = c.fireForCheck(check)
		}
		if told[rule]++; told[rule] <= mostTold {
			t := c.findings[rule]
			if told[rule] == 1 && rule == API {
				t.Details = nil // the check says the same, and more
			}
			t.Details = append(t.Details, story(check)...)
		}
	}
}

func (c *Case) fireForCheck(check history.Check) *Rule {
	rule, summary := API, fmt.Sprintf("The check %q failed.", check.Name)
	if check.Phase == history.Exploration {
		rule, summary = Fragile, fmt.Sprintf("%s got no reply: %s.", c.describe(check.Op), check.Actual)
	}
	c.Fire(rule, 0, func() Proof { return Proof{Summary: summary, Ops: []*history.Op{check.Op}} })
	return rule
}

func story(check history.Check) []string {
	if check.Detail != "" {
		check.Actual += " (" + check.Detail + ")"
	}
	return slices.DeleteFunc([]string{
		"check:    " + check.Name,
		"request:  " + check.Request,
		"expected: " + check.Expected,
		"actual:   " + check.Actual,
	}, func(line string) bool { return line == "request:  " })
}

package checker

import (
	"fmt"
	"slices"
	"strconv"

	"flashjudge/history"
)

// audits finds the nodes whose list could not be read.
func (c *Case) audits() {
	for _, audit := range c.Audits {
		if !audit.Interrupted && len(audit.Lists) > 0 {
			c.Tested(history.AuditPhase, NoAudit)
		}
		for _, unread := range audit.Unread {
			rule, when := NoAudit, ""
			switch {
			case audit.Interrupted:
				continue
			case unread.Op.Reason == history.JudgeLimit:
				c.doubt("The judge ran out of ports, file handles or memory in the audit.")
				continue
			case c.Partial && (unread.Op.Reason == history.TooLarge || unread.Op.Reason == history.Timeout):
				// The list's room and time follow from the orders that the judge knows of.
				c.doubt("The administrator's list could not be read, and may hold orders that the history lacks.")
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
	c.Result.Broken = make([][]*Rule, len(c.Checks))
	c.Result.Quoted = make([]bool, len(c.Checks))
	for i, check := range c.Checks {
		if check.Race {
			c.Result.Broken[i] = c.brokenIn(check)
		}
		if check.Status != history.CheckFailed {
			continue
		}
		rule := c.ruleOf(check)
		c.Result.Broken[i] = []*Rule{rule}
		if told[rule]++; told[rule] <= mostTold {
			t := c.findings[rule]
			if told[rule] == 1 && rule == API {
				t.Details = nil // the check says the same, and more
			}
			t.Details = append(t.Details, story(check)...)
			c.Result.Quoted[i] = true
		}
	}
}

// doubtUnanswered gives one doubt for each reason that checks or races could not be judged.
func (c *Case) doubtUnanswered() {
	var reasons []string
	names := map[string][]string{}
	for _, check := range c.Checks {
		if check.Status != history.CheckUnanswered {
			continue
		}
		if names[check.Detail] == nil {
			reasons = append(reasons, check.Detail)
		}
		names[check.Detail] = append(names[check.Detail], check.Name)
	}
	for _, reason := range reasons {
		what := strconv.Quote(names[reason][0])
		if others := len(names[reason]) - 1; others > 0 {
			what += fmt.Sprintf(" and %d more", others)
		}
		c.doubt("%s could not be judged: %s.", what, reason)
	}
}

// ruleOf returns the rule that a failed check broke, having fired it if nothing else did.
func (c *Case) ruleOf(check history.Check) *Rule {
	rule, proof := API, Proof{Summary: fmt.Sprintf("The check %q failed.", check.Name)}
	if check.MessageOnly {
		rule, proof.Summary = WrongMessage, "Refusals have the right code, but not the API's message."
	}
	if op := check.Op; op != nil {
		if blamed := c.blamed[*op]; blamed != nil && !check.MessageOnly {
			return blamed
		}
		proof.Ops = []*history.Op{op}
		if check.Phase == history.Exploration && !check.MessageOnly {
			rule, proof.Summary = Fragile, fmt.Sprintf("%s got no reply: %s.", c.describe(op), check.Actual)
		}
	}
	c.Fire(rule, 0, func() Proof { return c.withOwner(proof) })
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

package checker

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"flashjudge/history"
)

// checkAudits reports the nodes whose list could not be read.
func (a *Analysis) checkAudits() {
	for _, audit := range a.Audits {
		if !audit.Interrupted && len(audit.Lists) > 0 {
			a.Tested(history.AuditPhase, NoAudit)
		}
		for _, unread := range audit.Unread {
			rule, when := NoAudit, ""
			switch {
			case audit.Interrupted:
				continue
			case unread.Op.Reason == history.JudgeLimit:
				a.doubt("The judge ran out of ports, file handles or memory in the audit.")
				continue
			case a.Partial && (unread.Op.Reason == history.TooLarge || unread.Op.Reason == history.Timeout):
				// The limits on the list's size and time were set from the orders that the judge knows of.
				a.doubt("The administrator's list could not be read, and may hold orders that the history lacks.")
				continue
			case audit.After == history.Exploration:
				rule, when = Fragile, " after exploration, so the earlier audit is used"
			}
			a.Report(rule, len(a.Ops), func() Proof {
				return Proof{
					Summary: fmt.Sprintf("The administrator's list on %s could not be read%s.", a.Settings.Targets[unread.Op.Node], when),
					Details: []string{unread.Text}, Ops: []*history.Op{&unread.Op},
				}
			})
		}
	}
}

// reportFailedChecks turns failed functional checks into findings, and says which rules each check
// and race broke. A check that failed because of another rule is quoted in that rule's finding.
func (a *Analysis) reportFailedChecks() {
	const maxQuoted = 5
	r := a.Result
	r.Broken, r.Quoted = make([][]*Rule, len(a.Checks)), make([]bool, len(a.Checks))
	for i, check := range a.Checks {
		if check.Status == history.CheckFailed {
			r.Broken[i] = []*Rule{a.reportCheck(check)}
			continue
		}
		for _, f := range a.blamedInRaces {
			if check.Race && check.Start <= f.op.Start && f.op.Start < check.End && !slices.Contains(r.Broken[i], f.rule) {
				r.Broken[i] = append(r.Broken[i], f.rule)
			}
		}
	}
	// Reporting may replace a finding's details, so the quotes are added afterwards.
	quoted := map[*Rule]int{}
	for i, check := range a.Checks {
		if check.Status != history.CheckFailed || quoted[r.Broken[i][0]] == maxQuoted {
			continue
		}
		f := a.findings[r.Broken[i][0]]
		if f.Rule == API && quoted[API] == 0 {
			f.Details = nil // the check says the same, and more
		}
		f.Details = append(f.Details, checkLines(check)...)
		quoted[f.Rule]++
		r.Quoted[i] = true
	}
}

// doubtUnanswered gives one doubt for each reason that checks or races could not be judged.
func (a *Analysis) doubtUnanswered() {
	names := map[string][]string{} // by reason
	for _, check := range a.Checks {
		if check.Status == history.CheckUnanswered {
			names[check.Detail] = append(names[check.Detail], check.Name)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(names)) {
		what := strconv.Quote(names[reason][0])
		if others := len(names[reason]) - 1; others > 0 {
			what += fmt.Sprintf(" and %d more", others)
		}
		a.doubt("%s could not be judged: %s.", what, reason)
	}
}

// reportCheck returns the rule that a failed check broke, and reports it unless that was done already.
func (a *Analysis) reportCheck(check history.Check) *Rule {
	rule, proof := API, Proof{Summary: fmt.Sprintf("The check %q failed.", check.Name)}
	if check.MessageOnly {
		rule, proof.Summary = WrongMessage, "Refusals have the right code, but not the API's message."
	}
	if op := check.Op; op != nil {
		if blamed := a.blamed[*op]; blamed != nil && !check.MessageOnly {
			return blamed
		}
		proof.Ops = []*history.Op{op}
		switch {
		case check.Repeated && a.falseRefusals[*op] != nil:
			return a.reportRepeatedRefusal(check)
		case check.Repeated:
			proof.Ops, proof.Advice = a.requestsOf(check), leftBehind
		case check.Phase == history.Exploration && !check.MessageOnly:
			rule, proof.Summary = Fragile, fmt.Sprintf("%s got no reply: %s.", a.Describe(op), check.Actual)
		}
	}
	a.Report(rule, 0, func() Proof { return a.withOwner(proof) })
	return rule
}

// leftBehind is the advice for a case of exploration that fails each time.
var leftBehind = Advice{
	Cause: "An earlier request that was refused changed something, or something that must last has expired or was evicted.",
	Fix:   "Make every check before changing anything, or undo each change on a refusal. Keep tokens and carts for the whole sale.",
}

// reportRepeatedRefusal makes a violation of a false refusal, which under load is only a warning.
func (a *Analysis) reportRepeatedRefusal(check history.Check) *Rule {
	const aboveAnyWarning = -1
	op := check.Op
	rule := a.falseRefusals[*op]
	proof := Proof{Severity: Violation, Ops: a.requestsOf(check), Items: op.Items(),
		Summary: fmt.Sprintf("User %d got %s for a valid request, with no other load. It happened each time.", op.User, a.API.Refusal(op.Reason).Code)}
	if rule == FalseRefusal {
		proof.Advice = leftBehind
	}
	a.offerProof(a.findings[rule], aboveAnyWarning, func() Proof { return proof })
	return rule
}

// requestsOf returns the requests of a check that ran alone, up to the one that failed it.
func (a *Analysis) requestsOf(check history.Check) (ops []*history.Op) {
	for i := range a.Ops {
		if op := &a.Ops[i]; op.Phase == check.Phase && check.Start <= op.Start && op.Start <= check.Op.Start && (op.Kind != history.Login || op.Probe != 0 || !op.OK()) {
			ops = append(ops, op)
		}
	}
	return append(ops, check.Op)
}

// failedRepeatedly reports whether a request failed a check that then failed on each repeat.
func (a *Analysis) failedRepeatedly(op *history.Op) bool {
	return slices.ContainsFunc(a.Checks, func(c history.Check) bool { return c.Repeated && c.Op != nil && *c.Op == *op })
}

func checkLines(check history.Check) []string {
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

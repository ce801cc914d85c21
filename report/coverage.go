package report

import (
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/history"
)

// Coverage says which of the scenario's rules were tested.
type Coverage []RuleCoverage

// RuleCoverage says whether a rule was tested, and in which phases.
type RuleCoverage struct {
	Rule   string   `json:"rule"`
	Tested bool     `json:"tested"`
	Phases []string `json:"phases,omitempty"`
	// Required says that a run cannot pass without testing the rule.
	Required bool `json:"required,omitempty"`
	// Why is the reason that the rule was not tested.
	Why string `json:"why,omitempty"`
}

func coverageOf(result *checker.Result) Coverage {
	var all Coverage
	for _, c := range result.Coverage {
		rule := RuleCoverage{Rule: c.Rule.Name, Tested: c.Tested, Required: c.Required}
		for _, phase := range c.Phases {
			rule.Phases = append(rule.Phases, phase.String())
		}
		switch {
		case c.Tested:
		case c.Needs != "":
			rule.Why = "testing it needs " + c.Needs
		default:
			rule.Why = "no request in this run could have broken it"
		}
		all = append(all, rule)
	}
	return all
}

// merge returns the coverage of two runs of one sale. A rule counts as tested only if both tested it.
func (c Coverage) merge(other Coverage) Coverage {
	merged := slices.Clone(c)
	for _, theirs := range other {
		i := slices.IndexFunc(merged, func(ours RuleCoverage) bool { return ours.Rule == theirs.Rule })
		if i >= 0 && !theirs.Tested {
			merged[i] = theirs
		}
	}
	return merged
}

// coverageBlocks name the skipped races, and the required rules that a failed run did not test. In
// any other run, such rules are among the doubts.
func (r *Report) coverageBlocks() []Block {
	var untested, skipped []string
	for _, c := range r.Coverage {
		if c.Required && !c.Tested && r.Verdict == checker.Fail {
			untested = append(untested, c.Rule)
		}
	}
	for _, c := range r.Checks {
		if c.Status == history.CheckSkipped && c.Phase == history.Races.String() {
			skipped = append(skipped, `"`+c.Name+`"`)
		}
	}
	var blocks []Block
	if len(untested) > 0 {
		blocks = append(blocks, warning("Not tested", strings.Join(untested, ", ")))
	}
	if len(skipped) > 0 {
		blocks = append(blocks, warning("Skipped", strings.Join(skipped, ", ")+`. The report's "Checks" has the reasons.`))
	}
	return blocks
}

// table lists every rule with the phases that tested it.
func (c Coverage) table() *Table {
	t := NewTable("rule", "tested", "in")
	for _, rule := range c {
		if rule.Tested {
			t.Add(rule.Rule, "yes", strings.Join(rule.Phases, ", "))
		} else {
			t.addToned(Warn, rule.Rule, "no", rule.Why)
		}
	}
	return t
}

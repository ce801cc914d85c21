package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"flashjudge/report"
)

func rulesCommand() command {
	return command{
		name:    "rules",
		args:    "[RULE...]",
		summary: "explain the rules: when each fires, its usual cause, and the cure",
		examples: `judge rules
judge rules oversold lost-order
judge rules --format markdown`,
		flags: func(fs *pflag.FlagSet) action {
			format := addFormatFlag(fs, "text", "markdown", "html")
			return func(_ context.Context, std streams, names []string) (int, error) {
				page, err := rulesPage(names)
				if err != nil {
					return 0, err
				}
				return exitPassed, pageWriters(page)[format.chosen](std.out)
			}
		},
	}
}

// rulesPage describes the named rules, or all. docs/rules.md is this page.
func rulesPage(names []string) (*report.Page, error) {
	if err := checkRules(names); err != nil {
		return nil, err
	}
	page := &report.Page{Title: "Rules", Lead: []report.Block{{Text: "A violation fails the run and makes its score 0. " +
		"A warning does so only with --strict. A rule fires only if no reading of the unknown outcomes clears the server."}}}
	for _, rule := range catalogue() {
		if len(names) > 0 && !slices.Contains(names, rule.Name) {
			continue
		}
		scope := "every sale"
		if i := slices.IndexFunc(sales, func(s *sale) bool { return slices.Contains(s.rules.Rules, rule) }); i >= 0 {
			scope = sales[i].name + " sale"
		}
		page.Add(fmt.Sprintf("%s (%s, %s)", rule.Name, rule.Severity, scope),
			report.Block{Label: "Fires when", Text: rule.Fires + "."},
			report.Block{Label: "Usual cause", Text: rule.Cause},
			report.Block{Label: "Cure", Text: rule.Cure})
	}
	return page, nil
}

package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"flashjudge/internal/sales"
	"flashjudge/report"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rules [flags] [RULE...]", Short: "Explain the rules: when each fires, its usual cause, and the fix",
		Example: `  judge rules
  judge rules oversold lost-order
  judge rules --format markdown`,
	}
	format := addFormatFlag(cmd.Flags(), "text", "markdown", "html")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		if err := sales.ValidateRules(names); err != nil {
			return err
		}
		return pageWriters(rulesPage(names))[format.value](cmd.OutOrStdout())
	}
	return cmd
}

// rulesPage describes the named rules, or all. docs/rules.md is this page.
func rulesPage(names []string) *report.Page {
	page := &report.Page{Title: "Rules", Lead: []report.Block{{Text: "A violation fails the run and makes its score 0. " +
		"A warning does so only with --strict. A rule fires only if no reading of the unknown outcomes clears the server."}}}
	for _, rule := range sales.Rules() {
		if len(names) > 0 && !slices.Contains(names, rule.Name) {
			continue
		}
		scope := "every sale"
		if i := slices.IndexFunc(sales.All, func(s *sales.Scenario) bool { return slices.Contains(s.Rules.Rules, rule) }); i >= 0 {
			scope = sales.All[i].Name + " sale"
		}
		page.Add(fmt.Sprintf("%s (%s, %s)", rule.Name, rule.Severity, scope),
			report.Block{Label: "Fires when", Text: rule.Fires + "."},
			report.Block{Label: "Usual cause", Text: rule.Cause},
			report.Block{Label: "Fix", Text: rule.Cure})
	}
	return page
}

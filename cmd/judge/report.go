package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"flashjudge"
	"flashjudge/checker"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report [flags] DIR", Short: "Judge a saved run again and print its report",
		Long: "Judge a saved run again and print its report. Gates, --strict and --waive are as in the run unless given.",
		Example: `  judge report judge-results/mine
  judge report judge-results/mine --min-score 5000 --format markdown
  judge report judge-results/mine --waive cart-limit --write
  judge report judge-results/mine --format vegeta | vegeta plot > plot.html`,
	}
	var c flashjudge.CheckConfig
	fs := cmd.Flags()
	format := addFormatFlag(fs, "text", "json", "junit", "markdown", "html", "vegeta")
	strict := fs.Bool("strict", false, "fail on warnings too")
	fs.StringSliceVar(&c.Waive, "waive", nil, "make this `rule` a warning; may be repeated")
	addGateFlags(fs, &c.Gates, "", "")
	fs.BoolVar(&c.Write, "write", false, "also rewrite the folder's reports, and save these flags as the run's")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return errors.New("name the folder of one run, as in `judge report judge-results/mine`")
		}
		dir := args[0]
		if err := refuseZeroValues(fs); err != nil {
			return err
		}
		if saved, err := report.Load(dir); err == nil && len(saved.Runs) > 0 && format.value == "vegeta" {
			return fmt.Errorf("%s holds several runs: for vegeta name one, such as %q", dir, filepath.Join(dir, saved.Runs[0].Folder))
		}
		if fs.Changed("strict") {
			c.Strict = strict
		}
		c.Progress = cmd.ErrOrStderr()
		result, err := flashjudge.Check(cmd.Context(), dir, c)
		if result == nil {
			return err
		}
		code := result.ExitCode()
		if err == nil {
			err = printReport(cmd.OutOrStdout(), format.value, dir, result)
		}
		return exitStatus{code, err}
	}
	return cmd
}

func printReport(w io.Writer, format, dir string, result *report.Report) error {
	if format == "vegeta" {
		h, err := results.LoadHistory(dir)
		if err != nil {
			return err
		}
		return report.WriteVegeta(w, h)
	}
	writers := pageWriters(result.Page())
	writers["json"], writers["junit"] = result.WriteJSON, result.WriteJUnit
	return writers[format](w)
}

func rankCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rank [flags] DIR...", Short: "Rank saved runs by score, and by accuracy among scores within 10",
		Example: `  judge rank judge-results/*
  judge rank --format html judge-results/* > leaderboard.html`,
	}
	format := addFormatFlag(cmd.Flags(), "text", "json", "csv", "markdown", "html")
	cmd.RunE = func(_ *cobra.Command, dirs []string) error {
		if len(dirs) == 0 {
			return errors.New("name the folders of the runs to rank, as in `judge rank judge-results/*`")
		}
		var entries []report.Entry
		for _, dir := range dirs {
			switch entry, skip, err := results.LoadEntry(dir); {
			case err != nil:
				return err
			case skip != "":
				cmd.PrintErrln("Not ranked:", skip)
			default:
				entries = append(entries, entry)
			}
		}
		if entries == nil {
			return errors.New("none of the folders holds a finished run")
		}
		board, err := report.Rank(entries)
		if err != nil {
			return err
		}
		writers := pageWriters(board.Page())
		writers["json"], writers["csv"] = board.WriteJSON, board.WriteCSV
		return writers[format.value](cmd.OutOrStdout())
	}
	return cmd
}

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
		page.Add(fmt.Sprintf("%s (%s, %s)", rule.Name, rule.Severity, scopeOf(rule)),
			report.Block{Label: "Fires when", Text: rule.Fires + "."},
			report.Block{Label: "Usual cause", Text: rule.Cause},
			report.Block{Label: "Fix", Text: rule.Fix})
	}
	return page
}

// scopeOf names the scenarios to which a rule applies.
func scopeOf(rule *checker.Rule) string {
	var names []string
	for _, s := range sales.WithShop() {
		if slices.Contains(s.Rules.AllRules(), rule) {
			names = append(names, s.Name)
		}
	}
	if len(names) == len(sales.WithShop()) {
		return "every sale"
	}
	return english.WordSeries(names, "and") + " " + english.PluralWord(len(names), "sale", "")
}

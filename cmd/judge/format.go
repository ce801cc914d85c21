package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flashjudge/report"
)

// choice is a flag that takes one of a few words.
type choice struct {
	name, value string
	choices     []string
}

// addChoice declares a choice. The first is the default.
func addChoice(fs *pflag.FlagSet, name, usage string, choices ...string) *choice {
	c := &choice{name: name, value: choices[0], choices: choices}
	fs.Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return c.name }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return errors.New("--" + c.name + " is " + english.WordSeries(c.choices, "or"))
	}
	c.value = value
	return nil
}

func addFormatFlag(fs *pflag.FlagSet, formats ...string) *choice {
	return addChoice(fs, "format", "what to print: "+strings.Join(formats, ", "), formats...)
}

// pageWriters returns the functions that write a page, by format.
func pageWriters(p *report.Page) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"text": p.WriteText, "markdown": p.WriteMarkdown, "html": p.WriteHTML}
}

// printable is a result that has a page for people and JSON for programs.
type printable interface {
	Page() *report.Page
	WriteJSON(io.Writer) error
}

// addResultFormat declares --format and --json, and returns a function that prints in the chosen format.
func addResultFormat(cmd *cobra.Command) func(printable) error {
	format := addFormatFlag(cmd.Flags(), "text", "json", "markdown", "html")
	asJSON := cmd.Flags().Bool("json", false, "short for --format json")
	return func(result printable) error {
		if *asJSON || format.value == "json" {
			return result.WriteJSON(cmd.OutOrStdout())
		}
		return pageWriters(result.Page())[format.value](cmd.OutOrStdout())
	}
}

package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"flashjudge/report"
)

// formatFlag is --format: one of a command's output formats.
type formatFlag struct {
	chosen  string
	choices []string
}

// addFormatFlag declares --format. The first choice is the default.
func addFormatFlag(fs *pflag.FlagSet, choices ...string) *formatFlag {
	f := &formatFlag{choices[0], choices}
	fs.Var(f, "format", "what to print: "+strings.Join(choices, ", "))
	return f
}

func (f *formatFlag) String() string { return f.chosen }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return errors.New("the formats are " + strings.Join(f.choices, ", "))
	}
	f.chosen = name
	return nil
}

// pageWriters returns, by format, the ways to write any page.
func pageWriters(p *report.Page) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"text": p.WriteText, "markdown": p.WriteMarkdown, "html": p.WriteHTML}
}

// printable is a result that has a page for people and JSON for programs.
type printable interface {
	Page() *report.Page
	WriteJSON(io.Writer) error
}

// addResultFormat declares --format and its shorthand --json, and returns what prints in the one chosen.
func addResultFormat(fs *pflag.FlagSet) func(io.Writer, printable) error {
	format := addFormatFlag(fs, "text", "json", "markdown", "html")
	asJSON := fs.Bool("json", false, "short for --format json")
	return func(w io.Writer, result printable) error {
		if *asJSON || format.chosen == "json" {
			return result.WriteJSON(w)
		}
		return pageWriters(result.Page())[format.chosen](w)
	}
}

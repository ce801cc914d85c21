package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

func printOverview(w io.Writer) {
	fmt.Fprint(w, "judge floods a flash-sale server, proves whether it oversold or lost an order, and scores it.\n\nCommands:\n")
	for _, c := range commands() {
		fmt.Fprintf(w, "  %-11s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, `
Start with "judge run --reference". "judge COMMAND --help" gives flags and examples.
Exit codes: 0 passed, 1 the server failed a rule or a gate, 2 usage or set-up error, 3 inconclusive.
`)
}

// boolHint is what pflag prints after a flag that takes no value.
const boolHint = "[=true|false]"

func (c command) printHelp(w io.Writer, fs *pflag.FlagSet) {
	fmt.Fprintf(w, "%s\n\nUsage:\n  %s\n\nExamples:\n", c.summary, strings.TrimSpace("judge "+c.name+" [flags] "+c.args))
	for line := range strings.Lines(strings.TrimSpace(c.examples) + "\n") {
		fmt.Fprint(w, "  ", line)
	}
	if fs.HasFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", strings.ReplaceAll(fs.FlagUsagesWrapped(120), boolHint, strings.Repeat(" ", len(boolHint))))
	}
}

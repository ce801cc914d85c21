package main

import (
	"context"
	"embed"
	"errors"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/pflag"
)

//go:embed completion
var completionScripts embed.FS

const shells = "bash zsh fish"

func completionCommand() command {
	return command{
		name:    "completion",
		args:    "bash|zsh|fish",
		summary: "print a script that completes commands and flags in a shell",
		examples: `
source <(judge completion bash)    # in ~/.bashrc
source <(judge completion zsh)     # in ~/.zshrc, after compinit
judge completion fish > ~/.config/fish/completions/judge.fish`,
		flags: func(*pflag.FlagSet) action { return printCompletion },
	}
}

// completedCommand and completedFlag are what the scripts' templates see.
type completedCommand struct {
	Name, Summary string
	TakesPaths    bool
	Choices       string // the words that its argument may be, if they are few
	Flags         []completedFlag
}

type completedFlag struct {
	Name, Usage string
	TakesValue  bool
	Choices     string
}

func printCompletion(_ context.Context, std streams, args []string) (int, error) {
	if len(args) != 1 || !slices.Contains(strings.Fields(shells), args[0]) {
		return 0, errors.New("name one shell: bash, zsh or fish")
	}
	script, err := template.New(args[0]+".tmpl").Funcs(template.FuncMap{
		// Each escapes text for a place inside single quotes.
		"zsh":  strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`).Replace,
		"fish": strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
	}).ParseFS(completionScripts, "completion/"+args[0]+".tmpl")
	if err != nil {
		return 0, err
	}
	return exitPassed, script.Execute(std.out, completedCommands())
}

func completedCommands() []completedCommand {
	var all []completedCommand
	var names []string
	for _, c := range commands() {
		entry := completedCommand{Name: c.name, Summary: c.summary, TakesPaths: strings.Contains(c.args, "DIR")}
		if c.name == "completion" {
			entry.Choices = shells
		}
		fs, _ := c.flagSet()
		fs.Bool("help", false, "show flags and examples")
		fs.VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				entry.Flags = append(entry.Flags, completeFlag(f))
			}
		})
		all, names = append(all, entry), append(names, c.name)
	}
	return append(all, completedCommand{Name: "help", Summary: "Explain a command", Choices: strings.Join(names, " ")})
}

func completeFlag(f *pflag.Flag) completedFlag {
	_, usage := pflag.UnquoteUsage(f)
	flag := completedFlag{Name: f.Name, Usage: strings.Join(strings.Fields(usage), " "), TakesValue: f.NoOptDefVal == ""}
	if f.Name == "scenario" {
		flag.Choices = joinSales(" ")
	}
	return flag
}

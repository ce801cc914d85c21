package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const gremlins = "github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0"

// gremlinsReport is the file that gremlins writes.
type gremlinsReport struct {
	Files []struct {
		Name      string `json:"file_name"`
		Mutations []struct {
			Type, Status string
			Line         int
		}
	}
}

// A mutant on a line that the judge never reaches is not run, and would survive.
var gremlinsStatuses = map[string]status{
	"KILLED": killed, "TIMED OUT": timedOut, "LIVED": survived, "NOT COVERED": survived, "NOT VIABLE": notViable,
}

// runGremlins tests the changes of operators, with every kind that gremlins has.
func runGremlins(ctx context.Context, pkg, dir string) (mutants []mutant, err error) {
	output := filepath.Join(dir, "gremlins.json")
	cmd := goCommand(ctx, "run", gremlins, "unleash", pkg, "--output", output,
		"--workers", strconv.Itoa(*workers), "--timeout-coefficient", "25",
		"--invert-assignments", "--invert-bitwise", "--invert-bwassign", "--invert-logical", "--invert-loopctrl", "--remove-self-assignments")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("gremlins: %w", err)
	}
	text, err := os.ReadFile(output)
	if err != nil {
		return nil, err
	}
	var result gremlinsReport
	if err := json.Unmarshal(text, &result); err != nil {
		return nil, fmt.Errorf("the report of gremlins: %w", err)
	}
	for _, file := range result.Files {
		for _, m := range file.Mutations {
			status, known := gremlinsStatuses[m.Status]
			if !known {
				return nil, fmt.Errorf("gremlins gave a mutant the unknown status %q", m.Status)
			}
			change := strings.ToLower(strings.ReplaceAll(m.Type, "_", " "))
			mutants = append(mutants, mutant{filepath.Join(pkg, file.Name), m.Line, change, status})
		}
	}
	return mutants, nil
}

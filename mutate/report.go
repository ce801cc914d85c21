package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// parseReasons reads survivors.txt, in which a reason is followed by its survivors, each indented.
func parseReasons(text string) (bySurvivor map[string]string) {
	bySurvivor = map[string]string{}
	var reason string
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, " "):
			bySurvivor[trimmed] = reason
		default:
			reason = trimmed
		}
	}
	return bySurvivor
}

var functionName = regexp.MustCompile(`^func (?:\(.*?\) )?(\w+)`)

// name identifies a mutant by its function and its line's text, which stay the same when other lines move.
func (m mutant) name() (string, error) {
	source, err := os.ReadFile(m.file)
	if err != nil {
		return "", err
	}
	lines := strings.Split(string(source), "\n")[:m.line]
	code, _, _ := strings.Cut(lines[len(lines)-1], " // ")
	var function string
	for _, line := range lines {
		if match := functionName.FindStringSubmatch(line); match != nil {
			function = match[1]
		}
	}
	return fmt.Sprintf("%s, %s, %s: %s", filepath.ToSlash(m.file), function, m.change, strings.TrimSpace(code)), nil
}

// report prints the counts and each survivor, and returns how many of those have no reason.
func report(w io.Writer, pkg string, mutants []mutant, reasons map[string]string) (unexplained int, err error) {
	slices.SortFunc(mutants, func(a, b mutant) int { return cmp.Or(cmp.Compare(a.file, b.file), a.line-b.line) })
	counts := map[status]int{}
	for _, m := range mutants {
		counts[m.status]++
	}
	fmt.Fprintf(w, "%s: of %d mutants, %d were killed, %d timed out, %d did not compile and %d survived\n",
		pkg, len(mutants), counts[killed], counts[timedOut], counts[notViable], counts[survived])
	for _, m := range mutants {
		if m.status != survived {
			continue
		}
		name, err := m.name()
		if err != nil {
			return 0, err
		}
		if reasons[name] == "" {
			unexplained++
		}
		fmt.Fprintf(w, "  %s\n      %s\n", name, cmp.Or(reasons[name], "NO REASON"))
	}
	return unexplained, nil
}

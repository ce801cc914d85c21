//go:build unix

package docs

import (
	"regexp"
	"strings"
	"testing"
)

// block is a fenced block of a page, with the HTML comment on the line above it.
type block struct {
	line                    int
	language, comment, text string
}

var fenced = regexp.MustCompile("(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\\w*)\n(.*?)^```$")

func parseBlocks(page string) (blocks []block) {
	for _, at := range fenced.FindAllStringIndex(page, -1) {
		parts := fenced.FindStringSubmatch(page[at[0]:at[1]])
		blocks = append(blocks, block{1 + strings.Count(page[:at[0]], "\n"), parts[2], parts[1], parts[3]})
	}
	return blocks
}

// command is a line of a console block that starts with "$ ", and the output shown under it.
type command struct{ text, shown string }

func (b block) commands() (commands []command) {
	for _, part := range strings.Split("\n"+b.text, "\n$ ")[1:] {
		text, shown, _ := strings.Cut(part, "\n")
		commands = append(commands, command{text, shown})
	}
	return commands
}

// sides returns the text of a diff block before and after the change.
func (b block) sides() (before, after string) {
	for line := range strings.Lines(b.text) {
		mark, rest := line[0], line[1:]
		if line == "\n" {
			rest = line
		}
		if mark != '+' {
			before += rest
		}
		if mark != '-' {
			after += rest
		}
	}
	return before, after
}

const (
	randomID  = `[A-Z2-7]{26}`
	address   = `127\.0\.0\.1:\d+`
	runFolder = `\S*/judge-run-\d+`
)

// variable matches what differs between runs: ids, temporary folders, hashes, times and numbers.
var variable = regexp.MustCompile(randomID + `|` + runFolder + `|[0-9a-f]{16}|\d+(?:[,.]\d+)*(?: (?:µs|ms|s)\b)?`)

func stable(line string) string {
	line = strings.Join(strings.Fields(variable.ReplaceAllString(line, "#")), " ")
	return strings.TrimSuffix(line, ", # times") // a finding that showed once has no count
}

// missingLines returns the lines of shown that are not in output. "..." stands for any text. The
// order is not compared, since that of a ranking depends on speed.
func missingLines(shown, output string) (missing []string) {
	var lines strings.Builder
	for line := range strings.Lines(output) {
		lines.WriteString(stable(line) + "\n")
	}
	for line := range strings.Lines(shown) {
		pattern := strings.NewReplacer(` \.\.\.`, ".*", `\.\.\.`, ".*").Replace(regexp.QuoteMeta(stable(line)))
		if pattern != "" && !regexp.MustCompile("(?m)^"+pattern+"$").MatchString(lines.String()) {
			missing = append(missing, line)
		}
	}
	return missing
}

func TestMissingLines(t *testing.T) {
	const output = "FAIL  shop.yaml\nviolation: oversold, 3 times\n  1,200 sold in 980 µs\n"
	for shown, want := range map[string]int{
		"FAIL  shop.yaml\n...\n\n  67 sold in 1.5 s\n": 0,
		"violation: oversold\n":                        0,
		"violation: ...\n":                             0,
		"violation:\n":                                 1,
		"violation: undersold ...\n":                   1,
		"PASS  shop.yaml\n  67 left in 1.5 s\n":        2,
	} {
		if got := missingLines(shown, output); len(got) != want {
			t.Errorf("of %q, %q are missing; want %d lines", shown, got, want)
		}
	}
}

package report

import (
	"io"
	"slices"
	"strings"

	"flashjudge/scenario/checklist"
)

// Checklist is the result of `judge doctor`, which inspects a set-up before a sale.
type Checklist struct {
	Schema   int    `json:"schema"`
	Scenario string `json:"scenario"`
	// Status is that of the worst line.
	Status checklist.Level  `json:"status"`
	Lines  []checklist.Line `json:"checks"`
}

// NewChecklist summarises the lines.
func NewChecklist(scenario string, lines []checklist.Line) *Checklist {
	c := &Checklist{Schema: Schema, Scenario: scenario, Status: checklist.OK, Lines: lines}
	for _, l := range lines {
		if l.Level != checklist.OK && c.Status != checklist.Fail {
			c.Status = l.Level
		}
	}
	return c
}

// ExitCode returns 1 if a line failed, and otherwise 0.
func (c *Checklist) ExitCode() int {
	if c.Status == checklist.Fail {
		return ExitFailed
	}
	return ExitPassed
}

// WriteJSON writes the checklist as JSON.
func (c *Checklist) WriteJSON(w io.Writer) error { return writeJSON(w, c) }

var levelTones = map[checklist.Level]Tone{checklist.OK: Good, checklist.Warn: Warn, checklist.Fail: Bad}

// Page lists the lines by subject, and then what to do about those that are not ok.
func (c *Checklist) Page() *Page {
	p := &Page{Badge: strings.ToUpper(string(c.Status)), Tone: levelTones[c.Status], Title: "checklist for the " + c.Scenario + " sale"}
	var fixes []Block
	counts := map[checklist.Level]int{}
	for _, l := range c.Lines {
		counts[l.Level]++
		i := slices.IndexFunc(p.Sections, func(s Section) bool { return s.Title == l.Subject })
		if i < 0 {
			i = len(p.Sections)
			p.Add(l.Subject, Block{Table: NewTable("status", "check", "found")})
		}
		var tone Tone
		if l.Level != checklist.OK {
			tone = levelTones[l.Level]
			fixes = append(fixes, Block{Label: string(l.Level) + ", " + l.Subject + ", " + l.Name, Tone: tone, Text: l.Remedy})
		}
		p.Sections[i].Blocks[0].Table.addToned(tone, string(l.Level), l.Name, l.Figure)
	}
	for _, level := range []checklist.Level{checklist.OK, checklist.Warn, checklist.Fail} {
		p.Figures = append(p.Figures, Figure{Label: string(level), Value: number(counts[level])})
	}
	p.Add("What to do", fixes...)
	return p
}

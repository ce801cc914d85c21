package report

import (
	"io"
	"os"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
	"golang.org/x/term"
)

// WriteText writes the page for a terminal, in colour if w is one and NO_COLOR is not set.
func (p *Page) WriteText(w io.Writer) error {
	f, isFile := w.(*os.File)
	colour := isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return p.writeText(w, colour)
}

// terminal collects text for a terminal.
type terminal struct {
	strings.Builder
	colour bool
}

func (p *Page) writeText(w io.Writer, colour bool) error {
	t := &terminal{colour: colour}
	t.line("", strings.TrimSpace(t.paint(printable(p.Badge), p.Tone, true)+"  "+t.paint(printable(p.Title), "", true)))
	if len(p.Figures) > 0 {
		t.line("", printable(joinFigures(p.Figures)))
	}
	t.blocks("", p.Lead)
	for _, s := range p.textSections() {
		if s.Title == "" {
			t.line("", "")
			t.blocks("", s.Blocks)
			continue
		}
		t.line("\n", t.paint(printable(s.Title), s.Tone, true))
		t.blocks("  ", s.Blocks)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// line adds a line, and escapes what GitHub Actions would read as a workflow command.
func (t *terminal) line(indent, s string) {
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	t.WriteString(indent + strings.ReplaceAll(s, "##[", `##\x5b`) + "\n")
}

var toneCodes = map[Tone]string{Good: "\x1b[32m", Warn: "\x1b[33m", Bad: "\x1b[31m"}

func (t *terminal) paint(s string, tone Tone, bold bool) string {
	code := toneCodes[tone]
	if bold {
		code += "\x1b[1m"
	}
	if !t.colour || code == "" || s == "" {
		return s
	}
	return code + s + "\x1b[0m"
}

func (t *terminal) blocks(indent string, blocks []Block) {
	for _, b := range textBlocks(blocks) {
		switch {
		case b.Label != "":
			t.line(indent, strings.TrimSpace(t.paint(printable(b.Label)+":", b.Tone, true)+" "+printable(b.Text)))
		case b.Text != "":
			t.line(indent, t.paint(printable(b.Text), b.Tone, false))
		}
		for _, code := range b.Code {
			t.line(indent+"  ", printable(code))
		}
		if b.Table != nil {
			t.table(indent, b.Table)
		}
	}
}

func (t *terminal) table(indent string, table *Table) {
	align := make(tw.Alignment, len(table.Columns))
	for i, c := range table.Columns {
		align[i] = tw.AlignLeft
		if c.Right {
			align[i] = tw.AlignRight
		}
	}
	var laidOut strings.Builder
	writer := tablewriter.NewTable(&laidOut,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithAlignment(align),
		tablewriter.WithPadding(tw.Padding{Right: "  ", Overwrite: true}),
	)
	// The header goes in as a row, so that the library does not reformat it and each row is one line.
	rows := append([]Row{{Cells: table.header()}}, table.Rows...)
	// Neither converting rows of strings nor writing to a strings.Builder can fail.
	for _, row := range rows {
		_ = writer.Append(each(row.Cells, printable))
	}
	_ = writer.Render()
	for i, line := range strings.SplitN(strings.TrimSuffix(laidOut.String(), "\n"), "\n", len(rows)) {
		t.line(indent, t.paint(strings.TrimRight(line, " "), rows[i].Tone, i == 0))
	}
}

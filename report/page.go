package report

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Page is a document for people, independent of any format. All its strings are untrusted text:
// WriteText, WriteMarkdown and WriteHTML escape them.
type Page struct {
	Badge    string // one word, as in "PASS"
	Tone     Tone
	Title    string
	Figures  []Figure
	Lead     []Block // what the reader must not miss
	Sections []Section
}

// Tone says whether something is good news. The zero value is neutral.
type Tone string

// The tones.
const (
	Good Tone = "good"
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

// Figure is a headline number.
type Figure struct{ Label, Value, Unit string }

// Section is a titled part of a page. It is left out of a format that can show none of its blocks.
type Section struct {
	Title  string
	Tone   Tone
	Blocks []Block
}

// Block is a paragraph, lines of code, a table or a picture, with an optional label before it.
type Block struct {
	Label string
	Tone  Tone
	Text  string
	Code  []string
	Table *Table
	// Picture is shown in HTML only, with Text as its caption.
	Picture Picture
	Wide    bool // the picture takes the page's width, not half of it
	// Folded blocks are for reference. HTML shows them after a click on Label, and other formats omit them.
	Folded bool
	// TextOnly marks a drawing made of characters. HTML omits it, and shows a Picture instead.
	TextOnly bool
}

// warning returns a paragraph that the reader should not overlook.
func warning(label, text string) Block { return Block{Label: label, Tone: Warn, Text: text} }

// Table is rows of text under a header.
type Table struct {
	Columns []Column
	Rows    []Row
	// LinkColumn is the index of the column that shows the rows' links.
	LinkColumn int
}

// Column is a table's heading.
type Column struct {
	Name  string
	Right bool // aligned to the right, as numbers are
}

// Row has a cell for each column.
type Row struct {
	Tone  Tone
	Cells []string
	// Link is the path of a file that the cell in the table's LinkColumn links to, in HTML and Markdown.
	Link string
}

// Href returns Link as a URL with no scheme and no host, or "" if the row has no link.
func (r Row) Href() string {
	if r.Link == "" {
		return ""
	}
	escaped := path.Join(each(strings.Split(filepath.ToSlash(r.Link), "/"), url.PathEscape)...)
	return when(!filepath.IsAbs(r.Link), ".") + "/" + escaped
}

// NewTable returns an empty table. A column whose name starts with ">" is aligned to the right.
func NewTable(columns ...string) *Table {
	t := &Table{}
	for _, c := range columns {
		name, right := strings.CutPrefix(c, ">")
		t.Columns = append(t.Columns, Column{name, right})
	}
	return t
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.addToned("", cells...) }

// addToned appends a row that is good or bad news. Its words must say so too: tone is only colour.
func (t *Table) addToned(tone Tone, cells ...string) {
	t.Rows = append(t.Rows, Row{Tone: tone, Cells: cells})
}

// Add appends a section, unless it has no blocks.
func (p *Page) Add(title string, blocks ...Block) {
	if len(blocks) > 0 {
		p.Sections = append(p.Sections, Section{Title: title, Blocks: blocks})
	}
}

// textSections returns the sections without what only HTML can show.
func (p *Page) textSections() []Section {
	var sections []Section
	for _, s := range p.Sections {
		s.Blocks = textBlocks(s.Blocks)
		if len(s.Blocks) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

func textBlocks(blocks []Block) []Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b Block) bool { return b.Picture != nil || b.Folded })
}

func (t *Table) header() []string { return each(t.Columns, func(c Column) string { return c.Name }) }

// joinFigures returns the headline numbers as one line.
func joinFigures(figures []Figure) string {
	return strings.Join(each(figures, func(f Figure) string { return strings.TrimSpace(f.Label + " " + f.Value + " " + f.Unit) }), ", ")
}

package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// WriteMarkdown writes the page as GitHub and GitLab render it.
func (p *Page) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n", markdownText(when(p.Badge != "", p.Badge+": ")+p.Title))
	if len(p.Figures) > 0 {
		fmt.Fprintf(&b, "\n**%s**\n", markdownText(joinFigures(p.Figures)))
	}
	markdownBlocks(&b, p.Lead)
	for _, s := range p.textSections() {
		fmt.Fprintf(&b, "\n### %s\n", markdownText(s.Title))
		markdownBlocks(&b, s.Blocks)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

var backticks = regexp.MustCompile("`+")

func markdownBlocks(b *strings.Builder, blocks []Block) {
	for _, block := range textBlocks(blocks) {
		switch {
		case block.Label != "":
			fmt.Fprintf(b, "\n%s\n", strings.TrimSpace("**"+markdownText(block.Label)+":** "+markdownText(block.Text)))
		case block.Text != "":
			fmt.Fprintf(b, "\n%s\n", markdownParagraph(block.Text))
		}
		if len(block.Code) > 0 {
			code := strings.Join(each(block.Code, printable), "\n")
			fence := "```"
			for _, run := range backticks.FindAllString(code, -1) {
				fence = max(fence, run+"`") // so that nothing in the code can close it
			}
			fmt.Fprintf(b, "\n%s\n%s\n%s\n", fence, code, fence)
		}
		if block.Table != nil {
			markdownTable(b, block.Table)
		}
	}
}

func markdownTable(b *strings.Builder, t *Table) {
	row := func(cells []string) { fmt.Fprintf(b, "| %s |\n", strings.Join(cells, " | ")) }
	b.WriteByte('\n')
	row(each(t.header(), markdownText))
	row(each(t.Columns, func(c Column) string { return cmp.Or(when(c.Right, "--:"), "---") }))
	for _, r := range t.Rows {
		cells := each(r.Cells, markdownText)
		if r.Link != "" {
			cells[t.LinkColumn] = "[" + cells[t.LinkColumn] + "](" + r.Href() + ")"
		}
		row(cells)
	}
}

// markdownEscaper escapes inline markup. Links, mentions and issue numbers are recognised after
// escapes are resolved, so an invisible word joiner breaks those up instead.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "|", `\|`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;",
	"@", "@&#8288;", "#", `\#&#8288;`, "://", ":&#8288;//", "www.", "www&#8288;.",
)

// simpleURL is a node's address, which is shown as code so that it can be copied.
var simpleURL = regexp.MustCompile(`^(https?://[\w.:/-]+)(,?)$`)

func markdownText(s string) string {
	words := strings.Split(strings.TrimSpace(printable(s)), " ")
	for i, word := range words {
		if parts := simpleURL.FindStringSubmatch(word); parts != nil {
			words[i] = "`" + parts[1] + "`" + parts[2]
		} else {
			words[i] = markdownEscaper.Replace(word)
		}
	}
	return strings.Join(words, " ")
}

// markdownParagraph also escapes what is markup at the start of a line: a list's marker, a
// rule, or one of GitLab's quick actions.
func markdownParagraph(s string) string {
	s = markdownText(s)
	rest := strings.TrimLeft(s, "0123456789")
	if rest != "" && strings.ContainsAny(rest[:1], "-+=/.)") {
		return s[:len(s)-len(rest)] + `\` + rest
	}
	return s
}

package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// WriteMarkdown writes the page as GitHub and GitLab render it.
func (p *Page) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	title := p.Title
	if p.Badge != "" {
		title = p.Badge + ": " + title
	}
	fmt.Fprintf(&b, "## %s\n", markdownText(title))
	if len(p.Figures) > 0 {
		fmt.Fprintf(&b, "\n**%s**\n", markdownText(joinFigures(p.Figures)))
	}
	markdownBlocks(&b, p.Lead)
	for _, s := range p.inWords() {
		fmt.Fprintf(&b, "\n### %s\n", markdownText(s.Title))
		markdownBlocks(&b, s.Blocks)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownBlocks(b *strings.Builder, blocks []Block) {
	for _, block := range inWords(blocks) {
		switch {
		case block.Label != "":
			fmt.Fprintf(b, "\n%s\n", strings.TrimSpace("**"+markdownText(block.Label)+":** "+markdownText(block.Text)))
		case block.Text != "":
			fmt.Fprintf(b, "\n%s\n", markdownParagraph(block.Text))
		}
		if len(block.Code) > 0 {
			code := strings.Join(each(block.Code, plain), "\n")
			fence := backticks(code, 3)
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
	rule := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		rule[i] = "---"
		if c.Right {
			rule[i] = "--:"
		}
	}
	row(rule)
	for _, r := range t.Rows {
		row(each(r.Cells, markdownText))
	}
}

// markdownEscaper disarms inline markup. Links, mentions and issue numbers are found after escapes
// are read, so a word joiner, which does not show, breaks those up instead.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "|", `\|`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;",
	"@", "@&#8288;", "#", `\#&#8288;`, "://", ":&#8288;//", "www.", "www&#8288;.",
)

// simpleURL is a node's address, which is shown as code so that it can be copied.
var simpleURL = regexp.MustCompile(`^(https?://[\w.:/-]+)(,?)$`)

func markdownText(s string) string {
	words := strings.Split(strings.TrimSpace(plain(s)), " ")
	for i, word := range words {
		if parts := simpleURL.FindStringSubmatch(word); parts != nil {
			words[i] = "`" + parts[1] + "`" + parts[2]
		} else {
			words[i] = markdownEscaper.Replace(word)
		}
	}
	return strings.Join(words, " ")
}

// markdownParagraph also disarms what means something at the start of a line: a list's marker, a
// rule, or one of GitLab's quick actions.
func markdownParagraph(s string) string {
	s = markdownText(s)
	rest := strings.TrimLeft(s, "0123456789")
	if rest != "" && strings.ContainsAny(rest[:1], "-+=/.)") {
		return s[:len(s)-len(rest)] + `\` + rest
	}
	return s
}

// backticks returns a fence that nothing in code can close.
func backticks(code string, least int) string {
	run := 0
	for _, r := range code {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

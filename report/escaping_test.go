package report

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
)

var hostileTexts = []string{
	`</script></svg></pre></title><script>document.title="run"</script><img src=x onerror=alert(1)>`,
	`a | b \| c \\| ]]> <![CDATA[ --> &amp; " '`,
	"\x1b[2J\x1b]0;title\a\r\n# heading\n\x00\x9b\u009b\u202e\u2028\uffff",
	"```\n[link](http://example.com) ![](x) **bold** _it_ ~~no~~ `code` www.example.com a@example.com @team #1",
	"```", "=cmd()", "- item", "1. item", "1) item", "    code", "---", "> quote", "# heading", "/close", `trailing\`, "ftp://example.com",
	"` http://example.com `", "::error::x", " ##[error]x",
}

var (
	elementName = regexp.MustCompile(`<[^\s>]+`)
	urlAsCode   = regexp.MustCompile(`<code>https?://[^\s<]+</code>`)
	logCommand  = regexp.MustCompile(`(?m)^\s*::|##\[`)
)

// skeleton returns the markup that a report has in a format, without its text.
func skeleton(t *testing.T, format, text string) []string {
	switch format {
	case "text":
		return slices.Concat(make([]string, strings.Count(text, "\n")), logCommand.FindAllString(text, -1))
	case "markdown":
		var rendered strings.Builder
		github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		if err := github.Convert([]byte(text), &rendered); err != nil {
			t.Fatal(err)
		}
		text = urlAsCode.ReplaceAllString(rendered.String(), "")
	case "junit":
		for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
	return elementName.FindAllString(text, -1)
}

// Whatever a server says, a report has the same markup as if it had said something harmless.
func FuzzServerTextStaysText(f *testing.F) {
	for _, text := range hostileTexts {
		f.Add(text)
	}
	harmless := writersOf(foodSale(20).withProblems("harmless").report())
	delete(harmless, "json")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.TrimSpace(text) == "" {
			t.Skip("blank paragraphs are left out")
		}
		hostile := writersOf(foodSale(20).withProblems(text).report())
		for format, write := range harmless {
			got := written(t, hostile[format])
			if !slices.Equal(skeleton(t, format, got), skeleton(t, format, written(t, write))) {
				t.Errorf("%q changed the markup of the %s report:\n%s", text, format, got)
			}
			if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("%q put a control character in the %s report", text, format)
			}
		}
	})
}

func TestPrintableKeepsReadableText(t *testing.T) {
	if got, want := printable("食物库存不足 \"é\" \\ \x1b[0m\n"), `食物库存不足 "é" \ \x1b[0m\n`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

package report

import (
	_ "embed"
	"html/template"
	"io"
	"sync"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// templates are parsed on first use, as most commands write no HTML.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"printable": printable,
		"style":     func() template.CSS { return template.CSS(pageStyle) },
	}).Parse(pageTemplate))
})

// WriteHTML writes the page as one file that runs no script and loads nothing.
func (p *Page) WriteHTML(w io.Writer) error { return templates().Execute(w, p) }

// Picture is a part of a page that only HTML can show. Draw is called when the page is written.
type Picture interface {
	Draw() (Drawing, error)
}

// Drawing is the markup of a picture, in which all text must be escaped, and the legend above it.
type Drawing struct {
	Legend []LegendKey
	Body   template.HTML
}

// LegendKey is a colour and what it stands for.
type LegendKey struct{ Name, Colour string }

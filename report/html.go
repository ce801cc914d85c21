package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
	"sync"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// templates are parsed on first use, as most commands draw no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"plain": plain,
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"draw":  Picture.draw,
	}).Parse(pageTemplate))
})

// WriteHTML writes the page as one file that runs no script and loads nothing.
func (p *Page) WriteHTML(w io.Writer) error { return templates().Execute(w, p) }

// fragment fills in the template of a picture.
func fragment[T pictureBody](name string, data legendAnd[T]) (template.HTML, error) {
	var b strings.Builder
	err := templates().ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}

// legendAnd is what the template of a picture gets.
type legendAnd[T pictureBody] struct {
	Legend []legendKey
	Body   T
}

type pictureBody interface {
	template.HTML | []timelineRow | venueImage
}

// legendKey is a colour and what it stands for.
type legendKey struct{ Name, Colour string }

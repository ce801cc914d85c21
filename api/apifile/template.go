package apifile

import (
	"bytes"
	"strings"
)

// template is a text with variables, each of which knows how it must be escaped.
type template []part

// part is literal text, followed by a variable unless its scope is noScope.
type part struct {
	text     string
	variable variable
	escape   escape
}

// builder assembles a template, and the same text for people to read, which has no value from the environment.
type builder struct {
	c     *compiler
	parts template
	text  []byte // that follows parts
	shown strings.Builder
}

// literal adds text that needs no escaping.
func (b *builder) literal(text string) {
	b.text = append(b.text, text...)
	b.shown.WriteString(text)
}

// add adds a token. Its own text is escaped with forText, and a value with forValue.
func (b *builder) add(at *node, t token, forText, forValue escape) {
	switch t.kind {
	case textToken:
		b.literal(string(forText.append(nil, &value{Text: []byte(t.text)})))
		return
	case envToken:
		b.c.addSecret(t.text)
		b.text = forValue.append(b.text, &value{Text: []byte(t.text)})
	case variableToken:
		b.parts = append(b.parts, part{string(b.text), b.c.resolve(at, t.text), forValue})
		b.text = b.text[:0]
	}
	b.shown.WriteString(t.source)
}

// addScalar adds all the tokens of a scalar.
func (b *builder) addScalar(n *node, what string, forText, forValue escape) {
	for _, t := range b.c.tokens(n, b.c.scalar(n, what)) {
		b.add(n, t, forText, forValue)
	}
}

func (b *builder) template() template {
	if len(b.text) == 0 {
		return b.parts
	}
	return append(b.parts, part{text: string(b.text)})
}

// compileText compiles a scalar in which nothing is escaped.
func (c *compiler) compileText(n *node, what string) template {
	b := builder{c: c}
	b.addScalar(n, what, verbatim, verbatim)
	return b.template()
}

func (t template) isConstant() bool { return len(t) == 0 || t[0].variable.scope == noScope }

// render appends the template. complete is false if a variable has no value yet; it is then left empty.
func (s *Session) render(to []byte, t template) (_ []byte, complete bool) {
	complete = true
	for i := range t {
		p := &t[i]
		to = append(to, p.text...)
		if p.variable.scope == noScope {
			continue
		}
		v := s.lookup(p.variable)
		complete = complete && v.IsSet
		if p.variable.width > 0 {
			v = s.pad(v, p.variable.width)
		}
		to = p.escape.append(to, v)
	}
	return to, complete
}

func (s *Session) renderString(t template) string {
	text, _ := s.render(nil, t)
	return string(text)
}

// pad returns the value as a string with zeros in front. It is valid until the next call.
func (s *Session) pad(v *value, width int) *value {
	text := s.padded.Text[:0]
	for range width - len(v.Text) {
		text = append(text, '0')
	}
	s.padded.Text = append(text, v.Text...)
	return &s.padded
}

// escape says where a value lands.
type escape uint8

const (
	verbatim  escape = iota
	inSegment        // of a path
	inPath           // which may have several segments
	inQuery          // or in a form
	inURL            // where only what no URL may hold is escaped
	inHeader
	inJSONString
	inXML
	asJSON     // a whole JSON value of the variable's own type
	asJSONText // the same, but a string that is a number becomes one
)

const unreserved = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"

// safeBytes has, for each escape that uses percent-encoding, the bytes that stay as they are.
var safeBytes = func() (safe [inHeader + 1][256]bool) {
	for e, extra := range map[escape]string{inSegment: "", inQuery: "", inPath: "/:@", inURL: "/:@!$&'()*+,;=?%[]"} {
		for _, c := range []byte(unreserved + extra) {
			safe[e][c] = true
		}
	}
	for c := range 256 {
		safe[inHeader][c] = c >= ' ' && c != 0x7f || c == '\t'
	}
	return safe
}()

var xmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")

const hexDigits = "0123456789ABCDEF"

func (e escape) append(to []byte, v *value) []byte {
	switch e {
	case verbatim:
		return append(to, v.Text...)
	case inJSONString:
		return appendJSONString(to, v.Text)
	case inXML:
		return append(to, xmlEscaper.Replace(string(v.Text))...)
	case asJSON, asJSONText:
		if v.IsJSON || e == asJSONText && isJSONLiteral(v.Text) {
			return append(to, v.Text...)
		}
		return append(appendJSONString(append(to, '"'), v.Text), '"')
	case inSegment:
		// Servers resolve . and .. even when they are percent-encoded, so these are encoded twice.
		if string(v.Text) == "." || string(v.Text) == ".." {
			return append(to, bytes.Repeat([]byte("%252E"), len(v.Text))...)
		}
	}
	safe, text := &safeBytes[e], v.Text
	start := 0
	for i, c := range text {
		if !safe[c] {
			to = append(append(to, text[start:i]...), '%', hexDigits[c>>4], hexDigits[c&15])
			start = i + 1
		}
	}
	return append(to, text[start:]...)
}

func isJSONLiteral(text []byte) bool {
	return isInteger(text) || string(text) == "true" || string(text) == "false" ||
		len(text) > 0 && text[0] <= '9' && bytes.IndexByte(text, '.') > 0 && jsonNumber.Match(text)
}

// isInteger reports whether JSON would write a whole number that way.
func isInteger[T string | []byte](text T) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return len(text) == 1 || len(text) > 1 && text[0] != '0'
}

var plainInJSON = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return plain
}()

// appendJSONString appends the inside of a JSON string.
func appendJSONString(to, text []byte) []byte {
	start := 0
	for i, c := range text {
		if plainInJSON[c] {
			continue
		}
		to = append(to, text[start:i]...)
		start = i + 1
		switch c {
		case '"', '\\':
			to = append(to, '\\', c)
		case '\n':
			to = append(to, `\n`...)
		default:
			to = append(to, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(to, text[start:]...)
}

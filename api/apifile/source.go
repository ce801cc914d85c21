package apifile

import (
	"encoding/json"
	"regexp"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"flashjudge/engine"
)

type sourceKind uint8

const (
	jsonSource sourceKind = iota
	headerSource
	cookieSource
	regexSource
	bodySource
)

// source says where to find a value in a reply.
type source struct {
	kind sourceKind
	text string // as the file writes it
	line int
	// name is that of the header or cookie, or the path in gjson's syntax, which is empty for $.
	name string
	// firstKey is the first part of that path.
	firstKey string
	regex    *regexp.Regexp
}

const sourceForms = "$.a.b[0].c, header NAME, cookie NAME or regex PATTERN"

var (
	pathPart     = regexp.MustCompile(`^(?:\.([^.\[\]\s*(){}]+)|\.?\[(\d{1,9})\]|\.?\["([^"]+)"\]|\.?\['([^']+)'\])`)
	variableLike = regexp.MustCompile(`\{\{\s*([\pL_][\pL\w.-]*)(?::\d+)?\s*\}\}|\$\{[A-Za-z_]\w*\}`)
)

func (c *compiler) compileSource(n *node) *source {
	const maxLength, maxSources = 1 << 10, 1000
	s := &source{text: c.scalar(n, "a source"), line: n.Line}
	word, rest, _ := strings.Cut(s.text, " ")
	s.name = strings.TrimSpace(rest)
	c.sources++
	switch {
	case c.err != nil:
	case c.sources > maxSources:
		c.fail(n, "the file has more than the limit of %d sources", maxSources)
	case len(s.text) > maxLength:
		c.fail(n, "a source is longer than the limit of %d bytes", maxLength)
	case variableLike.MatchString(s.text):
		c.fail(n, "a source cannot have a variable; it is %s", sourceForms)
	case strings.HasPrefix(s.text, "$"):
		c.compilePath(n, s)
	case word == "header" && headerName.MatchString(s.name):
		s.kind = headerSource
	case word == "cookie" && headerName.MatchString(s.name):
		s.kind = cookieSource
	case word == "regex" && s.name != "":
		var err error
		s.kind = regexSource
		if s.regex, err = regexp.Compile(s.name); err != nil {
			c.fail(n, "%v; the syntax is that of Go and RE2", err)
		}
	default:
		c.fail(n, "%q is not a source; %s", s.text, suggestSource(word, rest))
	}
	return s
}

func suggestSource(word, rest string) string {
	best := closest(strings.TrimSuffix(word, ":"), []string{"header", "cookie", "regex"})
	switch {
	case best != "" && best != word && rest != "":
		return `did you mean "` + best + " " + rest + `"?`
	case best == "" && rest == "" && word != "":
		return `did you mean "$.` + strings.TrimPrefix(word, ".") + `"?`
	}
	return "write " + sourceForms
}

func (c *compiler) compilePath(n *node, s *source) {
	var keys []string
	for rest := s.text[1:]; rest != ""; {
		m := pathPart.FindStringSubmatch(rest)
		switch {
		case m != nil:
			keys = append(keys, gjson.Escape(strings.Join(m[1:], "")))
			rest = rest[len(m[0]):]
		case keys == nil && pathPart.MatchString("."+rest):
			c.fail(n, `%q is not a JSON path; did you mean "$.%s"?`, s.text, rest)
			return
		default:
			c.fail(n, `%q is not a JSON path, from %q on; write it like $.a.b[0]["c d"], with no wildcard or filter`, s.text, rest)
			return
		}
	}
	s.name = strings.Join(keys, ".")
	if keys != nil {
		s.firstKey = keys[0]
	}
}

// found is what a source gives. Its text may point into the reply, so it must be copied to be kept.
type found struct {
	text   string
	isJSON bool // as in value
	exists bool // a JSON null does not
}

// reading is a reply, or one row of a list in it, that sources are looked up in.
type reading struct {
	reply *engine.Reply
	body  string
	host  int
	// The last JSON lookup. The outcomes of a step often test the same path.
	lastPath  string
	lastFound found
}

// view returns bytes as a string without copying them, for gjson, which would otherwise copy each result.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func newReading(reply *engine.Reply, host int) reading {
	return reading{reply: reply, body: strings.TrimPrefix(view(reply.Body), "\ufeff"), host: host}
}

func (s *Session) find(src *source, r *reading) found {
	switch src.kind {
	case jsonSource:
		if src.name == "" || src.name != r.lastPath {
			r.lastPath, r.lastFound = src.name, findJSON(r.body, src.name)
		}
		return r.lastFound
	case headerSource:
		for text := range r.reply.HeaderValues(src.name) {
			return found{text: view(text), exists: true}
		}
	case cookieSource:
		return s.findCookie(src.name, r.host)
	case regexSource:
		if m := src.regex.FindStringSubmatchIndex(r.body); m != nil {
			return firstGroup(r.body, m)
		}
	case bodySource:
		return found{text: r.body, exists: true}
	}
	return found{}
}

// firstGroup returns the whole match if the pattern has no group.
func firstGroup(text string, match []int) found {
	if len(match) > 2 {
		match = match[2:]
	}
	if match[0] < 0 {
		return found{}
	}
	return found{text: text[match[0]:match[1]], exists: true}
}

func findJSON(body, path string) found {
	var result gjson.Result
	if path != "" {
		result = gjson.Get(body, path)
	} else if isJSON(body) {
		result = gjson.Parse(strings.TrimSpace(body))
	}
	switch result.Type {
	case gjson.Null:
		return found{}
	case gjson.String:
		return found{text: result.Str, exists: true}
	}
	// gjson does not check what it returns, and only valid JSON may be sent on without quotes.
	return found{text: result.Raw, isJSON: isInteger(result.Raw) || isJSON(result.Raw), exists: true}
}

// isJSON uses a parser that limits nesting, which gjson's does not.
func isJSON(text string) bool { return json.Valid(unsafe.Slice(unsafe.StringData(text), len(text))) }

package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

type tokenKind uint8

const (
	endOfFile   tokenKind = iota
	word                  // a keyword, a bare name or a number
	quoted                // in ', " or `
	punctuation           // any other single character
)

// maxTokenLen is the length at which a token is truncated, so that other tables' blobs cost no memory.
// It is above the limit on our cells, so a truncated cell is still refused.
const maxTokenLen = 4 << 10

// lexer splits a dump into tokens, one at a time. SQL parser libraries build a tree of each
// statement, which for a large INSERT takes many times the memory of its rows.
type lexer struct {
	in        *bufio.Reader
	linesRead int
	err       error // from reading

	kind tokenKind
	text []byte // without quotes and escapes; valid until next is called
	line int
}

func (l *lexer) read() (byte, bool) {
	c, err := l.in.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			l.err = err
		}
		return 0, false
	}
	if c == '\n' {
		l.linesRead++
	}
	return c, true
}

// peek returns the byte that is n ahead of the next one, or 0 past the end.
func (l *lexer) peek(n int) byte {
	if ahead, _ := l.in.Peek(n + 1); len(ahead) > n {
		return ahead[n]
	}
	return 0
}

func (l *lexer) appendText(c byte) {
	if len(l.text) < maxTokenLen {
		l.text = append(l.text, c)
	}
}

// next moves to the next token. Comments are skipped, /*! ones too: dumps keep no rows in them.
func (l *lexer) next() {
	l.text = l.text[:0]
	for {
		c, ok := l.read()
		l.line = l.linesRead + 1
		switch {
		case !ok:
			l.kind = endOfFile
		case c <= ' ':
			continue
		case c == '#', c == '-' && l.peek(0) == '-' && l.peek(1) <= ' ':
			l.restOfLine()
			l.text = l.text[:0]
			continue
		case c == '/' && l.peek(0) == '*':
			l.skipComment()
			continue
		case c == '\'', c == '"', c == '`':
			l.readQuoted(c)
		case isWordByte(c):
			l.readWord(c)
		default:
			l.kind = punctuation
			l.appendText(c)
		}
		return
	}
}

func isWordByte(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

func (l *lexer) readWord(first byte) {
	l.kind = word
	l.appendText(first)
	for isWordByte(l.peek(0)) {
		c, _ := l.read()
		l.appendText(c)
	}
}

func (l *lexer) readQuoted(quote byte) {
	l.kind = quoted
	for {
		c, ok := l.read()
		switch {
		case !ok:
			l.kind = endOfFile
			return
		case c == quote && l.peek(0) != quote:
			return
		case c == quote:
			l.read()
		case c == '\\' && quote != '`':
			c, _ = l.read()
			if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
				c = "\x00\b\n\r\t\x1a"[i]
			} else if c == '%' || c == '_' {
				l.appendText('\\') // MySQL keeps the backslash before these two
			}
		}
		l.appendText(c)
	}
}

func (l *lexer) skipComment() {
	l.read() // the opening *
	for c, ok := l.read(); ok; c, ok = l.read() {
		if c == '*' && l.peek(0) == '/' {
			l.read()
			return
		}
	}
}

// restOfLine makes the rest of the line the token's text, and reports whether more input follows.
func (l *lexer) restOfLine() bool {
	l.text = l.text[:0]
	for {
		c, ok := l.read()
		if !ok || c == '\n' || c == '\r' {
			return ok
		}
		l.appendText(c)
	}
}

// at reports whether the token is the given punctuation.
func (l *lexer) at(c byte) bool { return l.kind == punctuation && l.text[0] == c }

// atWord reports whether the token is one of the keywords.
func (l *lexer) atWord(keywords ...string) bool {
	for _, k := range keywords {
		if l.kind == word && bytes.EqualFold(l.text, []byte(k)) {
			return true
		}
	}
	return false
}

// skipWords moves past any of the keywords, and reports whether there was one.
func (l *lexer) skipWords(keywords ...string) bool {
	found := l.atWord(keywords...)
	for l.atWord(keywords...) {
		l.next()
	}
	return found
}

// skip moves past the given punctuation, and reports whether it was there.
func (l *lexer) skip(c byte) bool {
	found := l.at(c)
	if found {
		l.next()
	}
	return found
}

// skipItem moves to the comma or bracket that ends an item of a list.
func (l *lexer) skipItem() {
	for depth := 0; l.kind != endOfFile && !l.at(';'); l.next() {
		switch {
		case depth == 0 && (l.at(',') || l.at(')')):
			return
		case l.at('('):
			depth++
		case l.at(')'):
			depth--
		}
	}
}

package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ignoredChars are the characters that encodings add, drop or swap for one another. Control characters
// are ignored too.
const ignoredChars = ` +\"'/-_`

var foldedASCII = func() (folded [utf8.RuneSelf]byte) {
	for c := range rune(utf8.RuneSelf) {
		if c > ' ' && !strings.ContainsRune(ignoredChars, c) {
			folded[c] = byte(unicode.ToLower(c))
		}
	}
	return folded
}()

// foldRune reduces the first character of text to one byte that is the same in either case, or to 0
// if the character is ignored. It also returns the character's length.
func foldRune(text string) (folded byte, n int) {
	if text[0] < utf8.RuneSelf {
		return foldedASCII[text[0]], 1
	}
	r, n := utf8.DecodeRuneInString(text)
	if n == 1 {
		r = rune(text[0]) // not UTF-8, so probably Latin-1
	}
	return byte(unicode.ToLower(unicode.ToUpper(r))) | utf8.RuneSelf, n
}

// foldedView is a view normalized for comparison: in lower case, and without ignored characters.
type foldedView struct {
	*view
	folded []byte
	source []span // for each byte of folded, its place in the view's text
}

func fold(v *view) *foldedView {
	text := string(v.text)
	f := &foldedView{view: v, folded: make([]byte, 0, len(text)), source: make([]span, 0, len(text))}
	for i := 0; i < len(text); {
		c, n := foldRune(text[i:])
		if c != 0 {
			f.folded, f.source = append(f.folded, c), append(f.source, span{int32(i), int32(i + n)})
		}
		i += n
	}
	return f
}

// textRange returns where folded[i:i+n] is in the view's text.
func (f *foldedView) textRange(i, n int) (start, end int) {
	return int(f.source[i].start), int(f.source[i+n-1].end)
}

// secretFolder lists the folded forms of secrets. It reuses one buffer for them.
type secretFolder struct{ buffer []byte }

// each calls fn with the secret, with each unescaped form of it, and with its bytes read
// as Latin-1. All are folded.
func (s *secretFolder) each(secret string, fn func(folded []byte)) {
	fn(s.fold(secret))
	if strings.ContainsAny(secret, escapeStarts) {
		v := newView(secret)
		for next := v.unescape(); next != v; v, next = next, next.unescape() {
			fn(s.fold(string(next.text)))
		}
	}
	if utf8.RuneCountInString(secret) < len(secret) {
		latin1 := make([]rune, len(secret))
		for i := range latin1 {
			latin1[i] = rune(secret[i])
		}
		fn(s.fold(string(latin1)))
	}
}

func (s *secretFolder) fold(secret string) []byte {
	folded := s.buffer[:0]
	for len(secret) > 0 {
		c, n := foldRune(secret)
		if c != 0 {
			folded = append(folded, c)
		}
		secret = secret[n:]
	}
	s.buffer = folded
	return folded
}

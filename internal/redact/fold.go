package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ignored are the characters that encodings add, drop or swap for one another. Control characters
// are ignored too.
const ignored = ` +\"'/-_`

var foldedASCII = func() (folded [utf8.RuneSelf]byte) {
	for c := range rune(utf8.RuneSelf) {
		if c > ' ' && !strings.ContainsRune(ignored, c) {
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

// foldedView is a view in the form that secrets are compared in.
type foldedView struct {
	*view
	folded []byte
	places []span // for each byte of folded, its place in the view's text
}

func fold(v *view) *foldedView {
	text := string(v.text)
	f := &foldedView{view: v, folded: make([]byte, 0, len(text)), places: make([]span, 0, len(text))}
	for i := 0; i < len(text); {
		c, n := foldRune(text[i:])
		if c != 0 {
			f.folded, f.places = append(f.folded, c), append(f.places, span{int32(i), int32(i + n)})
		}
		i += n
	}
	return f
}

// place returns where folded[i:i+n] is in the view's text.
func (f *foldedView) place(i, n int) (start, end int) {
	return int(f.places[i].start), int(f.places[i+n-1].end)
}

// speller lists the folded forms of secrets. It reuses one buffer for them.
type speller struct{ buffer []byte }

// each calls fn with the secret, and with what it becomes if it is itself taken for escaped text, or
// for Latin-1.
func (s *speller) each(secret string, fn func(folded []byte)) {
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

func (s *speller) fold(secret string) []byte {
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

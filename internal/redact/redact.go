// Package redact removes passwords and tokens from a server's text, however the server encoded them.
//
// It decodes a text in every way that it knows, searches each result, and replaces the part of the
// original that a match came from. The rest of the text stays as it was.
//
// Hide takes the few secrets that a text is likely to hold, such as those of the request that it
// answers. HideAll takes all the secrets of a run, and also hides text that looks like a secret.
package redact

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// Placeholder replaces each secret.
const Placeholder = "<secret>"

const (
	// minSecretLen is the length below which a secret is hidden only after a label.
	minSecretLen = 4
	// minPartLenInHide is the shortest part of a secret that Hide finds.
	minPartLenInHide = 6
	// minPartLen is the shortest part of a password that HideAll finds. A match of this length
	// is always hidden, whatever surrounds it.
	minPartLen = 8
)

// Hide replaces each of the secrets in text, and any part of one that is 6 characters or longer.
func Hide(text string, secrets ...string) string {
	var forms [][]byte
	for _, secret := range secrets {
		new(secretFolder).each(secret, func(folded []byte) { forms = append(forms, slices.Clone(folded)) })
	}
	d := newDocument(text)
	for _, secret := range forms {
		for v, i := range d.occurrences(secret) {
			if start, end := v.textRange(i, len(secret)); isSecret(v.text, start, end, true) {
				d.hide(v.origin(start, end))
			}
		}
	}
	for _, secret := range forms {
		if len(secret) < minPartLen && all(secret, isDigit) {
			continue
		}
		for ; len(secret) >= minPartLenInHide; secret = secret[1:] {
			for v, i := range d.occurrences(secret[:minPartLenInHide]) {
				d.hidePart(v, i, minPartLenInHide)
			}
		}
	}
	return d.String()
}

// Known holds the secrets of a run. The zero value has none.
type Known struct {
	// Passwords is read once, and not copied.
	Passwords iter.Seq[string]
	// IsToken is called for each substring whose length is in TokenLengths, so the caller needs to
	// keep only the tokens' hashes.
	IsToken      func([]byte) bool
	TokenLengths []int
}

// Text is a text from a server.
type Text struct {
	Value string
	// ID is set if Value is an identifier, which must not be hidden just because it looks random.
	ID bool
}

// HideAll returns the texts without the known secrets, the values that are labelled as a password or
// an access token, and the words that look random.
func HideAll(texts []Text, known Known) []string {
	documents := make([]*document, len(texts))
	for i, text := range texts {
		documents[i] = newDocument(text.Value)
	}
	passwords := findPasswords(documents, known.Passwords)
	clean := make([]string, len(texts))
	for i, d := range documents {
		for _, v := range d.views {
			d.hideTokens(v.view, known)
			d.hidePasswords(v, passwords)
		}
		for _, v := range d.views {
			if v.joined {
				continue
			}
			d.hideLabelledValues(v.view)
			if !texts[i].ID {
				d.hideRandomWords(v.view)
			}
		}
		clean[i] = d.String()
	}
	return clean
}

// document is a text, its decodings, and which of its bytes are to be hidden.
type document struct {
	text   string
	views  []*foldedView
	hidden []bool
}

func newDocument(text string) *document {
	d := &document{text: text, hidden: make([]bool, len(text))}
	for _, v := range decodings(text) {
		d.views = append(d.views, fold(v))
	}
	// A match inside a placeholder from an earlier pass must not break it up.
	for i := range len(text) {
		if strings.HasPrefix(text[i:], Placeholder) {
			d.hide(span{int32(i), int32(i + len(Placeholder))})
		}
	}
	return d
}

// occurrences yields each view and index at which a folded string is found.
func (d *document) occurrences(folded []byte) iter.Seq2[*foldedView, int] {
	return func(yield func(*foldedView, int) bool) {
		for _, v := range d.views {
			for from := 0; len(folded) > 0; from++ {
				i := bytes.Index(v.folded[from:], folded)
				if i < 0 {
					break
				}
				from += i
				if !yield(v, from) {
					return
				}
			}
		}
	}
}

func (d *document) hideTokens(v *view, known Known) {
	for _, n := range known.TokenLengths {
		for start := 0; n > 0 && start+n <= len(v.text); start++ {
			if known.IsToken(v.text[start:start+n]) && isSecret(v.text, start, start+n, false) {
				d.hide(v.origin(start, start+n))
			}
		}
	}
}

func (d *document) hide(s span) {
	for i := s.start; i < s.end; i++ {
		d.hidden[i] = true
	}
}

// fieldNames are folded. A password such as "password123" shares a part with one.
var fieldNames = []byte("password accesstoken username")

// hidePart hides v.folded[i:i+n], which is part of a secret, unless it is also part of a field's name.
func (d *document) hidePart(v *foldedView, i, n int) {
	if !bytes.Contains(fieldNames, v.folded[i:i+n]) {
		d.hideWord(v.origin(v.textRange(i, n)))
	}
}

// hideWord hides a span and the rest of the word around it, which may be more of the same secret.
func (d *document) hideWord(s span) {
	if slices.Contains(d.hidden[s.start:s.end], false) {
		d.hide(span{int32(wordEdge(d.text, int(s.start)-1, -1) + 1), int32(wordEdge(d.text, int(s.end), 1))})
	}
}

// String returns the text with a placeholder for each hidden range.
func (d *document) String() string {
	var out strings.Builder
	for i, hidden := range d.hidden {
		switch {
		case !hidden:
			out.WriteByte(d.text[i])
		case i == 0 || !d.hidden[i-1]:
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}

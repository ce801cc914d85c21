package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	// labelledValue matches a field of the API that holds a secret. Its value is in one of the groups.
	// An unquoted value after " = " is left out, as that is source code in a stack trace.
	labelledValue = regexp.MustCompile(`(?i)(?:access[_-]?token|password)["'\]]?(?:` +
		`[ \t]*(?::|=>?)[ \t]*(?:\[|[ub])?(?:"([^\s",})](?:[^"\\\n]|\\.)*)|'([^\s',})](?:[^'\\\n]|\\.)*))|` +
		`(?::[ \t]*|[ \t]*=>[ \t]*|=)\[?([^\s"'&,;<>{}()\[\]\\]+))`)
	// emptyValues are what servers print where a field has no value.
	emptyValues = []string{"null", "nil", "none", "undefined", "true", "false", "yes", "no"}

	// These match the end of the text before a word.
	secretLabel  = regexp.MustCompile(`(?i)(token|password|passwd|pwd|session|bearer)\W{1,5}$`)
	traceLabel   = regexp.MustCompile(`(?i)(request|trace|correlation)[ _-]?id\W{1,5}$`)
	numberPrefix = regexp.MustCompile(`(["']: ?|\d[.:]|\.[a-z]+:|\bline )$`) // in JSON, an address or a stack trace

	// word matches a UUID whole.
	word = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]*|[[:alnum:]]+`)
	// Base64 has a few symbols among its letters, which would split it into short words.
	base64Word = regexp.MustCompile(`[[:alnum:]]+(?:[-_+/]+[[:alnum:]]+)+`)
)

func follows(text []byte, start int, label *regexp.Regexp) bool {
	const maxLabelLen = 24
	return label.Match(text[max(0, start-maxLabelLen):start])
}

// isSecret reports whether text[start:end], which equals a secret, should be hidden. A short match may
// be a coincidence, so the text around it decides. expected is set if the text is likely to hold this secret.
func isSecret(text []byte, start, end int, expected bool) bool {
	match := text[start:end]
	endsWord := end == len(text) || !isAlnum(text[end])
	wholeWord := endsWord && (start == 0 || !isAlnum(text[start-1]))
	switch {
	case len(match) >= minPartLen, wholeWord && follows(text, start, secretLabel):
		return true
	case len(match) < minSecretLen:
		return false
	case all(match, isDigit):
		return expected && wholeWord && !follows(text, start, numberPrefix)
	case len(match) >= minPartLenInHide:
		return true
	case all(match, isLetter):
		return wholeWord || expected && endsWord // as in "mysql -ptoor"
	}
	return wholeWord || expected
}

func (d *document) hideLabelledValues(v *view) {
	for _, match := range labelledValue.FindAllSubmatchIndex(v.text, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			start, end := group[0], group[1]
			if start >= 0 && !slices.Contains(emptyValues, string(bytes.ToLower(v.text[start:end]))) {
				d.hide(v.origin(start, end))
			}
		}
	}
}

func (d *document) hideRandomWords(v *view) {
	hide := func(start, end int) {
		if !follows(v.text, start, traceLabel) {
			d.hideWord(v.origin(start, end))
		}
	}
	for _, match := range word.FindAllIndex(v.text, -1) {
		if looksRandom(v.text[match[0]:match[1]]) {
			hide(match[0], match[1])
		}
	}
	for _, match := range base64Word.FindAllIndex(v.text, -1) {
		if looksLikeBase64(v.text[match[0]:match[1]]) {
			hide(match[0], match[1])
		}
	}
}

// looksLikeBase64 distinguishes base64 from a path or a query: it has many capitals and few symbols.
func looksLikeBase64(word []byte) bool {
	letters := slices.DeleteFunc(slices.Clone(word), func(c byte) bool { return !isAlnum(c) })
	capitals := len(slices.DeleteFunc(slices.Clone(letters), func(c byte) bool { return isDigit(c) || isLower(c) }))
	symbols := len(word) - len(letters)
	return 6*symbols <= len(word) && 5*capitals >= len(letters) && slices.ContainsFunc(letters, isLower) && looksRandom(letters)
}

// looksRandom distinguishes a token, or a long part of one, from a name, a timestamp or a memory address.
func looksRandom(word []byte) bool {
	const minHex, minMixed, minDecimal, maxAddress = 12, 16, 20, len("0x") + 16
	switch {
	case len(word) < minHex, bytes.HasPrefix(word, []byte("0x")) && len(word) <= maxAddress:
		return false
	case bytes.Count(word, word[:1]) == len(word): // padding
		return false
	case all(word, isDigit):
		return len(word) >= minDecimal
	case all(word, func(c byte) bool { return isHex(c) || c == '-' }):
		return true
	}
	// Count what is rare in names: digits among letters, capitals, single lower-case letters and long runs of
	// consonants. Random characters score about 1 each, and those of names seldom over 0.4.
	score, consonants := 0, 0
	for i := 1; i < len(word); i++ {
		previous, c := word[i-1], word[i]
		if isDigit(previous) != isDigit(c) {
			score += 2
		} else if isLower(previous) && !isLower(c) {
			score++
		}
		if i > 1 && isLower(previous) && !isLower(c) && !isLower(word[i-2]) {
			score++
		}
		consonants++
		if strings.IndexByte("aeiouyAEIOUY", c) >= 0 || isDigit(c) {
			consonants = 0
		}
		if consonants > 3 && c != previous {
			score++
		}
	}
	return len(word) >= minMixed && 20*score >= 9*len(word)
}

// wordEdge steps through text from i, and returns the first index that is outside the word. It
// crosses the + and / of base64, but not into the plain words of a path or a query.
func wordEdge(text string, i, step int) int {
	edge, plain, crossed := i, true, false
	for ; ; i += step {
		var c byte
		if i >= 0 && i < len(text) {
			c = text[i]
		}
		if isAlnum(c) || c == '-' || c == '_' {
			plain = plain && (isLower(c) || !isAlnum(c))
			continue
		}
		if crossed && plain {
			return edge
		}
		if c != '+' && c != '/' {
			return i
		}
		edge = i
		plain, crossed = true, true
	}
}

func all(text []byte, is func(byte) bool) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return !is(c) })
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isHex(c byte) bool    { return isDigit(c) || isLetter(c) && c|0x20 <= 'f' }

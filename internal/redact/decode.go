package redact

import (
	"bytes"
	"html"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxEscapeLayers is how many layers of percent, HTML and backslash escapes are undone.
	maxEscapeLayers = 6
	// maxBinaryLayers is how many layers of base64, hex and decimal byte lists are undone.
	maxBinaryLayers = 2
	// maxEntityLen is the length of the longest HTML entity.
	maxEntityLen = len("&CounterClockwiseContourIntegral;")
)

// span is a range of bytes.
type span struct{ start, end int32 }

// view is one way to decode a text. It remembers where each of its bytes came from.
type view struct {
	text   []byte
	source []span // for each byte of text, its place in the original
	joined bool   // line breaks were removed, so neighbouring words may have run together
}

func newView(text string) *view {
	v := &view{text: []byte(text), source: make([]span, len(text))}
	for i := range v.source {
		v.source[i] = span{int32(i), int32(i + 1)}
	}
	return v
}

// origin returns the place in the original of text[start:end].
func (v *view) origin(start, end int) span { return span{v.source[start].start, v.source[end-1].end} }

func (v *view) add(from span, decoded ...byte) {
	for _, c := range decoded {
		v.text, v.source = append(v.text, c), append(v.source, from)
	}
}

// decodings returns the text itself and every different way to decode it.
func decodings(text string) []*view {
	var views []*view
	seen := map[string]bool{"": true}
	var visit func(v *view, escapeLayers, binaryLayers int)
	visit = func(v *view, escapeLayers, binaryLayers int) {
		if seen[string(v.text)] {
			return
		}
		seen[string(v.text)] = true
		views = append(views, v)
		if next := v.unescape(); next != v && escapeLayers < maxEscapeLayers {
			visit(next, escapeLayers+1, binaryLayers)
		} else if binaryLayers < maxBinaryLayers {
			for _, code := range binaryEncodings {
				for skip := range code.group {
					visit(v.decodeBinary(code, skip), escapeLayers, binaryLayers+1)
				}
			}
			for _, number := range decimalNumbers {
				visit(v.decodeDecimal(number), escapeLayers, binaryLayers+1)
			}
		}
		visit(v.joinLines(), escapeLayers, binaryLayers)
	}
	visit(newView(text), 0, 0)
	return views
}

// joinLines removes each line break and the indentation after it.
func (v *view) joinLines() *view {
	if !bytes.ContainsAny(v.text, "\r\n") {
		return v
	}
	out := &view{joined: true}
	inBreak := false
	for i, c := range v.text {
		inBreak = c == '\r' || c == '\n' || inBreak && (c == ' ' || c == '\t')
		if !inBreak {
			out.add(v.source[i], c)
		}
	}
	return out
}

// unescape undoes one layer of escapes. It returns v itself if there are none.
func (v *view) unescape() *view {
	if !bytes.ContainsAny(v.text, escapeStarts) {
		return v
	}
	out := &view{joined: v.joined}
	text := string(v.text)
	changed := false
	for i := 0; i < len(text); {
		decoded, n := readEscape(text[i:])
		if n == 0 {
			decoded, n = text[i:i+1], 1
		}
		out.add(v.origin(i, i+n), []byte(decoded)...)
		i += n
		changed = changed || n > 1
	}
	if !changed {
		return v
	}
	return out
}

const escapeStarts = `%&\`

// readEscape decodes the escape that s starts with, and returns its length, or 0 if there is none.
// Unlike the standard decoders, it is not stopped by the malformed text around an escape.
func readEscape(s string) (decoded string, n int) {
	switch s[0] {
	case '%':
		if c, ok := readNumber(s[1:], 2, 16); ok {
			return string([]byte{byte(c)}), 3
		}
		if strings.HasPrefix(s, "%u") { // JavaScript's escape()
			return readUTF16(s)
		}
	case '&':
		return readEntity(s)
	case '\\':
		return readBackslash(s)
	}
	return "", 0
}

func readEntity(s string) (decoded string, n int) {
	n = strings.IndexByte(s[:min(len(s), maxEntityLen)], ';') + 1
	if n == 0 || strings.Contains(s[1:n], "&") {
		return "", 0
	}
	for _, entity := range []string{s[:n], strings.ToLower(s[:n])} {
		// A longer result means that only a prefix was an entity, as in "&copy=1;".
		decoded = html.UnescapeString(entity)
		if decoded != entity && utf8.RuneCountInString(decoded) == 1 {
			return decoded, n
		}
	}
	return "", 0
}

// readBackslash reads the escapes of JSON, Go, Python, Java and JavaScript.
func readBackslash(s string) (decoded string, n int) {
	if len(s) < 2 {
		return "", 0
	}
	if c, ok := readNumber(s[1:], 3, 8); ok && c <= 0xff {
		return string([]byte{byte(c)}), 4
	}
	switch s[1] {
	case 'x', 'X':
		if c, ok := readNumber(s[2:], 2, 16); ok {
			return string([]byte{byte(c)}), 4
		}
	case 'u', 'U':
		if r, ok := readNumber(s[2:], 8, 16); ok && s[1] == 'U' && utf8.ValidRune(r) {
			return string(r), 10
		}
		return readUTF16(s)
	case 'n', 'r', 'N', 'R':
		return "\n", 2
	case 't', 'T':
		return "\t", 2
	case '\\', '"', '\'', '/':
		return s[1:2], 2
	}
	return "", 0
}

// readUTF16 reads an escape like \u00e9, or two that make a surrogate pair.
func readUTF16(s string) (decoded string, n int) {
	r, ok := readNumber(s[2:], 4, 16)
	if !ok {
		return "", 0
	}
	if utf16.IsSurrogate(r) && strings.HasPrefix(s[6:], s[:2]) {
		if low, ok := readNumber(s[8:], 4, 16); ok {
			return string(utf16.DecodeRune(r, low)), 12
		}
	}
	return string(r), 6
}

func readNumber(s string, digits, base int) (rune, bool) {
	if len(s) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], base, 31)
	return rune(n), err == nil
}

// binaryEncoding is a way to write bytes as digits.
type binaryEncoding struct {
	bits   int        // in a digit
	group  int        // the fewest digits that make whole bytes
	values *[256]int8 // of each digit, and -1 for other characters
}

var binaryEncodings = []binaryEncoding{
	{bits: 6, group: 4, values: digitValues(base64Digits+"+/", base64Digits+"-_")},
	{bits: 4, group: 2, values: digitValues("0123456789abcdef", "0123456789ABCDEF")},
}

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

func digitValues(alphabets ...string) *[256]int8 {
	var values [256]int8
	for c := range values {
		values[c] = -1
	}
	for _, alphabet := range alphabets {
		for value, c := range alphabet {
			values[c] = int8(value)
		}
	}
	return &values
}

// decodeBinary decodes all the digits in the text, after the first skip, as one stream. Wherever an
// encoded part starts, and however it is wrapped, one value of skip lines up with it.
func (v *view) decodeBinary(code binaryEncoding, skip int) *view {
	size := len(v.text) * code.bits / 8
	out := &view{text: make([]byte, 0, size), source: make([]span, 0, size), joined: v.joined}
	pending, bits, previous := 0, 0, 0
	for i, c := range v.text {
		value := code.values[c]
		if value < 0 {
			continue
		}
		if skip > 0 {
			skip--
			continue
		}
		pending = pending<<code.bits | int(value)
		bits += code.bits
		if bits >= 8 {
			bits -= 8
			out.add(v.origin(previous, i+1), byte(pending>>bits))
		}
		previous = i
	}
	out.keepReadable()
	return out
}

// decimalNumbers has two patterns: in the first a line break ends a number, and in the second it does not.
var decimalNumbers = []*regexp.Regexp{regexp.MustCompile(`-?\d+`), regexp.MustCompile(`(?:-[\r\n]*)?\d(?:[\r\n]*\d)*`)}

// decodeDecimal reads each number in the text as a byte, as Go, Rust and Java print a list of bytes.
// Java's are signed.
func (v *view) decodeDecimal(number *regexp.Regexp) *view {
	out := &view{joined: v.joined}
	for _, at := range number.FindAllIndex(v.text, -1) {
		n, err := strconv.Atoi(strings.Join(strings.Fields(string(v.text[at[0]:at[1]])), ""))
		if err != nil || n < math.MinInt8 || n > math.MaxUint8 {
			n = 0 // not readable, so it ends a run of text
		}
		out.add(v.origin(at[0], at[1]), byte(n))
	}
	out.keepReadable()
	return out
}

// keepReadable drops the noise from decoding text that was never encoded. It keeps the
// runs of printable text that are long enough to be a secret, with a space after each.
func (v *view) keepReadable() {
	kept, start := 0, 0
	for i := 0; i <= len(v.text); {
		r, n := utf8.DecodeRune(v.text[i:])
		if r != utf8.RuneError && (unicode.IsPrint(r) || r == '\n' || r == '\r' || r == '\t') {
			i += n
			continue
		}
		if i-start >= minSecretLen {
			copy(v.source[kept:], v.source[start:i])
			kept += copy(v.text[kept:], v.text[start:i])
			if i < len(v.text) {
				v.text[kept], v.source[kept] = ' ', v.source[i]
				kept++
			}
		}
		i += max(n, 1)
		start = i
	}
	v.text, v.source = v.text[:kept], v.source[:kept]
}

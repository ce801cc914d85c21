package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

// The properties run on the same cases each time. -rapid.seed and -rapid.checks choose others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func eachRune(escape func(r rune) string, also func(r rune) bool) func(string) string {
	return func(s string) string {
		var out strings.Builder
		for _, r := range s {
			if r < 0x80 && isAlnum(byte(r)) && !also(r) {
				out.WriteRune(r)
			} else {
				out.WriteString(escape(r))
			}
		}
		return out.String()
	}
}

func eachByte(format string) func(rune) string {
	return func(r rune) (out string) {
		for _, c := range []byte(string(r)) {
			out += fmt.Sprintf(format, c)
		}
		return out
	}
}

func javaEscape(r rune) (out string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		out += fmt.Sprintf(`\u%04X`, unit)
	}
	return out
}

func jsonEscape(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted[1 : len(quoted)-1])
}

func never(rune) bool  { return false }
func always(rune) bool { return true }

// escapes encode each character by itself, so a test can tell where the secret is in the result.
var escapes = map[string]func(string) string{
	"query":        url.QueryEscape,
	"path":         url.PathEscape,
	"percent":      eachRune(eachByte("%%%02x"), always),
	"html":         html.EscapeString,
	"html named":   strings.NewReplacer("&", "&amp;", `"`, "&quot;", "'", "&apos;", "/", "&sol;", "+", "&plus;", "é", "&eacute;", "=", "&equals;").Replace,
	"html decimal": eachRune(func(r rune) string { return fmt.Sprintf("&#%d;", r) }, never),
	"html hex":     eachRune(func(r rune) string { return fmt.Sprintf("&#x%X;", r) }, always),
	"json":         jsonEscape,
	"php":          func(s string) string { return strings.ReplaceAll(jsonEscape(s), "/", `\/`) },
	"go":           func(s string) string { q := strconv.QuoteToASCII(s); return q[1 : len(q)-1] },
	"python":       strings.NewReplacer(`\`, `\\`, "'", `\'`, "é", `\xe9`, "😀", `\U0001f600`).Replace,
	"python bytes": eachRune(eachByte(`\x%02x`), never),
	"octal":        eachRune(eachByte(`\%03o`), never),
	"java":         eachRune(javaEscape, never),
}

// echo is a server's text, with the secret in the middle.
type echo struct{ before, secret, after string }

func (e echo) String() string { return e.before + e.secret + e.after }

func (e echo) apply(encode func(string) string) echo {
	return echo{encode(e.before), encode(e.secret), encode(e.after)}
}

// toBinary encodes the whole text. The secret becomes the digits that depend on it alone.
func (e echo) toBinary(encode func([]byte) string, bits int) echo {
	text := encode([]byte(e.String()))
	start, end := (8*len(e.before)+bits-1)/bits, 8*len(e.before+e.secret)/bits
	return echo{text[:start], text[start:end], text[end:]}
}

// toDecimal writes the echo as a list of bytes.
func (e echo) toDecimal(separator string, signed bool) echo {
	e = e.apply(func(s string) string {
		var out strings.Builder
		for _, c := range []byte(s) {
			n := int(c)
			if signed {
				n = int(int8(c))
			}
			fmt.Fprint(&out, n, separator)
		}
		return out.String()
	})
	return echo{"[" + e.before, strings.TrimSuffix(e.secret, separator), separator + e.after + "]"}
}

func (e echo) wrap(width int, lineBreak string) echo {
	column := 0
	e = e.apply(func(s string) string {
		var out strings.Builder
		for _, r := range s {
			column++
			if column%width == 0 {
				out.WriteString(lineBreak)
			}
			out.WriteRune(r)
		}
		return out.String()
	})
	if secret, ok := strings.CutPrefix(e.secret, lineBreak); ok {
		e.before, e.secret = e.before+lineBreak, secret
	}
	return e
}

func (e echo) escape(t *rapid.T, maxLayers int) echo {
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(escapes))), 0, maxLayers).Draw(t, "escapes") {
		e = e.apply(escapes[name])
	}
	return e
}

// drawEcho puts a secret, with no label, through a stack of encodings.
func drawEcho(t *rapid.T, secret string, changeCase bool) echo {
	e := echo{rapid.SampledFrom([]string{"", "no: ", `{"q":"`, "GET /x?y="}).Draw(t, "before"), secret,
		rapid.SampledFrom([]string{"", " failed", `"}`, "&z=1"}).Draw(t, "after")}
	e = e.escape(t, 3)
	if changeCase && rapid.Bool().Draw(t, "upper case") {
		e = e.apply(strings.ToUpper)
	}
	switch rapid.SampledFrom([]string{"", "base64", "base64url", "hex", "decimal"}).Draw(t, "binary") {
	case "base64":
		e = e.toBinary(base64.StdEncoding.EncodeToString, 6)
	case "base64url":
		e = e.toBinary(base64.RawURLEncoding.EncodeToString, 6)
	case "hex":
		e = e.toBinary(hex.EncodeToString, 4)
	case "decimal":
		e = e.toDecimal(rapid.SampledFrom([]string{" ", ", "}).Draw(t, "separator"), rapid.Bool().Draw(t, "signed"))
	}
	if rapid.Bool().Draw(t, "wrapped") {
		e = e.wrap(rapid.IntRange(5, 76).Draw(t, "width"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line break"))
	}
	return e.escape(t, 1)
}

// drawSecret returns ten or more significant characters, mixed with ignored ones. Its first
// and last are significant, so that all of it must be hidden.
func drawSecret(t *rapid.T) string {
	const counts = `[a-zA-Z0-9&<>%=;#?!é密😀]`
	return rapid.OneOf(
		rapid.StringMatching(`[0-9a-f]{32}`),
		rapid.StringMatching(`([A-Za-z0-9][+/]?){20,40}[A-Za-z0-9]=`),
		rapid.StringMatching(`[g-z](`+counts+`[ +"'/_-]?){10,20}[g-z]`),
		rapid.StringMatching(`[g-z]{5}(\\|\\n|%41|&amp;|\\u0041|%2)[g-z]{6}`),
	).Draw(t, "secret")
}

const pageStart, pageEnd = "<h1>Server Error</h1> <pre>", "</pre> at Shop.login(Shop.java:42)"

// wantHidden checks that the page around an echo is kept, and that the echo keeps only
// what stood before and after the secret.
func wantHidden(t *rapid.T, e echo, got string) {
	rest, hasStart := strings.CutPrefix(got, pageStart)
	rest, hasEnd := strings.CutSuffix(rest, pageEnd)
	if !hasStart || !hasEnd {
		t.Fatalf("the page is damaged: %q", got)
	}
	const slack = 2 // for the digits of base64 that are shared with a neighbour
	first, last := strings.Index(rest, Placeholder), strings.LastIndex(rest, Placeholder)
	if first < 0 || len(strings.ReplaceAll(rest, Placeholder, "")) > len(e.before)+len(e.after)+slack ||
		first > len(e.before)+slack || len(rest)-last-len(Placeholder) > len(e.after)+slack {
		t.Fatalf("%q is not hidden in %q", e.secret, got)
	}
}

func page(e echo) string { return pageStart + e.String() + pageEnd }

// drawPart returns the secret, or what is left after a cut at either end.
func drawPart(t *rapid.T, secret string) string {
	runes := []rune(secret)
	start := rapid.IntRange(0, len(runes)).Draw(t, "start")
	part := strings.Trim(string(runes[start:rapid.IntRange(start, len(runes)).Draw(t, "end")]), ignoredChars)
	if len(new(secretFolder).fold(part)) < minPartLen || strings.ContainsAny(secret, escapeStarts) {
		return secret
	}
	return part
}

func TestASecretOfTheRequestIsHiddenInAnyEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := drawSecret(t)
		e := drawEcho(t, drawPart(t, secret), true)
		wantHidden(t, e, Hide(page(e), secret))
	})
}

func TestAnyUsersPasswordIsHiddenInAnyEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := drawSecret(t)
		e := drawEcho(t, drawPart(t, secret), true)
		known := Known{Passwords: slices.Values([]string{"toor", secret})}
		wantHidden(t, e, HideAll([]Text{{Value: page(e), ID: true}}, known)[0])
	})
}

func TestAnyUsersTokenIsHiddenInAnyEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := rapid.StringMatching(`[A-Za-z0-9+/=.:_-]{8,60}`).Draw(t, "token")
		e := drawEcho(t, token, false)
		wantHidden(t, e, HideAll([]Text{{Value: page(e), ID: true}}, knownTokens(token))[0])
	})
}

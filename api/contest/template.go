package contest

import "regexp"

// template is an endpoint's path or body, split at its variables so that filling it in is cheap.
type template []templatePart

// templatePart is fixed text, and the variable that follows it, if any.
type templatePart struct{ text, variable string }

var variablePattern = regexp.MustCompile(`\$[a-z]+`)

func parseTemplate(text string) (t template) {
	done := 0
	for _, at := range variablePattern.FindAllStringIndex(text, -1) {
		t = append(t, templatePart{text[done:at[0]], text[at[0]:at[1]]})
		done = at[1]
	}
	return append(t, templatePart{text: text[done:]})
}

// Only the bytes that need it are escaped, since some servers read ids and tokens with no unescaping.
var pathSafe, querySafe = safeBytes("+&"), safeBytes("/?")

func safeBytes(also string) (safe [256]bool) {
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~!$'()*,=:@" + also) {
		safe[c] = true
	}
	return safe
}

// appendEscaped percent-encodes the bytes of text that are not safe.
func appendEscaped[T string | []byte](to []byte, text T, safe *[256]bool) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; safe[c] {
			to = append(to, c)
		} else {
			to = append(to, '%', hex[c>>4], hex[c&15])
		}
	}
	return to
}

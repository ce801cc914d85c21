package apifile

import (
	"strconv"
	"strings"
	"unicode"
)

// suggest says what to write in place of a word that is not one of the choices.
func suggest(word string, choices []string) string {
	if best := closest(word, choices); best != "" {
		return "did you mean " + strconv.Quote(best) + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}

// closest returns the choice that the word is most likely a misspelling of, or "".
func closest(word string, choices []string) (best string) {
	const maxLength = 64
	limit := 1 + len(word)/4
	for _, choice := range choices {
		if len(word) > maxLength || len(choice) > maxLength {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(choice)); d <= limit {
			best = choice
			limit = d - 1
		}
	}
	return best
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}

// printable replaces the characters that could control a terminal. It keeps line feeds and tabs.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r == '\n' || r == '\t' || unicode.IsGraphic(r):
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

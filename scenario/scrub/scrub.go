// Package scrub keeps passwords and tokens out of the history. Any text from a server is recorded
// through Quote or QuoteID, and History cleans all such text once the run is over.
package scrub

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/redact"
)

// maxLength is how many characters of a server's text the history keeps.
const maxLength = 400

// Until the run ends, a server's text stands between marks. It can then be joined to the judge's own
// text, or sent by a worker, and still be scrubbed alone. The marks are Unicode noncharacters.
const (
	textMark = "\ufdd0" // starts any text
	idMark   = "\ufdd1" // starts the id of a reservation
	endMark  = "\ufdd2"
)

var (
	quoted       = regexp.MustCompile("[" + textMark + idMark + "][^" + endMark + "]*" + endMark + "?")
	withoutMarks = strings.NewReplacer(textMark, "\ufffd", idMark, "\ufffd", endMark, "\ufffd")
)

// Quote marks text as a server's.
func Quote(text string) string { return textMark + withoutMarks.Replace(text) + endMark }

// QuoteID is Quote for an id, which is kept even though it looks random.
func QuoteID(id string) string { return idMark + withoutMarks.Replace(id) + endMark }

// replaceQuotes replaces each quoted part of text, marks included.
func replaceQuotes(text string, replace func(mark, words string) string) string {
	return quoted.ReplaceAllStringFunc(text, func(part string) string {
		return replace(part[:len(textMark)], strings.TrimSuffix(part[len(textMark):], endMark))
	})
}

// quotingFields returns the fields of a history that may hold quoted text.
func quotingFields(h *history.History) (fields []*string) {
	for i := range h.Samples {
		fields = append(fields, &h.Samples[i].Text)
	}
	for i := range h.Checks {
		c := &h.Checks[i]
		fields = append(fields, &c.Request, &c.Actual, &c.Detail)
	}
	for _, a := range h.Audits {
		for i := range a.Unread {
			fields = append(fields, &a.Unread[i].Text)
		}
	}
	if h.Shop != nil {
		for i := range h.Shop.Unmatched {
			fields = append(fields, &h.Shop.Unmatched[i].Example)
		}
	}
	for _, remarks := range [][]string{h.Notes, h.Doubts} {
		for i := range remarks {
			fields = append(fields, &remarks[i])
		}
	}
	return fields
}

// Passwords returns the users' passwords.
func Passwords(users []dataset.User) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, u := range users {
			if !yield(u.Password) {
				return
			}
		}
	}
}

// History removes the secrets and every user's token from the quoted text and the logs in a history. Then
// it shortens them and takes out the marks. hashID must be the hash that the tokens were recorded with.
func History(h *history.History, secrets iter.Seq[string], hashID func([]byte) uint64) {
	fields := quotingFields(h)
	var texts []redact.Text
	for _, field := range fields {
		replaceQuotes(*field, func(mark, words string) string {
			texts = append(texts, redact.Text{Value: words, ID: mark == idMark})
			return ""
		})
	}
	var logs []*[]string
	for i := range h.Processes {
		if lines := &h.Processes[i].LastLines; len(*lines) > 0 {
			logs = append(logs, lines)
			texts = append(texts, redact.Text{Value: strings.Join(*lines, "\n")})
		}
	}
	if len(texts) == 0 {
		return
	}

	clean := redact.HideAll(texts, knownSecrets(h, secrets, hashID))
	next := func() (text string) {
		text, clean = clean[0], clean[1:]
		return text
	}
	for _, field := range fields {
		*field = replaceQuotes(*field, func(_, _ string) string { return shorten(next()) })
	}
	for _, lines := range logs {
		*lines = nil
		for line := range strings.SplitSeq(next(), "\n") {
			*lines = append(*lines, shorten(line))
		}
	}
}

func knownSecrets(h *history.History, secrets iter.Seq[string], hashID func([]byte) uint64) redact.Known {
	var hashes []uint64
	lengths := map[int]bool{}
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Kind == history.Login && op.ID != 0 {
			hashes = append(hashes, op.ID)
			lengths[int(op.Token().Length)] = true
		}
	}
	slices.Sort(hashes)
	return redact.Known{
		Passwords: secrets,
		IsToken: func(text []byte) bool {
			_, found := slices.BinarySearch(hashes, hashID(text))
			return found
		},
		TokenLengths: slices.Collect(maps.Keys(lengths)),
	}
}

// shorten cuts text to maxLength characters, and makes it valid UTF-8.
func shorten(text string) string {
	runes := []rune(text)
	if len(runes) > maxLength {
		return string(runes[:maxLength]) + "…"
	}
	return string(runes)
}

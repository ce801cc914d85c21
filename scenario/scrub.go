package scenario

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"flashjudge/internal/dataset"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

const (
	// shortestSecret is the least length worth searching for. Shorter ones are found by their labels.
	shortestSecret = 4
	// textLimit is how many characters of a server's words the history keeps.
	textLimit = 400
	hidden    = "<secret>"
)

var labelledSecret = regexp.MustCompile(`(?i)((?:access[_-]token|password)\\?"?\s*[:=]\s*\\?"?)[^\s"&,}\\]+`)

// scrubber removes every password and token from text. A server may echo them anywhere, or build
// its ids from them.
type scrubber struct {
	stage     *Stage
	tokens    map[uint64]bool
	passwords map[string]bool
	lengths   []int // of all those, longest first
}

func newScrubber(s *Stage, h *history.History, users []dataset.User) *scrubber {
	c := &scrubber{stage: s, tokens: map[uint64]bool{}, passwords: make(map[string]bool, len(users))}
	lengths := map[int]bool{}
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Step == wire.Login && op.ID != 0 {
			c.tokens[op.ID], lengths[int(op.Args[0])] = true, true
		}
	}
	var e jx.Encoder
	for _, u := range users {
		e.Reset()
		e.Str(u.Password)
		// The second is how a login's body spells it.
		for _, password := range []string{u.Password, string(e.Bytes()[1 : len(e.Bytes())-1])} {
			c.passwords[password], lengths[len(password)] = true, true
		}
	}
	maps.DeleteFunc(lengths, func(n int, _ bool) bool { return n < shortestSecret })
	c.lengths = slices.Sorted(maps.Keys(lengths))
	slices.Reverse(c.lengths)
	return c
}

func (c *scrubber) clean(text string) string {
	var out strings.Builder
	raw := []byte(text)
	for len(raw) > 0 && out.Len() < 4*textLimit {
		i := slices.IndexFunc(c.lengths, func(n int) bool {
			return n <= len(raw) && (c.passwords[string(raw[:n])] || c.tokens[c.stage.hash(raw[:n])])
		})
		if i < 0 {
			out.WriteByte(raw[0])
			raw = raw[1:]
		} else {
			out.WriteString(hidden)
			raw = raw[c.lengths[i]:]
		}
	}
	runes := []rune(strings.TrimSpace(labelledSecret.ReplaceAllString(out.String(), "${1}"+hidden)))
	if len(runes) > textLimit || len(raw) > 0 {
		return string(runes[:min(len(runes), textLimit)]) + "…"
	}
	return string(runes)
}

// scrub cleans every text in the history that a server had a hand in.
func (s *Stage) scrub(h *history.History, users []dataset.User) {
	var texts []*string
	for i := range h.Samples {
		texts = append(texts, &h.Samples[i].Text)
	}
	for i := range h.Checks {
		if c := &h.Checks[i]; c.Status == history.Failed || c.Status == history.Unanswered {
			texts = append(texts, &c.Request, &c.Actual, &c.Detail)
		}
	}
	for _, a := range h.Audits {
		for i := range a.Unread {
			texts = append(texts, &a.Unread[i].Text)
		}
	}
	for _, p := range h.Processes {
		for i := range p.LastLines {
			texts = append(texts, &p.LastLines[i])
		}
	}
	if len(texts) == 0 {
		return
	}
	c := newScrubber(s, h, users)
	for _, text := range texts {
		*text = c.clean(*text)
	}
}

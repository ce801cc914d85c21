package apifile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/redact"
)

var (
	// A key with a digit may be an id, and a value that is not a short number or a word may be anything.
	plainKey   = regexp.MustCompile(`^[A-Za-z_-]{1,24}$`)
	plainValue = regexp.MustCompile(`^(-?\d{1,6}|[A-Za-z_.]{1,40})$`)
	codeKey    = regexp.MustCompile(`(?i)^(\w*code|status|state|error|errno|success|ok|type|reason|result)$`)
)

// shape describes a reply so that those of one kind get the same text, as in "200 {code: 4003, msg}".
// It has the top-level keys, and the values that look like a code or that the step's outcomes test.
func (s *Session) shape(st *step, r *reading) string {
	const maxKeys = 8
	status := strconv.Itoa(r.reply.Status)
	body := strings.TrimSpace(r.body)
	switch {
	case body == "":
		return status + " with no body"
	case body[0] == '<':
		return status + " with HTML or XML"
	case !isJSON(body):
		return status + " with text"
	case body[0] == '[':
		return status + " with a JSON array"
	case body[0] != '{':
		return status + " with a JSON value"
	}
	var entries []string
	gjson.Parse(body).ForEach(func(key, content gjson.Result) bool {
		if plainKey.MatchString(key.Str) {
			entries = append(entries, key.Str+s.shapeOfValue(content.String(), codeKey.MatchString(key.Str)))
		}
		return len(entries) < maxKeys
	})
	slices.Sort(entries)
	for _, m := range st.matches {
		for _, t := range m.tests {
			if t.source.kind != jsonSource || t.source.name == t.source.firstKey || t.conditions[0].operator != equals || !t.conditions[0].operand.isConstant() {
				continue
			}
			if code := s.shapeOfValue(s.find(t.source, r).text, true); code != "" && !slices.Contains(entries, t.source.text+code) {
				entries = append(entries, t.source.text+code)
			}
		}
	}
	return status + " {" + strings.Join(entries, ", ") + "}"
}

// numberedWord matches a word that has a digit, as ids, times and amounts do.
var numberedWord = regexp.MustCompile(`-?[\w.:-]*\d[\w.:-]*`)

// Wording returns a text that two successes of a step share, and that a refusal which its `ok` matches
// by mistake most likely does not. It is the reply's shape, and unless the reply gave an order's id
// or a login's capture, also its words. It must come after Result. It may hold secrets.
func (s *Session) Wording(call *api.Call, reply *engine.Reply) string {
	const maxLength = 4 << 10
	st := s.driver.steps[call.Step]
	r := newReading(reply, st.host)
	if slices.ContainsFunc(st.captures, func(c capture) bool { return c.name == "order" || st.kind == history.Login }) {
		return s.shape(st, &r)
	}
	words := string(reply.Location) + " " + r.body[:min(len(r.body), maxLength)]
	return s.shape(st, &r) + numberedWord.ReplaceAllStringFunc(words, func(word string) string {
		if word == "0" || word == "-1" { // these often mean that nothing was done
			return word
		}
		return "#"
	})
}

// RequireWording takes the Wording of a confirmed success of pay or cancel. If the step's `ok` tests
// only the status, it may also match a refusal, so from then on a reply with another wording is unknown.
func (d *Driver) RequireWording(step history.Step, wording string) {
	if !slices.ContainsFunc(d.steps[step].matches, func(m match) bool { return m.reason == 0 && len(m.tests) == 0 }) {
		return
	}
	d.update(func(state *shared) {
		wordings := map[history.Step]string{step: wording}
		maps.Copy(wordings, state.wordings)
		state.wordings = wordings
	})
}

func (s *Session) shapeOfValue(text string, isCode bool) string {
	// A short number that equals a secret does so by chance, and hiding it would make shapes differ by user.
	const minSecretNumber = 6
	switch {
	case !isCode || !plainValue.MatchString(text):
		return ""
	case isInteger(text) && len(text) < minSecretNumber:
		return ": " + text
	}
	return ": " + redact.Hide(text, s.Secrets()...)
}

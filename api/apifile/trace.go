package apifile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/internal/redact"
)

// Trace tells people what happened in one exchange. Its texts have no character that could control a terminal.
type Trace struct {
	Step string
	Line int
	// User is the buyer's number, or empty for a request of the judge's own.
	User string
	// Request is the method, URL, headers and body, or the query or command. Reply is the status,
	// headers and body, or why no reply came. Long bodies are shortened.
	Request, Reply string

	// Outcome is the key whose match held, such as "sold_out". It is empty if none did, or if the
	// reply is a redirect to follow. IsDefault says that the file does not write that match.
	Outcome     string
	OutcomeLine int
	IsDefault   bool
	Captures    []TracedCapture

	// Miss says why the match that came nearest did not hold, if none did.
	Miss     string
	MissLine int
}

// TracedCapture is what one capture found. If any found nothing, the reply is unknown.
type TracedCapture struct {
	Name, Source, Value string
	Line                int
	Found               bool
}

// Trace describes the session's last exchange. It must come after Result, if there was a reply to give
// to that, and before the next request. Secrets are hidden unless reveal is set.
func (s *Session) Trace(call *api.Call, reply *engine.Reply, result api.Result, reveal bool) *Trace {
	t := s.trace(s.driver.steps[call.Step], reply, result.Follow, reveal)
	t.User = string(s.own[numberVar].Text)
	return t
}

func (s *Session) trace(st *step, reply *engine.Reply, follows, reveal bool) *Trace {
	t := &Trace{Step: st.name, Line: st.line}
	secrets := s.traceSecrets()
	var got string // the value that Miss is about
	if reply.Failure == 0 && !follows {
		r := newReading(reply, st.host)
		m := s.firstMatch(st, &r)
		if m == nil {
			t.Miss, got, t.MissLine = s.nearestMiss(st, &r)
		} else {
			t.Outcome, t.OutcomeLine, t.IsDefault = m.outcome, m.line, m.isDefault
		}
		for _, c := range st.captures {
			f := s.find(c.source, &r)
			isPublic := c.name == "order" || c.name == "seat" || c.to.scope == itemScope && !secretName.MatchString(c.name)
			if !isPublic && len(f.text) >= minTracedSecret {
				secrets = append(secrets, f.text) // even if it was not stored
			}
			if m != nil && st.capturesOn(m) {
				t.Captures = append(t.Captures, TracedCapture{c.name, c.source.text, strings.Clone(f.text), c.line, f.canBeCaptured()})
			}
		}
	}
	show := func(text string) string { return shorten(text, nil) }
	showReply := show
	if !reveal {
		show = func(text string) string {
			return shorten(text, func(text string) string { return redact.Hide(text, secrets...) })
		}
		showReply = func(text string) string { return hideInReply(text, secrets) }
	}
	for i := range t.Captures {
		t.Captures[i].Value = show(t.Captures[i].Value)
	}
	if got != "" {
		t.Miss += strconv.Quote(showReply(got))
	}
	t.Request = s.describeRequest(st, show)
	t.Reply = describeReply(st, reply, showReply)
	return t
}

// minTracedSecret is the length below which a capture or a cookie is shown. Hiding every 7 because a
// cart has that id would make a trace unreadable.
const minTracedSecret = 4

func (s *Session) traceSecrets() []string {
	own := slices.DeleteFunc(append(s.learnedSecrets(), s.userSecrets()...), func(text string) bool { return len(text) < minTracedSecret })
	return slices.Concat(s.sharedSecrets(), s.userSecrets(), s.driver.rememberSecrets(own))
}

// hideInReply also hides what only looks like a secret, as a reply may have a token that no step captures.
func hideInReply(text string, secrets []string) string {
	return shorten(text, func(text string) string {
		return redact.HideAll([]redact.Text{{Value: redact.Hide(text, secrets...)}}, redact.Known{})[0]
	})
}

// shorten returns the printable start of a text. hide may be nil. It gets much more than is kept, so
// that it finds a secret whole.
func shorten(text string, hide func(string) string) string {
	const maxShown, maxSearched = 2 << 10, 16 << 10
	start := text[:min(len(text), maxSearched)]
	if hide != nil {
		start = hide(start)
	}
	if len(start) > maxShown || len(text) > maxSearched {
		start = strings.ToValidUTF8(start[:min(len(start), maxShown)], "") + fmt.Sprintf("… (%d bytes in all)", len(text))
	}
	return strings.Clone(printable(start))
}

func (s *Session) describeRequest(st *step, show func(string) string) string {
	switch {
	case st.query != nil:
		var text strings.Builder
		for _, statement := range s.bind(st.query) {
			text.WriteString(strings.TrimSpace(statement.SQL) + "\n")
			if len(statement.Args) > 0 {
				fmt.Fprintln(&text, append([]any{"with"}, statement.Args...)...)
			}
		}
		return show(strings.TrimSpace(text.String()))
	case st.command != nil:
		return show(strings.TrimSpace(st.command.script))
	}
	r := s.request
	address := string(r.Path)
	if r.Host > 0 {
		address = s.driver.hosts[r.Host-1].url + address
	}
	return strings.TrimSpace(r.Method + " " + show(address) + "\n" + show(string(r.Header)) + "\n" + show(string(r.Body)))
}

func describeReply(st *step, reply *engine.Reply, show func(string) string) string {
	switch {
	case reply.Failure != 0:
		return "no reply: " + show(reply.Err.Error())
	case st.method == "":
		return strings.TrimSpace(show(view(reply.Body)))
	}
	var header strings.Builder
	for line := range strings.Lines(view(reply.Header)) {
		header.WriteString(strings.Replace(line, ":", ": ", 1))
	}
	return strings.TrimSpace(strconv.Itoa(reply.Status) + "\n" + show(header.String()) + "\n" + show(view(reply.Body)))
}

// nearestMiss explains the match that has the fewest entries which fail, and of those the most that
// hold. Of equals it takes the last, so `ok` wins. got is the reply's value, which completes the text.
func (s *Session) nearestMiss(st *step, r *reading) (text, got string, line int) {
	const perFailure = 1 << 16
	best := 0
	for _, m := range st.matches {
		if m.isDefault && m.reason != 0 {
			continue
		}
		var problem, value string
		score := 0
		for _, t := range slices.Backward(m.tests) {
			if s.passes(&t, r) {
				score++
				continue
			}
			score -= perFailure
			problem, value = t.explain(s.find(t.source, r))
		}
		if !m.allowsStatus(r.reply.Status) {
			score -= perFailure
			problem, value = fmt.Sprintf("the status to be %s, and it is %d", m.statusText(), r.reply.Status), ""
		} else if len(m.statuses) > 0 {
			score++
		}
		if problem != "" && (text == "" || score >= best) {
			best = score
			text, got, line = printable(m.outcome+" needs "+problem), value, m.line
		}
	}
	return text, got, line
}

func (t *test) explain(f found) (problem, value string) {
	var wanted []string
	for _, c := range t.conditions {
		wanted = append(wanted, c.shown)
	}
	problem = t.source.text + " to be " + strings.Join(wanted, " or ")
	switch {
	case t.source.kind == bodySource:
		return problem + ", and it is not", ""
	case !f.exists:
		return problem + ", and the reply has none", ""
	case f.text == "":
		return problem + ", and it is empty", ""
	}
	return problem + ", and it is ", f.text
}

func (m *match) statusText() string {
	var texts []string
	for _, r := range m.statuses {
		if r.low == r.high {
			texts = append(texts, strconv.Itoa(r.low))
		} else {
			texts = append(texts, strconv.Itoa(r.low/100)+"xx")
		}
	}
	return strings.Join(texts, " or ")
}

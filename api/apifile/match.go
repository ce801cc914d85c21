package apifile

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flashjudge/history"
)

// outcomes are in the order that they are tried.
var outcomes = []struct {
	key    string
	reason history.Reason
}{
	{"sold_out", history.SoldOut}, {"over_limit", history.OverLimit}, {"busy", history.Busy},
	{"rejected", history.Rejected}, {"pending", history.Pending}, {"ok", 0},
}

func outcomeKeys() (keys []string) {
	for _, o := range outcomes {
		keys = append(keys, o.key)
	}
	return keys
}

// match is one way to recognise an outcome. All of it must hold.
type match struct {
	outcome   string
	reason    history.Reason
	line      int
	isDefault bool
	statuses  []statusRange // any status, if there are none
	tests     []test
}

type statusRange struct{ low, high int }

// test holds if its source's value meets one of the conditions.
type test struct {
	source     *source
	conditions []condition
}

type operator uint8

const (
	equals operator = iota
	contains
	exists
	isMissing
)

type condition struct {
	operator operator
	operand  template
	shown    string
}

var statusPattern = regexp.MustCompile(`^[1-5](\d\d|xx)$`)

func (c *compiler) compileOutcomes(s *step, n *node, rules stepRules) {
	if rules.needsOK && n.get("ok") == nil && n.get("pending") == nil {
		c.fail(n, "the last step of %s needs `ok` or `pending`, as many shops refuse with a 2xx; add one such as `ok: {status: 200, $.code: 0}`", rules.section)
	}
	for _, o := range outcomes {
		m := match{outcome: o.key, reason: o.reason, line: n.Line}
		given := n.get(o.key)
		if given != nil && len(given.list()) == 0 {
			c.fail(given, "%s has no match; give one such as {status: 200}, or remove it", o.key)
		}
		for _, alternative := range given.list() {
			s.matches = append(s.matches, c.compileMatch(m, alternative))
		}
		m.isDefault = true
		switch {
		case o.reason == history.Busy:
			m.statuses = []statusRange{{http.StatusTooManyRequests, http.StatusTooManyRequests}}
			s.matches = append(s.matches, m)
		case o.reason == 0 && given == nil && !rules.needsOK:
			m.statuses = []statusRange{{200, 299}}
			s.matches = append(s.matches, m)
		}
	}
}

func (c *compiler) compileMatch(m match, n *node) match {
	m.line = n.Line
	if len(n.Keys) == 0 {
		c.fail(n, "%s must be a map such as {status: 200, $.code: 0}, or a list of such maps", m.outcome)
	}
	for i, key := range n.Keys {
		wanted := n.Values[i].list()
		if len(wanted) == 0 {
			c.fail(key, "%s has an empty list, which nothing matches", key.Text)
		}
		t := test{source: &source{kind: bodySource, text: "body"}}
		switch best := closest(key.Text, []string{"status", "body"}); {
		case key.Text == "status":
			m.statuses = c.compileStatuses(wanted)
			continue
		case key.Text == "body":
		case best != "" && !strings.HasPrefix(key.Text, "$"):
			c.fail(key, "unknown key %q in a match; did you mean %q?", key.Text, best)
		default:
			t.source = c.compileSource(key)
		}
		for _, w := range wanted {
			t.conditions = append(t.conditions, c.compileCondition(w, t.source))
		}
		m.tests = append(m.tests, t)
	}
	return m
}

func (c *compiler) compileStatuses(nodes []*node) (statuses []statusRange) {
	for _, n := range nodes {
		text := strings.ToLower(c.setting(n, "status"))
		if !statusPattern.MatchString(text) {
			c.fail(n, "status must be a number such as 200, a class such as 2xx, or a list of them")
		}
		low, _ := strconv.Atoi(strings.ReplaceAll(text, "x", "0")) // the pattern has checked it
		high, _ := strconv.Atoi(strings.ReplaceAll(text, "x", "9"))
		statuses = append(statuses, statusRange{low, high})
	}
	return statuses
}

func (c *compiler) compileCondition(n *node, of *source) condition {
	op := equals
	if of.kind == bodySource {
		op = contains
	}
	if n.Kind == mapNode {
		c.checkKeys(n, "a condition", "exists", "contains")
		switch {
		case len(n.Keys) != 1:
			c.fail(n, "a condition is either {exists: true} or {contains: TEXT}")
		case n.get("contains") != nil:
			op = contains
			n = n.get("contains")
		case c.boolean(n, "exists", true):
			return condition{operator: exists, shown: "present"}
		default:
			return condition{operator: isMissing, shown: "missing"}
		}
	}
	if n.Kind == nullNode && op == equals {
		return condition{operator: isMissing, shown: "missing"}
	}
	result := condition{operator: op, operand: c.compileText(n, "a value to match"), shown: strconv.Quote(n.Text)}
	if op == contains {
		result.shown = "text with " + result.shown
		if len(result.operand) == 0 {
			c.fail(n, "every reply contains an empty text; give the text to look for")
		}
	}
	return result
}

// successStatus returns the status of every `ok` reply, or zero if there may be several.
func (s *step) successStatus() (status int) {
	for _, m := range s.matches {
		if m.reason != 0 {
			continue
		}
		if len(m.statuses) != 1 || m.statuses[0].low != m.statuses[0].high || status != 0 && status != m.statuses[0].low {
			return 0
		}
		status = m.statuses[0].low
	}
	return status
}

func (m *match) allowsStatus(status int) bool {
	for _, r := range m.statuses {
		if r.low <= status && status <= r.high {
			return true
		}
	}
	return len(m.statuses) == 0
}

// firstMatch returns nil if the reply matches nothing.
func (s *Session) firstMatch(st *step, r *reading) *match {
	for i := range st.matches {
		m := &st.matches[i]
		if !m.allowsStatus(r.reply.Status) {
			continue
		}
		if m.reason == history.Busy && m.isDefault && s.redirects > 0 {
			return nil // only the later request was turned away; the first may have taken effect
		}
		if s.passesAll(m.tests, r) {
			return m
		}
	}
	return nil
}

func (s *Session) passesAll(tests []test, r *reading) bool {
	for i := range tests {
		if !s.passes(&tests[i], r) {
			return false
		}
	}
	return true
}

func (s *Session) passes(t *test, r *reading) bool {
	got := s.find(t.source, r)
	return slices.ContainsFunc(t.conditions, func(c condition) bool {
		switch {
		case c.operator == isMissing:
			return !got.exists
		case c.operator == exists || !got.exists:
			return got.exists
		}
		s.scratch, _ = s.render(s.scratch[:0], c.operand)
		if c.operator == contains {
			return strings.Contains(got.text, view(s.scratch))
		}
		return got.text == view(s.scratch) || got.isJSON && trimFraction(got.text) == trimFraction(view(s.scratch))
	})
}

// trimFraction removes the zeros that end a decimal number, so that 1.0 equals 1. It does not go
// through a float, in which different 64-bit ids would be equal.
func trimFraction(number string) string {
	if !strings.Contains(number, ".") || strings.ContainsAny(number, "eE") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

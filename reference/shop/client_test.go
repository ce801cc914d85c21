package shop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// This file follows just enough of an API file to drive the modes without the judge.

type apiFile struct {
	Items               any
	Users, Headers      map[string]string
	Limit               int
	MaxCount            int `yaml:"max_count"`
	Replay              *bool
	Login, Buy, Admin   []step
	NewItem             []step `yaml:"new_item"`
	Poll, Orders, Stock *step
}

type match map[string]any

type step struct {
	Get, Post                           string
	Headers, Form, Capture              map[string]string
	JSON                                map[string]any
	Follow                              bool
	OK, Pending, Rejected, Busy         match
	SoldOut                             match `yaml:"sold_out"`
	OverLimit                           match `yaml:"over_limit"`
	Rows, Lines, Next, As, Value, Every string
	ID, User, Item, Count, Seat         string
	UserKey                             string `yaml:"user_key"`
}

type session struct {
	handler http.Handler
	headers map[string]string
	vars    map[string]string
}

func (s session) clone() session {
	s.vars = maps.Clone(s.vars)
	return s
}

var variable = regexp.MustCompile(`{{.+?}}`)

func (s session) fill(template string) string {
	return variable.ReplaceAllStringFunc(template, func(name string) string {
		return s.vars[strings.Trim(name, "{}")]
	})
}

func (s session) body(st *step) (contentType, text string) {
	if st.Form != nil {
		form := url.Values{}
		for name, value := range st.Form {
			form.Set(name, s.fill(value))
		}
		return "application/x-www-form-urlencoded", form.Encode()
	}
	data, _ := json.Marshal(st.JSON)
	numbers := strings.NewReplacer(`"{{count}}"`, "{{count}}", `"{{stock}}"`, "{{stock}}")
	return "application/json", s.fill(numbers.Replace(string(data)))
}

func (s session) send(st *step) *httptest.ResponseRecorder {
	method := http.MethodGet
	if st.Post != "" {
		method = http.MethodPost
	}
	contentType, body := s.body(st)
	r := httptest.NewRequest(method, s.fill(st.Get+st.Post), strings.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Cookie", s.vars["cookie"])
	for _, headers := range []map[string]string{s.headers, st.Headers} {
		for name, value := range headers {
			r.Header.Set(name, s.fill(value))
		}
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	if cookie, _, ok := strings.Cut(w.Header().Get("Set-Cookie"), ";"); ok {
		s.vars["cookie"] = cookie
	}
	if st.Follow && w.Code == http.StatusSeeOther {
		return s.send(&step{Get: w.Header().Get("Location")})
	}
	return w
}

// run sends steps until one is not ok, and returns the last outcome.
func (s session) run(steps ...step) string {
	for _, st := range steps {
		w := s.send(&st)
		if outcome := st.outcome(w); outcome != "ok" {
			return outcome
		}
		for name, source := range st.Capture {
			s.vars[name] = find(w.Body.String(), source)
			if s.vars[name] == "" {
				return "unknown"
			}
		}
	}
	return "ok"
}

func (st *step) outcome(w *httptest.ResponseRecorder) string {
	switch {
	case st.SoldOut.holds(w):
		return "sold_out"
	case st.OverLimit.holds(w):
		return "over_limit"
	case st.Busy.holds(w), w.Code == http.StatusTooManyRequests:
		return "busy"
	case st.Rejected.holds(w):
		return "rejected"
	case st.Pending.holds(w):
		return "pending"
	case st.OK.holds(w), st.OK == nil && w.Code == http.StatusOK:
		return "ok"
	}
	return "unknown"
}

func (m match) holds(w *httptest.ResponseRecorder) bool {
	for key, value := range m {
		var ok bool
		want := fmt.Sprint(value)
		switch {
		case key == "status":
			ok = strconv.Itoa(w.Code) == want
		case key == "body":
			ok = strings.Contains(w.Body.String(), want)
		case want == "map[exists:true]":
			ok = find(w.Body.String(), key) != ""
		default:
			ok = find(w.Body.String(), key) == want
		}
		if !ok {
			return false
		}
	}
	return m != nil
}

// find returns the text at a source, or "".
func find(body, source string) string {
	if pattern, ok := strings.CutPrefix(source, "regex "); ok {
		if groups := regexp.MustCompile(pattern).FindStringSubmatch(body); groups != nil {
			return groups[1]
		}
		return ""
	}
	if source == "" {
		return ""
	}
	for _, key := range strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune("$.[]", r) }) {
		fields := map[string]json.RawMessage{}
		if json.Unmarshal([]byte(body), &fields) != nil {
			for i, element := range elements(body) {
				fields[strconv.Itoa(i)] = element
			}
		}
		body = string(fields[key])
	}
	return strings.Trim(body, `"`)
}

func elements(array string) (all []json.RawMessage) {
	_ = json.Unmarshal([]byte(array), &all) // anything else has no elements
	return all
}

type row struct {
	id, user, seat string
	count          int
}

// list reads every page of an item's orders.
func (s session) list(st *step) (rows []row) {
	s = s.clone()
	offset := 0
	for page := 1; ; page++ {
		s.vars["page"] = strconv.Itoa(page)
		s.vars["offset"] = strconv.Itoa(offset)
		body := s.send(st).Body.String()
		orders := elements(find(body, st.Rows))
		for _, order := range orders {
			rows = append(rows, s.rowsOf(st, order)...)
		}
		offset += len(orders)
		s.vars["cursor"] = find(body, st.Next)
		paged := strings.Contains(st.Get, "{{page}}") || strings.Contains(st.Get, "{{offset}}")
		if len(orders) == 0 || !paged && s.vars["cursor"] == "" {
			return rows
		}
	}
}

func (s session) rowsOf(st *step, order json.RawMessage) (rows []row) {
	lines := []json.RawMessage{order}
	if st.Lines != "" {
		lines = elements(find(string(order), st.Lines))
	}
	for _, line := range lines {
		if st.Item == "" || find(string(line), st.Item) == s.vars["item.id"] {
			count, _ := strconv.Atoi(cmp.Or(find(string(line), st.Count), "1"))
			text := string(order)
			rows = append(rows, row{find(text, st.ID), find(text, st.User), find(text, st.Seat), count})
		}
	}
	return rows
}

package apifile

import (
	"regexp"
	"slices"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

// This file has what a run needs to try credentials that are nearly right, or none.

var (
	passwordField = regexp.MustCompile(`(?i)^(passw(or)?d|pass|pwd?)$`)
	contactField  = regexp.MustCompile(`(?i)^(e-?mail|phone|mobile)$`)
)

// passwordIndex returns the index of the users' field that holds a password, or -1.
func (f *File) passwordIndex() int { return slices.IndexFunc(f.userNames, passwordField.MatchString) }

// PasswordStep returns the last step of login that sends the user's password.
func (f *File) PasswordStep() (step history.Step, ok bool) {
	password := variable{scope: userScope, index: f.passwordIndex()}
	for _, step := range slices.Backward(f.Login) {
		if slices.ContainsFunc(f.partsOf([]history.Step{step}), func(p part) bool {
			return p.variable.scope == password.scope && p.variable.index == password.index
		}) {
			return step, true
		}
	}
	return 0, false
}

// Password returns the user's password. The file must have a PasswordStep.
func (s *Session) Password() string { return string(s.user[s.driver.passwordIndex()].Text) }

// SetPassword replaces the user's password in this session. The file must have a PasswordStep.
func (s *Session) SetPassword(password string) { s.user[s.driver.passwordIndex()].set(password, false) }

// SetToken replaces the capture named token, which the session must have.
func (s *Session) SetToken(token string) {
	s.lookup(variable{scope: purchaseScope, index: s.driver.token}).set(token, false)
}

// Identity returns what other people may know of the user: the names, ids and addresses among its
// fields and the login's captures. The lists of two sessions have the same fields in the same order.
func (s *Session) Identity() (fields []string) {
	add := func(names []string, values []value) {
		for i, name := range names {
			if plainField.MatchString(name) || contactField.MatchString(name) {
				fields = append(fields, string(values[i].Text))
			}
		}
	}
	add(s.driver.userNames, s.user)
	add(s.driver.captureNames, s.login)
	return fields
}

// HasAdminsList reports whether the section orders is a request that is not sent as a buyer. A session can then
// send OrdersStep, as a NotAdmin probe.
func (f *File) HasAdminsList() bool {
	return f.Orders != nil && !f.Orders.AsBuyer && f.Orders.step.query == nil && f.Orders.step.command == nil
}

// writeListRequest asks for the list's first page, without the captures of admin.
func (s *Session) writeListRequest(node int, request *engine.Request) {
	o := s.driver.Orders
	stranger := s.clone()
	stranger.admin = make([]value, len(s.admin))
	stranger.own[pageVar].setNumber(int64(o.firstPage))
	stranger.own[offsetVar].setNumber(0)
	stranger.own[cursorVar].set("", false)
	stranger.write(o.step, node, false, request)
}

// listResult takes any reply but a 2xx for a refusal.
func listResult(status int) api.Result {
	if status/100 == 2 {
		return api.Result{}
	}
	return api.Result{Reason: history.Rejected}
}

package apifile

import (
	"slices"
	"strings"

	"flashjudge/history"
	"flashjudge/internal/redact"
)

// This file has what one buyer needs to try to cancel another's order.

// CancelNamesOrder reports whether the section cancel uses the {{order}} or {{seat}} of the purchase.
func (f *File) CancelNamesOrder() bool {
	for _, number := range f.Cancel {
		if slices.ContainsFunc(f.steps[number].captures, func(c capture) bool { return f.namesOrder(c.to) }) {
			return false
		}
	}
	return slices.ContainsFunc(f.partsOf(f.Cancel), func(p part) bool { return f.namesOrder(p.variable) })
}

func (f *File) namesOrder(v variable) bool {
	return v.scope == purchaseScope && (v.index == f.order || v.index == f.seat)
}

// CancelMayBeStaffs reports whether the section cancel sends something that may let it act for any
// buyer: a capture of admin, or a secret or a value from the environment that is not in every step.
func (f *File) CancelMayBeStaffs() bool {
	firstOfBuy := f.steps[f.Buy[0]]
	for _, number := range f.Cancel {
		s := f.steps[number]
		if hasSecret(s.shownURL+s.shownBody) || slices.ContainsFunc(s.headers, func(h header) bool {
			return hasSecret(h.shown) && !slices.ContainsFunc(firstOfBuy.headers, func(other header) bool { return other.shown == h.shown })
		}) {
			return true
		}
	}
	return slices.ContainsFunc(f.partsOf(f.Cancel), func(p part) bool { return p.variable.scope == adminScope })
}

// hasSecret takes a text as it is shown to people.
func hasSecret(shown string) bool {
	return strings.Contains(shown, "${") || strings.Contains(shown, redact.Placeholder)
}

// partsOf returns the parts of the steps' paths, bodies and headers.
func (f *File) partsOf(steps []history.Step) (parts []part) {
	for _, number := range steps {
		s := f.steps[number]
		parts = slices.Concat(parts, s.path, s.body)
		for _, h := range s.headers {
			parts = append(parts, h.line...)
		}
	}
	return parts
}

// IsAnotherBuyer reports whether the shop can tell from a cancellation that it is not from the owner
// of another session. The two must not have logged in to one account.
func (s *Session) IsAnotherBuyer(owner *Session) bool {
	d := s.driver
	sendsAccount := slices.ContainsFunc(d.Login, func(number history.Step) bool { return len(d.steps[number].body) > 0 })
	switch key := s.UserKey(); {
	case key != "" && key == owner.UserKey():
		return false
	case sendsAccount && s.valuesIn(d.Login, isOfUser) == owner.valuesIn(d.Login, isOfUser):
		return false
	}
	return s.credentials() != owner.credentials()
}

func isOfUser(v variable) bool {
	return v.scope == userScope || v.scope == ownScope && v.index == numberVar
}

// credentials returns the cookies, and the values in the section cancel that may say who the buyer is.
func (s *Session) credentials() string {
	d := s.driver
	text := s.valuesIn(d.Cancel, func(v variable) bool {
		isCapture := v.scope == loginScope || v.scope == purchaseScope
		return isOfUser(v) || isCapture && !d.namesOrder(v) && (s.login[v.index].IsSet || secretName.MatchString(d.captureNames[v.index]))
	})
	// If all buyers send one token and none logs in, their cookies may be only a load balancer's.
	isToken := func(h header) bool { return hasSecret(h.shown) && strings.EqualFold(h.name, "Authorization") }
	if len(d.Login) == 0 && slices.ContainsFunc(d.steps[d.Cancel[0]].headers, isToken) {
		return text
	}
	for _, c := range s.cookies {
		text += c.value
	}
	return text
}

func (s *Session) valuesIn(steps []history.Step, include func(variable) bool) string {
	var text strings.Builder
	for _, p := range s.driver.partsOf(steps) {
		if include(p.variable) {
			text.Write(s.lookup(p.variable).Text)
		}
	}
	return text.String()
}

// TakeOrderOf replaces the captures order and seat with those of another session.
func (s *Session) TakeOrderOf(owner *Session) {
	for _, index := range []int{s.driver.order, s.driver.seat} {
		if index >= 0 {
			s.purchase[index].set(string(owner.purchase[index].Text), owner.purchase[index].IsJSON)
		}
	}
}

package apifile

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"flashjudge/dataset"
	"flashjudge/internal/redact"
)

const secretLabel = `(?i:passw(?:or)?d|pass(?:phrase|code)?\b|pwd|secret|token|api[-_]?key|authorization|credentials?)`

var (
	// secretName matches the headers, and the fields of an item, that hold secrets.
	secretName = regexp.MustCompile(secretLabel + `|(?i:cookie|csrf|auth([^o]|$)|[-_]key$)`)
	// labelledValue finds a value that follows such a label in JSON, GraphQL, a query or a form.
	labelledValue = regexp.MustCompile(secretLabel + `(?:\\?"\s*:\s*(\d+)|(?:\\?")?\s*:\s*\\"([^"\\]+)|"?\s*:\s*"((?:[^"\\]|\\.)+)|=([^&\s"]+))`)
	// plainField matches the fields of a user that are not secrets.
	plainField = regexp.MustCompile(`(?i)^(u?id|login|(user|buyer|customer|login|nick|first|last|full)?[-_ ]?(id|name))$`)
)

func (c *compiler) addSecret(text string) {
	if text != "" {
		c.secrets = append(c.secrets, text)
	}
}

// hideLiteral takes a value that the file labels as a secret, and hides it unless it has a variable.
func (c *compiler) hideLiteral(text string) string {
	if strings.Contains(text, "{{") || strings.Contains(text, "${") {
		return text
	}
	c.addSecret(text)
	return redact.Placeholder
}

// hideLabelled hides the passwords and keys that are written out in a URL or a body.
func (c *compiler) hideLabelled(text string) string {
	return labelledValue.ReplaceAllStringFunc(text, func(match string) string {
		secret := strings.Join(labelledValue.FindStringSubmatch(match)[1:], "")
		return strings.TrimSuffix(match, secret) + c.hideLiteral(secret)
	})
}

func (c *compiler) hideInHeader(name, line string) string {
	if !secretName.MatchString(name) {
		return line
	}
	content := strings.TrimPrefix(line, name+": ")
	for _, scheme := range []string{"Bearer ", "Basic "} {
		content = strings.TrimPrefix(content, scheme)
	}
	return strings.TrimSuffix(line, content) + c.hideLiteral(content)
}

// Secrets returns the values that output must not show: those from the environment, passwords and
// keys that the file writes out, the captures of admin, and every user's fields other than plain
// names and ids. A value may come more than once.
func (d *Driver) Secrets() iter.Seq[string] {
	return func(yield func(string) bool) {
		s := d.newSession()
		secrets := s.sharedSecrets()
		var previous []string
		for user := range d.Users + 1 {
			if user > 0 {
				s.Reset(dataset.User{ID: int32(user)})
				previous, secrets = secrets, s.userSecrets()
			}
			for _, secret := range secrets {
				if !slices.Contains(previous, secret) && !yield(secret) {
					return
				}
			}
		}
	}
}

// Secrets returns what an exchange of this session may hold and output must not show: its cookies, its
// captures other than order and seat, its user's secret fields, and the secrets that all sessions share.
func (s *Session) Secrets() []string {
	return slices.Concat(s.sharedSecrets(), s.userSecrets(), s.learnedSecrets())
}

// loginSecret returns the longest of the login's captures and the cookies, which is most likely its token.
func (s *Session) loginSecret() (longest []byte) {
	for _, v := range s.login {
		if len(v.Text) > len(longest) {
			longest = v.Text
		}
	}
	for _, c := range s.cookies {
		if len(c.value) > len(longest) {
			s.scratch = append(s.scratch[:0], c.value...)
			longest = s.scratch
		}
	}
	return longest
}

// rememberSecrets adds a session's secrets to those of earlier traces, and returns them all. A list of
// orders or an error page may show another session's.
func (d *Driver) rememberSecrets(secrets []string) []string {
	const maxKept = 200
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, secret := range secrets {
		if len(d.tracedSecrets) < maxKept && !slices.Contains(d.tracedSecrets, secret) {
			d.tracedSecrets = append(d.tracedSecrets, secret)
		}
	}
	return slices.Concat(secrets, d.tracedSecrets)
}

// IsSecret reports whether a text, such as an item's id, holds a secret that all sessions share.
func (d *Driver) IsSecret(text string) bool {
	const minPart = 4 // a shorter secret is part of many texts by chance
	return slices.ContainsFunc(d.newSession().sharedSecrets(), func(secret string) bool {
		return len(secret) >= minPart && strings.Contains(text, secret)
	})
}

// Quote returns a value from a reply or a list, ready for a message: short, printable and without secrets.
func (s *Session) Quote(text string) string {
	const maxLength = 80
	return fmt.Sprintf("%.*q", maxLength, shorten(text, func(text string) string { return redact.Hide(text, s.traceSecrets()...) }))
}

func (s *Session) sharedSecrets() []string {
	return appendTexts(slices.Clone(s.driver.secrets), s.admin, func(int) bool { return true })
}

func (s *Session) userSecrets() []string {
	return appendTexts(nil, s.user, func(i int) bool { return s.driver.isSecretUserField[i] })
}

func (s *Session) learnedSecrets() (secrets []string) {
	isSecret := func(i int) bool { return i != s.driver.order && i != s.driver.seat }
	secrets = appendTexts(secrets, s.login, isSecret)
	secrets = appendTexts(secrets, s.purchase, isSecret)
	secrets = appendTexts(secrets, s.item, func(i int) bool { return secretName.MatchString(s.driver.itemNames[i]) })
	for _, c := range s.cookies {
		if c.value != "" {
			secrets = append(secrets, c.value)
		}
	}
	return secrets
}

func appendTexts(texts []string, values []value, include func(index int) bool) []string {
	for i, v := range values {
		if len(v.Text) > 0 && include(i) {
			texts = append(texts, string(v.Text))
		}
	}
	return texts
}

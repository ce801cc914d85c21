package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/redact"
	"flashjudge/internal/wire"
)

var passwordField = regexp.MustCompile(`"password":".*"`) // the last field of a login

// describeRequest returns the buyer's latest request, without its password or token.
func describeRequest(b *Buyer, op *history.Op) string {
	path, query, _ := strings.Cut(string(b.request.Path), "?")
	token := "a valid token"
	if op.Probe == history.ForgedToken || op.Probe == history.Unchecked {
		token = "a forged token"
	}
	switch {
	case query != "":
		token = " (" + token + " in the query)"
	case strings.Contains(string(b.request.Header), wire.TokenHeader):
		token = " (" + token + " in the header)"
	case op.Step != wire.Login:
		token = " (no token)"
	default:
		token = ""
	}
	endpoint := op.Step.Endpoint()
	if id := strings.TrimSuffix(strings.TrimPrefix(path, endpoint.Path), endpoint.Suffix); id != "" {
		path = endpoint.Path + b.quoteID(id) + endpoint.Suffix
	}
	request := b.request.Method + " " + b.stage.Settings.Targets[op.Node] + path
	return strings.TrimSpace(request+" "+describeBody(b, op)) + token
}

func describeBody(b *Buyer, op *history.Op) string {
	body := string(b.request.Body)
	switch {
	case op.Probe == history.BadBody && body == "":
		return "with an empty body"
	case op.Probe == history.BadBody || op.Probe == history.OddBody:
		return body
	case op.Step == wire.Login:
		return passwordField.ReplaceAllLiteralString(body, `"password":"`+redact.Placeholder+`"`)
	case op.Step == wire.Order:
		key, id, _ := strings.Cut(strings.TrimSuffix(body, `"}`), `:"`)
		return key + `:"` + b.quoteID(id) + `"}`
	}
	return body
}

// excerptLimit is well over textLimit, so that a secret is seen whole before a text is shortened.
const excerptLimit = 4 << 10

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*("\s*:|"|$)`)
	longWord   = regexp.MustCompile(`[^\s"{}\[\]:,]{13,}`)
)

// describeReply says what came back, with the server's own words quoted. Pass the result to twist.mask.
func describeReply(op *history.Op, r *engine.Reply, flaw error) string {
	switch {
	case op.Failure == history.Timeout:
		return fmt.Sprintf("no reply in %v", (r.End - r.Start).Round(1e7))
	case op.Failure == history.Reset && errors.Is(r.Err, io.EOF):
		return "the connection was closed with no reply"
	case op.Failure == history.Redirect:
		return fmt.Sprintf("%d redirect to %s, which is not followed", r.Status, quote(textMark, excerpt(r.Location)))
	case r.Fault != 0:
		return fmt.Sprintf("%s: %v", op.Failure, r.Err) // the engine's errors never quote a reply
	}
	body := excerpt(r.Body)
	if op.Step == wire.Login && r.Status/100 == 2 {
		body = maskValues(body)
	}
	reply := strconv.Itoa(r.Status)
	if body != "" {
		reply += " " + quote(textMark, body)
	}
	if flaw != nil {
		return fmt.Sprintf("%v, in: %s", flaw, reply)
	}
	return reply
}

func excerpt(text []byte) string {
	text = bytes.TrimSpace(text)
	return string(text[:min(len(text), excerptLimit)])
}

// maskValues leaves the shape of a login's reply. Any value in it may be a token that was not
// recognised as one, and that the scrubbing at the end of the run would therefore miss.
func maskValues(body string) string {
	return longWord.ReplaceAllString(jsonString.ReplaceAllStringFunc(body, func(s string) string {
		if s[len(s)-1] == ':' || s == `""` {
			return s
		}
		return `"…"`
	}), "…")
}

// mask hides the secrets of the request in the quoted parts of text. Only now is it known which they
// are, so only now can a small part of one be found.
func (t *twist) mask(text string) string {
	return replaceQuotes(text, func(mark, words string) string {
		return quote(mark, redact.Hide(words, t.sender.User.Password, string(t.sender.token), t.token))
	})
}

// quoteID quotes the id of a cart or hold, which the server may have built from the buyer's token.
func (b *Buyer) quoteID(id string) string {
	return quote(idMark, redact.Hide(excerpt([]byte(id)), b.User.Password, string(b.token)))
}

package scenario

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"flashjudge/internal/engine"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

func describeRequest(b *Buyer, op *history.Op) string {
	path, query, _ := strings.Cut(string(b.request.Path), "?")
	token := "a valid token"
	if op.Probe == history.BadToken {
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
	body := string(b.request.Body)
	if op.Probe == history.Malformed && body == "" {
		body = "with an empty body"
	}
	return strings.TrimSpace(b.request.Method+" "+b.stage.Settings.Targets[op.Node]+path+" "+body) + token
}

// excerptLimit is generous, since Run.Finish removes secrets before it shortens a text.
const excerptLimit = 4 << 10

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*("\s*:|"|$)`)
	longWord   = regexp.MustCompile(`[^\s"{}\[\]:,]{13,}`)
)

func describeReply(op *history.Op, r *engine.Reply, flaw error) string {
	switch op.Failure {
	case history.Timeout:
		return fmt.Sprintf("no reply in %v", (r.End - r.Start).Round(1e7))
	case history.Reset:
		if errors.Is(r.Err, io.EOF) {
			return "the connection was closed with no reply"
		}
	case history.BadHTTP:
		if op.Step == wire.Login {
			return "the reply is not valid HTTP" // the parser's error quotes it, token and all
		}
	case history.Redirect:
		return fmt.Sprintf("%d redirect to %s, which is not followed", r.Status, r.Location)
	}
	if r.Fault != 0 {
		return fmt.Sprintf("%s: %v", op.Failure, r.Err)
	}
	body := string(r.Body[:min(len(r.Body), excerptLimit)])
	if op.Step == wire.Login && r.Status/100 == 2 {
		body = maskValues(body)
	}
	if flaw != nil {
		return fmt.Sprintf("%v, in: %d %s", flaw, r.Status, body)
	}
	return fmt.Sprintf("%d %s", r.Status, body)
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

// mask hides the token that was sent in place of the buyer's, since part of it is the real one.
func (t *twist) mask(text string) string {
	if t.token == "" {
		return text
	}
	return strings.ReplaceAll(text, t.token, hidden)
}

package buyer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/redact"
	"flashjudge/scenario/scrub"
)

// describeRequest returns the buyer's latest request, without its password or token.
func (b *Buyer) describeRequest(op *history.Op) string {
	call, endpoint := &b.call, b.env.API.Endpoint(op.Step)
	// The server may have built a reservation's id from the buyer's token.
	id := scrub.QuoteID(redact.Hide(excerpt([]byte(call.Reservation)), b.User.Password, string(b.Session.Token())))
	path := history.Values{Reservation: id, Items: call.Items}.Expand(endpoint.Path)

	user := &b.User
	if call.Credentials != nil {
		user = call.Credentials
	}
	body := history.Values{
		Name: strconv.Quote(user.Name), Password: `"` + redact.Placeholder + `"`, Reservation: `"` + id + `"`,
		Items: call.Items, Count: call.Count,
	}.Expand(endpoint.Body)
	switch {
	case call.Reformat && body != "":
		body += " (with its keys reversed, and with spaces)"
	case call.Body == nil:
	case *call.Body == "":
		body = "with an empty body"
	default:
		body = *call.Body
	}
	return strings.TrimSpace(endpoint.Method+" "+b.env.Settings.Targets[op.Node]+path+" "+body) + b.describeToken(op)
}

func (b *Buyer) describeToken(op *history.Op) string {
	token, kind, place := string(b.Session.Token()), "valid", "query"
	if b.call.Token != nil {
		token, kind = *b.call.Token, "forged"
	}
	if b.call.TokenInHeader {
		place = "header"
	}
	switch {
	case op.Kind == history.Login:
		return ""
	case token == "":
		return " (no token)"
	}
	return fmt.Sprintf(" (a %s token in the %s)", kind, place)
}

// describeReply says what came back. It hides the request's own secrets in the server's words at
// once, because only now are they known well enough to find a small part of one.
func (b *Buyer) describeReply(op *history.Op, r *engine.Reply, result api.Result, forgedToken *string) string {
	secrets := []string{b.User.Password, string(b.Session.Token())}
	if keeper, ok := b.Session.(api.SecretKeeper); ok {
		secrets = keeper.Secrets()
	}
	if forgedToken != nil {
		secrets = append(secrets, *forgedToken)
	}
	quote := func(words string) string { return scrub.Quote(redact.Hide(words, secrets...)) }
	switch {
	case op.Reason == history.Timeout:
		return fmt.Sprintf("no reply in %v", (r.End - r.Start).Round(1e7))
	case op.Reason == history.Reset && errors.Is(r.Err, io.EOF):
		return "the connection was closed with no reply"
	case op.Reason == history.Redirect:
		return fmt.Sprintf("%d redirect to %s, which is not followed", r.Status, quote(excerpt(r.Location)))
	case r.Failure != 0:
		return fmt.Sprintf("%s: %v", op.Reason, r.Err) // the engine's errors never quote a reply
	}
	body := excerpt(r.Body)
	if op.Kind == history.Login && r.Status/100 == 2 {
		body = maskValues(body)
	}
	text := strconv.Itoa(r.Status)
	if body != "" {
		text += " " + quote(body)
	}
	if result.Err != nil {
		return fmt.Sprintf("%v, in: %s", result.Err, text)
	}
	return text
}

// excerpt returns the start of a text. It is much longer than what the history keeps, so that a
// secret is found whole before the text is shortened.
func excerpt(text []byte) string {
	const maxLength = 4 << 10
	text = bytes.TrimSpace(text)
	return string(text[:min(len(text), maxLength)])
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*("\s*:|"|$)`)
	longWord   = regexp.MustCompile(`[^\s"{}\[\]:,]{13,}`)
)

// maskValues keeps only the shape of a login's reply. Any value in it may be a token that the driver
// did not recognise, and that scrubbing would therefore miss.
func maskValues(body string) string {
	return longWord.ReplaceAllString(jsonString.ReplaceAllStringFunc(body, func(s string) string {
		if s[len(s)-1] == ':' || s == `""` {
			return s
		}
		return `"…"`
	}), "…")
}

package scenario

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/go-faster/jx"

	"flashjudge/internal/engine"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

var failures = [...]history.Failure{
	engine.Exhausted: history.JudgeLimit,
	engine.Unreached: history.NoConnection,
	engine.Timeout:   history.Timeout,
	engine.Reset:     history.Reset,
	engine.Cut:       history.Cut,
	engine.Garbled:   history.BadHTTP,
	engine.TooLarge:  history.TooLarge,
}

// classify sets the op's outcome from the reply, and returns what was wrong with a success.
func (b *Buyer) classify(op *history.Op, r *engine.Reply, read Reader) (flaw error) {
	switch {
	case r.Fault != 0:
		op.Failure = failures[r.Fault]
	case r.Status == op.Step.Endpoint().Success:
		if read != nil {
			flaw = read(op, r.Body)
		}
		if flaw != nil {
			op.Failure, op.ID = history.BadReply, 0
			if r.Unframed && !jx.Valid(r.Body) {
				op.Failure = history.Cut // it may have been right, had all of it come
			}
		}
	case r.Status/100 == 3:
		op.Failure = history.Redirect
	default:
		if op.Refusal = wire.FindRefusal(r.Status, b.textField(r.Body, "code")); op.Refusal == 0 {
			op.Failure = history.BadStatus
		}
	}
	return flaw
}

// declined reports whether the server turned a request down in words of its own. That proves
// nothing to the checker, but it is a reply where the API has no refusal to offer.
func declined(op *history.Op) bool {
	return op.Failure == history.BadStatus && op.Status/100 == 4 && op.Status != http.StatusRequestTimeout
}

// textField returns a string field of a JSON object, or nothing.
func (b *Buyer) textField(body []byte, name string) (text []byte) {
	err := b.ReadObject(body, []string{name}, func(d *jx.Decoder, _ int) (err error) {
		text, err = d.StrBytes()
		return err
	})
	if err != nil {
		return nil
	}
	return text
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

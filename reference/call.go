package reference

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"github.com/valyala/fasthttp"

	"flashjudge/api/contest"
	"flashjudge/history"
)

// Handler answers a call.
type Handler func(c *Call)

// Call is a request and its reply. Its slices are reused once the handler returns.
type Call struct {
	Step       history.Step
	Kind       history.Kind // of the step
	Node       int          // the index of the listener that received it
	ID         []byte       // the id in the path
	Token      []byte
	Body       []byte
	Fragmented bool  // the request arrived in more than one read
	User       int32 // set once the token is checked

	Status      int     // starts as the step's success status
	Refusal     Refusal // set by Refuse
	Reply       []byte  // starts empty; append to it
	ContentType string  // starts as JSON
	Chunked     bool    // send the reply in chunks
	CloseAfter  bool    // close the connection after the reply
	HangUp      bool    // close the connection without a reply

	server  *Server
	header  *fasthttp.RequestHeader
	decoder jx.Decoder
	loopHooks
}

// loopHooks connect Batcher.Do to an event loop. They are zero on the goroutine transport.
type loopHooks struct {
	batch *batch
	pause func() // returns once the batch is sent
}

const jsonType = "application/json"

// Refusal is an error that the server answers with the API's refusal for that reason.
type Refusal history.Reason

// The refusals that a shop or its store can return.
const (
	ErrEmptyBody          = Refusal(history.EmptyBody)
	ErrMalformedBody      = Refusal(history.MalformedBody)
	ErrInvalidToken       = Refusal(history.InvalidToken)
	ErrWrongPassword      = Refusal(history.WrongPassword)
	ErrNotOwner           = Refusal(history.NotOwner)
	ErrSoldOut            = Refusal(history.SoldOut)
	ErrOverLimit          = Refusal(history.OverLimit)
	ErrTooManyUnits       = Refusal(history.TooManyUnits)
	ErrUnknownItem        = Refusal(history.UnknownItem)
	ErrUnknownGroup       = Refusal(history.UnknownGroup)
	ErrUnknownReservation = Refusal(history.UnknownReservation)
	ErrExpired            = Refusal(history.Expired)
)

func (r Refusal) Error() string { return history.Reason(r).String() }

// Header returns the value of a request header.
func (c *Call) Header(name string) []byte { return c.header.Peek(name) }

// Succeeded reports whether the reply has the step's success status.
func (c *Call) Succeeded() bool { return c.Status == c.server.api.Endpoint(c.Step).Success }

// SucceededAt reports whether the call is of this kind and succeeded.
func (c *Call) SucceededAt(kind history.Kind) bool { return c.Kind == kind && c.Succeeded() }

func (c *Call) setReply(status int, refusal Refusal, body string) {
	c.Status = status
	c.Refusal = refusal
	c.Reply = append(c.Reply[:0], body...)
	c.ContentType = jsonType
}

// Succeed replaces the reply with an empty success.
func (c *Call) Succeed() { c.setReply(c.server.api.Endpoint(c.Step).Success, 0, "") }

// Refuse replaces the reply with a refusal.
func (c *Call) Refuse(r Refusal) {
	rendered := &c.server.api.refusals[r]
	c.setReply(rendered.status, r, rendered.body)
}

// Fail replaces the reply with an error that the API does not list.
func (c *Call) Fail(status int) {
	text := http.StatusText(status)
	code := strings.ToUpper(strings.ReplaceAll(text, " ", "_"))
	c.setReply(status, 0, contest.RefusalBody(history.Refusal{Code: code, Message: text}))
}

// Write appends to the reply.
func (c *Call) Write(s string) { c.Reply = append(c.Reply, s...) }

// Decode reads the body as a JSON object. It calls field for each key, which must read or skip the
// value. Its error is ErrEmptyBody or ErrMalformedBody.
func (c *Call) Decode(field func(d *jx.Decoder, key []byte) error) error {
	if len(c.Body) == 0 {
		return ErrEmptyBody
	}
	d := &c.decoder
	d.ResetBytes(c.Body)
	if d.ObjBytes(field) != nil || !errors.Is(d.Skip(), io.EOF) {
		return ErrMalformedBody
	}
	return nil
}

// DecodeString returns one string field of the body. A missing field reads as empty.
func (c *Call) DecodeString(name string) (value []byte, err error) {
	err = c.Decode(func(d *jx.Decoder, key []byte) (err error) {
		if string(key) != name {
			return d.Skip()
		}
		value, err = d.StrBytes()
		return err
	})
	return value, err
}

// AppendInt appends a prefix, such as a JSON key, and then a number.
func AppendInt[N int | int32 | int64](dst []byte, prefix string, n N) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(n), 10)
}

// AppendString appends a prefix, and then s as a JSON string.
func AppendString(dst []byte, prefix, s string) []byte {
	w := jx.Writer{Buf: append(dst, prefix...)}
	w.Str(s)
	return w.Buf
}

package reference

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-faster/jx"

	"flashjudge/internal/wire"
)

// Handler answers a call.
type Handler func(c *Call)

// Call is a request and its reply. Its slices are reused once the handler returns.
type Call struct {
	Step       wire.Step
	Node       int    // which of the server's listeners took it, from 0
	ID         []byte // the id in the path
	Token      []byte
	Accept     []byte
	Body       []byte
	Fragmented bool  // it did not arrive in one piece
	User       int32 // set once the token is checked

	Status      int          // starts as the step's status of success
	Refusal     wire.Refusal // set by Refuse
	Reply       []byte       // starts empty; append to it
	ContentType string       // starts as JSON
	Chunked     bool         // send the reply in chunks
	CloseAfter  bool         // close the connection after the reply
	HangUp      bool         // close the connection without a reply

	decoder jx.Decoder
	loopHooks
}

// loopHooks is how Queue.Do reaches the event loop. It is zero on the portable front.
type loopHooks struct {
	batch *batch
	pause func() // returns once the batch is sent
}

const jsonType = "application/json"

// Succeeded reports whether the reply is the step's success.
func (c *Call) Succeeded() bool { return c.Status == c.Step.Endpoint().Success }

// Succeed replaces the reply with an empty success.
func (c *Call) Succeed() {
	c.Status, c.Refusal, c.Reply, c.ContentType = c.Step.Endpoint().Success, 0, c.Reply[:0], jsonType
}

// Refuse replaces the reply with a refusal. The zero refusal changes nothing.
func (c *Call) Refuse(r wire.Refusal) {
	if r != 0 {
		c.Status, c.Refusal, c.Reply, c.ContentType = r.Status(), r, append(c.Reply[:0], r.Body()...), jsonType
	}
}

// Fail replaces the reply with an error that the API does not list.
func (c *Call) Fail(status int) {
	c.Status, c.Refusal, c.Reply, c.ContentType = status, 0, c.Reply[:0], jsonType
	text := http.StatusText(status)
	c.Write(`{"code":"` + strings.ToUpper(strings.ReplaceAll(text, " ", "_")) + `","message":"` + text + `"}`)
}

// Write appends to the reply.
func (c *Call) Write(s string) { c.Reply = append(c.Reply, s...) }

// Decode reads the body as a JSON object, and calls field for each key, which must read or skip
// the value. If the body is empty or malformed, it refuses the call and returns false.
func (c *Call) Decode(field func(d *jx.Decoder, key []byte) error) bool {
	if len(c.Body) == 0 {
		c.Refuse(wire.EmptyRequest)
		return false
	}
	d := &c.decoder
	d.ResetBytes(c.Body)
	if d.ObjBytes(field) != nil || !errors.Is(d.Skip(), io.EOF) {
		c.Refuse(wire.MalformedJSON)
		return false
	}
	return true
}

// DecodeString is Decode for a body with one string that matters. A missing key reads as empty.
func (c *Call) DecodeString(name string) (value []byte, ok bool) {
	ok = c.Decode(func(d *jx.Decoder, key []byte) (err error) {
		if string(key) != name {
			return d.Skip()
		}
		value, err = d.StrBytes()
		return err
	})
	return value, ok
}

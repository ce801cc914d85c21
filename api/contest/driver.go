package contest

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// maxReplySize is the largest body accepted, except from an endpoint that returns a list.
const maxReplySize = 128 << 10

// Driver is the shared part of a built-in API's driver.
type Driver struct {
	api.Options
	description   *history.API
	paths, bodies []template // by step
	lineFormat    LineFormat
	lists         listCache
}

// NewDriver returns the shared part of the driver for an API.
func NewDriver(description *history.API, lineFormat LineFormat, options api.Options) *Driver {
	d := &Driver{Options: options, description: description, lineFormat: lineFormat}
	for _, e := range description.Endpoints {
		d.paths = append(d.paths, parseTemplate(e.Path))
		d.bodies = append(d.bodies, parseTemplate(e.Body))
	}
	return d
}

// API describes the endpoints, the refusals and the policy.
func (d *Driver) API() *history.API { return d.description }

// Session is the shared part of a built-in API's session. It writes every request from the
// endpoint's templates, and reads the replies of the shared endpoints.
type Session struct {
	driver *Driver
	user   dataset.User
	token  []byte

	id     []byte // of the last reply
	writer jx.Writer
	dec    jx.Decoder
}

// BaseSession returns a session for an API's own session to embed.
func (d *Driver) BaseSession() Session { return Session{driver: d} }

// CloneBase returns a session with the same user and token.
func (s *Session) CloneBase() Session {
	return Session{driver: s.driver, user: s.user, token: bytes.Clone(s.token)}
}

// Reset makes it a new session of the user.
func (s *Session) Reset(user dataset.User) {
	s.user = user
	s.token = s.token[:0]
}

// Token returns the token of the last login.
func (s *Session) Token() []byte { return s.token }

// Request writes the request for a call.
func (s *Session) Request(call *api.Call, r *engine.Request) {
	endpoint := s.driver.description.Endpoint(call.Step)
	r.Method = endpoint.Method
	r.Path = s.appendPath(r.Path[:0], call)
	r.Body = s.appendBody(r.Body[:0], call)
	if call.Reformat && len(r.Body) > 0 {
		r.Body = reformat(r.Body)
	}
	r.Header = r.Header[:0]
	r.Limit = maxReplySize + listSizeLimit(endpoint.Kind, call)

	token := s.token
	if call.Token != nil {
		token = []byte(*call.Token)
	}
	switch {
	case len(token) == 0 || endpoint.Kind == history.Login:
	case call.TokenInHeader:
		r.Header = append(r.Header, TokenHeader+": "...)
		r.Header = append(append(r.Header, token...), "\r\n"...)
	default:
		r.Path = appendEscaped(append(r.Path, "?"+TokenParam+"="...), token, &querySafe)
	}
}

func (s *Session) appendPath(path []byte, call *api.Call) []byte {
	for _, part := range s.driver.paths[call.Step] {
		path = append(path, part.text...)
		switch part.variable {
		case history.VarReservation:
			path = appendEscaped(path, call.Reservation, &pathSafe)
		case history.VarItem:
			path = strconv.AppendInt(path, int64(call.Items[0]), 10)
		}
	}
	return path
}

func (s *Session) appendBody(body []byte, call *api.Call) []byte {
	if call.Body != nil {
		return append(body, *call.Body...)
	}
	w := &s.writer
	w.Buf = body
	for _, part := range s.driver.bodies[call.Step] {
		w.RawStr(part.text)
		switch part.variable {
		case history.VarName:
			w.Str(s.credentials(call).Name)
		case history.VarPassword:
			w.Str(s.credentials(call).Password)
		case history.VarReservation:
			w.Str(call.Reservation)
		case history.VarItem:
			w.Int32(call.Items[0])
		case history.VarCount:
			w.Int64(call.Count)
		case history.VarItems:
			for i, item := range call.Items {
				if i > 0 {
					w.Comma()
				}
				w.Int32(item)
			}
		}
	}
	return w.Buf
}

// reformat returns a JSON object with its keys in reverse order, and with spaces.
func reformat(body []byte) []byte {
	var fields []string
	_ = jx.DecodeBytes(body).Obj(func(d *jx.Decoder, key string) error { // the driver wrote it
		value, err := d.Raw()
		fields = append(fields, strconv.Quote(key)+": "+value.String())
		return err
	})
	slices.Reverse(fields)
	return []byte("{\n  " + strings.Join(fields, ",\n  ") + "\n}\n")
}

func (s *Session) credentials(call *api.Call) *dataset.User {
	if call.Credentials != nil {
		return call.Credentials
	}
	return &s.user
}

package contest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

// BodyReader reads the body of a success.
type BodyReader func(call *api.Call, reply *engine.Reply) api.Result

// Interpret returns what a reply means. If it is a success, Interpret calls read for its body.
func (s *Session) Interpret(call *api.Call, reply *engine.Reply, read BodyReader) api.Result {
	result := s.interpret(call, reply, read)
	result.StrayOrders = s.strayOrders(call, reply, result.Orders)
	return result
}

func (s *Session) interpret(call *api.Call, reply *engine.Reply, read BodyReader) api.Result {
	switch {
	case reply.Status/100 == 3:
		return api.Result{Reason: history.Redirect}
	case reply.Status != s.driver.description.Endpoint(call.Step).Success:
		return s.readRefusal(call, reply)
	case call.SkipBody:
		return api.Result{}
	}
	result := read(call, reply)
	switch {
	case result.Err == nil:
		return result
	case reply.CloseDelimited && !jx.Valid(reply.Body):
		return api.Result{Reason: history.Cut, Err: result.Err} // it may have been right, had all of it come
	}
	return api.Result{Reason: history.BadReply, Err: result.Err}
}

var (
	codeKey    = []string{"code"}
	messageKey = []string{"message"}
	loginKeys  = []string{"access_token", "user_id", "username"}
)

func (s *Session) readRefusal(call *api.Call, reply *engine.Reply) api.Result {
	code := s.textField(reply.Body, codeKey)
	for _, r := range s.driver.description.Refusals {
		if r.Status == reply.Status && r.Code == string(code) {
			wrongMessage := call.CheckMessage && string(s.textField(reply.Body, messageKey)) != r.Message
			return api.Result{Reason: r.Reason, WrongMessage: wrongMessage}
		}
	}
	return api.Result{Reason: history.BadStatus}
}

// textField returns the string under one key of a JSON object, or nil.
func (s *Session) textField(body []byte, key []string) (text []byte) {
	err := s.ReadObject(body, key, func(d *jx.Decoder, _ int) (err error) {
		text, err = d.StrBytes()
		return err
	})
	if err != nil {
		return nil
	}
	return text
}

// ReadShared reads the success of a shared endpoint, or of one whose body has just an id or nothing.
func (s *Session) ReadShared(call *api.Call, reply *engine.Reply) api.Result {
	switch endpoint := s.driver.description.Endpoint(call.Step); {
	case endpoint.Kind == history.Login:
		return s.readLogin(call, reply.Body)
	case endpoint.Kind == history.ListOwn || endpoint.Kind == history.ListAll:
		return s.readList(endpoint.Kind, call, reply.Body)
	case endpoint.IDField != "":
		err := s.ReadObject(reply.Body, []string{endpoint.IDField}, func(d *jx.Decoder, _ int) error { return s.ReadID(d) })
		return api.Result{ID: s.id, Err: err}
	}
	return api.Result{}
}

// ReadID reads a token or an id, which ID then returns.
func (s *Session) ReadID(d *jx.Decoder) error {
	id, err := Text(d)
	s.id = append(s.id[:0], id...)
	return err
}

// ID returns what ReadID read last.
func (s *Session) ID() []byte { return s.id }

func (s *Session) readLogin(call *api.Call, body []byte) api.Result {
	err := s.ReadObject(body, loginKeys, func(d *jx.Decoder, key int) error {
		switch {
		case key == 0:
			return s.readToken(d)
		case call.Probe != 0:
			return d.Skip() // it does not matter whom a probe was logged in as
		case key == 1:
			if id, err := Int32(d); err != nil || id != s.user.ID {
				return fmt.Errorf("expected the integer %d", s.user.ID)
			}
		default:
			if name, err := Text(d); err != nil || string(name) != s.user.Name {
				return fmt.Errorf("expected %q", s.user.Name)
			}
		}
		return nil
	})
	if err == nil && call.Probe == 0 {
		s.token = append(s.token[:0], s.id...)
	}
	return api.Result{ID: s.id, Err: err}
}

func (s *Session) readToken(d *jx.Decoder) error {
	if err := s.ReadID(d); err != nil {
		return err
	}
	if slices.ContainsFunc(s.id, func(c byte) bool { return c < ' ' || c == 0x7f }) {
		return errors.New("it has a control character, so it cannot be sent as a header")
	}
	return nil
}

package apifile

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// The limits on a reply.
const (
	maxReplySize   = 4 << 20
	maxCaptureSize = 64 << 10
)

// Session is one buyer's cookies, captures and current purchase. It is an api.Session.
type Session struct {
	driver *Driver
	own    [ownVarCount]value
	// admin and item are shared with other sessions.
	admin, item           []value
	user, login, purchase []value
	cookies               []cookie

	// The request under way.
	request   *engine.Request
	node      int
	redirects int
	next      redirect

	scratch  []byte
	userKey  []byte
	padded   value
	captured []found
}

func (d *Driver) newSession() *Session {
	return &Session{
		driver: d, admin: d.shared.Load().admin,
		user: make([]value, len(d.userNames)), login: make([]value, len(d.captureNames)), purchase: make([]value, len(d.captureNames)),
	}
}

// Reset makes it a new session, with no cookies or captures. Only the user's ID is read: it is the
// user's number, up to File.Users.
func (s *Session) Reset(user dataset.User) {
	d := s.driver
	s.admin = d.shared.Load().admin
	s.item = nil
	s.cookies = s.cookies[:0]
	unset(s.own[:numberVar])
	unset(s.login)
	unset(s.purchase)
	s.own[numberVar].setNumber(int64(user.ID))
	for i := range d.userFields {
		switch f := &d.userFields[i]; {
		case !f.fromSheet:
			s.fill(s.user, f)
		case user.ID >= 1 && int(user.ID) <= len(d.userSheet.Rows):
			s.user[f.index].set(d.userSheet.Rows[user.ID-1][f.column], f.isJSON)
		default:
			s.user[f.index] = value{}
		}
	}
}

// Clone returns a *Session with the same cookies, captures and purchase.
func (s *Session) Clone() api.Session { return s.clone() }

func (s *Session) clone() *Session {
	return &Session{
		driver: s.driver, admin: s.admin, item: s.item, cookies: slices.Clone(s.cookies),
		own:  [ownVarCount]value(cloneValues(s.own[:])),
		user: cloneValues(s.user), login: cloneValues(s.login), purchase: cloneValues(s.purchase),
	}
}

// Token returns the capture named token, if there is one. Secrets has all that must be hidden.
func (s *Session) Token() []byte { return s.capture(s.driver.token) }

// UserKey returns the file's user_key for this buyer. It is empty if the file has none, or if it
// needs a value that has not been captured yet.
func (s *Session) UserKey() string { return string(s.UserKeyBytes()) }

// UserKeyBytes is UserKey with no allocation. The result is valid until the next call.
func (s *Session) UserKeyBytes() []byte {
	var complete bool
	s.userKey, complete = s.render(s.userKey[:0], s.driver.userKey)
	if !complete {
		return nil
	}
	return s.userKey
}

// Begin begins a purchase, with a new {{key}} and no captures. The first step of buy calls it, unless
// the Call has Repeat set. To send that step from several clones as one purchase, call it before cloning.
// The item must be one of the driver's.
func (s *Session) Begin(item int32, count int64) {
	s.item = s.driver.shared.Load().items[item-1].fields
	s.own[countVar].setNumber(count)
	unset(s.purchase)
	if s.driver.usesKey {
		key := &s.own[keyVar]
		*key = value{Text: appendUUID(key.Text[:0]), IsSet: true}
	}
}

// appendUUID appends a random UUID of version 4.
func appendUUID(to []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		to = append(hex.AppendEncode(to, group), '-')
	}
	return hex.AppendEncode(to, id[10:])
}

// noValue is never set.
var noValue value

// slot returns where a variable is kept.
func (s *Session) slot(v variable) *value {
	switch v.scope {
	case runScope:
		return &s.driver.run
	case ownScope:
		return &s.own[v.index]
	case userScope:
		return &s.user[v.index]
	case adminScope:
		return &s.admin[v.index]
	case loginScope:
		return &s.login[v.index]
	case purchaseScope:
		return &s.purchase[v.index]
	case itemScope:
		if s.item != nil {
			return &s.item[v.index]
		}
	}
	return &noValue
}

func (s *Session) lookup(v variable) *value {
	if v.scope == purchaseScope && !s.purchase[v.index].IsSet {
		return &s.login[v.index]
	}
	return s.slot(v)
}

// capture returns the value of one of a buyer's captures. The index may be -1.
func (s *Session) capture(index int) []byte {
	if index < 0 {
		return nil
	}
	return s.lookup(variable{scope: purchaseScope, index: index}).Text
}

// Request writes the request for a call. The request must stay unchanged until Result has been called.
func (s *Session) Request(call *api.Call, request *engine.Request) {
	if call.Probe == history.NotAdmin {
		s.writeListRequest(call.Node, request)
		return
	}
	if call.Step == s.driver.Buy[0] && !call.Repeat && !call.Follow {
		if len(call.Items) == 0 {
			call.Items = []int32{1}
		}
		s.Begin(call.Items[0], call.Count)
	}
	s.write(s.driver.steps[call.Step], call.Node, call.Follow, request)
}

func (s *Session) write(st *step, node int, follow bool, r *engine.Request) {
	s.request = r
	s.node = node
	r.Host = st.host
	r.Omit = st.omit
	r.WantHeader = true
	r.MayChangeState = true // some shops take orders by GET
	r.Limit = maxReplySize
	r.FromRoot = follow
	r.Body = r.Body[:0]
	if follow {
		r.Method = s.next.method
		r.Path = append(r.Path[:0], s.next.path...)
	} else {
		s.redirects = 0
		r.Method = st.method
		r.Path, _ = s.render(r.Path[:0], st.path)
	}
	dropsBody := follow && !s.next.keepsBody
	if !dropsBody {
		r.Body, _ = s.render(r.Body, st.body)
	}

	r.Header = r.Header[:0]
	sentCookies := false
	for i := range st.headers {
		h := &st.headers[i]
		line, complete := s.render(r.Header, h.line)
		if !complete || dropsBody && strings.EqualFold(h.name, "Content-Type") {
			continue
		}
		if h.isCookie {
			line = s.appendCookies(line, "; ")
			sentCookies = true
		}
		r.Header = append(line, "\r\n"...)
	}
	if len(s.cookies) > 0 && !sentCookies {
		if line := s.appendCookies(r.Header, "Cookie: "); len(line) > len(r.Header) {
			r.Header = append(line, "\r\n"...)
		}
	}
}

// Result interprets the reply to the last request. ID and Seat are the purchase's captures order and
// seat, and are set if the last step of buy, or poll, is ok or pending.
func (s *Session) Result(call *api.Call, reply *engine.Reply) (result api.Result) {
	if call.Step == s.driver.ping {
		return s.driver.pingResult(reply.Status)
	}
	if call.Probe == history.NotAdmin {
		return listResult(reply.Status)
	}
	st := s.driver.steps[call.Step]
	s.interpret(st, reply, &result)
	if (st.kind == history.Order || st.kind == history.Poll) && !result.Follow && (result.Reason == 0 || result.Reason == history.Pending) {
		result.ID = s.capture(s.driver.order)
		result.Seat = s.capture(s.driver.seat)
	}
	if st.kind == history.Login && result.Reason == 0 {
		result.ID = s.loginSecret() // so that the history can hide it
	}
	if (st.kind == history.Pay || st.kind == history.Cancel) && result.Reason == 0 {
		s.doubtChange(call, reply, &result)
	}
	return result
}

// doubtChange makes the outcome of a payment or a cancellation unknown, if its reply may not mean that it is done.
func (s *Session) doubtChange(call *api.Call, reply *engine.Reply, result *api.Result) {
	d := s.driver
	isLast := func(steps []history.Step) bool { return len(steps) > 0 && steps[len(steps)-1] == call.Step }
	switch wanted, isSet := d.shared.Load().wordings[call.Step]; {
	case reply.Status == http.StatusAccepted && (isLast(d.Pay) || isLast(d.Cancel)):
		result.Reason = history.Pending
	case isSet && s.Wording(call, reply) != wanted:
		st := d.steps[call.Step]
		r := newReading(reply, st.host)
		result.Reason = history.Unmatched
		result.Shape = s.shape(st, &r) + ", which `ok` matches by its status, but which reads unlike the success in validation"
	}
}

var errCut = errors.New("the connection closed in the middle of the JSON")

func (s *Session) interpret(st *step, reply *engine.Reply, result *api.Result) {
	s.storeCookies(reply, st.host)
	if st.follow && s.prepareRedirect(reply) {
		result.Reason = history.Redirect
		result.Follow = true
		return
	}
	r := newReading(reply, st.host)
	if reply.CloseDelimited && looksLikeJSON(r.body) && !isJSON(r.body) {
		result.Reason, result.Err = history.Cut, errCut
		return
	}
	m := s.firstMatch(st, &r)
	if m == nil {
		result.Reason = history.Unmatched
		result.Shape = s.shape(st, &r)
		return
	}
	result.Reason = m.reason
	switch {
	case m.reason == history.Busy:
		result.RetryAfter = retryAfter(reply)
	case st.capturesOn(m):
		if missing := s.takeCaptures(st, &r); missing != nil {
			result.Reason = history.Unmatched
			result.Shape = s.shape(st, &r) + ", with nothing to capture as " + missing.name
		}
	}
}

func (s *step) capturesOn(m *match) bool {
	return m.reason == 0 || m.reason == history.Pending && s.kind != history.Poll
}

func (f found) canBeCaptured() bool { return f.text != "" && len(f.text) <= maxCaptureSize }

// takeCaptures stores all of a step's captures, or else none, and returns the first that finds nothing.
func (s *Session) takeCaptures(st *step, r *reading) (missing *capture) {
	s.captured = s.captured[:0]
	for i := range st.captures {
		got := s.find(st.captures[i].source, r)
		if !got.canBeCaptured() {
			return &st.captures[i]
		}
		s.captured = append(s.captured, got)
	}
	for i := range s.captured {
		got := &s.captured[i]
		s.slot(st.captures[i].to).set(got.text, got.isJSON)
		got.text = "" // so that the reply's buffer can be freed
	}
	return nil
}

func looksLikeJSON(body string) bool {
	body = strings.TrimSpace(body)
	return strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
}

// retryAfter reads the header of that name, which has seconds or a date.
func retryAfter(reply *engine.Reply) time.Duration {
	const maxWait = time.Hour
	for text := range reply.HeaderValues("Retry-After") {
		if seconds, err := strconv.ParseFloat(view(text), 64); err == nil && seconds >= 0 {
			return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
		}
		if at, err := http.ParseTime(view(text)); err == nil {
			return min(max(0, time.Until(at)), maxWait)
		}
	}
	return 0
}

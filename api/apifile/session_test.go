package apifile

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

func request(s *Session, call api.Call) *engine.Request {
	r := new(engine.Request)
	s.Request(&call, r)
	return r
}

// replyOf takes headers as "Name:value".
func replyOf(status int, body string, headers ...string) *engine.Reply {
	r := &engine.Reply{Status: status, Body: []byte(body)}
	for _, h := range headers {
		r.Header = append(r.Header, h+"\n"...)
		if location, ok := strings.CutPrefix(h, "Location:"); ok {
			r.Location = []byte(location)
		}
	}
	return r
}

func answer(s *Session, step history.Step, reply *engine.Reply) api.Result {
	call := api.Call{Step: step, Count: 1}
	request(s, call)
	return s.Result(&call, reply)
}

func sessionAt(t testing.TB, target, text string) *Session {
	t.Helper()
	targets, err := engine.ParseTargets([]string{target}, engine.Access{})
	if err != nil {
		t.Fatal(err)
	}
	d := parse(t, text).NewDriver()
	d.Bind(api.Options{Targets: targets})
	return d.SessionOf(7)
}

func session(t testing.TB, text string) *Session { return sessionAt(t, "http://www.shop.test", text) }

func TestRequests(t *testing.T) {
	const asJSON, asForm = "Content-Type: application/json\r\n", "Content-Type: application/x-www-form-urlencoded\r\n"
	for step, want := range map[string]string{
		`post: /é b/{{n:04}}?q=${ODD}&a[]=%20`: "POST /%C3%A9%20b/0007?q=a%22b%26%7B%7Bc%7D%7D%2F&a[]=%20 ",
		`get: "${AUTH_URL}/x"`:                 "GET /v1/x ",
		`get: "http://h:1?a=1"`:                "GET /?a=1 ",
		`post: /, json: {a: "{{count}}", b: "{{n:02}}", c: [1.50, 007, true, ~, "1", "${ODD}", "$${x}"], "k{{n}}": {}}`: "POST / " + asJSON +
			`{"a":2,"b":"07","c":[1.50,"007",true,null,"1","a\"b&{{c}}/","${x}"],"k7":{}}`,
		`post: /, json: ["{{user.id}}", "{{user.pin}}", "{{item.id}}", "{{item.tags}}"]`: "POST / " + asJSON + `[7,"12",9007199254740993,["x"]]`,
		`post: /, json: '{"a":"\"{{count}}","b":{{user.pin}},"c":${ODD},"d":{{count}}}'`: "POST / " + asJSON + `{"a":"\"2","b":12,"c":"a\"b&{{c}}/","d":2}`,
		`put: /, form: {"q[{{n}}]": a b, l: [1, 2], m: {k: "${ODD}"}}`:                   "PUT / " + asForm + "q%5B7%5D=a%20b&l=1&l=2&m%5Bk%5D=a%22b%26%7B%7Bc%7D%7D%2F",
		`delete: /, body: "${ODD}"`:                                                         `DELETE / a"b&{{c}}/`,
		`post: /, headers: {content-type: text/xml}, body: "<a>${ODD}</a>"`:                 "POST / content-type: text/xml\r\n<a>a&quot;b&amp;{{c}}/</a>",
		`post: /, headers: {Content-Type: application/ld+json}, json: {query: "{a{b{c}}}"}`: "POST / Content-Type: application/ld+json\r\n" + `{"query":"{a{b{c}}}"}`,
	} {
		if !strings.Contains(step, `: /,`) {
			method, path, _ := strings.Cut(step, ": ")
			step = fmt.Sprintf(`%s: "%s"`, method, strings.Trim(path, `"`))
		}
		s := session(t, `
items: [{id: 9007199254740993, stock: 1, tags: [x]}]
users: {id: "{{n}}", pin: "12"}
buy: [{ok: {status: 200}, `+step+`}]`)
		r := request(s, api.Call{Count: 2})
		if got := fmt.Sprintf("%s %s %s%s", r.Method, r.Path, r.Header, r.Body); got != want {
			t.Errorf("%s\n got %q\nwant %q", step, got, want)
		}
	}
}

// FuzzCapturesStayText checks that a value from a server arrives as itself in each place, and nowhere else.
func FuzzCapturesStayText(f *testing.F) {
	for _, seed := range []string{"a", "..", ".", "../x?y#z", "a\r\nX-Evil: 1", `","admin":true,"x":"\`, "a&b=c %41+", "//evil/", "{{n}}", "é\x00", "1", "1.5.", "-"} {
		f.Add(seed)
	}
	d := parse(f, oneItem+`
buy:
  - {get: /, capture: {v: $.v}}
  - {post: "/a/{{v}}/b?q={{v}}", headers: {X-V: "{{v}}"}, json: {a: "{{v}}", b: "<{{v}}>"}}
  - {post: /, json: '{"a": "{{v}}", "b": {{v}}}'}
  - {post: /, form: {a: "{{v}}"}, ok: {status: 200}}`).NewDriver()
	f.Fuzz(func(t *testing.T, v string) {
		body, _ := json.Marshal(map[string]string{"v": v})
		s := d.SessionOf(1)
		if !utf8.ValidString(v) || answer(s, 0, replyOf(200, string(body))).Reason != 0 {
			return
		}
		r := request(s, api.Call{Step: 1})
		got, err := http.ReadRequest(bufio.NewReader(strings.NewReader(fmt.Sprintf("POST %s HTTP/1.1\r\n%s\r\n", r.Path, r.Header))))
		if err != nil {
			t.Fatal(err)
		}
		segments := strings.Split(got.URL.EscapedPath(), "/")
		segment, _ := url.PathUnescape(segments[2])
		if isDots := v == "." || v == ".."; len(segments) != 4 || (segment == v) == isDots || got.URL.Query().Get("q") != v || len(got.Header) != 2 {
			t.Errorf("%s\n%s", r.Path, r.Header)
		}
		var object map[string]any
		if err := json.Unmarshal(r.Body, &object); err != nil || len(object) != 2 || object["a"] != v || object["b"] != "<"+v+">" {
			t.Errorf("%s", r.Body)
		}
		var raw map[string]json.RawMessage
		if r = request(s, api.Call{Step: 2}); json.Unmarshal(r.Body, &raw) != nil || len(raw) != 2 {
			t.Errorf("%s", r.Body)
		}
		if form, err := url.ParseQuery(string(request(s, api.Call{Step: 3}).Body)); err != nil || len(form) != 1 || form.Get("a") != v {
			t.Errorf("%q, %v", form, err)
		}
	})
}

const outcomesFile = buying + `    ok: [{status: 200, $.code: 0}, {status: 201, header X-Done: {exists: true}}]
    pending: {status: 202}
    sold_out: [{$.code: [4001, "4002"]}, {body: sold out}]
    over_limit: {'$.errors[0]["a.b"]': {contains: limit}}
    busy: {status: 5xx, regex wait (\w+): now}
    rejected: {$.code: 9007199254740993}
    capture: {order: $.id, seat: $.seat}`

func TestOutcomes(t *testing.T) {
	const ids = `"id": 9007199254740993, "seat": "A\u00311"`
	s := session(t, outcomesFile)
	for _, c := range []struct {
		reply *engine.Reply
		want  history.Reason
		shape string
	}{
		{replyOf(200, `{"code": 0, `+ids+`}`), 0, ""},
		{replyOf(200, "\ufeff"+`{"code": "0", `+ids+`}`), 0, ""},
		{replyOf(200, `{"code": 0.0, `+ids+`}`), 0, ""},
		{replyOf(201, `{`+ids+`}`, "x-done:1"), 0, ""},
		{replyOf(202, `{`+ids+`}`), history.Pending, ""},
		{replyOf(200, `{"code": 4002}`), history.SoldOut, ""},
		{replyOf(200, `{"code": 0, "msg": "sold out"}`), history.SoldOut, ""},
		{replyOf(400, `{"errors": [{"a.b": "over the limit"}]}`), history.OverLimit, ""},
		{replyOf(429, ``), history.Busy, ""},
		{replyOf(503, `wait now`), history.Busy, ""},
		{replyOf(200, `{"code": 9007199254740993}`), history.Rejected, ""},
		{replyOf(200, `{"code": 9007199254740992}`), history.Unmatched, "200 {code}"},
		{replyOf(200, `{"msg": "no 17", "code": 4003, "k9": 1}`), history.Unmatched, "200 {code: 4003, msg}"},
		{replyOf(200, `{"code": 0, "id": null}`), history.Unmatched, "200 {code: 0, id}, with nothing to capture as order"},
		{replyOf(502, `<html>`), history.Unmatched, "502 with HTML or XML"},
		{&engine.Reply{Status: 200, Body: []byte(`{"code": 4001`), CloseDelimited: true}, history.Cut, ""},
	} {
		got := answer(s, 0, c.reply)
		wantIDs := " "
		if c.want == 0 || c.want == history.Pending {
			wantIDs = "9007199254740993 A11"
		}
		if got.Reason != c.want || got.Shape != c.shape || string(got.ID)+" "+string(got.Seat) != wantIDs {
			t.Errorf("%d %s: %+v", c.reply.Status, c.reply.Body, got)
		}
	}
	if got := answer(s, 0, replyOf(429, "", "Retry-After:2")); got.RetryAfter != 2*time.Second {
		t.Error(got.RetryAfter)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(200, `{"code": 0, "id": 1, "seat": {"a": [1}`, "Set-Cookie:a=b; Path=/x")
	f.Add(302, "\x1b[2J", "Location://www.shop.test/a b?c d")
	d := session(f, outcomesFile+"\n    follow: true").driver
	f.Fuzz(func(t *testing.T, status int, body, header string) {
		s := d.SessionOf(1)
		reply := replyOf(status, body, header)
		result := answer(s, 0, reply)
		trace := s.Trace(&api.Call{}, reply, result, false)
		r := request(s, api.Call{Follow: result.Follow})
		if strings.Contains(fmt.Sprint(*trace, result.Shape), "\x1b") || strings.ContainsAny(string(r.Path), " \r\n") || strings.Count(string(r.Header), "\n") > 1 {
			t.Errorf("%q, %q, %q", fmt.Sprint(*trace), r.Path, r.Header)
		}
	})
}

func TestWhatASessionKeeps(t *testing.T) {
	s := session(t, oneItem+`
headers: {A: "{{token}}", C: "{{cart}}"}
admin: {get: /, capture: {token: $.t}}
login: {get: /, capture: {token: $.t}}
buy:
  - {get: "/{{key}}", capture: {cart: $.c, token: $.t}}
  - {get: "/{{key}}", pending: {status: 202}}
poll: {get: /, pending: {status: 202}, ok: {status: 200}, capture: {order: $.id}}`)
	s.admin = []value{{Text: []byte("admin"), IsSet: true}}
	expect := func(s *Session, call api.Call, headers string) (key string) {
		t.Helper()
		r := request(s, call)
		if string(r.Header) != headers {
			t.Errorf("got %q, want %q", r.Header, headers)
		}
		return string(r.Path)
	}
	expect(s, api.Call{}, "")
	answer(s, 0, replyOf(200, `{"t": "login"}`))
	answer(s, 1, replyOf(200, `{"c": 1}`)) // one capture finds nothing, so neither is kept
	expect(s, api.Call{Step: 2}, "A: login\r\n")
	answer(s, 1, replyOf(200, `{"c": 1, "t": "buy"}`))
	key := expect(s, api.Call{Step: 2}, "A: buy\r\nC: 1\r\n")
	clone := s.clone()
	if next := expect(s, api.Call{Step: 1}, "A: login\r\n"); next == key || !regexp.MustCompile(`^/\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$`).MatchString(next) {
		t.Error(key, next)
	}
	if expect(clone, api.Call{Step: 2}, "A: buy\r\nC: 1\r\n") != key || expect(clone, api.Call{Step: 1, Repeat: true}, "A: buy\r\nC: 1\r\n") != key {
		t.Error("the clone has another key")
	}
	if got := answer(s, 3, replyOf(202, `{"id": 5}`)); got.Reason != history.Pending || len(got.ID) > 0 {
		t.Errorf("a pending poll gave %+v", got)
	}
	if got := answer(s, 3, replyOf(200, `{"id": 5}`)); string(got.ID) != "5" || !slices.Contains(s.Secrets(), "login") || slices.Contains(s.Secrets(), "5") {
		t.Errorf("%+v, %q", got, s.Secrets())
	}
}

func TestCookies(t *testing.T) {
	s := sessionAt(t, "http://www.shop.test/base", oneItem+`
buy:
  - {get: /cart/x}
  - {get: /carts, headers: {Cookie: own=1}}
  - {get: "http://pay.shop.test/"}
  - {get: "http://other.test/", ok: {status: 200}}`)
	answer(s, 0, replyOf(200, "", "Set-Cookie:a=old", "set-cookie:a=1; HttpOnly; Secure", `Set-Cookie:b="2"; Path=/base/cart`,
		"Set-Cookie:c=3; Domain=.shop.test", "Set-Cookie:d=4; Domain=other.test", "Set-Cookie:e=5", "Set-Cookie:e=; Max-Age=0"))
	for step, want := range []string{`Cookie: a=1; b="2"; c=3; d=4`, "Cookie: own=1; a=1; c=3; d=4", "Cookie: c=3", ""} {
		if got := strings.TrimSpace(string(request(s.clone(), api.Call{Step: history.Step(step)}).Header)); got != want {
			t.Errorf("step %d: got %q, want %q", step, got, want)
		}
	}
}

func TestRedirects(t *testing.T) {
	s := sessionAt(t, "http://www.shop.test/base", buying+"    json: 1\n    follow: true\n    ok: {status: 200}")
	for location, want := range map[string]string{
		"302 done?a=1":                    "GET /base/done?a=1 ",
		"303 http://WWW.shop.test:80/top": "GET /top ",
		"307 /again":                      "POST /again 1",
		"302 //other.test/":               "",
		"302 https://www.shop.test/":      "",
		"302 http://www.shop.test:81/":    "",
	} {
		var status int
		_, _ = fmt.Sscan(location, &status, &location)
		got := ""
		if answer(s, 0, replyOf(status, "", "Location:"+location)).Follow {
			r := request(s, api.Call{Follow: true})
			got = fmt.Sprintf("%s %s %s", r.Method, r.Path, r.Body)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", location, got, want)
		}
	}
	loop := replyOf(302, "", "Location:/")
	follows := 0
	for result := answer(s, 0, loop); result.Follow; result = s.Result(&api.Call{}, loop) {
		request(s, api.Call{Follow: true})
		follows++
	}
	if got := s.Result(&api.Call{}, replyOf(429, "")); follows != maxRedirects || got.Reason != history.Unmatched {
		t.Errorf("%d redirects, and then a 429 is %v", follows, got.Reason)
	}
}

func TestTrace(t *testing.T) {
	s := session(t, example(t, "full.yaml"))
	trace := func(reply *engine.Reply, reveal bool) *Trace {
		return s.Trace(&api.Call{}, reply, answer(s, 0, reply), reveal)
	}
	miss := trace(replyOf(409, `{"error": "locked", "token": "not-captured"}`, "Set-Cookie:sid=a-cookie"), false)
	if miss.Outcome != "" || miss.MissLine != 22 || miss.Miss != `ok needs $.error to be "exists", and it is "locked"` {
		t.Errorf("%+v", miss)
	}
	success := replyOf(201, `{"token": "the-token"}`)
	hit := trace(success, false)
	if hit.Outcome != "ok" || hit.OutcomeLine != 22 || len(hit.Captures) != 1 || !hit.Captures[0].Found || hit.Captures[0].Line != 23 {
		t.Errorf("%+v", hit)
	}
	if text := fmt.Sprint(*miss, *hit); regexp.MustCompile(`buyer-pass|auth\.shop|written-out|not-captured|a-cookie|the-token`).MatchString(text) {
		t.Error(text)
	}
	if shown := trace(success, true); shown.Captures[0].Value != "the-token" || !strings.Contains(shown.Request, "buyer-pass") {
		t.Errorf("%+v", shown)
	}
}

func TestSQLIsSplitAndBound(t *testing.T) {
	for _, c := range []struct{ database, sql, want string }{
		{"DB", `select ';', "a;" -- it's {{x}}` + "\n" + `from t where a = {{item.id}} and b = 'it''s {{item.id}}\'; select ${SECONDS}, '${ODD}';`,
			`[{select ';', "a;"  ` + "\n" + `from t where a = $1 and b = $2 [1 it's 1\]} {select 3, $1 [a"b&{{c}}/]}]`},
		{"SHOP_DB", `select 'a\';', "{{item.id}}", '{"a":{"b":1}}' /* ; */ # ;`, `[{select 'a\';', ?, '{"a":{"b":1}}' [1]}]`},
	} {
		s := session(t, fmt.Sprintf("%sstock: {database: '${%s}', sql: %q}", minimal, c.database, c.sql))
		s.Begin(1, 1)
		if got := fmt.Sprint(s.bind(s.driver.stock.query)); got != c.want {
			t.Errorf(" got %s\nwant %s", got, c.want)
		}
	}
}

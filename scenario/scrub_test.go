package scenario

import (
	"slices"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

const (
	testToken    = "token-of-someone"
	testPassword = `say "open\sesame`
)

func scrubWithTestSecrets(h *history.History) {
	s := &Stage{}
	h.Ops = []history.Op{{Step: wire.Login, ID: s.hash([]byte(testToken)), Args: history.LoginArgs(len(testToken), 64, 0)}}
	s.scrub(h, []dataset.User{{Password: testPassword}, {Password: "timeout"}})
}

func scrubbed(text string) string {
	h := &history.History{Samples: []history.Sample{{Text: text}}}
	scrubWithTestSecrets(h)
	return h.Samples[0].Text
}

func TestOnlyQuotedTextIsScrubbedAndShortened(t *testing.T) {
	padding := strings.Repeat("x", textLimit-4)
	for text, want := range map[string]string{
		"timeout: " + quote(textMark, "timeout"):              "timeout: <secret>",
		quote(textMark, `{"id":"cart`+testToken+`001"}`):      `{"id":"cart<secret>001"}`,
		quote(textMark, `["say \"open\\sesamex"]`):            `["<secret>"]`,
		quote(textMark, padding+testToken) + ", and so on":    padding + "<sec…, and so on",
		quote(textMark, "a"+endMark+" "+testToken+" \xff"):    "a\ufffd <secret> \ufffd",
		quote(idMark, "9c1185a5c5e9fc54") + " is a cart's id": "9c1185a5c5e9fc54 is a cart's id",
		quote(textMark, "9c1185a5c5e9fc54"):                   "<secret>",
	} {
		if got := scrubbed(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALogIsScrubbedAcrossItsLines(t *testing.T) {
	h := &history.History{Processes: []history.Process{{}, {LastLines: []string{"no session for token-of", "-someone here", "  at say+%22open%5Cses"}}}}
	scrubWithTestSecrets(h)
	if got := h.Processes[1].LastLines; !slices.Equal(got, []string{"no session for <secret> here", "  at <secret>"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheExcerptLimitLeavesNoPartOfASecret(t *testing.T) {
	// A long token that fills the excerpt becomes so short that the cut would be seen.
	token := strings.Repeat("a long token ", 100) + "ends"
	sent := twist{sender: &Buyer{token: []byte(token)}}
	reply := &engine.Reply{Status: 500, Body: []byte(strings.Repeat(token+",", 4))}
	got := scrubbed(sent.mask(describeReply(&history.Op{Failure: history.BadStatus}, reply, nil)))
	if got != "500 <secret>,<secret>,<secret>,<secret>" {
		t.Errorf("got %q", got)
	}
}

func TestARequestLosesOnlyItsSecrets(t *testing.T) {
	b := &Buyer{stage: &Stage{}, token: []byte(testToken)}
	b.stage.Settings.Targets = []string{"http://timeout"}
	for _, c := range []struct {
		call Call
		want string
	}{
		{Call{Step: wire.Login, Body: []byte(`{"username":"timeout","password":"a\"b"}`)}, `POST http://timeout/login {"username":"timeout","password":"<secret>"}`},
		{Call{Step: wire.Login, Probe: history.BadBody, Body: []byte("password=something")}, "POST http://timeout/login password=something"},
		{Call{Step: wire.Add, ID: "7." + testToken[:10], Body: []byte(`{"count":1}`)}, `PATCH http://timeout/carts/7.<secret> {"count":1} (a valid token in the query)`},
		{Call{Step: wire.Order, Body: []byte(`{"cart_id":"7.` + testToken + `"}`)}, `POST http://timeout/orders {"cart_id":"7.<secret>"} (a valid token in the query)`},
	} {
		b.prepare(&c.call, b.token)
		if got := scrubbed(describeRequest(b, &history.Op{Step: c.call.Step, Probe: c.call.Probe})); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestALoginsReplyKeepsOnlyItsShape(t *testing.T) {
	got := maskValues(`{"user_id":7,"session":"abc","token":12345678901234567,"cut":"de`)
	if got != `{"user_id":7,"session":"…","token":…,"cut":"…"` {
		t.Errorf("masked as %s", got)
	}
}

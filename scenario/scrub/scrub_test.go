package scrub

import (
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/history"
)

const (
	testToken    = "token-of-someone"
	testPassword = `say "open\sesame`
)

func scrubWithTestSecrets(h *history.History) {
	hash := func(id []byte) uint64 { return uint64(crc32.ChecksumIEEE(id)) }
	h.Ops = []history.Op{{Kind: history.Login, ID: hash([]byte(testToken)), Args: history.TokenArgs(history.TokenShape{Length: int32(len(testToken))})}}
	History(h, Passwords([]dataset.User{{Password: testPassword}, {Password: "timeout"}}), hash)
}

func scrubbed(text string) string {
	h := &history.History{Samples: []history.Sample{{Text: text}}}
	scrubWithTestSecrets(h)
	return h.Samples[0].Text
}

func TestOnlyQuotedTextIsScrubbedAndShortened(t *testing.T) {
	padding := strings.Repeat("x", maxLength-4)
	for text, want := range map[string]string{
		"timeout: " + Quote("timeout"):                   "timeout: <secret>",
		Quote(`{"id":"cart` + testToken + `001"}`):       `{"id":"cart<secret>001"}`,
		Quote(`["say \"open\\sesamex"]`):                 `["<secret>"]`,
		Quote(padding+testToken) + ", and so on":         padding + "<sec…, and so on",
		Quote("a" + endMark + " " + testToken + " \xff"): "a\ufffd <secret> \ufffd",
		QuoteID("9c1185a5c5e9fc54") + " is a cart's id":  "9c1185a5c5e9fc54 is a cart's id",
		Quote("9c1185a5c5e9fc54"):                        "<secret>",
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

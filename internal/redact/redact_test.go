package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"flashjudge/dataset"
)

func knownTokens(tokens ...string) Known {
	known := Known{IsToken: func(text []byte) bool { return slices.Contains(tokens, string(text)) }}
	for _, token := range tokens {
		known.TokenLengths = append(known.TokenLengths, len(token))
	}
	return known
}

// hideBoth makes both passes over a text, as a run does.
func hideBoth(text, password, token string) string {
	known := knownTokens(token)
	known.Passwords = slices.Values([]string{password})
	return HideAll([]Text{{Value: Hide(text, password, token)}}, known)[0]
}

func TestOrdinaryErrorsStayAsTheyAre(t *testing.T) {
	for _, text := range []string{
		`{"code":"INVALID_ACCESS_TOKEN","message":"无效的令牌"}`,
		`{"user_id":1820,"total": 1820,"count":1,"access_token":null,"time":1798890948123456789}`,
		"dial tcp 127.0.0.1:18209: connect: connection refused; upstream 10.0.0.1:1820 at 2027-01-02T11:55:48.1820Z",
		"<html><head><title>502 Bad Gateway</title></head>\r\n<body><hr><center>nginx/1.18.0 &copy; 100%</center></body></html>",
		"Traceback (most recent call last):\n  File \"/usr/lib/python3.11/site-packages/flask/app.py\", line 1820, in wsgi_app\n" +
			"    password = data[\"password\"]\n    access_token = request.args.get('access_token')\nKeyError: 'password'",
		"java.lang.NullPointerException\n\tat org.apache.coyote.http11.AbstractHttp11JsseProtocol.getUserByIdAndName(Shop.java:1820)\n" +
			"\tat jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)\n\tat MappingJackson2HttpMessageConverter.read",
		"panic: runtime error: index out of range [1] with length 1\n\ngoroutine 1 [running]:\n" +
			"main.(*shop).order(0xc000124000, {0x7f3a5c0012a8, 0x1})\n\t/app/x86_64-linux-gnu/main.go:1820 +0x1d",
		"ERROR 1045 (28000): Access denied for user 'root'@'localhost' (using password: YES)",
		"SyntaxError: Unexpected token o in JSON at position 1; ERR_HTTP2_STREAM_ERROR in XMLHttpRequestUpload",
		"GET /api/v2/i18n/en-US/s3/HTTP2_Stream X-Forwarded-For Content-Type: text/html; C:/Users/Bob/IdeaProjects/MyShop-1.0-SNAPSHOT",
		"aaaaaaaaaaaaaaaaaaaaaaaa xxxxxxxxxxxxxxxxxxxxxxxx 000000000000000000000000",
		"wrong username or password; request id: 3f2b8c1e-9d4a-4b7e-8f60-1a2b3c4d5e6f",
	} {
		for _, token := range []string{"1", "1820", "9c1185a5c5e9fc54612808977ee8f548"} {
			if got := hideBoth(text, "password1820", token); got != text {
				t.Errorf("with the token %s:\n got %q\nwant %q", token, got, text)
			}
		}
	}
}

func TestShortSecretsAreHiddenOnlyInContext(t *testing.T) {
	for _, c := range []struct{ password, token, text, want string }{
		{"pw", "1", `{"password": "pw", "n": 1} access_token=1&n=1`, `{"password": "<secret>", "n": 1} access_token=<secret>&n=1`},
		{"pw", "1", `{&quot;password&quot;:&quot;pw&quot;}`, `{&quot;password&quot;:&quot;<secret>&quot;}`},
		{"pw", "1", "Access-Token: 1\r\nHost: a", "Access-Token: <secret>\r\nHost: a"},
		{"pw", "1", "%253Faccess_token%253D1 HTTP/1.1", "%253Faccess_token%253D<secret> HTTP/1.1"},
		{"pw", "1", "bad token 1 on node 1", "bad token <secret> on node 1"},
		{"pw", "1820", `{"user_id":1820,"id":"1820"}`, `{"user_id":1820,"id":"<secret>"}`},
		{"toor", "1", "mysql -ptoor; Basic cm9vdDp0b29y", "mysql -p<secret>; Basic cm9vdD<secret>"},
		{"user", "1", "no username for root/user", "no username for root/<secret>"},
		{"secret1", "1", "secret1 and <secret>", "<secret> and <secret>"},
	} {
		if got := hideBoth(c.text, c.password, c.token); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

// A token that is cut short, or that the judge never received, matches no hash.
func TestUnknownTokensThatLookRandomAreHidden(t *testing.T) {
	const tries = 500
	random := rand.NewChaCha8([32]byte{})
	for name, encode := range map[string]func([]byte) string{
		"hex":       func(b []byte) string { return hex.EncodeToString(b)[:16] },
		"uuid":      func(b []byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:13]) },
		"base64":    base64.RawStdEncoding.EncodeToString,
		"base64url": base64.RawURLEncoding.EncodeToString,
	} {
		missed := 0
		for range tries {
			raw := make([]byte, 24)
			_, _ = random.Read(raw)
			got := HideAll([]Text{{Value: "no session for " + encode(raw) + "..."}}, Known{})[0]
			if len(got) > len("no session for <secret>...")+minPartLen || !strings.Contains(got, Placeholder) {
				missed++
			}
		}
		if missed > tries/50 {
			t.Errorf("%s: missed %d of %d", name, missed, tries)
		}
	}
}

func manyPasswords() (Known, []Text) {
	users := dataset.Generate(dataset.Spec{Users: 500_000, Foods: 1, Stock: 1}).Users
	texts := make([]Text, 100)
	for i := range texts {
		texts[i].Value = strings.Repeat("<p>An error &amp; its cause</p>\n", 30) + users[len(users)-1-i].Password[:9]
	}
	return Known{Passwords: func(yield func(string) bool) {
		for _, u := range users {
			if !yield(u.Password) {
				return
			}
		}
	}}, texts
}

func TestManyPasswordsTakeNoMemory(t *testing.T) {
	known, texts := manyPasswords()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := HideAll(texts[:1], known)[0]
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 12<<20 || !strings.HasSuffix(got, "</p>\n"+Placeholder) {
		t.Errorf("allocated %d bytes for %q", used, got)
	}
}

func BenchmarkHideAll(b *testing.B) {
	known, texts := manyPasswords()
	b.ReportAllocs()
	for b.Loop() {
		HideAll(texts, known)
	}
}

func BenchmarkHide(b *testing.B) {
	text := strings.Repeat(`{"id":17,"price":23,"stock":1000},`, 120)
	b.ReportAllocs()
	for b.Loop() {
		Hide(text, "9c1185a5c5e9fc54612808977ee8f548", "d41d8cd98f00b204e9800998ecf8427e")
	}
}

func FuzzHide(f *testing.F) {
	f.Add(`%25u00e9&#x1F600;\ud83d\ude00\U0001f600\`, "&amp;\\")
	f.Add("password=\"a\\\n\tcm9vdDp0b29y 746f6f72\xff", "toor")
	f.Fuzz(func(t *testing.T, around, other string) {
		const secret = "k7Qz9XwLp2Vr"
		if got := hideBoth(around+" "+secret+" "+around, secret, other); strings.Contains(got, secret) {
			t.Errorf("got %q", got)
		}
	})
}

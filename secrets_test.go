package flashjudge

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"flashjudge/api/contest"
	"flashjudge/report"
)

// changeTokens makes a server whose tokens are made from the reference's. It returns the reference's
// reply, with the token changed, and the token that came with the request.
func changeTokens(change func(token string, user int) string) func(*exchange) (int, []byte, string) {
	var originals sync.Map
	return func(e *exchange) (status int, reply []byte, sent string) {
		sent = e.URL.Query().Get(contest.TokenParam) + e.Request.Header.Get(contest.TokenHeader)
		e.URL.RawQuery = ""
		e.Request.Header.Del(contest.TokenHeader)
		if original, ok := originals.Load(sent); ok {
			e.Request.Header.Set(contest.TokenHeader, original.(string))
		}
		status, reply = e.ask()
		var login struct {
			User  int    `json:"user_id"`
			Token string `json:"access_token"`
		}
		if json.Unmarshal(reply, &login) == nil && login.Token != "" {
			token := change(login.Token, login.User)
			originals.Store(token, login.Token)
			reply = bytes.Replace(reply, []byte(login.Token), []byte(token), 1)
		}
		return status, reply, sent
	}
}

// everythingWritten returns the output of a run and each of its files, by name.
func everythingWritten(t *testing.T, o outcome) map[string]string {
	t.Helper()
	texts := map[string]string{"the output": o.output}
	files, _ := filepath.Glob(filepath.Join(o.dir, "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(file)] = string(text)
	}
	if texts["history"] == "" || texts["report.html"] == "" {
		t.Fatalf("files: %v", files)
	}
	return texts
}

func TestNoEncodingOfASecretReachesAnyOutput(t *testing.T) {
	t.Parallel()
	const partLen = 10
	encodings := []func(string) string{
		html.EscapeString,
		func(s string) string { return strings.ReplaceAll(s, "/", `\/`) },
		func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
		func(s string) string { return s[:len(s)-4] },
		func(s string) string { return s[len(s)/2:] },
		func(s string) string { return s[:len(s)-12] + "\n" + s[len(s)-12:] },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		strings.ToUpper,
	}
	var parts sync.Map // of the secrets, as the server wrote them
	keep := func(secret string) {
		for i := range len(secret) - partLen + 1 {
			parts.Store(secret[i:i+partLen], true)
		}
	}
	ask := changeTokens(func(token string, _ int) string {
		keep(token)
		return token[:11] + "/" + token[11:22] + "&" + token[22:]
	})
	tokenInCart := regexp.MustCompile(`"cart_id":"[^"]*~`)
	var requests, failures atomic.Int32
	s := openShop(t)
	s.behind(t, func(e *exchange) {
		// A cart's id starts with its owner's token.
		if _, id, ok := strings.Cut(e.URL.Path, "~"); ok {
			e.URL.Path, e.URL.RawPath = "/carts/"+id, ""
		}
		e.body = tokenInCart.ReplaceAll(e.body, []byte(`"cart_id":"`))
		status, reply, token := ask(e)
		var login struct{ Password string }
		_ = json.Unmarshal(e.body, &login)
		secret := token + login.Password
		fails := status == http.StatusUnauthorized || requests.Add(1)%41 == 0
		if !fails || len(secret) < 2*partLen {
			e.answer(status, bytes.Replace(reply, []byte(`"cart_id":"`), []byte(`"cart_id":"`+token+"~"), 1))
			return
		}
		n := int(failures.Add(1))
		echo := encodings[n%len(encodings)](secret)
		keep(echo)
		if n%4 == 0 {
			e.ResponseWriter.Header().Set("Location", "/error?for="+echo)
			e.answer(http.StatusFound, nil)
			return
		}
		e.answer(http.StatusInternalServerError, []byte("<h1>Out of cheese</h1> for "+echo))
	})
	o := s.judge(t.Context(), t, Config{})
	for name, text := range everythingWritten(t, o) {
		if name != "history" && strings.ContainsAny(text, "\ufdd0\ufdd1\ufdd2") { // its binary part may by chance
			t.Errorf("%s has a mark of quoted text", name)
		}
		for i := range len(text) - partLen {
			if _, found := parts.Load(text[i : i+partLen]); found {
				t.Errorf("%s holds part of a secret: %q", name, text[max(0, i-60):i+partLen])
				break
			}
		}
	}
	o.want(t, report.ExitFailed, "<h1>Out of cheese</h1> for <secret>", "/carts/<secret>~")
}

func TestShortTokensLeaveOtherTextAlone(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var port atomic.Value
	ask := changeTokens(func(_ string, user int) string {
		if user == 1 {
			return port.Load().(string)[:4]
		}
		return strconv.Itoa(user)
	})
	s.behind(t, func(e *exchange) {
		status, reply, token := ask(e)
		if e.is("GET", "/orders") && status == http.StatusOK {
			status, reply = http.StatusOK, fmt.Appendf(nil, `{"user_id":1820,"access_token":%q}`, token)
		}
		e.answer(status, reply)
	})
	port.Store(s.url[strings.LastIndex(s.url, ":")+1:])
	o := s.judge(t.Context(), t, Config{})
	o.want(t, report.ExitFailed, "GET "+s.url+"/orders (a valid token", `200 {"user_id":1820,"access_token":"<secret>"}`,
		"POST "+s.url+`/login {"username":"`, `","password":"<secret>"}`)
	for name, text := range everythingWritten(t, o) {
		if damaged := regexp.MustCompile(`127\.0\.0\.1:\D.{20}`).FindString(text); damaged != "" {
			t.Errorf("%s has %s", name, damaged)
		}
	}
}

func TestAGuessedTokenIsCalledForged(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	ask := changeTokens(func(_ string, user int) string { return fmt.Sprintf("session-of-user-%d", user) })
	s.behind(t, func(e *exchange) {
		status, reply, _ := ask(e)
		e.answer(status, reply)
	})
	s.judge(t.Context(), t, Config{KeepGoing: new(false)}).want(t, report.ExitFailed, "violation: access", "(a forged token in the query)")
}

package shop_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/checker/shop"
	"flashjudge/history"
	"flashjudge/internal/testenv"
)

func TestReplayMakesOnePurchase(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "jq")
	requests := make(chan string, 10)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s [%s] [%s] %s", r.Method, r.RequestURI, r.Header.Get("X-Token"), r.Header.Get("Cookie"), body)
		w.Header().Set("Set-Cookie", "sid=s1")
		w.Header().Set("X-Token", "`>made`")
		fmt.Fprint(w, `{"data": [{"the id": "$(>made)/"}], "csrf": "c 1"}`)
	}))
	defer mock.Close()

	h := play("1 buy#1 1 2; 2 buy#1 1 2")
	h.Settings.Targets = []string{mock.URL}
	h.Shop.Items[0].Name = `'"$(>made)`
	const token = "X-Token: {{token}}"
	h.API.Endpoints = []history.Endpoint{
		{Kind: history.Login, Method: "POST", Path: "/login", Body: "name={{user.name}}&n={{n:03}}&password=${PASSWORD}",
			Headers:  []string{token, "Content-Type: application/x-www-form-urlencoded"},
			Captures: []history.Capture{{Name: "token", Source: "header X-Token"}, {Name: "sid", Source: "cookie sid"}}},
		{Kind: history.Reserve, Method: "PUT", Path: "${BASE}/carts", Body: `{"item":{{item.id}},"count":{{count}},"pin":{{user.pin}},"note":"'{{ item.id }}"}`,
			Headers:  []string{token, "Content-Type: application/json", "@/etc/hostname: x"},
			Captures: []history.Capture{{Name: "PATH", Source: `$.data[0]["the id"]`}, {Name: "csrf", Source: `regex "csrf": "([^"]+)`}}},
		{Kind: history.Order, Method: "POST", Path: "/carts/{{PATH}}?csrf={{csrf}}&sid={{sid}}"},
	}
	replay := strings.Join(checker.Check(h, shop.Sale).Findings[0].Replay, "\n")
	sh := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-euc", replay)
	sh.Dir = t.TempDir()
	sh.Env = []string{"PATH=" + os.Getenv("PATH"), "USER_NAME=a&b", "N=7", "USER_PIN=1234", "PASSWORD=p w", "BASE=" + mock.URL}
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, replay)
	}
	if made, _ := os.ReadDir(sh.Dir); len(made) > 0 {
		t.Fatal("the shell evaluated text from the history or the server")
	}
	var got []string
	for len(requests) > 0 {
		got = append(got, <-requests)
	}
	want := []string{
		"POST /login [] [] name=a%26b&n=007&password=p%20w",
		"PUT /carts [`>made`] [sid=s1] " + `{"item":"'\"$(>made)","count":2,"pin":"1234","note":"''\"$(>made)"}`,
		"POST /carts/%24%28%3Emade%29%2F?csrf=c%201&sid=s1 [] [sid=s1] ",
	}
	// Older versions of jq do not escape parentheses.
	for i := range got {
		got[i] = strings.Replace(got[i], "%24(%3Emade)", "%24%28%3Emade%29", 1)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s\nfrom\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), replay)
	}
}

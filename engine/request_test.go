package engine

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRequestsMayChooseTheirHostAndHeaders(t *testing.T) {
	echo := func(name string) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintln(w, name, r.Method, r.URL.Path, r.Host == "shop.test", r.Header["Content-Type"], r.Header["User-Agent"], string(body))
		}))
		t.Cleanup(server.Close)
		return server
	}
	access := Access{Host: "shop.test"}
	e, second := newEngine(t, access, echo("node").URL+"/base"), echo("second")
	if err := e.ConnectHosts(t.Context(), []string{second.URL}, access); err != nil {
		t.Fatal(err)
	}
	onBothEngines(t, e, func(t *testing.T, c *Client) {
		for want, r := range map[string]Request{
			"node POST /base/a true [application/json] [judge]": {Method: "POST"},
			"node POST /a true [] [judge]":                      {Method: "POST", Omit: ContentType, FromRoot: true},
			"node GET /base/a true [a/b] [judge] x":             {Method: "GET", Omit: ContentType, Header: []byte("Content-Type: a/b\r\n"), Body: []byte("x")},
			"node DELETE /base/a false [] [own]":                {Method: "DELETE", Omit: UserAgent | HostHeader, Header: []byte("User-Agent: own\r\nHost: own\r\n")},
			"second GET /a false [] [judge]":                    {Method: "GET", Host: 1},
		} {
			r.Path, r.Limit = []byte("/a"), 1<<10
			if got := strings.TrimSpace(string(c.Do(0, &r).Body)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
	err := e.ConnectHosts(t.Context(), []string{second.URL, "http://user:hunter2@" + second.Listener.Addr().String()}, access)
	if failure, ok := errors.AsType[*HostError](err); !ok || failure.Host != 2 || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestReplyHeadersComeOnRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header()["Date"] = nil // so that the replies are the same, and come from the cache
	}))
	t.Cleanup(server.Close)
	onBothEngines(t, newEngine(t, Access{}, server.URL), func(t *testing.T, c *Client) {
		for _, want := range []string{"", "", "a=1;b=2;", "a=1;b=2;", ""} {
			r := get("/")
			r.WantHeader = want != ""
			got := ""
			for value := range c.Do(0, r).HeaderValues("set-cookie") {
				got += string(value) + ";"
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

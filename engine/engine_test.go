package engine

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func get(path string) *Request { return &Request{Method: "GET", Path: []byte(path), Limit: 1 << 16} }

func newEngine(t testing.TB, access Access, urls ...string) *Engine {
	t.Helper()
	targets, err := ParseTargets(urls, access)
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range targets {
		conn, err := target.Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.Close()
	}
	return &Engine{Targets: targets, Timeout: 20 * time.Second, Epoch: time.Now()}
}

// onBothEngines runs a job on each engine, so that they pass the same tests.
func onBothEngines(t *testing.T, e *Engine, job func(t *testing.T, c *Client)) {
	t.Helper()
	for name, portable := range map[string]bool{"epoll": false, "portable": true} {
		t.Run(name, func(t *testing.T) {
			e.Portable = portable
			if _, err := e.Run(1, func(_ int, g Group) { g.Go(func(c *Client) { job(t, c) }) }); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// startScriptedServer serves each request by calling answer, and closes the connection when that says so.
func startScriptedServer(t testing.TB, answer func(w net.Conn, r *http.Request) (keep bool)) string {
	t.Helper()
	ln, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	go func() {
		for conn, err := ln.Accept(); err == nil; conn, err = ln.Accept() {
			go func() {
				defer conn.Close()
				for in := bufio.NewReader(conn); ; {
					r, err := http.ReadRequest(in)
					if err != nil {
						return
					}
					if _, err := io.Copy(io.Discard, r.Body); err != nil || !answer(conn, r) {
						return
					}
				}
			}()
		}
	}()
	return "http://" + ln.Addr().String()
}

func send(w io.Writer, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil
}

const hello = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"

func TestRepliesParseSplitAtAnyByte(t *testing.T) {
	for name, raw := range map[string]string{
		"length":  hello,
		"chunked": "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\n\r\n",
		"trailer": "HTTP/1.1 200 OK\r\nTrailer: X-Sum\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\nX-Sum: 1\r\n\r\n",
		"closing": "HTTP/1.0 200 OK\r\n\r\nhello",
		"interim": "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + hello,
	} {
		url := startScriptedServer(t, func(w net.Conn, r *http.Request) bool {
			at := len(r.URL.Path) - 1
			send(w, raw[:at])
			time.Sleep(200 * time.Microsecond)
			return send(w, raw[at:]) && name != "closing"
		})
		onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
			for at := range len(raw) {
				r := c.Do(0, get("/"+strings.Repeat("x", at)))
				if r.Failure != 0 || r.Status != 200 || string(r.Body) != "hello" || r.CloseDelimited != (name == "closing") {
					t.Errorf("%s split at %d: %+v", name, at, r)
				}
			}
		})
	}
}

func TestBadRepliesAreClassifiedAndNeverRetried(t *testing.T) {
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	for name, tc := range map[string]struct {
		head, forever string
		want          Failure
	}{
		"hang-up":         {"", "", Reset},
		"cut header":      {hello[:20], "", Truncated},
		"cut body":        {hello[:len(hello)-1], "", Truncated},
		"cut chunks":      {chunked + "5\r\nhello\r\n", "", Truncated},
		"no last line":    {chunked + "5\r\nhello\r\n0\r\n", "", Truncated},
		"not HTTP":        {"-ERR unknown command\r\n\r\n", "", Malformed},
		"huge":            {"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", "", TooLarge},
		"endless body":    {"HTTP/1.1 200 OK\r\n\r\n", "0123456789", TooLarge},
		"endless chunks":  {chunked, "5\r\nhello\r\n", TooLarge},
		"endless headers": {"HTTP/1.1 200 OK\r\n", "X-A: b\r\n", TooLarge},
	} {
		var seen atomic.Int32
		url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool {
			seen.Add(1)
			for more := send(w, tc.head); more && tc.forever != ""; {
				more = send(w, strings.Repeat(tc.forever, 100))
			}
			return false
		})
		onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
			seen.Store(0)
			if r := c.Do(0, get("/")); r.Failure != tc.want || r.Err == nil || seen.Load() != 1 {
				t.Errorf("%s: failure %d (%v) after %d requests, want %d after 1", name, r.Failure, r.Err, seen.Load(), tc.want)
			}
		})
	}
}

func TestHeaderCacheTellsRepliesApart(t *testing.T) {
	replies := map[string]struct {
		raw, body string
		status    int
	}{
		"/a": {hello, "hello", 200},
		"/b": {strings.Replace(hello, "hello", "world", 1), "world", 200},
		"/c": {strings.Replace(hello, "200", "403", 1), "hello", 403},
		"/d": {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n\r\n\r\n0\r\n\r\n", "\r\n", 200},
		"/e": {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", "", 204},
	}
	url := startScriptedServer(t, func(w net.Conn, r *http.Request) bool { return send(w, replies[r.URL.Path].raw) })
	onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
		for _, name := range "aabbacccaddee" {
			path := "/" + string(name)
			if r, want := c.Do(0, get(path)), replies[path]; r.Status != want.status || string(r.Body) != want.body || r.BytesIn != len(want.raw) {
				t.Errorf("%s: %+v", path, r)
			}
		}
	})
}

func TestSilentAndSlowRepliesTimeOut(t *testing.T) {
	url := startScriptedServer(t, func(w net.Conn, r *http.Request) bool {
		for more := r.URL.Path == "/drip" && send(w, "HTTP/1.1 200 OK\r\n\r\n"); more; more = send(w, "x") {
			time.Sleep(time.Millisecond)
		}
		return true
	})
	onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
		for _, path := range []string{"/silent", "/drip"} {
			req := get(path)
			req.Timeout = 200 * time.Millisecond
			if r := c.Do(0, req); r.Failure != Timeout || r.End-r.Start < req.Timeout {
				t.Errorf("%s: %+v", path, r)
			}
		}
	})
}

func TestConnectionClosedWhileIdleIsDialledAgain(t *testing.T) {
	closed := make(chan bool, 8)
	url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool {
		send(w, hello)
		closed <- w.Close() == nil
		return false
	})
	onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
		for range 3 {
			if r := c.Do(0, get("/")); r.Failure != 0 {
				t.Errorf("%+v", r)
			}
			<-closed
			c.Sleep(t.Context(), 20*time.Millisecond)
		}
	})
}

func TestRefusedConnectionSendsNothing(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	e := newEngine(t, Access{}, server.URL)
	server.Close()
	onBothEngines(t, e, func(t *testing.T, c *Client) {
		if r := c.Do(0, get("/")); r.Failure != Unreachable || r.BytesOut != 0 {
			t.Errorf("%+v", r)
		}
	})
	if !IsLocalLimit(fmt.Errorf("dial: %w", syscall.EMFILE)) || IsLocalLimit(syscall.ECONNREFUSED) {
		t.Error("EMFILE must be a local limit, and ECONNREFUSED must not")
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/moved" {
		http.Redirect(w, r, "/there", http.StatusFound)
		return
	}
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprintf(w, "%s %s %s", r.Host, r.URL, body)
}

func TestBasePathHostAndRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()
	local := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	e := newEngine(t, Access{Host: "shop.test"}, server.URL+"/api", local+"/api/", server.URL)
	onBothEngines(t, e, func(t *testing.T, c *Client) {
		for node := range 2 {
			r := c.Do(node, &Request{Method: "POST", Path: []byte("/login"), Body: []byte("{}"), Limit: 100})
			if string(r.Body) != "shop.test /api/login {}" {
				t.Errorf("node %d: %+v", node, r)
			}
		}
		if r := c.Do(2, get("/moved")); r.Status != http.StatusFound || string(r.Location) != "/there" {
			t.Errorf("%+v", r)
		}
	})
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, tc := range []struct {
		access Access
		want   Failure
	}{
		{Access{}, Unreachable},
		{Access{CA: ca}, 0},
		{Access{CA: ca, ServerName: "example.com"}, 0},
		{Access{CA: ca, Host: "other.test:443"}, Unreachable},
		{Access{Insecure: true}, 0},
	} {
		onBothEngines(t, newEngine(t, tc.access, server.URL), func(t *testing.T, c *Client) {
			c.Prepare(0, get("/"), WithholdLastByte)
			c.Sleep(t.Context(), 10*time.Millisecond) // a session ticket arrives meanwhile
			c.Release()
			if r := c.Await(); r.Failure != tc.want {
				t.Errorf("%s %s: %+v", tc.access.Host, tc.access.ServerName, r)
			}
		})
	}
}

func TestPreparedRequestWaitsForRelease(t *testing.T) {
	var seen atomic.Int32
	url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool { seen.Add(1); return send(w, hello) })
	onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
		for _, withhold := range []Withhold{WithholdAll, WithholdLastByte} {
			seen.Store(0)
			c.Prepare(0, &Request{Method: "POST", Path: []byte("/"), Body: []byte("{}"), Limit: 9}, withhold)
			c.Sleep(t.Context(), 20*time.Millisecond)
			early := seen.Load()
			c.Release()
			if r := c.Await(); early != 0 || string(r.Body) != "hello" {
				t.Errorf("withhold %d: %d seen early, %+v", withhold, early, r)
			}
		}
	})
}

func TestManyJobsEachGetTheirOwnReply(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()
	for _, portable := range []bool{false, true} {
		e := newEngine(t, Access{Host: "h"}, server.URL)
		e.Portable = portable
		var right atomic.Int32
		busy, err := e.Run(2, func(group int, g Group) {
			for job := range 150 {
				g.Go(func(c *Client) {
					for i := range 6 {
						path := fmt.Sprintf("/%d/%d/%d", group, job, i)
						if string(c.Do(0, get(path)).Body) == "h "+path+" " {
							right.Add(1)
						}
						if i == 2 {
							c.Disconnect()
						}
					}
				})
			}
		})
		if err != nil || right.Load() != 1800 || busy <= 0 || busy > 1 {
			t.Errorf("portable %v: %d of 1800 right, busy %v, %v", portable, right.Load(), busy, err)
		}
	}
}

func TestMalformedTargetsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, raw := range []string{"", " ", "a:8080", "ftp://a", "http://", "http://a:0", "http://a:70000",
		"http://u:secret@a", "http://a/?t=secret", "http://a b"} {
		if _, err := ParseTargets([]string{raw}, Access{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", raw, err)
		}
	}
	if _, err := ParseTargets([]string{"http://a"}, Access{Host: "a\r\nX: y"}); err == nil {
		t.Error("a Host with a line break was accepted")
	}
}

func TestTargetAtAnAddressKeepsItsHostAndServerName(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, want := range map[string]string{"example.com": "example.com /api/ ", "other.test": ""} {
		named, err := ParseTargets([]string{"https://" + name + "/api"}, Access{CA: ca})
		if err != nil {
			t.Fatal(err)
		}
		target := named[0].WithAddr(server.Listener.Addr().(*net.TCPAddr).AddrPort())
		c := (&Engine{Targets: []*Target{target}, Timeout: time.Minute, Epoch: time.Now()}).NewClient()
		if r := c.Do(0, get("/")); string(r.Body) != want || target.URL != server.URL+"/api" {
			t.Errorf("%s at %s: %+v", name, target.URL, r)
		}
		c.Disconnect()
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	for _, portable := range []bool{false, true} {
		e := &Engine{Portable: portable, Epoch: time.Now()}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		woke := func() {
			if ctx.Err() == nil {
				t.Errorf("portable %v: a sleep ended before its context", portable)
			}
		}
		_, err := e.Run(1, func(_ int, g Group) {
			g.Go(func(c *Client) {
				c.Sleep(ctx, time.Hour)
				woke()
			})
			g.Sleep(ctx, time.Hour)
			woke()
		})
		cancel()
		if err != nil {
			t.Fatal(err)
		}
	}
}

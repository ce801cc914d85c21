package reference

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"flashjudge/dataset"
)

// dial opens a connection that closes when the test ends.
func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

// httpCase is a request, and what RFC 9110 and RFC 9112 require of its reply.
type httpCase struct {
	name, request string
	status        int
	header, value string
	closes        bool
}

func httpCases(token string) []httpCase {
	const end = " HTTP/1.1\r\nHost: a\r\n\r\n"
	login := "Content-Length: 37\r\n\r\n" + loginBody
	unread := strings.Repeat("a", 8<<20) // more than the sockets hold, so the server must read it
	return []httpCase{
		{name: "success", request: loginHead + login, status: 200},
		{name: "HEAD", request: "HEAD /orders?access_token=" + token + end, status: 200, header: "Content-Length", value: fmt.Sprint(listSize + 2)},
		{name: "HEAD of an unknown path", request: "HEAD /nowhere" + end, status: 404},
		{name: "HEAD that is malformed", request: "HEAD /orders HTTP/1.1\r\n\r\n", status: 400, closes: true},
		{name: "HEAD where there is no GET", request: "HEAD /login" + end, status: 405, header: "Allow", value: "POST"},
		{name: "wrong method", request: "PUT /orders" + end, status: 405, header: "Allow", value: "POST, GET, HEAD"},
		{name: "unknown method", request: "BREW /orders" + end, status: 501},
		{name: "path of another sale", request: "GET /holds" + end, status: 404},
		{name: "no token", request: "GET /orders" + end, status: 401, header: "WWW-Authenticate", value: "Access-Token"},
		{name: "no Host", request: "POST /login HTTP/1.1\r\n" + login, status: 400, closes: true},
		{name: "two Hosts", request: loginHead + "Host: b\r\n" + login, status: 400, closes: true},
		{name: "invalid Host", request: "POST /login HTTP/1.1\r\nHost: a b\r\n" + login, status: 400, closes: true},
		{name: "space before a colon", request: loginHead + "A : b\r\n" + login, status: 400, closes: true},
		{name: "length and chunks", request: loginHead + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n25\r\n" + loginBody + "\r\n0\r\n\r\n", status: 200, closes: true},
		{name: "last coding is not chunked", request: loginHead + "Transfer-Encoding: gzip\r\n\r\n", status: 400, closes: true},
		{name: "Connection: close", request: loginHead + "Connection: TE, Close\r\n" + login, status: 200, closes: true},
		{name: "HTTP/1.0", request: "POST /login HTTP/1.0\r\nExpect: 100-continue\r\n" + login, status: 200, closes: true},
		{name: "HTTP/2.0", request: "POST /login HTTP/2.0\r\nHost: a\r\n" + login, status: 505, closes: true},
		{name: "large body", request: loginHead + fmt.Sprintf("Content-Length: %d\r\n\r\n", len(unread)) + unread, status: 413, closes: true},
		{name: "large body that waits for 100", request: loginHead + "Expect: 100-continue\r\nContent-Length: 99999\r\n\r\n", status: 413, closes: true},
		{name: "large header", request: loginHead + "A: " + unread + "\r\n\r\n", status: 413, closes: true},
		{name: "large target", request: "GET /" + unread + end, status: 414, closes: true},
		{name: "data after a malformed request", request: loginHead + "Content-Length: x\r\n\r\n" + unread, status: 400, closes: true},
		{name: "data after the last request", request: loginHead + "Connection: close\r\n" + login + unread, status: 200, closes: true},
	}
}

func TestHTTPConformance(t *testing.T) {
	onBothTransports(t, func(t *testing.T, first net.Conn, token string) {
		for _, c := range httpCases(token) {
			t.Run(c.name, func(t *testing.T) { c.check(t, dial(t, first.RemoteAddr().String())) })
		}
	})
}

func (c httpCase) check(t *testing.T, conn net.Conn) {
	before := time.Now().Truncate(time.Second)
	if _, err := io.WriteString(conn, c.request); err != nil {
		t.Fatal("the server did not take the whole request:", err)
	}
	r := bufio.NewReader(conn)
	method, _, _ := strings.Cut(c.request, " ")
	response, err := http.ReadResponse(r, &http.Request{Method: method})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		t.Fatal(err)
	}
	if response.StatusCode != c.status || response.Header.Get(c.header) != c.value || response.Close != c.closes {
		t.Fatalf("got %s with %v, closing: %t", response.Status, response.Header, response.Close)
	}
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil || date.Before(before) || date.After(time.Now()) {
		t.Errorf("Date is %q", response.Header.Get("Date"))
	}
	if !c.closes {
		fmt.Fprint(conn, requests[0])
		expectReply(t, r, 200, `{"user_id"`)
	} else if _, err := r.ReadByte(); err != io.EOF {
		t.Errorf("after the reply: %v, want EOF", err)
	}
}

func TestSlowAdminListDelaysNoOtherConnection(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // one event loop, which both connections share
	var token string
	started, finish := make(chan struct{}), make(chan struct{})
	sale := Scenario{API: testAPI, Build: func(_ context.Context, env *Env) (*Shop, error) {
		token = string(env.AppendToken(nil, 1))
		return &Shop{NonBlocking: true, AppendOrders: func(*Call, int32) error { close(started); <-finish; return nil }}, nil
	}}
	cluster, err := sale.Start(t.Context(), Options{Data: dataset.Generate(dataset.Spec{Users: 1})}, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	defer close(finish)
	address := strings.TrimPrefix(cluster.URLs[0], "http://")
	admin, buyer := dial(t, address), dial(t, address)
	fmt.Fprint(admin, "GET /admin/orders?access_token="+token+" HTTP/1.1\r\nHost: a\r\n\r\n")
	<-started
	fmt.Fprint(buyer, requests[0])
	expectReply(t, bufio.NewReader(buyer), 200, `{"user_id"`)
	finish <- struct{}{}
	expectReply(t, bufio.NewReader(admin), 200, "[]")
}

package reference

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flashjudge/api/contest"
	"flashjudge/dataset"
	"flashjudge/history"
)

const (
	loginBody = `{"username":"root","password":"toor"}`
	loginHead = "POST /login HTTP/1.1\r\nHost: a\r\n"
	listSize  = 8 << 20 // more than a socket takes at once
)

var testAPI = &history.API{Endpoints: contest.Endpoints("id"), Refusals: contest.Refusals()}

var requests = []string{
	loginHead + "Content-Length: 37\r\n\r\n" + loginBody,
	loginHead + "Transfer-Encoding: chunked\r\n\r\n25\r\n" + loginBody + "\r\n0\r\n\r\n",
	loginHead + "Transfer-Encoding: chunked\r\n\r\n25\r\n" + loginBody + "\r\n0\r\nA: b\r\n\r\n",
	"POST http://a/login?x=1 HTTP/1.1\r\nHost: a\r\nContent-Length: 37\r\n\r\n" + loginBody,
}

// onBothTransports serves a shop that echoes the first byte of an order through a Batcher.
func onBothTransports(t *testing.T, test func(t *testing.T, conn net.Conn, token string)) {
	for _, nonBlocking := range []bool{false, true} {
		t.Run(fmt.Sprint("loop=", nonBlocking), func(t *testing.T) {
			var token string
			batcher := Batcher{Send: func(jobs []byte) (string, error) { return string(jobs), nil }}
			echo := func(c *Call) error {
				answer, err := batcher.Do(c, c.Body[:1])
				c.Reply = append(c.Reply, answer)
				return err
			}
			sale := Scenario{API: testAPI, Build: func(_ context.Context, env *Env) (*Shop, error) {
				token = string(env.AppendToken(nil, 1))
				return &Shop{NonBlocking: nonBlocking, Routes: map[history.Step]func(*Call) error{testAPI.Step(history.Order): echo},
					AppendOrders: func(c *Call, _ int32) error { c.Write(strings.Repeat(" ", listSize)); return nil }}, nil
			}}
			data := &dataset.Dataset{Users: []dataset.User{{ID: 1, Name: "root", Password: "toor"}}}
			cluster, err := sale.Start(t.Context(), Options{Data: data}, 1)
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close() // with the connection still open
			conn := dial(t, strings.TrimPrefix(cluster.URLs[0], "http://"))
			test(t, conn, token)
		})
	}
}

func expectReply(t *testing.T, r *bufio.Reader, status int, prefix string) []byte {
	t.Helper()
	response, err := http.ReadResponse(r, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !bytes.HasPrefix(body, []byte(prefix)) {
		t.Fatalf("got %d %.60q, %v; want %d %q", response.StatusCode, body, err, status, prefix)
	}
	return body
}

func TestPipelinedRequestsAndLongReplies(t *testing.T) {
	onBothTransports(t, func(t *testing.T, conn net.Conn, token string) {
		order := "POST /orders HTTP/1.1\r\nHost: a\r\naccess-token: " + token + "\r\nContent-Length: 1\r\n\r\n"
		list := "/orders?access_token=" + token + " HTTP/1.1\r\nHost: a\r\n"
		own, all := "GET "+list, "GET /admin"+list
		fmt.Fprint(conn, order+"x"+order+"y"+own+"\r\n"+order+"z"+all+"\r\n"+order+"w"+own+"Connection: close\r\n\r\n")
		r := bufio.NewReader(conn)
		for _, want := range []string{"x", "y", "[", "z", "[", "w", "["} {
			if body := expectReply(t, r, 200, want); want == "[" && len(body) != listSize+2 {
				t.Fatalf("the list has %d bytes", len(body))
			}
		}
		if _, err := r.ReadByte(); err != io.EOF {
			t.Fatal("the connection stayed open:", err)
		}
	})
}

func TestContinueThenLimit(t *testing.T) {
	onBothTransports(t, func(t *testing.T, conn net.Conn, _ string) {
		r := bufio.NewReader(conn)
		fmt.Fprint(conn, loginHead+"Expect: 100-continue\r\nContent-Length: 37\r\n\r\n")
		expectReply(t, r, 100, "")
		fmt.Fprint(conn, loginBody+"GET /nowhere HTTP/1.1\r\nHost: a\r\n\r\n")
		expectReply(t, r, 200, `{"user_id":1,"username":"root"`)
		expectReply(t, r, 404, `{"code":"NOT_FOUND"`)
		fmt.Fprint(conn, loginHead+"Content-Length: 99999999\r\n\r\n")
		expectReply(t, r, 413, "{")
	})
}

var echoServer = &Server{api: newAPITable(testAPI), handle: func(c *Call) { c.Reply = append(c.Reply, c.Body...) }}

func TestRequestsSplitAtAnyByte(t *testing.T) {
	x := newExchange()
	for _, request := range requests {
		for cut := 1; cut < len(request); cut++ {
			in := inbox{data: []byte(request[:cut])}
			if x.run(echoServer, &in, 0) {
				t.Fatalf("%q was answered with %q", request[:cut], x.out)
			}
			in.data = append(in.data, request[cut:]...)
			if !x.run(echoServer, &in, 0) || !bytes.HasSuffix(x.out, []byte(loginBody)) || len(in.data) > 0 {
				t.Fatalf("%q was answered with %q", request, x.out)
			}
		}
	}
}

func FuzzExchange(f *testing.F) {
	for _, request := range requests {
		f.Add([]byte(request))
	}
	f.Add([]byte(loginHead + strings.Repeat("a", MaxRequest)))
	x := newExchange()
	f.Fuzz(func(t *testing.T, data []byte) {
		in := inbox{data: data}
		if !x.run(echoServer, &in, 0) {
			if len(data) >= MaxRequest {
				t.Fatal("waiting for more than the limit")
			}
		} else if !bytes.HasPrefix(x.out, []byte("HTTP/1.1 ")) || !x.closeAfter && len(in.data) == len(data) {
			t.Fatalf("replied %q and took %d bytes", x.out, len(data)-len(in.data))
		}
	})
}

func TestOnlyAnUnchangedIDParses(t *testing.T) {
	signer := NewSigner()
	rapid.Check(t, func(t *rapid.T) {
		user, serial := rapid.Int32().Draw(t, "user"), rapid.Uint64Max(MaxSerial).Draw(t, "serial")
		id := signer.Append(nil, ReservationID, user, serial)
		if u, s, ok := signer.Parse(id, ReservationID); !ok || u != user || s != serial {
			t.Fatal("parsed as", u, s, ok)
		}
		_, _, otherKind := signer.Parse(id, TokenID)
		_, _, otherKey := NewSigner().Parse(id, ReservationID)
		id[rapid.IntRange(0, len(id)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		if _, _, changed := signer.Parse(id, ReservationID); otherKind || otherKey || changed {
			t.Fatal(otherKind, otherKey, changed)
		}
	})
}

func BenchmarkExchange(b *testing.B) {
	x, request := newExchange(), []byte(requests[0])
	b.ReportAllocs()
	for b.Loop() {
		x.run(echoServer, &inbox{data: request}, 0)
	}
}

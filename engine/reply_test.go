package engine

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const (
	statusOK    = "HTTP/1.1 200 OK\r\n"
	chunkedHead = statusOK + "Transfer-Encoding: chunked\r\n\r\n"
)

// unusualReplies all have the body "hello", and leave the connection open.
var unusualReplies = map[string]string{
	"space before a chunk extension": chunkedHead + "5 ;ext\r\nhello\r\n0\t; a = \"b\"\r\n\r\n",
	"chunk size with many zeros":     chunkedHead + "000000000000000000005\r\nhello\r\n000\r\n\r\n",
	"length twice":                   statusOK + "Content-Length: 5\r\ncontent-length: 5\r\n\r\nhello",
	"length as a list":               statusOK + "Content-Length: 5, 5\r\n\r\nhello",
	"length beside chunks":           statusOK + "Content-Length: 9\r\nTransfer-Encoding: Chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
	"bare LF":                        "HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
	"bare LF at the end":             statusOK + "Content-Length: 5\r\n\nhello",
	"bare LF in chunks":              chunkedHead + "5\nhello\n0\nX-Sum: 1\n\n",
	"folded fields":                  statusOK + "X-A: b\r\n Content-Length: 9\r\nContent-Length:\r\n\t5\r\n\r\nhello",
	"space after the status line":    statusOK + " ignored\r\nContent-Length : 5 \r\n\r\nhello",
	"no reason phrase":               "HTTP/1.1 200\r\nContent-Length:5\r\n\r\nhello",
	"tabs in the status line":        "\r\nHTTP/1.1\t200\tOK\r\nContent-Length: 5\r\n\r\nhello",
	"empty list element":             statusOK + "Transfer-Encoding: , chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
	"any trailer":                    chunkedHead + "5\r\nhello\r\n0\r\nContent-Type: a/b\r\nContent-Length: 1\r\n\r\n",
	"a coding that is none":          statusOK + "Content-Encoding: identity, UTF-8\r\nContent-Length: 5\r\n\r\nhello",
	"HTTP/1.0 with keep-alive":       "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 5\r\n\r\nhello",
}

func TestUnusualRepliesAreRead(t *testing.T) {
	for name, raw := range unusualReplies {
		url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool { return send(w, raw) })
		onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
			for range 2 { // the second time, the header is cached
				r := c.Do(0, get("/"))
				if r.Failure != 0 || r.Status != http.StatusOK || string(r.Body) != "hello" || !c.Connected(0) {
					t.Errorf("%s: %+v", name, r)
					return
				}
			}
		})
	}
}

// The server keeps each connection open, so a reader that waits for more would report a timeout.
func TestUnreadableRepliesAreClassifiedWithoutQuotingThem(t *testing.T) {
	for raw, want := range map[string]string{
		"secret":                "status line",
		"HTTP/1.1 secret\r\n":   "status line",
		statusOK + "secret\n\n": "header line",
		statusOK + "Content-Length: secret\r\n\r\n":                                      "not a number",
		statusOK + "Content-Length: 5\r\nContent-Length: 6\r\n\r\nsecret":                "two different values",
		statusOK + "Transfer-Encoding: secret\r\n\r\n":                                   "Transfer-Encoding",
		statusOK + "Content-Encoding: GZIP\r\nContent-Length: 6\r\n\r\nsecret":           "compressed with gzip",
		statusOK + "Transfer-Encoding: deflate, chunked\r\n\r\n6\r\nsecret\r\n0\r\n\r\n": "compressed with deflate",
		chunkedHead + "secret\r\n":                                                       "hexadecimal",
		chunkedHead + "1\r\nxsecret\r\n":                                                 "size that was announced",
	} {
		url := startScriptedServer(t, func(w net.Conn, _ *http.Request) bool { return send(w, raw) })
		onBothEngines(t, newEngine(t, Access{}, url), func(t *testing.T, c *Client) {
			r := c.Do(0, get("/"))
			failure := Malformed
			if strings.HasPrefix(want, "compressed") {
				failure = Compressed
			}
			if r.Failure != failure || !strings.Contains(r.Err.Error(), want) || strings.Contains(r.Err.Error(), "secret") {
				t.Errorf("%q: failure %d (%v), want %q", raw, r.Failure, r.Err, want)
			}
		})
	}
}

func parseFrom(from io.Reader) (status int, body []byte, err error) {
	c := &Client{engine: &Engine{Epoch: time.Now()}, parser: parsers.Get().(*parser), readOnly: true}
	defer c.releaseParser()
	p := c.parser
	p.replyState = replyState{client: c, from: from, limit: 1 << 16}
	p.buffer.Reset(p)
	body, err = p.readReply()
	return p.header.status, bytes.Clone(body), err
}

// FuzzReply checks that a reply reads the same however it is split, and as net/http reads it.
func FuzzReply(f *testing.F) {
	for _, raw := range unusualReplies {
		f.Add([]byte(raw))
	}
	f.Add([]byte("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 404 Not Found\r\n\r\nhello"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		status, body, err := parseFrom(bytes.NewReader(raw))
		splitStatus, splitBody, splitErr := parseFrom(iotest.OneByteReader(bytes.NewReader(raw)))
		if status != splitStatus || !bytes.Equal(body, splitBody) || (err == nil) != (splitErr == nil) {
			t.Fatalf("whole: %d %q %v; split: %d %q %v", status, body, err, splitStatus, splitBody, splitErr)
		}
		resp, stdErr := http.ReadResponse(bufio.NewReader(bytes.NewReader(raw)), nil)
		if stdErr != nil {
			return
		}
		defer resp.Body.Close()
		stdBody, stdErr := io.ReadAll(resp.Body)
		// net/http stops at an interim reply, ignores chunks in HTTP/1.0, and skips "Name : value".
		alike := resp.StatusCode >= http.StatusOK && resp.ProtoAtLeast(1, 1)
		for name := range resp.Header {
			alike = alike && !strings.Contains(name, " ")
		}
		if alike && err == nil && stdErr == nil && (status != resp.StatusCode || !bytes.Equal(body, stdBody)) {
			t.Fatalf("got %d %q, and net/http %d %q", status, body, resp.StatusCode, stdBody)
		}
	})
}

package engine

import (
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// withBudget runs a test with a smaller budget, all of which must be back at its end.
func withBudget(t *testing.T, size int64) {
	t.Helper()
	usual := replyMemory
	replyMemory = &memoryBudget{size: size}
	t.Cleanup(func() {
		if used := replyMemory.used.Load(); used != 0 || replyMemory.overdrawn.Load() {
			t.Errorf("%d bytes were not given back; overdrawn: %v", used, replyMemory.overdrawn.Load())
		}
		replyMemory = usual
	})
}

// startLockstepServer serves groups of n requests. It sends the end of a reply only after the start of all n.
func startLockstepServer(t *testing.T, n int, start, end string) *Engine {
	t.Helper()
	startBytes, endBytes := []byte(start), []byte(end)
	var mu sync.Mutex
	arrived, open := 0, make(chan struct{})
	return newEngine(t, Access{}, startScriptedServer(t, func(w net.Conn, _ *http.Request) bool {
		_, _ = w.Write(startBytes)
		mu.Lock()
		wait := open
		arrived++
		if arrived%n == 0 {
			close(open)
			open = make(chan struct{})
		}
		mu.Unlock()
		<-wait
		time.Sleep(100 * time.Millisecond) // for the clients to read that start
		_, err := w.Write(endBytes)
		return err == nil
	}))
}

// sendConcurrently sends a request from n clients at once, on each engine.
func sendConcurrently(t *testing.T, e *Engine, n int, req *Request, check func(*Reply)) {
	t.Helper()
	for _, e.Portable = range []bool{false, true} {
		if _, err := e.Run(1, func(_ int, g Group) {
			for range n {
				g.Go(func(c *Client) { check(c.Do(0, req)) })
			}
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func chunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestEndlessRepliesShareOneBudget(t *testing.T) {
	const clients, limit = 100, 1 << 20
	withBudget(t, 4*limit)
	part := chunk(strings.Repeat("x", 4<<10))
	e := startLockstepServer(t, clients, chunkedHead+strings.Repeat(part, 200), strings.Repeat(part, 100))
	before, during := liveHeap(), int64(0)
	var first sync.Once
	sendConcurrently(t, e, clients, &Request{Method: "GET", Path: []byte("/"), Limit: limit}, func(r *Reply) {
		first.Do(func() { during = liveHeap() })
		if r.Failure != TooLarge {
			t.Errorf("failure %d (%v)", r.Failure, r.Err)
		}
	})
	if held := during - before; held > clients*limit/4 {
		t.Errorf("%d MiB were in use", held>>20)
	}
}

func TestLargeRepliesWaitForMemory(t *testing.T) {
	const clients = 6
	text := strings.Repeat("0123456789", 10_000)
	for name, tc := range map[string]struct {
		method, start, end string
		budget             int64
	}{
		"a list with a length": {"GET", fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", statusOK, 50*len(text), text), strings.Repeat(text, 49), 64 << 10},
		"a list in chunks":     {"GET", chunkedHead + chunk(text), strings.Repeat(chunk(text), 49) + chunk(""), 1 << 20},
		"an order":             {"POST", chunkedHead + chunk(text), strings.Repeat(chunk(text), 49) + chunk(""), 64 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			withBudget(t, tc.budget)
			want := strings.Repeat(text, 50)
			req := &Request{Method: tc.method, Path: []byte("/"), Limit: len(want)}
			sendConcurrently(t, startLockstepServer(t, clients, tc.start, tc.end), clients, req, func(r *Reply) {
				if r.Failure != 0 || string(r.Body) != want {
					t.Errorf("failure %d (%v), %d bytes", r.Failure, r.Err, len(r.Body))
				}
			})
		})
	}
}

func TestGetWithoutMemoryIsALocalLimit(t *testing.T) {
	const limit = 100_000
	withBudget(t, 10*limit)
	text := strings.Repeat("x", limit)
	e := newEngine(t, Access{}, startScriptedServer(t, func(w net.Conn, _ *http.Request) bool { return send(w, chunkedHead+chunk(text)+chunk("")) }))
	var others bodyBuffer
	others.grow(20*limit, 20*limit)
	want := LocalLimit
	check := func(r *Reply) {
		if r.Failure != want {
			t.Errorf("failure %d (%v), want %d", r.Failure, r.Err, want)
		}
	}
	req := &Request{Method: "GET", Path: []byte("/"), Limit: limit}
	sendConcurrently(t, e, 1, req, check)
	others.stopGrowing()
	want = 0
	sendConcurrently(t, e, 1, req, check)
	others.release()
}

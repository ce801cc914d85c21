package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/checklist"
	"flashjudge/scenario/preflight"
)

// cheapRequest sends the cheapest request that there is. In a built-in API, that is one with no token,
// which the node refuses.
func (e *exam) cheapRequest(client *engine.Client, node int) *engine.Reply {
	const limit = 64 << 10
	endpoint := &history.Endpoint{Method: http.MethodGet, Path: api.PingPath}
	if !e.API.FromFile {
		endpoint = e.API.Endpoint(e.API.Step(history.ListOwn))
	}
	return client.Do(node, &engine.Request{Method: endpoint.Method, Path: []byte(endpoint.Path), Limit: limit})
}

func (e *exam) keepAlive(ctx context.Context) {
	const idle = 50 * time.Millisecond
	e.onAllNodes(func(node int) {
		line := checklist.Passed(e.url(node), "keep-alive", "a connection stays open after a reply")
		if e.Routes[node].NoKeepAlive {
			line.Figure = `the connection is closed after every reply, with no "Connection: close" header`
			e.add(node, line.Unless(false, checklist.Warn, "Turn on HTTP keep-alive or send that header: as it is, clients may lose requests."))
			return
		}
		client := e.Engine.NewClient()
		defer client.Disconnect()
		for range 2 { // a single connection may be lost by chance
			e.cheapRequest(client, node)
			sleep.For(ctx, idle)
			if client.Connected(node) {
				e.add(node, line)
				return
			}
		}
		line.Figure = fmt.Sprintf("the connection is closed within %v of a reply", idle)
		e.add(node, line.Unless(false, checklist.Warn, "Turn on HTTP keep-alive: as it is, every request pays for a new connection."))
	})
}

// burst is the result of opening many connections at once.
type burst struct {
	asked, failed, unsent int
	median, slowest       time.Duration
}

// resendAfter is when TCP first asks again for a connection that a full listen queue dropped.
const resendAfter = time.Second

// overflowed tells dropped connections from a slow machine, on which all of them are late.
func (b burst) overflowed() bool { return b.slowest >= resendAfter && b.median < resendAfter/4 }

// bursts takes few nodes at a time, so that the judge is not the bottleneck.
func (e *exam) bursts(ctx context.Context) {
	const turns, worthRetrying = 8, 2 * time.Second
	atOnce := (len(e.Nodes()) + turns - 1) / turns
	size := min(e.Settings.Concurrency, preflight.MaxConcurrency(atOnce+1))
	together(e.Nodes(), atOnce, func(node int) {
		if ctx.Err() != nil {
			return
		}
		b := e.burst(node, size)
		if (b.failed > 0 || b.overflowed()) && b.slowest < worthRetrying {
			b = e.burst(node, size)
		}
		e.add(node, b.line(e.url(node), e.Settings.Concurrency))
	})
}

func (e *exam) burst(node, size int) burst {
	b := burst{asked: size}
	clients, times := make([]*engine.Client, size), make([]time.Duration, 0, size)
	for i := range clients {
		clients[i] = e.Engine.NewClient()
	}
	var mu sync.Mutex
	together(clients, size, func(client *engine.Client) {
		reply := e.cheapRequest(client, node)
		mu.Lock()
		defer mu.Unlock()
		times = append(times, reply.End-reply.Start)
		switch {
		case reply.Failure == engine.LocalLimit:
			b.unsent++
		case reply.Failure != 0 || reply.Status == http.StatusTooManyRequests || reply.Status > http.StatusNotImplemented:
			b.failed++
		}
		client.Sleep(context.Background(), 0) // gives its buffers back
	})
	// They stay open until now, so that a cap on connections shows.
	for _, client := range clients {
		client.Disconnect()
	}
	b.median, b.slowest = quantile(times, 0.5), slices.Max(times)
	return b
}

func (b burst) line(url string, planned int) checklist.Line {
	const tolerated = 100 // one connection in this many
	sent := b.asked - b.unsent
	line := checklist.Passed(url, "burst", fmt.Sprintf("%d of %d connections at once were served, the slowest in %v",
		sent-b.failed, sent, brief(b.slowest)))
	if sent < planned {
		line.Figure += fmt.Sprintf("; this machine could not open all %d", planned)
	}
	const remedy = "Unless its link is at fault, raise the node's listen backlog (net.core.somaxconn), " +
		"its limit on open files and any cap on connections."
	return line.Unless(b.failed*tolerated <= sent, checklist.Fail, remedy).Unless(b.failed == 0 && !b.overflowed(), checklist.Warn, remedy)
}

// quantile sorts the values, and returns zero if there are none.
func quantile[T ~int64 | ~float64 | ~int](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

// brief rounds a duration for reading.
func brief(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond)
	case d >= time.Millisecond:
		return d.Round(100 * time.Microsecond)
	}
	return d.Round(time.Microsecond)
}

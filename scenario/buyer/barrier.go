package buyer

import (
	"sync"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
)

// barrier holds back the requests of a race until all of them are ready to go.
type barrier struct {
	withhold engine.Withhold
	prepared sync.WaitGroup
	mu       sync.Mutex
	clients  []*engine.Client
	released chan struct{}
}

func (b *barrier) send(c *engine.Client, node int, r *engine.Request) *engine.Reply {
	c.Prepare(node, r, b.withhold)
	b.mu.Lock()
	b.clients = append(b.clients, c)
	b.mu.Unlock()
	b.prepared.Done()
	<-b.released
	return c.Await()
}

// Together calls send for each buyer at once, which must send at least one request. It holds back
// each buyer's first request, or its last byte, until all are ready and the pause has passed. It
// then releases them in random order, in one tight loop.
func Together(withhold engine.Withhold, pause time.Duration, buyers []*Buyer, send func(i int) history.Op) []history.Op {
	b := &barrier{withhold: withhold, released: make(chan struct{})}
	b.prepared.Add(len(buyers))
	ops := make([]history.Op, len(buyers))
	var done sync.WaitGroup
	for i, buyer := range buyers {
		buyer.barrier = b
		done.Go(func() { ops[i] = send(i) })
	}
	b.prepared.Wait()
	time.Sleep(pause)
	if len(buyers) > 0 {
		buyers[0].Rand.Shuffle(len(b.clients), func(i, j int) { b.clients[i], b.clients[j] = b.clients[j], b.clients[i] })
	}
	for _, c := range b.clients {
		c.Release()
	}
	close(b.released)
	done.Wait()
	return ops
}

package scenario

import (
	"sync"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
)

// gate holds the requests of a race until all are staged.
type gate struct {
	hold    engine.Hold
	staged  sync.WaitGroup
	mu      sync.Mutex
	clients []*engine.Client
	open    chan struct{}
}

func (g *gate) pass(c *engine.Client, node int, r *engine.Request) *engine.Reply {
	c.Stage(node, r, g.hold)
	g.mu.Lock()
	g.clients = append(g.clients, c)
	g.mu.Unlock()
	g.staged.Done()
	<-g.open
	return c.Await()
}

// together holds back the first request that each buyer sends, and releases them in one tight loop.
func together(hold engine.Hold, pause time.Duration, buyers []*Buyer, act func(int, *Buyer) history.Op) []history.Op {
	g := &gate{hold: hold, open: make(chan struct{})}
	g.staged.Add(len(buyers))
	ops := make([]history.Op, len(buyers))
	var done sync.WaitGroup
	for i, b := range buyers {
		b.gate = g
		done.Go(func() { ops[i] = act(i, b) })
	}
	g.staged.Wait()
	time.Sleep(pause)
	if len(buyers) > 0 {
		buyers[0].Rand.Shuffle(len(g.clients), func(i, j int) { g.clients[i], g.clients[j] = g.clients[j], g.clients[i] })
	}
	for _, c := range g.clients {
		c.Release()
	}
	close(g.open)
	done.Wait()
	return ops
}

// chooseHold finds out whether every node can take a request whose last byte comes late.
func (r *Run) chooseHold() {
	const tries = 3
	r.hold, r.holdChosen = engine.HoldLastByte, true
	for _, node := range r.Nodes() {
		b := r.Visitor(r.admin, node)
		works := false
		for try := 0; try < tries && !works; try++ {
			op := together(r.hold, Lull, []*Buyer{b}, func(int, *Buyer) history.Op {
				return b.login(b.User.Name, b.User.Password, history.Unchecked, nil)
			})[0]
			if works = op.OK(); op.Failure == history.Timeout {
				break
			}
		}
		b.Leave()
		if !works {
			r.hold = engine.HoldAll
			r.Note("A node did not take a request split before its last byte, so the races sent whole ones.")
			return
		}
	}
}

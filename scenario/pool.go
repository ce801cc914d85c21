package scenario

import (
	"sync"
	"sync/atomic"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// account is a user who is kept out of the rush.
type account struct {
	user dataset.User
	refs atomic.Uint32
	// spent is set once the user may have ordered.
	spent atomic.Bool
}

func (a *account) note(op *history.Op) {
	if a != nil && op.Step == wire.Order && (op.Outcome() != history.Failed || op.Refusal == wire.OrderOutOfLimit) {
		a.spent.Store(true)
	}
}

// pool lends out the users who certainly have no order. Those who come back go last, so a user
// is used again only when no fresh one is left.
type pool struct {
	mu   sync.Mutex
	free []*account
}

func newPool(users []dataset.User) *pool {
	p, accounts := &pool{free: make([]*account, len(users))}, make([]account, len(users))
	for i, u := range users {
		accounts[i].user, p.free[i] = u, &accounts[i]
	}
	return p
}

func (p *pool) take() *account {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return nil
	}
	a := p.free[0]
	p.free = p.free[1:]
	return a
}

func (p *pool) give(a *account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, a)
}

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.free)
}

// Spare returns how many more users the present phase may spend.
func (r *Run) Spare() int { return max(0, r.pool.size()-r.keepBack) }

// Buyer returns a buyer who has no order and is not logged in, or nil if no user is left.
// It must Leave.
func (r *Run) Buyer() *Buyer {
	client := r.client()
	b := r.buyerAt(client)
	if b == nil {
		r.retire(client)
	}
	return b
}

// client returns a client for one buyer outside the rush. With --reuse-connections it may be one
// that another has retired, connections and all.
func (s *Stage) client() *engine.Client {
	select {
	case c := <-s.idle:
		return c
	default:
		return s.Engine.NewClient()
	}
}

func (s *Stage) retire(c *engine.Client) {
	select {
	case s.idle <- c:
	default:
		c.Hangup()
	}
}

// keepClients sets how many retired clients are kept, and closes those that were.
func (s *Stage) keepClients(n int) {
	for len(s.idle) > 0 {
		(<-s.idle).Hangup()
	}
	if s.idle = nil; s.Settings.ReuseConnections && n > 0 {
		s.idle = make(chan *engine.Client, n)
	}
}

func (r *Run) buyerAt(client *engine.Client) *Buyer {
	a := r.pool.take()
	if a == nil {
		return nil
	}
	b := r.newBuyer(client, r.phase())
	b.become(a.user, uint16(a.refs.Load()))
	b.account = a
	b.AtEnd(func() {
		if !a.spent.Load() {
			r.pool.give(a)
		}
	})
	return b
}

// Visitor returns a buyer for a given user, who is not lent from the pool.
func (s *Stage) Visitor(user dataset.User, node int) *Buyer {
	b := s.newBuyer(s.Engine.NewClient(), s.phase())
	b.become(user, 0)
	b.Node, b.account = node, &s.visitors
	return b
}

// Twin returns the same user at another client, to send a request alongside. It leaves when b does.
func (b *Buyer) Twin() *Buyer {
	twin := b.stage.newBuyer(b.stage.client(), b.phase)
	twin.become(b.User, uint16(b.Rand.Uint32()))
	twin.token, twin.account = append(twin.token, b.token...), b.account
	b.AtEnd(twin.Leave)
	return twin
}

// MayHaveOrdered reports whether any order of a buyer from the pool was not refused.
func (b *Buyer) MayHaveOrdered() bool { return b.account.spent.Load() }

// AtEnd adds to what Leave does. The last added is done first.
func (b *Buyer) AtEnd(fn func()) { b.atEnd = append(b.atEnd, fn) }

// Leave gives up the buyer's connections, and gives the user back unless it may have ordered.
func (b *Buyer) Leave() {
	b.finish()
	b.stage.retire(b.client)
	b.client = b.stage.Engine.NewClient()
}

// finish is Leave for a buyer whose client is not its own.
func (b *Buyer) finish() {
	b.trial = nil
	for i := len(b.atEnd) - 1; i >= 0; i-- {
		b.atEnd[i]()
	}
	b.atEnd = nil
}

func (s *Stage) phase() history.Phase { return history.Phase(s.Progress.Phase.Load()) }

package buyer

import (
	"slices"
	"sync"
	"sync/atomic"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// account is a user of the pool. Several buyers may share it.
type account struct {
	user      dataset.User
	purchases atomic.Uint32
	// mayHaveOrdered is set once an order was not refused, or was refused for being over the limit.
	mayHaveOrdered atomic.Bool
}

func (a *account) note(op *history.Op) {
	if a != nil && op.Kind == history.Order && (op.Outcome() != history.Failed || op.Reason == history.OverLimit) {
		a.mayHaveOrdered.Store(true)
	}
}

// Pool lends out users who certainly have no order. Those who come back go to the end, so a user is
// used again only when no fresh one is left.
type Pool struct {
	mu       sync.Mutex
	free     []*account
	reserved int
}

// Add puts users in the pool.
func (p *Pool) Add(users ...dataset.User) {
	for _, user := range users {
		p.put(&account{user: user})
	}
}

// Size returns how many users the pool has.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.free)
}

// SetReserved keeps n users for a later phase, by leaving them out of Spare.
func (p *Pool) SetReserved(n int) { p.reserved = n }

// Spare returns how many more users the current phase may use up.
func (p *Pool) Spare() int { return max(0, p.Size()-p.reserved) }

func (p *Pool) take() *account {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return nil
	}
	a := p.free[0]
	p.free = p.free[1:]
	return a
}

func (p *Pool) put(a *account) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, a)
}

// Buyer returns a buyer from the pool who is not logged in, or nil if it is empty. The caller closes it.
func (e *Env) Buyer() *Buyer {
	client := e.TakeClient()
	b := e.BuyerOn(client)
	if b == nil {
		e.ReturnClient(client)
	}
	return b
}

// BuyerOn is Buyer with a client that the caller owns. The caller ends it with Finish, not Close.
func (e *Env) BuyerOn(client *engine.Client) *Buyer {
	a := e.Pool.take()
	if a == nil {
		return nil
	}
	b := e.NewBuyer(client)
	b.reset(a.user, uint16(a.purchases.Load()))
	b.account = a
	b.OnClose(func() {
		if !a.mayHaveOrdered.Load() {
			e.Pool.put(a)
		}
	})
	return b
}

// AdminOn returns the administrator as a buyer on one node, not logged in. The caller closes it.
func (e *Env) AdminOn(node int) *Buyer {
	b := e.NewBuyer(e.Engine.NewClient())
	b.reset(e.Admin, 0)
	b.Node = node
	b.account = &e.adminAccount
	return b
}

// BuyerAs returns a buyer who is not from the pool, and not logged in. Its random choices depend on
// the user and on visit. The caller closes it.
func (e *Env) BuyerAs(user dataset.User, visit uint16) *Buyer {
	b := e.NewBuyer(e.TakeClient())
	b.reset(user, visit)
	return b
}

// SwitchTo makes a buyer who is not from the pool another user, who is not logged in.
func (b *Buyer) SwitchTo(user dataset.User) { b.reset(user, 0) }

// Clone returns the same user with the same login on another client, to send requests at the same
// time. It is closed when b is.
func (b *Buyer) Clone() *Buyer {
	clone := b.env.NewBuyer(b.env.TakeClient())
	clone.reset(b.User, uint16(b.Rand.Uint32()))
	clone.Session = b.Session.Clone()
	clone.account = b.account
	b.OnClose(clone.Close)
	return clone
}

// MayHaveOrdered reports whether a buyer from the pool may have an order.
func (b *Buyer) MayHaveOrdered() bool { return b.account.mayHaveOrdered.Load() }

// OnClose adds a function for Close and Finish to call. The last added is called first.
func (b *Buyer) OnClose(fn func()) { b.onClose = append(b.onClose, fn) }

// Finish returns the user to the pool, unless the user may have ordered.
func (b *Buyer) Finish() {
	b.Observer = nil
	b.Timeout = 0
	for _, fn := range slices.Backward(b.onClose) {
		fn()
	}
	b.onClose = nil
}

// Close is Finish, and also gives up the buyer's client. Closing twice does no harm.
func (b *Buyer) Close() {
	b.Finish()
	b.env.ReturnClient(b.client)
	b.client = b.env.Engine.NewClient()
}

// UseOwnClient gives a buyer from BuyerOn a client of its own. The caller then ends it with Close.
func (b *Buyer) UseOwnClient() { b.client = b.env.TakeClient() }

// TakeClient returns a client for use outside the rush. It may have connections from an earlier buyer.
func (e *Env) TakeClient() *engine.Client {
	select {
	case c := <-e.idleClients:
		return c
	default:
		return e.Engine.NewClient()
	}
}

// ReturnClient keeps a client for another buyer, or closes its connections.
func (e *Env) ReturnClient(c *engine.Client) {
	select {
	case e.idleClients <- c:
	default:
		c.Disconnect()
	}
}

// KeepClients closes the idle clients. With --reuse-connections, up to n are kept from then on.
func (e *Env) KeepClients(n int) {
	for len(e.idleClients) > 0 {
		(<-e.idleClients).Disconnect()
	}
	e.idleClients = nil
	if e.Settings.ReuseConnections && n > 0 {
		e.idleClients = make(chan *engine.Client, n)
	}
}

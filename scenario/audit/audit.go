// Package audit reads the administrator's list of all orders from every node, once it has settled.
package audit

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/api"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/health"
)

const (
	// MinTimeout is the least time that a read of the list is given. Each order adds timePerOrder.
	MinTimeout   = 5 * time.Second
	timePerOrder = 100 * time.Microsecond
	// readInterval is the time between the two reads that must agree. A partial run is meant to be quick.
	readInterval, partialReadInterval = time.Second, 100 * time.Millisecond
	// After the settling time, a node still gets this many failed reads in a row, or this many timeouts.
	maxFailures = 10
	maxTimeouts = 2
)

// Auditor makes the audits of a run.
type Auditor struct {
	*buyer.Env
	Monitor *health.Monitor

	seen      int   // how many ops the audits have looked through
	confirmed []ack // the orders that they found
}

// ack is an acknowledged order.
type ack struct {
	user int32
	id   uint64
}

// audit is one audit under way.
type audit struct {
	*Auditor
	expected []ack // by user
	settleBy time.Duration
	timeout  time.Duration
	interval time.Duration
	// backlogEnd is when the server should have finished the requests left over from the load. A read
	// that starts earlier and times out is not counted as a failure.
	backlogEnd time.Duration
	// waitForNodes is set unless exploration, which may stop a server, has run.
	waitForNodes bool

	timedOut atomic.Bool
	// Once a read has timed out, reads go one at a time. timedOutAlone says that one timed out even so.
	oneAtATime    sync.Mutex
	timedOutAlone bool
}

// list is a list that a node gave.
type list struct {
	orders   []history.ListedOrder
	digest   uint64 // the same however the orders and their lines are sorted
	complete bool   // it has an acknowledged order of every user who got one
}

// Read polls each node until its list has every acknowledged order and is the same on two reads in
// a row, or until the settling time has passed. Once ctx has ended, it reads just once.
// after is the last phase that has run. Read returns nil if no node is left.
func (r *Auditor) Read(ctx context.Context, after history.Phase) *history.Audit {
	a := &audit{Auditor: r, interval: readInterval, waitForNodes: after < history.Exploration}
	if r.Settings.IsPartial() {
		a.interval = partialReadInterval
	}
	if a.waitForNodes {
		if !r.Monitor.AwaitNode(ctx, buyer.AnyNode) {
			return nil
		}
		r.SetPhase(history.AuditPhase)
	}
	a.backlogEnd = r.Now() + r.Monitor.Backlog()
	a.expected = r.acknowledged()
	a.settleBy = r.Now() + r.Settings.Settle
	a.timeout = max(MinTimeout, r.Settings.Timeout, r.Settings.Settle) + time.Duration(r.Progress.Orders.Load())*timePerOrder
	defer r.BeginWait("every order to be listed (--settle)", max(a.settleBy, a.backlogEnd))()
	// All nodes share one login, as a second may end the first.
	admin := r.AdminOn(buyer.AnyNode)
	admin.Login()
	admin.Close()

	nodes := r.Nodes()
	lists, reads := make([]*list, len(nodes)), make([]history.Op, len(nodes))
	var all sync.WaitGroup
	for i, node := range nodes {
		b := r.AdminOn(node)
		b.Session = admin.Session.Clone()
		all.Go(func() {
			defer b.Close()
			lists[i], reads[i] = a.poll(ctx, b)
		})
	}
	all.Wait()
	// A node that crashed meanwhile has a finding of its own, and is left out.
	for i, node := range slices.Backward(nodes) {
		if lists[i] == nil && !r.Monitor.IsLive(node) {
			lists, reads = slices.Delete(lists, i, i+1), slices.Delete(reads, i, i+1)
		}
	}
	if len(lists) == 0 {
		return nil
	}
	// A later audit does not wait again for orders that this one found missing.
	if !slices.ContainsFunc(lists, func(l *list) bool { return l == nil || !l.complete }) {
		r.confirmed = a.expected
	}
	result := r.merge(lists, reads)
	result.After = after
	result.Interrupted = ctx.Err() != nil
	return result
}

// acknowledged returns the orders that earlier audits confirmed, and those acknowledged since.
func (r *Auditor) acknowledged() []ack {
	acks := slices.Clone(r.confirmed)
	r.Recorder.Since(&r.seen, func(op *history.Op) {
		if op.Kind == history.Order && op.OK() {
			acks = append(acks, ack{op.User, op.ID})
		}
	})
	slices.SortFunc(acks, func(a, b ack) int { return cmp.Compare(a.user, b.user) })
	return acks
}

// merge stores each different list once.
func (r *Auditor) merge(lists []*list, reads []history.Op) *history.Audit {
	result := new(history.Audit)
	index := map[uint64]int{}
	for i, l := range lists {
		if l == nil {
			result.Unread = append(result.Unread, history.Sample{Op: reads[i], Text: r.Recorder.Snapshot().TextOf(&reads[i])})
			continue
		}
		if _, known := index[l.digest]; !known {
			index[l.digest] = len(result.Lists)
			result.Lists = append(result.Lists, history.OrderList{Orders: l.orders})
		}
		stored := &result.Lists[index[l.digest]]
		stored.Reads = append(stored.Reads, reads[i])
	}
	return result
}

// poll returns a node's last list and the read that gave it, or nil and the read that failed. It
// returns a list that lacks orders only if that was read after the settling time.
func (a *audit) poll(ctx context.Context, b *buyer.Buyer) (*list, history.Op) {
	var last *list
	var lastRead history.Op
	for {
		got, op := a.readWithRetry(ctx, b, last)
		switch {
		case got == nil && last != nil && last.complete:
			return last, lastRead
		case got == nil || op.Start >= a.settleBy || got.complete && got == last:
			return got, op
		}
		wait := op.Start + a.interval - a.Now()
		if !got.complete {
			wait = min(max(a.interval, 2*(op.End-op.Start)), a.settleBy-a.Now())
		}
		if !sleep.For(ctx, wait) {
			return got, op
		}
		last, lastRead = got, op
	}
}

// readWithRetry reads until it gets a list, or the settling time and a few more tries have passed.
// If the list is the same as last, it returns last.
func (a *audit) readWithRetry(ctx context.Context, b *buyer.Buyer, last *list) (*list, history.Op) {
	for failures, timeouts := 1, 0; ; failures++ {
		orders, op := a.readInTurn(ctx, b)
		if op.OK() {
			return a.summarize(orders, last), op
		}
		if a.waitForNodes && !a.Monitor.AwaitNode(ctx, b.Node) {
			return nil, op
		}
		if op.Reason == history.Timeout {
			a.timedOut.Store(true)
			if op.Start < a.backlogEnd && ctx.Err() == nil {
				failures--
				continue
			}
			timeouts++
		}
		late := op.End >= a.settleBy || !a.waitForNodes
		if late && (failures > maxFailures || timeouts >= maxTimeouts) || !sleep.For(ctx, readInterval/10) {
			return nil, op
		}
	}
}

// readInTurn reads one node at a time once a read has timed out, as nodes that share a store may be
// slow only when read at once. If a read times out even so, taking turns gains nothing.
func (a *audit) readInTurn(ctx context.Context, b *buyer.Buyer) ([]history.ListedOrder, history.Op) {
	if !a.timedOut.Load() {
		return a.read(ctx, b)
	}
	a.oneAtATime.Lock()
	if a.timedOutAlone {
		a.oneAtATime.Unlock()
		return a.read(ctx, b)
	}
	defer a.oneAtATime.Unlock()
	orders, op := a.read(ctx, b)
	a.timedOutAlone = op.Reason == history.Timeout
	return orders, op
}

// read logs in again if it must, since the node may have restarted or may keep tokens of its own.
func (a *audit) read(ctx context.Context, b *buyer.Buyer) ([]history.ListedOrder, history.Op) {
	b.Timeout = 0
	if len(b.Session.Token()) == 0 && !b.Login() {
		return nil, b.LastOp()
	}
	if ctx.Err() == nil {
		b.Timeout = a.timeout
	}
	op, result := b.Send(api.Call{Step: a.API.Step(history.ListAll), ListSize: a.MaxOrders()}, nil)
	if op.Refused() {
		b.Session.Reset(b.User)
	}
	return result.Orders, op
}

var digestSeed = maphash.MakeSeed()

// summarize makes a list of the orders that a read gave. It returns last if that has the same orders.
func (a *audit) summarize(orders []history.ListedOrder, last *list) *list {
	l := &list{orders: orders}
	for _, o := range orders {
		sum := o.ID + uint64(o.Total)<<32 + uint64(o.State)<<24 + uint64(o.User)
		for _, line := range o.Lines {
			sum += maphash.Comparable(digestSeed, line)
		}
		l.digest += maphash.Comparable(digestSeed, sum)
	}
	if last != nil && last.digest == l.digest {
		return last
	}
	listed := make([]uint64, len(orders))
	for i, o := range orders {
		listed[i] = o.ID
	}
	slices.Sort(listed)
	l.complete = hasOneOfEachUser(listed, a.expected)
	return l
}

// hasOneOfEachUser reports whether some sorted ids have one of each user's orders. It is no use waiting
// for a second: the replies already prove a double order, and that may have replaced the first.
func hasOneOfEachUser(listed []uint64, acks []ack) bool {
	found := false
	for i, a := range acks {
		_, isListed := slices.BinarySearch(listed, a.id)
		found = found || isListed
		if isUsersLast := i+1 == len(acks) || acks[i+1].user != a.user; isUsersLast {
			if !found {
				return false
			}
			found = false
		}
	}
	return true
}

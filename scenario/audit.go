package scenario

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

const (
	// auditGap is how far apart the two reads are that must agree.
	auditGap = time.Second
	// leastListTime, plus listTimeEach for every order, is the least time that a list is given.
	leastListTime = 5 * time.Second
	listTimeEach  = 100 * time.Microsecond
	// A node whose time is up is still given this many reads in a row, or this many timeouts.
	lateReads    = 10
	listTimeouts = 2
)

// auditor reads the administrator's list on every node.
type auditor struct {
	*Run
	token    []byte
	expected []uint64 // the acknowledged ids that the lists must come to hold
	settled  time.Duration
	timeout  time.Duration
	// drainedBy is when a timeout can no longer be put down to the backlog that the load left.
	drainedBy time.Duration
	// patient auditors wait out the settling time for a node that is down.
	patient bool

	slow atomic.Bool // a read has timed out
	turn sync.Mutex
	hung bool

	mu     sync.Mutex
	seed   maphash.Seed
	bodies map[uint64]*reading // by hash, to spare parsing a list twice
}

// reading is a list that a node gave.
type reading struct {
	orders   []history.ListedOrder
	digest   uint64 // the same for any order of orders and items
	complete bool
}

// Audit polls each node until its list holds every acknowledged order and is the same on two reads
// a second apart, or the settling time has passed. Once ctx has ended it reads just once. It
// reports whether every node gave a list.
func (r *Run) Audit(ctx context.Context, after history.Phase) bool {
	a := &auditor{Run: r, seed: maphash.MakeSeed(), bodies: map[uint64]*reading{}, patient: after < history.Exploration}
	if a.patient {
		r.AwaitServer(ctx)
		if !r.isLive(AnyNode) {
			return false
		}
		r.enter(history.AuditPhase)
	}
	a.drainedBy = r.Now() + r.backlog()
	a.expected = slices.Clone(r.confirmed)
	r.Since(&r.audited, func(op *history.Op) {
		if op.Step == wire.Order && op.OK() {
			a.expected = append(a.expected, op.ID)
		}
	})
	slices.Sort(a.expected)
	a.expected = slices.Compact(a.expected)
	a.settled = r.Now() + r.Settings.Settle
	a.timeout = max(leastListTime, r.Settings.Timeout, r.Settings.Settle) + time.Duration(r.Progress.Orders.Load())*listTimeEach
	admin := r.Visitor(r.admin, AnyNode)
	admin.Login()
	admin.Leave()
	a.token = admin.token

	nodes := r.Nodes()
	readings, reads := make([]*reading, len(nodes)), make([]history.Op, len(nodes))
	var wg sync.WaitGroup
	for i, node := range nodes {
		wg.Go(func() { readings[i], reads[i] = a.poll(ctx, node) })
	}
	wg.Wait()
	// A node that crashed meanwhile has a finding of its own, and is no part of the audit.
	for i, node := range slices.Backward(nodes) {
		if readings[i] == nil && !r.isLive(node) {
			readings, reads = slices.Delete(readings, i, i+1), slices.Delete(reads, i, i+1)
		}
	}
	if len(readings) == 0 {
		return false
	}
	r.Recorder.With(func(h *history.History) {
		audit := collate(h, readings, reads)
		audit.After, audit.Interrupted = after, ctx.Err() != nil
		h.Audits = append(h.Audits, audit)
	})
	// A later audit does not wait again for orders that this one found lost.
	if !slices.ContainsFunc(readings, func(r *reading) bool { return r == nil || !r.complete }) {
		r.confirmed = a.expected
	}
	return !slices.Contains(readings, nil)
}

// collate stores each different list once.
func collate(h *history.History, readings []*reading, reads []history.Op) (audit history.Audit) {
	place := map[uint64]int{}
	for i, r := range readings {
		if r == nil {
			audit.Unread = append(audit.Unread, history.Sample{Op: reads[i], Text: h.TextOf(&reads[i])})
			continue
		}
		if _, ok := place[r.digest]; !ok {
			place[r.digest] = len(audit.Lists)
			audit.Lists = append(audit.Lists, history.OrderList{Orders: r.orders})
		}
		list := &audit.Lists[place[r.digest]]
		list.Reads = append(list.Reads, reads[i])
	}
	return audit
}

// poll returns a node's last list and the read that gave it, or nil and the read that failed. A
// list that lacks orders is returned only if it was read after the settling time.
func (a *auditor) poll(ctx context.Context, node int) (*reading, history.Op) {
	b := a.Visitor(a.admin, node)
	defer b.Leave()
	b.token = slices.Clone(a.token)
	var last *reading
	var lastRead history.Op
	for {
		got, op := a.insist(ctx, b)
		switch {
		case got == nil && last != nil && last.complete:
			return last, lastRead
		case got == nil || op.Start >= a.settled || got.complete && last != nil && got.digest == last.digest:
			return got, op
		}
		wait := op.Start + auditGap - a.Now()
		if !got.complete {
			wait = min(max(auditGap, 2*(op.End-op.Start)), a.settled-a.Now())
		}
		if last, lastRead = got, op; !Pause(ctx, wait) {
			return got, op
		}
	}
}

// insist reads until it gets a list, or the settling time and a few more tries have gone by.
func (a *auditor) insist(ctx context.Context, b *Buyer) (*reading, history.Op) {
	for failures, timeouts := 1, 0; ; failures++ {
		read := a.read
		if a.slow.Load() {
			read = a.readAlone
		}
		got, op := read(ctx, b)
		if got == nil && a.patient {
			a.AwaitServer(ctx)
			if !a.isLive(b.Node) {
				return nil, op
			}
		}
		if op.Failure == history.Timeout {
			a.slow.Store(true)
			if op.Start < a.drainedBy && ctx.Err() == nil {
				failures--
				continue
			}
			timeouts++
		}
		late := op.End >= a.settled || !a.patient
		if got != nil || late && (failures > lateReads || timeouts >= listTimeouts) || !Pause(ctx, auditGap/10) {
			return got, op
		}
	}
}

// readAlone waits its turn: lists built from one store may be slow only for being read at once.
// After one that timed out even so, there is nothing to gain by waiting.
func (a *auditor) readAlone(ctx context.Context, b *Buyer) (*reading, history.Op) {
	if a.turn.Lock(); a.hung {
		a.turn.Unlock()
		return a.read(ctx, b)
	}
	defer a.turn.Unlock()
	got, op := a.read(ctx, b)
	a.hung = op.Failure == history.Timeout
	return got, op
}

// read logs in again if it must: the node may have restarted, or keep tokens of its own.
func (a *auditor) read(ctx context.Context, b *Buyer) (got *reading, op history.Op) {
	if len(b.token) == 0 && !b.Login() {
		return nil, b.ops[len(b.ops)-1]
	}
	call := Call{Step: wire.Admin, Room: a.listRoom(), Timeout: a.timeout}
	if ctx.Err() != nil {
		call.Timeout = a.Settings.Timeout
	}
	op = b.Do(call, func(_ *history.Op, body []byte) (err error) {
		got, err = a.parse(b, body)
		return err
	})
	if op.Refusal != 0 {
		b.token = nil
	}
	return got, op
}

func (a *auditor) parse(b *Buyer, body []byte) (*reading, error) {
	key := maphash.Bytes(a.seed, body)
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.bodies[key]; known != nil {
		return known, nil
	}
	orders, err := b.readOrders(body, true, 0)
	if err != nil {
		return nil, err
	}
	r, listed := &reading{orders: orders}, make([]uint64, len(orders))
	for i, o := range orders {
		sum := o.ID + uint64(o.Total)<<32 + uint64(o.User)
		for _, item := range o.Lines {
			sum += maphash.Comparable(a.seed, item)
		}
		listed[i] = o.ID
		r.digest += maphash.Comparable(a.seed, sum)
	}
	slices.Sort(listed)
	r.complete = contains(listed, a.expected)
	if len(a.bodies) >= len(a.Nodes()) {
		clear(a.bodies) // a list that keeps changing must not pile up
	}
	a.bodies[key] = r
	return r, nil
}

// contains reports whether one sorted list has all of another.
func contains(all, some []uint64) bool {
	for _, id := range all {
		if len(some) > 0 && some[0] == id {
			some = some[1:]
		}
	}
	return len(some) == 0
}

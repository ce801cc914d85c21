package doctor

import (
	"context"
	"slices"
	"sync"
	"time"

	"flashjudge/api"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/preflight"
)

// All nodes are measured over the same stretch of time, so that whatever else this machine is
// doing affects them all alike.
const (
	aloneFor  = 600 * time.Millisecond
	loadedFor = 400 * time.Millisecond
	roundGap  = 5 * time.Millisecond
	// requestTimeout keeps an overloaded node from using up the checklist's time.
	requestTimeout = 700 * time.Millisecond
	// resendDelay is the least that TCP takes to resend a packet that is lost with none behind it.
	resendDelay = 200 * time.Millisecond
)

// samples are requests of one kind to one node.
type samples struct {
	times []time.Duration
	// size is that of a reply, and received counts parts of replies too.
	size, received int
	failed         int
}

func (s *samples) add(op history.Op) {
	s.received += int(op.BytesIn)
	switch {
	case op.Reason == history.JudgeLimit:
	case op.OK():
		s.times = append(s.times, op.End-op.Start)
		s.size = int(op.BytesIn)
	case op.Reason == history.Timeout: // it took that long at least
		s.times = append(s.times, op.End-op.Start)
	case op.Status == 0 || op.Reason == history.Cut:
		s.failed++
	}
}

// resent counts the requests that took so much longer than most that a packet was likely sent again.
func (s *samples) resent() (n int) {
	usual := quantile(s.times, 0.5)
	for _, t := range s.times {
		if t >= 2*usual+resendDelay {
			n++
		}
	}
	return n
}

// measurements are those of one node: small and large replies, one at a time and many at once.
type measurements struct {
	small, large, manySmall, manyLarge samples
	// throughput is the bytes a second of manyLarge.
	throughput float64
}

// sendSmall asks for the smallest reply that a buyer gets.
func (e *exam) sendSmall(b *buyer.Buyer) history.Op {
	return timed(b, api.Call{Step: e.API.Step(history.ListOwn)})
}

// sendLarge asks for the largest.
func (e *exam) sendLarge(b *buyer.Buyer) history.Op {
	return timed(b, api.Call{Step: slices.Max(e.API.Steps(history.Browse)), Verbose: true})
}

// timed sends a call only to time it.
func timed(b *buyer.Buyer, call api.Call) history.Op {
	call.SkipBody = true
	b.Timeout = requestTimeout
	op, _ := b.Send(call, nil)
	b.Timeout = 0
	return op
}

// measure measures every node, and returns how many bytes a second all of them together sent.
func (e *exam) measure(ctx context.Context) (links []link, total float64) {
	all := make([]measurements, len(e.ofNode))
	e.onAllNodes(func(node int) { e.alone(ctx, node, &all[node]) })
	connections := e.connectionsPerNode(all)
	clones := make([][]*buyer.Buyer, len(all))
	e.onAllNodes(func(node int) {
		for range connections {
			clone := e.buyers[node].Clone()
			clone.Node = node
			clones[node] = append(clones[node], clone)
		}
		flood(ctx, clones[node], e.sendSmall, &all[node].manySmall)
	})
	e.onAllNodes(func(node int) {
		began := time.Now()
		flood(ctx, clones[node], e.sendLarge, &all[node].manyLarge)
		all[node].throughput = float64(all[node].manyLarge.received) / time.Since(began).Seconds()
		for _, clone := range clones[node] {
			clone.Close()
		}
	})
	for _, node := range e.Nodes() {
		links = append(links, all[node].link(connections))
		total += all[node].throughput
	}
	return links, total
}

// alone sends one request at a time. The first round opens the connection and widens its window.
func (e *exam) alone(ctx context.Context, node int, p *measurements) {
	b := e.buyers[node]
	began := time.Now()
	e.sendSmall(b)
	for {
		p.small.add(e.sendSmall(b))
		p.large.add(e.sendLarge(b))
		if time.Since(began) > aloneFor || !sleep.For(ctx, roundGap) {
			return
		}
	}
}

// connectionsPerNode returns how many connections to each node could carry twice the planned sale's bytes,
// so that distance is not mistaken for a lack of bandwidth.
func (e *exam) connectionsPerNode(all []measurements) int {
	const minimum, maximum, inAll = 8, 256, 1024
	var waits []time.Duration
	size := 1
	for _, node := range e.Nodes() {
		waits = append(waits, quantile(all[node].large.times, quick))
		size = max(size, all[node].large.size)
	}
	need := 2 * e.demand.Rate() * e.bytesPerBuyer * quantile(waits, 0.5).Seconds() / float64(size*len(waits))
	connections := min(max(minimum, int(min(need, maximum))), max(2, inAll/len(waits)))
	return min(connections, e.Settings.Concurrency, preflight.MaxConcurrency(len(waits)))
}

func flood(ctx context.Context, buyers []*buyer.Buyer, send func(*buyer.Buyer) history.Op, into *samples) {
	var mu sync.Mutex
	began := time.Now()
	together(buyers, len(buyers), func(b *buyer.Buyer) {
		for more := true; more; more = time.Since(began) < loadedFor && ctx.Err() == nil {
			op := send(b)
			mu.Lock()
			into.add(op)
			mu.Unlock()
		}
	})
}

// estimateBytesPerBuyer adds up the replies to the Browse steps, and counts every other reply as large as a login's.
func (e *exam) estimateBytesPerBuyer() float64 {
	b := e.buyers[e.Nodes()[0]]
	browse := e.API.Steps(history.Browse)
	var bytes, login int
	for _, step := range browse {
		bytes += int(b.Call(step, buyer.Reservation{}).BytesIn)
	}
	e.Recorder.Since(new(int), func(op *history.Op) {
		if op.Kind == history.Login && op.OK() {
			login = int(op.BytesIn)
		}
	})
	return float64(bytes + (e.Sale.RequestsPerBuyer-len(browse))*login)
}

package doctor

import (
	"context"
	"strconv"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

// All nodes are measured over the same stretch of time, so that whatever else this machine is
// doing falls on all alike.
const (
	aloneFor   = 600 * time.Millisecond
	crowdedFor = 400 * time.Millisecond
	roundGap   = 5 * time.Millisecond
	// probeTimeout keeps a choked node from using up the checklist's time.
	probeTimeout = 700 * time.Millisecond
	replyRoom    = 64 << 20
	// stall is the least that TCP takes to resend a packet that is lost with none behind it.
	stall = 200 * time.Millisecond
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
	case op.Failure == history.JudgeLimit:
	case op.OK():
		s.times, s.size = append(s.times, op.End-op.Start), int(op.BytesIn)
	case op.Failure == history.Timeout: // it took that long at least
		s.times = append(s.times, op.End-op.Start)
	case op.Status == 0 || op.Failure == history.Cut:
		s.failed++
	}
}

// stalled counts the requests that took a resend longer than most.
func (s *samples) stalled() (n int) {
	usual := quantile(s.times, 0.5)
	for _, t := range s.times {
		if t >= 2*usual+stall {
			n++
		}
	}
	return n
}

// probes are all that is measured of a node: small and large replies, one at a time and many at once.
type probes struct {
	small, large, manySmall, manyLarge samples
	// throughput is the bytes a second of manyLarge.
	throughput float64
}

func (e *exam) smallCall() scenario.Call {
	return scenario.Call{Step: wire.Orders, Timeout: probeTimeout}
}

// largeCall asks for the largest reply that the API gives a buyer.
func (e *exam) largeCall() scenario.Call {
	call := scenario.Call{Step: wire.Foods, Room: replyRoom, Timeout: probeTimeout}
	if areas := e.Goods.Areas; len(areas) > 0 {
		call.Step, call.ID, call.Header = wire.Map, strconv.Itoa(int(areas[0].ID)), "Accept: application/json\r\n"
	}
	return call
}

// measure probes every node, and returns how many bytes a second all of them together sent.
func (e *exam) measure(ctx context.Context) (links []link, total float64) {
	all := make([]probes, len(e.ofNode))
	e.onAllNodes(func(node int) { e.alone(ctx, node, &all[node]) })
	lanes := e.lanesFor(all)
	crowds := make([][]*scenario.Buyer, len(all))
	e.onAllNodes(func(node int) {
		for range lanes {
			twin := e.visitors[node].Twin()
			twin.Node, crowds[node] = node, append(crowds[node], twin)
		}
		flood(ctx, crowds[node], e.smallCall(), &all[node].manySmall)
	})
	e.onAllNodes(func(node int) {
		began := time.Now()
		flood(ctx, crowds[node], e.largeCall(), &all[node].manyLarge)
		all[node].throughput = float64(all[node].manyLarge.received) / time.Since(began).Seconds()
		for _, twin := range crowds[node] {
			twin.Leave()
		}
	})
	for _, node := range e.Nodes() {
		links, total = append(links, all[node].link(lanes)), total+all[node].throughput
	}
	return links, total
}

// alone sends one request at a time. The first round opens the connection and widens its window.
func (e *exam) alone(ctx context.Context, node int, p *probes) {
	b, began := e.visitors[node], time.Now()
	b.Do(e.smallCall(), nil)
	for {
		p.small.add(b.Do(e.smallCall(), nil))
		p.large.add(b.Do(e.largeCall(), nil))
		if time.Since(began) > aloneFor || !scenario.Pause(ctx, roundGap) {
			return
		}
	}
}

// lanesFor returns how many connections to each node could carry twice the planned sale's bytes,
// lest distance be taken for a lack of bandwidth.
func (e *exam) lanesFor(all []probes) int {
	const least, most, inAll = 8, 256, 1024
	var waits []time.Duration
	size := 1
	for _, node := range e.Nodes() {
		waits, size = append(waits, quantile(all[node].large.times, quick)), max(size, all[node].large.size)
	}
	need := 2 * e.demand.Rate() * e.bytesPerBuyer * quantile(waits, 0.5).Seconds() / float64(size*len(waits))
	lanes := min(max(least, int(min(need, most))), max(2, inAll/len(waits)))
	return min(lanes, e.Settings.Concurrency, scenario.MostLanes(len(waits)))
}

func flood(ctx context.Context, crowd []*scenario.Buyer, call scenario.Call, into *samples) {
	var mu sync.Mutex
	began := time.Now()
	together(crowd, len(crowd), func(b *scenario.Buyer) {
		for more := true; more; more = time.Since(began) < crowdedFor && ctx.Err() == nil {
			op := b.Do(call, nil)
			mu.Lock()
			into.add(op)
			mu.Unlock()
		}
	})
}

// weighBuyer estimates the bytes of reply that a buyer gets: those of each step that only reads,
// and as many as a login's for every other request.
func (e *exam) weighBuyer() float64 {
	b, shape := e.visitors[e.Nodes()[0]], e.Sale().Shape()
	var bytes, reads, login int
	for _, step := range shape.Steps {
		if step.Endpoint().Method == wire.Orders.Endpoint().Method {
			bytes, reads = bytes+int(e.Sale().Call(b, step, scenario.Basket{}).BytesIn), reads+1
		}
	}
	e.Since(new(int), func(op *history.Op) {
		if op.Step == wire.Login && op.OK() {
			login = int(op.BytesIn)
		}
	})
	return float64(bytes + (shape.Requests-reads)*login)
}

package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/capacity"
	"flashjudge/scenario/checklist"
	"flashjudge/scenario/preflight"
)

// A node stands out only if it is so many times worse than the others, and worse by a floor that
// a busy machine does not reach by chance.
const (
	// quick is the quantile that times are read at: noise only ever adds to them.
	quick = 0.2

	slowFactor, slowFloor         = 2, 5 * time.Millisecond
	narrowFactor                  = 4
	transferFloor, loadedFloor    = 1500 * time.Microsecond, 5 * time.Millisecond
	lossFactor, lossFloor, losses = 4, 0.002, 3
)

// link is what the measurements show of the way to one node.
type link struct {
	// roundTrip is how long a reply of no size would take, and transfer how much longer a large one does.
	roundTrip, transfer time.Duration
	// loaded is how long a large reply takes among many, and loadedTransfer how much of that is for its size.
	loaded, loadedTransfer time.Duration
	// throughput is the bytes a second that those large replies came to.
	throughput float64
	sent, lost int
	// unanswered says that no small request got a reply, so that the times mean nothing.
	unanswered bool
}

func (p *measurements) link(connections int) link {
	small, large := quantile(p.small.times, quick), quantile(p.large.times, quick)
	l := link{roundTrip: small, transfer: max(0, large-small), throughput: p.throughput,
		unanswered: len(p.small.times) == 0, loaded: quantile(p.manyLarge.times, 0.5)}
	l.loadedTransfer = max(0, l.loaded-quantile(p.manySmall.times, 0.5))
	// A narrow link holds up even a small reply, and that is not distance.
	if more := p.large.size - p.small.size; more > 0 {
		l.roundTrip = max(0, small-l.transfer*time.Duration(p.small.size)/time.Duration(more))
	}
	l.sent, l.lost = len(p.manySmall.times)+p.manySmall.failed, p.manySmall.failed
	// One pause of the node or of this machine delays every connection once, with nothing lost.
	if resent := p.manySmall.resent(); resent > connections {
		l.lost += resent
	}
	return l
}

func (l link) loss() float64 { return float64(l.lost) / float64(max(1, l.sent)) }

// faults are the ways in which a link stands out.
type faults struct{ slow, narrow, lossy bool }

// against compares a link with what is usual. One cause is not reported as two: a node that is
// only far away is slow for replies of any size, and a narrow link drops what does not fit.
func (l link) against(usual link) (f faults) {
	alone := l.transfer > narrowFactor*usual.transfer+transferFloor && l.transfer > l.roundTrip/2
	loaded := l.loaded > narrowFactor*usual.loaded+loadedFloor && l.loadedTransfer > l.loaded*2/3
	f.narrow = alone || loaded
	f.slow = l.roundTrip > slowFactor*usual.roundTrip+slowFloor && (!f.narrow || l.roundTrip > l.transfer/10)
	f.lossy = l.lost >= losses && l.loss() > lossFactor*usual.loss()+lossFloor && !f.narrow
	return f
}

// medianOfOthers returns the median of the other links. With no others, it returns the link
// itself, without its losses.
func medianOfOthers(links []link, i int) link {
	others := slices.Delete(slices.Clone(links), i, i+1)
	others = slices.DeleteFunc(others, func(l link) bool { return l.unanswered })
	if len(others) == 0 {
		alone := links[i]
		alone.lost = 0
		return alone
	}
	median := func(of func(link) float64) float64 {
		values := make([]float64, len(others))
		for j, l := range others {
			values[j] = of(l)
		}
		return quantile(values, 0.5)
	}
	const parts = 1e6
	return link{
		roundTrip:  time.Duration(median(func(l link) float64 { return float64(l.roundTrip) })),
		transfer:   time.Duration(median(func(l link) float64 { return float64(l.transfer) })),
		loaded:     time.Duration(median(func(l link) float64 { return float64(l.loaded) })),
		throughput: median(func(l link) float64 { return l.throughput }),
		sent:       parts, lost: int(parts * median(link.loss)),
	}
}

func faultsOf(links []link) []faults {
	found := make([]faults, len(links))
	for i, l := range links {
		found[i] = l.against(medianOfOthers(links, i))
	}
	return found
}

// links compares the nodes. Whatever stands out must do so again in a second measurement.
func (e *exam) links(ctx context.Context) {
	e.bytesPerBuyer = e.estimateBytesPerBuyer()
	need := e.demand.Rate() * e.bytesPerBuyer
	links, total := e.measure(ctx)
	found := faultsOf(links)
	if total < need || slices.ContainsFunc(found, func(f faults) bool { return f != faults{} }) {
		var again float64
		links, again = e.measure(ctx)
		total = max(total, again)
		for i, f := range faultsOf(links) {
			found[i] = faults{f.slow && found[i].slow, f.narrow && found[i].narrow, f.lossy && found[i].lossy}
		}
	}
	for i, node := range e.Nodes() {
		e.add(node, links[i].lines(e.url(node), found[i], medianOfOthers(links, i))...)
	}
	e.ofAll = append(e.ofAll, checklist.Passed(checklist.AllNodes, "bandwidth",
		fmt.Sprintf("at least %s; %.0f buyers a second need %s", mbit(total), e.demand.Rate(), mbit(need))).
		Unless(total >= need, checklist.Warn, "Check the uplink, or make the replies smaller. "+
			"This machine's own link, or the CPU at either end, may also be the bottleneck."))
}

func (l link) lines(url string, f faults, usual link) []checklist.Line {
	loss := checklist.Passed(url, "loss", fmt.Sprintf("%d of %d requests were lost or sent again", l.lost, l.sent)).
		Unless(!f.lossy, checklist.Warn, "Look for a bad cable or port, and for errors in `ip -s link` along the way.")
	if l.unanswered {
		return []checklist.Line{loss, {Subject: url, Name: "round trip", Level: checklist.Warn,
			Figure: "could not be measured, as a buyer's list of orders cannot be read", Remedy: preflight.SeeRun}}
	}
	return []checklist.Line{
		l.roundTripLine(url, f, usual),
		loss,
		checklist.Passed(url, "throughput", mbit(l.throughput)+when(f.narrow, ", throttled compared with the others' "+mbit(usual.throughput))).
			Unless(!f.narrow, checklist.Warn, "Check its link's speed and duplex, and any cap on bandwidth or traffic that shares the link."),
	}
}

func (l link) roundTripLine(url string, f faults, usual link) checklist.Line {
	return checklist.Passed(url, "round trip", brief(l.roundTrip).String()+when(f.slow, fmt.Sprintf(", slow compared with the others' %v", brief(usual.roundTrip)))).
		Unless(!f.slow, checklist.Warn, "Check its route and its load, and how far it is from the store.")
}

func mbit(bytesPerSecond float64) string {
	if m := capacity.Mbit(bytesPerSecond); m < 10 {
		return fmt.Sprintf("%.2f Mbit/s", m)
	}
	return fmt.Sprintf("%.0f Mbit/s", capacity.Mbit(bytesPerSecond))
}

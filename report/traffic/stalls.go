package traffic

import (
	"math"
	"net/http"
	"slices"
	"time"

	"flashjudge/engine/stall"
	"flashjudge/history"
)

const (
	// MaxBusy is the share of the rush that a worker may be busy for without being the bottleneck.
	MaxBusy = 0.9
	// A worker is also the bottleneck if it stalls for over maxStalled of the rush, or for maxStall at once.
	maxStalled = 0.25
	maxStall   = time.Second
	// In a paced rush, the buyers who were due during a stall arrive together when it ends. A server
	// at 80% of its capacity needs recoveryFactor times the stall's length to catch up.
	recoveryFactor = 4
)

// servedShare is the share of a worker's buyers who met no error. A dead server refuses connections
// at once, which keeps a worker busy but does not make it the bottleneck.
func servedShare(w history.Worker) float64 { return 1 - float64(w.Failed)/float64(max(1, w.Buyers)) }

// Saturated reports whether a worker had no idle time.
func Saturated(w history.Worker) bool { return w.Busy*servedShare(w) > MaxBusy }

// JudgeLimited reports whether a worker's own slowness affected what it measured.
func JudgeLimited(w history.Worker) bool {
	_, longest := w.Stalls.Total()
	return Saturated(w) || w.StalledShare*servedShare(w) > maxStalled || longest >= maxStall
}

// delays says how much of a request's latency one worker's stalls may have caused.
type delays struct {
	stalls stall.List
	// backlog has, in a paced rush, the longest queueing delay that the stalls may have caused by
	// the end of each one.
	backlog []time.Duration
}

func newDelays(stalls stall.List, paced bool) delays {
	d := delays{stalls: stalls}
	if paced {
		for i, s := range stalls {
			d.backlog = append(d.backlog, max(s.Length(), d.backlogAt(i-1, s.End)))
		}
	}
	return d
}

// backlogAt returns how much of the backlog after the i-th stall is left at the given time.
func (d delays) backlogAt(i int, at time.Duration) time.Duration {
	if i < 0 || d.backlog == nil {
		return 0
	}
	return d.backlog[i] - max(0, at-d.stalls[i].End)/recoveryFactor
}

func (d delays) between(from, to time.Duration) time.Duration {
	return max(d.stalls.Between(from, to), d.backlogAt(d.stalls.EndedBy(to)-1, from))
}

// stalledWorker is a worker's stalls on the run's clock, with the times of the orders that it placed.
type stalledWorker struct {
	all, long delays
	orders    []time.Duration
}

// BestCase is the best that the server might have done if the judge had never stalled.
type BestCase struct {
	Steps []Step
	// Orders has the times of the orders, sorted, on a clock that stops while their worker is stalled.
	Orders []time.Duration
	// Excused counts the buyers whose failure a long stall may explain.
	Excused int
}

// WithoutStalls measures the rush with the judge's stalls taken out. The rush must have a worker.
func WithoutStalls(h *history.History) (best BestCase) {
	workers := make([]stalledWorker, len(h.Rush.Workers))
	for i, w := range h.Rush.Workers {
		stalls := w.Stalls.Shifted(h.Rush.Start)
		paced := h.Settings.Pace != ""
		workers[i] = stalledWorker{all: newDelays(stalls, paced), long: newDelays(stalls.Long(), paced)}
	}
	type buyerState struct {
		user    int32
		due     time.Duration
		worker  *stalledWorker
		excused bool
	}
	var buyer buyerState
	best.Steps = measure(h.API, h.Ops, nil, func(op *history.Op) time.Duration {
		due := op.End - op.Latency()
		// The rush records a buyer's requests together, and in order.
		if buyer.worker == nil || op.User != buyer.user {
			i := slices.IndexFunc(h.Rush.Workers, func(w history.Worker) bool { return w.FirstUser <= op.User && op.User <= w.LastUser })
			buyer = buyerState{user: op.User, due: due, worker: &workers[max(0, i)]} // a local worker has no range of users
		}
		switch {
		case stallMayCause(op) && buyer.worker.long.between(buyer.due, op.End) > 0:
			if !buyer.excused {
				best.Excused++
			}
			buyer.excused = true
		case op.Reason == history.Timeout:
			return math.MaxInt64
		case op.Kind == history.Order && op.OK():
			buyer.worker.orders = append(buyer.worker.orders, op.End)
		}
		return op.Latency() - buyer.worker.all.between(due, op.End)
	}).Steps
	for i := range best.Steps {
		best.Steps[i].Errors = nil // the latencies already count each timeout that no stall explains
	}
	for _, w := range workers {
		slices.Sort(w.orders)
		previous, stalled := h.Rush.Start, time.Duration(0)
		for _, at := range w.orders {
			stalled += w.all.stalls.Between(previous, at)
			best.Orders = append(best.Orders, at-stalled)
			previous = at
		}
	}
	slices.Sort(best.Orders)
	return best
}

// stallMayCause reports whether a request failed in a way that a long stall can cause.
func stallMayCause(op *history.Op) bool {
	switch op.Reason {
	case history.NoConnection, history.Timeout, history.Reset:
		return true
	case history.BadStatus:
		return op.Status == http.StatusTooManyRequests || op.Status == http.StatusServiceUnavailable
	default:
		return op.Probe == 0 && (op.Reason == history.Expired || op.Reason == history.UnknownReservation)
	}
}

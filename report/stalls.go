package report

import (
	"math"
	"net/http"
	"slices"
	"time"

	"flashjudge/engine/stall"
	"flashjudge/history"
)

const (
	// In a paced rush, the buyers who were due during a stall arrive together when it ends. A server
	// at 80% of its capacity needs recoveryFactor times the stall's length to catch up.
	recoveryFactor = 4
	// timedOut stands for the latency of a timeout, which is over any limit.
	timedOut = time.Duration(math.MaxInt64)
)

// bestCase is the best that the server might have done if the judge had never stalled.
type bestCase struct {
	score int
	p99   map[string]time.Duration // by step
	// excused counts the buyers whose failure a long stall may explain.
	excused int
}

// delays says how much of a request's latency one worker's stalls may have caused.
type delays struct {
	stalls stall.List
	// backlog is, in a paced rush, the longest queueing delay that the stalls so far may have
	// caused at the end of each one.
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

// backlogAt returns what is left at the given time of the backlog after the i-th stall.
func (d delays) backlogAt(i int, at time.Duration) time.Duration {
	if i < 0 || d.backlog == nil {
		return 0
	}
	return d.backlog[i] - max(0, at-d.stalls[i].End)/recoveryFactor
}

func (d delays) between(from, to time.Duration) time.Duration {
	return max(d.stalls.Between(from, to), d.backlogAt(d.stalls.EndedBy(to)-1, from))
}

// stalledWorker is a worker's stalls on the run's clock, with the orders that it placed.
type stalledWorker struct {
	firstUser, lastUser int32
	all, long           delays
	orders              []time.Duration
}

func stalledWorkers(h *history.History) []stalledWorker {
	workers, paced := make([]stalledWorker, len(h.Rush.Workers)), h.Settings.Pace != ""
	for i, w := range h.Rush.Workers {
		all := w.Stalls.Shifted(h.Rush.Start)
		workers[i] = stalledWorker{firstUser: w.FirstUser, lastUser: w.LastUser, all: newDelays(all, paced), long: newDelays(all.Long(), paced)}
	}
	return workers
}

// workerOf returns the worker that sent a user's requests. A local run's only worker has no range of users.
func workerOf(workers []stalledWorker, user int32) *stalledWorker {
	for i := range workers {
		if w := &workers[i]; w.firstUser <= user && user <= w.lastUser {
			return w
		}
	}
	return &workers[0]
}

// bestCaseOf measures the rush again with the judge's stalls taken out. It returns nil if there were none.
func bestCaseOf(h *history.History) *bestCase {
	if !slices.ContainsFunc(h.Rush.Workers, func(w history.Worker) bool { return len(w.Stalls) > 0 }) {
		return nil
	}
	best, workers := &bestCase{p99: map[string]time.Duration{}}, stalledWorkers(h)
	var waits [history.MaxSteps][]wait
	var buyer struct {
		user    int32
		due     time.Duration
		worker  *stalledWorker
		excused bool
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Phase != history.Rush || op.Reason == history.JudgeLimit {
			continue
		}
		due := op.End - op.Latency()
		// The rush records a buyer's requests together, and in order.
		if buyer.worker == nil || op.User != buyer.user {
			buyer.user, buyer.due, buyer.worker, buyer.excused = op.User, due, workerOf(workers, op.User), false
		}
		w := buyer.worker
		latency := op.Latency() - w.all.between(due, op.End)
		switch {
		case stallMayCause(op) && w.long.between(buyer.due, op.End) > 0:
			if !buyer.excused {
				best.excused++
			}
			buyer.excused = true
		case op.Reason == history.Timeout:
			latency = timedOut
		case op.Kind == history.Order && op.OK():
			w.orders = append(w.orders, op.End)
		}
		waits[op.Step] = append(waits[op.Step], newWait(latency, 0))
	}
	for step, endpoint := range h.API.Endpoints {
		sortWaits(waits[step], make([]wait, len(waits[step])))
		best.p99[endpoint.Name] = latencyOf(waits[step]).P99
	}
	best.score = scoreWithoutStalls(workers, h.Rush)
	return best
}

// stallMayCause reports whether a request failed in a way that a long stall can bring about.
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

// scoreWithoutStalls scores the orders on a clock that stops while their worker is stalled.
func scoreWithoutStalls(workers []stalledWorker, rush history.Load) int {
	var times []time.Duration
	for _, w := range workers {
		slices.Sort(w.orders)
		previous, stalled := rush.Start, time.Duration(0)
		for _, at := range w.orders {
			stalled += w.all.stalls.Between(previous, at)
			times, previous = append(times, at-stalled), at
		}
	}
	slices.Sort(times)
	return scoreRush(times, rush.Start, rush.End).peak
}

// passes reports whether the run would have passed a gate in the best case.
func (b *bestCase) passes(g Gate, r *Report) bool {
	switch {
	case g.Name == accuracyGate:
		return r.Accuracy+ratio(b.excused, r.Rush.Buyers) >= g.Limit-1e-9
	case g.Step != "":
		// A gate on a step that was never called has no p99.
		return g.Actual > 0 && milliseconds(b.p99[g.Step]) <= g.Limit
	default:
		return float64(b.score) >= g.Limit
	}
}

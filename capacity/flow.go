package capacity

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
)

const (
	// A backlog is growing if visits take longer by mostGrowth of the time that passes, which is
	// about how far arrivals exceed the server's limit, and by leastGrowth in all.
	mostGrowth  = 0.025
	leastGrowth = 15 * time.Millisecond
)

// Flow is how buyers got through a trial.
type Flow struct {
	// Users are those who started, in order of id.
	Users []int32
	// Took is the time from the first buyer's arrival to the last reply.
	Took time.Duration
	// Throughput is the buyers a second that the server got through.
	Throughput float64
	// Growth is how much longer a visit took at the end than at the start, if the backlog kept growing.
	Growth time.Duration
	// Lateness is the p99 of how long after they were due buyers started.
	Lateness time.Duration
	// OverloadedAt is how far into the trial the server began to fail or delay buyers, if it then
	// did so until the end.
	OverloadedAt *time.Duration
	Shedding     *Shedding
}

// visit is one buyer's requests.
type visit struct {
	due, late, end time.Duration
	answered       [history.MaxSteps]uint8
	// slow says that a request took longer than its step's limit.
	failed, slow bool
}

func (v visit) length() time.Duration { return v.end - v.due }

// requests counts those that were answered, at the steps that count.
func (v visit) requests(counts func(history.Step) bool) (n int) {
	for step, answered := range v.answered {
		if counts(history.Step(step)) {
			n += int(answered)
		}
	}
	return n
}

// crowd is the visits of a trial, in the order that they were due.
type crowd struct {
	visits   []visit
	failures [history.MaxSteps]int
}

// ofVisit leaves out reading an order back, which may follow a pause.
func ofVisit(op *history.Op) bool {
	return op.Phase == history.Rush && op.Kind != history.ListOwn && op.Kind != history.ListAll
}

// Follow reads the flow from the requests of one trial. limit gives each step's limit on latency.
func Follow(ops []history.Op, limit func(history.Step) time.Duration) (flow Flow) {
	var c crowd
	places := map[int32]int{}
	for i := range ops {
		op := &ops[i]
		if !ofVisit(op) {
			continue
		}
		place, known := places[op.User]
		if !known {
			late := time.Duration(op.WaitMicros) * time.Microsecond
			place, places[op.User] = len(c.visits), len(c.visits)
			c.visits, flow.Users = append(c.visits, visit{due: op.Start - late, late: late}), append(flow.Users, op.User)
		}
		v := &c.visits[place]
		v.end, v.slow = max(v.end, op.End), v.slow || op.Latency() > limit(op.Step)
		if op.Answered() {
			v.answered[op.Step]++
		} else if op.Probe == 0 {
			v.failed = true
			c.failures[op.Step]++
		}
	}
	if len(c.visits) == 0 {
		return flow
	}
	slices.Sort(flow.Users)
	slices.SortFunc(c.visits, func(a, b visit) int { return cmp.Compare(a.due, b.due) })
	flow.Took = quantile(c.visits, 1, func(v visit) time.Duration { return v.end }) - c.visits[0].due
	flow.Throughput, flow.Growth = c.throughput(), growth(c.visits)
	flow.Shedding = c.shedding(ops)
	if first, found := c.overloadBegins(); found {
		flow.OverloadedAt = new(c.visits[first].due - c.visits[0].due)
		flow.Shedding = cmp.Or(flow.Shedding, c.queueing(first))
	}
	if flow.Shedding != nil {
		flow.Throughput = flow.Shedding.Sustained
	}
	flow.Lateness = quantile(c.visits, 0.99, func(v visit) time.Duration { return v.late })
	return flow
}

// overloadBegins returns the first visit that failed or was slow, of a series that lasts until the
// end of the trial. Trouble that the server recovered from is not overload.
func (c *crowd) overloadBegins() (first int, found bool) {
	const recoveredAfter = 6 // a sixth of the trial without trouble
	troubled := 0
	first = len(c.visits)
	for i, v := range slices.Backward(c.visits) {
		if first-i > len(c.visits)/recoveredAfter {
			break
		}
		if v.failed || v.slow {
			first, troubled = i, troubled+1
		}
	}
	return first, troubled >= 2
}

// limited returns a test for the steps that the server rations: the one with nearly all the
// failures, or else every step.
func (c *crowd) limited() func(history.Step) bool {
	all, most := 0, slices.Max(c.failures[:])
	for _, n := range c.failures {
		all += n
	}
	return func(step history.Step) bool { return most*10 < all*9 || c.failures[step] == most }
}

// worth returns how many whole visits one answered request to a limited step stands for.
func (c *crowd) worth(visits []visit) float64 {
	limited, whole, requests := c.limited(), 0, 0
	for _, v := range visits {
		if !v.failed {
			whole, requests = whole+1, requests+v.requests(limited)
		}
	}
	return float64(whole) / float64(max(1, requests))
}

// throughput counts requests and not whole visits, as a server that sheds load also spends itself
// on visits that then fail.
func (c *crowd) throughput() float64 {
	visits, limited, requests := c.visits, c.limited(), 0
	var end time.Duration
	for _, v := range visits {
		end, requests = max(end, v.end), requests+v.requests(limited)
	}
	served := float64(requests) * c.worth(visits)
	// The time that a visit takes with no queue is not time spent on the crowd.
	arrivals := visits[len(visits)-1].due - visits[0].due
	span := max(arrivals, end-visits[0].due-quantile(visits, 0, visit.length))
	gap := arrivals / time.Duration(max(1, len(visits)-1))
	return served / max(span+gap, time.Millisecond).Seconds()
}

// growth compares the trial's thirds by their quicker visits: a hiccup holds up some buyers, but a
// backlog holds up all.
func growth(visits []visit) time.Duration {
	const quick, leastVisits = 0.25, 4
	n := len(visits) / 3
	if n < leastVisits {
		return 0
	}
	first, middle, last := quantile(visits[:n], quick, visit.length), quantile(visits[n:2*n], quick, visit.length),
		quantile(visits[2*n:], quick, visit.length)
	grown, over := last-first, visits[2*n].due-visits[0].due
	if last <= middle || grown < leastGrowth || grown.Seconds() < mostGrowth*over.Seconds() {
		return 0
	}
	return grown
}

func quantile(visits []visit, q float64, of func(visit) time.Duration) time.Duration {
	times := make([]time.Duration, len(visits))
	for i, v := range visits {
		times[i] = of(v)
	}
	slices.Sort(times)
	return times[int(q*float64(len(times)-1))]
}

package capacity

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"flashjudge/history"
)

// A backlog is growing if visits lengthen by minGrowth in all, and by minGrowthRate of the time that
// passes. That rate is about the share by which arrivals exceed the server's limit.
const (
	minGrowthRate = 0.025
	minGrowth     = 15 * time.Millisecond
)

// visit is one buyer's requests.
type visit struct {
	due, late, end time.Duration
	answered       [history.MaxSteps]uint8
	// slow says that a request took longer than its step's limit.
	failed, slow bool
}

func (v visit) length() time.Duration { return v.end - v.due }

// requests counts the answered requests to the given steps.
func (v visit) requests(steps func(history.Step) bool) (n int) {
	for step, answered := range v.answered {
		if steps(history.Step(step)) {
			n += int(answered)
		}
	}
	return n
}

// load is the visits of a trial, sorted by when they were due.
type load struct {
	visits   []visit
	failures [history.MaxSteps]int
}

// inVisit leaves out the lists of orders, which a buyer may read after a pause.
func inVisit(op *history.Op) bool {
	return op.Phase == history.Rush && op.Kind != history.ListOwn && op.Kind != history.ListAll
}

// measureVisits returns a Trial with the fields from Users on. limit gives each step's latency limit.
func measureVisits(ops []history.Op, limit func(history.Step) time.Duration) (t Trial) {
	var l load
	indexOf := map[int32]int{}
	for i := range ops {
		op := &ops[i]
		if !inVisit(op) {
			continue
		}
		index, known := indexOf[op.User]
		if !known {
			index = len(l.visits)
			indexOf[op.User] = index
			late := time.Duration(op.WaitMicros) * time.Microsecond
			l.visits = append(l.visits, visit{due: op.Start - late, late: late})
		}
		v := &l.visits[index]
		v.end = max(v.end, op.End)
		v.slow = v.slow || op.Latency() > limit(op.Step)
		if op.Answered() {
			v.answered[op.Step]++
		} else if op.Probe == 0 {
			v.failed = true
			l.failures[op.Step]++
		}
	}
	if len(l.visits) == 0 {
		return t
	}
	slices.SortFunc(l.visits, func(a, b visit) int { return cmp.Compare(a.due, b.due) })
	t = Trial{
		Users: slices.Sorted(maps.Keys(indexOf)), Took: l.took(), Throughput: l.throughput(), Growth: growth(l.visits),
		Limiter: l.rejectingLimiter(ops), startDelay: quantile(l.visits, 0.99, func(v visit) time.Duration { return v.late }),
	}
	if first, found := l.overloadBegins(); found {
		t.OverloadedAt = new(l.visits[first].due - l.visits[0].due)
		t.Limiter = cmp.Or(t.Limiter, l.queueingLimiter(first))
	}
	if t.Limiter != nil {
		t.Throughput = t.Limiter.Sustained
	}
	return t
}

func (l *load) took() time.Duration {
	return slices.MaxFunc(l.visits, func(a, b visit) int { return cmp.Compare(a.end, b.end) }).end - l.visits[0].due
}

// overloadBegins returns the first of a series of failed or slow visits that lasts until the end of
// the trial. A series that the server recovered from is not overload.
func (l *load) overloadBegins() (first int, found bool) {
	const recoveredAfter = 6 // a sixth of the trial with no such visit
	affected := 0
	first = len(l.visits)
	for i, v := range slices.Backward(l.visits) {
		if first-i > len(l.visits)/recoveredAfter {
			break
		}
		if v.failed || v.slow {
			first = i
			affected++
		}
	}
	return first, affected >= 2
}

// limitedSteps returns a test for the steps that the server rate-limits: the one with nearly all
// the failures, or else every step.
func (l *load) limitedSteps() func(history.Step) bool {
	highest := slices.Max(l.failures[:])
	all := 0
	for _, n := range l.failures {
		all += n
	}
	return func(step history.Step) bool { return highest*10 < all*9 || l.failures[step] == highest }
}

// visitsPerRequest returns how many whole visits one answered request to a limited step stands for.
func (l *load) visitsPerRequest(visits []visit) float64 {
	limited := l.limitedSteps()
	var whole, requests int
	for _, v := range visits {
		if !v.failed {
			whole++
			requests += v.requests(limited)
		}
	}
	return float64(whole) / float64(max(1, requests))
}

// throughput counts requests and not whole visits, because a server that sheds load also works on
// visits that then fail.
func (l *load) throughput() float64 {
	limited := l.limitedSteps()
	requests := 0
	for _, v := range l.visits {
		requests += v.requests(limited)
	}
	served := float64(requests) * l.visitsPerRequest(l.visits)
	arrivals := l.visits[len(l.visits)-1].due - l.visits[0].due
	// The shortest visit is the time that one takes with no queue, which does not limit throughput.
	span := max(arrivals, l.took()-quantile(l.visits, 0, visit.length))
	gap := arrivals / time.Duration(max(1, len(l.visits)-1))
	return served / max(span+gap, time.Millisecond).Seconds()
}

// growth compares the thirds of a trial by their faster visits: a brief pause delays some buyers,
// but a backlog delays all.
func growth(visits []visit) time.Duration {
	const fast, minVisits = 0.25, 4
	n := len(visits) / 3
	if n < minVisits {
		return 0
	}
	first := quantile(visits[:n], fast, visit.length)
	middle := quantile(visits[n:2*n], fast, visit.length)
	last := quantile(visits[2*n:], fast, visit.length)
	grown, over := last-first, visits[2*n].due-visits[0].due
	if last <= middle || grown < minGrowth || grown.Seconds() < minGrowthRate*over.Seconds() {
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

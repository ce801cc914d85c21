package checker_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/dataset"
	"flashjudge/history"
)

// maxUsers bounds the ids of simulated users. Scripts that are added to a simulation use higher ones.
const maxUsers = 10

// server is the state of a correct server, as a value.
type server[S any] interface {
	comparable
	// Apply acts on a valid request in one step.
	Apply(op *history.Op, now time.Duration) (S, history.Reason)
	// OrdersOf returns a user's orders, as a list shows them.
	OrdersOf(user int32, now time.Duration) []history.ListedOrder
	// Shows returns what a read shows of an item.
	Shows(item int32, now time.Duration) int32
}

// harness is a sale with its correct servers.
type harness[S server[S]] struct {
	Sale    *checker.Sale
	API     *history.API
	Catalog dataset.Catalog
	// Servers has each valid variant, in its initial state.
	Servers []S
	// Requests draws the steps, purchases and numbers of one user's requests.
	Requests func(random *rand.Rand, phase history.Phase) []history.Op
	// Refusals are those that a wrong reply to each step is drawn from.
	Refusals map[history.Kind][]history.Reason
	// SplitLines lets lists show an item in several lines, some of which cancel out.
	SplitLines bool
}

// event is a request with the moment at which the server acts on it, or never.
type event struct {
	history.Op
	acts time.Duration
}

const never = time.Duration(1 << 62)

// simulation is a run under way.
type simulation[S server[S]] struct {
	*harness[S]
	*checkertest.Run
	random *rand.Rand
	// unknown is the share of requests that get no answer; pause is the longest between two.
	unknown float64
	pause   time.Duration
	// states[i] is the server from times[i] on.
	states []S
	times  []time.Duration
}

func (m *harness[S]) begin(seed uint64) *simulation[S] {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation[S]{harness: m, Run: checkertest.New(m.API, m.Catalog), random: random, unknown: pick(random, 0, 0.1, 0.4), pause: 3 * checkertest.Hold / 2,
		states: []S{pick(random, m.Servers...)}, times: []time.Duration{-never}}
	s.Phase = pick(random, history.Rush, history.Races, history.Races, history.Exploration)
	return s
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (s *simulation[S]) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d) + 1))
}

// plan gives a user's requests their times and their failures. Only in a race do they overlap.
func (s *simulation[S]) plan(user int32) (events []event) {
	const took = 30 * time.Millisecond
	start := s.upTo(2 * took)
	free, opened := start, map[uint16]time.Duration{}
	for _, op := range append([]history.Op{{Kind: history.Login, Args: checkertest.StrongToken}}, s.Requests(s.random, s.Phase)...) {
		if s.Phase != history.Races || s.random.IntN(2) == 0 {
			start = free + s.upTo(pick(s.random, 0, 0, 0, took, took, s.pause))
		}
		op.Step = s.API.Step(op.Kind)
		op.User, op.Phase, op.Start = user, s.Phase, max(start, opened[op.Purchase], opened[0])
		op.End = op.Start + 2 + s.upTo(took)
		e := event{op, op.Start + 1 + s.upTo(op.End-op.Start-2)}
		if s.random.Float64() < s.unknown {
			e.Reason = history.Timeout
			e.acts = pick(s.random, never, e.acts, e.acts+s.upTo(took), e.acts+s.upTo(3*checkertest.Hold))
			if e.acts == never {
				e.Reason = pick(s.random, history.Reset, history.BadStatus, history.NoConnection)
			}
		}
		if op.Kind == history.Login || op.Kind == history.Reserve {
			opened[op.Purchase] = op.End
		}
		events = append(events, e)
		free = max(free, op.End)
		if !e.Answered() && s.Phase == history.Rush {
			break
		}
	}
	return events
}

// serve runs some users' requests in the order that the server acts on them.
func (s *simulation[S]) serve(users int32) {
	var events []event
	for user := range users {
		events = append(events, s.plan(dataset.AdminID+1+user)...)
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.acts, b.acts) })
	opened := map[[2]int32]bool{}
	for _, e := range events {
		purchase := [2]int32{e.User, int32(e.Purchase)}
		if e.Purchase != 0 && s.API.Has(history.Reserve) && e.Kind != history.Reserve && !opened[purchase] {
			continue // its buyer has no id to send
		}
		if e.acts != never {
			s.act(&e)
		}
		opened[purchase] = opened[purchase] || e.Kind == history.Reserve && e.OK()
		s.Ops = append(s.Ops, e.Op)
		s.Now = max(s.Now, e.End)
	}
}

func (s *simulation[S]) at(moment time.Duration) S {
	n, _ := slices.BinarySearch(s.times, moment+1)
	return s.states[n-1]
}

func orderID(user int32, purchase uint16) uint64 { return 1<<40 + uint64(user)<<16 + uint64(purchase) }

func (s *simulation[S]) act(e *event) {
	next, refusal := s.at(e.acts).Apply(&e.Op, e.acts)
	s.states, s.times = append(s.states, next), append(s.times, e.acts)
	if !e.Answered() {
		return
	}
	e.Reason = refusal
	switch {
	case refusal != 0:
	case e.Kind == history.Login || e.Kind == history.Order:
		e.ID = orderID(e.User, e.Purchase)
	case e.Kind == history.ListOwn:
		s.OrderReads = append(s.OrderReads, history.OrderRead{Op: e.Op, Orders: s.ordersOf(next, e.User, e.acts)})
	case e.Kind == history.Browse:
		then := e.acts - s.upTo(checkertest.Settle*9/10)
		s.ItemReads = append(s.ItemReads, history.ItemRead{Op: e.Op, Item: e.Args[0], Value: s.at(then).Shows(e.Args[0], then)})
	}
}

// ordersOf lists a user's orders, with their lines in any order.
func (s *simulation[S]) ordersOf(server S, user int32, now time.Duration) []history.ListedOrder {
	orders := server.OrdersOf(user, now)
	for i := range orders {
		lines := orders[i].Lines
		if s.SplitLines && s.random.IntN(2) == 0 {
			item := pick(s.random, s.Data.Items()...).ID
			lines = append(lines, history.OrderLine{Item: item, Count: 1}, history.OrderLine{Item: item, Count: -1}, history.OrderLine{Item: -5})
		}
		s.random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		orders[i].Lines = lines
	}
	return orders
}

// listAt adds a node's list, which shows the server as it was at a moment.
func (s *simulation[S]) listAt(moment time.Duration) {
	var all []history.ListedOrder
	for _, user := range s.random.Perm(maxUsers) {
		all = append(all, s.ordersOf(s.at(moment), int32(user), moment)...)
	}
	s.AddList(all)
}

// simulate makes a whole run against a correct server, with outcomes turned unknown at random. An
// unknown request may take effect at once, late, even after an audit, or never.
func (m *harness[S]) simulate(seed uint64) *simulation[S] {
	s := m.begin(seed)
	s.serve(maxUsers - 2)
	for range 2 {
		s.AddAudit()
		s.listAt(s.Now)
		s.listAt(s.Now - s.upTo(checkertest.Settle))
	}
	s.random.Shuffle(len(s.Ops), func(i, j int) { s.Ops[i], s.Ops[j] = s.Ops[j], s.Ops[i] })
	s.Now += 5 * checkertest.Hold
	return s
}

// disturb applies one of the judge's own failures to a history, and reports whether it can still pass.
func (s *simulation[S]) disturb() (canPass bool) {
	switch s.random.IntN(6) {
	case 0: // each user is on a worker whose clock is wrong
		const maxError = 40 * time.Millisecond
		s.Rush.Workers = []history.Worker{{ClockError: maxError}}
		var offsets [maxUsers]time.Duration
		for i := range offsets {
			offsets[i] = pick(s.random, -maxError, maxError, s.upTo(maxError))
		}
		s.retime(func(user int32, t time.Duration) time.Duration { return t + offsets[user] })
	case 1: // the clock is coarse
		s.retime(func(_ int32, t time.Duration) time.Duration { return t.Truncate(16 * time.Millisecond) })
	case 2: // a worker is lost
		lost := func(op history.Op) bool { return op.User%2 == 0 }
		s.Ops = slices.DeleteFunc(s.Ops, lost)
		s.Partial = true
		s.OrderReads = slices.DeleteFunc(s.OrderReads, func(v history.OrderRead) bool { return lost(v.Op) })
		return false
	case 3: // the run is interrupted, and the list has not caught up
		s.Audits = nil
		s.AddAudit().Interrupted = true
		s.listAt(s.upTo(checkertest.Hold))
		return false
	}
	return true
}

func (s *simulation[S]) retime(clock func(user int32, t time.Duration) time.Duration) {
	move := func(op *history.Op) { op.Start, op.End = clock(op.User, op.Start), clock(op.User, op.End) }
	for i := range s.Ops {
		move(&s.Ops[i])
	}
	for i := range s.OrderReads {
		move(&s.OrderReads[i].Op)
	}
	for i := range s.ItemReads {
		move(&s.ItemReads[i].Op)
	}
}

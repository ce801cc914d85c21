package checker_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/food"
	"flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
)

// rush makes the history of a correct food sale, with two audits. The stock runs out near its
// end, and one order in a thousand gets no answer.
func rush(buyers int) *history.History {
	const foods, concurrency = 100, 1000
	random := rand.New(rand.NewPCG(1, 1))
	h := play("list; exploration; list")
	h.Data.Users, h.Data.Foods, h.Ops = buyers+1, nil, make([]history.Op, 0, 7*buyers)
	var left [foods + 1]int32
	for id := range int32(foods) {
		left[id+1] = int32(buyers * 19 / 10 / foods)
		h.Data.Foods = append(h.Data.Foods, dataset.Food{ID: id + 1, Stock: left[id+1], Price: 1})
	}
	var orders []history.ListedOrder
	for i := range buyers {
		user, now := int32(2+i), time.Duration(i)*time.Microsecond
		send := func(op history.Op) {
			op.Step = h.API.Step(op.Kind)
			op.User, op.Phase, op.Start, op.End = user, history.Rush, now, now+time.Duration(concurrency+random.IntN(concurrency))*time.Microsecond
			h.Ops = append(h.Ops, op)
			now += 2 * concurrency * time.Microsecond
		}
		send(history.Op{Kind: history.Login, ID: random.Uint64(), Args: history.TokenArgs(history.TokenShape{Length: 32, Alphabet: 16})})
		send(history.Op{Kind: history.Browse})
		send(history.Op{Kind: history.Reserve, Purchase: 1})
		order, after := history.Op{Kind: history.Order, Purchase: 1, ID: random.Uint64()}, left
		listed := history.ListedOrder{ID: order.ID, User: user}
		for unit := range 1 + random.IntN(h.API.Policy.MaxUnits) {
			id := 1 + random.Int32N(foods)
			order.Args[unit] = id
			send(history.Op{Kind: history.Amend, Purchase: 1, Args: history.AmendArgs(id, 1)})
			listed.Lines = append(listed.Lines, history.OrderLine{Item: id, Count: 1})
			listed.Total++
			after[id]--
			if after[id] < 0 {
				order.Reason, order.ID = history.SoldOut, 0
			}
		}
		if order.OK() {
			left = after
			orders = append(orders, listed)
			if i%1000 == 0 {
				order.Reason, order.ID = history.Timeout, 0
			}
		}
		send(order)
	}
	for _, audit := range h.Audits {
		l := &audit.Lists[0]
		l.Orders, l.Reads[0].Start, l.Reads[0].End = orders, time.Hour, time.Hour
	}
	h.Rush.Workers = []history.Worker{{ClockError: 5 * time.Millisecond}} // carts differ in how long they take to fill
	return h
}

// allocated returns all the memory that a check asks for, which bounds its peak.
func allocated(h *history.History, sale *checker.Sale) (*checker.Result, uint64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := checker.CheckPartOfRun(h, sale)
	runtime.ReadMemStats(&after)
	return result, after.TotalAlloc - before.TotalAlloc
}

func TestMemoryStaysUnder150BytesABuyer(t *testing.T) {
	const buyers = 50_000
	result, bytes := allocated(rush(buyers), food.Sale)
	if result.Verdict != checker.Pass || len(result.Findings) > 0 || result.Buyers != buyers || bytes > 150*buyers {
		t.Errorf("%s, %d buyers, %d bytes each\n%s", result.Verdict, result.Buyers, bytes/buyers, checkertest.Explain(result))
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, buyers := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(buyers), func(b *testing.B) {
			h := rush(buyers)
			for b.Loop() {
				_, bytes := allocated(h, food.Sale)
				b.ReportMetric(float64(bytes)/float64(buyers), "B/buyer")
			}
		})
	}
}

// Each list would take minutes, and so time the tests out, if any rule compared its rows in pairs.
func TestHostileListsAreJudgedInLinearTime(t *testing.T) {
	const n = 100_000
	huge := make([]history.OrderLine, n)
	for i := range huge {
		huge[i] = history.OrderLine{Item: int32(i * 7919 % n), Count: 1<<31 - 1}
	}
	for name, row := range map[string]func(i int, o *history.ListedOrder){
		"one user has them all":   func(i int, o *history.ListedOrder) { o.ID = uint64(i) },
		"all have one id":         func(i int, o *history.ListedOrder) { o.User = int32(i) },
		"users that do not exist": func(i int, o *history.ListedOrder) { o.User, o.ID = int32(-i*4099), uint64(i)<<32 },
		"a huge order, then small ones under its id": func(i int, o *history.ListedOrder) {
			if i == 0 {
				o.Lines = huge
			}
		},
	} {
		for sale, reserve := range map[*checker.Sale]string{food.Sale: "2 add#1 1 1", seat.Sale: "2 hold#1 1"} {
			h := playIn(sale, reserve+"; 2 order#1 timeout; list")
			l := &h.Audits[0].Lists[0]
			for i := range n {
				l.Orders = append(l.Orders, history.ListedOrder{ID: 1, User: 2, Total: checkertest.Price, Lines: []history.OrderLine{{Item: 1, Count: 1}}})
				row(i, &l.Orders[i])
			}
			if r := checker.Check(h, sale); r.Verdict != checker.Fail || len(checkertest.Explain(r)) > 4000 {
				t.Errorf("%s: %s\n%.4000s", name, r.Verdict, checkertest.Explain(r))
			}
		}
	}
	h := rush(n)
	for i := range h.Audits[0].Lists[0].Orders {
		h.Audits[0].Lists[0].Orders[i].User = 2
	}
	if fired := checkertest.Fired(checker.Check(h, food.Sale)); !strings.Contains(fired, "wrong-order") {
		t.Errorf("every order is listed as one user's: %s", fired)
	}
}

// source turns bytes into small numbers, so that records often share them, and a few extreme ones.
type source []byte

func (s *source) below(n int) int {
	if len(*s) == 0 {
		return 0
	}
	b := (*s)[0]
	*s = (*s)[1:]
	return int(b) % n
}

func (s *source) number() int32 {
	return []int32{0, 1, 2, 3, 1, 2, 4, -1, 1<<31 - 1, -1 << 31}[s.below(10)]
}

// rarely returns zero two times in three.
func (s *source) rarely(n int) int { return max(0, s.below(3*n)-2*n) }

func (s *source) time() time.Duration {
	return []time.Duration{0, 1, 2, 3, time.Second, 2 * time.Second, time.Hour, 1<<63 - 1, -1 << 63}[s.below(9)]
}

func (s *source) op(api *history.API) history.Op {
	step := history.Step(s.below(len(api.Endpoints)))
	a, b := s.time(), s.time()
	return history.Op{Start: min(a, b), End: max(a, b), ID: uint64(s.below(4)), User: s.number(), Purchase: uint16(s.below(3)),
		Args: history.Args{s.number(), s.number(), int32(s.rarely(3)), int32(s.rarely(3))},
		Step: step, Kind: api.Endpoint(step).Kind, Phase: history.Phase(s.below(int(history.PhaseCount))),
		Probe: history.Probe(s.rarely(int(history.ProbeCount))), Reason: s.reason()}
}

func (s *source) reason() history.Reason {
	if n := s.rarely(int(history.ReasonCount-history.JudgeLimit) + 1); n > 0 {
		return history.JudgeLimit + history.Reason(n-1)
	}
	return history.Reason(s.rarely(int(history.Rejected) + 1))
}

func (s *source) orders() (orders []history.ListedOrder) {
	for range s.below(4) {
		o := history.ListedOrder{ID: uint64(s.below(4)), User: s.number(), Total: checkertest.Price * int64(s.number()), State: history.OrderState(s.rarely(3))}
		for range s.below(3) {
			o.Lines = append(o.Lines, history.OrderLine{Item: s.number(), Count: s.number()})
		}
		orders = append(orders, o)
	}
	return orders
}

func (s *source) history(sale *checker.Sale) *history.History {
	h := playIn(sale, "")
	h.Data.Users = int(s.number())
	h.Partial = s.below(8) == 1
	if len(h.Data.Foods) > 0 {
		setStock(h, s.number())
	}
	h.Settings.Hold, h.Settings.Settle, h.Rush.Workers = s.time(), s.time(), []history.Worker{{ClockError: s.time()}}
	for len(*s) > 0 {
		switch op := s.op(h.API); s.below(16) {
		case 0:
			h.OrderReads = append(h.OrderReads, history.OrderRead{Op: op, Orders: s.orders()})
		case 1:
			h.ItemReads = append(h.ItemReads, history.ItemRead{Op: op, Item: s.number(), Value: s.number()})
		case 2:
			h.Audits = append(h.Audits, history.Audit{After: op.Phase, Lists: []history.OrderList{{Reads: []history.Op{op}, Orders: s.orders()}}})
		case 3:
			h.Audits = append(h.Audits, history.Audit{After: op.Phase, Unread: []history.Sample{{Op: op}}})
		case 4:
			h.Checks = append(h.Checks, history.Check{Phase: op.Phase, Status: history.CheckFailed, Op: &op})
			fallthrough
		default:
			h.Ops = append(h.Ops, op)
		}
	}
	return h
}

func judgeAny(t *testing.T, sale *checker.Sale, data source) {
	var file bytes.Buffer
	if err := history.Write(&file, data.history(sale)); err != nil {
		t.Fatal(err)
	}
	h, err := history.Read(&file, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := checker.Check(h, sale)
	if len(r.Confirmed) > r.Right || r.Right > r.Buyers {
		t.Errorf("%d confirmed, %d right, %d buyers", len(r.Confirmed), r.Right, r.Buyers)
	}
	for _, f := range r.Findings {
		if f.Summary == "" || len(f.Evidence) > 10 || f.Severity == checker.Violation && r.Verdict != checker.Fail {
			t.Errorf("%s: %+v", r.Verdict, f)
		}
	}
}

func noise(seed byte) []byte {
	data := make([]byte, 20*int(seed))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return data
}

func FuzzCheck(f *testing.F) {
	for seed := range byte(200) {
		f.Add(noise(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for sale := range apis {
			judgeAny(t, sale, data)
		}
	})
}

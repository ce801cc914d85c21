package fleet

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/sales"
	"flashjudge/scenario/buyer"
)

var buyers = flag.Int("buyers", 500_000, "how many buyers BenchmarkMergeAndCheck has")

const (
	simulatedWorkers = 50
	simulatedFoods   = 100
	simulatedPrice   = 7
)

// BenchmarkMergeAndCheck times what the coordinator does with a rush that is over: it takes every
// worker's history from the object store, decrypts and merges it, and checks the whole against a list.
func BenchmarkMergeAndCheck(b *testing.B) {
	store := must(open(b, Options{}).client.createStore(b.Context(), generousTimeout, int64(*buyers)*bytesPerBuyer, nil))
	each := *buyers / simulatedWorkers
	setup := buyer.Setup{Settings: history.Settings{Scenario: "food", Waive: racedRules, Targets: []string{"http://127.0.0.1"}}}
	for id := range int32(simulatedFoods) {
		setup.Catalog.Foods = append(setup.Catalog.Foods, dataset.Food{ID: id + 1, Stock: int32(*buyers), Price: simulatedPrice})
	}
	var merging time.Duration
	for b.Loop() {
		b.StopTimer()
		debug.FreeOSMemory()
		env := must(buyer.NewEnv(setup, food.NewDriver))
		list := history.OrderList{Reads: []history.Op{{Start: time.Hour, End: time.Hour, Step: food.Admin, Kind: history.ListAll, Phase: history.AuditPhase, User: 1}},
			Orders: make([]history.ListedOrder, 0, *buyers)}
		var shares []*share
		for w := range simulatedWorkers {
			part, name := simulate(setup.Settings, int32(2+w*each), each, &list), fmt.Sprint(w)
			pieces := must(store.put(b.Context(), objectName("history", name, 0), func(w io.Writer) error { return history.Write(w, part) }))
			shares = append(shares, &share{member: &member{id: name, name: name},
				finalStatus: jobStatus{Result: &jobResult{Pieces: pieces, Ops: len(part.Ops), Clock: offsetRange{High: time.Millisecond}}}})
		}
		debug.FreeOSMemory()
		b.StartTimer()

		started := time.Now()
		load := collect(b.Context(), store, env, shares, 0)
		merging += time.Since(started)
		h := env.Recorder.Drain()
		h.Rush, h.Data.Catalog, h.Audits = load, setup.Catalog, []history.Audit{{After: history.Rush, Lists: []history.OrderList{list}}}
		if r := checker.Check(h, must(sales.Find("food")).Rules); r.Verdict != checker.Pass || len(r.Confirmed) != each*simulatedWorkers {
			b.Fatalf("%s with %d orders: %+v %q", r.Verdict, len(r.Confirmed), r.Findings, r.Doubts)
		}
	}
	b.ReportMetric(merging.Seconds()/float64(b.N), "merge-s/op")
	// Only Linux reports peak memory.
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		var kilobytes float64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		must(fmt.Sscan(peak, &kilobytes))
		b.ReportMetric(kilobytes*1024/1e9, "peak-GB")
	}
}

// simulate makes the history of a worker whose every buyer orders, and lists those orders.
func simulate(settings history.Settings, firstUser int32, n int, list *history.OrderList) *history.History {
	const gap, latency = 50 * time.Microsecond, 2 * time.Millisecond
	r := rand.New(rand.NewPCG(1, uint64(firstUser)))
	h := &history.History{API: food.API, Settings: settings, Ops: make([]history.Op, 0, 7*n), Rush: history.Load{Workers: []history.Worker{{Buyers: n}}}}
	items := make([]history.OrderLine, 0, food.CartLimit*n)
	for i := range n {
		user, now, first := firstUser+int32(i), time.Duration(i)*gap, len(items)
		send := func(step history.Step, ref uint16, id uint64, args [4]int32) {
			h.Ops = append(h.Ops, history.Op{Start: now, End: now + latency, User: user, Step: step, Phase: history.Rush,
				Purchase: ref, ID: id, Args: args, Status: 200, BytesIn: 200, BytesOut: 200})
			now += latency + gap
		}
		send(food.Login, 0, r.Uint64(), history.TokenArgs(history.TokenShape{Length: 32, Alphabet: 64}))
		send(food.Foods, 0, 0, history.Args{})
		send(food.Cart, 1, 0, history.Args{})
		var cart [4]int32
		for unit := range 1 + r.Int32N(food.CartLimit) {
			cart[unit] = 1 + (user+unit)%simulatedFoods
			send(food.Add, 1, 0, history.AmendArgs(cart[unit], 1))
			items = append(items, history.OrderLine{Item: cart[unit], Count: 1})
		}
		order := history.ListedOrder{ID: r.Uint64(), User: user, Lines: items[first:], Total: int64(simulatedPrice * len(items[first:]))}
		send(food.Order, 1, order.ID, cart)
		list.Orders = append(list.Orders, order)
		h.Rush.End = now
	}
	return h
}

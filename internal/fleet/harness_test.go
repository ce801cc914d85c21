package fleet

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

const (
	secret = "the-secret-of-these-tests"
	// generousTimeout is longer than anything takes on a loaded machine.
	generousTimeout = time.Minute
	// exitedPrefix starts the line that a test's worker logs when Serve returns an error.
	exitedPrefix = "the worker exited: "
)

// The tests mostly wait, so more run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

var testData = map[string]dataset.Spec{
	"food": {Scenario: "food", Users: 3000, Foods: 20, Stock: 250},
	"seat": {Scenario: "seat", Users: 2000, Seats: 1000},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var keys = sync.OnceValue(func() *Keys { return must(NewKeys(secret)) })

func open(t testing.TB, o Options) *Coordinator {
	t.Helper()
	f, err := tryOpen(t, o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func tryOpen(t testing.TB, o Options) (*Coordinator, error) {
	o.Keys, o.Version = keys(), "v1"
	if o.Log == nil {
		o.Log = func(string) {}
	}
	o.Listen, o.JoinWait, o.DisconnectTimeout = "127.0.0.1:0", cmp.Or(o.JoinWait, generousTimeout), cmp.Or(o.DisconnectTimeout, generousTimeout)
	f, err := Open(t.Context(), o)
	if err == nil {
		t.Cleanup(func() { _ = f.Close() })
	}
	return f, err
}

// testWorker is a worker in this process.
type testWorker struct {
	Worker
	stop  func()
	lines chan string
}

// joinWorker returns once the worker has joined. adapt, if given, may change its env and its sale.
func joinWorker(t *testing.T, url string, adapt func(*buyer.Env, *scenario.Sale)) *testWorker {
	t.Helper()
	h := startWorker(t, Cluster{URL: url}, adapt)
	h.waitForLog(t, "joined")
	return h
}

// startWorker starts a worker. If it is refused, its last line is the error.
func startWorker(t *testing.T, cluster Cluster, adapt func(*buyer.Env, *scenario.Sale)) *testWorker {
	h := &testWorker{lines: make(chan string, 1000)}
	h.Worker = Worker{Keys: keys(), Version: "v1", Name: "w", Cluster: cluster, Log: func(line string) { h.lines <- line },
		FindScenario: func(name string) (*scenario.Scenario, error) {
			adapted := *must(sales.Find(name)).Buyers
			adapted.NewSale = func(env *buyer.Env) *scenario.Sale {
				sale := must(sales.Find(name)).Buyers.NewSale(env)
				if adapt != nil {
					adapt(env, sale)
				}
				return sale
			}
			return &adapted, nil
		}}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := h.Serve(ctx); err != nil {
			h.lines <- exitedPrefix + err.Error()
		}
	})
	h.stop = cancel
	t.Cleanup(serving.Wait)
	return h
}

func (h *testWorker) waitForLog(t *testing.T, words string) {
	t.Helper()
	for timeout := time.After(generousTimeout); ; {
		select {
		case line := <-h.lines:
			if strings.Contains(line, words) {
				return
			}
			if strings.HasPrefix(line, exitedPrefix) {
				t.Fatal(line)
			}
		case <-timeout:
			t.Fatalf("the worker never logged %q", words)
		}
	}
}

// afterEach adapts a sale to call a function after each buyer.
func afterEach(after func(*buyer.Buyer)) func(*buyer.Env, *scenario.Sale) {
	return func(_ *buyer.Env, sale *scenario.Sale) {
		buy := sale.Buy
		sale.Buy = func(b *buyer.Buyer) {
			buy(b)
			after(b)
		}
	}
}

// newRun starts three nodes of the reference server, and prepares a run whose rush the workers send.
func newRun(t *testing.T, f *Coordinator, name string, faults ...string) *scenario.Run {
	t.Helper()
	k := must(sales.Find(name))
	data := dataset.Generate(testData[name])
	nodes := must(k.Reference.Start(t.Context(), reference.Options{Data: data, Hold: time.Second, Faults: faults}, 3))
	t.Cleanup(nodes.Close)
	return must(scenario.NewRun(scenario.Config{Data: data, Scenario: k.Buyers, SendLoad: f.SendLoad, Portable: true, Wait: generousTimeout,
		BrokenRules: func(*history.History) ([]string, bool) { return nil, false },
		Settings: history.Settings{Scenario: name, Seed: 1, Targets: nodes.URLs, Concurrency: 30, Timeout: generousTimeout,
			Settle: time.Second, Hold: time.Second, ReuseConnections: true}}))
}

// rush runs the plans and an audit, which are the only phases that workers affect.
func rush(t *testing.T, f *Coordinator, run *scenario.Run, plans ...load.Plan) (*history.History, *checker.Result) {
	t.Helper()
	if err := f.PrepareRun(t.Context(), run, generousTimeout); err != nil {
		t.Fatal(err)
	}
	must(run.RunPreflight(t.Context()))
	for _, plan := range plans {
		must(run.Rush(t.Context(), plan))
	}
	run.Audit(t.Context(), history.Rush)
	return judge(t, run, racedRules...)
}

// racedRules are tested only by races, so a run without those must waive them to pass.
var racedRules = []string{"oversold", "double-order", "double-sold"}

func judge(t *testing.T, run *scenario.Run, waive ...string) (*history.History, *checker.Result) {
	h := run.Finish(t.Context(), nil)
	h.Settings.Waive = waive
	return h, checker.Check(h, must(sales.Find(h.Settings.Scenario)).Rules)
}

func wantClean(t *testing.T, result *checker.Result, verdict checker.Verdict) {
	t.Helper()
	for _, f := range result.Findings {
		t.Errorf("%s: %s", f.Rule.Name, f.Summary)
	}
	if result.Verdict != verdict {
		t.Errorf("the verdict is %s, not %s; doubts: %q", result.Verdict, verdict, result.Doubts)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("the error is %v, and should say %q", err, words)
	}
}

// proxy forwards connections to NATS and records their traffic. A test can cut it.
type proxy struct {
	url string

	mu      sync.Mutex
	down    bool
	conns   []net.Conn
	traffic bytes.Buffer
}

func newProxy(t *testing.T, to string) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	c := &proxy{url: "nats://" + listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); c.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.forward(near, strings.TrimPrefix(to, "nats://"))
		}
	}()
	return c
}

func (c *proxy) forward(near net.Conn, to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	far, err := net.Dial("tcp", to)
	if err != nil {
		_ = near.Close()
		return
	}
	c.conns = append(c.conns, near, far)
	if c.down {
		_ = near.Close()
	}
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() { _, _ = io.Copy(io.MultiWriter(c, to), from); _ = to.Close() }()
	}
}

func (c *proxy) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.traffic.Write(p)
}

func (c *proxy) saw(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.traffic.Bytes(), []byte(text))
}

func (c *proxy) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = true
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func (c *proxy) interrupt() {
	c.cut()
	time.AfterFunc(500*time.Millisecond, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.down = false
	})
}

// steady returns the arrival times of n buyers, evenly spread over a duration.
func steady(n int, duration time.Duration) (due []time.Duration) {
	for i := range n {
		due = append(due, duration*time.Duration(i)/time.Duration(n))
	}
	return due
}

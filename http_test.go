package flashjudge

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/fleet"
	"flashjudge/internal/sales"
	"flashjudge/report"
	"flashjudge/scenario"
)

// answerRaw writes a reply of the test's own making, and closes the connection a moment later.
func (e *exchange) answerRaw(format string) {
	status, reply := e.ask()
	conn, _, err := http.NewResponseController(e.ResponseWriter).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprintf(conn, format, status, len(reply), reply)
	time.Sleep(time.Millisecond)
}

func closeSilently(e *exchange) { e.answerRaw("HTTP/1.1 %d OK\r\nContent-Length: %d\r\n\r\n%s") }

const silentCloseNote = "closes the connection after every reply"

func TestAServerThatClosesSilentlyPasses(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.behind(t, closeSilently)
	o := s.judge(t.Context(), t, Config{Timeout: time.Minute})
	o.want(t, report.ExitPassed, silentCloseNote)
	if o.Accuracy != 1 || len(o.Findings) > 0 {
		t.Errorf("accuracy %v, and:\n%s", o.Accuracy, o.output)
	}
}

func TestDoctorTellsASilentCloseFromAnAnnouncedOne(t *testing.T) {
	t.Parallel()
	for want, serve := range map[string]func(*exchange){
		`with no "Connection: close"`: closeSilently,
		"closed within 50ms":          func(e *exchange) { e.answerRaw("HTTP/1.1 %d\nConnection: close\nContent-Length: %d, %[2]d\n\n%s") },
	} {
		s := openShop(t)
		s.behind(t, serve)
		list, err := Doctor(t.Context(), Config{Targets: []string{s.url}, Data: s.data, Concurrency: 10, Timeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := list.Page().WriteText(&out); err != nil {
			t.Fatal(err)
		}
		outcome{code: list.ExitCode(), output: strings.Join(strings.Fields(out.String()), " ")}.want(t, report.ExitPassed, want)
	}
}

func TestCompressionIsDeclinedAndNamed(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		if e.Request.Header.Get("Accept-Encoding") != "identity" || e.is("GET", "/foods") {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(reply)
			_ = w.Close()
			e.ResponseWriter.Header().Set("Content-Encoding", "gzip")
			reply = packed.Bytes()
		}
		e.answer(status, reply)
	})
	o := s.judge(t.Context(), t, Config{Timeout: time.Minute, KeepGoing: new(false)})
	o.want(t, report.ExitFailed, "/foods", "compressed with gzip")
	if strings.Contains(o.output, "expected a JSON") {
		t.Error(o.output)
	}
}

// hosts is a resolver that gives every name the same addresses.
type hosts []string

func (h hosts) LookupNetIP(context.Context, string, string) (addrs []netip.Addr, _ error) {
	for _, text := range h {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

// serveAt puts each shop at its IP address, all on one port, and returns their URL under the name shop.test.
func serveAt(t *testing.T, shops map[string]*shop) (named, port string) {
	t.Helper()
	listeners := map[string]net.Listener{}
	for tries := 0; len(listeners) < len(shops); tries++ {
		port = "0"
		clear(listeners)
		for ip := range shops {
			listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", net.JoinHostPort(ip, port))
			if err != nil && tries > 5 {
				t.Skipf("cannot listen on %s: %v", ip, err)
			}
			if err != nil {
				break
			}
			t.Cleanup(func() { _ = listener.Close() })
			listeners[ip] = listener
			_, port, _ = net.SplitHostPort(listener.Addr().String())
		}
	}
	for ip, listener := range listeners {
		origin, _ := url.Parse(shops[ip].url)
		proxy := httputil.NewSingleHostReverseProxy(origin)
		proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 100}
		front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Host != "shop.test:"+port {
				t.Errorf("the Host header was %q", r.Host)
			}
			proxy.ServeHTTP(w, r)
		})}}
		front.Start()
		t.Cleanup(front.Close)
	}
	return "http://shop.test:" + port, port
}

// namedRun prepares a run against a name with those addresses.
func namedRun(t *testing.T, s *shop, target string, wait time.Duration, addresses ...string) *scenario.Run {
	t.Helper()
	run, err := scenario.NewRun(scenario.Config{Data: s.data, Scenario: sales.All[0].Buyers, BrokenRules: sales.All[0].BrokenRules, Wait: wait,
		Settings: history.Settings{Scenario: "food", Targets: []string{target}, Concurrency: 20, Timeout: time.Minute}})
	if err != nil {
		t.Fatal(err)
	}
	run.Preflight.Resolver = hosts(addresses)
	if up, err := run.RunPreflight(t.Context()); !up {
		t.Fatalf("preflight failed: %v", err)
	}
	return run
}

func TestTwoServersBehindOneNameFail(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	target, port := serveAt(t, map[string]*shop{"127.0.0.1": s, "127.0.0.2": openShop(t)})
	run := namedRun(t, s, target, time.Minute, "127.0.0.2", "127.0.0.1")
	run.RunChecks(t.Context())
	h := run.Finish(t.Context(), nil)
	if want := []string{"http://127.0.0.1:" + port, "http://127.0.0.2:" + port}; !slices.Equal(h.Settings.Targets, want) {
		t.Errorf("the nodes are %q", h.Settings.Targets)
	}
	if verdict := checker.Check(h, sales.All[0].Rules).Verdict; verdict != checker.Fail {
		t.Errorf("the verdict is %s", verdict)
	}

	// A worker gets the same nodes from the setup alone.
	worker, err := scenario.NewGenerator(run.Setup, sales.All[0].Buyers)
	if err != nil {
		t.Fatal(err)
	}
	if err := worker.Preflight.ReachAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	worker.Admin = run.Admin
	for node, want := range h.Settings.Targets {
		b := worker.AdminOn(node)
		if got := "http://" + worker.Engine.Targets[node].Addr.String(); got != want || !b.Login() {
			t.Errorf("node %d of a worker is at %s, or took no login", node, got)
		}
		b.Close()
	}
}

func TestWhichAddressesOfANameAreNodes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		addresses, listening []string
		wait                 time.Duration
		node, note           string
	}{
		"both families of loopback":   {[]string{"::1", "127.0.0.1"}, []string{"::1", "127.0.0.1"}, time.Hour, "shop.test", ""},
		"one family of loopback":      {[]string{"::1", "127.0.0.1", "::ffff:127.0.0.1"}, []string{"127.0.0.1"}, time.Hour, "shop.test", ""},
		"a family that is not served": {[]string{"::1", "127.0.0.2"}, []string{"127.0.0.2"}, time.Hour, "127.0.0.2", "cannot connect to ::1"},
		"one that is not listening":   {[]string{"127.0.0.2", "127.0.0.1"}, []string{"127.0.0.1"}, 0, "127.0.0.1", "cannot connect to 127.0.0.2"},
	} {
		t.Run(name, func(t *testing.T) {
			s, shops := openShop(t), map[string]*shop{}
			for _, ip := range tc.listening {
				shops[ip] = s
			}
			target, port := serveAt(t, shops)
			h := namedRun(t, s, target, tc.wait, tc.addresses...).Finish(t.Context(), nil)
			notes := strings.Join(h.Notes, "\n")
			if !slices.Equal(h.Settings.Targets, []string{"http://" + tc.node + ":" + port}) ||
				!strings.Contains(notes, tc.note) || (notes == "") != (tc.note == "") {
				t.Errorf("the nodes are %q, and the notes %q", h.Settings.Targets, notes)
			}
		})
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestWorkersLearnOfASilentClose(t *testing.T) {
	const secret = "a-secret-of-the-users-own"
	t.Setenv(fleet.SecretVariable, secret)
	keys, err := fleet.NewKeys(secret)
	if err != nil {
		t.Fatal(err)
	}
	s := openShop(t)
	s.behind(t, closeSilently)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	worker := &fleet.Worker{Keys: keys, Version: Version(), Name: "box", Log: func(string) {},
		FindScenario: func(string) (*scenario.Scenario, error) { return sales.All[0].Buyers, nil }}
	progress := writerFunc(func(p []byte) {
		if _, rest, found := strings.Cut(string(p), "judge worker --join "); found {
			worker.Cluster.URL = strings.Fields(rest)[0]
			running.Go(func() { _ = worker.Serve(ctx) }) // if it fails, so does the run
		}
	})
	c := Config{Workers: 1, NATSListen: "127.0.0.1:0", Timeout: time.Minute, Gates: Gates{MinAccuracy: new(1.0)}, Progress: progress}
	s.judge(ctx, t, c).want(t, report.ExitPassed, silentCloseNote)
}

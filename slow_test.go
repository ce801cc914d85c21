package flashjudge

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/sales"
	"flashjudge/internal/sleep"
	"flashjudge/reference"
	"flashjudge/report"
)

// This server takes one request at a time, and goes on with those whose buyers have given up. To
// keep the test short, only the logins of the rush are slow.
func TestABacklogIsWaitedFor(t *testing.T) {
	s := openShop(t)
	turn := make(chan struct{}, 1) // first come, first served
	var ordered atomic.Bool
	var logins atomic.Int32
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/orders") {
			ordered.Store(true)
		}
		turn <- struct{}{}
		if e.is("POST", "/login") && ordered.Load() && logins.Add(1) < 1000 {
			time.Sleep(13 * time.Millisecond)
		}
		<-turn
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{Concurrency: 1000, Timeout: time.Second, Gates: Gates{MinAccuracy: new(0.0)}})
	o.want(t, report.ExitPassed, "work off the requests that had timed out", "It should keep up with --concurrency")
	o.wantRules(t)
}

// This server's proxy gives up on a request after a second, and the server goes on with it.
func TestABacklogBehindAProxyIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var orders atomic.Int32
	var busyUntil atomic.Pointer[time.Time]
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/orders") && orders.Add(1) == 1100 {
			busyUntil.Store(new(time.Now().Add(14 * time.Second)))
		}
		if until := busyUntil.Load(); until != nil && time.Now().Before(*until) {
			time.Sleep(time.Second)
			e.answer(http.StatusBadGateway, nil)
			return
		}
		e.pass()
	})
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitPassed, "work off the requests")
}

func TestRepliesSlowerThanTheTimeoutAreNoViolation(t *testing.T) {
	s := openShop(t)
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/carts") {
			sleep.For(e.Context(), 4*time.Second)
		}
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{Timeout: 300 * time.Millisecond})
	o.want(t, report.ExitInconclusive, "no buyer can buy within the --timeout of 300ms")
	o.wantRules(t)
}

func TestARestartInTheRacesIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var orders atomic.Int32
	var downSince atomic.Pointer[time.Time]
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/orders") && orders.Add(1) == 1100 { // the rush has 1,000 buyers
			downSince.Store(new(time.Now()))
		}
		if since := downSince.Load(); since != nil && time.Since(*since) < 2*time.Second {
			hangUp()
		}
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitPassed, "to come back")
	o.wantJUnit(t, map[string]string{"race: more demand than is left": "passed"})
}

func TestAServerThatStopsGetsOneFinding(t *testing.T) {
	t.Parallel()
	for fault, words := range map[string][]string{
		"crash-on-empty-order": {"in the checks", "left unanswered: POST /orders with an empty body", "curl"},
		"crash-in-rush":        {"in the rush", "Not tested: "},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			o := openShop(t, fault).judge(t.Context(), t, Config{})
			o.want(t, report.ExitFailed, words...)
			o.wantRules(t, "crash")
			if len(o.Doubts) > 0 || o.Rush.Orders > 0 || o.Rush.JudgeLimited {
				t.Fatal(o.output)
			}
		})
	}
}

func TestAListThatStopsTheServerIsACrash(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var orders atomic.Int32
	var dead atomic.Bool
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/orders") {
			orders.Add(1)
		}
		if dead.Load() || e.is("GET", "/admin/orders") && orders.Load() > 1100 {
			dead.Store(true)
			e.answer(http.StatusBadGateway, nil) // as the proxy in front of it would
			return
		}
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "left unanswered: GET /admin/orders")
	o.wantRules(t, "crash")
}

func TestTheOtherNodesAreJudgedAfterOneStops(t *testing.T) {
	t.Parallel()
	s := openShop(t, "oversell")
	healthy := s.url
	var requests atomic.Int32
	s.behind(t, func(e *exchange) {
		if requests.Add(1) > 100 {
			hangUp()
		}
		e.pass()
	})
	s.url += "," + healthy
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitFailed, "Violated: oversold, crash\n")
}

// This server is slow only for an order that is sent late in its hold, so that the hold truly expires.
func TestHoldsThatExpireOnASlowServerAreNoViolation(t *testing.T) {
	t.Parallel()
	_, result, err := judgeMode(t.Context(), sales.All[1], reference.Mode{Name: plainReference}, 1, func(s *session) {
		node, hold := &shop{url: s.Targets[0]}, s.nextRun.Settings.Hold
		var granted reference.SyncMap[string, time.Time]
		holdID := regexp.MustCompile(`"hold_id":"[^"]*"`)
		node.behind(t, func(e *exchange) {
			if since := granted.Get(string(holdID.Find(e.body))); !since.IsZero() && time.Since(since) > hold/3 {
				time.Sleep(hold - time.Since(since) + history.ExpiryGrace)
			}
			status, reply := e.ask()
			if id := holdID.Find(reply); id != nil {
				granted.Set(string(id), time.Now())
			}
			e.answer(status, reply)
		})
		s.Targets = []string{node.url}
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Findings) > 0 || !strings.Contains(strings.Join(result.Doubts, " "), "a longer --hold") {
		t.Fatalf("%+v, %q", result.Findings, result.Doubts)
	}
}

func TestTheJudgesOwnTimeLimitIsNamed(t *testing.T) {
	t.Parallel()
	h, result, err := judgeMode(t.Context(), sales.All[0], reference.Mode{Name: plainReference}, 1, func(s *session) { s.nextRun.RaceTime = time.Microsecond })
	if err != nil {
		t.Fatal(err)
	}
	if result.Verdict != checker.Inconclusive || len(result.Findings) > 0 {
		t.Errorf("%s, %+v", result.Verdict, result.Findings)
	}
	for _, c := range h.Checks {
		if c.Phase == history.Races && (c.Status != history.CheckSkipped || !strings.Contains(c.Detail, "the judge's own time limit")) {
			t.Errorf("%s: %s, %s", c.Name, c.Status, c.Detail)
		}
	}
}

func TestWaitingForAHoldDoesNotUseUpARacesTime(t *testing.T) {
	t.Parallel()
	h, _, err := judgeMode(t.Context(), sales.All[1], reference.Mode{Name: plainReference}, 1, func(s *session) {
		s.nextRun.Settings.Hold, s.nextRun.RaceTime = 5*time.Second, 4*time.Second
		cluster, err := sales.All[1].Reference.Start(t.Context(), reference.Options{Data: s.Data, Hold: s.nextRun.Settings.Hold}, 1)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(cluster.Close)
		s.Targets = cluster.URLs
	})
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(h.Checks, func(c history.Check) bool { return strings.Contains(c.Name, "its hold's expiry") })
	if i < 0 || h.Checks[i].Status != history.CheckPassed {
		t.Fatalf("%+v", h.Checks)
	}
}

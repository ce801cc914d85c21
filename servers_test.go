package flashjudge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/api/contest"
	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/results"
	"flashjudge/report"
)

func hangUp() { panic(http.ErrAbortHandler) }

// rushOnly returns a test of whether a request is one of the rush's orders, from the n-th on. The
// checks before it send fewer than 100.
func rushOnly(n int32) func(*exchange) bool {
	var orders atomic.Int32
	return func(e *exchange) bool {
		if !e.is("POST", "/orders") {
			return false
		}
		seen := orders.Add(1)
		return seen >= n && seen < 900
	}
}

func TestBrokenServersGetAVerdict(t *testing.T) {
	t.Parallel()
	endless := func(e *exchange) {
		for chunk := bytes.Repeat([]byte(" "), 4096); e.Context().Err() == nil; {
			_, _ = e.ResponseWriter.Write(chunk)
		}
	}
	for want, serve := range map[string]func(*exchange){
		"no reply in":               func(e *exchange) { <-e.Context().Done() },
		"closed with no reply":      func(*exchange) { hangUp() },
		"over the limit":            endless,
		"redirect to /sign-in":      func(e *exchange) { http.Redirect(e.ResponseWriter, e.Request, "/sign-in", http.StatusFound) },
		`"access_token" is missing`: func(e *exchange) { e.answer(http.StatusOK, []byte(`{}`)) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := openShop(t)
			s.behind(t, serve)
			s.judge(t.Context(), t, Config{Wait: new(time.Duration(0)), Timeout: time.Second}).want(t, report.ExitFailed, "violation: api", want)
		})
	}
}

func TestTimingOutDoesNotEscapeTheAudit(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	inRush := rushOnly(300)
	var sold atomic.Bool
	s.behind(t, func(e *exchange) {
		sold.CompareAndSwap(false, inRush(e))
		if sold.Load() && e.is("GET", "/admin/orders") {
			<-e.Context().Done()
		}
		e.pass()
	})
	s.judge(t.Context(), t, Config{}).want(t, report.ExitFailed, "violation: no-audit")
}

func TestInterruptionStillWritesTheReports(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	inRush := rushOnly(300)
	s.behind(t, func(e *exchange) {
		if inRush(e) {
			interrupt()
		}
		e.pass()
	})
	o := s.judge(ctx, t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitInconclusive, "interrupted")
	if _, err := results.LoadHistory(o.dir); err != nil || o.Accuracy != 1 || o.Rush.Orders == 0 || o.Rush.Buyers >= 1000 {
		t.Fatalf("buyers under way should have finished, and no more begun (%v):\n%s", err, o.output)
	}
}

func TestAStoredOrderWithNoReplyIsSentOnceAndNotScored(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	inRush := rushOnly(700)
	var mu sync.Mutex
	posts := map[string]int{}
	var dropped []string
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		drop := inRush(e) && status == http.StatusOK
		mu.Lock()
		posts[string(e.body)]++
		if drop {
			posts[string(e.body)] = 1
			dropped = append(dropped, string(e.body))
		}
		mu.Unlock()
		if drop {
			hangUp()
		}
		e.answer(status, reply)
	})
	o := s.judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "min-accuracy")
	mu.Lock()
	defer mu.Unlock()
	if o.Verdict != checker.Pass || o.Rush.Orders != o.Rush.Buyers-len(dropped) ||
		slices.ContainsFunc(dropped, func(body string) bool { return posts[body] != 1 }) {
		t.Fatalf("%d orders were dropped:\n%s", len(dropped), o.output)
	}
}

func TestATimeoutCountsAndEndsTheBuyersVisit(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var lists atomic.Int32
	s.behind(t, func(e *exchange) {
		if e.is("GET", "/foods") {
			if n := lists.Add(1); n > 200 && n <= 230 {
				<-e.Context().Done()
			}
		}
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{Timeout: 2 * time.Second, Gates: Gates{StepP99: map[string]time.Duration{"foods": time.Minute}}})
	o.want(t, report.ExitFailed, "timeout")
	h, err := results.LoadHistory(o.dir)
	if err != nil || !slices.ContainsFunc(o.Gates, func(g report.Gate) bool { return g.Step == "foods" && !g.Passed }) {
		t.Fatalf("%v\n%s", err, o.output)
	}
	stopped := map[int32]bool{}
	for _, op := range h.Ops {
		if op.Phase == history.Rush && stopped[op.User] {
			t.Fatalf("user %d went on to %s", op.User, h.API.Endpoint(op.Step).Name)
		}
		stopped[op.User] = op.Reason == history.Timeout && op.Kind == history.Browse && op.Probe == 0
	}
}

// One real entry uses the token as the order's id. This server also echoes all that it is sent.
func TestNoSecretReachesAFile(t *testing.T) {
	t.Parallel()
	s := openShop(t, "open-list")
	var tokens sync.Map
	var requests atomic.Int32
	orderID := regexp.MustCompile(`"id":"[^"]*"`)
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		var login struct {
			Token string `json:"access_token"`
		}
		if json.Unmarshal(reply, &login) == nil && login.Token != "" {
			tokens.Store(login.Token[:len(login.Token)/2], true) // as much as a forgery keeps
		}
		token := e.URL.Query().Get(contest.TokenParam) + e.Request.Header.Get(contest.TokenHeader)
		switch n := requests.Add(1); {
		case n%97 == 0 || status == http.StatusUnauthorized && n > 500:
			status, reply = http.StatusInternalServerError, fmt.Appendf(nil, "failed on %s %s for <%s>", e.URL, e.body, token)
		case n > 50 && n%13 == 0 && login.Token != "":
			reply = fmt.Appendf(nil, `{"session":"%s"}`, login.Token)
		default:
			reply = orderID.ReplaceAll(reply, []byte(`"id":"`+token+`"`))
		}
		e.answer(status, reply)
	})
	o := s.judge(t.Context(), t, Config{})
	o.want(t, report.ExitFailed, "<secret>")
	texts := map[string][]byte{"the output": []byte(o.output)}
	files, _ := filepath.Glob(filepath.Join(o.dir, "*"))
	for _, file := range files {
		texts[file], _ = os.ReadFile(file)
	}
	for _, u := range s.data.Users {
		tokens.Store(u.Password, true)
	}
	for secret := range tokens.Range {
		for name, text := range texts {
			if bytes.Contains(text, []byte(secret.(string))) {
				t.Fatalf("%s holds %s", name, secret)
			}
		}
	}
	if len(files) != 6 {
		t.Fatalf("files: %v", files)
	}
}

func TestKeepingTheLastUnitIsAViolation(t *testing.T) {
	t.Parallel()
	short := openShortShop(t, 1) // but it shows the unit that it will not sell
	stock := regexp.MustCompile(`"stock":\d+`)
	short.behind(t, func(e *exchange) {
		status, reply := e.ask()
		e.answer(status, stock.ReplaceAllFunc(reply, func(field []byte) []byte {
			var n int
			_, _ = fmt.Sscanf(string(field), `"stock":%d`, &n)
			return fmt.Appendf(nil, `"stock":%d`, n+1)
		}))
	})
	short.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitFailed, "violation: api", "sells to its last unit", "undersold")
}

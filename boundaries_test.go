package flashjudge

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/report"
)

func TestARefusalThatComesEachTimeIsAViolationThatCanBeWaived(t *testing.T) {
	t.Parallel()
	o := openShop(t, "refusal-uses-order").judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "violation: false-refusal", "403 FOOD_OUT_OF_STOCK", "403 ORDER_OUT_OF_LIMIT", "in 3 tries of 3")
	o.wantRules(t, "false-refusal")
	if strings.Contains(o.output, "--strict") {
		t.Error(o.output)
	}
	waived, err := Check(t.Context(), o.dir, CheckConfig{Waive: []string{"false-refusal"}, Gates: Gates{MinAccuracy: new(0.0)}})
	outcomeOf(t, waived, err).want(t, report.ExitPassed)
}

// This server forgets a token once, just after the audit, when the judge sends one request at a time.
func TestARefusalThatComesOnceIsAWarning(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var hasRefused atomic.Bool
	var audits atomic.Int32
	s.behind(t, func(e *exchange) {
		if audits.Load() > 0 && e.is("POST", "/carts") && !hasRefused.Swap(true) {
			e.answer(http.StatusUnauthorized, []byte(`{"code":"INVALID_ACCESS_TOKEN","message":"无效的令牌"}`))
			return
		}
		status, reply := e.ask()
		if e.is("GET", "/admin/orders") && bytes.Count(reply, []byte(`"total"`)) > 100 {
			audits.Add(1)
		}
		e.answer(status, reply)
	})
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitPassed, "warning: false-refusal")
}

func TestAnOrderAfterTheEndOfAReplyIsALeak(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.behind(t, func(e *exchange) {
		if e.is("GET", "/admin/orders") && !e.URL.Query().Has("access_token") && e.Request.Header.Get("Access-Token") == "" {
			e.answerRaw("HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\n%s" + `[{"id":"x","user_id":9,"items":[{"food_id":1,"count":1}],"total":3}]`)
			return
		}
		e.pass()
	})
	s.judge(t.Context(), t, Config{KeepGoing: new(false)}).want(t, report.ExitFailed, "violation: access", "the orders of others")
}

func TestASlowFrontPageIsNotACrash(t *testing.T) {
	t.Parallel()
	shop := server.New(server.NewMemory()).Handler()
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			<-r.Context().Done()
		}
		shop.ServeHTTP(w, r)
	}))
	defer running.Close()
	r, err := Run(t.Context(), Config{API: writeAPIFile(t, examples.MinimalFile), Targets: []string{running.URL}})
	outcomeOf(t, r, err).want(t, report.ExitPassed)
}

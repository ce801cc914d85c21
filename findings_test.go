package flashjudge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/report"
)

// withWrongCode makes a shop refuse an empty body with the code of a malformed one.
func withWrongCode(t *testing.T, s *shop) *shop {
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		e.answer(status, bytes.ReplaceAll(reply, []byte("EMPTY_REQUEST"), []byte("MALFORMED_JSON")))
	})
	return s
}

func TestAFailedCheckDoesNotHideAnOversell(t *testing.T) {
	t.Parallel()
	o := withWrongCode(t, openShop(t, "oversell")).judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "Violated: oversold, api")
}

func TestARunCanBeToldToStopAtTheChecks(t *testing.T) {
	t.Parallel()
	o := withWrongCode(t, openShop(t, "oversell")).judge(t.Context(), t, Config{KeepGoing: new(false)})
	o.want(t, report.ExitFailed, "Not tested: double-order, lost-order, oversold")
	o.wantRules(t, "api")
}

func TestARunEndsWhenNoBuyerCanBuy(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.behind(t, func(e *exchange) {
		if e.is("POST", "/carts") {
			e.answer(http.StatusOK, []byte(`{}`))
			return
		}
		e.pass()
	})
	o := s.judge(t.Context(), t, Config{})
	o.want(t, report.ExitFailed, "no buyer can place an order")
	if o.Rush.Requests > 0 {
		t.Fatal(o.output)
	}
}

func TestWrongMessagesAreOneFindingThatCanBeWaivedAlone(t *testing.T) {
	t.Parallel()
	o := openShop(t, "english-messages").judge(t.Context(), t, Config{Timeout: 20 * time.Second})
	o.want(t, report.ExitFailed, "the request was refused")
	o.wantRules(t, "wrong-message")
	o.wantJUnit(t, map[string]string{"message of": "failure", "login: refuses a wrong": "passed", "api": "passed"})
	waived, err := Check(t.Context(), o.dir, CheckConfig{Waive: []string{"wrong-message"}})
	outcomeOf(t, waived, err).want(t, report.ExitPassed)
}

// This server gives every 20th buyer the cart of the one before.
func TestOneCartForTwoUsersIsADuplicateID(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var mu sync.Mutex
	var last []byte
	carts := 0
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		if e.is("POST", "/carts") && status == http.StatusOK {
			mu.Lock()
			carts++
			if carts > 200 && carts < 1000 && carts%20 == 0 {
				reply = last
			}
			last = reply
			mu.Unlock()
		}
		e.answer(status, reply)
	})
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitFailed, "violation: duplicate-id", "the same cart id")
}

// This server acknowledges the orders that it has no stock for, and lists one order in ten.
func TestOrdersBeyondTheStockAreOversoldThoughLost(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var made atomic.Int32
	s.behind(t, func(e *exchange) {
		status, reply := e.ask()
		switch {
		case bytes.Contains(reply, []byte("FOOD_OUT_OF_STOCK")):
			status, reply = http.StatusOK, fmt.Appendf(nil, `{"id":"extra-%d"}`, made.Add(1))
		case e.Method == "GET" && strings.HasSuffix(e.URL.Path, "/orders") && status == http.StatusOK:
			var orders []json.RawMessage
			_ = json.Unmarshal(reply, &orders)
			reply, _ = json.Marshal(orders[:len(orders)/10])
		}
		e.answer(status, reply)
	})
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitFailed, "Violated: oversold, ", "violation: lost-order")
}

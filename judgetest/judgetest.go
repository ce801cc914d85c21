// Package judgetest judges an http.Handler from a Go test.
package judgetest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"flashjudge"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// Run gives newHandler its own copy of a dataset, serves the handler on loopback, and judges it with flashjudge.Run.
// Unless the result is a pass, it fails the test with the findings and their evidence. With c.API, the file
// names the users and items, and newHandler gets nil.
//
// Run sets c.Targets. The other defaults suit a test: a small dataset, few buyers at once, a long
// timeout, a short wait for the order list, and no gate on latency.
func Run(t testing.TB, c flashjudge.Config, newHandler func(*dataset.Dataset) http.Handler) *report.Report {
	t.Helper()
	var handlerData *dataset.Dataset
	if c.API == "" {
		sale, err := sales.Choose(c.Scenario, c.Data)
		if err != nil {
			t.Fatal(err)
		}
		if c.Data == nil {
			c.Data = sale.GenerateSmall(0)
		}
		handlerData = sales.CloneData(c.Data)
	}
	c.Concurrency = cmp.Or(c.Concurrency, 50)
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.Settle = cmp.Or(c.Settle, new(time.Second))
	c.Wait = cmp.Or(c.Wait, new(time.Second))
	c.Gates.MaxP99 = cmp.Or(c.Gates.MaxP99, new(time.Duration(0)))
	server := httptest.NewServer(newHandler(handlerData))
	defer server.Config.Close() // server.Close would wait for a handler that never returns
	c.Targets = []string{server.URL}
	result, err := flashjudge.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	_ = result.WriteText(&text) // a Builder cannot fail
	t.Log("\n" + text.String())
	if result.Result() != checker.Pass {
		t.Fail()
	}
	return result
}

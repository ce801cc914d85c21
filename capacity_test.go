package flashjudge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/report"
	"flashjudge/scenario"
)

// capacityJSON is the part of capacity.json that a user's script would read.
type capacityJSON struct {
	Result, Verdict string
	Rate            int
	Trials          []struct {
		Rate     int
		Accuracy float64
		WarmUp   bool `json:"warm_up"`
	}
}

// capacityBehind measures a server that turns a trial's buyer away unless admit agrees.
func capacityBehind(t *testing.T, admit func() bool) (c capacityJSON, output string) {
	t.Helper()
	s := openShop(t)
	inTrials := map[string]bool{}
	for _, u := range s.data.Users[len(s.data.Users)-scenario.RushUsers(len(s.data.Users)):] {
		inTrials[u.Name] = true
	}
	s.behind(t, func(e *exchange) {
		var login struct{ Username string }
		if e.is(http.MethodPost, "/login") && json.Unmarshal(e.body, &login) == nil && inTrials[login.Username] && !admit() {
			e.answer(http.StatusServiceUnavailable, nil)
			return
		}
		e.pass()
	})
	var progress, encoded bytes.Buffer
	result, err := Capacity(t.Context(), Config{Targets: []string{s.url}, Data: s.data, Trial: time.Second,
		Gates: Gates{MaxP99: new(20 * time.Second)}, Timeout: 20 * time.Second, Concurrency: 200, Progress: &progress})
	if err != nil {
		t.Fatalf("%v:\n%s", err, &progress)
	}
	if err := cmp.Or(result.WriteJSON(&encoded), json.Unmarshal(encoded.Bytes(), &c)); err != nil {
		t.Fatal(err)
	}
	code := result.ExitCode()
	// A busy machine may leave the search without a rate, but the result must say the same as the exit code.
	want := map[int]string{report.ExitPassed: "pass", report.ExitInconclusive: "inconclusive"}[code]
	if c.Result != want || c.Verdict != "pass" || (c.Rate > 0) != (code == report.ExitPassed) {
		t.Errorf("exit %d with result %q, verdict %q and rate %d:\n%s", code, c.Result, c.Verdict, c.Rate, &progress)
	}
	return c, progress.String()
}

func TestCapacityWarmsUpAColdServer(t *testing.T) {
	t.Parallel()
	var buyers atomic.Int32
	c, output := capacityBehind(t, func() bool { return buyers.Add(1) > 8 })
	if first := c.Trials[0]; !first.WarmUp || first.Accuracy == 1 {
		t.Errorf("the cold server did not get a warm-up first:\n%s", output)
	}
	for _, trial := range c.Trials {
		if !trial.WarmUp && trial.Accuracy < 1 {
			t.Errorf("the trial at %d a second met the cold server:\n%s", trial.Rate, output)
		}
	}
}

// tokenBucket admits limit calls a second, and burst more at first.
func tokenBucket(limit, burst float64) (admit func() bool) {
	var mu sync.Mutex
	tokens, filled := burst, time.Now()
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		tokens, filled = min(burst, tokens+limit*time.Since(filled).Seconds()), time.Now()
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func TestCapacityIsNotABurstAllowance(t *testing.T) {
	t.Parallel()
	const limit, burst, maxTries = 30, 60, 3
	for try := 1; ; try++ {
		c, output := capacityBehind(t, tokenBucket(limit, burst))
		if c.Rate <= 1.2*limit {
			return
		}
		// On a busy machine, the judge may reach its own limit before it has emptied the bucket.
		if try == maxTries || !strings.Contains(output, "the judge was the bottleneck") {
			t.Fatalf("claimed %d a second of a server that sustains %d:\n%s", c.Rate, limit, output)
		}
	}
}

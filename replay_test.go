package flashjudge

import (
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
)

var (
	allModes   = flag.Bool("all-modes", false, "test --only and replay on every fault and valid variant, and not on a sample")
	replayRuns = flag.Int("replay-runs", 1, "how often to replay each finding about stock, limits or orders")
)

// sampleModes returns the named modes, or with -all-modes every one that passes a test.
func sampleModes(t *testing.T, include func(*modeTest) bool, names ...string) []*modeTest {
	t.Helper()
	if *allModes {
		names = nil
	}
	modes, err := chooseModes("", names)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(modes, func(m *modeTest) bool { return !include(m) })
}

func isFault(m *modeTest) bool { return m.mode.Rule != "" }

func forEachMode(t *testing.T, modes []*modeTest, test func(*testing.T, *modeTest)) {
	t.Helper()
	name := func(i int) string { return modes[i].sale.Name + "/" + modes[i].mode.Name }
	runSideBySide(t, len(modes), name, func(t *testing.T, i int) { test(t, modes[i]) })
}

// serveMode serves a mode until stop is called or the test ends.
func serveMode(t *testing.T, sale *sales.Scenario, mode reference.Mode, seed uint64) (c Config, stop func()) {
	t.Helper()
	c, stopNow, err := startMode(t.Context(), sale, mode, seed)
	if err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(stopNow)
	t.Cleanup(stop)
	c.Gates = Gates{MinAccuracy: new(0.0), MaxP99: new(time.Duration(0))}
	return c, stop
}

func textOf(t *testing.T, page *report.Page) string {
	t.Helper()
	var text strings.Builder
	if err := page.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// runUntilCaught makes runs on fresh servers until one breaks the mode's rule, and returns its folder.
func runUntilCaught(t *testing.T, m *modeTest, only ...string) string {
	t.Helper()
	var last string
	for seed := range uint64(3) { // a race can be lost on a busy machine
		c, stop := serveMode(t, m.sale, m.mode, seed+1)
		c.Out, c.Only = t.TempDir(), only
		result, err := Run(t.Context(), c)
		stop()
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Rule == m.mode.Rule }) {
			return c.Out
		}
		last = textOf(t, result.Page())
	}
	t.Fatalf("%s did not fire:\n%s", m.mode.Rule, last)
	return ""
}

func replayOn(t *testing.T, m *modeTest, mode reference.Mode, dir string, seed uint64) *report.Replay {
	t.Helper()
	c, stop := serveMode(t, m.sale, mode, seed)
	defer stop()
	c.Only = []string{m.mode.Rule}
	replay, err := Replay(t.Context(), dir, c)
	if err != nil {
		t.Fatal(err)
	}
	return replay
}

func TestAReplayShowsAFaultAgainAndPassesOnceItIsFixed(t *testing.T) {
	modes := sampleModes(t, isFault, "oversell-fast-path", "oversell-add-race", "overfull-cart", "stock-by-row", "cancel-twice")
	forEachMode(t, modes, func(t *testing.T, m *modeTest) {
		dir := runUntilCaught(t, m)
		shown, tries, wanted := 0, 0, 1
		if m.sale.Rule(m.mode.Rule).Impact >= checker.BreaksOrders || m.mode.Rule == "undersold" || m.mode.Rule == "cart-limit" {
			wanted = *replayRuns
		}
		for ; tries < wanted || shown == 0 && tries < 3; tries++ {
			if replayOn(t, m, m.mode, dir, uint64(tries)+10).ExitCode() == report.ExitFailed {
				shown++
			}
		}
		t.Logf("%s %s: %s showed again in %d of %d", m.sale.Name, m.mode.Name, m.mode.Rule, shown, tries)
		if shown == 0 {
			t.Error("the finding never showed again")
		}
		fixed := reference.Mode{Name: plainReference}
		if m.sale == sales.Shop {
			fixed.Name = "expiring"
		}
		if replay := replayOn(t, m, fixed, dir, 9); replay.ExitCode() == report.ExitFailed || replay.ExitCode() != report.ExitPassed && m.sale != sales.Shop {
			t.Errorf("a correct server gave:\n%s", textOf(t, replay.Page(true)))
		}
	})
}

func TestOnlyARuleCatchesItsFaults(t *testing.T) {
	isCommon := func(m *modeTest) bool { return isFault(m) && !m.mode.Rare }
	modes := sampleModes(t, isCommon, "double-order", "stock-leak", "lost-in-burst", "empty-order", "english-messages")
	forEachMode(t, modes, func(t *testing.T, m *modeTest) { runUntilCaught(t, m, m.mode.Rule) })
}

func TestPartialRunsRepeatOnAUsedServer(t *testing.T) {
	// A shop that has only given items is used up by one run.
	isValid := func(m *modeTest) bool {
		return m.mode.Rule == "" && (m.sale != sales.Shop || m.mode.Name == "example" || m.mode.Name == "queued")
	}
	forEachMode(t, sampleModes(t, isValid, plainReference, "lagging-list", "lagging-stock", "example"), func(t *testing.T, m *modeTest) {
		c, _ := serveMode(t, m.sale, m.mode, 1)
		parts := []string{"checks", "rush", "checks", "exploration", "checks,races"}
		if m.sale == sales.Shop {
			parts = slices.DeleteFunc(parts, func(part string) bool { return part == history.Exploration.String() })
		}
		for i, part := range parts {
			c.Only, c.Seed = strings.Split(part, ","), new(uint64(i))
			result, err := Run(t.Context(), c)
			if err != nil {
				t.Fatalf("--only %s: %v", part, err)
			}
			if len(result.Findings) > 0 || result.Result() != checker.Pass && m.mode.Name == plainReference || (result.Score > 0) != (part == "rush") {
				t.Fatalf("run %d gave:\n%s", i+1, textOf(t, result.Page()))
			}
		}
	})
}

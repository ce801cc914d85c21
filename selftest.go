package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/api/apifile"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	shopserver "flashjudge/reference/shop"
	"flashjudge/report"
)

// SelfTestConfig chooses what SelfTest judges. Its zero value judges every mode once.
type SelfTestConfig struct {
	Scenario string   // empty for all
	Modes    []string // names of faults and valid variants; empty for all
	Runs     int      // of each mode, with a new seed each time
	Seed     *uint64  // of the first run; nil is random
	Progress io.Writer
}

// SelfTest judges the reference servers with each fault and valid variant, as `judge selftest` does.
// It passes if every fault is caught and no valid variant gets a finding.
func SelfTest(ctx context.Context, c SelfTestConfig) (page *report.Page, passed bool, err error) {
	tests, err := chooseModes(c.Scenario, c.Modes)
	if err != nil {
		return nil, false, err
	}
	if c.Runs < 0 {
		return nil, false, errors.New("--runs must be 1 or more")
	}
	runs := max(1, c.Runs)
	seed := valueOr(c.Seed, randomSeed())
	fmt.Fprintf(cmp.Or(c.Progress, io.Discard), "judging %d modes of the bundled servers, from seed %d\n", len(tests), seed)
	if err := runModeTests(ctx, tests, runs, seed); err != nil {
		return nil, false, err
	}
	page, passed = selfTestPage(tests, runs)
	return page, passed, nil
}

// plainReference names the reference with no mode on.
const plainReference = "reference"

// modeTest is a mode of a reference server, and how the judge did on it.
type modeTest struct {
	sale *sales.Scenario
	mode reference.Mode

	mu        sync.Mutex
	right     int // runs with the right verdict
	fired     map[string]int
	firstMiss string
}

func chooseModes(only string, names []string) (chosen []*modeTest, err error) {
	if _, err := sales.Find(only); err != nil && only != "" && only != sales.Shop.Name {
		return nil, err
	}
	for i, s := range sales.All {
		for _, mode := range append([]reference.Mode{{Name: plainReference}}, s.Reference.Modes()...) {
			// A mode that all scenarios share is tested on the first, unless another is asked for.
			own := mode.Name == plainReference || slices.ContainsFunc(s.Reference.OwnModes, func(m reference.Mode) bool { return m.Name == mode.Name })
			wanted := only == s.Name || only == "" && (own || i == 0)
			if wanted && (len(names) == 0 || slices.Contains(names, mode.Name)) {
				chosen = append(chosen, &modeTest{sale: s, mode: mode, fired: map[string]int{}})
			}
		}
	}
	for _, mode := range sales.ShopModes() {
		if (only == "" || only == sales.Shop.Name) && (len(names) == 0 || slices.Contains(names, mode.Name)) {
			chosen = append(chosen, &modeTest{sale: sales.Shop, mode: mode, fired: map[string]int{}})
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(t *modeTest) bool { return t.mode.Name == name }) {
			return nil, fmt.Errorf("there is no mode %q; `judge serve --list-faults` names them", name)
		}
	}
	return chosen, nil
}

func runModeTests(ctx context.Context, tests []*modeTest, runs int, seed uint64) error {
	// A run spends most of its time waiting for lists to settle, so several share a core. Each holds
	// both ends of its connections: 900 handles in the rush, and for a moment twice that in a burst.
	const perCore, handlesEach = 7, 1400
	shared := slices.DeleteFunc(slices.Clone(tests), func(t *modeTest) bool { return t.mode.Rare })
	alone := slices.DeleteFunc(slices.Clone(tests), func(t *modeTest) bool { return !t.mode.Rare })
	if err := runModesAtOnce(ctx, shared, runs, seed, min(perCore*runtime.GOMAXPROCS(0), machine.FileHandles()/handlesEach)); err != nil {
		return err
	}
	return runModesAtOnce(ctx, alone, runs, seed, 1)
}

func runModesAtOnce(ctx context.Context, tests []*modeTest, runs int, seed uint64, atOnce int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, atOnce))
	for run := range uint64(runs) {
		for _, t := range tests {
			group.Go(func() error {
				_, result, err := judgeMode(ctx, t.sale, t.mode, seed+run, nil)
				if mistake, ok := errors.AsType[*apifile.Error](err); ok { // the judge blamed a correct API file
					result = &checker.Result{Verdict: checker.Inconclusive, Doubts: []string{mistake.Error()}}
				} else if err != nil {
					return fmt.Errorf("%s: %w", t.mode.Name, err)
				}
				t.add(result, seed+run)
				return ctx.Err()
			})
		}
	}
	return group.Wait()
}

// judgeMode makes a small but complete run against three nodes of the reference, in this process.
// adjust, if given, may change the run's settings.
func judgeMode(ctx context.Context, sale *sales.Scenario, mode reference.Mode, seed uint64, adjust func(*session)) (*history.History, *checker.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	c, stop, err := startMode(ctx, sale, mode, seed)
	if err != nil {
		return nil, nil, err
	}
	defer stop()
	s, err := newSession(c, false)
	if err != nil {
		return nil, nil, err
	}
	if adjust != nil {
		adjust(s)
	}
	h, err := s.record(ctx, "", nil)
	if err != nil {
		return nil, nil, err
	}
	return h, checker.Check(h, sale.Rules), nil
}

const selfTestNodes = 3

// startMode serves a mode, and returns the settings with which to judge it.
func startMode(ctx context.Context, sale *sales.Scenario, mode reference.Mode, seed uint64) (c Config, stop func(), err error) {
	c = Config{
		Seed: &seed, Strict: mode.NeedsStrict,
		Concurrency: 150, Timeout: 10 * time.Second, Settle: new(2 * reference.Lag), Wait: new(time.Duration(0)),
	}
	start := startReferenceMode
	if sale == sales.Shop {
		start = startShopMode
	}
	if mode.Rare { // as many foods as in a default run, with fewer users
		c.Data = dataset.Generate(dataset.Spec{Scenario: sale.Name, Seed: seed, Users: 10_000, Foods: dataset.DefaultFoods, Stock: 200})
	}
	stop, err = start(ctx, &c, sale, mode.Name)
	return c, stop, err
}

// startReferenceMode serves a mode of a built-in API, and points c at it.
func startReferenceMode(ctx context.Context, c *Config, sale *sales.Scenario, mode string) (stop func(), err error) {
	c.Scenario = sale.Name
	if c.Data == nil {
		c.Data = sale.GenerateSmall(*c.Seed)
	}
	if sale.HasHolds() {
		c.Hold = time.Second
	}
	options := reference.Options{Data: c.Data, Hold: c.Hold}
	if mode != plainReference {
		options.Faults = []string{mode}
	}
	cluster, err := sale.Reference.Start(ctx, options, selfTestNodes)
	if err != nil {
		return nil, err
	}
	c.Targets = cluster.URLs
	return cluster.Close, nil
}

// startShopMode serves a mode of the example shop, and points c at it and at its API file.
func startShopMode(ctx context.Context, c *Config, _ *sales.Scenario, mode string) (stop func(), err error) {
	handler, files := shopserver.Modes[slices.IndexFunc(shopserver.Modes, func(m shopserver.Mode) bool { return m.Name == mode })].Start()
	listeners, err := reference.Listen(ctx, slices.Repeat([]string{"127.0.0.1:0"}, selfTestNodes)...)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "judge-selftest-")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		listeners.Close()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	for _, listener := range listeners {
		go func() { _ = server.Serve(listener) }() // the run sees any failure
	}
	c.Targets = listeners.URLs()
	c.API = filepath.Join(dir, shopserver.FileName)
	return func() {
		server.Close()
		_ = os.RemoveAll(dir) // it is a temporary folder
	}, nil
}

func (t *modeTest) add(result *checker.Result, seed uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	caught := false
	for _, f := range result.Findings {
		t.fired[f.Rule.Name]++
		caught = caught || f.Rule.Name == t.mode.Rule && (f.Severity == checker.Violation || !t.mode.MustFail)
	}
	var why string
	switch valid := t.mode.Rule == ""; {
	case !valid && !caught:
		why = "not caught"
	case valid && len(result.Findings) > 0:
		why = strings.Join(append([]string{result.Findings[0].Summary}, result.Findings[0].Details...), " ")
	case valid && result.Verdict != checker.Pass:
		why = "did not pass."
	default:
		t.right++
		return
	}
	t.firstMiss = cmp.Or(t.firstMiss, fmt.Sprintf("seed %d: %s %s", seed, why, strings.Join(result.Doubts, " ")))
}

func selfTestPage(tests []*modeTest, runs int) (page *report.Page, passed bool) {
	page = &report.Page{Badge: "PASS", Tone: report.Good, Title: "self-test"}
	faults := report.NewTable("sale", "fault", "must fire", ">caught", "also fired")
	valid := report.NewTable("sale", "server", ">passed", "fired")
	for _, t := range tests {
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(t.fired)), func(rule string) bool { return rule == t.mode.Rule })
		tally := fmt.Sprintf("%d/%d", t.right, runs)
		if t.mode.Rule == "" {
			valid.Add(t.sale.Name, t.mode.Name, tally, strings.Join(others, ", "))
		} else {
			faults.Add(t.sale.Name, t.mode.Name, t.mode.Rule, tally, strings.Join(others, ", "))
		}
		if t.right < runs {
			page.Badge, page.Tone = "FAIL", report.Bad
			page.Lead = append(page.Lead, report.Block{Label: t.sale.Name + " " + t.mode.Name, Tone: report.Bad, Text: t.firstMiss})
		}
	}
	if len(faults.Rows) > 0 {
		page.Add("Faults", report.Block{Table: faults})
	}
	if len(valid.Rows) > 0 {
		page.Add("Valid variants", report.Block{Table: valid})
	}
	return page, len(page.Lead) == 0
}

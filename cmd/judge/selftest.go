package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/reference"
	"flashjudge/report"
	"flashjudge/scenario"
)

func selftestCommand() command {
	return command{
		name:    "selftest",
		args:    "[MODE...]",
		summary: "show that the judge catches every planted fault and clears every lawful server",
		examples: `judge selftest
judge selftest --scenario food --runs 20
judge selftest oversell-fast-path lagging-list`,
		flags: selftestFlags,
	}
}

// plainReference names the reference with no mode on.
const plainReference = "reference"

// specimen is a mode of a reference server, and what the judge made of it over some runs.
type specimen struct {
	sale *sale
	mode reference.Mode

	mu    sync.Mutex
	right int
	fired map[string]int
	wrong string // about the first run that was not right
}

func selftestFlags(fs *pflag.FlagSet) action {
	only := fs.String("scenario", "", "test only this `kind` of sale: "+saleNames())
	runs := fs.Int("runs", 1, "how many `times` to judge each mode, with a new seed each time")
	seed := fs.Uint64("seed", 0, "the first run's seed, as a `number` (default random)")
	format := addFormatFlag(fs, "text", "markdown", "html")
	return func(ctx context.Context, std streams, names []string) (int, error) {
		specimens, err := chooseSpecimens(*only, names)
		if err != nil || *runs < 1 {
			return 0, cmp.Or(err, errors.New("--runs must be 1 or more"))
		}
		if !fs.Changed("seed") {
			*seed = randomSeed()
		}
		fmt.Fprintf(std.err, "judging %d modes of the bundled servers, from seed %d\n", len(specimens), *seed)
		if err := examineAll(ctx, specimens, *runs, *seed); err != nil {
			return 0, err
		}
		page, code := selftestPage(specimens, *runs)
		return code, pageWriters(page)[format.chosen](std.out)
	}
}

func chooseSpecimens(only string, names []string) (chosen []*specimen, err error) {
	if only != "" {
		if _, err := findSale(only); err != nil {
			return nil, err
		}
	}
	for _, s := range sales {
		for _, mode := range append([]reference.Mode{{Name: plainReference}}, s.reference.Modes()...) {
			// A mode that every sale has is tried on the first, unless it is asked for.
			wanted := only == s.name || only == "" && (s.owns(mode) || s == sales[0])
			if wanted && (len(names) == 0 || slices.Contains(names, mode.Name)) {
				chosen = append(chosen, &specimen{sale: s, mode: mode, fired: map[string]int{}})
			}
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(s *specimen) bool { return s.mode.Name == name }) {
			return nil, fmt.Errorf("there is no mode %q; `judge serve --list-faults` names them", name)
		}
	}
	return chosen, nil
}

func (s *sale) owns(mode reference.Mode) bool {
	return mode.Name == plainReference || slices.ContainsFunc(s.reference.OwnModes, func(m reference.Mode) bool { return m.Name == mode.Name })
}

func examineAll(ctx context.Context, specimens []*specimen, runs int, seed uint64) error {
	// A run spends most of its time waiting for lists to settle, so several share a core. Each holds
	// both ends of its connections: 900 handles in the rush, and for a moment twice that in a burst.
	const perCore, handlesEach = 7, 1400
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, min(perCore*runtime.GOMAXPROCS(0), machine.FileHandles()/handlesEach)))
	for run := range uint64(runs) {
		for _, s := range specimens {
			group.Go(func() error {
				_, result, err := judgeMode(ctx, s.sale, s.mode, seed+run, nil)
				if err != nil {
					return fmt.Errorf("%s: %w", s.mode.Name, err)
				}
				s.note(result, seed+run)
				return ctx.Err()
			})
		}
	}
	return group.Wait()
}

// judgeMode makes a small but whole run against three nodes of the reference, in this process.
// adjust, if given, may change the run.
func judgeMode(ctx context.Context, s *sale, mode reference.Mode, seed uint64, adjust func(*scenario.Config)) (*history.History, *checker.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	small := s.small
	small.Scenario, small.Seed = s.name, seed
	config := scenario.Config{
		Settings: history.Settings{Scenario: s.name, Seed: seed, Concurrency: 150, Timeout: 10 * time.Second,
			Settle: 2 * reference.Lag, Hold: time.Second, KeepGoing: true, Strict: mode.NeedsStrict},
		Data: dataset.Generate(small), NewSale: s.buyers, Oracle: s.oracle, Version: version(),
	}
	options := reference.Options{Data: config.Data, Hold: config.Settings.Hold}
	if mode.Name != plainReference {
		options.Faults = []string{mode.Name}
	}
	cluster, err := s.reference.Start(ctx, options, 3)
	if err != nil {
		return nil, nil, err
	}
	defer cluster.Close()
	if config.Settings.Targets = cluster.URLs; adjust != nil {
		adjust(&config)
	}
	run, err := scenario.NewRun(config)
	if err == nil {
		err = run.All(ctx, run.Plan(nil))
	}
	if err != nil {
		return nil, nil, err
	}
	h := run.Finish(ctx, nil)
	return h, checker.Check(h, s.rules), nil
}

func (s *specimen) note(result *checker.Result, seed uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	right, why := s.mode.Rule == "" && result.Verdict == checker.Pass && len(result.Findings) == 0, "not caught"
	if s.mode.Rule == "" {
		why = "did not pass."
	}
	for _, f := range result.Findings {
		s.fired[f.Rule.Name]++
		right = right || f.Rule.Name == s.mode.Rule
	}
	if s.mode.Rule == "" && len(result.Findings) > 0 {
		why = strings.Join(append([]string{result.Findings[0].Summary}, result.Findings[0].Details...), " ")
	}
	if right {
		s.right++
	} else if s.wrong == "" {
		s.wrong = fmt.Sprintf("seed %d: %s %s", seed, why, strings.Join(result.Doubts, " "))
	}
}

func selftestPage(specimens []*specimen, runs int) (*report.Page, int) {
	faults := report.NewTable("sale", "fault", "must fire", ">caught", "also fired")
	lawful := report.NewTable("sale", "server", ">passed", "fired")
	var misses []report.Block
	for _, s := range specimens {
		var others []string
		for _, rule := range slices.Sorted(maps.Keys(s.fired)) {
			if rule != s.mode.Rule {
				others = append(others, rule)
			}
		}
		tally := fmt.Sprintf("%d/%d", s.right, runs)
		if s.mode.Rule == "" {
			lawful.Add(s.sale.name, s.mode.Name, tally, strings.Join(others, ", "))
		} else {
			faults.Add(s.sale.name, s.mode.Name, s.mode.Rule, tally, strings.Join(others, ", "))
		}
		if s.right < runs {
			misses = append(misses, report.Block{Label: s.sale.name + " " + s.mode.Name, Tone: report.Bad, Text: s.wrong})
		}
	}
	page, code := &report.Page{Badge: "PASS", Tone: report.Good, Title: "self-test", Lead: misses}, exitPassed
	if len(misses) > 0 {
		page.Badge, page.Tone, code = "FAIL", report.Bad, exitFailed
	}
	for i, table := range []*report.Table{faults, lawful} {
		if len(table.Rows) > 0 {
			page.Add([]string{"Faults", "Lawful servers"}[i], report.Block{Table: table})
		}
	}
	return page, code
}

package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
	"flashjudge/scenario"
)

// Replay tries the findings of the run that is saved in dir again, as `judge replay` does. It works on
// a used server, with users who have no order, and saves nothing. c says what to judge, and its zero
// settings are the saved run's. c.Only, if set, names the rules to try.
func Replay(ctx context.Context, dir string, c Config) (*report.Replay, error) {
	saved, err := loadFindings(dir, c.Only)
	if err != nil {
		return nil, err
	}
	if err := c.inherit(saved[0].run.Settings); err != nil {
		return nil, err
	}
	s, err := newSession(c, false)
	if err != nil {
		return nil, err
	}
	replay := &report.Replay{Folder: dir}
	only := &scenario.Selection{Phases: map[history.Phase][]string{}}
	for _, f := range saved {
		replay.Rules = append(replay.Rules, f.Rule)
		only.Test(f.Rule, f.phases(s.sale)...)
		only.Bursts = append(only.Bursts, f.bursts()...)
	}
	only.Races = racesThatCaught(saved, only.Phases[history.Races])
	s.nextRun.Settings.Only, s.nextRun.Only = replay.Rules, only
	h, err := s.record(ctx, "", nil)
	if err != nil {
		return nil, err
	}
	replay.Run = report.Build(h, checker.Check(h, s.sale.Rules), s.sale.Report)
	return replay, nil
}

// savedFinding is a finding, with the report of the single run that it is from.
type savedFinding struct {
	report.Finding
	run *report.Report
}

// loadFindings returns one finding for each of the rules, or for every rule that was broken. There is at least one.
func loadFindings(dir string, rules []string) (findings []savedFinding, err error) {
	if err := cmp.Or(sales.ValidateRules(rules), results.RefuseUnfinished(dir)); err != nil {
		return nil, err
	}
	runs, err := loadRuns(dir)
	if err != nil {
		return nil, err
	}
	has := func(rule string) bool {
		return slices.ContainsFunc(findings, func(f savedFinding) bool { return f.Rule == rule })
	}
	for _, run := range runs {
		for _, f := range run.Findings {
			if !has(f.Rule) && (len(rules) == 0 || slices.Contains(rules, f.Rule)) {
				findings = append(findings, savedFinding{f, run})
			}
		}
	}
	for _, rule := range rules {
		if !has(rule) {
			return nil, fmt.Errorf("the run in %s did not break %s; `judge run --only %[2]s` tests it afresh", dir, rule)
		}
	}
	if len(findings) == 0 {
		return nil, fmt.Errorf("the run in %s has no finding to replay", dir)
	}
	return findings, nil
}

// loadRuns returns the report in dir, or those of the runs that it summarises.
func loadRuns(dir string) (runs []*report.Report, err error) {
	saved, err := report.Load(dir)
	if err != nil || len(saved.Runs) == 0 {
		return []*report.Report{saved}, err
	}
	for _, run := range saved.Runs {
		folder, err := runFolder(dir, run)
		if err != nil {
			return nil, err
		}
		one, err := report.Load(folder)
		if err != nil {
			return nil, err
		}
		runs = append(runs, one)
	}
	return runs, nil
}

// inherit gives the settings that c leaves open the values that they had in a saved run.
func (c *Config) inherit(saved history.Settings) error {
	file := cmp.Or(saved.APIFile, new(history.APIFile))
	switch {
	case saved.APIFile != nil && c.API == "":
		return fmt.Errorf("that run was made with the API file %q: name it with --api", file.Name)
	case saved.APIFile == nil && c.API != "":
		return fmt.Errorf("that run was of the built-in %s API: leave out --api", saved.Scenario)
	case c.Workers != 0:
		return errors.New("a replay sends its requests from this machine: leave out --workers")
	}
	c.Scenario = saved.Scenario
	c.Hold = cmp.Or(c.Hold, saved.Hold)
	c.Settle = cmp.Or(c.Settle, &saved.Settle)
	c.Strict = c.Strict || saved.Strict
	c.ReuseConnections = c.ReuseConnections || saved.ReuseConnections
	c.CloseNormally = c.CloseNormally || saved.CloseNormally
	if !file.AutoTimeout {
		c.Timeout = cmp.Or(c.Timeout, saved.Timeout)
	}
	if !file.AutoConcurrency && saved.Pace == "" {
		c.Concurrency = cmp.Or(c.Concurrency, saved.Concurrency)
	}
	if c.startsNodes() {
		c.Nodes = cmp.Or(c.Nodes, len(saved.Targets))
	}
	return nil
}

// phases returns the phases in which the finding showed, or else all that test its rule.
func (f savedFinding) phases(sale *sales.Scenario) (phases []history.Phase) {
	add := func(name string) {
		if phase, isPart := sales.PartNamed(name); isPart && !slices.Contains(phases, phase) {
			phases = append(phases, phase)
		}
	}
	for _, event := range f.Evidence {
		add(event.Phase)
	}
	caughtByCheck := false
	for _, check := range f.run.Checks {
		if slices.Contains(check.Rules, f.Rule) {
			add(check.Phase)
			caughtByCheck = true
		}
	}
	// What showed between the races of a built-in API may be the work of the rush before them.
	if !caughtByCheck && slices.Contains(phases, history.Races) && sale.File == nil {
		add(history.Rush.String())
	}
	testing := sale.PhasesOf(f.Rule)
	if len(phases) == 0 {
		return testing
	}
	// A race may show in a moment what the rush showed by chance, and a required rule counts as tested only by one.
	isRequired := sale.Rule(f.Rule) != nil && sale.Rule(f.Rule).Requires != ""
	if (isRequired || slices.Contains(phases, history.Rush)) && slices.Contains(testing, history.Races) {
		add(history.Races.String())
	}
	if f.Rule == checker.Access.Name { // wrong credentials are among the checks, wherever they are sent
		add(history.Checks.String())
	}
	return phases
}

// bursts returns bursts at the levels of stock at which the finding's items were raced for. The fewer of
// the run's similar bursts showed the finding, the more it returns.
func (f savedFinding) bursts() (bursts []history.Burst) {
	const (
		// A fault that shows in one burst of n is missed by triesPerHit × n of them about once in 50 times.
		triesPerHit = 4
		maxBursts   = 200
	)
	onItems := slices.DeleteFunc(slices.Clone(f.run.Bursts), func(b history.Burst) bool {
		return !slices.ContainsFunc(b.Items, func(item int32) bool { return slices.Contains(f.Items, item) })
	})
	if len(onItems) == 0 {
		return nil
	}
	similar := 0
	for _, b := range f.run.Bursts {
		if slices.ContainsFunc(onItems, func(hit history.Burst) bool { return b.Level/2 <= hit.Level && hit.Level/2 <= b.Level }) {
			similar++
		}
	}
	for i := range min(maxBursts, max(triesPerHit, triesPerHit*similar/max(len(onItems), f.Count))) {
		bursts = append(bursts, onItems[i%len(onItems)])
	}
	return bursts
}

// racesThatCaught names the races that broke the rules, or none if another part of the run broke one.
func racesThatCaught(findings []savedFinding, rules []string) (names []string) {
	for _, f := range findings {
		if !slices.Contains(rules, f.Rule) {
			continue
		}
		before := len(names)
		for _, check := range f.run.Checks {
			if check.Race && slices.Contains(check.Rules, f.Rule) {
				names = append(names, check.Name)
			}
		}
		if len(names) == before {
			return nil
		}
	}
	return names
}

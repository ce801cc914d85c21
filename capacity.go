package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"flashjudge/capacity"
	"flashjudge/checker"
	"flashjudge/internal/results"
	"flashjudge/report"
	"flashjudge/scenario"
)

// Capacity finds the highest rate of buyers that a server keeps up with, and sizes the planned sale
// if there is one, as `judge capacity` does. It returns errors as Run does.
func Capacity(ctx context.Context, c Config) (*report.Capacity, error) {
	folder := c.outFolder(results.Capacity, c.Out)
	defer folder.Release()
	if err := folder.ClaimIfPresent(); err != nil {
		return nil, err
	}
	demand, err := c.demand()
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(c)
	if err != nil {
		return nil, err
	}
	if err := folder.Claim(); err != nil {
		return nil, err
	}
	defer p.closeWorkers()
	if err := p.awaitWorkers(ctx); err != nil {
		return nil, err
	}
	err = p.find(ctx)
	ended := err == nil && p.result.Verdict == checker.Pass
	if err != nil && len(p.result.Trials) == 0 && p.result.Verdict != checker.Fail {
		return nil, err
	}
	if err != nil && p.result.Verdict == checker.Pass {
		p.addDoubt("The search could not go on: " + err.Error())
	}
	p.result.Conclude(p.search.Result(ended), demand)
	if p.result.Bound == capacity.Dataset {
		p.result.Dataset = p.dataCommand()
	}
	if c.Out == "" {
		return p.result, nil
	}
	err = p.result.Save(c.Out)
	if err != nil && p.result.ExitCode() == report.ExitPassed {
		p.addDoubt(results.NotSaved)
		err = errors.Join(err, results.Capacity.RemoveReports(c.Out))
	}
	return p.result, err
}

// demand returns the planned sale, or nil if there is none.
func (c *Config) demand() (*capacity.Demand, error) {
	const maxExpected = 1_000_000_000
	switch {
	case c.Expect == 0:
		return nil, onlyWith("--expect", map[string]bool{"within": c.Within != 0, "headroom": c.Headroom != nil})
	case c.Expect < 0 || c.Expect > maxExpected:
		return nil, fmt.Errorf("--expect runs from 1 to %d", maxExpected)
	case c.Within < time.Millisecond:
		return nil, errors.New("--expect needs --within, of 1ms or more, as in --expect 50000 --within 30s")
	}
	demand := &capacity.Demand{Buyers: c.Expect, Within: c.Within, Headroom: valueOr(c.Headroom, DefaultHeadroom)}
	return demand, validateShare("--headroom", demand.Headroom)
}

// planner is the state of one call of Capacity.
type planner struct {
	*session
	search capacity.Search
	result *report.Capacity
}

func newPlanner(c Config) (*planner, error) {
	const maxTrial = 10 * time.Minute
	c.KillNode = false
	s, err := newSession(c, true)
	if err != nil {
		return nil, err
	}
	gates, err := c.Gates.overrideLimits(report.Gates{MinAccuracy: DefaultCapacityMinAccuracy, MaxP99: DefaultCapacityMaxP99}, s.sale)
	if err != nil {
		return nil, err
	}
	p := &planner{session: s, search: capacity.Search{Length: cmp.Or(c.Trial, DefaultTrial)}, result: report.NewCapacity(s.sale.API, gates)}
	switch {
	case gates.MaxP99 == 0:
		return nil, errors.New("--max-p99 needs a limit above zero, such as 100ms")
	case p.search.Length < capacity.MinTrial || p.search.Length > maxTrial:
		return nil, fmt.Errorf("--trial runs from %v to %v", capacity.MinTrial, maxTrial)
	}
	if _, possible := p.search.Next(capacity.Budget{Buyers: p.wholeBudget()}); !possible {
		return nil, fmt.Errorf("the dataset has users and goods for only %d buyers: make a larger one with `%s`", p.wholeBudget(), p.dataCommand())
	}
	return p, nil
}

func (p *planner) addDoubt(doubt string) {
	p.result.Verdict = checker.Inconclusive
	p.result.Doubts = append(p.result.Doubts, doubt)
}

// wholeBudget returns how many buyers the unused dataset can serve.
func (p *planner) wholeBudget() int {
	return min(scenario.RushUsers(len(p.next.Data.Users)), capacity.BuyersLeft(p.next.Data.Items(), p.sale.API.Policy, nil))
}

func (p *planner) dataCommand() string {
	buyers := max(2*p.wholeBudget(), p.search.BuyersNeeded(p.startsNodes()))
	return p.next.Data.Command(scenario.UsersFor(buyers), capacity.StockFor(buyers, p.sale.API.Policy))
}

// find makes trials until the search ends, and restarts the server whenever its data is used up.
func (p *planner) find(ctx context.Context) error {
	for {
		again, err := p.searchOnFreshData(ctx)
		if !again || err != nil || p.result.Verdict != checker.Pass {
			return err
		}
		fmt.Fprintln(p.Progress, "too few users or goods are left: restarting the server")
	}
}

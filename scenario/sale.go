// Package scenario takes a server through the phases of a run, and records what happens in a history.
// It leaves the judging to the checker.
//
// Each job has a sub-package: buyer is the API client, load sends the rush, and preflight, check,
// race, audit and explore are the other phases. All of them work through an api.Driver.
package scenario

import (
	"context"
	"iter"

	"flashjudge/api"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/load"
	"flashjudge/scenario/preflight"
)

// Scenario is an API, and what buyers do with it.
type Scenario struct {
	NewDriver api.NewDriver
	// NewSale is called once in each process that sends requests.
	NewSale func(*buyer.Env) *Sale
	// Open is set in place of those two by a scenario whose driver has state. It returns the scenario
	// for one run, or for one worker's part in it.
	Open func(buyer.Setup) (*Scenario, error)
}

// Sale is the parts of a run that differ between scenarios. Its functions are in the order that a run calls them.
type Sale struct {
	// Supply picks what the shared checks and races buy.
	Supply buyer.Supply
	// Plenty is how much Supply must have for each node, for the checks that place orders to run on every node.
	Plenty int
	// RequestsPerBuyer is a little over what a buyer of the rush sends on average.
	RequestsPerBuyer int
	// HeldBack is how many items are kept out of the rush, for the other phases.
	HeldBack int

	// Needs says what the races need of the dataset, after a rush of that many buyers.
	Needs func(rushBuyers int) Needs
	// ShownStock returns what the server shows as left of each item that it can be asked about, and LeaveOut
	// takes what a used server has sold off what the run plans with. Only a partial run calls them.
	ShownStock func(*buyer.Buyer) map[int32]int64
	LeaveOut   func(map[int32]Gone)
	// Compare returns an error if the buyer's node does not have exactly the dataset's items on sale.
	Compare func(*buyer.Buyer) error
	// Checks are run along with the shared ones.
	Checks []check.Check
	// EarlyRaces, if set, may run races before a rush that would leave them no stock.
	EarlyRaces func(ctx context.Context, r *Run, rushBuyers int)
	// LastUnits, if set, returns a race that must interrupt a rush before it sells out, or nil.
	LastUnits func(rushBuyers, spareUsers int) *LastUnits
	// Buy is what one buyer does in the rush.
	Buy func(*buyer.Buyer)
	// Races runs the races, and then sells out what they raced for.
	Races func(context.Context, *Run)
	// ProbeAfterRush shows what a rush has miscounted or left stuck. A partial run calls it, as its Races come first.
	ProbeAfterRush func(context.Context, *Run)
	// Observe records what the server shows of its items after the audit.
	Observe func(context.Context, *Run)
	// Boundaries plays generated cases at the limits of the stock, and verifies that refusals have no effect.
	Boundaries func(context.Context, *Run)
	// Explore plays unusual sequences of calls.
	Explore func(context.Context, *Run)

	// Phases is set by a sale that has no dataset to compare the server with. Of the fields above, it
	// then needs only RequestsPerBuyer and Buy.
	Phases Phases
}

// Phases are the phases of a run against a shop whose items the run finds or makes. The methods are in
// the order that a run calls them.
type Phases interface {
	// Attach is called once, by NewRun.
	Attach(*Run) error
	// Validate is called once the nodes are up, and reports whether the run can go on.
	Validate(context.Context) (goOn bool, err error)
	// Race and AfterRush do only what Run.Wants.
	Race(context.Context) error
	// PrepareRush is called before each rush. It may make the plan smaller.
	PrepareRush(context.Context, load.Plan) (load.Plan, error)
	// AfterRush is called before the last audit of a whole run.
	AfterRush(context.Context)
	Auditor
	// Describe adds the items to a snapshot of the history, and takes out what proves nothing.
	Describe(*history.History)
	// Secrets returns what the history must not show.
	Secrets() iter.Seq[string]
	// Close may be called more than once.
	Close()
}

// Auditor makes the audits of a run.
type Auditor interface {
	// Read returns an audit of the phases up to after, or nil if there is none.
	Read(ctx context.Context, after history.Phase) *history.Audit
}

// Generator sends load for a run. A worker is one, and so is a Run.
type Generator struct {
	*buyer.Env
	Sale *Sale
	// Preflight examines the nodes.
	Preflight *preflight.Preflight
}

// NewGenerator prepares to send load. It opens no connection.
func NewGenerator(setup buyer.Setup, s *Scenario) (*Generator, error) {
	if s.Open != nil {
		opened, err := s.Open(setup)
		if err != nil {
			return nil, err
		}
		s = opened
	}
	env, err := buyer.NewEnv(setup, s.NewDriver)
	if err != nil {
		return nil, err
	}
	return &Generator{Env: env, Sale: s.NewSale(env), Preflight: preflight.New(env)}, nil
}

// SendLoad sends a plan's buyers from this process. When ctx ends, those under way finish.
func (g *Generator) SendLoad(ctx context.Context, plan load.Plan) (history.Load, error) {
	g.SetPhase(history.Rush)
	g.Recorder.Expect(len(plan.Users) * g.Sale.RequestsPerBuyer)
	return load.Send(ctx, g.Env, plan, g.Sale.Buy)
}

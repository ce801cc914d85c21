package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/scenario/audit"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/health"
	"flashjudge/scenario/load"
	"flashjudge/scenario/race"
	"flashjudge/scenario/scrub"
)

// Config is what a run needs.
type Config struct {
	Scenario *Scenario
	Settings history.Settings
	Access   engine.Access
	Portable bool
	Data     *dataset.Dataset
	Version  string
	// Only is nil for a whole run.
	Only *Selection
	// Wait is how long the nodes have to come up.
	Wait time.Duration
	// RaceTime bounds each race against a slow server. Zero is 30 s.
	RaceTime time.Duration
	// BrokenRules asks the checker which rules a history breaks so far, and whether one is a violation.
	// The run uses it to shrink sequences, and to stop early if Settings.KeepGoing is false.
	BrokenRules func(*history.History) (rules []string, violation bool)
	// SendLoad, if set, has workers send the rush, and merges their records into the env's history.
	SendLoad func(context.Context, *buyer.Env, load.Plan) (history.Load, error)
	// BeforeRush, if set, is told where the purchases of an API file's rush will go.
	BeforeRush func([]HostLoad)
	// DuringRush, if set, is called when the rush starts. What it returns is called when the rush ends.
	DuringRush func(*buyer.Env) (done func())
	// Exited, if set, reports whether a node's process has ended.
	Exited func(node int) bool
}

// HostLoad is how many purchases of a rush will send requests to a host, at most.
type HostLoad struct {
	// Host is a node's URL, or a further host as the API file writes it. It holds no secret.
	Host      string
	Purchases int
}

// Run takes a server through the phases.
type Run struct {
	*Generator
	// RushUsers are the users that the rush may use. The rest are in the pool.
	RushUsers []dataset.User

	Monitor *health.Monitor
	Checks  *check.Runner
	Races   *race.Runner
	Auditor Auditor

	config  Config
	earlier earlierSales
}

// NewRun prepares a run. It opens no connection.
func NewRun(config Config) (*Run, error) {
	const defaultRaceTime = 30 * time.Second
	setup := buyer.Setup{Settings: config.Settings, Access: config.Access, Catalog: config.Data.Catalog, Portable: config.Portable}
	_, _ = rand.Read(setup.Key[:]) // it never fails
	g, err := NewGenerator(setup, config.Scenario)
	if err != nil {
		return nil, err
	}
	monitor := health.NewMonitor(g.Env, config.Exited)
	r := &Run{
		Generator: g, Monitor: monitor, config: config,
		Checks: check.NewRunner(g.Env, monitor, g.Sale.Supply, g.Sale.Plenty),
		Races:  &race.Runner{Env: g.Env, Monitor: monitor, Supply: g.Sale.Supply, TimeLimit: cmp.Or(config.RaceTime, defaultRaceTime)},
	}
	users := config.Data.Users
	firstOfRush := len(users) - max(1, RushUsers(len(users)))
	g.Pool = new(buyer.Pool)
	if phases := g.Sale.Phases; phases != nil {
		g.Pool.Add(users[:firstOfRush]...)
		r.RushUsers = users[firstOfRush:]
		r.Auditor = phases
		return r, phases.Attach(r)
	}
	if firstOfRush < 2 {
		return nil, errors.New("the dataset has too few users to run a sale: `judge data` makes a larger one")
	}
	g.Admin = users[0]
	g.Pool.Add(users[1:firstOfRush]...)
	r.RushUsers = users[firstOfRush:]
	r.Auditor = &audit.Auditor{Env: g.Env, Monitor: monitor}
	return r, nil
}

// Config returns what the run was made with.
func (r *Run) Config() Config { return r.config }

// Plan returns the rush that the settings ask for. due is when each buyer arrives, or nil for a
// closed loop through all of RushUsers.
func (r *Run) Plan(due []time.Duration) load.Plan {
	plan := load.Plan{Users: r.RushUsers, Concurrency: r.Settings.Concurrency, Due: due, Duration: r.Settings.Duration}
	if due != nil {
		plan.Users = plan.Users[:len(due)]
	}
	return plan
}

// All runs every phase, or those of Config.Only. An error is a mistake in the set-up, as whatever the
// server does wrong goes into the history.
func (r *Run) All(ctx context.Context, plan load.Plan) error {
	if r.Sale.Phases != nil {
		return r.allOf(ctx, r.Sale.Phases, plan)
	}
	if r.config.Only != nil {
		return r.runSelection(ctx, plan)
	}
	if err := r.checkDataset(len(plan.Users)); err != nil {
		return err
	}
	up, err := r.RunPreflight(ctx)
	if !up || !r.RunChecks(ctx) {
		return err
	}
	r.Checks.LeaveCart()
	if r.Sale.EarlyRaces != nil {
		r.Sale.EarlyRaces(ctx, r, len(plan.Users))
	}
	if !r.Monitor.IsLive(buyer.AnyNode) {
		return nil
	}
	rush, err := r.scoredRush(ctx, plan)
	if err != nil {
		return err
	}
	if r.LostWorker() {
		r.Audit(ctx, history.Rush)
	} else {
		r.afterRush(ctx, rush)
	}
	return nil
}

// allOf runs the phases of a sale that has its own. Its races come first, since they need stock and a
// server that the rush has not overloaded, and since they measure how large a rush it can take.
func (r *Run) allOf(ctx context.Context, phases Phases, plan load.Plan) error {
	defer phases.Close()
	if up, err := r.RunPreflight(ctx); !up || !r.RunChecks(ctx) {
		return err
	}
	release := r.keepFewClients()
	err := phases.Race(ctx)
	release()
	if err != nil {
		return err
	}
	if r.config.Only == nil { // with no rush between two audits, a list that lacks orders would seem to be cut off
		r.Audit(ctx, history.Races)
	}
	if r.Wants(history.Rush) && r.Monitor.Await(ctx) {
		rush, err := r.Rush(ctx, plan)
		if err != nil {
			return err
		}
		load.SuggestConcurrency(r.Env, rush)
	}
	if !r.LostWorker() && r.Monitor.Await(ctx) {
		phases.AfterRush(ctx)
	}
	r.Audit(ctx, history.Rush)
	return nil
}

// keepFewClients keeps connections open between races, but so few that neither the server nor this machine runs out.
func (r *Run) keepFewClients() (release func()) {
	const maxIdleClients = 100
	r.KeepClients(min(maxIdleClients, r.Settings.Concurrency/4))
	return func() { r.KeepClients(0) }
}

func (r *Run) afterRush(ctx context.Context, rush history.Load) {
	defer r.keepFewClients()()
	if r.Monitor.Await(ctx) {
		load.SuggestConcurrency(r.Env, rush)
		r.addUnusedUsersToPool()
		r.BeginRaces()
		r.Sale.Races(ctx, r)
	}
	if !r.Audit(ctx, history.Races) || ctx.Err() != nil {
		return
	}
	r.Checks.RunCheck(ctx, check.ListStaysPrivate)
	r.observe(ctx)
	r.explore(ctx)
}

// observe reads what the server shows to buyers once the audit is over.
func (r *Run) observe(ctx context.Context) {
	if r.Monitor.Await(ctx) {
		r.Sale.Observe(ctx, r)
		audit.ReadOwnLists(ctx, r.Env, r.RushUsers)
	}
}

func (r *Run) explore(ctx context.Context) {
	if !r.Monitor.Await(ctx) {
		return
	}
	r.SetPhase(history.Exploration)
	r.Pool.SetReserved(0)
	r.Sale.Boundaries(ctx, r)
	r.Checks.RunLater(ctx)
	r.Checks.RunSpecialUsers(ctx, r.config.Data.Users)
	if !r.Monitor.Await(ctx) {
		return
	}
	r.Sale.Explore(ctx, r) // last, as odd input may stop the server
	if ctx.Err() == nil {
		r.Audit(ctx, history.Exploration)
	}
}

// BeginRaces must come before any race.
func (r *Run) BeginRaces() {
	r.Pool.SetReserved(r.explorers())
	r.Races.Begin()
}

// Audit makes and records an audit, and reports whether every node gave its list.
func (r *Run) Audit(ctx context.Context, after history.Phase) bool {
	a := r.Auditor.Read(ctx, after)
	if a == nil {
		return false
	}
	r.Recorder.AddAudit(*a)
	return len(a.Unread) == 0
}

// BrokenRules returns the rules that a history breaks.
func (r *Run) BrokenRules(h *history.History) []string {
	rules, _ := r.config.BrokenRules(h)
	return rules
}

// History returns the history so far. It may hold secrets, and must not be changed or stored.
func (r *Run) History() *history.History {
	h := r.Recorder.Snapshot()
	h.Version = r.config.Version
	h.Data = history.Data{Users: len(r.config.Data.Users), Catalog: r.Catalog}
	h.HeldBack = r.Sale.HeldBack
	if r.Sale.Phases != nil {
		r.Sale.Phases.Describe(h)
	} else if r.config.Only != nil {
		r.leaveOutEarlierSales(h)
	}
	return h
}

// Finish ends the run, and returns its history with the secrets removed.
func (r *Run) Finish(ctx context.Context, processes []history.Process) *history.History {
	r.Checks.RecordWrongMessages()
	if ctx.Err() != nil {
		r.Recorder.AddDoubt("The run was interrupted.")
	}
	h := r.History()
	h.Data.Hash = r.config.Data.Hash()
	h.Processes = processes
	secrets := scrub.Passwords(r.config.Data.Users)
	if phases := r.Sale.Phases; phases != nil {
		phases.Close()
		secrets = phases.Secrets()
	}
	scrub.History(h, secrets, r.HashID)
	return h
}

package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

const (
	// keptUsers stay out of the rush, for the other phases; half do, in a small dataset.
	keptUsers = 5000
	// explorers of those are kept back from the races; an eighth are, in a small dataset.
	explorers = 300
	// keptClients stay connected from one race to the next, with --reuse-connections.
	keptClients     = 100
	defaultRaceTime = 30 * time.Second
)

// Config is what a run needs.
type Config struct {
	Settings history.Settings
	Access   engine.Access
	Portable bool
	Data     *dataset.Dataset
	NewSale  NewSale
	Version  string
	// Wait is how long the nodes have to come up.
	Wait time.Duration
	// RaceTime bounds each kind of race against a slow server. Zero is 30 s.
	RaceTime time.Duration
	// Oracle says which rules a history breaks so far.
	Oracle func(*history.History) []Breach
	// Crowd, if set, sends the rush from elsewhere, and merges what happened into the stage's history.
	Crowd func(context.Context, *Stage, Plan) (history.Load, error)
	// DuringRush, if set, is called as the rush starts, and what it returns as the rush ends.
	DuringRush func(*Stage) (done func())
	// Exited, if set, reports whether a node's process has ended, so that waiting for it is useless.
	Exited func(node int) bool
}

// Breach is a rule that fired.
type Breach struct {
	Rule      string
	Violation bool
}

// Run takes a server through the phases.
type Run struct {
	*Stage
	config Config
	admin  dataset.User
	// Crowd is the users that the rush may have.
	Crowd []dataset.User

	pool         *pool
	keepBack     int
	hold         engine.Hold
	holdChosen   bool
	unresponsive bool
	audited      int      // how many ops the audits have looked through
	confirmed    []uint64 // the order ids that they found

	availability availability
	messages     wrongMessages
	// slowReply is set once a check has had a reply that took longer than the timeout, to how long.
	slowReply atomic.Int64
	// holdAdvice is set once a check could not be done within the life of a hold.
	holdAdvice atomic.Pointer[string]
}

// RushUsers returns how many of a dataset's users the rush gets.
func RushUsers(users int) int { return users - max(1, min(keptUsers, (users+1)/2)) }

// UsersFor returns how large a dataset must be for a rush of that many buyers.
func UsersFor(buyers int) int { return buyers + min(keptUsers, buyers) }

// NewRun prepares a run. It opens no connection.
func NewRun(config Config) (*Run, error) {
	setup := Setup{Settings: config.Settings, Access: config.Access, Goods: config.Data.Goods, Portable: config.Portable}
	_, _ = rand.Read(setup.Key[:]) // it never fails
	stage, err := NewStage(setup, config.NewSale)
	if err != nil {
		return nil, err
	}
	config.RaceTime = cmp.Or(config.RaceTime, defaultRaceTime)
	users := config.Data.Users
	kept := len(users) - RushUsers(len(users))
	if kept < 2 {
		return nil, errors.New("the dataset has too few users to run a sale: `judge data` makes a larger one")
	}
	stage.Recorder.With(func(h *history.History) {
		h.Version = config.Version
		h.Data = history.Data{Hash: config.Data.Hash(), Users: len(users), Goods: config.Data.Goods}
	})
	return &Run{Stage: stage, config: config, admin: users[0], Crowd: users[kept:], pool: newPool(users[1:kept]),
		availability: availability{nodes: map[int]*nodeState{}, noted: map[string]bool{}},
	}, nil
}

// Plan returns the rush that the settings ask for: of every user that it may have, or of one for
// each moment that is due.
func (r *Run) Plan(due []time.Duration) Plan {
	plan := Plan{Users: r.Crowd, Lanes: r.Settings.Concurrency, Due: due, Duration: r.Settings.Duration}
	if due != nil {
		plan.Users = r.Crowd[:len(due)]
	}
	return plan
}

// All runs every phase. An error is one of set-up: whatever the server did wrong is in the history.
func (r *Run) All(ctx context.Context, plan Plan) error {
	if err := r.checkDataset(len(plan.Users)); err != nil {
		return err
	}
	up, err := r.Preflight(ctx)
	if !up || !r.Checks(ctx) {
		return err
	}
	r.sale.Early(ctx, r, len(plan.Users))
	if !r.isLive(AnyNode) {
		return nil
	}
	load, err := r.scoredRush(ctx, plan)
	if err != nil {
		return err
	}
	if r.Partial() {
		r.Audit(ctx, history.Rush)
		return nil
	}
	if r.AwaitServer(ctx) {
		r.suggestConcurrency(load)
		r.lendUnusedUsers()
	}
	// Never more than the rush had, so that a server and this machine can bear them.
	r.keepClients(min(keptClients, r.Settings.Concurrency/4))
	defer r.keepClients(0)
	r.races(ctx)
	if !r.Audit(ctx, history.Races) || ctx.Err() != nil {
		return nil
	}
	late := listIsPrivate
	late.Name += " after the sale"
	r.Try(ctx, late)
	if r.AwaitServer(ctx) {
		r.sale.Observe(ctx, r)
	}
	if !r.AwaitServer(ctx) {
		return nil
	}

	r.enter(history.Exploration)
	r.keepBack = 0
	r.sale.Explore(ctx, r)
	if ctx.Err() == nil {
		r.Audit(ctx, history.Exploration)
	}
	return nil
}

// BeginRaces must come before any race.
func (r *Run) BeginRaces() {
	r.enter(history.Races)
	r.keepBack = r.explorers()
	if r.unresponsive = !r.responds(); !r.unresponsive && !r.holdChosen {
		r.chooseHold()
	}
}

func (r *Run) races(ctx context.Context) {
	if r.AwaitServer(ctx) {
		r.BeginRaces()
		r.sale.Races(ctx, r)
	}
}

func (s *Stage) enter(phase history.Phase) { s.Progress.Phase.Store(int32(phase)) }

// Finish returns the history, free of secrets.
func (r *Run) Finish(ctx context.Context, processes []history.Process) *history.History {
	r.recordWrongMessages()
	var done *history.History
	r.Recorder.With(func(h *history.History) {
		if ctx.Err() != nil {
			h.Doubts = append(h.Doubts, "The run was interrupted.")
		}
		h.Processes = processes
		r.scrub(h, r.config.Data.Users)
		done = h
	})
	return done
}

// Package reference holds what the bundled servers share: the HTTP transports, login, signed ids, the order
// lists, and the faults and valid variants that apply to any scenario.
//
// A request passes through a transport, then any modes, then the router's token check, then a Shop.
package reference

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

// Options configure a server. Only Data is required.
type Options struct {
	Data   *dataset.Dataset
	Redis  string        // a redis:// URL; without Redis and MySQL, the sale is in memory
	MySQL  string        // a mysql:// URL
	Prefix string        // of every Redis key; DefaultPrefix if empty
	Reset  bool          // start a new sale in the store
	Stock  string        // how stock is counted in Redis: "shared" (the default) or "quota"
	Hold   time.Duration // how long a hold lasts; DefaultHold if zero
	Faults []string      // names of modes
	Log    *log.Logger   // receives store failures and recoveries; may be nil
}

// The defaults of Options.
const (
	DefaultPrefix = "judge:"
	DefaultHold   = 2 * time.Second
)

// Scenario describes the server of one API.
type Scenario struct {
	Name     string
	API      *history.API
	OwnModes []Mode // those that no other scenario has
	// Build is called once for each server. It opens the store, and applies WrapStore to it.
	Build func(ctx context.Context, env *Env) (*Shop, error)
}

// Shop is the part of a server that differs between scenarios. Its functions are called only with a
// valid token. A Refusal that they return is sent to the client; any other error is answered with 503.
type Shop struct {
	// Routes handles every step except the login and the order lists.
	Routes map[history.Step]func(c *Call) error
	// AppendOrders appends the orders of a user, or of AllUsers, to c.Reply as comma-separated JSON objects.
	AppendOrders func(c *Call, user int32) error
	// NonBlocking lets an event loop call the functions. They must then block only in Batcher.Do, or
	// rarely and for one round trip. AppendOrders for AllUsers is exempt: no loop calls it.
	NonBlocking bool
	// Close releases the store. It may be nil.
	Close func()
}

// AllUsers stands for all users in Shop.AppendOrders.
const AllUsers = 0

// Env is the input for building a shop and its modes.
type Env struct {
	Options
	// Signer starts with a random key. A shop whose nodes share a store sets the key kept there.
	Signer *Signer

	server *Server
}

// enabled reports whether the mode with this name is on.
func (e *Env) enabled(mode string) bool { return slices.Contains(e.Faults, mode) }

// Modes lists the faults and valid variants of the scenario.
func (s *Scenario) Modes() []Mode {
	return slices.Concat(s.OwnModes, orderFaults, tokenFaults, variants)
}

// Open connects to the store and returns a server that is ready to serve. The caller closes it.
func (s *Scenario) Open(ctx context.Context, opts Options) (*Server, error) {
	modes := s.Modes()
	for _, name := range opts.Faults {
		if !slices.ContainsFunc(modes, func(m Mode) bool { return m.Name == name }) {
			return nil, fmt.Errorf("the %s sale has no fault %q; `judge serve --scenario %[1]s --list-faults` lists them", s.Name, name)
		}
	}
	opts.Prefix = cmp.Or(opts.Prefix, DefaultPrefix)
	opts.Hold = cmp.Or(opts.Hold, DefaultHold)
	opts.Log = cmp.Or(opts.Log, log.New(io.Discard, "", 0))
	server := &Server{api: newAPITable(s.API), idleTimeout: defaultIdleTimeout}
	server.stopped, server.stop = context.WithCancelCause(context.Background())
	env := &Env{Options: opts, Signer: NewSigner(), server: server}
	shop, err := s.Build(ctx, env)
	if err != nil {
		return nil, err
	}
	server.shop = shop
	server.useEventLoops = shop.NonBlocking && len(opts.Faults) == 0
	server.handle = newRouter(env, shop).handle
	for _, mode := range modes {
		if mode.Wrap != nil && env.enabled(mode.Name) {
			server.handle = mode.Wrap(env, server.handle)
		}
	}
	return server, nil
}

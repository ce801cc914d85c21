// Package reference is what the bundled servers share: the HTTP front, login and signed ids, the
// order lists, and the faults and lawful modes that apply to any sale.
//
// A request passes through the front, then any modes, then the token check, then a Shop.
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
	"flashjudge/internal/wire"
)

// Options say how to open a sale. Only Data is required.
type Options struct {
	Data   *dataset.Dataset
	Redis  string        // a redis:// URL; with neither it nor MySQL, the sale is in memory
	MySQL  string        // a mysql:// URL
	Prefix string        // of every Redis key; DefaultPrefix if empty
	Reset  bool          // start a new sale in the store
	Stock  string        // how food stock is counted in Redis: "shared", "quota", or empty for the default
	Hold   time.Duration // how long a hold on seats lasts; DefaultHold if zero
	Faults []string      // names of modes
	Log    *log.Logger   // hears when the store fails and recovers; may be nil
}

// The defaults of Options.
const (
	DefaultPrefix = "judge:"
	DefaultHold   = 2 * time.Second
)

// Scenario is a kind of sale.
type Scenario struct {
	Name string
	// OwnModes lists the modes that only this sale has.
	OwnModes []Mode
	// Build opens the store. It applies the modes that wrap the store, with WrapStore.
	Build func(ctx context.Context, env *Env) (*Shop, error)
}

// Shop is the part of a server that differs from sale to sale. Its functions are called with a
// valid token. An error means that the store failed, and is answered with 503.
type Shop struct {
	// Routes answers the sale's own steps, and wire.Order.
	Routes map[wire.Step]func(c *Call) error
	// AppendOrders appends to c.Reply the orders of a user, or of Everyone, as JSON objects with commas
	// between them.
	AppendOrders func(c *Call, user int32) error
	// NonBlocking promises that the functions wait only in Queue.Do, or rarely and for one round trip,
	// which lets an event loop call them. Orders for Everyone is exempt: no loop calls it.
	NonBlocking bool
	// Close releases the store. It may be nil.
	Close func()
}

// AllUsers stands for all users in Shop.Orders.
const AllUsers = 0

// Env is what a shop and the modes are built from.
type Env struct {
	Options
	// Signer starts with a random key. A shop whose nodes share a store sets the key kept there.
	Signer *Signer

	server *Server
}

// Enabled reports whether the mode with this name is on.
func (e *Env) Enabled(mode string) bool { return slices.Contains(e.Faults, mode) }

// Modes lists the faults and lawful modes of the sale.
func (s *Scenario) Modes() []Mode { return slices.Concat(s.OwnModes, orderFaults, tokenFaults, quirks) }

// Open connects to the store and returns a server that is ready to serve. The caller closes it.
func (s *Scenario) Open(ctx context.Context, opts Options) (*Server, error) {
	modes, err := s.pick(opts.Faults)
	if err != nil {
		return nil, err
	}
	server := newServer()
	env := &Env{Options: opts.withDefaults(), Signer: NewSigner(), server: server}
	shop, err := s.Build(ctx, env)
	if err != nil {
		return nil, err
	}
	server.shop = shop
	server.useEventLoops = shop.NonBlocking && len(modes) == 0
	desk := newRouter(env, shop)
	server.handle, server.steps = desk.handle, desk.steps()
	for _, mode := range modes {
		if mode.Wrap != nil {
			server.handle = mode.Wrap(env, server.handle)
		}
	}
	return server, nil
}

func (s *Scenario) pick(names []string) ([]Mode, error) {
	all := s.Modes()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(m Mode) bool { return m.Name == name }) {
			return nil, fmt.Errorf("the %s sale has no fault %q; `judge serve --scenario %s --list-faults` lists them",
				s.Name, name, s.Name)
		}
	}
	return slices.DeleteFunc(all, func(m Mode) bool { return !slices.Contains(names, m.Name) }), nil
}

func (o Options) withDefaults() Options {
	o.Prefix = cmp.Or(o.Prefix, DefaultPrefix)
	o.Hold = cmp.Or(o.Hold, DefaultHold)
	if o.Log == nil {
		o.Log = log.New(io.Discard, "", 0)
	}
	return o
}

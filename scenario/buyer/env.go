// Package buyer is the judge's API client. A Buyer sends one user's requests through the driver and
// the engine, and records each of them in the history. An Env is what the buyers of a process share.
package buyer

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/highwayhash"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// Setup is what a process needs to send load for a run, apart from its users. Workers get it from
// the coordinator.
type Setup struct {
	Settings history.Settings
	Access   engine.Access
	Catalog  dataset.Catalog
	// Routes has an entry for each of Settings.Targets, or none.
	Routes []Route
	// Portable chooses plain connections over the epoll loop.
	Portable bool
	// Key keys the hashes of tokens and ids. It is never stored with them.
	Key [highwayhash.Size]byte
	// Driver is what a worker needs to make the driver of an API file. It holds secrets. It is set before
	// each rush, and a worker needs a new Env whenever it has changed.
	Driver []byte
	// A worker is number Part, from 0, of Parts workers. Without workers, both are zero.
	Part, Parts int
}

// Route is what the preflight learned about how to reach a node.
type Route struct {
	// NamedURL is the target as it was given, if the node is one of its name's several addresses.
	// Addr is that address.
	NamedURL string
	Addr     netip.AddrPort
	// NoKeepAlive is set for a node that closes the connection after every reply without saying so.
	NoKeepAlive bool
}

// Env is what the buyers of one process share.
type Env struct {
	Setup
	API      *history.API
	Engine   *engine.Engine
	Recorder *history.Recorder
	Progress Progress
	// Admin may list all orders, and Pool has the users for every phase but the rush. A worker has neither.
	Admin dataset.User
	Pool  *Pool
	// EarlierOrders is how many orders a used server had when a partial run began.
	EarlierOrders int

	newDriver api.NewDriver
	driver    api.Driver
	items     func() []dataset.Item
	nodes     atomic.Pointer[[]int]
	// decoy is the reservation that the next probing buyer will try to use, though it is another's.
	decoy atomic.Pointer[Reservation]
	// orderProbes counts the probing buyers who got an order.
	orderProbes atomic.Int64
	// adminAccount numbers the purchases of buyers who are not from the pool.
	adminAccount account
	idleClients  chan *engine.Client
}

// NewEnv prepares to send requests. It opens no connection.
func NewEnv(setup Setup, newDriver api.NewDriver) (*Env, error) {
	urls := slices.Clone(setup.Settings.Targets)
	routes := make([]Route, len(urls))
	copy(routes, setup.Routes)
	for i, route := range routes {
		if route.NamedURL != "" {
			urls[i] = route.NamedURL
		}
	}
	targets, err := engine.ParseTargets(urls, setup.Access)
	if err != nil {
		return nil, err
	}
	for i, route := range routes {
		if route.NamedURL != "" {
			targets[i] = targets[i].WithAddr(route.Addr)
		}
		targets[i].NoKeepAlive = route.NoKeepAlive
	}
	e := &Env{
		Setup: setup,
		Engine: &engine.Engine{
			Timeout: setup.Settings.Timeout, Portable: setup.Portable, CloseNormally: setup.Settings.CloseNormally, Epoch: time.Now(),
		},
		Recorder:  history.NewRecorder(),
		newDriver: newDriver,
		items:     sync.OnceValue(setup.Catalog.Items),
	}
	e.SetNodes(targets, routes)
	return e, nil
}

// SetNodes makes the targets the run's nodes. It must come before any buyer is made.
func (e *Env) SetNodes(targets []*engine.Target, routes []Route) {
	nodes := make([]int, len(targets))
	e.Settings.Targets = make([]string, len(targets))
	e.Settings.NamedURLs = map[int]string{}
	for i, t := range targets {
		nodes[i] = i
		e.Settings.Targets[i] = t.URL
		if routes[i].NamedURL != "" {
			e.Settings.NamedURLs[i] = routes[i].NamedURL
		}
	}
	e.Engine.Targets = targets
	e.Routes = routes
	e.nodes.Store(&nodes)
	e.driver = e.newDriver(api.Options{Catalog: e.Catalog, Hold: e.Settings.Hold, Nodes: len(nodes), Targets: targets, HashID: e.HashID})
	e.API = e.driver.API()
	e.Recorder.Begin(e.Engine.Epoch, e.Settings, e.API)
}

// ConnectHosts finds the servers other than nodes that the driver sends to, if there are any. It must
// succeed before a buyer sends a request.
func (e *Env) ConnectHosts(ctx context.Context) error {
	if driver, ok := e.driver.(api.MultiHost); ok {
		return e.Engine.ConnectHosts(ctx, driver.Hosts(), e.Access)
	}
	return nil
}

// Nodes returns the nodes that requests go to.
func (e *Env) Nodes() []int { return *e.nodes.Load() }

// DropNode stops sending requests to a node, the audit's included. Another node must remain.
func (e *Env) DropNode(node int) {
	rest := slices.DeleteFunc(slices.Clone(e.Nodes()), func(n int) bool { return n == node })
	e.nodes.Store(&rest)
}

// Item looks an item up in the catalog.
func (e *Env) Item(id int32) (item dataset.Item, found bool) {
	i, found := slices.BinarySearchFunc(e.items(), id, func(item dataset.Item, id int32) int { return cmp.Compare(item.ID, id) })
	if found {
		item = e.items()[i]
	}
	return item, found
}

// Now returns the time since the run began.
func (e *Env) Now() time.Duration { return e.Engine.Now() }

// Phase returns the current phase.
func (e *Env) Phase() history.Phase { return history.Phase(e.Progress.Phase.Load()) }

// SetPhase starts a phase. Buyers made from now on belong to it.
func (e *Env) SetPhase(phase history.Phase) { e.Progress.Phase.Store(int32(phase)) }

// RecordCheck adds the result of a check or a race to the history, in the current phase.
func (e *Env) RecordCheck(c history.Check) {
	c.Phase = e.Phase()
	e.Recorder.AddCheck(c)
}

// RecordSkipped records that a check could not be run.
func (e *Env) RecordSkipped(name, why string) {
	e.RecordCheck(history.Check{Name: name, Status: history.CheckSkipped, Detail: why})
}

// record adds requests to the history and to the progress, and reports whether all were answered.
func (e *Env) record(ops []history.Op) (answered bool) {
	answered = true
	for i := range ops {
		switch op := &ops[i]; {
		case op.Probe != 0:
		case !op.Answered():
			answered = false
			e.Progress.Errors.Add(1)
		case (op.Kind == history.Order || op.Kind == history.Poll) && op.OK():
			e.Progress.Orders.Add(1)
		}
	}
	e.Recorder.AddOps(ops)
	return answered
}

// TimedOut reports whether a request ran out of time, while connecting or later.
func (e *Env) TimedOut(op *history.Op) bool {
	return op.Reason == history.Timeout || op.Reason == history.NoConnection && op.End-op.Start >= e.Settings.Timeout
}

// LongTimeout is how long the judge waits for a reply before it concludes that the server is not just slow.
func (e *Env) LongTimeout() time.Duration { return max(10*time.Second, 3*e.Settings.Timeout) }

// NewRand returns random numbers that depend only on the run's seed.
func (e *Env) NewRand() *rand.Rand { return rand.New(rand.NewPCG(e.Settings.Seed, 1)) }

// HashID returns the hash under which the history stores a token or an id. It is never zero, which
// stands for no id.
func (e *Env) HashID(id []byte) uint64 { return max(1, highwayhash.Sum64(id, e.Key[:])) }

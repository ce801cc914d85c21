package scenario

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/minio/highwayhash"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// Setup is all that a load generator needs to take part in a run, save its users.
type Setup struct {
	Settings history.Settings `json:"settings"`
	Access   engine.Access    `json:"access"`
	Goods    dataset.Goods    `json:"goods"`
	// Routes has an entry for each of Settings.Targets, or none.
	Routes []Route `json:"routes,omitempty"`
	// Portable chooses plain connections over the epoll loop.
	Portable bool `json:"portable"`
	// Key keys the hashes of tokens and ids. It is never stored with them.
	Key [highwayhash.Size]byte `json:"key"`
	// A worker is Part, from 0, of so many Parts. Both are zero elsewhere.
	Part  int `json:"part"`
	Parts int `json:"parts"`
}

// Stage is what the buyers of one process share.
type Stage struct {
	Setup
	Engine   *engine.Engine
	Recorder *history.Recorder
	Progress Progress
	// Resolver looks up the targets' names for FindNodes.
	Resolver engine.Resolver

	nodesFound bool
	newSale    NewSale
	sale       Sale
	shape      *Shape
	live       atomic.Pointer[[]int]
	// decoy is the basket that the next probing buyer will try to use, though it is another's.
	decoy  atomic.Pointer[Basket]
	probes atomic.Int64
	// visitors numbers the baskets of those who are not from the pool.
	visitors account
	idle     chan *engine.Client
}

// Progress is how far a run has come. Other goroutines may read it.
type Progress struct {
	Phase atomic.Int32 // a history.Phase
	// Planned buyers are in the rush, of whom Buyers have left, Served of them with every request answered.
	Planned, Buyers, Served atomic.Int64
	Orders, Errors          atomic.Int64
}

// NewStage prepares to run a sale. It opens no connection.
func NewStage(setup Setup, newSale NewSale) (*Stage, error) {
	targets, err := setup.parseTargets()
	if err != nil {
		return nil, err
	}
	routes := make([]Route, len(targets))
	copy(routes, setup.Routes)
	began := time.Now()
	s := &Stage{
		Setup:    setup,
		Engine:   &engine.Engine{Timeout: setup.Settings.Timeout, Portable: setup.Portable, Epoch: began},
		Recorder: history.NewRecorder(&history.History{Began: began}),
		Resolver: net.DefaultResolver,
		newSale:  newSale,
	}
	s.Engine.CloseNormally = setup.Settings.CloseNormally
	s.setNodes(targets, routes)
	return s, nil
}

// Nodes returns the nodes that requests go to.
func (s *Stage) Nodes() []int { return *s.live.Load() }

// DropNode takes a node out of the routing and the audit. Another must remain.
func (s *Stage) DropNode(node int) {
	rest := slices.DeleteFunc(slices.Clone(s.Nodes()), func(n int) bool { return n == node })
	s.live.Store(&rest)
}

// Now reads the run's clock.
func (s *Stage) Now() time.Duration { return s.Engine.Now() }

// Note adds a remark to the reports.
func (s *Stage) Note(text string) {
	s.Recorder.With(func(h *history.History) { h.Notes = append(h.Notes, text) })
}

// Sight records what a reply said of an item.
func (s *Stage) Sight(op history.Op, item, value int32) {
	s.Recorder.With(func(h *history.History) {
		h.ItemReads = append(h.ItemReads, history.ItemRead{Op: op, Item: item, Value: value})
	})
}

// Since calls fn with the requests recorded since *seen, and moves that on.
func (s *Stage) Since(seen *int, fn func(*history.Op)) {
	s.Recorder.With(func(h *history.History) {
		for ; *seen < len(h.Ops); *seen++ {
			fn(&h.Ops[*seen])
		}
	})
}

// NewRand returns random numbers that follow from the run's seed and a stream.
func (s *Stage) NewRand(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(s.Settings.Seed, stream))
}

// hash never returns zero, which stands for no id.
func (s *Stage) hash(secret []byte) uint64 { return max(1, highwayhash.Sum64(secret, s.Key[:])) }

// Pause sleeps, and reports whether the run is to go on.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

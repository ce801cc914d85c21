package reference

import (
	"sync"
	"sync/atomic"
	"time"
)

// Mode is a fault, or a lawful but awkward habit. It wraps the server from outside.
type Mode struct {
	Name        string
	Description string
	Rule        string // the rule that must catch it; empty for a lawful mode
	NeedsNodes  bool   // shows only on several nodes
	NeedsStrict bool   // only --strict sees it
	// Wrap wraps the handler. It is nil in a mode that wraps only the store.
	Wrap func(env *Env, next Handler) Handler
}

// StoreMode is a mode that wraps a sale's store, of type S.
type StoreMode[S any] struct {
	Mode
	Store func(env *Env, next S) S // may be nil
}

// ModesOf returns what Sale.Own needs.
func ModesOf[S any](modes []StoreMode[S]) []Mode {
	plain := make([]Mode, len(modes))
	for i, m := range modes {
		plain[i] = m.Mode
	}
	return plain
}

// WrapStore wraps the store in those of the modes that are on.
func WrapStore[S any](env *Env, store S, modes []StoreMode[S]) S {
	for _, m := range modes {
		if m.Store != nil && env.Enabled(m.Name) {
			store = m.Store(env, store)
		}
	}
	return store
}

const (
	// RoundTrip is how long a racy fault waits between its check and its write, as it would for a
	// real store.
	RoundTrip = 5 * time.Millisecond
	// Lag is how far the lagging modes are behind.
	Lag = time.Second
	// rarePeriod is the period, in orders, of the faults that fire once in thousands.
	rarePeriod = 1500
	// FaultyNode is the node that misbehaves in the faults of one node.
	FaultyNode = 0

	loadThreshold = 50
)

// EveryNth returns a function that reports true on every nth call, from any goroutine.
func EveryNth(n int64) func() bool {
	var calls atomic.Int64
	return func() bool { return calls.Add(1)%n == 0 }
}

// UnderLoad reports whether the server has more open connections than checks made one at a time
// would need.
func (e *Env) UnderLoad() bool { return e.server.openConns.Load() >= loadThreshold }

// Crash stops every node of the server, as if its process had exited.
func (e *Env) Crash() { e.server.stop(ErrCrashed) }

// Describe returns About, with what it takes to see the fault.
func (m Mode) Describe() string {
	switch {
	case m.NeedsNodes:
		return m.Description + " (needs several nodes)"
	case m.NeedsStrict:
		return m.Description + " (needs --strict)"
	}
	return m.Description
}

// OnReplyWith returns a Mode.Wrap that may change each reply. It calls start once for each server.
func OnReplyWith(start func(env *Env) Handler) func(*Env, Handler) Handler {
	return func(env *Env, next Handler) Handler {
		change := start(env)
		return func(c *Call) {
			next(c)
			change(c)
		}
	}
}

// OnReply is After for a change that keeps no state.
func OnReply(change Handler) func(*Env, Handler) Handler {
	return OnReplyWith(func(*Env) Handler { return change })
}

// SyncMap is a map that any goroutine may use. Its zero value is empty.
type SyncMap[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns the value of a key, or zero.
func (t *SyncMap[K, V]) Get(key K) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values[key]
}

// Set sets the value of a key.
func (t *SyncMap[K, V]) Set(key K, value V) { t.Update(key, func(V) V { return value }) }

// Update replaces the value of a key in one step, and returns the new one.
func (t *SyncMap[K, V]) Update(key K, change func(V) V) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = make(map[K]V)
	}
	t.values[key] = change(t.values[key])
	return t.values[key]
}

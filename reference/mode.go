package reference

import (
	"sync"
	"sync/atomic"
	"time"
)

// Mode is a fault or a valid variant. It wraps the correct server from outside.
type Mode struct {
	Name        string
	Description string
	Rule        string     // the rule that must catch it; empty for a valid variant
	NeedsNodes  bool       // it shows only on several nodes
	NeedsStrict bool       // only --strict catches it
	Rare        bool       // it shows in few sell-outs, when two of the server's threads run at the same instant
	MustFail    bool       // its rule is usually a warning, and must be a violation here
	Wrap        Middleware // nil if the mode wraps only the store
}

// Middleware wraps a handler. It is called once for each server.
type Middleware func(env *Env, next Handler) Handler

// StoreMode is a mode that wraps a sale's store, of type S.
type StoreMode[S any] struct {
	Mode
	Store func(env *Env, next S) S // may be nil
}

// ModesOf returns the plain modes, for Scenario.OwnModes.
func ModesOf[S any](modes []StoreMode[S]) []Mode {
	plain := make([]Mode, len(modes))
	for i, m := range modes {
		plain[i] = m.Mode
	}
	return plain
}

// WrapStore wraps the store in the enabled modes.
func WrapStore[S any](env *Env, store S, modes []StoreMode[S]) S {
	for _, m := range modes {
		if m.Store != nil && env.enabled(m.Name) {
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
	// FaultyNode is the node that misbehaves in the single-node faults.
	FaultyNode = 0

	rarePeriod    = 1500 // the period, in orders or logins, of the rare faults
	loadThreshold = 50   // open connections; more than the checks before the rush use
)

// EveryNth returns a function that reports true on every nth call, from any goroutine.
func EveryNth(n int64) func() bool {
	var calls atomic.Int64
	return func() bool { return calls.Add(1)%n == 0 }
}

// UnderLoad reports whether the server has many connections open.
func (e *Env) UnderLoad() bool { return e.server.openConns.Load() >= loadThreshold }

// Crash drops the call and stops every node of the server, as if its process had exited.
func (c *Call) Crash() {
	c.HangUp = true
	c.server.stop(ErrCrashed)
}

// Describe returns the description, and what is needed to catch the fault.
func (m Mode) Describe() string {
	switch {
	case m.NeedsNodes:
		return m.Description + " (needs several nodes)"
	case m.Rare:
		return m.Description + " (needs two cores and many items)"
	case m.NeedsStrict:
		return m.Description + " (needs --strict)"
	}
	return m.Description
}

// OnReplyWith returns a middleware that passes each reply to a handler, which may change it. start creates
// that handler, and any state that it needs, once for each server.
func OnReplyWith(start func(env *Env) Handler) Middleware {
	return func(env *Env, next Handler) Handler {
		change := start(env)
		return func(c *Call) {
			next(c)
			change(c)
		}
	}
}

// OnReply is OnReplyWith for a handler without state.
func OnReply(change Handler) Middleware {
	return OnReplyWith(func(*Env) Handler { return change })
}

// SyncMap is a map that is safe for concurrent use. Its zero value is empty.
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

// Update replaces the value of a key atomically, and returns the new one.
func (t *SyncMap[K, V]) Update(key K, change func(V) V) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = make(map[K]V)
	}
	t.values[key] = change(t.values[key])
	return t.values[key]
}

// Package seat is the reference server of the seat sale: in memory, or on MySQL with Redis in front
// of it as a cache that is trusted only to say no.
package seat

import (
	"context"
	"errors"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// Scenario is the seat sale.
var Scenario = &reference.Scenario{Name: "seat", OwnModes: reference.ModesOf(modes), Build: build}

// store holds the state of the seats. Each change is atomic across all nodes. After an error, it
// may or may not have been made.
type store interface {
	// hold takes all of h's seats for this long, or none. It may set h.cached.
	hold(c *reference.Call, h *hold, length time.Duration) (wire.Refusal, error)
	release(c *reference.Call, h hold) (wire.Refusal, error)
	order(c *reference.Call, h hold) (wire.Refusal, error)
	// states writes the states of the seats from this index on. It never waits for another process.
	states(first int, into []seatmap.State)
	// orders lists the orders of a user, or of reference.Everyone. The caller must not change them.
	orders(c *reference.Call, user int32) ([]order, error)
	close()
}

func build(ctx context.Context, env *reference.Env) (*reference.Shop, error) {
	if env.Data.SeatCount() == 0 {
		return nil, errors.New("the data has no seats; check --data and --scenario")
	}
	v := newVenue(env.Data.Areas)
	opened, err := openStore(ctx, env, v)
	if err != nil {
		return nil, err
	}
	s := newShop(env, v, reference.WrapStore(env, opened, modes))
	return &reference.Shop{
		Routes: map[wire.Step]func(*reference.Call) error{
			wire.Areas: s.areas, wire.Map: s.seatMap, wire.Hold: s.hold, wire.Release: s.release, wire.Order: s.order,
		},
		AppendOrders: s.appendOrders,
		NonBlocking:  env.MySQL == "",
		Close:        s.store.close,
	}, nil
}

func openStore(ctx context.Context, env *reference.Env, v *venue) (store, error) {
	switch {
	case env.MySQL != "":
		return openMySQLStore(ctx, env, v)
	case env.Redis != "":
		return nil, errors.New("the seat sale keeps its seats in MySQL, and Redis is only its cache; " +
			"add --store mysql://USER:PASSWORD@HOST/DATABASE")
	}
	return newMemoryStore(len(v.seats)), nil
}

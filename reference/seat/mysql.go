package seat

import (
	"context"
	"errors"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// listTimeout is longer than a change may take, since the list of all orders is large.
const listTimeout = 30 * time.Second

// mysqlStore is the store of a sale on several nodes. MySQL decides every yes. Redis answers most
// attempts with a no, and these rules keep that no true:
//
//   - A claim in Redis ends no later than the hold in MySQL that it stands for.
//   - A claim is taken back before its hold is released, and before its attempt is refused.
//   - A request that cannot be sure of its claim gets 503, never a definite answer.
//   - A seat is marked sold only after MySQL has sold it.
type mysqlStore struct {
	db *database
	*follower
}

func storeContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), reference.StoreTimeout)
}

func (s *mysqlStore) hold(_ *reference.Call, h *hold, length time.Duration) (wire.Refusal, error) {
	r := s.current.Load()
	if r.err != nil {
		return 0, r.err
	}
	claimed, err := r.cache.claim(*h, length)
	switch {
	case errors.Is(err, errNotSent): // MySQL copes alone
	case err != nil:
		return 0, err
	case !claimed:
		return wire.SeatTaken, nil
	}
	h.cached = claimed

	ctx, cancel := storeContext()
	defer cancel()
	start := now()
	refusal, err := s.db.hold(ctx, *h, length)
	if refusal == 0 && err == nil {
		r.view.apply(h.seats, seatState{h.key, start + length}, now())
	} else if claimed {
		r.cache.sell(r.view.sold(h.seats)) // this is how an emptied cache fills again
		err = errors.Join(err, r.cache.free(*h))
	}
	return refusal, err
}

func (s *mysqlStore) release(_ *reference.Call, h hold) (wire.Refusal, error) {
	r := s.current.Load()
	if r.err != nil {
		return 0, r.err
	}
	if h.cached {
		if err := r.cache.free(h); err != nil {
			return 0, err
		}
	}
	ctx, cancel := storeContext()
	defer cancel()
	refusal, err := s.db.release(ctx, h)
	if refusal == 0 && err == nil {
		r.view.apply(h.seats, seatState{h.key, 0}, now())
	}
	return refusal, err
}

func (s *mysqlStore) order(_ *reference.Call, h hold) (wire.Refusal, error) {
	r := s.current.Load() // before the sale, so that a reset meanwhile cannot carry it into the next round
	if r.err != nil {
		return 0, r.err
	}
	ctx, cancel := storeContext()
	defer cancel()
	refusal, err := s.db.order(ctx, h)
	if refusal == 0 && err == nil {
		r.view.apply(h.seats, seatState{h.key, forever}, now())
		r.cache.sell(h.seats)
	}
	return refusal, err
}

func (s *mysqlStore) states(first int, into []seatmap.State) {
	s.current.Load().view.states(first, into)
}

func (s *mysqlStore) orders(_ *reference.Call, user int32) ([]order, error) {
	if err := s.current.Load().err; err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	return s.db.orders(ctx, user)
}
